//! Tells a node's push to a door of its own flow from any other push, and bounds those pushes.
//!
//! The doors may be waiting for that very node, so it must not wait for room.

use core::cell::RefCell;
use core::mem::{self, ManuallyDrop};
use std::sync::{Arc, OnceLock};

use crate::core::fault::Fault;

/// Past this many waiting events, or bytes in them, such a push ends the run.
const MOST_EVENTS: usize = 16_000_000;
const MOST_BYTES: usize = 1 << 30;
const TOO_MANY: &str = "the flow's own nodes have filled the doors to their limit of 16,000,000 events or 1 GiB";

std::thread_local! {
    /// It is empty again when the thread ends. With no destructor, those of other thread-local values can still push.
    static SERVED: RefCell<ManuallyDrop<Served>> = const { RefCell::new(ManuallyDrop::new(Served::NOTHING)) };
}

/// Which flow's doors are meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct DoorsId(usize);

/// The doors that may be waiting for a thread: those of the flow that it fires, and of each flow whose node runs that one.
#[derive(Clone)]
pub(super) struct Served {
    innermost: DoorsId,
    outer: Option<Arc<Self>>,
}

/// While it lives, this thread's pushes to some doors do not wait.
#[must_use]
pub struct Serving(Served);

impl DoorsId {
    pub(super) const NONE: Self = Self(0);

    pub(super) fn of<T>(shared: &Arc<T>) -> Self {
        Self(Arc::as_ptr(shared).addr())
    }

    /// Whether these doors may be waiting for this thread.
    pub(super) fn is_served(self) -> bool {
        SERVED.with_borrow(|served| {
            core::iter::successors(Some(&**served), |it| it.outer.as_deref()).any(|it| it.innermost == self)
        })
    }

    /// Notes that this thread fires the flow of these doors.
    #[inline]
    pub fn serve(self) -> Serving {
        let Served { innermost, outer } = Served::by_this_thread();
        let is_nested = ![self, Self::NONE].contains(&innermost);
        let outer = if is_nested { Some(Arc::new(Served { innermost, outer })) } else { outer };
        Served { innermost: self, outer }.enter()
    }
}

impl Served {
    const NOTHING: Self = Self { innermost: DoorsId::NONE, outer: None };

    #[inline]
    pub fn by_this_thread() -> Self {
        SERVED.with_borrow(|served| Self::clone(served))
    }

    /// Notes that this thread works for the one that serves these doors.
    #[cfg(feature = "threads")]
    pub fn serve(&self) -> Serving {
        self.clone().enter()
    }

    /// The same, for work that the innermost doors do not wait for.
    #[cfg(feature = "threads")]
    pub fn serve_outer(&self) -> Serving {
        Self { innermost: DoorsId::NONE, outer: self.outer.clone() }.enter()
    }

    #[inline]
    fn enter(mut self) -> Serving {
        self.swap_with_current();
        Serving(self)
    }

    #[inline]
    fn swap_with_current(&mut self) {
        SERVED.with_borrow_mut(|served| mem::swap(&mut **served, self));
    }
}

impl Drop for Serving {
    #[inline]
    fn drop(&mut self) {
        self.0.swap_with_current();
    }
}

/// The bytes that an event counts for. They are capped, so that no sum overflows whatever a `HeapSize` says.
pub(super) fn size_of_event<T>(heap_bytes: usize) -> usize {
    heap_bytes.saturating_add(size_of::<T>()).min(MOST_BYTES)
}

/// The fault that ends a run whose nodes push faster than the flow fires.
#[derive(Default)]
pub(super) struct Overflow(OnceLock<Fault>);

impl Overflow {
    /// Whether `door` takes another event while so many wait.
    pub fn admits(&self, door: &'static str, events: usize, bytes: u64) -> bool {
        if events >= MOST_EVENTS || bytes >= MOST_BYTES as u64 {
            self.0.get_or_init(|| Fault::fatal(door, crate::cause!(crate::Error::from(TOO_MANY))));
        }
        self.0.get().is_none()
    }

    #[inline]
    pub fn fault(&self) -> Option<Fault> {
        self.0.get().cloned()
    }
}
