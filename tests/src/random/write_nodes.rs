//! A model as an `impl Nodes`, and a function that runs it.

use super::style::Style;
use std::collections::BTreeSet;

use super::model::{Field, Group, Input, Mode, Model, Role, Type, Vertex};

impl Model {
    /// A module body that includes `file`, whose text is `rust`. Its `flow` makes the flow, and its `push` feeds the doors.
    #[must_use]
    pub fn nodes(&self, file: &str, rust: &str) -> String {
        let nodes = self
            .vertices
            .iter()
            .enumerate()
            .filter(|&(id, vertex)| vertex.has_method() && self.style(id) == Style::Method);
        let (module, instance, outer) =
            if self.is_module { ("M", "m_", "impl flow::Nodes for App {}") } else { ("", "", "") };
        let plugin = if self.has_plugin { "impl flow::PNodes for App {}" } else { "" };
        // The items of a splay borrow for longer than one push if they wait in a loop or a gather.
        let lends = |id| rust.contains(&format!("fn v{id}<'a>("));
        let methods: Vec<String> =
            nodes.map(|(id, vertex)| method(module, id, vertex, self.is_order_blind, lends(id))).collect();
        let mut states: BTreeSet<String> = BTreeSet::new();
        for (id, vertex) in self.vertices.iter().enumerate() {
            states.extend(vertex.state.map(|state| format!("{instance}s{state}_: Token::new(0),")));
            states.extend(match (vertex.role, self.style(id)) {
                (Role::Source { count, .. }, Style::Reader(rows)) => {
                    Some(format!("{instance}r{id}_input: input(Rows::{rows:?}, {count}),"))
                }
                (Role::Source { .. }, _) => Some(format!("{instance}fired{id}: 0,")),
                _ => None,
            });
            states.extend((self.style(id) != Style::Method).then(|| format!("{instance}app: app.clone(),")));
            states.extend(vertex.keyed.map(|_| format!("{instance}held{id}: Default::default(),")));
        }
        format!(
            "use crate::behaviour::*;
            mod flow {{ include!({file:?}); }}
            pub type Flow = flow::Flow<App>;
            {outer} {plugin}
            #[allow(unused)]
            impl flow::{module}Nodes for App {{ {} }}
            pub fn flow() -> Flow {{ let app = App::new(); flow::Flow::new(app.clone(), flow::State {{ {} }}) }}
            #[allow(unused)]
            pub fn push(flow: &mut Flow) {{ let constant = Token::new(CONSTANT); {} }}",
            methods.join("\n"),
            states.into_iter().collect::<String>(),
            self.pushes("flow"),
        )
    }

    /// Statements that push every door's events to `target`, which is the flow or its handle.
    #[must_use]
    pub fn pushes(&self, target: &str) -> String {
        let pushes = self.vertices.iter().enumerate().filter_map(|(id, vertex)| {
            let Role::Door { count } = vertex.role else { return None };
            let values = vertex.outputs.iter().enumerate().map(|(index, field)| match field.ty {
                Type::Number | Type::Countdown => format!("output({id}, push, {index}, 0)"),
                Type::Token => format!("Token::new(output({id}, push, {index}, 0))"),
                Type::Reference if target == "flow" => "&constant".to_owned(),
                Type::Reference => "Token::new(CONSTANT)".to_owned(),
                Type::View => unreachable!("no door has one"),
            });
            let (instance, values) = (if self.is_module { "m_" } else { "" }, values.collect::<Vec<_>>().join(", "));
            Some(format!("for push in 0..{count}_u64 {{ let _ = (push, {target}.push_{instance}v{id}({values})); }}"))
        });
        pushes.collect()
    }
}

fn method(module: &str, id: usize, vertex: &Vertex, is_order_blind: bool, lends: bool) -> String {
    let borrows = vertex.outputs.iter().any(|output| output.ty.is_borrowed());
    let lifetime = if borrows && (vertex.splay.is_none() || lends) { "'a" } else { "'_" };
    let mut parameters: Vec<String> =
        vertex.inputs.iter().map(|input| format!("{}: {}", input.field.name, input.rust(lifetime))).collect();
    if vertex.state.is_some() {
        parameters.push(format!("state: &{} mut Token", if vertex.has_borrowed_input() { "" } else { lifetime }));
    }
    parameters
        .extend(vertex.keyed.map(|it| format!("held: &mut {}", if it.is_guard { "Option<Token>" } else { "Token" })));
    parameters.extend(matches!(vertex.role, Role::Source { .. }).then(|| format!("fired: &{lifetime} mut u64")));
    let record = format!("flow::{module}V{id}Out");
    let (value, mut ty) = outputs(Some(&record), vertex, if lifetime == "'a" { "'a" } else { "'x" });
    if vertex.splay.is_some() {
        parameters.push(format!("out: &mut impl for<'x> dfc_runtime::Splay<{ty}>"));
        ty = "()".to_owned();
    }
    if let Role::Source { .. } = vertex.role {
        ty = format!("Option<{ty}>");
    }
    if vertex.failure.is_some() {
        ty = format!("Result<{ty}, Token>");
    }
    let (generics, body) = (
        if lifetime == "'a" { "<'a>" } else { "" },
        statements(&id.to_string(), vertex, is_order_blind, Style::Method, value),
    );
    let waits = if vertex.waits.is_some() { "async " } else { "" };
    format!(
        "{waits}fn v{id}{generics}(&{lifetime} self, {}) -> {ty} {{ let app = self; {body} }}",
        parameters.join(", ")
    )
}

