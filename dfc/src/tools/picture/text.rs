//! The picture for tools that lay it out themselves: Graphviz and Mermaid.

use std::fmt::Write;

use super::{ArrowKind, MARK, Node, Picture, Shape};
use crate::prelude::*;

/// Writes the boxes frame by frame. `frame` gives the lines that open and close one.
fn nested(
    picture: &Picture,
    out: &mut String,
    node: &dyn Fn(usize, &Node) -> String,
    frame: &dyn Fn(usize, &str) -> [String; 2],
) {
    let boxes = picture.boxes.iter().enumerate();
    let mut inside = boxes.map(|(number, own)| (own.frame, node(number, own))).into_group_map();
    for (number, own) in picture.frames.iter().enumerate().rev() {
        let ([open, close], lines) = (frame(number, &own.title), inside.remove(&Some(number)).unwrap_or_default());
        let inner = [open].into_iter().chain(lines.into_iter().map(|line| format!("  {line}")));
        inside.entry(own.outer).or_default().extend(inner.chain([close]));
    }
    inside.remove(&None).into_iter().flatten().for_each(|line| _ = writeln!(out, "  {line}"));
}

fn lines(node: &Node) -> Vec<String> {
    [node.title()].into_iter().chain(node.details.iter().cloned()).collect()
}

pub fn dot(picture: &Picture) -> String {
    // Graphviz reads entities in a label, and gives a backslash a meaning before many letters.
    let quoted = |lines: &[String]| {
        let escape = |line: &String| line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
        format!("\"{}\"", lines.iter().map(escape).join("\\n"))
    };
    let mut out = format!(
        "// {MARK}\ndigraph flow {{\n  node [fontname=monospace, shape=box, style=filled, fillcolor=white];\n  edge [fontname=monospace, fontsize=11];\n"
    );
    if !picture.faults.is_empty() {
        _ = writeln!(out, "  label={}; fontcolor=red;", quoted(&picture.faults[..picture.faults.len().min(10)]));
    }
    let node = |number, node: &Node| {
        let shape = match node.shape {
            Shape::Plain | Shape::Splay => "",
            Shape::Entry | Shape::Route | Shape::Stub => r#", style="filled,rounded""#,
            Shape::Aggregate => ", shape=cylinder",
            Shape::Choice => ", shape=hexagon",
        };
        let fill = node.fill.as_ref().map(|fill| format!(", fillcolor=\"{fill}\"")).unwrap_or_default();
        let fault = if node.is_faulty { ", color=red, penwidth=3" } else { "" };
        format!("n{number} [label={}{shape}{fill}{fault}];", quoted(&lines(node)))
    };
    nested(picture, &mut out, &node, &|number, title| {
        [format!("subgraph cluster_{number} {{ label={};", quoted(&[title.to_owned()])), "}".to_owned()]
    });
    for arrow in &picture.arrows {
        let style = match arrow.kind {
            _ if arrow.is_faulty => ", color=red, penwidth=3",
            ArrowKind::Plain => "",
            ArrowKind::Splay => r#", color="blue:white:blue""#,
            ArrowKind::Failure => ", color=darkorange3, style=dashed",
        };
        _ = writeln!(out, "  n{} -> n{} [label={}{style}];", arrow.ends[0], arrow.ends[1], quoted(&arrow.label));
    }
    out + "}\n"
}

pub fn mermaid(picture: &Picture) -> String {
    // Mermaid reads HTML, Markdown and its own syntax in a label, so all punctuation that any of them uses goes by its number.
    let quoted = |lines: &[String]| {
        let escape = |c: char| {
            if c.is_ascii_punctuation() && ![',', '.'].contains(&c) { format!("#{};", u32::from(c)) } else { c.into() }
        };
        let escaped: Vec<String> = lines.iter().map(|line| line.chars().map(escape).collect()).collect();
        format!("\"{}\"", escaped.join("<br>"))
    };
    let mut out = format!("flowchart TD\n  %% {MARK}\n");
    let node = |number, node: &Node| {
        let [open, close] = match node.shape {
            Shape::Plain | Shape::Splay => ["[", "]"],
            Shape::Entry | Shape::Route | Shape::Stub => ["([", "])"],
            Shape::Aggregate => ["[(", ")]"],
            Shape::Choice => ["{{", "}}"],
        };
        format!("n{number}{open}{}{close}", quoted(&lines(node)))
    };
    nested(picture, &mut out, &node, &|number, title| {
        [format!("subgraph f{number}[{}]", quoted(&[title.to_owned()])), "end".to_owned()]
    });
    for arrow in &picture.arrows {
        let line = match arrow.kind {
            ArrowKind::Plain => "-->",
            ArrowKind::Splay => "==>",
            ArrowKind::Failure => "-.->",
        };
        let label = if arrow.label.is_empty() { String::new() } else { format!("|{}|", quoted(&arrow.label)) };
        _ = writeln!(out, "  n{} {line}{label} n{}", arrow.ends[0], arrow.ends[1]);
    }
    for (number, node) in picture.boxes.iter().enumerate() {
        let fill = node.fill.as_ref().map(|fill| format!("fill:{fill},color:#000"));
        let style = node.is_faulty.then(|| "stroke:red,stroke-width:3px".to_owned()).or(fill);
        style.iter().for_each(|style| _ = writeln!(out, "  style n{number} {style}"));
    }
    let faulty = picture.arrows.iter().enumerate().filter(|(_, arrow)| arrow.is_faulty);
    faulty.for_each(|(number, _)| _ = writeln!(out, "  linkStyle {number} stroke:red,stroke-width:3px"));
    out
}

/// Says which of Mermaid's default limits the diagram passes, if any. Only the page that shows a diagram can raise them.
pub fn mermaid_warning(picture: &Picture, text: &str) -> Option<String> {
    // Mermaid takes comments out before it measures the text as a JavaScript string.
    let counted = text.split_inclusive('\n').filter(|line| !line.trim_start().starts_with("%%"));
    let characters = counted.map(|line| line.encode_utf16().count()).sum();
    let limits = [(picture.arrows.len(), 500, "edges", "maxEdges"), (characters, 50_000, "characters", "maxTextSize")];
    let (count, limit, what, setting) = limits.into_iter().find(|(count, limit, ..)| count > limit)?;
    Some(format!(
        "this diagram has {count} {what}, and Mermaid may refuse more than {limit} unless the page raises `{setting}`: \
        use --format svg or --format dot"
    ))
}
