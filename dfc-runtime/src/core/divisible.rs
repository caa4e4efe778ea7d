use crate::StopFlag;

/// The state of a `divisible` source: input that can be split into pieces for worker threads to read in parallel.
///
/// Workers take pieces one at a time. A worker then calls the source's body once, with the piece as its state. That
/// call must return all the events in the piece, exactly as the undivided input would have produced them. It may return
/// an empty block or `None`.
///
/// ```
/// use dfc_runtime::{Divisible, StopFlag};
///
/// struct Numbers(std::ops::Range<u64>);
///
/// impl Divisible for Numbers {
///     fn take_piece(&mut self, firings: u64, _: StopFlag<'_>) -> Option<(Self, u64)> {
///         let (start, count) = (self.0.start, firings.min(self.0.end - self.0.start));
///         self.0.start += count;
///         (count > 0).then_some((Self(start..start + count), count))
///     }
/// }
///
/// let mut numbers = Numbers(0..10);
/// let (piece, count) = numbers.take_piece(4, StopFlag::NONE).unwrap();
/// assert_eq!((piece.0, count), (0..4, 4));
/// assert_eq!(numbers.0, 4..10);
/// ```
pub trait Divisible: Sized {
    /// Splits enough input for about `firings` events off the front.
    ///
    /// Returns the piece and an estimate of how many events it holds, or `None` to end the source.
    ///
    /// Block only when no input is available, and stop waiting once `stop` is set. If the source [must give
    /// way](StopFlag::must_give_way), return an empty piece. If reading fails, store the error in a piece, so that the
    /// source's body reports it.
    ///
    /// Between two calls, the flow may also fire the source on the remaining, undivided state.
    fn take_piece(&mut self, firings: u64, stop: StopFlag<'_>) -> Option<(Self, u64)>;
}

impl<T> Divisible for core::slice::Iter<'_, T> {
    fn take_piece(&mut self, firings: u64, _: StopFlag<'_>) -> Option<(Self, u64)> {
        let (piece, rest) = self.as_slice().split_at(self.len().min(firings.try_into().unwrap_or(usize::MAX)));
        *self = rest.iter();
        (!piece.is_empty()).then(|| (piece.iter(), piece.len() as u64))
    }
}
