//! The queues of an aggregate that has a `by`.

#![expect(clippy::inline_always, reason = "an update is the body of the user's loop")]

use alloc::boxed::Box;
use core::mem;

use super::Overflow;
use super::deferred::{ByKey, Defer, TableOf, Waiting, add_first, apart};
use super::watched::Watched;
use crate::ops::keyed::{Form, Key, PARTITIONS, Table};

/// All the queues, in one part or, for threads, in `PARTITIONS`.
pub struct Keyed<Q: ByKey, const PARTS: usize = 1>(pub(super) [Partition<Q, PARTS>; PARTS]);

/// The queues of some keys.
pub struct Partition<Q: ByKey, const PARTS: usize> {
    pub(super) table: Watched<TableOf<Q, PARTS>>,
    /// It is set only within [`deferring`](super::deferred::deferring), and never for a table that is watched.
    waiting: Option<Box<Waiting<Q>>>,
    /// Whether entries are to wait as soon as that pays.
    is_to_defer: bool,
}

/// What an aggregate's events update.
pub trait Queues<Q: ByKey> {
    /// Calls `change` on the queue of `key`, which is made if it is new. `change` also says whether the queue closes.
    fn update<R>(&mut self, key: impl Key<Q::Key>, change: impl FnOnce(&mut Q) -> (R, bool)) -> R;

    /// Adds `entry` to the queue of `key`, perhaps later. A table that is updated in this way is updated in no other.
    ///
    /// # Errors
    ///
    /// As [`Defer::enter`].
    #[inline(always)]
    fn enter(&mut self, key: impl Key<Q::Key>, entry: Q::Entry) -> Result<(), Overflow>
    where
        Q: Defer,
    {
        self.update(key, move |queue| (queue.enter(entry), false))
    }
}

impl<Q: ByKey, const PARTS: usize> Keyed<Q, PARTS> {
    /// No key yet.
    #[must_use]
    pub const fn new() -> Self {
        const { assert!(PARTS == 1 || PARTS == PARTITIONS) };
        let mut all = [const { Partition::new() }; PARTS];
        let mut number = 0;
        while number < PARTS {
            all[number].table.own.partition = number;
            number += 1;
        }
        Self(all)
    }

    /// `key` must be new.
    #[cfg(any(feature = "serde", feature = "threads"))]
    pub(super) fn insert(&mut self, key: Q::Key, queue: Q) {
        let part = if PARTS == 1 { 0 } else { Q::Form::partition_of_own(&key) };
        self.0[part].table.change(|table| table.insert(key, queue));
    }

    /// The parts, for one worker each.
    pub fn partitions(&mut self) -> [&mut Partition<Q, PARTS>; PARTS] {
        self.0.each_mut()
    }

    /// Lets entries wait, or adds those that do and lets no more.
    pub fn set_deferring(&mut self, is_on: bool)
    where
        Q: Defer,
    {
        for part in &mut self.0 {
            part.flush(0);
            (part.waiting, part.is_to_defer) = (None, is_on && !part.table.is_shared());
            // The queues come back from where a watcher that has gone had them.
            part.table.change(|_| {});
            part.flush(0);
        }
    }

    #[inline(always)]
    fn part(&mut self, key: impl Key<Q::Key>) -> &mut Partition<Q, PARTS> {
        &mut self.0[if PARTS > 1 { Q::Form::partition(key) } else { 0 }]
    }
}

impl<Q: ByKey, const PARTS: usize> Queues<Q> for Keyed<Q, PARTS> {
    #[inline(always)]
    fn update<R>(&mut self, key: impl Key<Q::Key>, change: impl FnOnce(&mut Q) -> (R, bool)) -> R {
        self.part(key).update(key, change)
    }

    #[inline(always)]
    fn enter(&mut self, key: impl Key<Q::Key>, entry: Q::Entry) -> Result<(), Overflow>
    where
        Q: Defer,
    {
        self.part(key).enter(key, entry)
    }
}

/// The queues of a watched table are elsewhere, so each key misses here. That is why a hit needs no test for a watcher.
impl<Q: ByKey, const PARTS: usize> Queues<Q> for Partition<Q, PARTS> {
    #[inline(always)]
    fn update<R>(&mut self, key: impl Key<Q::Key>, change: impl FnOnce(&mut Q) -> (R, bool)) -> R {
        let Some(queue) = self.table.own.get_mut(key) else { return self.update_slowly(key, |_| {}, change) };
        let (result, closes) = change(queue);
        if closes {
            self.table.own.remove(key);
        }
        result
    }

