//! Draws the picture as SVG.

use std::fmt::Write;

use graphlay::{Placement, Point, Size};
use html_escape::encode_quoted_attribute as escape;

use super::layout::{SMALL, TITLE, lay_out};
use super::{Arrow, ArrowKind, MARK, Node, Picture, Shape};
use crate::diagnostic::Error;

const MARGIN: f64 = 20.0;
const MOST_FAULTS: usize = 10;

const STYLE: &str = "\
.flow text{font-family:ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace;font-size:11px;fill:#475569;text-anchor:middle}\
.flow .name{font-size:14px;font-weight:600;fill:#0f172a}\
.flow .box{stroke:#475569;stroke-width:1.3}\
.flow .frame{fill:#f8fafc;stroke:#94a3b8;stroke-dasharray:2 3}\
.flow .start{text-anchor:start;paint-order:stroke;stroke:#f8fafc;stroke-width:7}\
.flow .arrow{fill:none;stroke:#64748b;stroke-width:1.4;marker-end:url(#plain)}\
.flow .splay{stroke:#2563eb;stroke-width:4.5;marker-end:url(#splay)}\
.flow .core{fill:none;stroke:#fff;stroke-width:1.7}\
.flow .failure{stroke:#b45309;stroke-dasharray:5 4;marker-end:url(#failure)}\
.flow .hot{stroke:#7c3aed;stroke-width:4.5;marker-end:url(#hot)}\
.flow .faulty{stroke:#dc2626;stroke-width:3}\
.flow .arrow.faulty{marker-end:url(#faulty)}\
.flow .fault{fill:#dc2626;text-anchor:start}";

