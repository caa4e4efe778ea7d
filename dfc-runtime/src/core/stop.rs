use core::fmt;
use core::sync::atomic::{AtomicBool, Ordering};
use core::time::Duration;
#[cfg(feature = "std")]
use std::{
    boxed::Box,
    mem,
    sync::{Arc, Mutex, MutexGuard, atomic::AtomicU32},
    vec::Vec,
};

use super::alarm::Alarm;

/// A handle for ending a run early.
///
/// After [`stop`](Self::stop), the sources stop firing, the events in flight finish, and the `final` nodes fire. A loop
/// or a splay that is still running 0.4 s later is cut off, and its event counts as dropped.
///
/// Create the handle before the flow, give clones to the nodes or threads that need it, and pass one clone to
/// `Flow::set_stop`.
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
    /// What a flow keeps for its `final` nodes after a stop. Only an abort counts.
    #[cfg(feature = "std")]
    Spent(Arc<Shared>),
}

#[cfg(feature = "std")]
#[derive(Default)]
struct Shared {
    stopped: AtomicBool,
    aborted: AtomicBool,
    /// Whether any loop or splay has been cut off, and how many of those had used up their grace.
    has_cut: AtomicBool,
    overdue: AtomicU32,
    /// Whether a firing has gone without a retry that it had left.
    has_cut_retry: AtomicBool,
    wakers: Mutex<Vec<Waker>>,
}

#[cfg(feature = "std")]
type Waker = Box<dyn FnOnce() + Send>;

impl Stop {
    /// Creates a handle in the running (not stopped) state.
    #[cfg(feature = "std")]
    #[must_use]
    pub fn new() -> Self {
        Self(Flag::Shared(Arc::default()))
    }

    /// Creates a handle from a static flag, without allocating.
    ///
    /// The handle is stopped whenever `flag` is `true`, so an interrupt handler can end the run by setting the flag.
    #[must_use]
    pub const fn from_static(flag: &'static AtomicBool) -> Self {
        Self(Flag::Static(flag))
    }

    /// Asks the run to end, and calls each callback registered with [`Stop::on_stop`] once.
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

    /// Ends the run as [`Stop::stop`] does, but also discards the work that has not started.
    ///
    /// The run is then incomplete, so its `final` nodes do not fire.
    ///
    /// # Panics
    ///
    /// Panics if the handle came from [`Stop::from_static`], whose single flag cannot record an abort.
    #[cfg(feature = "std")]
    pub fn abort(&self) {
        let shared = self.shared().expect("a `Stop` made with `from_static` cannot abort; use `Stop::new`");
        shared.aborted.store(true, Ordering::Release);
        self.stop();
    }

    /// Returns `true` if [`Stop::abort`] has been called.
    #[inline]
    #[must_use]
    pub fn is_aborted(&self) -> bool {
        #[cfg(feature = "std")]
        return self.shared().is_some_and(|shared| shared.aborted.load(Ordering::Acquire));
        #[cfg(not(feature = "std"))]
        false
    }

    /// Returns `true` if the run has been asked to end.
    #[must_use]
    pub fn is_stopped(&self) -> bool {
        self.flag().load(Ordering::Acquire)
    }

    /// Registers a callback to be called when the run is asked to end.
    ///
    /// If the handle is already stopped, `wake` is called immediately. Use this to wake a source that is blocked.
    ///
    /// # Panics
    ///
    /// Panics if the handle came from [`Stop::from_static`], which cannot store a callback.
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
            #[cfg(feature = "std")]
            Flag::Spent(shared) => &shared.aborted,
        }
    }
}

#[cfg(feature = "std")]
impl Stop {
    #[inline]
    fn shared(&self) -> Option<&Arc<Shared>> {
        match &self.0 {
            Flag::Static(_) => None,
            Flag::Shared(shared) | Flag::Spent(shared) => Some(shared),
        }
    }

