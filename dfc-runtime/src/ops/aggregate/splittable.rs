//! The table of a keyed aggregate in a flow that is also built for threads.

use core::ops::{Deref, DerefMut};

use super::deferred::ByKey;
use super::store::Keyed;
use crate::ops::keyed::PARTITIONS;

/// One table for `run()`, as in a build without threads, until `run_threads` moves its entries into partitions.
///
/// `run_threads` finishes the flow, so they never have to move back.
pub struct Splittable<Q: ByKey> {
    pub(super) whole: Keyed<Q>,
    pub(super) parts: Keyed<Q, PARTITIONS>,
    pub(super) is_split: bool,
}

impl<Q: ByKey> Splittable<Q> {
    /// No key yet.
    #[must_use]
    pub const fn new() -> Self {
        Self { whole: Keyed::new(), parts: Keyed::new(), is_split: false }
    }

    /// The partitions, with all the entries.
    #[inline]
    pub fn parts(&mut self) -> &mut Keyed<Q, PARTITIONS> {
        if !self.is_split {
            self.split();
        }
        &mut self.parts
    }

    /// A watcher takes the lock of the whole first, so it sees each entry exactly once.
    #[cold]
    fn split(&mut self) {
        self.is_split = true;
        self.whole.0[0]
            .table
            .change(|table| table.take_all().into_iter().for_each(|(key, queue)| self.parts.insert(key, queue)));
    }
}

impl<Q: ByKey> Deref for Splittable<Q> {
    type Target = Keyed<Q>;

    #[inline]
    fn deref(&self) -> &Keyed<Q> {
        &self.whole
    }
}

impl<Q: ByKey> DerefMut for Splittable<Q> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Keyed<Q> {
        &mut self.whole
    }
}
