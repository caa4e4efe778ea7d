//! What travels from stage to stage.

use core::mem;
use core::ops::Range;
use std::borrow::ToOwned;
use std::boxed::Box;
use std::collections::VecDeque;
use std::string::String;
use std::vec::Vec;

use crate::core::fault::Fault;
use crate::core::streak::Streak;

/// A batch with this many bytes of items, copies and heap data goes on, however few its items.
pub(super) const MOST_BYTES: usize = 1 << 22;

/// Items in the sequential order.
pub struct Batch<T> {
    earlier: Vec<Part<T>>,
    current: Part<T>,
    len: usize,
    has_fault: bool,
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

struct Part<T> {
    /// A failure with no handler, which came before these items.
    fault: Option<Fault>,
    items: Vec<T>,
    copies: Copies,
}

/// The items of a batch that has been opened, which a stage takes from the front.
pub struct Pieces<'b, T>(VecDeque<Piece<'b, T>>);

/// Some items that share their copies.
pub(super) struct Piece<'b, T> {
    pub fault: Option<Fault>,
    pub items: VecDeque<T>,
    pub copies: &'b Copies,
}

/// The text and bytes of fields that borrowed from something that does not last as long as the batch.
#[derive(Clone, Default)]
pub struct Copies {
    text: String,
    bytes: Vec<u8>,
    /// The heap data that the items own, and the size of the copies in earlier parts of the batch.
    elsewhere: usize,
}

/// Where a field is in its [`Copies`].
pub struct Copied(Range<usize>);

impl Copies {
    #[inline]
    fn size(&self) -> usize {
        (self.text.len() + self.bytes.len()).saturating_add(self.elsewhere)
    }

    /// Counts heap data that an item owns.
    #[inline]
    pub fn count(&mut self, bytes: usize) {
        self.elsewhere = self.elsewhere.saturating_add(bytes);
    }

    /// Copies `text` in.
    #[inline]
    pub fn add_text(&mut self, text: &str) -> Copied {
        self.text.push_str(text);
        Copied(self.text.len() - text.len()..self.text.len())
    }

    /// Copies `bytes` in.
    #[inline]
    pub fn add_bytes(&mut self, bytes: &[u8]) -> Copied {
        self.bytes.extend_from_slice(bytes);
        Copied(self.bytes.len() - bytes.len()..self.bytes.len())
    }

    /// A copy of `value` that an item can own.
    #[inline]
    pub fn boxed<T: ToOwned<Owned: Into<Box<T>>> + ?Sized>(value: &T) -> Box<T> {
        value.to_owned().into()
    }

    /// What [`Self::add_text`] copied.
    #[inline]
    #[must_use]
    pub fn text(&self, copied: Copied) -> &str {
        &self.text[copied.0]
    }

    /// What [`Self::add_bytes`] copied.
    #[inline]
    #[must_use]
    pub fn bytes(&self, copied: Copied) -> &[u8] {
        &self.bytes[copied.0]
    }
}

impl<T> Batch<T> {
    /// It has room for that many items, or for as many as fill it.
    pub(super) fn with_capacity(items: usize) -> Self {
        let items = Vec::with_capacity(items.min(MOST_BYTES / size_of::<T>().max(1) + 1));
        let current = Part { fault: None, items, copies: Copies::default() };
        Self { earlier: Vec::new(), current, len: 0, has_fault: false, notes: Notes::default() }
    }

    pub(super) fn of_fault(fault: Fault) -> Self {
        let mut batch = Self::with_capacity(0);
        batch.fault(fault);
        batch
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len == 0 && !self.has_fault
    }

    pub(super) fn has_fault(&self) -> bool {
        self.has_fault
    }

    /// In bytes.
    #[inline]
    pub(super) fn weight(&self) -> usize {
        self.current.copies.size().saturating_add(self.len * size_of::<T>())
    }

    #[inline]
    pub(super) fn is_full(&self, limit: usize) -> bool {
        self.len >= limit || self.weight() >= MOST_BYTES
    }

    /// How many more items that own nothing it takes before it is full.
    pub(super) fn room(&self, limit: usize) -> usize {
        limit.saturating_sub(self.len).min(MOST_BYTES.saturating_sub(self.weight()) / size_of::<T>().max(1))
    }

    /// Adds items that own nothing.
    pub(super) fn extend(&mut self, items: impl ExactSizeIterator<Item = T>) {
        self.len += items.len();
        self.current.items.extend(items);
    }