    /// The handle that `final` nodes watch. A stop that has come already does not count for them.
    pub(crate) fn for_final_nodes(&self) -> Option<Self> {
        let shared = self.shared()?.clone();
        Some(Self(if self.is_stopped() || matches!(self.0, Flag::Spent(_)) {
            Flag::Spent(shared)
        } else {
            Flag::Shared(shared)
        }))
    }

    /// Whether it has kept some event from going through the flow as it otherwise would.
    #[cfg(feature = "persist")]
    pub(crate) fn has_left_work_undone(&self) -> bool {
        let has_cut =
            |shared: &Arc<Shared>| [&shared.has_cut, &shared.has_cut_retry].iter().any(|it| it.load(Ordering::Relaxed));
        self.is_aborted() || self.shared().is_some_and(has_cut)
    }

    /// For a handle from [`Self::for_final_nodes`]: whether it has left their work unfinished.
    pub(crate) fn has_cut_final_nodes(&self) -> bool {
        self.is_aborted()
            || self.is_stopped() && self.shared().is_some_and(|shared| shared.has_cut.load(Ordering::Relaxed))
    }
}

/// A static flag cannot record a cut, so `final` nodes do not watch it.
#[cfg(not(feature = "std"))]
#[expect(clippy::unused_self, reason = "the signatures with `std`")]
impl Stop {
    pub(crate) fn for_final_nodes(&self) -> Option<Self> {
        None
    }

    pub(crate) fn has_cut_final_nodes(&self) -> bool {
        false
    }
}

#[cfg(feature = "std")]
impl Shared {
    fn wakers(&self) -> MutexGuard<'_, Vec<Waker>> {
        crate::core::poison::lock(&self.wakers)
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

/// A read-only view of a flow's [`Stop`], which tells a source when to stop waiting for input.
///
/// A source receives it by listing `stop: StopFlag` among its inputs. If the flow has no `Stop`, the flag is never set.
///
/// ```
/// use dfc_runtime::{Stop, StopFlag};
///
/// let stop = Stop::new();
/// let flag = StopFlag::of(Some(&stop));
/// let (_sender, inbox) = std::sync::mpsc::channel::<String>();
///
/// // A source waits for no longer than `patience`, and then checks the flag.
/// assert!(inbox.recv_timeout(flag.patience()).is_err());
/// assert!(!flag.is_set());
/// stop.stop();
/// assert!(flag.is_set());
/// ```
//
// It does not point to the handle, which is part of the flow: that would keep the flow's loop out of registers.
#[derive(Clone, Copy)]
pub struct StopFlag<'s> {
    flag: Option<&'s AtomicBool>,
    #[cfg(feature = "std")]
    shared: Option<&'s Shared>,
    /// Set for a source that has to give way. It may wait for so many milliseconds, but not past the alarm.
    #[cfg(feature = "std")]
    patience: Option<u32>,
    #[cfg(feature = "std")]
    alarm: Option<&'s Alarm>,
    #[cfg(feature = "std")]
    is_on_task: bool,
}

/// What else is waiting for a source's thread, besides the alarm.
#[derive(Clone, Copy)]
pub enum Rivals {
    /// Nothing.
    None,
    /// Nothing but the next checkpoint.
    Checkpoint,
    /// Sources that have had nothing to give, or doors.
    Idle,
    /// Sources that have input.
    Busy,
}

/// How long a source may wait if only a `Stop` could need its thread, and if an idle rival could.
const STOP_POLL_MILLISECONDS: u32 = 20;
#[cfg(feature = "std")]
const RIVAL_POLL_MILLISECONDS: u32 = 5;

impl<'s> StopFlag<'s> {
    /// A flag that is never set, for work that no `Stop` should interrupt.
    pub const NONE: Self = Self {
        flag: None,
        #[cfg(feature = "std")]
        shared: None,
        #[cfg(feature = "std")]
        patience: None,
        #[cfg(feature = "std")]
        alarm: None,
        #[cfg(feature = "std")]
        is_on_task: false,
    };

