//! A model as a flow file.

use super::model::{FAILURE, Failure, Field, Group, Input, Intake, Mode, Model, NEXT, Role, Splay, Type, Vertex};

impl Model {
    /// The text of the flow file.
    #[must_use]
    pub fn flow(&self) -> String {
        let mut lines = vec!["use crate::behaviour::{Token, View};".to_owned()];
        for (id, vertex) in self.vertices.iter().enumerate() {
            let targets = |exit: usize| match vertex.exits[exit].as_slice() {
                [] => "drop".to_owned(),
                all => all.iter().map(|target| format!("V{target}")).collect::<Vec<_>>().join(" & "),
            };
            if vertex.is_choice() {
                let (count, Field { name, ty, .. }) = (vertex.exits.len(), vertex.inputs[0].field);
                let remainder = if vertex.role == Role::Choice { format!(" % {count}") } else { String::new() };
                let value = ty.value(&name.to_string());
                lines.extend(
                    (0..count - 1).map(|exit| format!("V{id} : [{value}{remainder} == {exit}] = {};", targets(exit))),
                );
                lines.push(format!("V{id} : [*] = {};", targets(count - 1)));
                continue;
            }
            let keyword = match vertex.role {
                Role::Source { .. } => "source ",
                Role::Initial => "initial ",
                Role::Final => "final ",
                _ => "",
            };
            lines.push(format!("{} {keyword}V{id} -> {};", declaration(id, vertex), targets(NEXT)));
            if vertex.failure == Some(Failure::Handled) {
                lines.push(format!("handle error V{id} -> {};", targets(FAILURE)));
            }
        }
        lines.join("\n")
    }
}

fn declaration(id: usize, vertex: &Vertex) -> String {
    let input = |(index, input): (usize, &Input)| {
        let field = format!("{}: {}", input.field.name, input.rust("'_"));
        match (input.stream, &vertex.intake) {
            (Some(stream), _) => format!("stream {field} step {} delay {}", stream.step, stream.delay),
            (_, Intake::Gather(_)) if index == 0 => format!("gather {field}"),
            _ => field,
        }
    };
    let mut inputs: Vec<String> = vertex.inputs.iter().enumerate().map(input).collect();
    inputs.extend(vertex.state.map(|state| format!("state s{state}_: Token")));
    if let Role::Source { .. } = vertex.role {
        inputs.push(format!("state fired{id}: u64"));
    }
    let mut outputs: Vec<String> =
        vertex.outputs.iter().map(|output| format!("{}: {}", output.name, output.rust("'_"))).collect();
    outputs.extend(vertex.passes_rest.then(|| "..".to_owned()));
    let splay = match vertex.splay {
        None => "",
        Some(Splay::Whole) => "splay ",
        Some(Splay::Eager) => "splay eager ",
    };
    let is_join = matches!(&vertex.intake, Intake::Join { inlets, .. } | Intake::Queues(inlets) if inlets.len() > 1);
    let (join, failure) = (if is_join { "join " } else { "" }, if vertex.failure.is_some() { " ! Token" } else { "" });
    format!("node {join}V{id} ({}) => {splay}({}){failure};", inputs.join(", "), outputs.join(", "))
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
