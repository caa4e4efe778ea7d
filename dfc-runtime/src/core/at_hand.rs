//! Finds out whether a source's state is input that is all there, so that waiting for the source cannot take long.

/// A state that knows whether it may have to wait for more input.
pub trait AtHand {
    /// Whether it never has to.
    fn is_at_hand(&self) -> bool;
}

/// Takes a `&` to a state, and says whether that is known to be [`AtHand`].
///
/// rustc tries an inherent method before that of a trait.
#[doc(hidden)]
#[macro_export]
macro_rules! is_at_hand {
    ($state:expr) => {{
        #[allow(unused_imports)]
        use $crate::internal::MayWait as _;
        $crate::internal::SourceState($state).is_at_hand()
    }};
}

/// What [`is_at_hand!`] asks.
pub struct SourceState<'s, T>(pub &'s T);

impl<T: AtHand> SourceState<'_, T> {
    /// What the state says.
    #[must_use]
    pub fn is_at_hand(&self) -> bool {
        self.0.is_at_hand()
    }
}

/// The answer for any other state.
pub trait MayWait {
    /// Never.
    fn is_at_hand(&self) -> bool {
        false
    }
}

impl<T> MayWait for SourceState<'_, T> {}

#[cfg(feature = "std")]
impl AtHand for std::fs::File {
    fn is_at_hand(&self) -> bool {
        self.metadata().is_ok_and(|it| it.is_file())
    }
}

#[cfg(feature = "std")]
impl<R: AtHand> AtHand for std::io::BufReader<R> {
    fn is_at_hand(&self) -> bool {
        self.get_ref().is_at_hand()
    }
}
