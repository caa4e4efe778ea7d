//! Lets the entries of an aggregate wait, so that a block of them is hashed, fetched and added together.
//!
//! That is unseen if nothing reads the table meanwhile, and if no entry that waits can fail. So only small entries wait, and
//! only while every sum is far from overflowing.

#![expect(clippy::inline_always, reason = "an update is the body of the user's loop")]

use alloc::boxed::Box;

use super::{Overflow, Summary};
use crate::ops::keyed::{BLOCK, Form, Table};

/// A block of entries that are smaller than this adds less than [`MARGIN`] to a sum.
const SMALL: u64 = MARGIN / BLOCK as u64;
const MARGIN: u64 = 1 << 61;

/// What an aggregate with a `by` keeps for one key.
pub trait ByKey: Summary {
    /// How its table holds the keys.
    type Form: Form<Self::Key>;
    /// The arguments of all its functions for one event, if it implements [`Defer`].
    type Entry: Copy + Send + Sync;
}

/// An aggregate whose functions are built in, and take only numbers.
pub trait Defer: ByKey {
    /// No less than the greatest magnitude that `entry` adds to an integer sum.
    fn largest_addend(entry: &Self::Entry) -> u64;

    /// The greatest magnitude of its integer sums.
    fn largest_sum(&self) -> u64;

    /// Takes in `entry`.
    ///
    /// # Errors
    ///
    /// If a sum would overflow. Nothing has changed then.
    fn enter(&mut self, entry: Self::Entry) -> Result<(), Overflow>;
}

pub type Packed<Q> = <<Q as ByKey>::Form as Form<<Q as Summary>::Key>>::Packed;
pub type TableOf<Q, const PARTS: usize = 1> = Table<<Q as Summary>::Key, Q, <Q as ByKey>::Form, PARTS>;
type Block<Q> = heapless::Vec<(Packed<Q>, <Q as ByKey>::Entry), BLOCK>;

/// The entries that wait for one table.
pub struct Waiting<Q: ByKey> {
    block: Block<Q>,
    /// No sum of a key that can wait is nearer than this to an overflow. It is at least [`MARGIN`].
    headroom: u64,
    /// How many entries have been added since that was measured.
    entries: usize,
}

impl<Q: Defer> Waiting<Q> {
    /// `None` if a sum in `table` is too large already.
    pub fn new<const PARTS: usize>(table: &TableOf<Q, PARTS>) -> Option<Box<Self>> {
        let largest = table.packed().map(|(_, queue)| queue.largest_sum()).max().unwrap_or(0);
        let headroom = i64::MAX.cast_unsigned().saturating_sub(largest);
        (headroom >= MARGIN).then(|| Box::new(Self { block: Block::<Q>::new(), headroom, entries: 0 }))
    }

    /// Says whether the entry waits. If not, [`flush`](Self::flush) has to be called before it is added.
    #[inline(always)]
    pub fn push(&mut self, key: Packed<Q>, entry: Q::Entry) -> bool {
        Q::largest_addend(&entry) < SMALL && self.block.push((key, entry)).is_ok()
    }

    /// Takes the entries out, for another table.
    #[cfg(feature = "threads")]
    #[inline]
    pub fn give_away(&mut self, mut take: impl FnMut(Packed<Q>, &Q::Entry)) {
        self.block.iter().for_each(|(key, entry)| take(*key, entry));
        self.block.clear();
    }

    /// Adds the entries to `table`, but for those whose keys it lacks, which go to `missing`.
    ///
    /// `addend` is that of an entry which the caller is about to add itself. If that leaves too little room, no more wait.
    pub fn flush<const PARTS: usize>(
        waiting: &mut Option<Box<Self>>,
        table: &mut TableOf<Q, PARTS>,
        addend: u64,
        missing: impl FnMut(&mut TableOf<Q, PARTS>, Packed<Q>, &Q::Entry),
    ) {
        let Some(Self { block, headroom, entries }) = waiting.as_deref_mut() else { return };
        let added: u64 = block.iter().map(|(_, entry)| Q::largest_addend(entry)).sum();
        if !block.is_empty() {
            table.update_block(block, |queue, entry| _ = queue.enter(*entry), missing);
            *entries = entries.saturating_add(block.len());
            block.clear();
        }
        *headroom = headroom.saturating_sub(added);
        // The headroom is a cautious guess. Measuring it again has to be paid for by the entries.
        if *headroom < MARGIN + SMALL && *entries > table.len() {
            *waiting = Self::new(table);
        }
        waiting.take_if(|it| {
            it.headroom = it.headroom.saturating_sub(addend);
            it.headroom < MARGIN
        });
    }
}

/// A copy for a call on a cold path. If that got the address of `entry` itself, each entry would go through the stack.
#[inline(always)]
pub fn apart<T>(entry: T) -> T {
    core::hint::black_box(entry)
}

/// Adds the first entry of a key, which cannot overflow.
#[inline(never)]
pub fn add_first<Q: Defer, const PARTS: usize>(table: &mut TableOf<Q, PARTS>, key: Packed<Q>, entry: &Q::Entry) {
    // In the table, it would have to wait for its cache line.
    let mut queue = Q::default();
    _ = queue.enter(*entry);
    table.insert_packed(key, queue);
}

/// Calls `work` while the tables of `flow` let entries wait. They are all added afterwards, also if `work` panics.
pub fn deferring<F, R>(flow: &mut F, set_deferring: fn(&mut F, bool), work: impl FnOnce(&mut F) -> R) -> R {
    struct Settles<'f, F>(&'f mut F, fn(&mut F, bool));

    impl<F> Drop for Settles<'_, F> {
        fn drop(&mut self) {
            self.1(self.0, false);
        }
    }

    set_deferring(flow, true);
    work(Settles(flow, set_deferring).0)
}
