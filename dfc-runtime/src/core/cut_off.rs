//! Ends a loop or a splay that is still going some time after a `Stop`.

use crate::core::stop::StopFlag;

/// How long a loop or a splay may go on after a `Stop`. Most end by themselves by then, and lose nothing.
#[cfg(feature = "std")]
pub const GRACE: core::time::Duration = core::time::Duration::from_millis(400);

/// The same in rounds, where there is no clock.
#[cfg(not(feature = "std"))]
const GRACE: u32 = 1 << 16;

/// Watches the `Stop` for one run of a loop, or one firing of a splay.
pub struct CutOff<'s> {
    stop: StopFlag<'s>,
    waited: Waited,
}

/// When the `Stop` was first seen.
#[cfg(feature = "std")]
type Waited = Option<std::time::Instant>;

/// The rounds since then.
#[cfg(not(feature = "std"))]
type Waited = u32;

impl<'s> CutOff<'s> {
    /// For a loop or a splay that starts now.
    #[inline]
    #[must_use]
    pub fn new(stop: StopFlag<'s>) -> Self {
        Self { stop, waited: Waited::default() }
    }

    /// One that watches the same `Stop`, with a grace of its own.
    #[inline]
    pub(crate) fn afresh(&self) -> Self {
        Self::new(self.stop)
    }

    /// Whether the next round must not begin.
    #[inline]
    pub fn is_due(&mut self) -> bool {
        self.is_due_for(false)
    }

    /// The same, with no grace if the work `is_endless`.
    #[inline]
    pub(crate) fn is_due_for(&mut self, is_endless: bool) -> bool {
        if !self.stop.is_set() {
            return false;
        }
        let is_due;
        // The state goes by value, because a pointer to it would keep the caller's loop out of registers.
        (is_due, self.waited) = wait(self.stop, self.waited, is_endless);
        is_due
    }

    /// Whether no further work may begin at all.
    #[inline]
    #[cfg_attr(not(feature = "std"), expect(clippy::unused_self, reason = "only a shared handle can abort"))]
    pub(crate) fn is_aborted(&self) -> bool {
        #[cfg(feature = "std")]
        return self.stop.is_set() && self.stop.is_aborted();
        #[cfg(not(feature = "std"))]
        false
    }

    /// Whether the flow has a `Stop`.
    #[inline]
    pub(crate) fn is_armed(&self) -> bool {
        self.stop.exists()
    }
}

/// Each loop that uses up its grace halves that of the next, so all of them together take no more than twice the first.
#[cfg(feature = "std")]
#[cold]
fn wait(stop: StopFlag<'_>, since: Waited, is_endless: bool) -> (bool, Waited) {
    let since = since.unwrap_or_else(std::time::Instant::now);
    let is_overdue = since.elapsed() > GRACE / (1 << stop.overdue().min(10));
    let is_due = is_overdue || is_endless || stop.is_aborted();
    if is_due {
        stop.note_cut(is_overdue);
    }
    (is_due, Some(since))
}

#[cfg(not(feature = "std"))]
#[cold]
fn wait(_: StopFlag<'_>, rounds: Waited, is_endless: bool) -> (bool, Waited) {
    (is_endless || rounds >= GRACE, rounds + 1)
}
