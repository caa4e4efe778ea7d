#![expect(clippy::inline_always, reason = "LLVM then optimises a splay and its successors as one loop nest")]

/// Where a splay node puts its outputs. Each one becomes an event of its own.
pub trait Splay<T> {
    /// Sends one output on.
    fn push(&mut self, item: T);

    /// Sends each of `items` on, in order.
    #[inline(always)]
    fn extend(&mut self, items: impl IntoIterator<Item = T>) {
        for item in items {
            self.push(item);
        }
    }
}

/// A [`Splay`] that calls `each` for every output. Use it to test a splay node on its own.
///
/// ```
/// use dfc_runtime::{Splay, splay_fn};
///
/// fn words(line: &str, out: &mut impl for<'x> Splay<&'x str>) {
///     out.extend(line.split(' '));
/// }
///
/// let mut lengths = Vec::new();
/// words("a bc", &mut splay_fn(|word: &str| lengths.push(word.len())));
/// assert_eq!(lengths, [1, 2]);
/// ```
#[inline(always)]
pub fn splay_fn<F>(each: F) -> SplayFn<F> {
    SplayFn(each)
}

/// The result of [`splay_fn`].
pub struct SplayFn<F>(F);

impl<T, F: FnMut(T)> Splay<T> for SplayFn<F> {
    #[inline(always)]
    fn push(&mut self, item: T) {
        (self.0)(item);
    }
}
