//! The events that wait for one async node, and its firings that are under way or finished.

use core::pin::Pin;
use core::task::{Context, Poll};
use std::collections::{BTreeMap, VecDeque};
use std::vec::Vec;

use futures_buffered::FuturesUnordered;
use futures_core::Stream;
use tokio::task::coop::has_budget_remaining;

use super::turns::TaskTurns;
use crate::OverLimit;
use crate::core::fault::Fault;
use crate::ops::throttle::Throttle;

/// The limit of a node that has none of its own.
const DEFAULT_LIMIT: usize = 64;
/// Room for more firings than this is made only when they come.
const FIRST_CAPACITY: usize = 1024;
/// A splay cannot wait in the middle of its firing, so its outputs pile up. This many end the run.
const MOST_WAITING: usize = 16_000_000;
/// For each firing that can be under way, this many events can pass the node by and wait for their turn.
const PASSING_PER_FIRING: usize = 4;

/// The events that have reached a place where they wait.
pub struct WaitingEvents<T> {
    /// Oldest first.
    pub events: VecDeque<T>,
    /// Whether a checkpoint saves them, so that it need not wait for them.
    is_saved: bool,
    /// Set if a firing that a `Stop` finds unfinished can be begun again after a restart.
    copier: Option<Copier<T>>,
}

/// Turns an event into bytes, and back.
type Copier<T> = (fn(&T) -> Option<Vec<u8>>, fn(&[u8]) -> Option<T>);

#[cfg(feature = "persist")]
impl<T: crate::state::checkpoint::Stored> WaitingEvents<T> {
    /// Notes that checkpoints save them. Their node `is_repeatable` if its firings change no state.
    pub fn set_saved(&mut self, is_repeatable: bool) {
        use crate::state::wire::{Decoder, encode};
        self.is_saved = true;
        self.copier = is_repeatable.then_some((|event| encode(event).ok(), |bytes| Decoder(bytes).get().ok()));
    }
}

impl<T> WaitingEvents<T> {
    /// None.
    #[must_use]
    pub const fn new() -> Self {
        Self { events: VecDeque::new(), is_saved: false, copier: None }
    }

    /// Adds one.
    #[inline]
    pub fn push(&mut self, event: T) {
        self.events.push_back(event);
    }

    /// Takes out the oldest.
    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        self.events.pop_front()
    }

    /// Drops them all.
    pub fn clear(&mut self) {
        self.events.clear();
    }

    /// Whether they go on after a `Stop`, in the job's next run.
    #[inline]
    #[must_use]
    pub fn is_saved(&self) -> bool {
        self.is_saved
    }

    /// Whether none waits.
    #[inline]
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    /// Whether another can pass by the nodes that have these `limits`.
    #[inline]
    #[must_use]
    pub fn has_room_beside<const N: usize>(&self, limits: [usize; N]) -> bool {
        self.events.len() / PASSING_PER_FIRING < limits.into_iter().max().unwrap_or(0)
    }

    /// The fault of `node` if a splay has left too many.
    #[inline]
    #[must_use]
    pub fn overflow(&self, node: &'static str) -> Option<Fault> {
        let limit = OverLimit { limit: MOST_WAITING };
        (self.events.len() > MOST_WAITING).then(|| Fault::fatal(node, crate::cause!(limit)))
    }
}

/// The limit of a loop whose async nodes have these `throttles`.
#[must_use]
pub fn least_limit<const N: usize>(throttles: [&Throttle; N]) -> Option<usize> {
    throttles.into_iter().filter_map(|throttle| throttle.limit).min()
}

/// What a `Stop` drops of a node's work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cut {
    /// The outputs of a splay that have not begun when the grace is over.
    Outputs,
    /// The worklist of a loop at once, and the firings that have not finished when the grace is over.
    Worklist,
    /// The firing of a source, at once, or in a job when the grace is over.
    Source,
    /// The same if checkpoints save a state of that source, which the firing may have left half changed.
    SavedSource,
}

enum Outcome<T> {
    Pending,
    Finished(T),
    Dropped,
}

