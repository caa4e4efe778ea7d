use crate::StopFlag;

/// The state of a `divisible` source, whose input all workers can go through at once.
///
/// One worker at a time takes a piece. The source's body is then called once, with that piece as its state. Its block must
/// give all that the piece has, as the whole would have given it. It may be empty, or `None`.
///
/// ```
/// struct Numbers(std::ops::Range<u64>);
///
/// impl dfc_runtime::Divisible for Numbers {
///     fn take_piece(&mut self, firings: u64, _: dfc_runtime::StopFlag<'_>) -> Option<(Self, u64)> {
///         let (start, count) = (self.0.start, firings.min(self.0.end - self.0.start));
///         self.0.start += count;
///         (count > 0).then_some((Self(start..start + count), count))
///     }
/// }
/// ```
pub trait Divisible: Sized {
    /// Takes the input for about so many `firings` off the front, and says for about how many it is. `None` ends the source.
    ///
    /// It waits only if it has nothing to give, and then no longer than until `stop` is set. If it has to
    /// [give way](StopFlag::must_give_way), it gives an empty piece. A failure goes into a piece, for the source to give.
    /// The source may also fire on the whole between two calls.
    fn take_piece(&mut self, firings: u64, stop: StopFlag<'_>) -> Option<(Self, u64)>;
}

impl<T> Divisible for core::slice::Iter<'_, T> {
    fn take_piece(&mut self, firings: u64, _: StopFlag<'_>) -> Option<(Self, u64)> {
        let (piece, rest) = self.as_slice().split_at(self.len().min(firings.try_into().unwrap_or(usize::MAX)));
        *self = rest.iter();
        (!piece.is_empty()).then(|| (piece.iter(), piece.len() as u64))
    }
}
