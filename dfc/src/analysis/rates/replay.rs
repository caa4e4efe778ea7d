//! Runs a domain on counts alone, in the order that generated code will.

use super::{Action, Domain, Mode, Patience, TaskWake};
use crate::analysis::fields::Checked;
use crate::diagnostic::count;
use crate::prelude::*;

/// After this many stalls a queue grows by a quarter at a time, since the least size is not worth minutes.
const CAREFUL_STALLS: u64 = 5000;

pub struct Replay<'d> {
    domain: &'d Domain,
    mode: Mode,
    held: Vec<u64>,
    /// Unless the mode is eager, a task waits for room within these. One grows if that would stop the flow.
    pub capacities: Vec<u64>,
    /// The most that each channel has held.
    pub peaks: Vec<u64>,
    /// The most that it could have held, had all that one event of a root causes arrived before any was consumed.
    pub bursts: Vec<u64>,
    /// For each channel, the last event of a root that touched it, and what it has held or been given since before that.
    ungiven: Vec<(u64, u64)>,
    events: u64,
    pub steps: u64,
    stalls: u64,
    /// The tasks that must not be left waiting for room when a root fires.
    impatient: Vec<usize>,
    may_grow: bool,
    /// Set at a stall if queues may not grow: each queue that could end the stall, and the room that it lacks.
    pub stall: Option<Vec<(usize, u64)>>,
    /// The nodes of the last period, if they are wanted.
    pub trace: Option<Vec<(VertexId, u64)>>,
}

impl<'d> Replay<'d> {
    pub fn new(domain: &'d Domain, mode: Mode) -> Self {
        let held: Vec<u64> = domain.channels.iter().map(|channel| channel.delay).collect();
        let is_impatient = |&task: &usize| {
            domain.tasks[task].patience == Patience::UntilNextInput && domain.outputs(task).next().is_some()
        };
        Self {
            domain,
            mode,
            capacities: domain.channels.iter().map(|channel| channel.capacity).collect(),
            peaks: held.clone(),
            bursts: held.clone(),
            ungiven: held.iter().map(|&held| (0, held)).collect(),
            held,
            events: 0,
            steps: 0,
            stalls: 0,
            impatient: (0..domain.tasks.len()).filter(|_| mode == Mode::Blocking).filter(is_impatient).collect(),
            may_grow: true,
            stall: None,
            trace: None,
        }
    }

    /// Runs with tasks that wait for room within fixed `capacities`, and stops early at the first [stall](Self::stall).
    pub fn until_stall(domain: &'d Domain, capacities: Vec<u64>) -> Option<Self> {
        Self { capacities, may_grow: false, ..Self::new(domain, Mode::Blocking) }.run()
    }

    /// Runs periods until one ends as it began, which proves that all later ones do. `None` if that takes too long.
    pub fn run(mut self) -> Option<Self> {
        let domain = self.domain;
        if domain.tasks.iter().map(|task| u64::from(task.repetitions)).sum::<u64>() > limits::REPLAY_STEPS {
            return None;
        }
        domain.first.iter().for_each(|&task| self.wake(domain.wake_from_outside(task)));
        self.sweep();
        loop {
            let before = self.held.clone();
            self.trace.iter_mut().for_each(Vec::clear);
            self.steps += before.len() as u64;
            let mut fired = vec![0; domain.roots];
            let share = |root: usize| u64::from(domain.tasks[root].repetitions);
            while let Some(root) = (0..domain.roots)
                .min_by(|&one, &other| (fired[one] * share(other)).cmp(&(fired[other] * share(one))))
                .filter(|&root| fired[root] < share(root))
            {
                fired[root] += 1;
                self.root(root);
                if self.stall.is_some() {
                    return Some(self);
                }
                if self.is_exhausted() {
                    return None;
                }
            }
            self.sweep();
            if self.held == before {
                return Some(self).filter(|replay| !replay.is_exhausted());
            }
        }
    }

    fn is_exhausted(&self) -> bool {
        self.steps > limits::REPLAY_STEPS
    }

    fn root(&mut self, root: usize) {
        if self.full_output(root).is_some() {
            self.sweep();
        }
        self.make_room(|replay| replay.full_output(root).map(|_| root));
        self.events += 1;
        self.fire(root);
        if self.mode == (Mode::Batched { is_lazy: false }) || !self.impatient.is_empty() {
            self.steps += self.domain.tasks.len() as u64 / 4;
            self.sweep();
            self.make_room(|it| it.impatient.iter().copied().find(|&task| it.lacking_input(task).is_none()));
        }
    }

    /// Widens queues for as long as `stalled` finds a task that has to fire but has no room.
    fn make_room(&mut self, stalled: impl Fn(&Self) -> Option<usize>) {
        while let Some(task) = stalled(self).filter(|_| self.stall.is_none() && !self.is_exhausted()) {
            self.grow(task);
            self.sweep();
        }
    }

