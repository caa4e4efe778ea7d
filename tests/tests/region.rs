//! `Region` against a plain model, under seeded random operations.

use dfc_runtime::{Handle, Region, RegionError};

type Cells = Vec<(Handle, u32)>;

fn agrees<const N: usize>(region: &Region<u32, N>, cells: &Cells, others: &[Handle]) {
    assert_eq!(region.iter_from(region.root()).unwrap().map(|(cell, &value)| (cell, value)).collect::<Cells>(), *cells);
    assert_eq!(region.len(), cells.len());
    for &handle in others {
        let expected = cells.iter().find(|cell| cell.0 == handle).map(|cell| &cell.1);
        assert_eq!(region.get(handle), expected.ok_or(RegionError::NoSuchCell));
    }
}

fn exercise<const N: usize>(seed: u64) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut regions: [(Region<u32, N>, Cells); 3] = Default::default();
    let mut every_handle = Vec::new();
    for value in 0..60 {
        let (other, other_cells) = regions[rng.usize(..3)].clone();
        let (region, cells) = &mut regions[rng.usize(..3)];
        match rng.u32(0..8) {
            0 => (*region, *cells) = (other, other_cells),
            1 | 2 if !cells.is_empty() => {
                let (handle, value) = cells.remove(rng.usize(..cells.len()));
                assert_eq!((region.remove(handle), region.remove(handle)), (Ok(value), Err(RegionError::NoSuchCell)));
            }
            3 => {
                let chosen: Vec<u32> = other_cells.iter().map(|cell| cell.1).filter(|value| value % 3 != 0).collect();
                let fits = N == 0 || cells.len() + chosen.len() <= N;
                assert_eq!(region.append(&other, |value| value % 3 != 0).is_ok(), fits);
                let handles =
                    region.iter_from(region.root()).unwrap().skip(cells.len()).map(|(handle, _)| Some(handle));
                cells.extend(
                    handles.chain([None]).zip(chosen).filter(|_| fits).map(|(handle, value)| (handle.unwrap(), value)),
                );
            }
            _ => match region.push(value) {
                Ok(handle) => cells.push((handle, value)),
                Err(error) => assert_eq!((error, cells.len()), (RegionError::Full, N)),
            },
        }
        every_handle.extend(cells.last().map(|cell| cell.0));
        regions.iter().for_each(|(region, cells)| agrees(region, cells, &every_handle));
    }
}

#[test]
fn a_stale_or_foreign_handle_never_gives_a_cell() {
    for seed in 0..100 {
        exercise::<0>(seed);
        exercise::<6>(seed);
    }
}

#[test]
fn what_is_under_a_chosen_cell_keeps_its_sharing_and_its_cycles() {
    let mut tree = Region::<char, 8>::new();
    let [a, b, c] = ['a', 'b', 'c'].map(|value| tree.push(value).unwrap());
    let [shared, under_b] = ['s', 'u'].map(|value| tree.insert(value).unwrap());
    for (parent, child) in [(a, shared), (c, shared), (b, under_b), (shared, b)] {
        tree.set_child(parent, Some(child)).unwrap();
    }

    let mut copy = Region::<char>::new();
    copy.append(&tree, |&value| value != 'b').unwrap();
    let a = copy.root().unwrap();
    let (c, shared) = (copy.next(a).unwrap().unwrap(), copy.child(a).unwrap().unwrap());
    assert_eq!((copy.len(), copy.iter().collect::<String>().as_str(), copy.get(shared)), (3, "ac", Ok(&'s')));
    assert_eq!((copy.child(c), copy.child(shared)), (Ok(Some(shared)), Ok(Some(c))));
}

#[test]
fn a_circular_list_is_an_error_and_not_a_hang() {
    let mut ring = Region::<u8>::new();
    let [first, last] = [1, 2].map(|value| ring.push(value).unwrap());
    ring.set_next(last, Some(first)).unwrap();
    assert_eq!(ring.iter().count(), 2);
    assert_eq!(ring.push(3), Err(RegionError::Circular));
    assert_eq!(Region::<u8>::new().append(&ring, |_| true), Err(RegionError::Circular));
}
