//! Puts the inputs and the `=>` of neighbouring nodes under one another.

use unicode_width::UnicodeWidthStr;

use super::WIDTH;

/// No line gets more spaces than this for the sake of a longer one.
const MOST_PADDING: usize = 48;

/// A statement, a comment on a line of its own, or a blank line.
#[derive(Default)]
pub struct Line {
    pub text: String,
    /// The comment that follows the text on its line.
    pub comment: String,
    pub is_comment: bool,
    /// For a node on one line: the offsets of its inputs and of its `=>`.
    pub columns: Option<[usize; 2]>,
}

impl Line {
    pub fn new(text: String) -> Self {
        Self { text, ..Self::default() }
    }

    fn column(&self, which: usize) -> usize {
        self.columns.map_or(0, |columns| self.text[..columns[which]].width())
    }
}

pub fn align(lines: &mut [Line]) {
    for group in lines.split_mut(|line| line.columns.is_none() && !line.is_comment) {
        let mut nodes: Vec<&mut Line> = group.iter_mut().filter(|line| line.columns.is_some()).collect();
        (0..2).for_each(|which| align_column(&mut nodes, which));
    }
}

/// Lines that are too far ahead to be caught up with stay as they are.
fn align_column(nodes: &mut [&mut Line], which: usize) {
    nodes.sort_by_key(|node| node.column(which));
    let (mut target, mut reach) = (0, usize::MAX);
    for node in &*nodes {
        if node.column(which) > reach {
            break;
        }
        target = node.column(which);
        reach = reach.min(target + MOST_PADDING.min(WIDTH.saturating_sub(node.text.width())));
    }
    for node in nodes {
        let padding = target.saturating_sub(node.column(which));
        let Some(columns) = &mut node.columns else { continue };
        node.text.insert_str(columns[which], &" ".repeat(padding));
        columns[which..].iter_mut().for_each(|offset| *offset += padding);
    }
}
