//! The keys of an aggregate that has a time but no `every`. Each has its own deadline, and its own entries that expire.

#![expect(clippy::inline_always, reason = "an update is the body of the user's loop")]

#[cfg(feature = "persist")]
mod saved;

use alloc::collections::{BTreeMap, BinaryHeap, VecDeque};
use alloc::vec::Vec;
use core::cmp::Reverse;

use super::summary::{Closed, Event, OverTime, closed, closing};
use crate::core::alarm::Alarm;
use crate::ops::aggregate::{Readable, Values, Watched};
use crate::ops::keyed::{Form, Key, MovingTable};
use crate::ops::time::{Keeper, Late, NEVER, Output, Time, TimeType, Timed};

/// The keys that are open.
pub struct LiveKeys<Q: OverTime>(Watched<Keys<Q>>);

struct Keys<Q: OverTime> {
    indexes: MovingTable<Q::Key, usize, Q::Form>,
    slots: Vec<Option<Slot<Q>>>,
    free: Vec<usize>,
    /// How many keys there have been.
    births: u64,
    /// A time and an index for each key that has a deadline. The time may be too early, so that an event which puts the
    /// deadline off need not change it.
    deadlines: BinaryHeap<Reverse<Listing>>,
    /// When each entry expires, with the index and the birth of its key.
    expiries: VecDeque<(Time, usize, u64)>,
    /// How many keys have each start, if a later table goes by this one's watermark.
    starts: BTreeMap<Time, usize>,
    /// How many keys closed together the last time.
    last_closed: usize,
    has_overflowed: bool,
}

/// A time and then an index, in one number, which a heap compares with no branch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Listing(i128);

impl Listing {
    const INDEX_BITS: u32 = 56;
    /// No time of 64 bits is this late, even after a duration.
    const LATEST: Time = 1 << 68;

    #[inline]
    fn of(time: Time, index: usize) -> Reverse<Self> {
        Reverse(Self(time << Self::INDEX_BITS | index as i128))
    }

    #[inline]
    fn time(self) -> Time {
        self.0 >> Self::INDEX_BITS
    }

    #[inline]
    fn index(self) -> usize {
        usize::from_time(self.0 & ((1 << Self::INDEX_BITS) - 1))
    }
}

struct Slot<Q: OverTime> {
    key: Q::Key,
    queue: Q,
    birth: u64,
    /// The entries that have not expired.
    entries: u64,
    start: Time,
    deadline: Time,
    /// Its time in `deadlines`.
    listed: Time,
}

impl<Q: OverTime> Keys<Q> {
    const EMPTY: Self = Self {
        indexes: MovingTable::new(),
        slots: Vec::new(),
        free: Vec::new(),
        births: 0,
        deadlines: BinaryHeap::new(),
        expiries: VecDeque::new(),
        starts: BTreeMap::new(),
        last_closed: 0,
        has_overflowed: false,
    };

    #[inline(never)]
    fn open(&mut self, key: impl Key<Q::Key>, start: Time) -> usize {
        let index = self.free.pop().unwrap_or(self.slots.len());
        self.slots.resize_with(self.slots.len().max(index + 1), || None);
        self.indexes.add(key, index);
        self.births += 1;
        let (key, queue, birth) = (key.to_key(), Q::default(), self.births);
        self.slots[index] = Some(Slot { key, queue, birth, entries: 0, start, deadline: NEVER, listed: NEVER });
        if Q::LINKS.passes_watermark {
            *self.starts.entry(start).or_default() += 1;
        }
        index
    }

    #[inline(always)]
    fn remove(&mut self, index: usize) -> Option<Slot<Q>> {
        let slot = self.slots[index].take()?;
        self.indexes.remove_own(&slot.key);
        self.free.push(index);
        if Q::LINKS.passes_watermark
            && let Some(count) = self.starts.get_mut(&slot.start)
        {
            *count -= 1;
            if *count == 0 {
                self.starts.remove(&slot.start);
            }
        }
        Some(slot)
    }

