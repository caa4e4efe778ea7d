//! The table of a keyed aggregate in a flow that is also built for threads.

use core::ops::{Deref, DerefMut};

use super::Summary;
use super::store::Keyed;
use crate::ops::keyed::{Integer, PARTITIONS, Spelled};

/// One table for `run()`, as in a build without threads, until `run_threads` moves its entries into partitions.
///
/// `run_threads` finishes the flow, so they never have to move back.
pub struct Splittable<Q: Summary> {
    pub(super) whole: Keyed<Q>,
    pub(super) parts: Keyed<Q, PARTITIONS>,
    pub(super) is_split: bool,
}

impl<Q: Summary> Splittable<Q> {
    /// No key yet.
    #[must_use]
    pub const fn new() -> Self {
        Self { whole: Keyed::new(), parts: Keyed::new(), is_split: false }
    }

    /// The same for integer keys.
    #[must_use]
    pub const fn of_integers() -> Self
    where
        Q::Key: Integer,
    {
        Self { whole: Keyed::of_integers(), parts: Keyed::of_integers(), is_split: false }
    }

    /// The same for keys that are text or bytes.
    #[must_use]
    pub const fn of_texts() -> Self
    where
        Q::Key: Spelled,
    {
        Self { whole: Keyed::of_texts(), parts: Keyed::of_texts(), is_split: false }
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
            .0
            .change(|table| table.take_all().into_iter().for_each(|(key, queue)| self.parts.insert(key, queue)));
    }
}

impl<Q: Summary> Deref for Splittable<Q> {
    type Target = Keyed<Q>;

    #[inline]
    fn deref(&self) -> &Keyed<Q> {
        &self.whole
    }
}

impl<Q: Summary> DerefMut for Splittable<Q> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Keyed<Q> {
        &mut self.whole
    }
}