pub fn draw(picture: &mut Picture) -> Result<String, Error> {
    let (layout, mut body, mut titles) = (lay_out(picture)?, String::new(), String::new());
    for (frame, Placement { center, size, .. }) in picture.frames.iter().zip(&layout.frames) {
        let (x, y) = (center.x - size.width / 2.0, center.y - size.height / 2.0);
        _ = write!(body, r#"<rect class="frame" {} rx="8"/>"#, rectangle(*center, *size));
        titles += &text("start", Point::new(x + 8.0, y + 15.0), &frame.title);
    }
    body.extend(picture.arrows.iter().zip(&layout.routes).map(|(arrow, route)| path(arrow, &route.points)));
    body += &titles;
    for (arrow, route) in picture.arrows.iter().zip(&layout.routes) {
        let Some(Placement { center, size, .. }) = &route.label else { continue };
        _ = write!(body, r##"<rect {} rx="3" fill="#fff"/>"##, rectangle(*center, *size));
        body += &lines(&arrow.label, Point::new(center.x, center.y - size.height / 2.0));
    }
    let mut bounds = [layout.bounds.min.x, layout.bounds.min.y, layout.bounds.max.x, layout.bounds.max.y];
    body.extend(picture.boxes.iter().zip(&layout.boxes).map(|(node, placement)| draw_box(node, placement)));
    let more = picture.faults.len().checked_sub(MOST_FAULTS + 1).map(|more| format!("and {} more", more + 1));
    for fault in picture.faults.iter().take(MOST_FAULTS).chain(&more) {
        bounds[3] += SMALL.height + 6.0;
        bounds[2] = bounds[2].max(bounds[0] + SMALL.size([fault]).width);
        body += &text("fault", Point::new(bounds[0], bounds[3] + 6.0), fault);
    }
    let (x, y) = (bounds[0] - MARGIN, bounds[1] - MARGIN);
    let (width, height) = (bounds[2] + MARGIN - x, bounds[3] + MARGIN - y);
    let heads = [("plain", "#64748b", 9), ("failure", "#b45309", 9), ("splay", "#2563eb", 13), ("hot", "#7c3aed", 13), ("faulty", "#dc2626", 12)].map(|(id, colour, size)| {
        format!(r#"<marker id="{id}" viewBox="0 0 10 10" refX="2" refY="5" markerWidth="{size}" markerHeight="{size}" markerUnits="userSpaceOnUse" orient="auto"><path d="M0 0L10 5L0 10z" fill="{colour}"/></marker>"#)
    });
    Ok(format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" class="flow" role="img" viewBox="{x:.0} {y:.0} {width:.0} {height:.0}" width="{width:.0}" height="{height:.0}">
<!-- {MARK} --><title>{}</title><style>{STYLE}</style><defs>{}</defs>
<rect x="{x:.0}" y="{y:.0}" width="{width:.0}" height="{height:.0}" rx="8" fill="#fff"/>
{body}</svg>
"##,
        escape(&picture.name),
        heads.concat()
    ))
}

fn draw_box(node: &Node, &Placement { center, size: Size { width, height }, .. }: &Placement) -> String {
    let (x, y) = (center.x - width / 2.0, center.y - height / 2.0);
    let (colour, radius) = match node.shape {
        Shape::Plain => ("#fff", 5.0),
        Shape::Entry => ("#ecfdf5", 18.0),
        Shape::Splay => ("#eff6ff", 5.0),
        Shape::Aggregate => ("#f5f3ff", 0.0),
        Shape::Choice => ("#fefce8", 0.0),
        Shape::Route | Shape::Stub => ("#f1f5f9", 13.0),
    };
    let fill = if node.is_faulty { "#fee2e2" } else { node.fill.as_deref().unwrap_or(colour) };
    let style = format!(r#"class="box{}" fill="{fill}""#, if node.is_faulty { " faulty" } else { "" });
    let outline = if node.shape == Shape::Choice {
        let (side, half) = (width - 24.0, height / 2.0);
        let middle = center.y;
        format!(
            r#"<path {style} d="M{x:.1} {middle:.1}l12 -{half:.1}h{side:.1}l12 {half:.1}l-12 {half:.1}h-{side:.1}z"/>"#
        )
    } else {
        format!(r#"<rect {style} x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" rx="{radius}"/>"#)
    };
    let title = match node.shape {
        Shape::Stub => text("", Point::new(center.x, center.y + 4.0), &node.name),
        _ => text("name", Point::new(center.x, y + 21.0), &node.title()),
    };
    let tooltip = if node.tooltip.is_empty() { &node.name } else { &node.tooltip };
    let details = lines(&node.details, Point::new(center.x, y + 6.0 + TITLE.height));
    format!("<g><title>{}</title>{outline}{title}{details}</g>\n", escape(tooltip))
}

/// An arrow as an SVG path. Its corners are rounded, and it stops short to leave room for its head.
fn path(arrow: &Arrow, points: &[Point]) -> String {
    let towards = |from: Point, to: Point, most: f64, share: f64| {
        let length = (to.x - from.x).hypot(to.y - from.y).max(f64::EPSILON);
        let part = most.min(length * share) / length;
        format!("{:.1} {:.1}", from.x + (to.x - from.x) * part, from.y + (to.y - from.y) * part)
    };
    let [first, .., last] = *points else { return String::new() };
    let mut steps = format!("M{:.1} {:.1}", first.x, first.y);
    for corner in points.windows(3) {
        let [before, after] = [corner[0], corner[2]].map(|end| towards(corner[1], end, 7.0, 0.4));
        _ = write!(steps, "L{before}Q{:.1} {:.1} {after}", corner[1].x, corner[1].y);
    }
    let is_wide = arrow.kind == ArrowKind::Splay || arrow.is_hot || arrow.is_faulty;
    _ = write!(steps, "L{}", towards(last, points[points.len() - 2], if is_wide { 11.0 } else { 8.0 }, 0.55));
    let splay = (arrow.kind == ArrowKind::Splay, " splay");
    let failure = (arrow.kind == ArrowKind::Failure, " failure");
    let classes = [splay, failure, (arrow.is_hot, " hot"), (arrow.is_faulty, " faulty")];
    let classes: String = classes.into_iter().filter(|class| class.0).map(|class| class.1).collect();
    let core =
        (arrow.kind == ArrowKind::Splay && !arrow.is_faulty).then(|| format!(r#"<path class="core" d="{steps}"/>"#));
    format!("<path class=\"arrow{classes}\" d=\"{steps}\"/>{}\n", core.unwrap_or_default())
}

/// Small lines, centred under `top`.
fn lines(lines: &[String], top: Point) -> String {
    let place = |number| Point::new(top.x, top.y + f64::from(number) * SMALL.height - 3.5);
    lines.iter().zip(1..).map(|(line, number): (_, i32)| text("", place(number), line)).collect()
}

fn text(class: &str, Point { x, y }: Point, content: &str) -> String {
    let class = if class.is_empty() { String::new() } else { format!(r#" class="{class}""#) };
    format!(r#"<text{class} x="{x:.1}" y="{y:.1}">{}</text>"#, escape(content))
}

/// The attributes of a `rect`.
fn rectangle(center: Point, Size { width, height }: Size) -> String {
    let (x, y) = (center.x - width / 2.0, center.y - height / 2.0);
    format!(r#"x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}""#)
}
