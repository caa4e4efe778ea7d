//! Tells a node's push to a door of its own flow from any other push, and bounds those pushes.
//!
//! The doors may be waiting for that very node, so it must not wait for room.

use core::cell::Cell;
use std::sync::{Arc, OnceLock};

use crate::core::fault::Fault;

/// Past this many waiting events, or bytes in them, such a push ends the run.
const MOST_EVENTS: usize = 16_000_000;
const MOST_BYTES: usize = 1 << 30;
const TOO_MANY: &str = "the flow's own nodes have filled the doors to their limit of 16,000,000 events or 1 GiB";

std::thread_local! {
    static SERVED: Cell<DoorsId> = const { Cell::new(DoorsId::NONE) };
}

/// Which flow's doors are meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct DoorsId(usize);

/// While it lives, this thread's pushes to some doors do not wait.
#[must_use]
pub struct Serving(DoorsId);

impl DoorsId {
    pub(super) const NONE: Self = Self(0);
    /// A node is running another flow, so the doors of both may be waiting for it.
    const ANY: Self = Self(usize::MAX);

    pub(super) fn of<T>(shared: &Arc<T>) -> Self {
        Self(Arc::as_ptr(shared).addr())
    }

    /// The doors whose flow this thread is firing.
    #[cfg(any(feature = "threads", feature = "tokio"))]
    #[inline]
    pub(super) fn served() -> Self {
        SERVED.get()
    }

    /// Whether this thread is firing the flow of these doors.
    pub(super) fn is_served(self) -> bool {
        [self, Self::ANY].contains(&SERVED.get())
    }

    /// Notes that this thread fires the flow of these doors.
    #[inline]
    pub fn serve(self) -> Serving {
        let outer = SERVED.get();
        let is_nested = outer == Self::ANY || outer != self && ![outer, self].contains(&Self::NONE);
        Serving(SERVED.replace(if is_nested { Self::ANY } else { self }))
    }
}

impl Drop for Serving {
    #[inline]
    fn drop(&mut self) {
        SERVED.set(self.0);
    }
}

/// The fault that ends a run whose nodes push faster than the flow fires.
#[derive(Default)]
pub(super) struct Overflow(OnceLock<Fault>);

impl Overflow {
    /// Whether `door` takes another event while so many wait.
    pub fn admits(&self, door: &'static str, events: usize, bytes: usize) -> bool {
        if events >= MOST_EVENTS || bytes >= MOST_BYTES {
            self.0.get_or_init(|| Fault::fatal(door, crate::cause!(crate::Error::from(TOO_MANY))));
        }
        self.0.get().is_none()
    }

    #[inline]
    pub fn fault(&self) -> Option<Fault> {
        self.0.get().cloned()
    }
}
