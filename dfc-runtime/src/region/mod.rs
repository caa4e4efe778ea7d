mod block;
mod handle;
mod merge;

use core::fmt;

pub use handle::{Handle, RegionError};

use self::block::Block;
use self::handle::{Stamp, Stamper};

/// An arena of linked cells, for passing a list or a tree through a flow as one value.
///
/// Moving or cloning a region preserves its links. `Region<T>` grows on the heap, and `Region<T, N>` stores up to `N`
/// cells inline.
///
/// Each cell has a `next` link, which forms lists, and a `child` link, which nests lists into trees. The *main list* is
/// the list that starts at the region's [`root`](Self::root).
///
/// ```
/// use dfc_runtime::{Region, RegionError};
///
/// let (mut left, mut right) = (Region::<u32, 4>::new(), Region::<u32, 4>::new());
/// let one = left.push(1)?;
/// left.push(20)?;
/// right.push(30)?;
///
/// let mut loud = Region::<u32>::new();
/// loud.append(&left, |&power| power > 10)?;
/// loud.append(&right, |&power| power > 10)?;
/// assert!(loud.iter().eq(&[20, 30]));
/// assert_eq!(right.get(one), Err(RegionError::NoSuchCell));
/// # Ok::<(), RegionError>(())
/// ```
#[derive(Clone)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct Region<T, const N: usize = 0> {
    slots: Block<Slot<T>, N>,
    root: Link,
    /// The end of the list, if it is known.
    last: Link,
    /// The vacant slots, linked by `next`.
    vacant: Link,
    len: usize,
    #[cfg_attr(feature = "serde", serde(skip, default = "Stamper::new"))]
    stamper: Stamper,
}

type Link = Option<usize>;

#[derive(Clone)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
struct Slot<T> {
    cell: Option<(Stamp, T)>,
    next: Link,
    child: Link,
}

#[expect(clippy::missing_errors_doc, reason = "`RegionError` says when each arises")]
impl<T, const N: usize> Region<T, N> {
    /// Creates an empty region.
    #[must_use]
    pub const fn new() -> Self {
        Self { slots: Block::new(), root: None, last: None, vacant: None, len: 0, stamper: Stamper::new() }
    }

    /// Returns the number of cells, including those that nothing links to.
    #[must_use]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Returns `true` if the region has no cells.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Adds an unlinked cell, and returns its handle.
    pub fn insert(&mut self, value: T) -> Result<Handle, RegionError> {
        let stamp = self.stamper.stamp();
        let slot = Slot { cell: Some((stamp, value)), next: None, child: None };
        let index = self.vacant.unwrap_or(self.slots.len());
        match self.slots.get_mut(index) {
            Some(vacant) => self.vacant = core::mem::replace(vacant, slot).next,
            None => self.slots.push(slot).map_err(|_| RegionError::Full)?,
        }
        self.len += 1;
        Ok(Handle { index, stamp })
    }

    /// Appends a cell to the main list, and returns its handle.
    pub fn push(&mut self, value: T) -> Result<Handle, RegionError> {
        let last = self.end_of_list()?;
        let handle = self.insert(value)?;
        self.link_after(last, handle.index);
        Ok(handle)
    }

    /// Removes a cell, and returns its value.
    ///
    /// Links to the removed cell are redirected to its `next` cell. This takes time proportional to the size of the
    /// region.
    pub fn remove(&mut self, cell: Handle) -> Result<T, RegionError> {
        let index = self.index(cell)?;
        let next = self.slots[index].next.filter(|&next| next != index);
        let links = self.slots.iter_mut().flat_map(|slot| [&mut slot.next, &mut slot.child]);
        links.chain([&mut self.root]).filter(|link| **link == Some(index)).for_each(|link| *link = next);
        let slot = core::mem::replace(&mut self.slots[index], Slot { cell: None, next: self.vacant, child: None });
        (self.vacant, self.last, self.len) = (Some(index), None, self.len - 1);
        slot.cell.map(|(_, value)| value).ok_or(RegionError::NoSuchCell)
    }

