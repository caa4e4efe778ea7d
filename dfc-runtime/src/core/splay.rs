#![expect(clippy::inline_always, reason = "LLVM then optimises a splay and its successors as one loop nest")]

use crate::core::cut_off::CutOff;
use crate::core::stop::StopFlag;

/// The output of a splay node, which is a node that emits any number of events each time it fires.
///
/// Each pushed item becomes a separate event. To test such a node without a flow, use [`splay_fn`].
///
/// ```
/// use dfc_runtime::{Splay, splay_fn};
///
/// fn divisors(number: u32, out: &mut impl Splay<u32>) {
///     for divisor in (1..=number).filter(|divisor| number % divisor == 0) {
///         out.push(divisor);
///     }
/// }
///
/// let mut found = Vec::new();
/// divisors(6, &mut splay_fn(|divisor: u32| found.push(divisor)));
/// assert_eq!(found, [1, 2, 3, 6]);
/// ```
pub trait Splay<T> {
    /// Emits one output.
    fn push(&mut self, item: T);

    /// Emits each of `items` in order.
    ///
    /// Returns early if the run ends, or if the iterator is still producing items shortly after a `Stop`.
    #[inline(always)]
    fn extend(&mut self, items: impl IntoIterator<Item = T>) {
        for item in items {
            self.push(item);
        }
    }

    /// Returns `true` if the node should keep pushing, and `false` after a `Stop` or a failure that ended the run.
    ///
    /// Check this in a splay that could otherwise push forever. If it returns `false` because of a `Stop`, the event
    /// that the node is processing counts as dropped.
    ///
    /// ```
    /// fn count_up(out: &mut impl dfc_runtime::Splay<u64>) {
    ///     let mut number = 0;
    ///     while out.goes_on() {
    ///         out.push(number);
    ///         number += 1;
    ///     }
    /// }
    /// ```
    #[inline(always)]
    fn goes_on(&mut self) -> bool {
        true
    }
}

/// Creates a [`Splay`] that calls `each` with every output, for testing a splay node without a flow.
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

/// A [`Splay`] that passes each output to a closure, created by [`splay_fn`].
pub struct SplayFn<F>(F);

impl<T, F: FnMut(T)> Splay<T> for SplayFn<F> {
    #[inline(always)]
    fn push(&mut self, item: T) {
        (self.0)(item);
    }
}

/// The [`Splay`] of a running flow. `each` takes an output through the nodes that follow.
pub struct Pushes<'s, F> {
    each: F,
    cut_off: CutOff<'s>,
    is_halted: bool,
    is_cut: bool,
    /// Whether a `Stop` could have cut it short.
    is_watched: bool,
}

/// Says when the outputs of a firing that wait in a buffer are no longer to be sent on.
pub struct Delivery<'s> {
    cut_off: CutOff<'s>,
    is_watched: bool,
    is_counted: bool,
}

impl Delivery<'_> {
    /// Whether the next output is dropped. A `Stop` treats it as it would have done without the buffer.
    #[inline(always)]
    pub fn is_cut(&mut self) -> bool {
        if self.is_watched { self.cut_off.is_due() } else { self.cut_off.is_aborted() }
    }

    /// What a cut adds to the dropped events: nothing, if the firing itself was cut.
    #[inline]
    #[must_use]
    pub fn dropped(&self) -> u64 {
        u64::from(!self.is_counted)
    }
}

/// What the nodes after a splay give back: nothing or, if one of them can end the run, whether it has.
pub trait Halting {
    /// Whether the run can end at all.
    const CAN_HALT: bool;

    /// Whether it has ended.
    fn is_halted(&self) -> bool;
}

impl Halting for () {
    const CAN_HALT: bool = false;

    #[inline(always)]
    fn is_halted(&self) -> bool {
        false
    }
}

impl Halting for bool {
    const CAN_HALT: bool = true;

    #[inline(always)]
    fn is_halted(&self) -> bool {
        *self
    }
}

/// So few items are not worth a look at the `Stop` for each.
const FEW_ITEMS: usize = 16;

impl<'s> StopFlag<'s> {
    /// The [`Splay`] for one firing, which watches this flag.
    #[inline(always)]
    pub fn splay<F>(self, each: F) -> Pushes<'s, F> {
        Pushes { each, cut_off: CutOff::new(self), is_halted: false, is_cut: false, is_watched: false }
    }
}

impl<'s, F> Pushes<'s, F> {
    /// For outputs that have gone into a buffer.
    #[inline(always)]
    pub fn delivery(&self) -> Delivery<'s> {
        Delivery { cut_off: self.cut_off.afresh(), is_watched: self.is_watched, is_counted: self.is_cut }
    }

    #[inline(always)]
    fn send<T, H: Halting>(&mut self, item: T)
    where
        F: FnMut(T) -> H,
    {
        if !(H::CAN_HALT && self.is_halted) {
            self.is_halted = (self.each)(item).is_halted();
        }
    }

    /// Whether a `Stop` has kept outputs from being sent on.
    #[inline(always)]
    pub fn is_cut(&self) -> bool {
        self.is_cut
    }
}

impl<T, H: Halting, F: FnMut(T) -> H> Splay<T> for Pushes<'_, F> {
    #[inline(always)]
    fn push(&mut self, item: T) {
        if self.cut_off.is_aborted() {
            self.is_cut = true;
        } else {
            self.send(item);
        }
    }

    #[inline(always)]
    fn extend(&mut self, items: impl IntoIterator<Item = T>) {
        let items = items.into_iter();
        let (least, most) = items.size_hint();
        let is_watched = self.cut_off.is_armed() && most.is_none_or(|most| most > FEW_ITEMS);
        self.is_watched |= is_watched;
        // An iterator that knows that it is endless cannot use the time that others get to finish.
        let is_endless = least == usize::MAX;
        for item in items {
            if is_watched && self.cut_off.is_due_for(is_endless) {
                self.is_cut = true;
                break;
            }
            self.send(item);
            if H::CAN_HALT && self.is_halted {
                break;
            }
        }
    }

    #[inline]
    fn goes_on(&mut self) -> bool {
        self.is_watched = true;
        self.is_cut = self.is_cut || self.cut_off.is_due_for(true);
        !(self.is_cut || self.is_halted)
    }
}
