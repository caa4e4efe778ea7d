//! An aggregate as a part of a checkpoint.

use super::Summary;
use super::deferred::ByKey;
use super::single::Single;
use super::store::Keyed;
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
        let owns = saved.owner();
        (0..saved.value::<usize>()?).try_for_each(|_| {
            saved.entries(|(key, queue)| {
                owns(&key).then(|| self.insert(key, queue));
                true
            })
        })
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