    /// Returns a reference to the value in `cell`.
    pub fn get(&self, cell: Handle) -> Result<&T, RegionError> {
        let found = self.slots.get(cell.index).and_then(|slot| slot.cell.as_ref());
        found.filter(|(stamp, _)| *stamp == cell.stamp).map(|(_, value)| value).ok_or(RegionError::NoSuchCell)
    }

    /// Returns a mutable reference to the value in `cell`.
    pub fn get_mut(&mut self, cell: Handle) -> Result<&mut T, RegionError> {
        let index = self.index(cell)?;
        self.slots[index].cell.as_mut().map(|(_, value)| value).ok_or(RegionError::NoSuchCell)
    }

    /// Returns the first cell of the main list, or `None` if that list is empty.
    #[must_use]
    pub fn root(&self) -> Option<Handle> {
        self.handle(self.root)
    }

    /// Returns the cell that follows `cell`, or `None` at the end of its list.
    pub fn next(&self, cell: Handle) -> Result<Option<Handle>, RegionError> {
        Ok(self.handle(self.slots[self.index(cell)?].next))
    }

    /// Returns the first child of `cell`, or `None` if it has no children.
    pub fn child(&self, cell: Handle) -> Result<Option<Handle>, RegionError> {
        Ok(self.handle(self.slots[self.index(cell)?].child))
    }

    /// Sets the first cell of the main list.
    pub fn set_root(&mut self, root: Option<Handle>) -> Result<(), RegionError> {
        (self.root, self.last) = (self.link(root)?, None);
        Ok(())
    }

    /// Sets the cell that follows `cell`.
    pub fn set_next(&mut self, cell: Handle, next: Option<Handle>) -> Result<(), RegionError> {
        let (index, next) = (self.index(cell)?, self.link(next)?);
        // Linking a cell that had no `next` can only make the list longer, so its end is still after `last`.
        if core::mem::replace(&mut self.slots[index].next, next).is_some() {
            self.last = None;
        }
        Ok(())
    }

    /// Sets the first child of `cell`.
    pub fn set_child(&mut self, cell: Handle, child: Option<Handle>) -> Result<(), RegionError> {
        let (index, child) = (self.index(cell)?, self.link(child)?);
        self.slots[index].child = child;
        Ok(())
    }

    /// Returns an iterator over the values in the main list.
    ///
    /// If the list is circular, the iterator ends after [`len`](Self::len) values.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.cells(self.root).map(|(_, value)| value)
    }

    /// Returns an iterator over the handles and values of the list that starts at `first`.
    pub fn iter_from(&self, first: Option<Handle>) -> Result<impl Iterator<Item = (Handle, &T)>, RegionError> {
        Ok(self.cells(self.link(first)?))
    }

    fn cells(&self, first: Link) -> impl Iterator<Item = (Handle, &T)> {
        let indices = core::iter::successors(first, |&index| self.slots[index].next).take(self.len);
        indices.filter_map(|index| {
            self.slots[index].cell.as_ref().map(|(stamp, value)| (Handle { index, stamp: *stamp }, value))
        })
    }

    fn end_of_list(&self) -> Result<Link, RegionError> {
        let last = self.cells(self.last.or(self.root)).last().map(|(handle, _)| handle.index);
        if last.is_some_and(|last| self.slots[last].next.is_some()) { Err(RegionError::Circular) } else { Ok(last) }
    }

    fn link_after(&mut self, last: Link, index: usize) {
        *last.map_or(&mut self.root, |last| &mut self.slots[last].next) = Some(index);
        self.last = Some(index);
    }

    fn index(&self, cell: Handle) -> Result<usize, RegionError> {
        self.get(cell).map(|_| cell.index)
    }

    fn link(&self, cell: Option<Handle>) -> Result<Link, RegionError> {
        cell.map(|cell| self.index(cell)).transpose()
    }

    fn handle(&self, link: Link) -> Option<Handle> {
        self.cells(link).next().map(|(handle, _)| handle)
    }
}

impl<T, const N: usize> Default for Region<T, N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: fmt::Debug, const N: usize> fmt::Debug for Region<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
