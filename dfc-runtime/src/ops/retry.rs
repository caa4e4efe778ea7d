//! `handle error N retry`.

use core::time::Duration;

use crate::StopFlag;
use crate::core::word::Word;

const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// How often a wait looks at the `Stop`.
#[cfg(feature = "std")]
pub const STOP_POLL: Duration = Duration::from_millis(50);

/// The retries of one node: at most `MOST` for a firing, the first of which comes after `WAIT` nanoseconds.
pub struct Retries<const MOST: u64, const WAIT: u64>(Word);

/// The retries of one firing.
pub struct Attempts<'r> {
    total: &'r Word,
    left: u64,
    wait: Duration,
}

impl<const MOST: u64, const WAIT: u64> Retries<MOST, WAIT> {
    /// None so far.
    #[must_use]
    pub const fn new() -> Self {
        Self(Word::new(0))
    }

    /// How many there have been.
    #[must_use]
    pub fn count(&self) -> u64 {
        self.0.get()
    }

    /// For a firing that begins now.
    #[inline]
    #[must_use]
    pub fn attempts(&self) -> Attempts<'_> {
        Attempts { total: &self.0, left: MOST, wait: Duration::from_nanos(WAIT) }
    }
}

impl Attempts<'_> {
    /// The wait before the next attempt, if one is left. It is between half of its full length and all of it, so that
    /// firings which fail together do not all come back together.
    fn next_wait(&mut self) -> Option<Duration> {
        self.left = self.left.checked_sub(1)?;
        let wait = self.wait;
        // A first wait that is longer than the cap stays as it is written.
        self.wait = wait.saturating_mul(2).min(LONGEST_WAIT.max(wait));
        #[cfg(feature = "std")]
        let wait = {
            let random = core::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ()).to_le_bytes()[0];
            wait.saturating_sub(wait / 512 * u32::from(random))
        };
        Some(wait)
    }

    fn begin_unless(&self, stop: StopFlag<'_>) -> bool {
        let is_stopped = stop.is_set();
        #[cfg(feature = "std")]
        is_stopped.then(|| stop.note_cut_retry());
        self.total.update(|total| total + u64::from(!is_stopped));
        !is_stopped
    }

    /// Waits for the next attempt, and says whether there is one.
    #[cold]
    #[cfg_attr(not(feature = "std"), expect(unused_variables, reason = "a wait needs `std`"))]
    pub fn again(&mut self, stop: StopFlag<'_>) -> bool {
        let Some(wait) = self.next_wait() else { return false };
        #[cfg(feature = "std")]
        sleep_unless_stopped(wait, stop);
        self.begin_unless(stop)
    }

    /// The same on a task.
    #[cfg(feature = "tokio")]
    pub async fn again_on_task(&mut self, stop: StopFlag<'_>) -> bool {
        let Some(mut wait) = self.next_wait() else { return false };
        while !wait.is_zero() && !stop.is_set() {
            let part = if stop.exists() { wait.min(STOP_POLL) } else { wait };
            tokio::time::sleep(part).await;
            wait = wait.saturating_sub(part);
        }
        tokio::task::coop::consume_budget().await;
        self.begin_unless(stop)
    }
}

#[cfg(feature = "std")]
fn sleep_unless_stopped(mut wait: Duration, stop: StopFlag<'_>) {
    while !wait.is_zero() && !stop.is_set() {
        std::thread::sleep(wait.min(STOP_POLL));
        wait = wait.saturating_sub(STOP_POLL);
    }
}

#[cfg(all(test, feature = "std"))]
mod tests {
    use super::Retries;

    #[test]
    fn each_wait_is_at_least_half_of_a_length_that_doubles_up_to_the_cap() {
        let retries = Retries::<12, 100_000_000>::new();
        let mut attempts = retries.attempts();
        let waits: std::vec::Vec<u128> = core::iter::from_fn(|| Some(attempts.next_wait()?.as_millis())).collect();
        let lengths = (0..12).map(|doublings| (100 << doublings).min(30_000));
        assert_eq!(waits.len(), 12);
        assert!(
            waits.iter().zip(lengths.clone()).all(|(wait, length)| (length / 2..=length).contains(wait)),
            "{waits:?}"
        );
        assert!(!waits.into_iter().eq(lengths));
    }
}
