//! The iterator over the events that reach an `exit`.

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
    take: fn(&mut F) -> Option<T>,
    step: fn(&mut F) -> Result<bool, RunError>,
    has_ended: bool,
    /// The error of the last step. The events that the step left still come first.
    error: Option<RunError>,
}

impl<'f, F, T> Outputs<'f, F, T> {
    #[doc(hidden)]
    #[inline]
    pub fn new(flow: &'f mut F, take: fn(&mut F) -> Option<T>, step: fn(&mut F) -> Result<bool, RunError>) -> Self {
        Self { flow, take, step, has_ended: false, error: None }
    }
}

impl<F, T> Iterator for Outputs<'_, F, T> {
    type Item = Result<T, RunError>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(event) = (self.take)(self.flow) {
                return Some(Ok(event));
            }
            if self.has_ended {
                return self.error.take().map(Err);
            }
            match (self.step)(self.flow) {
                Ok(goes_on) => self.has_ended = !goes_on,
                Err(error) => (self.has_ended, self.error) = (true, Some(error)),
            }
        }
    }
}

impl<F, T> core::iter::FusedIterator for Outputs<'_, F, T> {}
