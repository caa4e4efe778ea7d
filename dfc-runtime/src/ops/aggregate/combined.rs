//! A table for each worker, for an aggregate whose result cannot depend on the order of its events.
//!
//! A worker keeps all its keys while they are few. If they turn out to be many, it gives them to the shared partitions, and
//! then keeps only the next few, which include most of the frequent ones. Entries for any other key go to the partitions in
//! blocks. So memory does not multiply by the workers.

#![expect(clippy::inline_always, reason = "an update is the body of the user's loop")]

use core::mem;
use std::boxed::Box;
use std::sync::Mutex;
use std::thread::{self, ThreadId};
use std::vec::Vec;

use super::Overflow;
use super::deferred::{Defer, Packed, TableOf, Waiting, add_first, apart};
use super::merging::{Combine, Overflows};
use super::store::{Keyed, Partition, Queues};
use crate::core::poison::{lock, unpoisoned};
use crate::ops::keyed::{BLOCK, Form, Key, PARTITIONS, Table};

/// With more keys than this, a worker's table is no faster than the partitions.
const MANY_KEYS: usize = 1 << 17;

/// How many it keeps from then on. Their slots fit in the second-level cache.
const FREQUENT_KEYS: usize = 2048;

/// If a block has had few of those keys, so many blocks go straight to the partitions before it looks again.
const BLOCKS_TO_BYPASS: u32 = 32;

/// So many entries can queue for a partition that is busy, as it is while it grows. Then the worker waits for it.
const MOST_QUEUED: usize = 8 * BLOCK;

/// The partitions of one aggregate while workers run, and the workers' tables while they are between two batches.
pub struct Combined<Q: Defer> {
    parts: [Mutex<Partition<Q, PARTITIONS>>; PARTITIONS],
    idle: Mutex<Vec<(ThreadId, Own<Q>)>>,
    is_watched: bool,
    overflows: Overflows,
}

/// What one worker has not given to the partitions.
struct Own<Q: Defer> {
    table: TableOf<Q>,
    waiting: Option<Box<Waiting<Q>>>,
    /// The entries for each partition. There are none until the table has reached [`MANY_KEYS`] once.
    outgoing: Vec<Vec<(Packed<Q>, Q::Entry)>>,
    /// How many more blocks bypass the table.
    bypassing: u32,
}

/// A worker's table, for one batch.
pub struct Local<'c, Q: Combine + Defer> {
    own: Own<Q>,
    shared: &'c Combined<Q>,
}

impl<Q: Defer> Own<Q> {
    fn new() -> Self {
        Self { table: Table::new(), waiting: None, outgoing: Vec::new(), bypassing: 0 }
    }

    fn deferring(self) -> Self {
        Self { waiting: Waiting::new(&self.table), ..self }
    }
}

impl<Q: Combine + Defer> Combined<Q> {
    /// Takes the entries of `table` until [`finish`](Self::finish).
    pub fn new(table: &mut Keyed<Q, PARTITIONS>) -> Self {
        let (is_watched, (idle, overflows)) = (table.0[0].table.is_shared(), Default::default());
        Self { parts: mem::replace(table, Keyed::new()).0.map(Mutex::new), idle, is_watched, overflows }
    }

