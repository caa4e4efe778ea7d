//! Moves an aggregate's queues and values to a disk or to another process.

use std::vec::Vec;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Summary;
use super::deferred::ByKey;
use super::single::Single;
#[cfg(feature = "threads")]
use super::splittable::Splittable;
use super::store::Keyed;
use crate::state::wire::{Decoder, Encoder, Trouble};

#[expect(clippy::missing_errors_doc, reason = "it fails if the bytes are not what `save` wrote")]
impl<Q: Summary + Serialize + DeserializeOwned> Single<Q> {
    /// Writes the queue.
    pub fn save(&self, out: &mut Encoder) {
        self.0.read(|queue| out.put(queue));
    }

    /// Adds the queue to the input of a run.
    #[cfg(feature = "persist")]
    pub fn describe(&self, out: &mut crate::internal::Description) {
        self.0.read(|queue| out.put(queue));
    }

    /// Replaces the queue.
    pub fn restore(&mut self, saved: &mut Decoder<'_>) -> Result<(), Trouble> {
        self.0.change(|queue| saved.get().map(|saved| *queue = saved))
    }
}

#[expect(clippy::missing_errors_doc, reason = "it fails if the bytes are not what `save` wrote")]
impl<Q: ByKey<Key: Serialize + DeserializeOwned> + Serialize + DeserializeOwned, const PARTS: usize> Keyed<Q, PARTS> {
    /// Writes every queue. What is written does not depend on the number of parts.
    pub fn save(&self, out: &mut Encoder) {
        out.put(&self.read().len());
        self.0
            .iter()
            .for_each(|part| part.table.read(|table| table.iter().for_each(|(key, queue)| out.put(&(key, queue)))));
    }

    /// Adds every queue to the input of a run.
    #[cfg(feature = "persist")]
    pub fn describe(&self, out: &mut crate::internal::Description) {
        let mut queues = Vec::new();
        for part in &self.0 {
            part.table.read(|table| {
                table.iter().for_each(|(key, queue)| queues.push(out.part(|out| out.put(&(key, queue)))));
            });
        }
        out.put_unordered(queues);
    }

    /// Replaces every queue.
    pub fn restore(&mut self, saved: &mut Decoder<'_>) -> Result<(), Trouble> {
        self.0.iter_mut().for_each(|part| drop(part.table.change(crate::ops::keyed::Table::take_all)));
        for _ in 0..saved.get::<usize>()? {
            let (key, queue) = saved.get()?;
            self.insert(key, queue);
        }
        Ok(())
    }
}

#[cfg(feature = "cluster")]
impl<Q: ByKey, const PARTS: usize> Keyed<Q, PARTS> {
    /// Whether a `Watch` can read the queues while the flow runs.
    #[must_use]
    pub fn is_watched(&self) -> bool {
        self.0[0].table.is_shared()
    }
}

impl<Q: ByKey> Keyed<Q> {
    /// The table of an aggregate that nobody can watch.
    #[cfg(feature = "cluster")]
    #[inline]
    pub(crate) fn unwatched(&mut self) -> &mut super::deferred::TableOf<Q> {
        &mut self.0[0].table.own
    }

    /// Calls `change` on the queue of `key`, which is made if it is new.
    #[cfg(feature = "cluster")]
    pub(crate) fn change<R>(&mut self, key: Q::Key, change: impl FnOnce(&mut Q) -> R) -> R {
        self.0[0].table.change(|table| {
            if let Some(queue) = table.get_own_mut(&key) {
                return change(queue);
            }
            let mut queue = Q::default();
            let result = change(&mut queue);
            table.insert(key, queue);
            result
        })
    }

    /// Takes out every queue.
    pub fn take_all(&mut self) -> Vec<(Q::Key, Q)> {
        self.0[0].table.change(crate::ops::keyed::Table::take_all)
    }
}

#[cfg(feature = "threads")]
#[expect(clippy::missing_errors_doc, reason = "it fails if the bytes are not what `save` wrote")]
impl<Q: ByKey<Key: Serialize + DeserializeOwned> + Serialize + DeserializeOwned> Splittable<Q> {
    /// As [`Keyed::save`].
    pub fn save(&self, out: &mut Encoder) {
        if self.is_split { self.parts.save(out) } else { self.whole.save(out) }
    }

    /// As [`Keyed::describe`].
    #[cfg(feature = "persist")]
    pub fn describe(&self, out: &mut crate::internal::Description) {
        if self.is_split { self.parts.describe(out) } else { self.whole.describe(out) }
    }

    /// As [`Keyed::restore`].
    pub fn restore(&mut self, saved: &mut Decoder<'_>) -> Result<(), Trouble> {
        if self.is_split { self.parts.restore(saved) } else { self.whole.restore(saved) }
    }
}
