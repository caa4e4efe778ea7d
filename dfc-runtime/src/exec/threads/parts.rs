//! Divides the items of a batch into runs that share their copies.
//!
//! rustc compiles a generic function again for each stage of a flow, so all that does not touch the items is here.

use core::mem;
use std::collections::VecDeque;
use std::vec::Vec;

use super::copies::Copies;
use crate::core::fault::Fault;

#[derive(Default)]
pub(super) struct Parts {
    earlier: Vec<Part>,
    current: Part,
    has_fault: bool,
}

#[derive(Default)]
struct Part {
    /// A failure with no handler, which came before these items.
    fault: Option<Fault>,
    /// The index of the first item.
    start: usize,
    copies: Copies,
}

/// The parts of a batch that has been opened, which a stage takes from the front.
pub(super) struct Spans<'b>(VecDeque<Span<'b>>);

pub(super) struct Span<'b> {
    pub fault: Option<Fault>,
    pub len: usize,
    pub copies: &'b Copies,
}

impl Parts {
    #[inline]
    pub fn has_fault(&self) -> bool {
        self.has_fault
    }

    /// The bytes of all copies, and of the heap data that the items own.
    #[inline]
    pub fn size(&self) -> usize {
        self.current.copies.size()
    }

    /// Those of the next item.
    #[inline]
    pub fn copies(&mut self) -> &mut Copies {
        &mut self.current.copies
    }

    /// Notes a failure before the item at `start`. It keeps only the first: a later one cannot be the earliest in the run.
    pub fn fault(&mut self, start: usize, fault: Fault) {
        if !mem::replace(&mut self.has_fault, true) {
            self.begin(Part { fault: Some(fault), start, copies: self.current.copies.next_part() });
        }
    }

    /// The same among the items of the only part. Those on both sides may refer to its copies.
    pub fn insert_fault(&mut self, start: usize, fault: Fault) {
        self.has_fault = true;
        self.begin(Part { fault: Some(fault), start, copies: self.current.copies.clone() });
    }

    fn begin(&mut self, part: Part) {
        self.earlier.push(mem::replace(&mut self.current, part));
    }

    /// Takes back a fault after which nothing has been pushed.
    pub fn take_fault(&mut self) -> Option<Fault> {
        let before = self.earlier.pop()?;
        self.has_fault = false;
        mem::replace(&mut self.current, before).fault
    }

    /// Empty ones with as much room as these have used, up to `most` bytes.
    pub fn with_same_room(&self, most: usize) -> Self {
        let current = Part { copies: self.current.copies.with_same_room(most), ..Part::default() };
        Self { current, ..Self::default() }
    }

    /// Adds the parts of items that follow the `len` of these.
    pub fn append(&mut self, len: usize, mut later: Self) {
        later.current.copies.count(self.size());
        self.has_fault |= later.has_fault;
        for part in later.earlier.into_iter().chain([later.current]) {
            self.begin(Part { start: len + part.start, ..part });
        }
    }

    /// Moves the copies to `home`. There are `len` items.
    pub fn open(mut self, len: usize, home: &mut Vec<Copies>) -> Spans<'_> {
        self.earlier.push(self.current);
        *home = self.earlier.iter_mut().map(|part| mem::take(&mut part.copies)).collect();
        let (mut spans, mut end) = (VecDeque::with_capacity(home.len()), len);
        for (Part { fault, start, .. }, copies) in self.earlier.into_iter().zip(&*home).rev() {
            spans.push_front(Span { fault, len: mem::replace(&mut end, start) - start, copies });
        }
        Spans(spans)
    }
}

impl<'b> Spans<'b> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The next items, up to `most`.
    pub fn take(&mut self, most: usize) -> Option<Span<'b>> {
        let Span { fault, len, copies } = self.0.front_mut()?;
        if *len <= most {
            return self.0.pop_front();
        }
        *len -= most;
        Some(Span { fault: fault.take(), len: most, copies })
    }
}
