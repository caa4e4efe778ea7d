//! Many long arrows make a picture a thicket, and slow to lay out. The longest then end in a box that names their target.

use super::{Node, Picture, Shape};

/// How many rows of boxes all arrows together may pass by.
const MOST_PASSED: usize = 300;

pub fn shorten(picture: &mut Picture) {
    let mut rows = vec![0; picture.boxes.len()];
    // Arrows are in the order of the flow, so a box has its row before any arrow leaves it.
    for &[from, to] in picture.arrows.iter().filter(|arrow| !arrow.goes_back).map(|arrow| &arrow.ends) {
        rows[to] = (rows[from] + 1_usize).max(rows[to]);
    }
    let passes = |[from, to]: [usize; 2]| rows[from].abs_diff(rows[to]).saturating_sub(1);
    let (mut arrows, mut passed) = (picture.arrows.iter_mut().collect::<Vec<_>>(), 0);
    arrows.sort_by_key(|arrow| passes(arrow.ends));
    for arrow in arrows {
        passed += passes(arrow.ends);
        if passed > MOST_PASSED {
            let [from, to] = arrow.ends.map(|end| &picture.boxes[end]);
            let stub =
                Node { name: format!("to {}", to.name), shape: Shape::Stub, frame: from.frame, ..Node::default() };
            (arrow.ends[1], arrow.goes_back) = (picture.boxes.len(), false);
            picture.boxes.push(stub);
        }
    }
}
