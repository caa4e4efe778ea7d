//! A model as a flow file.

use super::behaviour::Rows;
use super::style::Style;
use super::write_nodes::body;
use std::collections::BTreeSet;

use super::model::{
    CLOSING, FAILURE, FINAL, Failure, Field, Group, Input, Intake, KEYS, Mode, Model, NEXT, Role, Splay, Type, Vertex,
};

const GENERICS: &str = "<const ID, E: From<u64>>";

impl Model {
    /// The text of the flow file.
    #[must_use]
    pub fn flow(&self) -> String {
        let (mut lines, mut plugin, mut external) = (Vec::new(), Vec::new(), BTreeSet::new());
        let mut templates = String::new();
        for (id, vertex) in self.vertices.iter().enumerate() {
            let targets = |exit: usize| match vertex.exits[exit].as_slice() {
                [] => "drop".to_owned(),
                all => all.iter().map(|target| format!("V{target}")).collect::<Vec<_>>().join(" & "),
            };
            if vertex.is_choice() {
                let (count, Field { name, ty, .. }) = (vertex.exits.len(), vertex.inputs[0].field);
                let remainder = if vertex.role == Role::Choice { format!(" % {count}") } else { String::new() };
                let value = ty.value(&name.to_string());
                let mut tested =
                    (0..count - 1).map(|exit| format!("V{id} : [{value}{remainder} == {exit}] = {};", targets(exit)));
                if self.has_plugin && vertex.exits[0].iter().all(|&to| self.vertices[to].is_plain_node()) {
                    plugin.extend(tested.next());
                    external.insert(format!("external node abstract V{id} () => ...;"));
                    external.extend(
                        vertex.exits[0]
                            .iter()
                            .map(|&to| format!("external {};", declaration(to, &self.vertices[to], Style::Method))),
                    );
                    lines.push(format!("node abstract V{id} () => ...;"));
                }
                lines.extend(tested);
                lines.push(format!("V{id} : [*] = {};", targets(count - 1)));
                continue;
            }
            if let Role::Aggregate { .. } = vertex.role {
                lines.push(format!("{} V{id} -> {};", aggregate(id, vertex, self.entry_modulus()), targets(NEXT)));
                lines.extend((!vertex.exits[FINAL].is_empty()).then(|| format!("final V{id} -> {};", targets(FINAL))));
                continue;
            }
            lines.extend(vertex.keyed.map(|keyed| {
                if keyed.is_guard {
                    format!("exclusive held{id} (key: u64) => Token;")
                } else {
                    format!(
                        "shuffle V{id} by range({}, [1, 2]){};",
                        key(vertex, keyed.by),
                        if keyed.persists { " persist" } else { "" }
                    )
                }
            }));
            let keyword = match vertex.role {
                Role::Source { .. } => "source ",
                Role::Door { .. } => "door ",
                Role::Initial => "initial ",
                Role::Final => "final ",
                _ => "",
            };
            let keyword = reader(id, self.style(id)).unwrap_or(keyword.to_owned());
            let (node, template) = self.node(id);
            templates.push_str(&template);
            lines.push(format!("{node} {keyword}V{id} -> {};", targets(NEXT)));
            if vertex.failure == Some(Failure::Handled) {
                lines.push(format!("handle error V{id} -> {};", targets(FAILURE)));
            }
        }
        if self.has_plugin {
            lines.extend(
                ["plugin P begin".to_owned()].into_iter().chain(external).chain(plugin).chain(["end".to_owned()]),
            );
        }
        let (before, after) = if self.is_module { ("module M begin\n", "\nend\ninstance M m;") } else { ("", "") };
        let has_reader = (0..self.vertices.len()).any(|id| matches!(self.style(id), Style::Reader(_)));
        let import = if has_reader { "import dfc_std::{csv, io, json};\n" } else { "" };
        format!("{import}use crate::behaviour::{{App, Token, View}};\n{templates}{before}{}{after}", lines.join("\n"))
    }

    /// The statement that declares a node, and the generic node or module that it needs.
    fn node(&self, id: usize) -> (String, String) {
        let (vertex, style) = (&self.vertices[id], self.style(id));
        let head = declaration(id, vertex, style);
        if style == Style::Method {
            return (format!("{head};"), String::new());
        }
        let definition = format!("{head} {{ {} }}", body(id, vertex, self.is_order_blind, style));
        if let Style::Body | Style::Reader(_) = style {
            return (definition, String::new());
        }
        let shared = (vertex.state.map(|state| format!("s{state}_")).into_iter())
            .chain(matches!(vertex.role, Role::Source { .. }).then(|| format!("fired{id}")))
            .map(|name| format!("{name} = {name}, "));
        let inputs = vertex.inputs.iter().map(|input| format!("in own_{0} = {0}, ", input.field.name));
        let outputs = vertex.outputs.iter().map(|output| format!("out own_{0} = {0}, ", output.name));
        let bindings: String = shared.chain(inputs).chain(outputs).collect();
        let length = if style == Style::Array { "[1]" } else { "" };
        let template = if style == Style::Module {
            format!("module G{id}{GENERICS} begin {definition} In = Inner -> Out; end\n")
        } else {
            format!("{definition}\n")
        };
        (format!("node V{id}{length} = G{id}<{id}, Token> where {bindings}app = app;"), template)
    }
}