    #[inline(always)]
    fn enter(&mut self, key: impl Key<Q::Key>, entry: Q::Entry) -> Result<(), Overflow>
    where
        Q: Defer,
    {
        let packed = Q::Form::pack(key);
        if let (Some(packed), Some(waiting)) = (packed.filter(|&it| !self.table.own.is_dense(it)), &mut self.waiting) {
            if waiting.push(packed, entry) {
                return Ok(());
            }
        } else if let Some(queue) = self.table.own.get_as(packed, key) {
            return queue.enter(entry);
        }
        let entry = apart(entry);
        self.update_slowly(
            key,
            move |part| part.flush(Q::largest_addend(&entry)),
            move |queue| (queue.enter(entry), false),
        )
    }
}

impl<Q: ByKey, const PARTS: usize> Partition<Q, PARTS> {
    const fn new() -> Self {
        Self { table: Watched::new(Table::new()), waiting: None, is_to_defer: false }
    }

    fn flush(&mut self, addend: u64)
    where
        Q: Defer,
    {
        if self.is_to_defer && self.table.own.gains_by_blocks() {
            (self.waiting, self.is_to_defer) = (Waiting::new(&self.table.own), false);
        }
        Waiting::flush(&mut self.waiting, &mut self.table.own, addend, add_first);
    }

    /// As [`Queues::update`], after `prepare` and out of line.
    #[inline(always)]
    fn update_slowly<R>(
        &mut self,
        key: impl Key<Q::Key>,
        prepare: impl FnOnce(&mut Self),
        change: impl FnOnce(&mut Q) -> (R, bool),
    ) -> R {
        // A watched table comes here with each event, and its handle is far less to move.
        #[cfg(feature = "std")]
        let change = if self.table.handle().is_some() {
            let mut handle = self.table.handle().take();
            let away = Away { value: &mut handle, home: self.table.handle() };
            match update_watched(away.value, key, change) {
                Ok(result) => return result,
                Err(change) => change,
            }
        } else {
            change
        };
        let mut part = mem::take(self);
        let away = Away { value: &mut part, home: self };
        let result = away.value.update_away(key, prepare, change);
        drop(away);
        // It is the empty stand-in again.
        mem::forget(part);
        result
    }

    #[cold]
    #[inline(never)]
    fn update_away<R>(
        &mut self,
        key: impl Key<Q::Key>,
        prepare: impl FnOnce(&mut Self),
        change: impl FnOnce(&mut Q) -> (R, bool),
    ) -> R {
        prepare(self);
        self.table.change(|table| update_any(table, key, change))
    }
}

impl<Q: ByKey, const PARTS: usize> Default for Partition<Q, PARTS> {
    #[inline(always)]
    fn default() -> Self {
        Self::new()
    }
}

/// A table or its handle, moved out of the flow for one call. If the call got a pointer into the flow, the caller's loop
/// could keep no part of the flow in a register.
struct Away<'f, T: Default> {
    value: &'f mut T,
    home: &'f mut T,
}

impl<T: Default> Drop for Away<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        // `mem::swap` would go word by word, and LLVM keeps nothing in registers across a loop with so many accesses.
        mem::forget(mem::replace(self.home, mem::take(self.value)));
    }
}

#[cfg(feature = "std")]
type Handle<T> = Option<std::sync::Arc<std::sync::Mutex<T>>>;

/// It gives `change` back if the last watcher has gone.
#[cfg(feature = "std")]
#[inline(never)]
fn update_watched<Q: ByKey, R, C: FnOnce(&mut Q) -> (R, bool), const PARTS: usize>(
    handle: &mut Handle<TableOf<Q, PARTS>>,
    key: impl Key<Q::Key>,
    change: C,
) -> Result<R, C> {
    match handle {
        Some(table) if std::sync::Arc::strong_count(table) > 1 => {
            Ok(update_any(&mut crate::core::poison::lock(table), key, change))
        }
        _ => Err(change),
    }
}

#[inline]
fn update_any<Q: ByKey, R, const PARTS: usize>(
    table: &mut TableOf<Q, PARTS>,
    key: impl Key<Q::Key>,
    change: impl FnOnce(&mut Q) -> (R, bool),
) -> R {
    let Some(queue) = table.get_mut(key) else { return update_new(table, key, change) };
    let (result, closes) = change(queue);
    if closes {
        table.remove(key);
    }
    result
}

#[inline(never)]
fn update_new<Q: ByKey, R, const PARTS: usize>(
    table: &mut TableOf<Q, PARTS>,
    key: impl Key<Q::Key>,
    change: impl FnOnce(&mut Q) -> (R, bool),
) -> R {
    let mut queue = Q::default();
    let (result, closes) = change(&mut queue);
    if !closes {
        table.add(key, queue);
    }
    result
}
