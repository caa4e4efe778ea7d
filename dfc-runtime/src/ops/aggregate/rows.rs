//! Puts the values of an aggregate into the order of their keys.

use alloc::vec::Vec;

use super::Summary;
use super::deferred::{ByKey, TableOf};
use crate::ops::keyed::Form;

type Sortable<Q> = <<Q as ByKey>::Form as Form<<Q as Summary>::Key>>::Sortable;

/// Packed keys are sorted as they are, and go to the heap only one at a time.
pub struct Rows<Q: ByKey> {
    packed: Vec<(Sortable<Q>, Q::Values)>,
    others: Vec<(Q::Key, Q::Values)>,
}

impl<Q: ByKey> Rows<Q> {
    pub fn new() -> Self {
        Self { packed: Vec::new(), others: Vec::new() }
    }

    pub fn add<const PARTS: usize>(&mut self, table: &TableOf<Q, PARTS>) {
        // The first partition tells how large all are.
        self.packed.reserve(
            (table.len() - table.unpacked().count()) * if self.packed.is_empty() { PARTS + PARTS / 16 } else { 1 },
        );
        self.others.extend(table.unpacked().map(|(key, queue)| (key.clone(), queue.values())));
        self.packed.extend(table.packed().map(|(key, queue)| (Q::Form::sortable(key), queue.values())));
    }

    pub fn into_sorted_vec(mut self) -> Vec<(Q::Key, Q::Values)> {
        if !self.others.is_empty() {
            return self.sorted().collect();
        }
        // This way the rows can stay in the memory that they have.
        self.packed.sort_unstable_by_key(|row| row.0);
        self.packed.into_iter().map(|(key, values)| (Q::Form::key(key), values)).collect()
    }

    pub fn sorted(mut self) -> impl Iterator<Item = (Q::Key, Q::Values)> {
        self.packed.sort_unstable_by_key(|row| row.0);
        self.others.sort_unstable_by(|one, other| one.0.cmp(&other.0));
        let mut packed = self.packed.into_iter().map(|(key, values)| (Q::Form::key(key), values)).peekable();
        let mut others = self.others.into_iter().peekable();
        core::iter::from_fn(move || match (packed.peek(), others.peek()) {
            (Some(one), Some(other)) if other.0 < one.0 => others.next(),
            _ => packed.next().or_else(|| others.next()),
        })
    }
}
