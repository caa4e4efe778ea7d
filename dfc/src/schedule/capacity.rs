//! Sizes the queues of a domain.

use super::Strategy;
use super::domain::{Channel, Domain, Mode, gcd};
use super::replay::{Replay, too_long};
use crate::check::{Checked, Queue, too_large};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::resolve::Shape;

/// The most elements that `fast` adds to a queue, so that a batch stays in the cache and the flow on the stack.
const EXTRA_PRIMITIVES: u64 = 4096;
const EXTRA_OTHERS: u64 = 64;

pub fn size(checked: &Checked, domain: &mut Domain, strategy: Strategy) -> Result<(), Diagnostic> {
    for channel in &mut domain.channels {
        // Room is tested once for all of a firing's pushes. Otherwise the consumer runs after each.
        let supplies = checked.queues[channel.queue].supplies.iter().map(|supply| supply.count);
        let pushes: Vec<u64> = if domain.mode == Mode::Eager { supplies.collect() } else { vec![channel.produce] };
        channel.capacity = least_capacity(channel, &pushes);
    }
    check_limit(checked, domain)?;
    if domain.has_joins() {
        let replayed = replayed_capacities(domain).ok_or_else(|| too_long(checked, domain))?;
        domain
            .channels
            .iter_mut()
            .zip(replayed)
            .for_each(|(channel, capacity)| channel.capacity = capacity.max(channel.capacity));
        check_limit(checked, domain)?;
    }
    if strategy != Strategy::Small {
        for channel in &mut domain.channels {
            let batch = if domain.mode == Mode::Batched {
                u64::from(domain.tasks[channel.from].repetitions) * channel.produce
            } else {
                0
            };
            channel.capacity = roomy_capacity(channel, &checked.queues[channel.queue], batch);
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

fn replayed_capacities(domain: &Domain) -> Option<Vec<u64>> {
    if domain.mode != Mode::Eager {
        return Some(Replay::new(domain, Mode::Blocking).run()?.capacities);
    }
    let replay = Replay::new(domain, Mode::Eager).run()?;
    // Where a choice can change the order of pushes, the one order that was replayed proves nothing.
    let needed = if domain.channels.iter().all(|channel| channel.is_straight) { replay.peaks } else { replay.bursts };
    let can_be_kept_waiting =
        |channel: &Channel| domain.tasks[channel.to].inputs.len() > 1 || domain.tasks[channel.to].cycle.is_some();
    Some(
        domain
            .channels
            .iter()
            .zip(needed)
            .map(|(channel, needed)| if can_be_kept_waiting(channel) { needed } else { 0 })
            .collect(),
    )
}

/// Room for a `batch`, and for a sliding window to move a while before its elements are copied down.
fn roomy_capacity(channel: &Channel, queue: &Queue, batch: u64) -> u64 {
    let is_primitive = queue.stamps.is_empty()
        && queue.holds.as_ref().is_none_or(|(_, element)| matches!(element.shape, Shape::Primitive));
    let most = channel.capacity + if is_primitive { EXTRA_PRIMITIVES } else { EXTRA_OTHERS };
    let for_batch = if channel.is_feedback { 0 } else { short_of_window(channel, channel.step) + batch };
    for_batch.max(channel.capacity + (channel.window - channel.step)).min(most).min(limits::QUEUE_ELEMENTS)
}

fn check_limit(checked: &Checked, domain: &Domain) -> Result<(), Diagnostic> {
    match domain.channels.iter().find(|channel| channel.capacity > limits::QUEUE_ELEMENTS) {
        Some(channel) => {
            let queue = &checked.queues[channel.queue];
            Err(too_large(queue.field(), queue.span).note(format!("it has to hold {}", channel.capacity)))
        }
        None => Ok(()),
    }
}
