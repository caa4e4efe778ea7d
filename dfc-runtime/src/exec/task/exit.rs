//! The stream of the events that reach the `exit` of an async flow.

use core::pin::Pin;
use core::task::{Context, Poll};
use std::boxed::Box;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use futures_core::Stream;

use crate::core::poison::lock;
use crate::ops::exit::ExitQueue;
use crate::{Report, RunError};

/// An async stream of the events that reach the `exit` of an async flow.
///
/// The flow runs only while you await the next event. If the run ends with an error, that error is the last item. This
/// type implements `futures::Stream`.
#[must_use = "the flow runs only as the items are taken"]
pub struct ExitStream<F, T> {
    run: Option<Pin<Box<F>>>,
    outlet: ExitOutlet<T>,
    ready: VecDeque<T>,
    error: Option<RunError>,
}

/// Where the run leaves events for the stream.
pub struct ExitOutlet<T>(Arc<Mutex<VecDeque<T>>>);

impl<T> ExitOutlet<T> {
    /// Takes `events`, and says whether there were any. The run then has to return to the stream.
    #[inline]
    pub fn take(&self, events: &mut ExitQueue<T>) -> bool {
        let has_events = !events.is_empty();
        if has_events {
            lock(&self.0).extend(core::iter::from_fn(|| events.pop()));
        }
        has_events
    }
}

impl<F: Future<Output = Result<Report, RunError>>, T> ExitStream<F, T> {
    #[doc(hidden)]
    pub fn new(run: impl FnOnce(ExitOutlet<T>) -> F) -> Self {
        let outlet = ExitOutlet(Arc::default());
        Self { run: Some(Box::pin(run(ExitOutlet(outlet.0.clone())))), outlet, ready: VecDeque::new(), error: None }
    }

    /// Runs the flow until the next event is ready and returns it, or returns `None` at the end of the stream.
    pub async fn next(&mut self) -> Option<Result<T, RunError>> {
        core::future::poll_fn(|cx| Pin::new(&mut *self).poll_next(cx)).await
    }
}

/// No event is ever pinned.
impl<F, T> Unpin for ExitStream<F, T> {}

impl<F: Future<Output = Result<Report, RunError>>, T> Stream for ExitStream<F, T> {
    type Item = Result<T, RunError>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Self { run, outlet, ready, error } = self.get_mut();
        if let Some(future) = run.as_mut().filter(|_| ready.is_empty()) {
            if let Poll::Ready(outcome) = future.as_mut().poll(cx) {
                (*run, *error) = (None, outcome.err());
            }
            core::mem::swap(ready, &mut lock(&outlet.0));
        }
        match ready.pop_front() {
            Some(event) => Poll::Ready(Some(Ok(event))),
            None if run.is_some() => Poll::Pending,
            None => Poll::Ready(error.take().map(Err)),
        }
    }
}
