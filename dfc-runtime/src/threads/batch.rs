//! What travels from stage to stage.

use core::mem;
use core::ops::Range;
use std::borrow::ToOwned;
use std::boxed::Box;
use std::string::String;
use std::vec::Vec;

use super::share::Deliver;
use crate::cause::Cause;
use crate::run_error::{Fault, FaultKind};

/// A batch with this many bytes of items and copies goes on, however few its items.
const MOST_BYTES: usize = 1 << 22;

/// Items in the sequential order.
pub struct Batch<T> {
    earlier: Vec<Part<T>>,
    current: Part<T>,
    len: usize,
    has_fault: bool,
}

struct Part<T> {
    /// A failure with no handler, which came before these items.
    fault: Option<Fault>,
    items: Vec<T>,
    copies: Copies,
}

/// Some items of a batch that has been opened.
pub struct Piece<'b, T> {
    pub(super) fault: Option<Fault>,
    pub(super) items: Vec<T>,
    pub(super) copies: &'b Copies,
}

/// The text and bytes of fields that borrowed from something that does not last as long as the batch.
#[derive(Clone, Default)]
pub struct Copies {
    text: String,
    bytes: Vec<u8>,
    /// The size of the copies that are in boxes, and of all those in earlier parts of the batch.
    elsewhere: usize,
}

/// Where a field is in its [`Copies`].
pub struct Copied(Range<usize>);

impl Copies {
    #[inline]
    fn size(&self) -> usize {
        self.text.len() + self.bytes.len() + self.elsewhere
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

    /// A copy of `value`, which counts towards the size of the batch.
    #[inline]
    pub fn boxed<T: ToOwned<Owned: Into<Box<T>>> + ?Sized>(&mut self, value: &T) -> Box<T> {
        self.elsewhere += size_of_val(value);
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
    pub(super) fn with_capacity(items: usize) -> Self {
        let current = Part { fault: None, items: Vec::with_capacity(items), copies: Copies::default() };
        Self { earlier: Vec::new(), current, len: 0, has_fault: false }
    }

    pub(super) fn of_fault(fault: Fault) -> Self {
        let mut batch = Self::with_capacity(0);
        batch.fault(|| fault);
        batch
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len == 0 && !self.has_fault
    }

    #[inline]
    pub(super) fn is_full(&self, limit: usize) -> bool {
        self.len >= limit || self.len * size_of::<T>() + self.current.copies.size() > MOST_BYTES
    }

    #[inline]
    pub(super) fn push(&mut self, item: impl FnOnce(&mut Copies) -> T) {
        self.current.items.push(item(&mut self.current.copies));
        self.len += 1;
    }

    /// Only a batch's first can be the run's first.
    #[cold]
    pub(super) fn fault(&mut self, fault: impl FnOnce() -> Fault) {
        if !mem::replace(&mut self.has_fault, true) {
            let next = Part { fault: Some(fault()), items: Vec::new(), copies: Copies::default() };
            self.earlier.push(mem::replace(&mut self.current, next));
        }
    }

    /// Leaves an empty batch with as much room as this one has used.
    pub(super) fn take(&mut self) -> Self {
        let mut next = Self::with_capacity(self.len);
        next.current.copies.text.reserve(self.current.copies.text.len());
        next.current
            .copies
            .bytes
            .reserve(self.current.copies.bytes.capacity().min(self.current.copies.bytes.len() * 9 / 8));
        mem::replace(self, next)
    }

    pub(super) fn append(&mut self, mut later: Self) {
        later.current.copies.elsewhere += self.current.copies.size();
        self.earlier.push(mem::replace(&mut self.current, later.current));
        self.earlier.extend(later.earlier);
        self.len += later.len;
        self.has_fault |= later.has_fault;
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
        let Some((at, fault)) = fault else { return Self { current: part(spans, None, copies), ..self } };
        let earlier = std::vec![part(&spans[..at], None, copies.clone())];
        Self { earlier, current: part(&spans[at..], Some(fault), copies), len: self.len, has_fault: true }
    }

    /// Its first failure with no handler, and its items, none of which may refer to its copies.
    pub(super) fn into_parts(self) -> impl Iterator<Item = (Option<Fault>, Vec<T>)> {
        self.earlier.into_iter().chain([self.current]).map(|part| (part.fault, part.items))
    }

    /// Moves the copies to `home`, where the stage's outputs can borrow them.
    pub fn open(self, home: &mut Vec<Copies>) -> Vec<Piece<'_, T>> {
        let parts = self.earlier.into_iter().chain([self.current]);
        let rest: Vec<_>;
        (*home, rest) = parts.map(|part| (part.copies, (part.fault, part.items))).unzip();
        home.iter().zip(rest).map(|(copies, (fault, items))| Piece { fault, items, copies }).collect()
    }
}

pub(super) fn unhandled(node: &'static str, cause: Cause) -> Fault {
    Fault { node, kind: FaultKind::Unhandled, cause }
}

/// Where a stage puts the items for later stages.
pub struct Outlet<'s, T> {
    pub(super) batch: &'s mut Batch<T>,
    pub(super) limit: usize,
    /// Carries a full batch on, so that a long splay does not pile up.
    pub(super) flush: Option<Deliver<'s, T>>,
}

impl<T> Outlet<'_, T> {
    /// Adds an item.
    #[inline]
    pub fn send(&mut self, item: impl FnOnce(&mut Copies) -> T) {
        if self.batch.is_full(self.limit)
            && let Some(flush) = self.flush
        {
            flush(self.batch.take());
        }
        self.batch.push(item);
    }

    /// Notes a failure with no handler.
    pub fn unhandled(&mut self, node: &'static str, cause: impl FnOnce() -> Cause) {
        self.batch.fault(|| unhandled(node, cause()));
    }
}

/// Keeps values in place for as long as their batch, so that later stages can borrow from them.
pub struct Anchor<T>(boxcar::Vec<T>);

impl<T> Anchor<T> {
    /// An anchor that has not allocated.
    #[must_use]
    pub const fn new() -> Self {
        Self(boxcar::Vec::new())
    }

    /// Keeps `value`.
    #[inline]
    pub fn keep(&self, value: T) -> &T {
        &self.0[self.0.push(value)]
    }
}