    #[inline]
    pub(super) fn is_halted(&self) -> bool {
        self.notes.halt.is_some()
    }

    #[inline]
    pub(super) fn push(&mut self, item: impl FnOnce(&mut Copies) -> T) {
        self.current.items.push(item(&mut self.current.copies));
        self.len += 1;
    }

    /// Keeps only the first failure in each batch: a later one cannot be the earliest in the run.
    #[cold]
    pub(super) fn fault(&mut self, fault: Fault) {
        if !self.is_halted() && !mem::replace(&mut self.has_fault, true) {
            let copies = Copies { elsewhere: self.current.copies.size(), ..Copies::default() };
            self.earlier.push(mem::replace(&mut self.current, Part { fault: Some(fault), items: Vec::new(), copies }));
        }
    }

    /// Leaves an empty batch with as much room as this one has used.
    pub(super) fn take(&mut self) -> Self {
        let (mut next, used) = (Self::with_capacity(self.len), &self.current.copies);
        next.current.copies.text.reserve(used.text.len().min(MOST_BYTES));
        next.current.copies.bytes.reserve(used.bytes.capacity().min(used.bytes.len() * 9 / 8).min(MOST_BYTES));
        mem::replace(self, next)
    }

    /// Adds the items of `later`, unless this batch ends with a fault that ends the run.
    pub(super) fn append(&mut self, mut later: Self) {
        if self.is_halted() {
            return;
        }
        later.current.copies.count(self.current.copies.size());
        self.earlier.push(mem::replace(&mut self.current, later.current));
        self.earlier.extend(later.earlier);
        self.len += later.len;
        self.has_fault |= later.has_fault;
        self.notes.halt = later.notes.halt;
        self.notes.streaks.extend(later.notes.streaks);
        self.notes.lent = self.notes.lent.saturating_add(later.notes.lent);
    }

    /// Takes back a fault after which nothing has been pushed.
    pub(super) fn take_fault(&mut self) -> Option<Fault> {
        let before = self.earlier.pop()?;
        self.has_fault = false;
        mem::replace(&mut self.current, before).fault
    }

    /// The items in each of `spans` in turn, with a fault before the span of that number. There must be no fault yet.
    pub(super) fn rearranged(self, spans: &[Range<usize>], fault: Option<(usize, Fault)>) -> Self {
        let Part { items, copies, .. } = self.current;
        let mut items: Vec<Option<T>> = items.into_iter().map(Some).collect();
        let mut part = |spans: &[Range<usize>], fault, copies| {
            let indexes = spans.iter().flat_map(Range::clone);
            Part { fault, items: indexes.filter_map(|index| items[index].take()).collect(), copies }
        };
        let len = spans.iter().map(ExactSizeIterator::len).sum();
        let Some((at, fault)) = fault else { return Self { current: part(spans, None, copies), len, ..self } };
        let earlier = std::vec![part(&spans[..at], None, copies.clone())];
        Self { earlier, current: part(&spans[at..], Some(fault), copies), len, has_fault: true, notes: self.notes }
    }

    /// Its first failure with no handler, and its items, none of which may refer to its copies.
    pub(super) fn into_parts(self) -> impl Iterator<Item = (Option<Fault>, Vec<T>)> {
        self.earlier.into_iter().chain([self.current]).map(|part| (part.fault, part.items))
    }

    /// Moves the copies to `home`, where the stage's outputs can borrow them.
    pub fn open(self, home: &mut Vec<Copies>) -> Pieces<'_, T> {
        let parts = self.earlier.into_iter().chain([self.current]);
        let rest: Vec<_>;
        (*home, rest) = parts.map(|part| (part.copies, (part.fault, part.items.into()))).unzip();
        Pieces(home.iter().zip(rest).map(|(copies, (fault, items))| Piece { fault, items, copies }).collect())
    }
}

impl<'b, T> Pieces<'b, T> {
    /// Whether the stage has taken everything.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn len(&self) -> usize {
        self.0.iter().map(|piece| piece.items.len()).sum()
    }

    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    /// The next items, up to `most`.
    pub(super) fn take(&mut self, most: usize) -> Option<Piece<'b, T>> {
        let Piece { fault, items, copies } = self.0.front_mut()?;
        if items.len() <= most {
            return self.0.pop_front();
        }
        Some(Piece { fault: fault.take(), items: items.drain(..most).collect(), copies })
    }

    pub(super) fn into_pieces(self) -> impl Iterator<Item = Piece<'b, T>> {
        self.0.into_iter()
    }
}
