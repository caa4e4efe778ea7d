//! The queued nodes whose rates are tied to one another, as a graph of tasks and channels.

use crate::prelude::*;

pub struct Domain {
    /// The roots, then the queued nodes in the graph's order.
    pub tasks: Vec<Task>,
    /// How many tasks are roots: joined sources, or one clock whose events come whenever they come.
    pub roots: usize,
    pub has_sources: bool,
    pub channels: Vec<Channel>,
    /// The tasks of each part where feedback goes round, in the order of the file. The longest come first.
    pub cycles: Vec<Vec<usize>>,
    pub task_of: HashMap<VertexId, usize>,
    /// The tasks that can fire before any root has.
    pub first: Vec<usize>,
    pub mode: Mode,
}

/// A root or a queued node, with all that its events reach before the next queue.
pub struct Task {
    pub vertex: VertexId,
    pub repetitions: u32,
    pub inputs: Vec<usize>,
    /// The firings and pushes of the task, in the order that one event causes them.
    pub actions: Vec<Action>,
    pub cycle: Option<usize>,
    pub patience: Patience,
}

/// How long a task that has its operands may wait for room, in a domain that is not [`Mode::Eager`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Patience {
    /// Its order among the other tasks can be observed, so its output queues are sized as in [`Mode::Eager`].
    Never,
    /// It must have fired before a source fires again, because it also feeds a branch that has room.
    UntilNextInput,
    Unlimited,
}

#[derive(Clone, Copy)]
pub enum Action {
    /// A node, and how often it fires.
    Fire(VertexId, u64),
    Push(usize),
}

/// A queue between two tasks. All its counts are in elements.
#[derive(Default)]
pub struct Channel {
    pub queue: QueueId,
    pub from: usize,
    pub to: usize,
    /// For each firing of `from`.
    pub produce: u64,
    pub window: u64,
    pub step: u64,
    pub delay: u64,
    pub capacity: u64,
    /// The part of that which is left out if the elements turn out to be large.
    pub spare: u64,
    /// Whether every event pushes at the same point of its task.
    pub is_straight: bool,
    /// Whether it closes a cycle through a delay.
    pub is_feedback: bool,
    /// Whether it is the last queue that its edge fills.
    pub ends_edge: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// A node fires as soon as its operands are there. Queues are large enough for that.
    Eager,
    /// A node also waits for room in its output queues, so that those can be smaller.
    Blocking,
    /// It waits for a sweep, which fires it as often as its operands and its room allow. A lazy sweep runs when a source
    /// has no room and at the end of a period. Otherwise one runs after each firing of a source.
    Batched { is_lazy: bool },
}

#[derive(Clone, Copy)]
pub enum TaskWake {
    Task(usize),
    Cycle(usize),
}

impl Domain {
    pub fn is_batched(&self) -> bool {
        matches!(self.mode, Mode::Batched { .. })
    }

    /// Whether the task that fills `channel` first tests that there is room.
    pub fn tests_room(&self, channel: &Channel) -> bool {
        self.mode != Mode::Eager && self.tasks[channel.from].patience != Patience::Never
    }

    /// Whether some node waits for more than one queue, as one on each cycle does.
    pub fn has_joins(&self) -> bool {
        self.tasks.iter().any(|task| task.inputs.len() > 1)
    }

    /// The task or the cycle that runs after a push to a channel.
    pub fn wake(&self, channel: usize) -> Option<TaskWake> {
        let Channel { from, to, is_feedback, ends_edge, .. } = self.channels[channel];
        let is_within_cycle = self.tasks[to].cycle.is_some() && self.tasks[to].cycle == self.tasks[from].cycle;
        if is_feedback || !ends_edge || self.is_batched() && !is_within_cycle {
            return None;
        }
        Some(if is_within_cycle { TaskWake::Task(to) } else { self.wake_from_outside(to) })
    }

    /// Feedback wakes nobody, so a whole cycle is tried until it has come to rest.
    pub fn wake_from_outside(&self, task: usize) -> TaskWake {
        let shared_cycle = self.tasks[task].cycle.filter(|&cycle| self.cycles[cycle].len() > 1);
        shared_cycle.map_or(TaskWake::Task(task), TaskWake::Cycle)
    }

    pub fn outputs(&self, task: usize) -> impl Iterator<Item = usize> {
        let actions = self.tasks[task].actions.iter();
        actions.filter_map(|action| if let Action::Push(channel) = action { Some(*channel) } else { None })
    }

    pub fn successors(&self, task: usize) -> impl Iterator<Item = usize> {
        self.outputs(task).map(|output| self.channels[output].to)
    }
}

pub fn gcd(one: u64, other: u64) -> u64 {
    if other == 0 { one } else { gcd(other, one % other) }
}