/// The firings of one node. Each future gives the number that it was begun with, and its result.
pub struct Firings<'t, F, T> {
    running: FuturesUnordered<F>,
    /// In the order of delivery. If that is the order of the events, each firing has its place here from its start.
    outcomes: VecDeque<Outcome<T>>,
    /// The number of the first of those.
    first: usize,
    /// How many firings have begun and have not been delivered.
    open: usize,
    limit: usize,
    keeps_order: bool,
    /// Whether it has missed its last turn, because other nodes had used up tokio's budget.
    is_owed: bool,
    throttle: &'t Throttle,
    /// How many firings have begun, and by its number a copy of the event of each that may have to begin again.
    begun: usize,
    copies: BTreeMap<usize, Option<Vec<u8>>>,
}

impl<'t, F: Future<Output = (usize, T)>, T> Firings<'t, F, T> {
    /// None. `limit` is that of its loop or of its state, if it has no other.
    #[must_use]
    pub fn new(throttle: &'t Throttle, limit: Option<usize>, keeps_order: bool) -> Self {
        let limit = limit.unwrap_or(DEFAULT_LIMIT);
        let (running, outcomes) = (FuturesUnordered::new(), VecDeque::new());
        Self {
            running,
            outcomes,
            first: 0,
            open: 0,
            limit,
            keeps_order,
            is_owed: false,
            throttle,
            begun: 0,
            copies: BTreeMap::new(),
        }
    }

    /// The most firings that can be under way, or finished and waiting.
    #[inline]
    #[must_use]
    pub fn limit(&self) -> usize {
        self.limit
    }

    /// How many events it has, with those that are `waiting`.
    #[inline]
    #[must_use]
    pub fn load<E>(&self, waiting: &WaitingEvents<E>) -> usize {
        self.open + waiting.events.len()
    }

    /// Whether it has events that have to go on before the leg can end.
    #[inline]
    #[must_use]
    pub fn is_in_use<E>(&self, task: &TaskTurns<'_>, waiting: &WaitingEvents<E>) -> bool {
        self.open > 0 || !(waiting.is_empty() || waiting.is_saved && task.is_pausing())
    }

    /// Whether another event could begin at once. So no event is read ahead of a rate.
    #[inline]
    #[must_use]
    pub fn has_room<E>(&self, waiting: &WaitingEvents<E>) -> bool {
        self.load(waiting) < self.limit
            && !(self.throttle.has_rate() && (!waiting.is_empty() || self.throttle.is_held_back()))
    }

    /// Begins a firing for each event that there is room for, and polls those that have been woken. It says whether any has
    /// begun or finished.
    #[inline]
    pub fn advance<E>(
        &mut self,
        cx: &mut Context<'_>,
        task: &mut TaskTurns<'_>,
        waiting: &mut WaitingEvents<E>,
        begin: &impl Fn(usize, E) -> F,
    ) -> bool {
        let mut is_busy = false;
        // Under a rate, one begins at a time, and the poll below shows whether it has to wait.
        while self.open < self.limit
            && !(waiting.is_saved && task.is_pausing())
            && !(self.throttle.has_rate() && (is_busy || self.throttle.is_held_back()))
            && let Some(event) = waiting.pop()
        {
            if self.open == 0 && self.running.capacity() == 0 {
                self.running = FuturesUnordered::with_capacity(self.limit.min(FIRST_CAPACITY));
            }
            let number = if self.keeps_order { self.first.wrapping_add(self.outcomes.len()) } else { self.begun };
            if let Some((copy, _)) = waiting.copier {
                self.copies.insert(number, copy(&event));
            }
            self.running.push(begin(number, event));
            self.begun = self.begun.wrapping_add(1);
            self.outcomes.extend(self.keeps_order.then_some(Outcome::Pending));
            (self.open, is_busy) = (self.open + 1, true);
        }
        if !task.may_poll(&mut self.is_owed) {
            return true;
        }
        let was_held_back = self.throttle.is_held_back();
        while let Poll::Ready(Some((number, result))) = Pin::new(&mut self.running).poll_next(cx) {
            if self.keeps_order {
                self.outcomes[number.wrapping_sub(self.first)] = Outcome::Finished(result);
            } else {
                self.outcomes.push_back(Outcome::Finished(result));
                self.copies.remove(&number);
            }
            is_busy = true;
            // Each further firing that is ready would be polled in vain.
            if !has_budget_remaining() {
                break;
            }
        }
        is_busy || was_held_back && !self.throttle.is_held_back()
    }

