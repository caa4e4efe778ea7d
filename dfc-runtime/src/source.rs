/// How many times in a row a source with a handler, or another node without one, may fail before the run gives up.
pub(crate) const FAILURES_IN_A_ROW: u16 = 1000;

/// Whether a source still fires.
pub struct Source {
    live: bool,
    failures_in_a_row: u16,
}

impl Source {
    /// A source that has not fired.
    #[must_use]
    pub const fn new() -> Self {
        Self { live: true, failures_in_a_row: 0 }
    }

    /// Whether it may fire again.
    #[inline]
    #[must_use]
    pub fn is_live(&self) -> bool {
        self.live
    }

    /// It fires no more.
    #[inline]
    pub fn end(&mut self) {
        self.live = false;
    }

    /// Notes a firing that did not fail.
    #[inline]
    pub fn succeed(&mut self) {
        self.failures_in_a_row = 0;
    }

    /// Notes a handled failure, and says whether it was one too many. If not, it may first wait for a while.
    #[inline]
    pub fn fail(&mut self) -> bool {
        self.failures_in_a_row += 1;
        self.live = self.failures_in_a_row < FAILURES_IN_A_ROW;
        #[cfg(feature = "std")]
        if self.live && self.failures_in_a_row > FAILURES_WITHOUT_WAITING {
            back_off(self.failures_in_a_row);
        }
        !self.live
    }
}

/// A few bad records in a row are no sign of an outage.
#[cfg(feature = "std")]
const FAILURES_WITHOUT_WAITING: u16 = 32;

/// The wait grows with the square of the failures, up to 45 ms. So a hundred bad records cost only 15 ms, all the waits
/// add up to 15 s, and a `Stop` or the end of an outage is seen soon.
#[cfg(feature = "std")]
#[cold]
fn back_off(failures: u16) {
    std::thread::sleep(core::time::Duration::from_nanos(45 * u64::from(failures).pow(2)));
}
