//! Proves that each cycle of queues has enough delay to complete a period.

use std::collections::VecDeque;

use super::{Domain, gcd, too_long};
use crate::analysis::fields::Checked;
use crate::ir::describe_names;
use crate::prelude::*;

pub fn check(checked: &Checked, domain: &Domain) -> Fallible<()> {
    for cycle in &domain.cycles {
        let common = cycle.iter().fold(0, |common, &task| gcd(common, domain.tasks[task].repetitions.into()));
        let mut trial = Trial { domain, cycle, common, held: Vec::new(), due: Vec::new(), steps: 0 };
        let unfired = trial.run(None);
        if trial.steps > limits::REPLAY_STEPS {
            return Err(too_long(checked, domain));
        }
        if unfired > 0 {
            return Err(trial.explain(checked));
        }
    }
    Ok(())
}

/// Runs one cycle, with all the input that it wants from outside, until each task has done a period of the cycle.
///
/// That proves that it runs for ever: if it got stuck later, it would have got stuck one period earlier too. A task may
/// have to run ahead of its period, to fill a sliding window.
struct Trial<'a> {
    domain: &'a Domain,
    cycle: &'a [usize],
    /// How many of the cycle's periods make one of the domain's.
    common: u64,
    held: Vec<u64>,
    /// For each task, the firings that it has yet to do.
    due: Vec<u64>,
    steps: u64,
}

impl Trial<'_> {
    fn is_inside(&self, channel: usize) -> bool {
        let (tasks, channel) = (&self.domain.tasks, &self.domain.channels[channel]);
        tasks[channel.from].cycle == tasks[channel.to].cycle
    }

    /// How many firings are left undone, if one channel had another delay.
    fn run(&mut self, changed: Option<(usize, u64)>) -> u64 {
        let Domain { tasks, channels, .. } = self.domain;
        self.held = channels.iter().map(|channel| channel.delay).collect();
        changed.into_iter().for_each(|(channel, delay)| self.held[channel] = delay);
        self.due = vec![0; tasks.len()];
        self.cycle.iter().for_each(|&task| self.due[task] = u64::from(tasks[task].repetitions) / self.common);
        let (mut pending, mut is_pending) = (VecDeque::from(self.cycle.to_vec()), vec![true; tasks.len()]);
        let mut unfired: u64 = self.due.iter().sum();
        self.steps = 0;
        while let Some(task) = pending.pop_front().filter(|_| unfired > 0 && self.steps <= limits::REPLAY_STEPS) {
            is_pending[task] = false;
            let inputs = tasks[task].inputs.iter().copied().filter(|&input| self.is_inside(input)).collect_vec();
            let possible = |&input: &usize| {
                self.held[input].checked_sub(channels[input].window).map_or(0, |spare| spare / channels[input].step + 1)
            };
            let firings = inputs.iter().map(possible).min().unwrap_or(0);
            self.steps += inputs.len() as u64;
            let counted = firings.min(self.due[task]);
            (self.due[task], unfired) = (self.due[task] - counted, unfired - counted);
            inputs.iter().for_each(|&input| self.held[input] -= firings * channels[input].step);
            let stays_on_cycle = |output: usize| tasks[channels[output].to].cycle == tasks[task].cycle;
            for output in self.domain.outputs(task).filter(|&output| firings > 0 && stays_on_cycle(output)) {
                self.held[output] = self.held[output].saturating_add(firings.saturating_mul(channels[output].produce));
                if !std::mem::replace(&mut is_pending[channels[output].to], true) {
                    pending.push_back(channels[output].to);
                }
            }
        }
        unfired
    }

    fn explain(&mut self, checked: &Checked) -> Diagnostic {
        let Domain { tasks, channels, .. } = self.domain;
        // Every task lacks the output of another, so going upstream comes round.
        let starving = |task: usize| {
            let lacks = |&input: &usize| self.is_inside(input) && self.held[input] < channels[input].window;
            tasks[task].inputs.iter().copied().find(lacks)
        };
        let start = self.cycle.iter().copied().filter(|&task| self.due[task] > 0).find_map(starving);
        let mut path: Vec<usize> = Vec::new();
        for channel in std::iter::successors(start, |&channel| starving(channels[channel].from)) {
            if let Some(first) = path.iter().position(|&seen| seen == channel) {
                path.drain(..first);
                break;
            }
            path.push(channel);
        }
        path.reverse();
        // The cure goes where there is a delay already, or else where the cycle closes.
        let cure = (0..path.len()).max_by_key(|&index| {
            (channels[path[index]].delay > 0, channels[path[index]].to <= channels[path[index]].from)
        });
        path.rotate_left(cure.map_or(0, |index| index + 1));
        let Some(&cure) = path.last() else { unreachable!("a task that is stuck lacks an operand") };

        let (channel, queue) = (&channels[cure], &checked.queues[channels[cure].queue]);
        let item: u64 = queue.stream.lengths.iter().skip(1).product();
        let plenty = limits::QUEUE_ELEMENTS / item;
        let best = self.run(Some((cure, plenty * item)));
        let (mut too_few, mut enough) = (channel.delay.max(channel.window - 1) / item, plenty);
        while enough > too_few + 1 {
            let middle = too_few.midpoint(enough);
            *(if self.run(Some((cure, middle * item))) <= best { &mut enough } else { &mut too_few }) = middle;
        }

        let name = |task: usize| &*checked.graph[tasks[task].vertex].name.text;
        let names = std::iter::once(channel.to).chain(path.iter().map(|&channel| channels[channel].to)).map(name);
        let diagnostic = error!("this cycle starves: {}", describe_names(names.collect()))
            .label(queue.span, format!("`{}` waits for elements that come only after it has fired", name(channel.to)))
            .help(match &queue.holds {
                Some((input, _)) => format!("write `stream {}` with `delay {enough}`", input.describe()),
                None => format!("give `{}` a `stream` input from there, with `delay {enough}`", name(channel.to)),
            });
        if best > 0 { diagnostic.note("another cycle starves too") } else { diagnostic }
    }
}
