//! The iterator over the events that reach an `exit`.

use alloc::boxed::Box;
use alloc::collections::VecDeque;

use crate::RunError;

/// An iterator over the events that reach an `exit` of the flow `F`.
///
/// The flow runs only as far as needed to produce the next event. If the run ends with an error, that error is the last
/// item.
///
/// In a flow with doors, the iterator ends when no more nodes can fire. After pushing more events, create a new
/// iterator to get their results.
#[must_use = "the flow runs only as the items are taken"]
pub struct Outputs<'f, F, T> {
    flow: &'f mut F,
    /// It calls [`Outflow::next`] with the functions of the flow.
    next: fn(&mut F, &mut Outflow) -> Option<T>,
    /// It is boxed so that the address of this struct stays unknown to `next`. The optimiser can then inline that call.
    outflow: Box<Outflow>,
}

/// The events that have reached an exit and have not been taken.
pub struct ExitQueue<T> {
    /// Most steps give one event, which can then stay in a register on its way to the caller.
    first: Option<T>,
    rest: VecDeque<T>,
}

impl<T> ExitQueue<T> {
    /// An empty queue.
    #[must_use]
    pub const fn new() -> Self {
        Self { first: None, rest: VecDeque::new() }
    }

    /// Adds an event.
    #[inline]
    pub fn push(&mut self, event: T) {
        if self.is_empty() { self.first = Some(event) } else { self.rest.push_back(event) }
    }

    /// Takes the oldest event.
    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        self.first.take().or_else(|| self.rest.pop_front())
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.first.is_none() && self.rest.is_empty()
    }

    #[cfg(feature = "persist")]
    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.first.iter().chain(&self.rest)
    }
}

/// How far the run behind an exit has come.
#[derive(Default)]
pub struct Outflow {
    has_ended: bool,
    /// The error of the last step. The events that the step left still come first.
    error: Option<RunError>,
}

impl Outflow {
    /// Steps `flow` until there is an event to `take`.
    #[inline]
    pub fn next<F, T>(
        &mut self,
        flow: &mut F,
        take: impl Fn(&mut F) -> Option<T>,
        step: impl Fn(&mut F) -> Result<bool, RunError>,
    ) -> Option<T> {
        loop {
            let event = take(flow);
            if event.is_some() || self.has_ended {
                return event;
            }
            match step(flow) {
                Ok(true) => {}
                last => (self.has_ended, self.error) = (true, last.err()),
            }
        }
    }
}

impl<'f, F, T> Outputs<'f, F, T> {
    #[doc(hidden)]
    #[inline]
    pub fn new(flow: &'f mut F, next: fn(&mut F, &mut Outflow) -> Option<T>) -> Self {
        Self { flow, next, outflow: Box::default() }
    }
}

impl<F, T> Iterator for Outputs<'_, F, T> {
    type Item = Result<T, RunError>;

    #[expect(clippy::inline_always, reason = "only in the caller's loop is the pointer's target known")]
    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        (self.next)(self.flow, &mut self.outflow).map(Ok).or_else(|| self.outflow.error.take().map(Err))
    }
}

impl<F, T> core::iter::FusedIterator for Outputs<'_, F, T> {}
