//! A flow as boxes and arrows, and the formats that show them.

mod arrows;
mod boxes;
mod layout;
mod profile;
mod report;
mod shorten;
mod svg;
mod text;

use crate::diagnostic::{Diagnostics, Error};
use crate::driver::{Compiler, Explanation, Milestone, StageInfo, on_large_stack};
use crate::ir::Graph;
use crate::prelude::*;

/// What `dfc graph` writes.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// A picture
    Svg,
    /// For Graphviz
    Dot,
    /// For Markdown pages
    Mermaid,
    /// A page with the picture and a profile
    Html,
}

/// All that is drawn of a flow, which may be faulty.
#[derive(Default)]
pub struct Picture {
    name: String,
    boxes: Vec<Node>,
    arrows: Vec<Arrow>,
    /// The instances and plugins, each after the one that it is in.
    frames: Vec<Frame>,
    stages: Vec<StageInfo>,
    /// The edges that a profile of this flow counts, by the names at their ends.
    edges: BTreeSet<[String; 2]>,
    /// Each error's first line.
    faults: Vec<String>,
}

#[derive(Default)]
struct Node {
    /// The whole name, which begins with the names of the instances that it is in.
    name: String,
    shape: Shape,
    /// The lines under its name.
    details: Vec<String>,
    tooltip: String,
    frame: Option<usize>,
    fill: Option<String>,
    /// The places that are its own, and whether an error points to one.
    spans: Vec<Span>,
    is_faulty: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Shape {
    #[default]
    Plain,
    Entry,
    Splay,
    Aggregate,
    Choice,
    Route,
    /// An end that is no node: `drop`, `stop`, or the name of a box that is far away.
    Stub,
}

#[derive(Clone, Default)]
struct Arrow {
    ends: [usize; 2],
    kind: ArrowKind,
    label: Vec<String>,
    goes_back: bool,
    span: Span,
    is_faulty: bool,
    is_hot: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
enum ArrowKind {
    #[default]
    Plain,
    /// Any number of events for each firing.
    Splay,
    Failure,
}

struct Frame {
    title: String,
    outer: Option<usize>,
}

const STAGE_COLOURS: [&str; 8] =
    ["#dbeafe", "#dcfce7", "#fef3c7", "#f3e8ff", "#cffafe", "#fce7f3", "#ecfccb", "#ffedd5"];

impl Picture {
    /// Also gives the flow's errors and warnings, and whether any is an error.
    ///
    /// # Errors
    ///
    /// If the flow is so faulty that it has no graph.
    pub fn new(compiler: &Compiler, source: &Source) -> Result<(Self, Diagnostics, bool), Error> {
        on_large_stack(|| {
            let (mut picture, mut problems) = (None, Problems::default());
            let analysis = compiler.analyse(source, &mut problems, &mut |milestone| match milestone {
                Milestone::Wired(graph) => picture = Some(Self::of(source, graph, None)),
                Milestone::Scheduled(checked, schedule) => {
                    picture = Some(Self::of(source, &checked.graph, Some((checked, schedule))));
                }
                _ => {}
            })?;
            let Some(mut picture) = picture else { return Err(problems.finish(source).into()) };
            problems.errors().for_each(|(message, spans)| picture.mark(source, message, &spans));
            let explanation = analysis.as_ref().map(|analysis| Explanation::new(source, analysis));
            if let Some(Explanation { stages, cluster, .. }) = explanation {
                picture.colour_stages(if stages.is_empty() { cluster } else { stages });
            }
            Ok((picture, problems.finish(source), analysis.is_none()))
        })
    }

    /// The picture in `format`. `profile` is what an instrumented run has written, and only a page shows it.
    ///
    /// # Errors
    ///
    /// If the flow is too large to lay out, or the profile is not this flow's.
    pub fn write(&mut self, format: Format, profile: Option<&str>) -> Result<String, Error> {
        match (format, profile) {
            (Format::Html, Some(profile)) => report::page(self, profile::read(profile)?),
            (Format::Html, None) => Err(Error::call("a page shows a profile: name one with --profile")),
            (_, Some(_)) => Err(Error::call("a profile is shown on a page: write to a file that ends in .html")),
            (Format::Svg, None) => svg::draw(self),
            (Format::Dot, None) => Ok(text::dot(self)),
            (Format::Mermaid, None) => Ok(text::mermaid(self)),
        }
    }

    /// Why a viewer may refuse `text`, which is this picture in `format`, if there is a reason.
    #[must_use]
    pub fn warning(&self, format: Format, text: &str) -> Option<String> {
        (format == Format::Mermaid).then(|| text::mermaid_warning(self, text)).flatten()
    }

    /// Whether `text` is a picture that dfc has written, in any format.
    #[must_use]
    pub fn is_own(text: &str) -> bool {
        text.lines().take(2).any(|line| line.contains(MARK))
    }

    fn of(source: &Source, graph: &Graph, proof: Option<boxes::Proof<'_>>) -> Self {
        let mut picture = Self { name: printable(source.file_name()), ..Self::default() };
        let numbers = boxes::add(&mut picture, source, graph, proof);
        arrows::add(&mut picture, source, graph, proof, &numbers);

        picture.edges = graph.arrows().map(|ends| ends.map(ToString::to_string)).collect();
        picture
    }

    fn mark(&mut self, source: &Source, message: &str, spans: &[Span]) {
        let line = spans.first().map(|span| format!("line {}: ", source.line(span.start))).unwrap_or_default();
        self.faults.push(printable(&format!("{line}{message}")));
        if self.faults.len() > limits::DIAGNOSTICS {
            return;
        }
        let is_hit = |own: &Span| spans.iter().any(|span| own.start <= span.start && span.end <= own.end);
        self.boxes.iter_mut().for_each(|node| node.is_faulty |= node.spans.iter().any(is_hit));
        self.arrows.iter_mut().for_each(|arrow| arrow.is_faulty |= is_hit(&arrow.span));
    }

    fn colour_stages(&mut self, stages: Vec<StageInfo>) {
        let numbered = stages.iter().enumerate();
        let numbered = numbered.flat_map(|(number, stage)| stage.nodes.iter().map(move |(name, _)| (&**name, number)));
        let stage_of: HashMap<&str, usize> = numbered.collect();
        for node in self.boxes.iter_mut().filter(|node| node.shape != Shape::Stub) {
            let Some(&number) = stage_of.get(&*node.name) else { continue };
            node.details.push(format!("stage {}, {}", number + 1, stages[number].kind));
            node.fill = Some(STAGE_COLOURS[number % STAGE_COLOURS.len()].to_owned());
        }
        self.stages = stages;
    }
}

impl Node {
    /// Its name without that of its frame.
    fn title(&self) -> String {
        let (prefix, name) = self.name.strip_prefix("final ").map_or(("", &*self.name), |name| ("final ", name));
        let is_framed = self.frame.is_some() && self.shape != Shape::Stub;
        format!("{prefix}{}", if is_framed { name.rsplit('.').next().unwrap_or(name) } else { name })
    }
}

/// The words by which dfc knows its own pictures. Every format has them in one of its first two lines.
const MARK: &str = "Drawn by dfc";

/// No format has a way to write control characters, and those that turn text round would garble what follows.
fn printable(text: &str) -> String {
    let is_hidden = |c: char| {
        c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    text.split_whitespace().join(" ").replace(is_hidden, "\u{fffd}")
}

/// A line of a label.
fn short(text: &str) -> String {
    const LONGEST: usize = 36;
    let text = printable(text);
    if text.chars().count() > LONGEST { text.chars().take(LONGEST - 1).chain(['…']).collect() } else { text }
}