    /// Gives the index of the key, and whether the table now holds more, has a new deadline or has overflowed.
    #[inline(always)]
    fn enter(&mut self, time: Time, key: impl Key<Q::Key>, entry: Q::Entry) -> (usize, bool) {
        let known = self.indexes.get_mut(key).copied();
        let index = known.unwrap_or_else(|| self.open(key, time));
        let Some(slot) = &mut self.slots[index] else { return (index, true) };
        slot.queue.enter(entry);
        let fits = slot.queue.fits();
        if !fits {
            self.has_overflowed = true;
        }
        if Q::LAST > 0 {
            slot.entries += 1;
            self.expiries.push_back((time + Time::from(Q::LAST), index, slot.birth));
        }
        let idle = if Q::IDLE > 0 { time + Time::from(Q::IDLE) } else { NEVER };
        slot.deadline =
            if Q::HAS_DEADLINE { slot.queue.deadline(&slot.key).clamp(time, Listing::LATEST).min(idle) } else { idle };
        let (deadline, is_earlier) = (slot.deadline, slot.deadline < slot.listed);
        if is_earlier {
            slot.listed = deadline;
            self.list(deadline, index);
        }
        (index, known.is_none() || !fits || Q::LAST > 0 || is_earlier)
    }

    /// A key that closes early, or whose deadline moves forward, leaves its time in the heap.
    #[inline(never)]
    fn list(&mut self, deadline: Time, index: usize) {
        self.deadlines.push(Listing::of(deadline, index));
        if self.deadlines.len() > 2 * self.slots.len() + 64 {
            let slots = self.slots.iter().enumerate().filter_map(|(index, slot)| Some((slot.as_ref()?.listed, index)));
            self.deadlines =
                slots.filter(|&(listed, _)| listed < NEVER).map(|(listed, index)| Listing::of(listed, index)).collect();
        }
    }

    #[inline]
    fn next_deadline(&self) -> Time {
        self.deadlines.peek().map_or(NEVER, |first| first.0.time())
    }

    #[inline]
    fn next_expiry(&self) -> Time {
        self.expiries.front().map_or(NEVER, |expiry| expiry.0)
    }

    fn expire_entry(&mut self) {
        let Some((_, index, birth)) = self.expiries.pop_front() else { return };
        let Some(slot) = self.slots[index].as_mut().filter(|slot| slot.birth == birth) else { return };
        slot.entries -= 1;
        if slot.entries == 0 {
            self.remove(index);
        } else {
            slot.queue.evict();
        }
    }

    /// The index of the next key whose deadline is `end`, which is the earliest time in the heap.
    fn next_due(&mut self, end: Time) -> Option<usize> {
        while self.next_deadline() == end {
            let index = self.deadlines.pop()?.0.index();
            let Some(slot) = self.slots[index].as_mut().filter(|slot| slot.listed == end) else { continue };
            if slot.deadline == end {
                return Some(index);
            }
            slot.listed = slot.deadline;
            self.deadlines.push(Listing::of(slot.deadline, index));
        }
        None
    }

    /// Closes the keys whose indexes `next` gives.
    fn close(&mut self, end: Time, mut next: impl FnMut(&mut Self) -> Option<usize>) -> Option<Closed<Q>> {
        let (mut rows, mut earliest) = (closing::<Q>(), end);
        rows.reserve(2 * self.last_closed.min(64));
        while let Some(index) = next(self) {
            let Some(Slot { key, queue, start, .. }) = self.remove(index) else { continue };
            self.has_overflowed |= !queue.fits();
            earliest = earliest.min(start);
            rows.offer(|| key, (Q::Time::from_time(start), queue.values()));
        }
        let rows = rows.finish();
        self.last_closed = rows.len();
        closed::<Q>(earliest, end, rows)
    }
}

impl<Q: OverTime> Keeper for LiveKeys<Q> {
    type Node = Q;
    type Event = Event<Q>;
    type Running = Q::Running;
    type Closed = Closed<Q>;

    const NEW: Self = Self(Watched::new(Keys::EMPTY));
    const RUNS_OUT: bool = Q::GIVES_FINAL && (Q::IDLE > 0 || Q::HAS_DEADLINE);

    #[inline]
    fn count(&mut self, (time, key, entry, rest): Event<Q>) -> Output<Self> {
        self.0.change(|keys| {
            let (index, _) = keys.enter(time, Q::Form::probe(&key), entry);
            let Some(Slot { queue, .. }) = &keys.slots[index] else { return (None, None) };
            let mut done = queue.is_done(&key).then_some(index);
            let running = Q::GIVES_RUNNING.then(|| Q::running(key, queue.values(), rest));
            (running, done.and_then(|_| keys.close(time, |_| done.take())))
        })
    }

