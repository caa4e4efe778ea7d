use super::block::Block;
use super::{Link, Region, RegionError};

/// What becomes of one cell of the other region.
#[derive(Clone, Copy)]
enum Fate {
    Behind,
    /// It is on the other's list, but was not chosen.
    Skipped,
    Wanted,
    Copied(usize),
}

impl<T: Clone, const N: usize> Region<T, N> {
    /// Appends copies of the cells in `other`'s main list for which `choose` returns `true`, preserving their order.
    ///
    /// The copies go at the end of this region's main list, and have new handles. The descendants of a chosen cell are
    /// copied with it, and keep their links. A link to a cell that was not chosen is redirected to the next chosen
    /// cell, as after [`remove`](Self::remove).
    ///
    /// # Errors
    ///
    /// Fails if the copies do not fit, or if the main list of either region is circular.
    pub fn append<const M: usize>(
        &mut self,
        other: &Region<T, M>,
        mut choose: impl FnMut(&T) -> bool,
    ) -> Result<(), RegionError> {
        let last = self.end_of_list()?;
        other.end_of_list()?;
        // These have the other's size, so a push cannot fail.
        let (mut fates, mut wanted, mut skipped) =
            (Block::<Fate, M>::new(), Block::<usize, M>::new(), Block::<usize, M>::new());
        other.slots.iter().try_for_each(|_| fates.push(Fate::Behind)).map_err(full)?;
        for (cell, value) in other.cells(other.root) {
            let (fate, list) = if choose(value) { (Fate::Wanted, &mut wanted) } else { (Fate::Skipped, &mut skipped) };
            fates[cell.index] = fate;
            list.push(cell.index).map_err(full)?;
        }
        let (chosen, mut visited) = (wanted.len(), 0);
        while let Some(slot) = wanted.get(visited).map(|&index| &other.slots[index]) {
            for linked in [slot.next, slot.child].into_iter().flatten() {
                if let Fate::Behind = fates[linked] {
                    fates[linked] = Fate::Wanted;
                    wanted.push(linked).map_err(full)?;
                }
            }
            visited += 1;
        }
        if N > 0 && self.len + wanted.len() > N {
            return Err(RegionError::Full);
        }

        for &index in wanted.iter() {
            if let Some((_, value)) = &other.slots[index].cell {
                fates[index] = Fate::Copied(self.insert(value.clone())?.index);
            }
        }
        for &index in skipped.iter().rev() {
            fates[index] = other.slots[index].next.map_or(Fate::Skipped, |next| fates[next]);
        }
        let copy = |link: Link| if let Fate::Copied(copy) = fates[link?] { Some(copy) } else { None };
        for (&index, own) in wanted.iter().filter_map(|index| Some((index, copy(Some(*index))?))) {
            (self.slots[own].next, self.slots[own].child) =
                (copy(other.slots[index].next), copy(other.slots[index].child));
        }
        if let Some(first) = copy(wanted[..chosen].first().copied()) {
            self.link_after(last, first);
        }
        Ok(())
    }
}

fn full<T>(_: T) -> RegionError {
    RegionError::Full
}