    fn sweep(&mut self) {
        if self.mode != Mode::Eager {
            self.round(&(self.domain.roots..self.domain.tasks.len()));
        }
    }

    fn round(&mut self, tasks: &(impl Iterator<Item = usize> + Clone)) {
        while tasks.clone().fold(false, |fired, task| self.fire_while_ready(task) | fired) {}
    }

    fn wake(&mut self, wake: TaskWake) {
        match wake {
            TaskWake::Task(task) => drop(self.fire_while_ready(task)),
            TaskWake::Cycle(cycle) => self.round(&self.domain.cycles[cycle].iter().copied()),
        }
    }

    fn fire_while_ready(&mut self, task: usize) -> bool {
        let mut fired = false;
        while self.lacking_input(task).is_none() && self.full_output(task).is_none() && !self.is_exhausted() {
            self.fire(task);
            fired = true;
        }
        fired
    }

    fn fire(&mut self, task: usize) {
        let domain = self.domain;
        for &input in &domain.tasks[task].inputs {
            self.note(input, 0);
            self.held[input] -= domain.channels[input].step;
        }
        self.steps += 1;
        for &action in &domain.tasks[task].actions {
            match action {
                Action::Fire(vertex, times) => self.trace.iter_mut().for_each(|trace| trace.push((vertex, times))),
                Action::Push(channel) => {
                    self.note(channel, domain.channels[channel].produce);
                    self.held[channel] += domain.channels[channel].produce;
                    self.peaks[channel] = self.peaks[channel].max(self.held[channel]);
                    self.steps += 1;
                    domain.wake(channel).into_iter().for_each(|wake| self.wake(wake));
                }
            }
        }
    }

    fn note(&mut self, channel: usize, given: u64) {
        let (event, total) = &mut self.ungiven[channel];
        if std::mem::replace(event, self.events) != self.events {
            *total = self.held[channel];
        }
        *total += given;
        self.bursts[channel] = self.bursts[channel].max(*total);
    }

    fn lacking_input(&self, task: usize) -> Option<usize> {
        let mut inputs = self.domain.tasks[task].inputs.iter().copied();
        inputs.find(|&input| self.held[input] < self.domain.channels[input].window)
    }

    fn full_output(&self, task: usize) -> Option<usize> {
        let is_full = |&output: &usize| self.domain.channels[output].to != task && self.shortfall(output) > 0;
        let waits = self.mode != Mode::Eager && self.domain.tasks[task].patience != Patience::Never;
        if waits { self.domain.outputs(task).find(is_full) } else { None }
    }

    fn shortfall(&self, channel: usize) -> u64 {
        (self.held[channel] + self.domain.channels[channel].produce).saturating_sub(self.capacities[channel])
    }

    /// Follows who waits for whom from a task that has no room, and widens the queue that is cheapest to on the way.
    fn grow(&mut self, stalled: usize) {
        let channels = &self.domain.channels;
        let mut step_of = vec![None; self.domain.tasks.len()];
        let (mut task, mut full): (usize, Vec<Option<usize>>) = (stalled, Vec::new());
        let first = loop {
            if let Some(step) = step_of[task].replace(full.len()) {
                break step;
            }
            match (self.lacking_input(task), self.full_output(task)) {
                (Some(input), _) => (task, ()) = (channels[input].from, full.push(None)),
                (None, Some(output)) => (task, ()) = (channels[output].to, full.push(Some(output))),
                // A root, whose turn has not come.
                (None, None) => break 0,
            }
        };
        self.stalls += 1;
        self.steps += self.domain.tasks.len() as u64 / 4;
        let shortfalls = full[first..].iter().flatten().map(|&channel| (channel, self.shortfall(channel)));
        if !self.may_grow {
            self.stall = Some(shortfalls.collect());
        } else if let Some((channel, shortfall)) = shortfalls.min_by_key(|&(_, shortfall)| shortfall) {
            let least = if self.stalls > CAREFUL_STALLS { self.capacities[channel] / 4 } else { 0 };
            self.capacities[channel] += shortfall.max(least);
        }
    }
}

pub fn too_long(checked: &Checked, domain: &Domain) -> Diagnostic {
    let busiest = domain.tasks.iter().max_by_key(|task| task.repetitions).unwrap_or(&domain.tasks[0]);
    let name = &checked.graph[busiest.vertex].name;
    let (limit, times) = (limits::REPLAY_STEPS, count(busiest.repetitions, "time"));
    error!("the proof for this part of the flow is longer than the limit of {limit} steps")
        .label(name.span, format!("`{name}` fires {times} in a period"))
        .help("have nodes take and give larger blocks, or choose rates that have factors in common")
}
