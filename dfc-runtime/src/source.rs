/// How many times in a row a source with a handler may fail before it stops.
pub(crate) const FAILURES_IN_A_ROW: u32 = 1000;

/// Whether a source still fires.
pub struct Source {
    live: bool,
    failures_in_a_row: u32,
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

    /// Notes a handled failure, and says whether it was one too many.
    #[inline]
    pub fn fail(&mut self) -> bool {
        self.failures_in_a_row += 1;
        self.live = self.failures_in_a_row < FAILURES_IN_A_ROW;
        !self.live
    }
}
