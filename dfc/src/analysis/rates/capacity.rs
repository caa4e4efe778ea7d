//! Sizes the queues of a domain.

use super::{Channel, Domain, Mode, Replay, Strategy, gcd, too_long};
use crate::analysis::fields::{Checked, too_large};
use crate::prelude::*;

/// The most elements that `fast` adds to a queue, so that a batch stays in the cache and the flow on the stack.
const EXTRA_SIMPLE: u64 = 4096;
const EXTRA_OTHERS: u64 = 64;
/// How many steps of replay `small` spends on looking for smaller queues than the first that work.
const SEARCH_STEPS: u64 = 1_000_000;
/// With fewer replays than this, the search would hardly ever end.
const FEWEST_TRIALS: u64 = 20;

pub fn size(checked: &Checked, domain: &mut Domain, strategy: Strategy) -> Fallible<()> {
    for number in 0..domain.channels.len() {
        let channel = &domain.channels[number];
        // Room is tested once for all of a firing's pushes. Otherwise the consumer runs after each.
        let supplies = checked.queues[channel.queue].supplies.iter().map(|supply| supply.count);
        let pushes: Vec<u64> = if domain.tests_room(channel) { vec![channel.produce] } else { supplies.collect() };
        domain.channels[number].capacity = least_capacity(channel, &pushes);
    }
    check_limit(checked, domain)?;
    if domain.has_joins() {
        let replayed = replayed_capacities(domain, strategy).ok_or_else(|| too_long(checked, domain))?;
        let channels = domain.channels.iter_mut().zip(replayed);
        channels.for_each(|(channel, capacity)| channel.capacity = capacity.max(channel.capacity));
        check_limit(checked, domain)?;
    }
    if strategy != Strategy::Small {
        let is_batched = domain.is_batched();
        for channel in &mut domain.channels {
            let batch =
                if is_batched { u64::from(domain.tasks[channel.from].repetitions) * channel.produce } else { 0 };
            let queue = &checked.queues[channel.queue];
            let is_simple =
                queue.stamps.is_empty() && queue.holds.as_ref().is_none_or(|(_, element)| element.is_simple());
            let roomy = roomy_capacity(channel, if is_simple { EXTRA_SIMPLE } else { EXTRA_OTHERS }, batch);
            (channel.spare, channel.capacity) = (roomy - roomy_capacity(channel, EXTRA_OTHERS, batch), roomy);
        }
    }
    Ok(())
}

/// What a queue needs if its node fires whenever it can: the most that is short of a window, and one more push.
fn least_capacity(channel: &Channel, pushes: &[u64]) -> u64 {
    let grain = pushes.iter().copied().fold(channel.step, gcd);
    channel.delay.max(short_of_window(channel, grain).saturating_add(pushes.iter().copied().max().unwrap_or(0)))
}

/// The most elements that do not fill a window, if they come and go in multiples of `grain`.
fn short_of_window(channel: &Channel, grain: u64) -> u64 {
    channel.window - 1 - (channel.window - 1 - channel.delay % grain) % grain
}

fn replayed_capacities(domain: &Domain, strategy: Strategy) -> Option<Vec<u64>> {
    if domain.mode == Mode::Eager {
        return eager_capacities(domain);
    }
    let Replay { capacities, steps, .. } = Replay::new(domain, Mode::Blocking).run()?;
    let is_worth_searching = strategy == Strategy::Small && steps * FEWEST_TRIALS <= SEARCH_STEPS;
    let smaller = is_worth_searching.then(|| smallest_below(domain, capacities.iter().sum())).flatten();
    let mut capacities = smaller.unwrap_or(capacities);
    if !domain.channels.iter().all(|channel| domain.tests_room(channel)) {
        for ((capacity, eager), channel) in capacities.iter_mut().zip(eager_capacities(domain)?).zip(&domain.channels) {
            *capacity = if domain.tests_room(channel) { *capacity } else { eager };
        }
    }
    Some(capacities)
}

/// The capacities with the least total that never stall, if that is below `total` and the search finds it in time.
///
/// One of the queues that are full at a stall has to grow, so trying each, smallest total first, finds the least.
fn smallest_below(domain: &Domain, total: u64) -> Option<Vec<u64>> {
    let least: Vec<u64> = domain.channels.iter().map(|channel| channel.capacity).collect();
    let (mut pending, mut steps) = (BTreeSet::from([(least.iter().sum::<u64>(), least)]), 0);
    while let Some((sum, capacities)) = pending.pop_first().filter(|(sum, _)| *sum < total && steps < SEARCH_STEPS) {
        let replay = Replay::until_stall(domain, capacities)?;
        let Some(shortfalls) = &replay.stall else { return Some(replay.capacities) };
        for &(channel, shortfall) in shortfalls {
            let mut wider = replay.capacities.clone();
            wider[channel] += shortfall;
            pending.insert((sum + shortfall, wider));
        }
        steps += replay.steps + (shortfalls.len() * domain.channels.len()) as u64;
    }
    None
}

/// What the queues need if no task waits for room, or 0 for a queue whose size no other can affect.
fn eager_capacities(domain: &Domain) -> Option<Vec<u64>> {
    let replay = Replay::new(domain, Mode::Eager).run()?;
    // Where a choice can change the order of pushes, the one order that was replayed proves nothing.
    let needed = if domain.channels.iter().all(|channel| channel.is_straight) { replay.peaks } else { replay.bursts };
    let can_be_kept_waiting =
        |channel: &Channel| domain.tasks[channel.to].inputs.len() > 1 || domain.tasks[channel.to].cycle.is_some();
    let pairs = domain.channels.iter().zip(needed);
    Some(pairs.map(|(channel, needed)| if can_be_kept_waiting(channel) { needed } else { 0 }).collect())
}

/// Room for a `batch`, and for a sliding window to move a while before its elements are copied down.
fn roomy_capacity(channel: &Channel, most_extra: u64, batch: u64) -> u64 {
    let most = channel.capacity + most_extra;
    let for_batch = if channel.is_feedback { 0 } else { short_of_window(channel, channel.step) + batch };
    for_batch.max(channel.capacity + (channel.window - channel.step)).min(most).min(limits::QUEUE_ELEMENTS)
}

fn check_limit(checked: &Checked, domain: &Domain) -> Fallible<()> {
    match domain.channels.iter().find(|channel| channel.capacity > limits::QUEUE_ELEMENTS) {
        Some(channel) => {
            let queue = &checked.queues[channel.queue];
            Err(too_large(queue.field(), queue.span).note(format!("it has to hold {}", channel.capacity)))
        }
        None => Ok(()),
    }
}