    /// Returns the flag of `stop`, or a flag that is never set if `stop` is `None`.
    #[inline]
    #[must_use]
    #[cfg_attr(not(feature = "std"), expect(clippy::needless_update, reason = "the other fields need `std`"))]
    pub fn of(stop: Option<&'s Stop>) -> Self {
        Self {
            flag: stop.map(Stop::flag),
            #[cfg(feature = "std")]
            shared: stop.and_then(|stop| stop.shared().map(|shared| &**shared)),
            ..Self::NONE
        }
    }

    /// Returns how long the source may block while it waits for input.
    ///
    /// If no input arrives in that time, the source should *give way*: a `block` source returns an empty block, and a
    /// splay returns `Some(())` without pushing. Timers and other sources can then run.
    #[must_use]
    pub fn patience(self) -> Duration {
        let most = if self.exists() { STOP_POLL_MILLISECONDS } else { u32::MAX };
        #[cfg(feature = "std")]
        let most = most.min(self.patience.unwrap_or(most));
        let most = Duration::from_millis(most.into());
        #[cfg(feature = "std")]
        let most = self.alarm.map_or(most, |alarm| alarm.patience(most));
        most
    }

    /// Returns `true` if a timer or another source needs this source's thread.
    ///
    /// The source must then not block for longer than [`patience`](Self::patience).
    #[must_use]
    pub fn must_give_way(self) -> bool {
        #[cfg(feature = "std")]
        return self.patience.is_some();
        #[cfg(not(feature = "std"))]
        true
    }

    #[doc(hidden)]
    #[inline]
    #[must_use]
    #[cfg_attr(not(feature = "std"), expect(unused_variables, reason = "no source can sleep"))]
    pub fn giving_way(self, alarm: Option<&'s Alarm>, rivals: Rivals) -> Self {
        #[cfg(feature = "std")]
        let patience = Some(match rivals {
            Rivals::None => u32::MAX,
            Rivals::Checkpoint => STOP_POLL_MILLISECONDS,
            Rivals::Idle => RIVAL_POLL_MILLISECONDS,
            Rivals::Busy => 0,
        });
        #[cfg(feature = "std")]
        return Self { patience, alarm, ..self };
        #[cfg(not(feature = "std"))]
        self
    }

    /// Returns `true` if the run has been asked to end, so that sources must stop.
    #[inline]
    #[must_use]
    pub fn is_set(self) -> bool {
        self.flag.is_some_and(|flag| flag.load(Ordering::Relaxed))
    }

    /// Returns `true` if the flow has a `Stop` that could set this flag.
    #[inline]
    #[must_use]
    pub fn exists(self) -> bool {
        self.flag.is_some()
    }
}

#[cfg(feature = "std")]
impl StopFlag<'_> {
    #[doc(hidden)]
    #[inline]
    #[must_use]
    pub fn on_task(self) -> Self {
        Self { patience: Some(0), is_on_task: true, ..self }
    }

    /// Returns `true` if the source runs in an async flow, where even a read from disk delays other tasks.
    #[must_use]
    pub fn is_on_task(self) -> bool {
        self.is_on_task
    }

    /// Whether an async loop ends here, in place of its next round.
    #[doc(hidden)]
    #[inline]
    #[must_use]
    pub fn ends_loop(self) -> bool {
        let is_set = self.is_set();
        if is_set {
            self.note_cut(false);
        }
        is_set
    }

    pub(crate) fn is_aborted(self) -> bool {
        self.shared.is_some_and(|shared| shared.aborted.load(Ordering::Acquire))
    }

    /// How many loops and splays have used up their grace.
    pub(crate) fn overdue(self) -> u32 {
        self.shared.map_or(0, |shared| shared.overdue.load(Ordering::Relaxed))
    }

    pub(crate) fn note_cut_retry(self) {
        self.shared.into_iter().for_each(|shared| shared.has_cut_retry.store(true, Ordering::Relaxed));
    }

    pub(crate) fn note_cut(self, is_overdue: bool) {
        if let Some(shared) = self.shared {
            shared.has_cut.store(true, Ordering::Relaxed);
            shared.overdue.fetch_add(is_overdue.into(), Ordering::Relaxed);
        }
    }
}
