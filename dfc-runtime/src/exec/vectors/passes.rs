//! The loops that write a block's lanes: from a source, or by firing nodes for each event.
#![expect(clippy::inline_always, reason = "only what is inlined into a vector loop is compiled for its width")]

use super::wide::at_full_width;
use crate::core::lane::Lane;

/// A lane that gets `WIDTH` elements for each event.
pub struct Rows<'l, T, const WIDTH: usize>(pub &'l mut Lane<T>);

/// The lanes that a loop writes: `()`, or a pair of [`Rows`] and more lanes.
pub trait Written {
    /// What one event gives, nested in the same way.
    type Item;
    /// The rows of the first lane, and those of the others.
    type First: ?Sized;
    /// See [`First`](Self::First).
    type Others<'l>
    where
        Self: 'l;

    /// Makes each lane as long as `count` events, and says whether all had room.
    fn try_resize(&mut self, count: usize) -> bool;

    /// Makes room for `count` events, of which `first` is the first. A type need have no default, so room takes a value.
    fn grow(&mut self, count: usize, first: Self::Item);

    /// All the rows.
    fn split(&mut self) -> (&mut Self::First, Self::Others<'_>);

    /// Writes the event at `index`.
    fn put<'l>(first: &mut Self::First, others: &mut Self::Others<'l>, index: usize, item: Self::Item)
    where
        Self: 'l;
}

impl Written for () {
    type Item = ();
    type First = ();
    type Others<'l> = ();

    fn try_resize(&mut self, _: usize) -> bool {
        true
    }

    fn grow(&mut self, _: usize, (): ()) {}

    fn split(&mut self) -> (&mut (), ()) {
        (self, ())
    }

    #[inline(always)]
    fn put<'l>((): &mut (), (): &mut (), _: usize, (): ())
    where
        Self: 'l,
    {
    }
}

impl<T: Copy, const WIDTH: usize, More: Written> Written for (Rows<'_, T, WIDTH>, More) {
    type Item = ([T; WIDTH], More::Item);
    type First = [[T; WIDTH]];
    type Others<'l>
        = (&'l mut More::First, More::Others<'l>)
    where
        Self: 'l;

    #[inline]
    fn try_resize(&mut self, count: usize) -> bool {
        self.0.0.try_resize(count * WIDTH) & self.1.try_resize(count)
    }

    fn grow(&mut self, count: usize, (own, more): Self::Item) {
        self.0.0.resize(count * WIDTH, own[0])[..WIDTH].copy_from_slice(&own);
        self.1.grow(count, more);
    }

    #[inline]
    fn split(&mut self) -> (&mut Self::First, Self::Others<'_>) {
        (self.0.0.elements_mut().as_chunks_mut().0, self.1.split())
    }

    #[inline(always)]
    fn put<'l>(first: &mut Self::First, others: &mut Self::Others<'l>, index: usize, (own, more): Self::Item)
    where
        Self: 'l,
    {
        first[index] = own;
        More::put(others.0, &mut others.1, index, more);
    }
}

/// Calls `fire` for each index below `count`, and writes what it gives. It should be `#[inline(always)]`.
#[inline]
pub fn fire_each<W: Written>(count: usize, mut lanes: W, mut fire: impl FnMut(usize) -> W::Item) {
    let start = usize::from(!lanes.try_resize(count));
    if start > 0 {
        lanes.grow(count, fire(0));
    }
    let (first, mut others) = lanes.split();
    apart(
        first,
        #[inline(always)]
        move |first| {
            for index in start..count {
                W::put(first, &mut others, index, fire(index));
            }
        },
    );
}

/// What came of asking a source for a block.
pub enum Supply<E> {
    /// It may have more.
    GoesOn,
    /// It has ended, after the events that it gave.
    Ended,
    /// It failed, after the events that it gave.
    Failed(E),
}

/// Writes up to `most` of `items`, which is at least 1, and gives their number. They have `Ended` if there were fewer.
#[inline]
pub fn fill<W: Written, E>(
    most: usize,
    mut lanes: W,
    mut items: impl Iterator<Item = Result<W::Item, E>>,
) -> (usize, Supply<E>) {
    let start = usize::from(!lanes.try_resize(most));
    if start > 0 {
        match items.next() {
            Some(Ok(first)) => lanes.grow(most, first),
            other => {
                lanes.try_resize(0);
                return (0, end_of(other));
            }
        }
    }
    let mut outcome = (most, Supply::GoesOn);
    let ((first, mut others), result) = (lanes.split(), &mut outcome);
    apart(
        first,
        #[inline(always)]
        move |first| {
            for index in start..most {
                match items.next() {
                    Some(Ok(item)) => W::put(first, &mut others, index, item),
                    other => return *result = (index, end_of(other)),
                }
            }
        },
    );
    lanes.try_resize(outcome.0);
    outcome
}

#[inline(always)]
fn end_of<T, E>(last: Option<Result<T, E>>) -> Supply<E> {
    last.and_then(Result::err).map_or(Supply::Ended, Supply::Failed)
}

/// As a parameter, `rows` is known to overlap nothing that `work` reads, so states and params stay in registers.
#[inline(never)]
fn apart<T: ?Sized>(rows: &mut T, work: impl FnOnce(&mut T)) {
    at_full_width(rows, work);
}