/// For a source in that style: its reader, and the start of the statement that wires that to it.
fn reader(id: usize, style: Style) -> Option<String> {
    let Style::Reader(rows) = style else { return None };
    let (reader, input, number) = match rows {
        Rows::Lines => ("io::TextLines", "line: &str", "line.parse().unwrap()"),
        Rows::Json => ("json::Read<u64>", "row: u64", "row"),
        Rows::Csv => ("csv::Read<(u64, String)> where has_header = false", "row: &(u64, String)", "row.0"),
    };
    Some(format!(
        "node R{id} = {reader}; node N{id} ({input}) => (fired{id}: u64) {{ {number} }} source R{id} -> N{id} -> "
    ))
}

fn key(vertex: &Vertex, input: usize) -> String {
    let Field { name, ty, .. } = vertex.inputs[input].field;
    format!("{} % {KEYS}", ty.value(&name.to_string()))
}

fn aggregate(id: usize, vertex: &Vertex, modulus: u64) -> String {
    let Role::Aggregate { last, closes } = vertex.role else { unreachable!("it is an aggregate") };
    let until = if closes { format!(" until most{id} > {CLOSING}") } else { String::new() };
    let (input @ Input { field: Field { name, ty, .. }, .. }, key) = (vertex.inputs[0], key(vertex, 0));
    let (last, value) = (last.map(|last| format!(" last {last}")).unwrap_or_default(), ty.value(&name.to_string()));
    let input = input.rust("'_");
    format!(
        "aggregate V{id} ({name}: {input}) by key{id}: u64 = {key}{last}{until} => (most{id}: u64 = max({value} % {modulus}), ..);"
    )
}

fn declaration(id: usize, vertex: &Vertex, style: Style) -> String {
    let (name, own, error) = match style {
        Style::Method | Style::Body | Style::Reader(_) => (format!("V{id}"), "", " ! Token"),
        Style::Instance | Style::Array => (format!("G{id}{GENERICS}"), "own_", " ! E"),
        Style::Module => ("Inner".to_owned(), "own_", " ! E"),
    };
    let input = |(index, input): (usize, &Input)| {
        let field = format!("{own}{}: {}", input.field.name, input.rust("'_"));
        match (input.stream, &vertex.intake) {
            (Some(stream), _) => format!("stream {field} step {} delay {}", stream.step, stream.delay),
            (_, Intake::Gather(_)) if index == 0 => format!("gather {field}"),
            _ => field,
        }
    };
    let mut inputs: Vec<String> = vertex.inputs.iter().enumerate().map(input).collect();
    inputs.extend(vertex.state.map(|state| format!("state s{state}_: Token")));
    inputs.extend(vertex.keyed.map(|keyed| {
        if keyed.is_guard {
            format!("guard held{id}({})", key(vertex, keyed.by))
        } else {
            format!("state held{id}: Token")
        }
    }));
    let is_reader = matches!(style, Style::Reader(_));
    if let Role::Source { .. } = vertex.role {
        inputs.push(format!("{}fired{id}: u64", if is_reader { "" } else { "state " }));
    }
    inputs.extend((style != Style::Method).then(|| "param app: App".to_owned()));
    let mut outputs: Vec<String> =
        vertex.outputs.iter().map(|output| format!("{own}{}: {}", output.name, output.rust("'_"))).collect();
    outputs.extend((vertex.passes_rest && !is_reader).then(|| "..".to_owned()));
    let splay = match vertex.splay {
        None => "",
        Some(Splay::Whole) => "splay ",
        Some(Splay::Eager) => "splay eager ",
    };
    let join = match &vertex.intake {
        Intake::Join { inlets, .. } | Intake::Queues(inlets) if inlets.len() > 1 => "join ".to_owned(),
        Intake::Matched(_) => format!("join({own}{}) ", vertex.inputs[0].field.name),
        _ => String::new(),
    };
    let (detached, failure) =
        (if vertex.is_detached { "detached " } else { "" }, if vertex.failure.is_some() { error } else { "" });
    let (waits, clauses) = vertex.waits.map_or(("", ""), |clauses| ("async ", clauses));
    format!(
        "node {waits}{detached}{join}{name} ({}) => {splay}({}){clauses}{failure}",
        inputs.join(", "),
        outputs.join(", ")
    )
}

impl Field {
    pub fn rust(self, lifetime: &str) -> String {
        let element = match self.ty {
            Type::Number | Type::Countdown => "u64".to_owned(),
            Type::Token => "Token".to_owned(),
            Type::Reference => format!("&{lifetime} Token"),
            Type::View => format!("View<{lifetime}>"),
        };
        match self.group {
            Group::One => element,
            Group::Array(size) => format!("[{element}; {size}]"),
            Group::VArray(size) => format!("dfc_runtime::VArray<{element}, {size}>"),
            Group::Vec => format!("Vec<{element}>"),
            Group::Slice => format!("[{element}]"),
        }
    }
}

impl Type {
    /// The number inside `place`.
    pub fn value(self, place: &str) -> String {
        match self {
            Self::Number | Self::Countdown => place.to_owned(),
            Self::Token | Self::Reference => format!("*{place}.0"),
            Self::View => format!("*({place}.0).0"),
        }
    }
}

impl Input {
    pub fn rust(self, lifetime: &str) -> String {
        match self.mode {
            Mode::Value => self.field.rust(lifetime),
            Mode::Shared => format!("&{lifetime} {}", self.field.rust("'_")),
            Mode::Mutable => format!("&{lifetime} mut {}", self.field.rust("'_")),
        }
    }
}
