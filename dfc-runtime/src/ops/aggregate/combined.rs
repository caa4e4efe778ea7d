//! A table for each worker, for an aggregate whose result cannot depend on the order of its events.
//!
//! A worker keeps all its keys while they are few. If they turn out to be many, it gives them to the shared partitions, and
//! then keeps only the next few, which include most of the frequent ones. Entries for any other key go to the partitions in
//! blocks. So memory does not multiply by the workers.

#![expect(clippy::inline_always, reason = "an update is the body of the user's loop")]

use core::mem;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::vec::Vec;

use super::Summary;
use super::store::{Keyed, Partition, Queues};
use crate::core::poison::{lock, unpoisoned};
use crate::ops::keyed::{Key, PARTITIONS, Short, Table, partition, partition_of_short};

/// With more keys than this, a worker's table is no faster than the partitions.
const MANY_KEYS: usize = 1 << 17;

/// How many it keeps from then on. Their slots fit in the second-level cache.
const FREQUENT_KEYS: usize = 8192;

/// How many entries go to a partition under one lock.
const BLOCK: usize = 128;

/// The values of one key of an aggregate whose events can be combined.
pub trait Combine: Summary {
    /// The largest of its unsigned sums, or 0.
    fn largest_sum(&self) -> u64;
    /// Whether the sums of `later` can be added without an overflow.
    fn has_room_for(&self, later: &Self) -> bool;

    /// Adds the events of `later`, whose sums must fit.
    fn absorb(&mut self, later: &Self);
}

/// The partitions of one aggregate while workers run, and the workers' tables while they are between two batches.
pub struct Combined<Q: Summary> {
    parts: [Mutex<Partition<Q, PARTITIONS>>; PARTITIONS],
    idle: Mutex<Vec<Own<Q>>>,
    /// It makes an empty table for these keys.
    empty: Mutex<Table<Q::Key, Q>>,
    is_watched: bool,
    overflows: AtomicU64,
}

/// What one worker has not given to the partitions.
struct Own<Q: Summary> {
    table: Table<Q::Key, Q>,
    /// Whether it has reached [`MANY_KEYS`] once.
    has_many_keys: bool,
    /// What waits for each partition.
    shorts: [Vec<(Short, Q)>; PARTITIONS],
    others: [Vec<(Q::Key, Q)>; PARTITIONS],
}

/// A worker's table, for one batch.
pub struct Local<'c, Q: Combine> {
    own: Own<Q>,
    shared: &'c Combined<Q>,
}

impl<Q: Combine> Combined<Q> {
    /// Takes the entries of `table` until [`finish`](Self::finish).
    pub fn new(table: &mut Keyed<Q, PARTITIONS>) -> Self {
        let (empty, is_watched) = (table.0[0].0.read(Table::alike).into(), table.0[0].0.is_shared());
        let (idle, overflows) = Default::default();
        Self { parts: mem::replace(table, Keyed::new()).0.map(Mutex::new), idle, empty, is_watched, overflows }
    }

    /// A table for the calling worker.
    pub fn local(&self) -> Local<'_, Q> {
        let own = lock(&self.idle).pop();
        Local { own: own.unwrap_or_else(|| self.new_own()), shared: self }
    }

    /// Merges the workers' tables into `table`, and says how many merges have been left out since a sum would overflow.
    pub fn finish(self, table: &mut Keyed<Q, PARTITIONS>) -> u64 {
        mem::take(&mut *lock(&self.idle)).into_iter().for_each(|own| self.merge(own));
        table.0 = self.parts.map(|part| unpoisoned(part.into_inner()));
        self.overflows.into_inner()
    }

    fn new_own(&self) -> Own<Q> {
        Own {
            table: lock(&self.empty).alike(),
            has_many_keys: false,
            shorts: Default::default(),
            others: Default::default(),
        }
    }

    fn merge(&self, Own { mut table, mut shorts, mut others, .. }: Own<Q>) {
        table.shorts().take_all().for_each(|entry| shorts[partition_of_short(entry.0)].push(entry));
        table.take_all().into_iter().for_each(|entry| others[table.partition(&entry.0)].push(entry));
        for part in 0..PARTITIONS {
            self.add_shorts(part, &mut shorts[part]);
            self.add_others(part, &mut others[part]);
        }
    }

    #[inline(always)]
    fn absorb(&self, queue: &mut Q, later: &Q) {
        if queue.has_room_for(later) { queue.absorb(later) } else { _ = self.overflows.fetch_add(1, Relaxed) }
    }

    fn add_shorts(&self, part: usize, entries: &mut Vec<(Short, Q)>) {
        lock(&self.parts[part]).0.change(|table| {
            let table = table.shorts();
            table.draw_seed();
            let hashes: Vec<usize> = entries.iter().map(|entry| table.hash(entry.0)).collect();
            table.prefetch(&hashes);
            for ((key, later), hash) in entries.drain(..).zip(hashes) {
                match table.get_hashed(key, hash) {
                    Some(queue) => self.absorb(queue, &later),
                    None => table.insert(key, later),
                }
            }
        });
    }

    fn add_others(&self, part: usize, entries: &mut Vec<(Q::Key, Q)>) {
        lock(&self.parts[part]).0.change(|table| {
            for (key, later) in entries.drain(..) {
                match table.get_own_mut(&key) {
                    Some(queue) => self.absorb(queue, &later),
                    None => table.insert(key, later),
                }
            }
        });
    }
}

