//! Finds out which node a panic came from, at no cost until there is one.

use core::any::Any;
use core::cell::Cell;
use std::boxed::Box;
use std::panic::{self, AssertUnwindSafe};
use std::string::String;

use crate::core::cause::Cause;
use crate::core::fault::{Fault, FaultKind};

std::thread_local!(static CULPRIT: Cell<Option<&'static str>> = const { Cell::new(None) });

/// The payload with which a worker leaves a run that another's panic has ended.
struct Cancelled;

/// It is dropped only if a call panics.
pub struct Blame(&'static str);

impl Drop for Blame {
    /// It is inlined so that the name is loaded only during a panic, and not stored on the stack before every call.
    #[inline(always)]
    #[expect(clippy::inline_always, reason = "a call would need the address of the name")]
    fn drop(&mut self) {
        note_culprit(self.0);
    }
}

/// A splay's successors unwind before it does, so the first name stands.
#[cold]
fn note_culprit(node: &'static str) {
    CULPRIT.set(CULPRIT.get().or(Some(node)));
}

#[expect(clippy::inline_always, reason = "it must not change what is inlined into what")]
impl Blame {
    /// Starts a call of one of `node`'s functions.
    #[inline(always)]
    #[must_use]
    pub fn on(node: &'static str) -> Self {
        Self(node)
    }

    /// Ends the call, which has given `result`.
    #[inline(always)]
    pub fn during<T>(self, result: T) -> T {
        core::mem::forget(self);
        result
    }
}

/// Unwinds without running the panic hook. It is the only way out of a splay that never ends.
pub fn cancel() -> ! {
    panic::resume_unwind(Box::new(Cancelled))
}

/// Runs `work`. The error is `None` if it was cancelled.
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, Option<Fault>> {
    CULPRIT.set(None);
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let node = CULPRIT.take().unwrap_or("(between nodes)");
        let cause = Cause::from_text(format_args!("{}", message(&*payload)));
        (!payload.is::<Cancelled>()).then_some(Fault { node, kind: FaultKind::Panicked, cause })
    })
}

fn message(payload: &(dyn Any + Send)) -> &str {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("with a value that is not text")
}
