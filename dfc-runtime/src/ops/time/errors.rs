use core::fmt;

/// The error for an event whose timestamp is too late, or too far ahead, for its source's watermark.
///
/// The event is left out of all results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
#[non_exhaustive]
pub struct Late {
    /// The event's timestamp, in the unit of the `at` clause.
    pub time: i128,
    /// The watermark that the timestamp was compared with.
    pub watermark: i128,
}

impl Late {
    /// Returns `true` if the event was not late, but further ahead of the watermark than the `ahead` clause allows.
    #[must_use]
    pub fn is_ahead(&self) -> bool {
        self.time > self.watermark
    }
}

impl fmt::Display for Late {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { time, watermark }, fault) = (self, if self.is_ahead() { "too far ahead" } else { "late" });
        write!(f, "the event at {time} is {fault}: the watermark is {watermark}")
    }
}

impl core::error::Error for Late {}

/// The error that ends a run when a window, a batch or the events waiting for a watermark exceed their size limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OverLimit {
    /// The maximum number of entries that the node can hold.
    pub limit: usize,
}

impl fmt::Display for OverLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "it holds more than its limit of {} keys, entries or events", self.limit)
    }
}

impl core::error::Error for OverLimit {}