impl<Q: Combine> Local<'_, Q> {
    #[inline(never)]
    fn update_missing<R>(&mut self, key: impl Key<Q::Key>, change: impl FnOnce(&mut Q) -> (R, bool)) -> R {
        if self.own.table.len() >= MANY_KEYS {
            self.shared.merge(mem::replace(&mut self.own, Own { has_many_keys: true, ..self.shared.new_own() }));
        }
        let (Own { table, shorts, others, has_many_keys }, mut queue) = (&mut self.own, Q::default());
        let (is_full, short) = (*has_many_keys && table.len() >= FREQUENT_KEYS, key.short());
        if is_full && short.is_none() && key.number().is_none() {
            // To wait for a block, such a key would have to be copied to the heap.
            return lock(&self.shared.parts[partition(key)]).update(key, change);
        }
        let (result, _) = change(&mut queue);
        if !is_full {
            table.add(key, queue);
        } else if let Some(short) = short {
            let part = partition_of_short(short);
            shorts[part].push((short, queue));
            if shorts[part].len() == BLOCK {
                self.shared.add_shorts(part, &mut shorts[part]);
            }
        } else {
            let part = partition(key);
            others[part].push((key.to_key(), queue));
            if others[part].len() == BLOCK {
                self.shared.add_others(part, &mut others[part]);
            }
        }
        result
    }
}

/// No queue of such an aggregate closes, and the first entry of a queue cannot overflow.
impl<Q: Combine> Queues<Q> for Local<'_, Q> {
    #[inline(always)]
    fn update<R>(&mut self, key: impl Key<Q::Key>, change: impl FnOnce(&mut Q) -> (R, bool)) -> R {
        match self.own.table.get_mut(key, 1) {
            Some(queue) => change(queue).0,
            None => self.update_missing(key, change),
        }
    }
}

impl<Q: Combine> Drop for Local<'_, Q> {
    fn drop(&mut self) {
        let own = mem::replace(&mut self.own, self.shared.new_own());
        if self.shared.is_watched { self.shared.merge(own) } else { lock(&self.shared.idle).push(own) }
    }
}

#[cfg(test)]
mod tests {
    use core::hash::Hash;
    use core::marker::PhantomData;
    use std::format;
    use std::string::String;
    use std::vec::Vec;

    use super::{Combine, Combined, Keyed, Local, MANY_KEYS, PARTITIONS, Queues, Summary};
    use crate::ops::aggregate::internal::Entries;
    use crate::ops::keyed::Text;

    #[derive(Default)]
    struct Count<K>(u64, PhantomData<K>);

    impl<K: Clone + Default + Hash + Ord> Summary for Count<K> {
        type Key = K;
        type Values = u64;

        fn values(&self) -> u64 {
            self.0
        }
    }

    impl<K: Clone + Default + Hash + Ord> Combine for Count<K> {
        fn largest_sum(&self) -> u64 {
            0
        }

        fn has_room_for(&self, _: &Self) -> bool {
            true
        }

        fn absorb(&mut self, later: &Self) {
            self.0 += later.0;
        }
    }

    fn count<K>(queue: &mut Count<K>) -> ((), bool) {
        queue.0 += 1;
        ((), false)
    }

    /// One worker sees each key, and the other every tenth.
    fn check<K: Clone + Default + Hash + Ord>(
        mut table: Keyed<Count<K>, PARTITIONS>,
        key: impl Fn(usize) -> K,
        add: impl Fn(&mut Local<'_, Count<K>>, &K),
    ) {
        let mut expected: Vec<_> = (0..MANY_KEYS * 5 / 4).map(|it| (key(it), 1 + u64::from(it % 10 == 0))).collect();
        let shared = Combined::new(&mut table);
        let mut workers = [shared.local(), shared.local()];
        for (key, count) in &expected {
            workers.iter_mut().zip(0..*count).for_each(|(worker, _)| add(worker, key));
        }
        assert!(workers.iter().all(|worker| worker.own.table.len() < MANY_KEYS / 4));
        drop(workers);
        assert_eq!(shared.finish(&mut table), 0);
        expected.sort();
        assert!(table.entries() == expected);
    }

    #[test]
    fn many_keys_go_to_the_partitions_and_none_is_lost() {
        check(Keyed::of_integers(), |it| it * it, |worker, &key| worker.update(key, count));
        let text = |it: usize| -> String { format!("{it:0width$}", width = it % 36) };
        check(Keyed::of_texts(), text, |worker, key| worker.update(Text(key), count));
    }
}
