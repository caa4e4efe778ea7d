//! Finds a place for each part of the picture, with graphlay.

use graphlay::{
    Direction, Edge, Effort, GraphBuilder, LayoutOptions, LoopSide, NodeId, Placement, Point, PortHint, PortSides,
    Rect, Side, Size,
};
use unicode_width::UnicodeWidthStr;

use super::{Arrow, ArrowKind, Node, Picture, Shape};
use crate::diagnostic::Error;
use crate::prelude::*;

/// The font has one width, so a text's size follows from its length.
pub const TITLE: Font = Font { width: 8.5, height: 20.0 };
pub const SMALL: Font = Font { width: 6.7, height: 14.0 };

/// Between a loop and its label.
const LOOP_GAP: f64 = 6.0;

const ADVICE: &str = "write `--format dot`, and draw that with Graphviz";

pub struct Font {
    width: f64,
    pub height: f64,
}

impl Font {
    pub fn size<'l>(&self, lines: impl IntoIterator<Item = &'l String>) -> Size {
        let count = |count: usize| f64::from(u32::try_from(count).unwrap_or(u32::MAX));
        let (width, lines) =
            lines.into_iter().fold((0, 0), |(width, lines), line| (line.width().max(width), lines + 1));
        Size::new(count(width) * self.width, count(lines) * self.height)
    }
}

pub struct Layout {
    pub boxes: Vec<Placement>,
    pub frames: Vec<Placement>,
    /// The route of each arrow.
    pub routes: Vec<Route>,
    pub bounds: Rect,
}

pub struct Route {
    pub points: Vec<Point>,
    pub label: Option<Placement>,
}

pub fn lay_out(picture: &mut Picture) -> Result<Layout, Error> {
    let [most_boxes, most_arrows] = limits::DRAWN;
    let (boxes, arrows) = (picture.boxes.len() + picture.frames.len(), picture.arrows.len());
    if boxes > most_boxes || arrows > most_arrows {
        return Err(Error::call(format!(
            "this flow has {boxes} boxes and {arrows} arrows, and dfc lays out at most {most_boxes} and {most_arrows}: {ADVICE}"
        )));
    }
    super::shorten::shorten(picture);
    let (picture, boxes) = (&*picture, picture.boxes.len() + picture.frames.len());
    let (mut graph, id) = (GraphBuilder::new(), |index: usize| NodeId(u32::try_from(index).unwrap_or(u32::MAX)));
    let parent = |frame: usize| id(picture.boxes.len() + frame);
    let part = |size, frame: Option<usize>| graphlay::Node { size, parent: frame.map(parent), ..Default::default() };
    let mut boxes_with_room: Vec<_> = picture.boxes.iter().map(|node| part(box_size(node), node.frame)).collect();
    for arrow in picture.arrows.iter().filter(|arrow| arrow.ends[0] == arrow.ends[1]) {
        let room = &mut boxes_with_room[arrow.ends[0]].margin.cross_pos;
        *room = room.max(SMALL.size(&arrow.label).width + LOOP_GAP);
    }
    boxes_with_room.into_iter().for_each(|node| _ = graph.add_node(node));
    picture.frames.iter().for_each(|frame| {
        _ = graph.add_node(part(Size::new(SMALL.size([&frame.title]).width + 16.0, 1.0), frame.outer));
    });
    let mut pieces = Vec::new();
    for arrow @ Arrow { ends: [from, to], label, goes_back, kind, .. } in &picture.arrows {
        let weight = if *kind == ArrowKind::Failure { 1.0 } else { 3.0 };
        let edge = |from, to, goes_back| Edge { reverse_for_ranking: goes_back, weight, ..Edge::new(from, to) };
        if label.is_empty() || from == to {
            pieces.push((None, vec![graph.add_edge(edge(id(*from), id(*to), *goes_back && from != to))]));
            continue;
        }
        // A label that is a node of its own is sure to be on its arrow, and clear of all else.
        let Size { width, height } = SMALL.size(label);
        let middle = graph.add_node(part(Size::new(width + 4.0, height), common_frame(picture, arrow)));
        let port = |side| Some(PortHint::Offset { side, t: 0.0 });
        let [entry, exit] = if *goes_back { [Side::Bottom, Side::Top] } else { [Side::Top, Side::Bottom] }.map(port);
        let lower = Edge { source_port: exit, weight: 6.0, ..edge(middle, id(*to), *goes_back) };
        let halves = [Edge { target_port: entry, ..edge(id(*from), middle, *goes_back) }, lower];
        pieces.push((Some(middle), halves.map(|half| graph.add_edge(half)).into()));
    }
    let found = graphlay::layout(&graph.build(), &options(arrows))
        .map_err(|error| Error::call(format!("cannot lay this flow out ({error}): {ADVICE}")))?;
    let mut bounds = found.bounds;
    let routes = pieces.into_iter().zip(&picture.arrows).map(|((label, edges), arrow)| {
        let points: Vec<Point> = edges.iter().flat_map(|edge| found.edges[edge.index()].points.clone()).collect();
        let beside_loop = || {
            let (size, node) = (SMALL.size(&arrow.label), found.nodes[arrow.ends[0]]);
            let left = points.iter().map(|point| point.x).fold(node.center.x, f64::max) + LOOP_GAP;
            bounds.max.x = bounds.max.x.max(left + size.width);
            Placement { center: Point::new(left + size.width / 2.0, node.center.y), size, ..node }
        };
        let label =
            label.map(|label| found.nodes[label.index()]).or_else(|| (!arrow.label.is_empty()).then(beside_loop));
        Route { points, label }
    });
    let (own, frames) = found.nodes[..boxes].split_at(picture.boxes.len());
    Ok(Layout { routes: routes.collect(), boxes: own.into(), frames: frames.into(), bounds })
}

fn options(arrows: usize) -> LayoutOptions {
    let mut options = LayoutOptions { direction: Direction::TopBottom, ..LayoutOptions::layered_default() };
    (options.spacing.layer_gap, options.spacing.node_gap, options.spacing.dummy_gap) = (22.0, 24.0, 18.0);
    (options.spacing.compound_padding, options.spacing.compound_header) = (12.0, 14.0);
    (options.routing.port_sides, options.routing.bundle_parallel) = (PortSides::FacingOnly, false);
    (options.self_loops.side, options.self_loops.size) = (LoopSide::CrossPositive, 22.0);
    options.effort = if arrows > 100 { Effort::Fast } else { Effort::Balanced };
    options
}

/// The innermost frame around both ends.
fn common_frame(picture: &Picture, arrow: &Arrow) -> Option<usize> {
    let [mut one, other] =
        arrow.ends.map(|end| std::iter::successors(picture.boxes[end].frame, |&frame| picture.frames[frame].outer));
    one.find(|&frame| other.clone().any(|own| own == frame))
}

fn box_size(node: &Node) -> Size {
    let title = if node.shape == Shape::Stub { &SMALL } else { &TITLE }.size([&node.title()]);
    let details = SMALL.size(&node.details);
    let padding = if matches!(node.shape, Shape::Entry | Shape::Choice) { 40.0 } else { 24.0 };
    Size::new(title.width.max(details.width) + padding, title.height + details.height + 12.0)
}