    /// A table for the calling worker.
    pub fn local(&self) -> Local<'_, Q> {
        let (mut idle, thread) = (lock(&self.idle), thread::current().id());
        // The table that it had last is likely to be in its core's cache.
        let place = idle.iter().position(|(user, _)| *user == thread).or(idle.len().checked_sub(1));
        let own = place.map(|place| idle.swap_remove(place).1);
        drop(idle);
        Local { own: own.unwrap_or_else(|| Own::new().deferring()), shared: self }
    }

    /// Merges the workers' tables into `table`, and says how many merges have been left out since a sum would overflow.
    pub fn finish(self, table: &mut Keyed<Q, PARTITIONS>) -> u64 {
        mem::take(&mut *lock(&self.idle)).into_iter().for_each(|(_, own)| self.merge(own));
        table.0 = self.parts.map(|part| unpoisoned(part.into_inner()));
        self.overflows.count()
    }

    /// Adds the entries that wait for a worker's table, as [`Waiting::flush`] does.
    fn flush(&self, Own { table, waiting, outgoing, bypassing }: &mut Own<Q>, addend: u64) {
        let (keeps_all, mut sent) = (outgoing.is_empty(), 0);
        let mut send = |key, entry: &Q::Entry| {
            let part = Q::Form::partition_of_packed(key);
            let queue = &mut outgoing[part];
            queue.push((key, *entry));
            if queue.len().is_multiple_of(BLOCK) {
                self.deliver(part, queue, queue.len() >= MOST_QUEUED);
            }
        };
        if let (Some(waiting), 1..) = (&mut *waiting, *bypassing) {
            waiting.give_away(&mut send);
            *bypassing -= 1;
        }
        Waiting::flush(waiting, table, addend, |table, key, entry| {
            if keeps_all || table.len() < FREQUENT_KEYS {
                return add_first(table, key, entry);
            }
            sent += 1;
            send(key, entry);
        });
        if sent > BLOCK / 8 * 7 {
            *bypassing = BLOCKS_TO_BYPASS;
        }
    }

    /// Empties `queue` into a partition, unless that is busy and the worker need not wait.
    #[inline(never)]
    fn deliver(&self, part: usize, queue: &mut Vec<(Packed<Q>, Q::Entry)>, must_wait: bool) {
        let part = &self.parts[part];
        let Some(mut part) = part.try_lock().ok().or_else(|| must_wait.then(|| lock(part))) else { return };
        let enter = |queue: &mut Q, entry: &Q::Entry| self.overflows.note(queue.enter(*entry));
        part.table.change(|table| queue.chunks(BLOCK).for_each(|block| table.update_block(block, enter, add_first)));
        queue.clear();
    }

    fn merge(&self, mut own: Own<Q>) {
        self.flush(&mut own, 0);
        own.outgoing.iter_mut().enumerate().for_each(|(part, queue)| self.deliver(part, queue, true));
        let mut packed: [Vec<(Packed<Q>, Q)>; PARTITIONS] = Default::default();
        own.table.take_packed().for_each(|entry| packed[Q::Form::partition_of_packed(entry.0)].push(entry));
        let absorb = |queue: &mut Q, later: &Q| self.overflows.absorb(queue, later);
        for (part, entries) in self.parts.iter().zip(&packed) {
            for block in entries.chunks(BLOCK) {
                lock(part).table.change(|table| {
                    table.update_block(block, absorb, |table, key, later| {
                        table.insert_packed(key, Q::default()).absorb(later);
                    });
                });
            }
        }
        for (key, later) in own.table.take_all() {
            lock(&self.parts[Q::Form::partition_of_own(&key)]).table.change(|table| match table.get_own_mut(&key) {
                Some(queue) => absorb(queue, &later),
                None => table.insert(key, later),
            });
        }
    }
}

/// No queue of such an aggregate closes.
impl<Q: Combine + Defer> Queues<Q> for Local<'_, Q> {
    #[inline(never)]
    fn update<R>(&mut self, key: impl Key<Q::Key>, change: impl FnOnce(&mut Q) -> (R, bool)) -> R {
        if self.own.table.len() >= MANY_KEYS {
            let outgoing = std::vec![Vec::new(); PARTITIONS];
            self.shared.merge(mem::replace(&mut self.own, Own { outgoing, ..Own::new().deferring() }));
        }
        let Own { table, outgoing, .. } = &mut self.own;
        if let Some(queue) = table.get_mut(key) {
            change(queue).0
        } else if outgoing.is_empty() || table.len() < FREQUENT_KEYS {
            change(table.add(key, Q::default())).0
        } else {
            lock(&self.shared.parts[Q::Form::partition(key)]).update(key, change)
        }
    }

    #[inline(always)]
    fn enter(&mut self, key: impl Key<Q::Key>, entry: Q::Entry) -> Result<(), Overflow> {
        let (packed, Own { table, waiting, .. }) = (Q::Form::pack(key), &mut self.own);
        if let (Some(packed), Some(waiting)) = (packed.filter(|&it| !table.is_dense(it)), waiting) {
            if waiting.push(packed, entry) {
                return Ok(());
            }
        } else if let Some(queue) = table.get_as(packed, key) {
            return queue.enter(entry);
        }
        self.enter_slowly(key, apart(entry))
    }
}

impl<Q: Combine + Defer> Local<'_, Q> {
    #[cfg(test)]
    pub(super) fn keys(&self) -> usize {
        self.own.table.len()
    }

    #[cold]
    #[inline(never)]
    fn enter_slowly(&mut self, key: impl Key<Q::Key>, entry: Q::Entry) -> Result<(), Overflow> {
        let (packed, addend) = (Q::Form::pack(key), Q::largest_addend(&entry));
        self.shared.flush(&mut self.own, addend);
        // It would otherwise take the lock of a partition for itself.
        let is_full = !self.own.outgoing.is_empty() && self.own.table.len() >= FREQUENT_KEYS;
        if is_full && packed.zip(self.own.waiting.as_mut()).is_some_and(|(key, waiting)| waiting.push(key, entry)) {
            return Ok(());
        }
        self.update(key, |queue| (queue.enter(entry), false))
    }
}

impl<Q: Combine + Defer> Drop for Local<'_, Q> {
    fn drop(&mut self) {
        let own = mem::replace(&mut self.own, Own::new());
        if self.shared.is_watched {
            self.shared.merge(own);
        } else {
            lock(&self.shared.idle).push((thread::current().id(), own));
        }
    }
}