/// What a node does, for a flow file. It first gives each variable the name that it has in a method.
pub fn body(id: usize, vertex: &Vertex, is_order_blind: bool, style: Style) -> String {
    let is_generic = !matches!(style, Style::Body | Style::Reader(_));
    let inputs = vertex.inputs.iter().filter(|_| is_generic);
    let names: String = (inputs.map(|input| format!("let {0} = own_{0}; ", input.field.name)))
        .chain(vertex.state.map(|state| format!("let state = s{state}_; ")))
        .chain(vertex.keyed.map(|_| format!("let held = held{id}; ")))
        .chain(matches!(vertex.role, Role::Source { .. }).then(|| format!("let fired = fired{id}; ")))
        .collect();
    let id = if is_generic { "ID".to_owned() } else { id.to_string() };
    let statements = statements(&id, vertex, is_order_blind, style, outputs(None, vertex, "'_").0);
    format!("#[allow(unused)] {{ use crate::behaviour::*; {names}{statements} }}")
}

/// `value` is one set of outputs.
fn statements(id: &str, vertex: &Vertex, is_order_blind: bool, style: Style, mut value: String) -> String {
    let mut seen: Vec<String> = vertex.inputs.iter().map(place).collect();
    let mut changed: Vec<String> =
        vertex.inputs.iter().filter(|input| input.mode == Mode::Mutable).map(place).collect();
    for kept in vertex.state.map(|_| "*state.0").into_iter().chain(vertex.keyed.map(|_| "*held.0")) {
        seen.extend((!is_order_blind).then(|| kept.to_owned()));
        changed.push(kept.to_owned());
    }
    let mut body = Vec::new();
    body.extend(vertex.keyed.filter(|it| it.is_guard).map(|_| "let held = held.get_or_insert_default();".to_owned()));
    let is_reader = matches!(style, Style::Reader(_));
    if is_reader {
        seen.push("fired".to_owned());
    } else if let Role::Source { count, .. } = vertex.role {
        seen.push("*fired".to_owned());
        let end = if vertex.failure.is_some() { "Ok(None)" } else { "None" };
        body.push(format!("if *fired == {count} {{ return {end}; }} *fired += 1;"));
    }
    body.push(format!("let hash = app.see({id}, &[{}]); let push = 0;", seen.join(", ")));
    body.extend(vertex.waits.map(|_| "crate::pause(hash).await;".to_owned()));
    body.extend(changed.iter().map(|place| format!("{place} = mix({place}, hash);")));
    if vertex.splay.is_some() {
        body.push(format!("for push in 0..pushes(hash) {{ out.push({value}); }}"));
        value = "()".to_owned();
    }
    if let (Role::Source { .. }, false) = (vertex.role, is_reader) {
        value = format!("Some({value})");
    }
    if vertex.failure.is_some() {
        body.push("if fails(hash) { return Err(hash.into()); }".to_owned());
        value = format!("Ok({value})");
    }
    format!("{} {value}", body.join(" "))
}

/// The number inside a parameter, or the digest of all that are.
fn place(input: &Input) -> String {
    let Field { name, ty, group } = input.field;
    match (group, ty) {
        (Group::One, Type::Number) if input.mode != Mode::Value => format!("*{name}"),
        (Group::One, _) => ty.value(&name.to_string()),
        _ => format!("digest({name}.iter().map(|item| {}))", ty.value("(*item)")),
    }
}

/// The value and the type of one set of outputs. With no `record`, several are a tuple.
fn outputs(record: Option<&str>, vertex: &Vertex, lifetime: &str) -> (String, String) {
    let lender = match vertex.lender().map(|input| input.field) {
        Some(Field { name, ty: Type::View, .. }) => format!("{name}.0"),
        Some(Field { name, group: Group::One, .. }) => format!("&*{name}"),
        Some(Field { name, .. }) => format!("&{name}[0]"),
        None if vertex.state.is_some() && !vertex.has_borrowed_input() => "&*state".to_owned(),
        None => "&app.constant".to_owned(),
    };
    let values = vertex.outputs.iter().enumerate().map(|(index, &Field { name, ty, group })| {
        let number = format!("output(hash, push, {index}, {})", if group == Group::One { "0" } else { "item" });
        let element = match ty {
            Type::Number => number,
            Type::Countdown if vertex.inputs.iter().any(|input| input.field.name == name) => format!("{name} - 1"),
            Type::Countdown => format!("{number} % 4"),
            Type::Token => format!("Token::new({number})"),
            Type::Reference => lender.clone(),
            Type::View => format!("View({lender})"),
        };
        match group {
            Group::One => element,
            Group::Array(_) => format!("std::array::from_fn(|item| {element})"),
            _ => format!("dfc_runtime::VArray::try_from_iter((0..items(hash)).map(|item| {element})).unwrap()"),
        }
    });
    match vertex.outputs.as_slice() {
        [] => ("()".to_owned(), "()".to_owned()),
        [only] => (values.collect(), only.rust(lifetime)),
        several => {
            let Some(record) = record else {
                return (format!("({})", values.collect::<Vec<_>>().join(", ")), String::new());
            };
            let fields: Vec<String> =
                several.iter().zip(values).map(|(output, value)| format!("{}: {value}", output.name)).collect();
            let generics = if several.iter().any(|output| output.ty.is_borrowed()) {
                format!("<{lifetime}>")
            } else {
                String::new()
            };
            (format!("{record} {{ {} }}", fields.join(", ")), format!("{record}{generics}"))
        }
    }
}
