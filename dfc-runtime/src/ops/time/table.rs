//! A table whose contents close with time.
//!
//! An event only goes into the table, which says whether anything is due. A second vertex then takes out what is.

use core::ops::Range;

use super::errors::{Late, OverLimit};
use super::keeper::{Keeper, Output};
use super::links::{Basis, Linked, Links, Signal, end_of, tag_of};
use super::shortcut::Shortcut;
use super::units::{EARLIEST, NEVER, Time};
use super::waiting::Waiting;
use super::watermarks::{Place, Watermarks};
use crate::core::alarm::Alarm;
use crate::core::fault::Fault;
use crate::core::splay::Splay;
use crate::ops::aggregate::Overflow;
use crate::ops::keyed::{Lead, Pacing};
use crate::ops::shuffle::Shard;

/// How much a table can hold, unless the program sets another limit.
const DEFAULT_LIMIT: usize = 16_000_000;
/// The sources of a table are kept in step as those of a join with this limit are.
const LIMIT_OF_LEAD: usize = 1_000_000;

/// What a table gives at once. A fault ends the run, and a signal is for later tables.
type Step<K> = (Option<<K as Keeper>::Running>, Option<<K as Keeper>::Closed>, Option<Fault>, Option<Signal>);

/// The watermarks of a node, the events that wait for them, and what it keeps of the others.
pub struct Timed<K: Keeper> {
    pub(crate) marks: Watermarks,
    pub(crate) shortcut: Shortcut,
    pub(super) waiting: Waiting<K::Event>,
    pub(crate) keeper: K,
    pub(crate) limit: usize,
    /// What it has set the alarm for.
    deadline: u64,
    /// What it has last told later tables.
    signalled: (Time, Time),
    phase: Phase,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Open,
    /// No more events come, so everything closes.
    Closing,
    Closed,
    Failed,
}

impl<K: Keeper> Timed<K> {
    pub(crate) const LINKS: &'static Links = K::Node::LINKS;

    /// An empty table with the default limit.
    #[must_use]
    pub const fn new() -> Self {
        Self {
            marks: Watermarks::new(),
            shortcut: Shortcut::CLOSED,
            waiting: Waiting::new(),
            keeper: K::NEW,
            limit: DEFAULT_LIMIT,
            deadline: u64::MAX,
            signalled: (EARLIEST, EARLIEST),
            phase: Phase::Open,
        }
    }

    /// Sets how much it can hold.
    pub fn set_limit(&mut self, limit: usize) {
        self.settle();
        self.limit = limit;
    }

    /// How much it holds.
    #[must_use]
    pub fn held(&self) -> u64 {
        (self.waiting.len() + self.keeper.held()) as u64
    }

    /// How far an origin may run ahead of the others or, without event time, an input of a join.
    #[must_use]
    pub fn lead(&self, input: usize) -> Lead {
        let Basis::Event { .. } = Self::LINKS.basis else { return self.keeper.lead(input) };
        let ahead = if self.marks.is_behind(Self::LINKS, input) { 0 } else { self.held() };
        let limit = self.limit.min(LIMIT_OF_LEAD) as u64;
        // Going over the limit ends the run, so some room is left for what is on its way.
        Lead { room: (limit / 4 * 3).max(1).saturating_sub(ahead), limit, level: 0 }
    }

    /// As `Matcher::pace`. By event time, the order in which operands arrive does not matter.
    pub fn pace(&mut self, input: usize, pacing: Pacing) {
        if !matches!(Self::LINKS.basis, Basis::Event { .. }) {
            self.keeper.pace(input, pacing);
        }
    }

    /// The watermark of the table, and then that of each origin.
    #[cfg(feature = "instrument")]
    pub(crate) fn readings(&mut self) -> impl Iterator<Item = super::Reading> {
        self.settle();
        self.marks.readings()
    }

    /// The tag of the events of a table that has only one origin.
    #[must_use]
    pub const fn lone_tag(&self) -> u64 {
        tag_of(Self::LINKS.origins[0].number, Shard::WHOLE)
    }

    #[inline]
    pub(crate) fn settle(&mut self) {
        if let Some((tag, time)) = self.shortcut.settle() {
            self.marks.raise(Self::LINKS, tag, time);
        }
    }

    /// The time by the clock, which the watermarks have then seen.
    fn look_at_clock(&mut self, alarm: Option<&Alarm>) -> u64 {
        let Some(alarm) = alarm else { return 0 };
        let (started, now) = (alarm.started(), alarm.now());
        self.marks.look_at_clock(Self::LINKS, now, started);
        now
    }

    /// Takes in the `time` of an event that is late once its watermark has reached `deadline`. Gives that watermark afterwards.
    #[inline]
    pub(crate) fn judge(&mut self, tag: u64, time: Time, deadline: Time, alarm: Option<&Alarm>) -> Result<Time, Late> {
        self.settle();
        let quiet = Self::LINKS.basis.quiet();
        let now = if quiet.is_some() { self.look_at_clock(alarm) } else { 0 };
        if let Some((alarm, quiet)) = alarm.zip(quiet) {
            alarm.set(now.saturating_add(quiet));
        }
        self.marks.judge(Self::LINKS, tag, time, deadline, now)
    }

