//! Times, in a form that no sum of a time and a duration overflows.

/// A number of some unit since 0. The unit is that of `at`, or else the nanosecond.
pub type Time = i128;

/// The watermark of a source that has given nothing.
pub const EARLIEST: Time = Time::MIN;
/// The deadline of what has none.
pub const NEVER: Time = Time::MAX;

/// A type in which a flow has its times.
pub trait TimeType: Copy {
    /// The value that is nearest to `time`.
    fn from_time(time: Time) -> Self;
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl TimeType for $integer {
            #[inline]
            fn from_time(time: Time) -> Self {
                Self::try_from(time).unwrap_or(if time < 0 { Self::MIN } else { Self::MAX })
            }
        }
    )*};
}

integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

#[cfg(feature = "std")]
impl TimeType for std::time::SystemTime {
    fn from_time(time: Time) -> Self {
        let length = core::time::Duration::from_nanos(u64::from_time(time.saturating_abs()));
        let moved = if time < 0 { Self::UNIX_EPOCH.checked_sub(length) } else { Self::UNIX_EPOCH.checked_add(length) };
        moved.unwrap_or(Self::UNIX_EPOCH)
    }
}

/// An integer as a time.
#[inline]
pub fn time_of(time: impl TryInto<Time>) -> Time {
    time.try_into().unwrap_or(NEVER)
}
