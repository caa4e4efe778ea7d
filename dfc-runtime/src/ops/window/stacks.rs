//! A queue that knows the merge of all its parts, with a constant number of merges for each on average.

use alloc::collections::VecDeque;

/// `merge` takes a later part into an earlier one, in every method.
#[derive(Default)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct Stacks<T> {
    /// Each of the first `front` has been merged with all the later ones among those.
    parts: VecDeque<T>,
    front: usize,
    /// The merge of the others.
    back: T,
}

impl<T: Default> Stacks<T> {
    #[inline]
    pub fn oldest(&self) -> Option<&T> {
        self.parts.front()
    }

    #[inline]
    pub fn push(&mut self, part: T, merge: impl Fn(&mut T, &T)) {
        merge(&mut self.back, &part);
        self.parts.push_back(part);
    }

    pub fn pop(&mut self, merge: impl Fn(&mut T, &T)) {
        self.parts.pop_front();
        if self.front == 0 {
            let parts = self.parts.make_contiguous();
            for index in (1..parts.len()).rev() {
                let (earlier, later) = parts.split_at_mut(index);
                merge(&mut earlier[index - 1], &later[0]);
            }
            (self.front, self.back) = (parts.len(), T::default());
        } else {
            self.front -= 1;
        }
    }

    #[inline]
    pub fn merged(&self, merge: impl Fn(&mut T, &T)) -> T {
        let mut all = T::default();
        self.parts
            .front()
            .filter(|_| self.front > 0)
            .into_iter()
            .chain([&self.back])
            .for_each(|it| merge(&mut all, it));
        all
    }
}
