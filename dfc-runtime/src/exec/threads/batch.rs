//! What travels from stage to stage.
//!
//! rustc compiles this again for each stage of a flow. Plain loops take it much less time than iterator adapters do.

use core::mem;
use core::ops::Range;
use std::vec::{IntoIter, Vec};

use super::copies::Copies;
use super::parts::{Parts, Span, Spans};
use crate::core::fault::Fault;
use crate::core::streak::Streak;

/// A batch with this many bytes of items, copies and heap data goes on, however few its items.
pub(super) const MOST_BYTES: usize = 1 << 22;

/// Items in the sequential order.
pub struct Batch<T> {
    items: Vec<T>,
    parts: Parts,
    pub(super) notes: Notes,
}

/// What a stage tells the run about the making of a batch.
#[derive(Default)]
pub(super) struct Notes {
    /// A fault that ends the run. It came after all the items, so the batch takes no more.
    pub halt: Option<Fault>,
    /// What each node with no handler has done, by its number and in order.
    pub streaks: Vec<(usize, Streak)>,
    /// The bytes that the stage keeps for the items to borrow.
    pub lent: usize,
    /// Whether the batch goes on at once, because the stage is stuck on its next item.
    pub is_urgent: bool,
}

/// The items of a batch that has been opened, which a stage takes from the front.
pub struct Pieces<'b, T> {
    spans: Spans<'b>,
    /// Most batches are taken whole. The items of any other move to `rest`.
    whole: Vec<T>,
    rest: IntoIter<T>,
}

/// Some items that share their copies.
pub(super) struct Piece<'b, T> {
    pub fault: Option<Fault>,
    pub items: Vec<T>,
    pub copies: &'b Copies,
}

impl Notes {
    fn append(&mut self, later: Self) {
        self.halt = later.halt;
        self.streaks.extend(later.streaks);
        self.lent = self.lent.saturating_add(later.lent);
    }
}

impl<T> Batch<T> {
    /// It has room for that many items, or for as many as fill it.
    pub(super) fn with_capacity(items: usize) -> Self {
        let items = Vec::with_capacity(items.min(MOST_BYTES / size_of::<T>().max(1) + 1));
        Self { items, parts: Parts::default(), notes: Notes::default() }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.items.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.items.is_empty() && !self.has_fault()
    }

    pub(super) fn has_fault(&self) -> bool {
        self.parts.has_fault()
    }

    /// In bytes.
    #[inline]
    pub(super) fn weight(&self) -> usize {
        self.parts.size().saturating_add(self.len() * size_of::<T>())
    }

    #[inline]
    pub(super) fn is_full(&self, limit: usize) -> bool {
        self.len() >= limit || self.weight() >= MOST_BYTES
    }

    /// How many more items that own nothing it takes before it is full.
    pub(super) fn room(&self, limit: usize) -> usize {
        limit.saturating_sub(self.len()).min(MOST_BYTES.saturating_sub(self.weight()) / size_of::<T>().max(1))
    }

    /// Adds items that own nothing.
    pub(super) fn extend(&mut self, items: impl ExactSizeIterator<Item = T>) {
        self.items.extend(items);
    }

    #[inline]
    pub(super) fn is_halted(&self) -> bool {
        self.notes.halt.is_some()
    }

    #[inline]
    pub(super) fn push(&mut self, item: impl FnOnce(&mut Copies) -> T) {
        self.items.push(item(self.parts.copies()));
    }

    /// Notes a failure with no handler after the items so far.
    #[cold]
    pub(super) fn fault(&mut self, fault: Fault) {
        if !self.is_halted() {
            self.parts.fault(self.len(), fault);
        }
    }

    /// Leaves an empty batch with as much room as this one has used.
    pub(super) fn take(&mut self) -> Self {
        let mut next = Self::with_capacity(self.len());
        next.parts = self.parts.with_same_room(MOST_BYTES);
        mem::replace(self, next)
    }

    /// Adds the items of `later`, unless this batch ends with a fault that ends the run.
    pub(super) fn append(&mut self, mut later: Self) {
        if self.is_halted() {
            return;
        }
        self.parts.append(self.len(), later.parts);
        self.notes.append(later.notes);
        if self.items.is_empty() { self.items = later.items } else { self.items.append(&mut later.items) }
    }

    /// Takes back a fault after which nothing has been pushed.
    pub(super) fn take_fault(&mut self) -> Option<Fault> {
        self.parts.take_fault()
    }

    /// The items in each of `spans` in turn, with a fault before the span of that number. There must be no fault yet.
    pub(super) fn rearranged(self, spans: &[Range<usize>], fault: Option<(usize, Fault)>) -> Self {
        let Self { items: unordered, mut parts, notes } = self;
        let (mut items, mut slots) = (Vec::with_capacity(unordered.len()), Vec::with_capacity(unordered.len()));
        for item in unordered {
            slots.push(Some(item));
        }
        for index in spans.iter().flat_map(Range::clone) {
            if let Some(item) = slots[index].take() {
                items.push(item);
            }
        }
        if let Some((at, fault)) = fault {
            parts.insert_fault(spans[..at].iter().map(ExactSizeIterator::len).sum(), fault);
        }
        Self { items, parts, notes }
    }

    /// Moves the copies to `home`, where the stage's outputs can borrow them.
    pub fn open(self, home: &mut Vec<Copies>) -> Pieces<'_, T> {
        Pieces { spans: self.parts.open(self.items.len(), home), whole: self.items, rest: Vec::new().into_iter() }
    }
}

impl<'b, T> Pieces<'b, T> {
    /// Whether the stage has taken everything.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    pub(super) fn len(&self) -> usize {
        self.whole.len() + self.rest.size_hint().0
    }

    /// Leaves nothing more to take.
    pub(super) fn clear(&mut self) {
        self.spans.clear();
    }

    /// The next items, up to `most`.
    pub(super) fn take(&mut self, most: usize) -> Option<Piece<'b, T>> {
        let Span { fault, len, copies } = self.spans.take(most)?;
        if len == self.whole.len() {
            return Some(Piece { fault, items: mem::take(&mut self.whole), copies });
        }
        let mut items = Vec::with_capacity(len);
        if len > 0 && !self.whole.is_empty() {
            self.rest = mem::take(&mut self.whole).into_iter();
        }
        while items.len() < len
            && let Some(item) = self.rest.next()
        {
            items.push(item);
        }
        Some(Piece { fault, items, copies })
    }
}
