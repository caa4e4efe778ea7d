//! The tables of aggregates, beside a plain map.

use core::hash::Hash;
use core::marker::PhantomData;
use std::collections::BTreeMap;
use std::format;
use std::string::String;

use super::internal::{ByKey, Combine, Combined, Defer, Keyed, Local, Queues, deferring};
use super::{Overflow, Summary};
use crate::ops::keyed::{AsInteger, AsShortText, Form, PARTITIONS, Text};

struct Total<K, F>(i64, PhantomData<(K, F)>);

impl<K, F> Default for Total<K, F> {
    fn default() -> Self {
        Self(0, PhantomData)
    }
}

impl<K: Clone + Hash + Ord, F> Summary for Total<K, F> {
    type Key = K;
    type Values = i64;

    fn values(&self) -> i64 {
        self.0
    }
}

impl<K: Clone + Hash + Ord, F: Form<K>> ByKey for Total<K, F> {
    type Form = F;
    type Entry = i64;
}

impl<K: Clone + Hash + Ord, F: Form<K>> Defer for Total<K, F> {
    fn largest_addend(entry: &i64) -> u64 {
        entry.unsigned_abs()
    }

    fn largest_sum(&self) -> u64 {
        self.0.unsigned_abs()
    }

    fn enter(&mut self, entry: i64) -> Result<(), Overflow> {
        self.0.checked_add(entry).map(|sum| self.0 = sum).ok_or(Overflow)
    }
}

impl<K: Clone + Hash + Ord, F> Combine for Total<K, F> {
    fn has_room_for(&self, later: &Self) -> bool {
        self.0.checked_add(later.0).is_some()
    }

    fn absorb(&mut self, later: &Self) {
        self.0 += later.0;
    }
}

#[test]
fn entries_that_wait_give_the_same_sums_and_overflow_at_the_same_events() {
    let mut overflows = 0;
    for seed in 0..60 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (mut table, mut plain) = (Keyed::<Total<i128, AsInteger>>::new(), BTreeMap::<i128, i64>::new());
        let (keys, bits) = ([1, 3, 2000][rng.usize(..3)], rng.u32(50..64));
        for _ in 0..3 {
            deferring(&mut table, Keyed::set_deferring, |table| {
                for _ in 0..rng.usize(..3000) {
                    let (key, x) = (rng.i128(-1..keys - 1), rng.i64(-(1 << 60)..) >> (63 - bits));
                    let sum = plain.entry(key).or_default();
                    let expected = sum.checked_add(x).map(|new| *sum = new).ok_or(Overflow);
                    assert_eq!(table.enter(key, x), expected);
                    overflows += usize::from(expected.is_err());
                }
            });
            assert!(table.read().to_vec().into_iter().eq(plain.clone()));
        }
    }
    assert!(overflows > 0);
}

/// One worker sees each key, and the other every tenth. That is more keys than a worker keeps.
fn check_many_keys<K: Clone + Hash + Ord, F: Form<K>>(
    key: impl Fn(u32) -> K,
    add: impl Fn(&mut Local<'_, Total<K, F>>, &K) -> Result<(), Overflow>,
) {
    let expected: BTreeMap<_, _> = (0..160_000).map(|it| (key(it), 1 + i64::from(it % 10 == 0))).collect();
    let mut table = Keyed::<_, PARTITIONS>::new();
    let shared = Combined::new(&mut table);
    let mut workers = [shared.local(), shared.local()];
    for (key, count) in &expected {
        workers.iter_mut().zip(0..*count).for_each(|(worker, _)| add(worker, key).unwrap());
    }
    assert!(workers.iter().all(|worker| worker.keys() < 20_000));
    drop(workers);
    assert_eq!(shared.finish(&mut table), 0);
    assert!(table.read().to_vec().into_iter().eq(expected));
}

#[test]
fn many_keys_go_to_the_partitions_and_none_is_lost() {
    check_many_keys::<u64, AsInteger>(|it| u64::from(it).pow(2), |worker, &key| worker.enter(key, 1));
    check_many_keys::<u32, AsInteger>(|it| it, |worker, &key| worker.enter(key, 1));
    let text = |it: u32| format!("{it:0width$}", width = it as usize % 36);
    check_many_keys::<String, AsShortText>(text, |worker, key| worker.enter(Text(key), 1));
}
