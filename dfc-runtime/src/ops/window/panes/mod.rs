//! The windows of `every`.
//!
//! Time is cut wherever a window starts or ends, and an event goes into the one pane between two cuts. Where windows overlap,
//! a pane that can get no more events is *sealed*: each of its keys then joins that key's earlier panes.

#![expect(clippy::inline_always, reason = "an update is the body of the user's loop")]

#[cfg(feature = "persist")]
mod saved;

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::mem;

use super::stacks::Stacks;
use super::summary::{Closed, Event, OverTime, closed, closing};
use crate::core::alarm::Alarm;
use crate::ops::keyed::{Form, Key, MovingTable};
use crate::ops::time::{EARLIEST, Keeper, Late, NEVER, Output, Time, TimeType, Timed};

/// The panes of all windows that are open.
pub struct Panes<Q: OverTime> {
    /// The pane that the last event went into. It is out of `open` while it is here.
    current: Pane<Q>,
    current_end: Time,
    /// The other panes that can get events, by their ends.
    open: BTreeMap<Time, Box<Pane<Q>>>,
    /// The last pane that was emptied, for its memory.
    spare: Option<Box<Pane<Q>>>,
    /// In key order.
    sealed: Vec<(Q::Key, History<Q>)>,
    /// The end of the next window that holds a sealed pane.
    next_end: Time,
    /// The keys of all panes.
    held: usize,
    has_overflowed: bool,
}

struct Pane<Q: OverTime> {
    keys: MovingTable<Q::Key, Q, Q::Form>,
    /// The queue of an aggregate with no `by`.
    only: Option<(Q::Key, Q)>,
}

/// The sealed panes of one key, each after the low bits of its end. Most keys of a large table have only one.
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
enum History<Q> {
    One(i64, Q),
    Several(Box<Stacks<(i64, Q)>>),
}

impl<Q: OverTime> Pane<Q> {
    const EMPTY: Self = Self { keys: MovingTable::new(), only: None };
    const HAS_KEYS: bool = size_of::<Q::Key>() > 0;

    #[inline(always)]
    fn get_mut(&mut self, key: impl Key<Q::Key>) -> Option<&mut Q> {
        if Self::HAS_KEYS { self.keys.get_mut(key) } else { self.only.as_mut().map(|only| &mut only.1) }
    }

    fn add(&mut self, key: impl Key<Q::Key>) -> &mut Q {
        if Self::HAS_KEYS {
            self.keys.add(key, Q::default())
        } else {
            &mut self.only.insert((key.to_key(), Q::default())).1
        }
    }

    /// Empties it, in no order.
    fn drain(&mut self, mut take: impl FnMut(Q::Key, Q)) {
        self.keys.drain(&mut take);
        self.only.take().into_iter().for_each(|(key, queue)| take(key, queue));
    }
}

fn absorb<Q: OverTime>(earlier: &mut (i64, Q), later: &(i64, Q)) {
    earlier.1.absorb(&later.1);
}

impl<Q: OverTime> History<Q> {
    fn push(&mut self, end: i64, queue: Q) {
        if let Self::One(end, first) = self {
            let mut several = Box::<Stacks<_>>::default();
            several.push((*end, mem::take(first)), absorb);
            *self = Self::Several(several);
        }
        if let Self::Several(several) = self {
            several.push((end, queue), absorb);
        }
    }

    #[inline]
    fn read<R>(&self, read: impl FnOnce(&Q) -> R) -> R {
        match self {
            Self::One(_, queue) => read(queue),
            Self::Several(several) => read(&several.merged(absorb).1),
        }
    }

    /// Lets go of the panes that end by `time`, counts them in `evicted`, and says whether any is left.
    #[inline]
    fn evict(&mut self, time: i64, evicted: &mut usize) -> bool {
        let has_ended = |end: i64| time.wrapping_sub(end) >= 0;
        match self {
            Self::One(end, _) => {
                *evicted += usize::from(has_ended(*end));
                !has_ended(*end)
            }
            Self::Several(several) => {
                while several.oldest().is_some_and(|oldest| has_ended(oldest.0)) {
                    several.pop(absorb);
                    *evicted += 1;
                }
                several.oldest().is_some()
            }
        }
    }
}

/// Two ends of sealed panes are never 2^63 apart, so their low bits tell which is earlier.
#[expect(clippy::cast_possible_truncation, reason = "only the low bits are wanted")]
fn low_bits(time: Time) -> i64 {
    time as i64
}

