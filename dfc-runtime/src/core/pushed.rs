//! The outputs of a splay that go on only after its call: it may be tried again, or it is async.

use alloc::vec::Vec;

use super::splay::{Pushes, Splay};
use super::stop::StopFlag;

/// What one attempt of a splay has pushed.
pub struct Pushed<T> {
    items: Vec<T>,
    is_cut: bool,
}

impl<T> Pushed<T> {
    /// Nothing.
    #[must_use]
    pub const fn new() -> Self {
        Self { items: Vec::new(), is_cut: false }
    }

    /// Forgets any earlier attempt, and gives the `out` of the next.
    pub fn attempt<'a>(&'a mut self, stop: StopFlag<'a>) -> Attempt<'a, impl FnMut(T)> {
        let Self { items, is_cut } = self;
        items.clear();
        Attempt { pushes: stop.splay(|item| items.push(item)), is_cut }
    }

    /// Sends the outputs on.
    pub fn replay(self, out: &mut impl Splay<T>) {
        out.extend(self.items);
        if self.is_cut {
            // That makes `out` see the `Stop` too, and count the event as dropped.
            out.goes_on();
        }
    }
}

/// The `out` of one attempt.
pub struct Attempt<'a, F> {
    pushes: Pushes<'a, F>,
    is_cut: &'a mut bool,
}

impl<F> Drop for Attempt<'_, F> {
    fn drop(&mut self) {
        *self.is_cut = self.pushes.is_cut();
    }
}

impl<T, F: FnMut(T)> Splay<T> for Attempt<'_, F> {
    #[inline]
    fn push(&mut self, item: T) {
        self.pushes.push(item);
    }

    #[inline]
    fn extend(&mut self, items: impl IntoIterator<Item = T>) {
        self.pushes.extend(items);
    }

    fn goes_on(&mut self) -> bool {
        Splay::<T>::goes_on(&mut self.pushes)
    }
}
