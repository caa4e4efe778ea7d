//! Adds up an aggregate's events before they are sent, for as long as that cannot hide an overflow.
//!
//! An event that overflows a sum has to fail alone, which it cannot do once it is part of a combined sum. So a combiner
//! has an allowance, and the allowances of all combiners together fit in a `u64`. The first event beyond an allowance ends
//! combining for the whole job. It is held back until every combined sum has been merged, and then travels by itself.

use super::link::Combining;
use std::collections::BTreeMap;

use serde::Serialize;

use super::link::Link;
use super::lock;
use super::stage::Sender;
use crate::ops::aggregate::internal::{Combine, Defer, Keyed, Queues};
use crate::state::wire::{Encoder, Peers, Trouble};
use crate::{Key, partition_of};

/// A combiner is emptied when it has this many keys.
const MOST_KEYS: usize = 1 << 18;

/// The allowance of one process. It leaves room for 256 combiners, counting each phase of a job separately.
const ALLOWANCE: u64 = u64::MAX >> 8;

/// Events are held back only between two turns of the sources. If one firing gives more than this, they are sent anyway.
const MOST_HELD_BYTES: usize = 16 << 20;

/// Where one place combines the events for one aggregate.
pub struct Combiner<Q: Defer> {
    table: Keyed<Q>,
    allowance: u64,
    due: Option<Due>,
}

/// What has to be done before the next event is combined.
#[derive(Clone, Copy)]
enum Due {
    /// The last event was beyond the allowance.
    Refusal,
    /// The table has too many keys.
    Release,
}

impl Link {
    /// Begins to end combining, unless that has been done.
    pub(super) fn end_combining(&self) {
        let mut combining = lock(&self.combining);
        if let Combining::On = *combining {
            *combining = Combining::Ending(BTreeMap::new());
            drop(combining);
            self.hub.want_barrier();
        }
    }

    pub(super) fn is_ending_combining(&self) -> bool {
        matches!(*lock(&self.combining), Combining::Ending(_))
    }

    /// Sends the events that were held back. Every combined sum must have been merged.
    pub(super) fn send_held(&self) {
        if let Combining::Ending(held) = core::mem::replace(&mut *lock(&self.combining), Combining::Off) {
            held.into_iter().for_each(|(number, mut block)| self.hub.dispatch(number, &mut block));
        }
    }

    fn is_combining(&self) -> bool {
        matches!(*lock(&self.combining), Combining::On)
    }
}

impl<Q: Combine + Serialize + Defer<Key: Serialize>> Combiner<Q> {
    /// One that uses `table`, which is empty, in one of so many `lanes`.
    #[must_use]
    pub fn new(table: Keyed<Q>, link: &Link, lanes: usize) -> Self {
        let allowance = if link.is_combining() { ALLOWANCE / (link.shard().count * lanes) as u64 } else { 0 };
        Self { table, allowance, due: None }
    }

    /// Whether [`settle`](Self::settle) has to be called before the next event.
    #[inline]
    #[must_use]
    pub fn is_due(&self) -> bool {
        self.due.is_some()
    }

    /// Empties a table that is full. Says whether the last event was refused, and so has to go to [`Sender::send_uncombined`].
    #[cold]
    pub fn settle(&mut self, out: Sender<'_>, stage: usize, tag: u32) -> bool {
        let due = self.due.take();
        if let Some(Due::Release) = due {
            self.release(out, stage, tag);
        }
        matches!(due, Some(Due::Refusal))
    }

    /// Sends each key that has been combined, with its values.
    #[cold]
    pub fn release(&mut self, out: Sender<'_>, stage: usize, tag: u32) {
        if !out.link().is_combining() {
            self.allowance = 0;
        }
        for entry in self.table.take_all() {
            out.send(stage, partition_of(&entry.0, out.shard().count), |block| block.put(&(tag, &entry)));
        }
    }
}

impl<Q: Combine + Defer> Combiner<Q> {
    #[cold]
    #[inline(never)]
    fn insert(&mut self, key: Q::Key, event: Q) {
        let table = self.table.unwatched();
        table.insert(key, event);
        if table.len() >= MOST_KEYS {
            self.due = Some(Due::Release);
        }
    }
}

impl<Q: Combine + Defer> Queues<Q> for Combiner<Q> {
    #[inline(always)]
    #[expect(clippy::inline_always, reason = "an update is the body of the user's loop")]
    fn update<R>(&mut self, key: impl Key<Q::Key>, change: impl FnOnce(&mut Q) -> (R, bool)) -> R {
        let mut event = Q::default();
        let (result, _) = change(&mut event);
        // Every event costs something, so that none is combined once the allowance is 0.
        match self.allowance.checked_sub(event.largest_sum() | 1) {
            Some(left) => {
                self.allowance = left;
                match self.table.unwatched().get_mut(key) {
                    Some(values) => values.absorb(&event),
                    None => self.insert(key.to_key(), event),
                }
            }
            None => self.due = Some(Due::Refusal),
        }
        result
    }
}

impl Sender<'_> {
    /// As [`send`](Self::send), for an event that a combiner has refused.
    #[cold]
    pub fn send_uncombined(self, stage: usize, partition: usize, event: impl FnOnce(&mut Encoder)) {
        self.link().end_combining();
        let mut combining = lock(&self.link().combining);
        if let Combining::Ending(held) = &mut *combining {
            let block = held.entry(self.block_for(stage, partition)).or_default();
            if block.encoder.bytes.len() < MOST_HELD_BYTES {
                block.events += 1;
                return event(&mut block.encoder);
            }
        }
        drop(combining);
        self.send(stage, partition, event);
    }
}

impl<Q: Combine + Defer> Keyed<Q> {
    /// Adds an entry that a combiner has sent to the aggregate `name`.
    ///
    /// # Errors
    ///
    /// If a sum overflows.
    pub fn merge(&mut self, name: &str, (key, later): (Q::Key, Q)) -> Result<(), Trouble> {
        let merged = self.change(key, |queue| queue.has_room_for(&later).then(|| queue.absorb(&later)));
        merged.ok_or_else(|| std::format!("a sum of `{name}` overflowed among events that had been combined"))
    }
}