impl<Q: OverTime> Panes<Q> {
    const STEP: Time = Q::EVERY as Time;
    const LENGTH: Time = if Q::LAST == 0 { Self::STEP } else { Q::LAST as Time };

    /// The end of the first window that ends after `time`.
    #[inline]
    fn end_after(time: Time) -> Time {
        // Division by a constant is a multiplication only in 64 bits.
        let narrow = i64::try_from(time).map(|time| time.rem_euclid(Q::EVERY.cast_signed()).into());
        time - narrow.unwrap_or_else(|_| time.rem_euclid(Self::STEP)) + Self::STEP
    }

    /// The start and the end of the pane of `time`. `None` if that lies between two windows.
    #[inline]
    fn pane_of(time: Time) -> Option<(Time, Time)> {
        let end = Self::end_after(time);
        let (start, cut) = (end - Self::STEP, end - Self::LENGTH % Self::STEP);
        (time >= end - Self::LENGTH).then_some(match cut {
            _ if cut == end => (start, end),
            _ if time < cut => (start, cut),
            _ => (cut, end),
        })
    }

    /// Makes the pane that has this end the current one.
    #[inline]
    fn turn_to(&mut self, end: Time) {
        if end != self.current_end {
            let pane = self.open.remove(&end).or_else(|| self.spare.take());
            let mut pane = pane.unwrap_or_else(|| Box::new(Pane::EMPTY));
            mem::swap(&mut *pane, &mut self.current);
            match mem::replace(&mut self.current_end, end) {
                NEVER => self.spare = Some(pane),
                end => drop(self.open.insert(end, pane)),
            }
        }
    }

    /// The queue of `key` in the current pane, which is made if it is new.
    #[inline(always)]
    fn enter<R>(&mut self, key: impl Key<Q::Key>, entry: Q::Entry, read: impl FnOnce(&Q) -> R) -> R {
        let queue = if let Some(queue) = self.current.get_mut(key) {
            queue
        } else {
            self.held += 1;
            self.current.add(key)
        };
        queue.enter(entry);
        read(queue)
    }

    fn first_open(&self) -> Time {
        self.open.first_key_value().map_or(NEVER, |(&end, _)| end).min(self.current_end)
    }

    /// Empties the earliest open pane if that ends by `end`, and gives its own end.
    fn drain_first(&mut self, end: Time, take: impl FnMut(Q::Key, Q)) -> Option<Time> {
        let first = Some(self.first_open()).filter(|&first| first <= end)?;
        if first == self.current_end {
            self.current_end = NEVER;
            self.current.drain(take);
        } else {
            self.spare = self.open.remove(&first);
            self.spare.as_mut()?.drain(take);
        }
        Some(first)
    }

    /// Seals the panes that end by `end`.
    fn seal(&mut self, end: Time) {
        let mut keys = Vec::new();
        while let Some(end) = self.drain_first(end, |key, queue| keys.push((key, queue))).map(low_bits) {
            keys.sort_unstable_by(|one, other| one.0.cmp(&other.0));
            let (known, mut index) = (self.sealed.len(), 0);
            for (key, queue) in keys.drain(..) {
                index += self.sealed[index..known].iter().take_while(|it| it.0 < key).count();
                match self.sealed[..known].get_mut(index).filter(|it| it.0 == key) {
                    Some((_, history)) => history.push(end, queue),
                    None => self.sealed.push((key, History::One(end, queue))),
                }
            }
            // The old keys and the new ones are each in order, and a stable sort only merges two such runs.
            self.sealed.sort_by(|one, other| one.0.cmp(&other.0));
        }
    }
}

impl<Q: OverTime> Keeper for Panes<Q> {
    type Node = Q;
    type Event = Event<Q>;
    type Running = Q::Running;
    type Closed = Closed<Q>;

    const NEW: Self = Self {
        current: Pane::EMPTY,
        current_end: NEVER,
        open: BTreeMap::new(),
        spare: None,
        sealed: Vec::new(),
        next_end: NEVER,
        held: 0,
        has_overflowed: false,
    };

