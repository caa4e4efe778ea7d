//! The queues of an aggregate that has a `by`.

#![expect(clippy::inline_always, reason = "an update is the body of the user's loop")]

use core::mem;

use super::Summary;
use super::watched::Watched;
use crate::ops::keyed::{Integer, Key, PARTITIONS, Spelled, Table, partition};

/// All the queues, in one part or, for threads, in `PARTITIONS`.
pub struct Keyed<Q: Summary, const PARTS: usize = 1>(pub(super) [Partition<Q, PARTS>; PARTS]);

/// The queues of some keys.
pub struct Partition<Q: Summary, const PARTS: usize>(pub(super) Watched<Table<Q::Key, Q>>);

/// What an aggregate's events update.
pub trait Queues<Q: Summary> {
    /// Calls `change` on the queue of `key`, which is made if it is new. `change` also says whether the queue closes.
    fn update<R>(&mut self, key: impl Key<Q::Key>, change: impl FnOnce(&mut Q) -> (R, bool)) -> R;
}

impl<Q: Summary, const PARTS: usize> Keyed<Q, PARTS> {
    /// No key yet.
    #[must_use]
    pub const fn new() -> Self {
        const { assert!(PARTS == 1 || PARTS == PARTITIONS) };
        Self([const { Partition(Watched::new(Table::new())) }; PARTS])
    }

    /// The same for integer keys, which are indexes while they are small.
    #[must_use]
    pub const fn of_integers() -> Self
    where
        Q::Key: Integer,
    {
        let mut all = Self::new();
        let mut number = 0;
        while number < PARTS {
            all.0[number].0.own.number_keys(if PARTS > 1 { Some(number) } else { None });
            number += 1;
        }
        all
    }

    /// The same for keys that are text or bytes, which are held in place while they are short.
    #[must_use]
    pub const fn of_texts() -> Self
    where
        Q::Key: Spelled,
    {
        let mut all = Self::new();
        let mut number = 0;
        while number < PARTS {
            all.0[number].0.own.spell_keys();
            number += 1;
        }
        all
    }

    /// `key` must be new.
    #[cfg(any(feature = "serde", feature = "threads"))]
    pub(super) fn insert(&mut self, key: Q::Key, queue: Q) {
        let part = if PARTS == 1 { 0 } else { self.0[0].0.read(|table| table.partition(&key)) };
        self.0[part].0.change(|table| table.insert(key, queue));
    }

    /// The parts, for one worker each.
    pub fn partitions(&mut self) -> [&mut Partition<Q, PARTS>; PARTS] {
        self.0.each_mut()
    }
}

impl<Q: Summary, const PARTS: usize> Queues<Q> for Keyed<Q, PARTS> {
    #[inline(always)]
    fn update<R>(&mut self, key: impl Key<Q::Key>, change: impl FnOnce(&mut Q) -> (R, bool)) -> R {
        self.0[if PARTS > 1 { partition(key) } else { 0 }].update(key, change)
    }
}

impl<Q: Summary, const PARTS: usize> Queues<Q> for Partition<Q, PARTS> {
    /// The queues of a watched table are elsewhere, so it misses here. That is why a hit needs no test for a watcher.
    #[inline(always)]
    fn update<R>(&mut self, key: impl Key<Q::Key>, change: impl FnOnce(&mut Q) -> (R, bool)) -> R {
        let Some(queue) = self.0.own.get_mut(key, PARTS) else {
            // A watched table misses with each event, and its handle is far less to move.
            #[cfg(feature = "std")]
            let change = if self.0.handle().is_some() {
                let mut handle = self.0.handle().take();
                let away = Away { value: &mut handle, home: self.0.handle() };
                match update_watched(away.value, key, PARTS, change) {
                    Ok(result) => return result,
                    Err(change) => change,
                }
            } else {
                change
            };
            let mut table = mem::take(&mut self.0);
            let away = Away { value: &mut table, home: &mut self.0 };
            let result = update_missing(away.value, key, PARTS, change);
            drop(away);
            // It is the empty stand-in again.
            mem::forget(table);
            return result;
        };
        let (result, closes) = change(queue);
        if closes {
            self.0.own.remove(key, PARTS);
        }
        result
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

impl<K, Q> Default for Watched<Table<K, Q>> {
    #[inline(always)]
    fn default() -> Self {
        Self::new(Table::new())
    }
}

#[cold]
#[inline(never)]
fn update_missing<Q: Summary, R>(
    table: &mut Watched<Table<Q::Key, Q>>,
    key: impl Key<Q::Key>,
    parts: usize,
    change: impl FnOnce(&mut Q) -> (R, bool),
) -> R {
    table.change(|table| update_any(table, key, parts, change))
}

#[cfg(feature = "std")]
type Handle<T> = Option<std::sync::Arc<std::sync::Mutex<T>>>;

/// It gives `change` back if the last watcher has gone.
#[cfg(feature = "std")]
#[cold]
#[inline(never)]
fn update_watched<Q: Summary, R, C: FnOnce(&mut Q) -> (R, bool)>(
    handle: &mut Handle<Table<Q::Key, Q>>,
    key: impl Key<Q::Key>,
    parts: usize,
    change: C,
) -> Result<R, C> {
    match handle {
        Some(table) if std::sync::Arc::strong_count(table) > 1 => {
            Ok(update_any(&mut crate::core::poison::lock(table), key, parts, change))
        }
        _ => Err(change),
    }
}

#[inline]
fn update_any<Q: Summary, R>(
    table: &mut Table<Q::Key, Q>,
    key: impl Key<Q::Key>,
    parts: usize,
    change: impl FnOnce(&mut Q) -> (R, bool),
) -> R {
    let mut new = None;
    let (result, closes) = change(table.get_mut(key, parts).unwrap_or_else(|| new.insert(Q::default())));
    match (new, closes) {
        (Some(queue), false) => table.add(key, queue),
        (None, true) => table.remove(key, parts),
        _ => {}
    }
    result
}