    /// The result whose turn has come. The inner `None` stands for an event that a `Stop` has dropped.
    #[inline]
    pub fn next_result(&mut self) -> Option<Option<T>> {
        if let Outcome::Pending = self.outcomes.front()? {
            return None;
        }
        if self.keeps_order {
            self.copies.remove(&self.first);
        }
        (self.first, self.open) = (self.first.wrapping_add(1), self.open - 1);
        self.outcomes
            .pop_front()
            .map(|outcome| if let Outcome::Finished(result) = outcome { Some(result) } else { None })
    }

    /// Lets a checkpoint that is overdue come between two firings of a source, since the next may wait for long.
    #[inline]
    pub fn make_way<E>(&mut self, task: &mut TaskTurns<'_>, waiting: &mut WaitingEvents<E>) {
        if self.begun > 0 && self.open == 0 && !waiting.is_empty() && task.insist_on_pause() {
            self.drop_waiting(waiting);
        }
    }

    fn drop_waiting<E>(&mut self, waiting: &mut WaitingEvents<E>) -> usize {
        let count = waiting.events.drain(..).count();
        self.outcomes.extend(core::iter::repeat_with(|| Outcome::Dropped).take(count));
        self.open += count;
        count
    }

    /// Drops what a `Stop` ends by now, and gives the number of events.
    #[inline]
    pub fn cut<E>(&mut self, task: &mut TaskTurns<'_>, waiting: &mut WaitingEvents<E>, cut: Cut) -> u64 {
        if task.is_stopped() { self.cut_after_stop(task, waiting, cut) } else { 0 }
    }

    #[cold]
    fn cut_after_stop<E>(&mut self, task: &mut TaskTurns<'_>, waiting: &mut WaitingEvents<E>, cut: Cut) -> u64 {
        let (is_overdue, mut dropped) = (task.is_overdue(), 0);
        if waiting.is_saved && is_overdue {
            self.put_back(waiting);
        }
        // In a job, a source may have moved its position for an event that it has yet to give.
        let is_source = matches!(cut, Cut::Source | Cut::SavedSource);
        if is_source && task.is_job() && !is_overdue {
            return 0;
        }
        if !waiting.is_saved && (cut != Cut::Outputs || is_overdue) {
            dropped = self.drop_waiting(waiting);
        }
        if !self.running.is_empty() && (is_source || cut == Cut::Worklist && is_overdue) {
            dropped += self.running.len();
            self.running = FuturesUnordered::new();
            self.outcomes.iter_mut().filter(|it| matches!(it, Outcome::Pending)).for_each(|it| *it = Outcome::Dropped);
            self.open = self.outcomes.len();
        }
        if dropped > 0 && !(cut == Cut::Source && task.is_job()) {
            task.note_cut();
        }
        dropped as u64
    }

    /// Drops the firings whose results have not gone on, and lets their events wait again, if it has copies of them.
    fn put_back<E>(&mut self, waiting: &mut WaitingEvents<E>) {
        let Some((_, read)) = waiting.copier else { return };
        let Some(events) = self.copies.values().map(|copy| read(copy.as_ref()?)).collect::<Option<Vec<E>>>() else {
            return;
        };
        self.open -= events.len();
        events.into_iter().rev().for_each(|event| waiting.events.push_front(event));
        self.running = FuturesUnordered::new();
        self.copies.clear();
        self.outcomes.truncate(self.open);
    }

    /// Adds the time for which the flow has stood still to each time-out.
    #[inline]
    pub fn excuse(&self, task: &TaskTurns<'_>) {
        task.absence().into_iter().for_each(|absence| self.throttle.excuse(absence));
    }

    /// Drops every firing and every result.
    pub fn clear(&mut self) {
        (self.running, self.open) = (FuturesUnordered::new(), 0);
        self.outcomes.clear();
        self.copies.clear();
    }
}
