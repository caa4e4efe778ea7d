//! An aggregate as a part of a checkpoint.

use std::vec::Vec;

use super::Summary;
use super::deferred::ByKey;
use super::single::Single;
use super::store::Keyed;
use crate::ops::keyed::BLOCK;
use crate::state::checkpoint::{Loader, Part, Saver, Stored};
use crate::state::wire::Trouble;

impl<Q: Summary + Stored> Part for Single<Q> {
    fn save(&mut self, out: &mut Saver) {
        self.0.read(|queue| out.value(queue));
    }

    fn restore(&mut self, saved: &mut Loader<'_>) -> Result<(), Trouble> {
        saved.value().map(|saved| self.0.change(|queue| *queue = saved))
    }
}

/// Each of its partitions is one list. Any table takes any number of those.
impl<Q: ByKey<Key: Stored> + Stored, const PARTS: usize> Part for Keyed<Q, PARTS> {
    fn save(&mut self, out: &mut Saver) {
        out.value(&PARTS);
        self.0.iter().for_each(|part| part.table.read(|table| out.entries::<(Q::Key, Q)>(table.lend_all())));
    }

    fn restore(&mut self, saved: &mut Loader<'_>) -> Result<(), Trouble> {
        // With no decoding between them, the cache misses of many insertions overlap.
        let (owns, mut block) = (saved.owner(), Vec::new());
        let mut insert = |block: &mut Vec<_>| block.drain(..).for_each(|(key, queue)| self.insert(key, queue));
        for _ in 0..saved.value::<usize>()? {
            saved.entries(|entry: (Q::Key, Q)| {
                block.extend(owns(&entry.0).then_some(entry));
                (block.len() == BLOCK).then(|| insert(&mut block));
                true
            })?;
        }
        insert(&mut block);
        Ok(())
    }

    fn is_keyed(&self) -> bool {
        true
    }
}

#[cfg(feature = "threads")]
impl<Q: ByKey<Key: Stored> + Stored> Part for super::splittable::Splittable<Q> {
    fn save(&mut self, out: &mut Saver) {
        if self.is_split { Part::save(&mut self.parts, out) } else { Part::save(&mut self.whole, out) }
    }

    fn restore(&mut self, saved: &mut Loader<'_>) -> Result<(), Trouble> {
        if self.is_split { Part::restore(&mut self.parts, saved) } else { Part::restore(&mut self.whole, saved) }
    }

    fn is_keyed(&self) -> bool {
        true
    }
}
