//! Fires a filter for many windows at once.
#![expect(clippy::inline_always, reason = "only what is inlined into a copy is compiled for its width")]
#![expect(unsafe_code, reason = "docs/performance.md has the gain, under \"Vectors\"")]

use crate::core::queue::Window;
use crate::exec::vectors::wide::at_full_width;

/// The outputs of up to `N` firings of a node that has no state and takes a window.
pub struct Ahead<T, const N: usize> {
    outputs: heapless::Vec<T, N>,
    firings: usize,
}

impl<T: Copy, const N: usize> Ahead<T, N> {
    /// For this many firings in all.
    #[inline]
    #[must_use]
    pub fn new(firings: usize) -> Self {
        Self { outputs: heapless::Vec::new(), firings }
    }

    /// Fires `node` for the next windows, in a loop with no tests, which can vectorise across firings.
    #[inline(always)]
    pub fn fire<E, const CAPACITY: usize, const SIZE: usize, const STEP: usize>(
        &mut self,
        queue: &mut Window<E, CAPACITY, SIZE, STEP>,
        node: impl Fn(&[E; SIZE]) -> T,
    ) -> Option<&[T]> {
        let count = self.firings.min(N);
        let elements = &queue.advance(count)[..count.checked_sub(1)?.saturating_mul(STEP).saturating_add(SIZE)];
        self.firings -= count;
        self.outputs.clear();
        at_full_width(
            &mut self.outputs.spare_capacity_mut()[..count],
            #[inline(always)]
            |outputs| {
                for (index, output) in outputs.iter_mut().enumerate() {
                    // SAFETY: `index` is below `count`, and `elements` ends with the last of that many windows.
                    output.write(node(unsafe { &*elements.as_ptr().add(index * STEP).cast() }));
                }
            },
        );
        // SAFETY: the loop has written them.
        unsafe { self.outputs.set_len(count) };
        Some(&self.outputs)
    }
}

#[cfg(test)]
mod tests {
    extern crate std;

    use std::vec::Vec;

    use super::{Ahead, Window};
    use crate::core::queue::Queue;

    #[test]
    fn firing_ahead_takes_each_window_once() {
        for length in 0..40 {
            let (mut queue, all) = (Window::<u8, 40, 5, 3>::new(), (0..length).collect::<Vec<_>>());
            queue.copy_from(&all);
            let (mut ahead, mut seen) = (Ahead::<[u8; 5], 4>::new(queue.firings()), Vec::new());
            while let Some(outputs) = ahead.fire(&mut queue, |window| *window) {
                seen.extend_from_slice(outputs);
            }
            assert_eq!(seen, all.windows(5).step_by(3).collect::<Vec<_>>());
            assert_eq!(queue.firings(), 0);
        }
    }
}