    #[inline]
    fn deadline(&self) -> Time {
        self.0.read(|keys| keys.next_deadline().min(keys.next_expiry()))
    }

    /// A key that closes at the time when an entry expires still has that entry.
    fn close(&mut self) -> Output<Self> {
        self.0.change(|keys| {
            let end = keys.next_deadline();
            if end > keys.next_expiry() {
                keys.expire_entry();
                return (None, None);
            }
            (None, keys.close(end, |keys| keys.next_due(end)))
        })
    }

    /// With no final exit the keys stay, so that the program can read them after the run.
    fn close_rest(&mut self, time: Time) -> Option<Output<Self>> {
        self.0.change(|keys| {
            let mut indexes = 0..keys.slots.len();
            (Q::GIVES_FINAL && keys.indexes.len() > 0).then(|| (None, keys.close(time, |_| indexes.next())))
        })
    }

    #[inline]
    fn held(&self) -> usize {
        self.0.read(|keys| keys.indexes.len() + keys.expiries.len())
    }

    fn to_come(&self, watermark: Time) -> (Time, Time) {
        let start = self.0.read(|keys| keys.starts.first_key_value().map(|(&start, _)| start));
        (start.map_or(watermark, |start| start.min(watermark)), watermark)
    }

    #[inline]
    fn has_overflowed(&self) -> bool {
        self.0.read(|keys| keys.has_overflowed)
    }
}

impl<Q: OverTime> Timed<LiveKeys<Q>> {
    /// Whether an event gives no result when it counts.
    const IS_SILENT: bool = !Q::GIVES_RUNNING && !Q::HAS_TEST;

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
        if Self::IS_SILENT && self.shortcut.takes_in_order(tag, time) {
            let (_, is_news) = self.keeper.0.own.enter(time, key, entry);
            return Ok(is_news && self.shorten_shortcut(time));
        }
        self.add_slowly((tag, time), key, entry, rest, alarm)
    }

    /// Says whether anything is due, after an event at `time` that has taken the shortcut.
    fn shorten_shortcut(&mut self, time: Time) -> bool {
        let deadline = self.keeper.deadline();
        self.shortcut.end_before(deadline.max(time + 1));
        deadline <= time || self.is_faulty()
    }

    #[inline(never)]
    fn add_slowly(
        &mut self,
        (tag, time): (u64, Time),
        key: impl Key<Q::Key>,
        entry: Q::Entry,
        rest: Q::Rest,
        alarm: Option<&Alarm>,
    ) -> Result<bool, Late> {
        let watermark = self.judge(tag, time, time + 1, alarm)?;
        if Self::IS_SILENT && self.is_next((time, tag)) {
            self.keeper.0.change(|keys| keys.enter(time, key, entry));
            if self.marks.follows_newest(Self::LINKS) && !Self::LINKS.passes_watermark && !self.keeper.0.is_shared() {
                self.open_shortcut((tag, time), time..self.keeper.deadline(), watermark);
            }
        } else {
            self.hold((time, tag), (time, key.to_key(), entry, rest));
        }
        Ok(self.is_due())
    }

    /// The values of the keys that are open.
    #[must_use]
    pub fn read(&self) -> Values<'_, Q::Shown> {
        Values(&self.keeper)
    }

    /// Moves the keys to where other threads can read them.
    #[cfg(feature = "std")]
    pub fn watch(&mut self) -> crate::Watch<Q::Shown>
    where
        Q: Send + Sync + 'static,
        Q::Key: Send + Sync,
    {
        self.settle();
        crate::Watch(std::sync::Arc::new(LiveKeys(self.keeper.0.share(|| Keys::EMPTY))))
    }
}

impl<Q: OverTime> Readable<Q::Shown> for LiveKeys<Q> {
    fn get(&self, key: &Q::Key) -> Option<Q::Values> {
        self.0.read(|keys| Some(keys.slots[*keys.indexes.get(key)?].as_ref()?.queue.values()))
    }

    fn len(&self) -> usize {
        self.0.read(|keys| keys.indexes.len())
    }

    fn sorted(&self) -> Vec<(Q::Key, Q::Values)> {
        let rows = |keys: &Keys<Q>| keys.slots.iter().flatten().map(|it| (it.key.clone(), it.queue.values())).collect();
        let mut rows: Vec<(Q::Key, Q::Values)> = self.0.read(rows);
        rows.sort_unstable_by(|one, other| one.0.cmp(&other.0));
        rows
    }
}