    fn count(&mut self, (time, key, entry, rest): Event<Q>) -> Output<Self> {
        let Some((_, end)) = Self::pane_of(time) else { return (None, None) };
        self.turn_to(end);
        let read = |queue: &Q| Q::GIVES_RUNNING.then(|| (queue.fits(), queue.values()));
        let Some((fits, values)) = self.enter(Q::Form::probe(&key), entry, read) else { return (None, None) };
        self.has_overflowed |= !fits;
        (Some(Q::running(key, values, rest)), None)
    }

    #[inline]
    fn deadline(&self) -> Time {
        match self.first_open() {
            _ if !self.sealed.is_empty() => self.next_end,
            NEVER => NEVER,
            end => Self::end_after(end - 1),
        }
    }

    fn close(&mut self) -> Output<Self> {
        let (end, mut rows, mut evicted, mut fits) = (self.deadline(), closing::<Q>(), 0, true);
        let start = Q::Time::from_time(end - Self::LENGTH);
        if Self::LENGTH <= Self::STEP {
            self.drain_first(end, |key, queue| {
                (evicted, fits) = (evicted + 1, fits && queue.fits());
                rows.offer(|| key, (start, queue.values()));
            });
        } else {
            self.seal(end);
            self.next_end = end + Self::STEP;
            let next_start = low_bits(self.next_end - Self::LENGTH);
            self.sealed.retain_mut(|(key, history)| {
                history.read(|queue| {
                    fits &= queue.fits();
                    rows.offer(|| key.clone(), (start, queue.values()));
                });
                history.evict(next_start, &mut evicted)
            });
        }
        self.held -= evicted;
        self.has_overflowed |= !fits;
        (None, closed::<Q>(end - Self::LENGTH, end, rows.finish()))
    }

    #[inline]
    fn held(&self) -> usize {
        self.held
    }

    fn to_come(&self, watermark: Time) -> (Time, Time) {
        let end = (watermark > EARLIEST).then(|| Self::end_after(watermark));
        end.map_or((EARLIEST, EARLIEST), |end| (end - Self::LENGTH, end))
    }

    #[inline]
    fn has_overflowed(&self) -> bool {
        self.has_overflowed
    }
}

impl<Q: OverTime> Timed<Panes<Q>> {
    /// Takes in an event, and says whether anything is due.
    ///
    /// # Errors
    ///
    /// If it is late, or too far ahead.
    #[inline(always)]
    pub fn add(
        &mut self,
        (tag, time): (u64, Time),
        key: impl Key<Q::Key>,
        (entry, rest): (Q::Entry, Q::Rest),
        alarm: Option<&Alarm>,
    ) -> Result<bool, Late> {
        if self.shortcut.takes(tag, time) {
            let Some(queue) = self.keeper.current.get_mut(key) else { return Ok(self.add_key(key, entry)) };
            queue.enter(entry);
            return Ok(false);
        }
        self.add_slowly((tag, time), key, entry, rest, alarm)
    }

    #[inline(never)]
    fn add_key(&mut self, key: impl Key<Q::Key>, entry: Q::Entry) -> bool {
        self.keeper.current.add(key).enter(entry);
        self.keeper.held += 1;
        self.held() > self.limit as u64
    }

    /// Where the order of entries matters, those of several origins are merged by their watermarks, which no interleaving changes.
    #[cold]
    #[inline(never)]
    fn add_slowly(
        &mut self,
        (tag, time): (u64, Time),
        key: impl Key<Q::Key>,
        entry: Q::Entry,
        rest: Q::Rest,
        alarm: Option<&Alarm>,
    ) -> Result<bool, Late> {
        let pane = Panes::<Q>::pane_of(time);
        let deadline = pane.map_or(NEVER, |_| Panes::<Q>::end_after(time));
        let watermark = self.judge(tag, time, deadline, alarm)?;
        match pane {
            Some((start, end)) if !Q::GIVES_RUNNING && (Q::COMMUTES || self.marks.is_lone()) => {
                self.keeper.turn_to(end);
                self.keeper.enter(key, entry, |_| ());
                // No event of the shortcut may move the watermark to the end of a window.
                let closes =
                    (watermark > EARLIEST).then(|| Panes::<Q>::end_after(watermark) + Self::LINKS.basis.late());
                self.open_shortcut((tag, time), start..end.min(closes.unwrap_or(NEVER)), watermark);
            }
            Some(_) => self.hold((watermark, tag), (time, key.to_key(), entry, rest)),
            None => {}
        }
        Ok(self.is_due())
    }
}
