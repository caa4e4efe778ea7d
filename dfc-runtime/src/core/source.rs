#[cfg(feature = "std")]
use std::time::{Duration, Instant};

/// How many times in a row a source with a handler, or another node without one, may fail before the run gives up.
pub(crate) const FAILURES_IN_A_ROW: u16 = 1000;

/// Whether a source still fires.
pub struct Source {
    live: bool,
    /// Whether its input has ended, and no `Stop` can have been the reason.
    is_done: bool,
    failures_in_a_row: u16,
    /// Whether its last turn gave no event. Only a source that gives way keeps this up to date.
    gave_way: bool,
    /// When it may fire again, if it is waiting while other sources go on.
    #[cfg(feature = "std")]
    retry_at: Option<Instant>,
    /// How far it has run ahead of the other sources of a keyed join.
    #[cfg(feature = "std")]
    pub head_start: HeadStart,
}

/// Where the workers have left a source. One thread lets it miss turns until the others have caught up.
#[cfg(feature = "std")]
#[derive(Clone, Copy, Default)]
pub struct HeadStart {
    /// The round that it has reached.
    #[cfg_attr(not(any(feature = "threads", feature = "persist")), allow(dead_code))]
    pub(crate) round: u64,
    /// How many turns it still has to miss. That is at most `round`.
    pub(crate) periods: u64,
}

#[cfg(feature = "std")]
impl HeadStart {
    /// Whether the source takes this turn.
    #[inline]
    pub fn takes_turn(&mut self) -> bool {
        let takes = self.periods == 0;
        self.periods -= u64::from(!takes);
        takes
    }

    /// That of a feeder, which takes over from its `sources`.
    #[must_use]
    pub fn take<const N: usize>(sources: [&mut Self; N]) -> Self {
        sources.map(core::mem::take).into_iter().min_by_key(|it| it.periods).unwrap_or_default()
    }
}

impl Source {
    /// A source that has not fired.
    #[must_use]
    pub const fn new() -> Self {
        Self {
            live: true,
            is_done: false,
            failures_in_a_row: 0,
            gave_way: false,
            #[cfg(feature = "std")]
            retry_at: None,
            #[cfg(feature = "std")]
            head_start: HeadStart { round: 0, periods: 0 },
        }
    }

    /// Whether it may fire again.
    #[inline]
    #[must_use]
    pub fn is_live(&self) -> bool {
        self.live
    }

    /// Whether it is live, and does not wait between its failures.
    #[inline]
    #[must_use]
    pub fn is_at_speed(&self) -> bool {
        self.live && self.failures_in_a_row < FAILURES_WITHOUT_WAITING
    }

    /// It fires no more.
    #[inline]
    pub fn end(&mut self) {
        self.live = false;
    }

    /// The same in a flow with checkpoints. A `Stop` may wake a source by ending it, so only an earlier end outlasts the run.
    #[inline]
    pub fn end_in_job(&mut self, is_stopped: bool) {
        (self.live, self.is_done) = (false, !is_stopped);
    }

    /// Whether it stays ended after a restart.
    #[must_use]
    pub fn is_done(&self) -> bool {
        self.is_done
    }

    /// It fires no more, because it has failed.
    #[inline]
    pub fn give_up(&mut self) {
        (self.live, self.failures_in_a_row) = (false, FAILURES_IN_A_ROW);
    }

    /// Whether it has ended because of its failures.
    #[inline]
    #[must_use]
    pub fn has_given_up(&self) -> bool {
        self.failures_in_a_row >= FAILURES_IN_A_ROW
    }

    /// Notes whether its turn has given no event.
    #[inline]
    pub fn set_gave_way(&mut self, gave_way: bool) {
        self.gave_way = gave_way;
    }

    /// Whether it is live, and has not given way in its last turn.
    #[inline]
    #[must_use]
    pub fn is_busy(&self) -> bool {
        self.live && !self.gave_way
    }

    /// Notes a firing that did not fail.
    #[inline]
    pub fn succeed(&mut self) {
        self.failures_in_a_row = 0;
    }

    /// Notes a handled failure, and says whether it was one too many. If not, it may first wait for a while.
    #[inline]
    pub fn fail(&mut self) -> bool {
        let is_too_many = self.count_failure();
        #[cfg(feature = "std")]
        if self.live && self.failures_in_a_row > FAILURES_WITHOUT_WAITING {
            std::thread::sleep(back_off(self.failures_in_a_row));
        }
        is_too_many
    }

    /// The same for a source that takes turns with others. It misses its turns instead of holding them up.
    #[inline]
    pub fn fail_among_others(&mut self) -> bool {
        let is_too_many = self.count_failure();
        #[cfg(feature = "std")]
        if self.failures_in_a_row > FAILURES_WITHOUT_WAITING {
            self.retry_at = Some(Instant::now() + back_off(self.failures_in_a_row));
        }
        is_too_many
    }

    #[inline]
    fn count_failure(&mut self) -> bool {
        self.failures_in_a_row += 1;
        self.live = self.failures_in_a_row < FAILURES_IN_A_ROW;
        !self.live
    }

    /// Whether it is live and takes its turn.
    #[inline]
    pub fn is_due(&mut self) -> bool {
        #[cfg(feature = "std")]
        return self.live && {
            self.retry_at.take_if(|at| *at <= Instant::now());
            self.retry_at.is_none()
        };
        #[cfg(not(feature = "std"))]
        self.live
    }

    /// Waits for a moment if none of the sources is due, so that the flow does not spin.
    #[inline]
    #[cfg_attr(not(feature = "std"), expect(unused_variables, reason = "no source ever waits"))]
    pub fn pause_unless(is_any_due: bool) {
        #[cfg(feature = "std")]
        if !is_any_due {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

/// A few bad records in a row are no sign of an outage.
const FAILURES_WITHOUT_WAITING: u16 = 32;

/// The wait grows with the square of the failures, up to 45 ms. So a hundred bad records cost only 15 ms, all the waits
/// add up to 15 s, and a `Stop` or the end of an outage is seen soon.
#[cfg(feature = "std")]
#[cold]
fn back_off(failures: u16) -> Duration {
    Duration::from_nanos(45 * u64::from(failures).pow(2))
}