    /// Opens the shortcut for `times`, or for as many of them as the clauses of `at` allow. The event at `time` has left `watermark`.
    pub(crate) fn open_shortcut(&mut self, (tag, time): (u64, Time), mut times: Range<Time>, watermark: Time) {
        match Self::LINKS.basis {
            Basis::Event { quiet: Some(_), .. } => return,
            Basis::Event { ahead: Some(ahead), .. } => {
                times.end = times.end.min(watermark.saturating_add(ahead.into()));
            }
            _ => {}
        }
        self.shortcut.open(tag, times, time);
    }

    /// Whether an event at `place` comes before all other work, so that it need not wait.
    #[inline]
    pub(crate) fn is_next(&self, place: Place) -> bool {
        self.waiting.len() == 0 && place <= self.marks.frontier && place.0 < self.keeper.deadline()
    }

    #[inline]
    pub(crate) fn hold(&mut self, place: Place, event: K::Event) {
        self.waiting.push(place, event);
    }

    /// Whether [`release`](Self::release) has work to do.
    #[inline]
    pub(crate) fn is_due(&self) -> bool {
        let (frontier, deadline) = (self.marks.frontier, self.keeper.deadline());
        deadline <= frontier.0
            || self.waiting.first().is_some_and(|first| first <= frontier)
            || matches!(Self::LINKS.basis, Basis::Clock) && deadline < self.deadline.into()
            || self.is_faulty()
            || Self::LINKS.passes_watermark && self.keeper.to_come(frontier.0) != self.signalled
    }

    #[inline]
    pub(crate) fn is_faulty(&self) -> bool {
        self.held() > self.limit as u64 || self.keeper.has_overflowed()
    }

    /// Takes in a signal from a source or an earlier table.
    pub fn hear(&mut self, signal: Signal, alarm: Option<&Alarm>) {
        self.settle();
        let now = self.look_at_clock(alarm);
        if self.marks.hear(Self::LINKS, signal, now) {
            self.finish();
        }
    }

    /// Notes that no more events come.
    pub fn finish(&mut self) {
        if self.phase != Phase::Failed {
            self.phase = Phase::Closing;
        }
    }

    /// Counts the events whose turn has come, and gives all that is due, in order of time.
    pub fn release(&mut self, alarm: Option<&Alarm>, out: &mut impl Splay<Step<K>>) {
        self.settle();
        let now = self.look_at_clock(alarm);
        while self.phase != Phase::Failed
            && let Some((running, closed)) = self.next()
            && !self.keeper.has_overflowed()
        {
            if running.is_some() || closed.is_some() {
                out.push((running, closed, None, None));
            }
        }
        let (fault, signal) = (self.fault(), self.signal());
        if fault.is_some() || signal.is_some() {
            out.push((None, None, fault, signal));
        }
        if let Some(alarm) = alarm.filter(|_| self.phase == Phase::Open) {
            let next = self.keeper.deadline().min(self.waiting.first().map_or(NEVER, |first| first.0));
            self.deadline = self.marks.deadline(Self::LINKS, next, now);
            alarm.set(self.deadline);
        }
    }

    /// A deadline comes before the events of its time.
    #[inline]
    fn next(&mut self) -> Option<Output<K>> {
        let is_closing = self.phase == Phase::Closing;
        let first = self.waiting.first().filter(|&first| is_closing || first <= self.marks.frontier);
        let horizon = match first {
            Some((time, _)) => time,
            None if is_closing && K::RUNS_OUT => NEVER - 1,
            None if is_closing => self.marks.greatest.max(self.marks.frontier.0),
            None => self.marks.frontier.0,
        };
        match first {
            _ if self.keeper.deadline() <= horizon => Some(self.keeper.close()),
            Some(_) => self.waiting.pop().map(|event| self.keeper.count(event)),
            None => is_closing.then(|| self.keeper.close_rest(horizon)).flatten(),
        }
    }

    #[inline]
    fn fault(&mut self) -> Option<Fault> {
        if self.phase == Phase::Failed || !self.is_faulty() {
            return None;
        }
        self.phase = Phase::Failed;
        let limit = OverLimit { limit: self.limit };
        let cause = if self.keeper.has_overflowed() { crate::cause!(Overflow) } else { crate::cause!(limit) };
        Some(Fault::fatal(Self::LINKS.name, cause))
    }

    #[inline]
    fn signal(&mut self) -> Option<Signal> {
        let (tag, watermark) = (tag_of(Self::LINKS.number, Shard::WHOLE), self.marks.frontier.0);
        if self.phase == Phase::Closing {
            self.phase = Phase::Closed;
            return Some(end_of(tag));
        }
        let (start, end) = (Self::LINKS.passes_watermark).then(|| self.keeper.to_come(watermark))?;
        let is_news = core::mem::replace(&mut self.signalled, (start, end)) != (start, end);
        let [start, end] = [start, end].map(|time| time.saturating_mul(Self::LINKS.basis.unit()));
        (is_news && self.phase == Phase::Open).then_some((tag, start, end))
    }
}

/// Lets an event through if `is_due`.
#[inline]
pub fn when(is_due: bool, out: &mut impl Splay<()>) {
    if is_due {
        out.push(());
    }
}

/// Makes an event of each of `items`.
#[inline]
pub fn each<T>(items: impl IntoIterator<Item = T>, out: &mut impl Splay<T>) {
    out.extend(items);
}

/// The function of the vertex that ends the run if it gets a fault.
#[inline]
#[must_use]
pub fn fault(fault: Option<Fault>) -> Option<Fault> {
    fault
}
