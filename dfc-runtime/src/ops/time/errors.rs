use core::fmt;

/// The failure of an event whose time does not fit its source's watermark. The event counts nowhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
#[non_exhaustive]
pub struct Late {
    /// The event's time, in the unit of `at`.
    pub time: i128,
    /// The watermark that it was judged against.
    pub watermark: i128,
}

impl Late {
    /// Whether the event was not behind the watermark, but further past it than `ahead` allows.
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

/// What ends a run in which a window, a batch or the events that wait for a watermark have outgrown their limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OverLimit {
    /// The most entries that the node can hold.
    pub limit: usize,
}

impl fmt::Display for OverLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "it holds more than its limit of {} keys, entries or events", self.limit)
    }
}

impl core::error::Error for OverLimit {}
