//! A model as a flow file.

use super::model::{Failure, Input, Mode, Model, Role, Splay, Type, Vertex};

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
            if vertex.role == Role::Choice {
                let (count, value) = (vertex.exits.len(), vertex.inputs[0].field.ty.value(vertex.inputs[0].field.name));
                lines.extend(
                    (0..count - 1).map(|exit| format!("V{id} : [{value} % {count} == {exit}] = {};", targets(exit))),
                );
                lines.push(format!("V{id} : [*] = {};", targets(count - 1)));
                continue;
            }
            let keyword = match vertex.role {
                Role::Source(_) => "source ",
                Role::Initial => "initial ",
                Role::Final => "final ",
                Role::Node | Role::Choice => "",
            };
            lines.push(format!("{} {keyword}V{id} -> {};", declaration(id, vertex), targets(0)));
            if vertex.failure == Some(Failure::Handled) {
                lines.push(format!("handle error V{id} -> {};", targets(1)));
            }
        }
        lines.join("\n")
    }
}

fn declaration(id: usize, vertex: &Vertex) -> String {
    let mut inputs: Vec<String> =
        vertex.inputs.iter().map(|input| format!("{}: {}", input.field.name, input.rust("'_"))).collect();
    inputs.extend(vertex.state.map(|state| format!("state s{state}: Token")));
    if let Role::Source(_) = vertex.role {
        inputs.push(format!("state fired{id}: u64"));
    }
    let mut outputs: Vec<String> =
        vertex.outputs.iter().map(|output| format!("{}: {}", output.name, output.ty.rust("'_"))).collect();
    outputs.extend(vertex.passes_rest.then(|| "..".to_owned()));
    let splay = match vertex.splay {
        None => "",
        Some(Splay::Whole) => "splay ",
        Some(Splay::Eager) => "splay eager ",
    };
    let failure = if vertex.failure.is_some() { " ! Token" } else { "" };
    format!("node V{id} ({}) => {splay}({}){failure};", inputs.join(", "), outputs.join(", "))
}

impl Type {
    pub fn rust(self, lifetime: &str) -> String {
        match self {
            Self::Number => "u64".to_owned(),
            Self::Token => "Token".to_owned(),
            Self::Reference => format!("&{lifetime} Token"),
            Self::View => format!("View<{lifetime}>"),
        }
    }

    /// The number inside `place`.
    pub fn value(self, place: &str) -> String {
        match self {
            Self::Number => place.to_owned(),
            Self::Token | Self::Reference => format!("*{place}.0"),
            Self::View => format!("*({place}.0).0"),
        }
    }
}

impl Input {
    pub fn rust(self, lifetime: &str) -> String {
        match self.mode {
            Mode::Value => self.field.ty.rust(lifetime),
            Mode::Shared => format!("&{lifetime} {}", self.field.ty.rust("'_")),
            Mode::Mutable => format!("&{lifetime} mut {}", self.field.ty.rust("'_")),
        }
    }
}
