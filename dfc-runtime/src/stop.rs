use core::fmt;
use core::sync::atomic::{AtomicBool, Ordering};
#[cfg(feature = "std")]
use std::{
    boxed::Box,
    mem,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    vec::Vec,
};

/// Ends a run early: sources stop, events under way finish, and `final` nodes fire.
///
/// Make one before the flow, clone it into nodes or other threads, and hand it over with `Flow::set_stop`.
///
/// ```
/// use std::sync::mpsc;
///
/// let stop = dfc_runtime::Stop::new();
/// let (sender, lines) = mpsc::channel::<Option<String>>();
/// stop.on_stop(move || drop(sender.send(None)));
///
/// stop.clone().stop();
/// assert!(stop.is_stopped());
/// assert_eq!(lines.recv(), Ok(None));
/// ```
#[derive(Clone)]
pub struct Stop(Flag);

#[derive(Clone)]
enum Flag {
    Static(&'static AtomicBool),
    #[cfg(feature = "std")]
    Shared(Arc<Shared>),
}

#[cfg(feature = "std")]
#[derive(Default)]
struct Shared {
    stopped: AtomicBool,
    wakers: Mutex<Vec<Waker>>,
}

#[cfg(feature = "std")]
type Waker = Box<dyn FnOnce() + Send>;

impl Stop {
    /// A handle that has not been stopped.
    #[cfg(feature = "std")]
    #[must_use]
    pub fn new() -> Self {
        Self(Flag::Shared(Arc::default()))
    }

    /// A handle that needs no heap. It is stopped when `flag` is true, so an interrupt handler can set the flag.
    #[must_use]
    pub const fn from_static(flag: &'static AtomicBool) -> Self {
        Self(Flag::Static(flag))
    }

    /// Asks the run to end, and calls each callback of [`Stop::on_stop`] once.
    pub fn stop(&self) {
        self.flag().store(true, Ordering::Release);
        #[cfg(feature = "std")]
        if let Flag::Shared(shared) = &self.0 {
            let wakers = mem::take(&mut *shared.wakers());
            for wake in wakers {
                wake();
            }
        }
    }

    /// Whether the run has been asked to end.
    #[must_use]
    pub fn is_stopped(&self) -> bool {
        self.flag().load(Ordering::Acquire)
    }

    /// Calls `wake` when the run is asked to end, or now if it has been. Use it to wake a source that is blocked.
    ///
    /// # Panics
    ///
    /// If the handle came from [`Stop::from_static`], which has nowhere to keep a callback.
    #[cfg(feature = "std")]
    pub fn on_stop(&self, wake: impl FnOnce() + Send + 'static) {
        let Flag::Shared(shared) = &self.0 else {
            panic!("a `Stop` made with `from_static` takes no callback; use `Stop::new`");
        };
        // `stop` sets the flag before it takes the lock, so one side or the other makes the call.
        let mut wakers = shared.wakers();
        if self.is_stopped() {
            drop(wakers);
            wake();
        } else {
            wakers.push(Box::new(wake));
        }
    }

    #[inline]
    fn flag(&self) -> &AtomicBool {
        match &self.0 {
            Flag::Static(flag) => flag,
            #[cfg(feature = "std")]
            Flag::Shared(shared) => &shared.stopped,
        }
    }
}

#[cfg(feature = "std")]
impl Shared {
    fn wakers(&self) -> MutexGuard<'_, Vec<Waker>> {
        self.wakers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(feature = "std")]
impl Default for Stop {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stop").field("stopped", &self.is_stopped()).finish()
    }
}

/// What a running flow reads of its [`Stop`], if it has one.
#[derive(Clone, Copy)]
pub struct StopFlag<'s>(Option<&'s AtomicBool>);

impl<'s> StopFlag<'s> {
    /// The flag of `stop`.
    #[inline]
    #[must_use]
    pub fn of(stop: Option<&'s Stop>) -> Self {
        Self(stop.map(Stop::flag))
    }

    /// Whether sources must stop.
    #[inline]
    #[must_use]
    pub fn is_set(self) -> bool {
        self.0.is_some_and(|flag| flag.load(Ordering::Relaxed))
    }
}
