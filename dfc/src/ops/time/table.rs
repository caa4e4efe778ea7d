//! Adds a timed table to the graph.
//!
//! An event goes to a vertex that *admits* it, and says whether anything is due. If so, one vertex *releases* what is. A
//! small splay then makes events of each kind of result.

use crate::ir::names;
use crate::ops::parameters::Parameters;
use syn::parse_quote;

use crate::ir::{
    Arrivals, Basis, Caption, EntryKind, Field, Function, Graph, Input, Kind, NEXT, Name, Outcome, Passes, Program,
    Promise, Reading, Snapshot, State, TimedTable, Trigger,
};
use crate::ops::parameters::plain_inputs;
use crate::prelude::*;

/// What a construct says of its table.
pub struct Layout {
    pub holder: Ident,
    /// The runtime's `Keeper` for it.
    pub keeper: TokenStream,
    pub basis: Basis,
    pub time_field: Option<Rc<str>>,
    pub clauses: Vec<String>,
    /// As [`State::part`], without its kind of time.
    pub part: String,
    /// The values of the user's types that it holds.
    pub contents: Vec<Field>,
    /// The fields of its two kinds of result.
    pub running: Vec<Field>,
    pub closed: Vec<Field>,
}

/// A table that is being added.
pub struct Builder<'g> {
    pub graph: &'g mut Graph,
    pub state: StateId,
    number: usize,
    running: Vec<Field>,
    closed: Vec<Field>,
}

/// The outputs of the vertex that releases, by their positions.
const RUNNING: usize = 0;
const CLOSED: usize = 1;
const FAULT: usize = 2;
pub const SIGNAL: usize = 3;

/// A field that no flow can name.
pub fn hidden(program: &Program, name: &str, span: Span, ty: &TokenStream) -> Field {
    Field::new(&Name::new(name, span), program.own_type(&parse_quote!(#ty)))
}

/// The field in which a signal goes from a source or a table to a later table.
pub fn signal_field(program: &Program, span: Span) -> Field {
    hidden(program, "time signal", span, &quote!((u64, i128, i128)))
}

/// The input by which a function gets the flow's alarm, which is added if this is its first use.
pub fn add_alarm(graph: &mut Graph, span: Span) -> Input {
    let table = || State::table(Name::new("flow alarm", span), quote!(@Alarm), quote!(@Alarm::new()), "");
    let alarm = graph.timing.alarm.get_or_insert_with(|| {
        graph.program.states.push(State { is_param: true, part: Some("the time".into()), ..table() })
    });
    Input::Param(*alarm, span, Reading::Fixed)
}

/// The runtime's `Option<&Alarm>` in the body of `function`.
pub fn optional_alarm(function: &Function) -> TokenStream {
    function.params().next().map_or(quote!(@None), |_| quote!(@Some(@alarm)))
}

/// The method of `Flow` that sets the limit of a table.
pub fn limit_method(node: &str) -> String {
    format!("set_{}_limit", rust::snake_case(node))
}

/// A function at `path` that takes `fields`, and then the table with this `state`.
pub fn on_table(
    graph: &mut Graph,
    (state, basis): (StateId, Basis),
    path: TokenStream,
    fields: Vec<Field>,
    outputs: Vec<Field>,
) -> Function {
    let (name, mut inputs) = (graph.program.states[state].name.clone(), plain_inputs(fields));
    inputs.push(Input::State(state, name.span));
    inputs.extend(basis.uses_clock().then(|| add_alarm(graph, name.span)));
    let mut function = Function::builtin(path, &name, inputs, outputs);
    function.descriptor.label = Caption::Hidden;
    function
}

/// A splay that makes an event with `outputs` of each item of the field `items`.
pub fn each(name: &Name, items: Field, outputs: Vec<Field>) -> Function {
    let path = quote!(::dfc_runtime::internal::each);
    let mut function = Function::builtin(path, name, plain_inputs([items]), outputs).splaying();
    (function.descriptor.stays, function.descriptor.label) = (true, Caption::Hidden);
    function
}

/// Adds a helper of `before` that calls `function`, as the last successor of `before`.
pub fn follow(graph: &mut Graph, before: VertexId, function: Function) -> VertexId {
    let vertex = graph.add_call(before, function);
    graph.add_edge(before, NEXT, vertex, graph[before].name.span);
    vertex
}

/// One of the outputs of the vertex that releases.
pub fn released(graph: &Graph, release: VertexId, position: usize) -> Field {
    graph.function(release).map_or_else(|| unreachable!("it calls a function"), |it| it.outputs[position].clone())
}

impl<'g> Builder<'g> {
    /// Adds the table of `node`, the vertex that releases, and the entry that closes the table at the end.
    pub fn new(graph: &'g mut Graph, node: VertexId, layout: Layout) -> Self {
        let Layout { holder, keeper, basis, time_field, clauses, part, contents, running, closed } = layout;
        let part = Some(match basis {
            Basis::Arrival => part,
            Basis::Clock => format!("{part}, by the clock"),
            Basis::Event { unit, .. } => format!("{part}, by event time in units of {unit} ns"),
        });
        let name = graph[node].name.clone();
        let table =
            State::table(name.clone(), quote!(@Timed<#keeper>), quote!(@Timed::new()), "takes its events in order");
        let heap = Some("keeps what has yet to close");
        let state = graph.program.states.push(State { contents, snapshot: Snapshot::Impossible, part, heap, ..table });

        let [one, other] = [&running, &closed].map(|fields| or_unit(fields.iter().map(|field| &field.ty)));
        let (fault, signal) = (quote!(::dfc_runtime::internal::Fault), signal_field(&graph.program, name.span).ty);
        let kinds = [("running", one), ("closed", other), ("fault", fault), ("signal", quote!(#signal))];
        let outputs = kinds.map(|(kind, ty)| {
            hidden(&graph.program, &format!("released {kind}"), name.span, &quote!(::core::option::Option<#ty>))
        });
        let release = on_table(graph, (state, basis), quote!(#holder::release), Vec::new(), outputs.into()).splaying();
        let release = graph.add_call(node, release);

        let finish = on_table(graph, (state, Basis::Arrival), quote!(@Timed::finish), Vec::new(), Vec::new());
        let finish = graph.add_call(node, Function { trigger: Trigger::Entry(EntryKind::Final), ..finish });
        graph.add_edge(finish, NEXT, release, name.span);
        // What is open at the end of the input closes before the flow's own `final` nodes look at the results.
        let number = graph.timing.tables.len();
        graph.entries.insert(number, (EntryKind::Final, finish));

        let (admits, exits, description) = (Vec::new(), Vec::new(), clauses);
        graph.timing.tables.push(TimedTable {
            state,
            holder,
            node,
            basis,
            admits,
            release,
            exits,
            time_field,
            description,
        });
        Self { graph, state, number, running, closed }
    }

    fn table(&mut self) -> &mut TimedTable {
        &mut self.graph.timing.tables[self.number]
    }

    /// The function `method` of the table's type, which admits an event with these `fields`.
    pub fn admitting(&mut self, method: &str, fields: Vec<Field>, error: Option<Field>) -> Function {
        let (holder, basis, method) = (self.table().holder.clone(), self.table().basis, identifier(method));
        let span = self.graph.program.states[self.state].name.span;
        let due = vec![hidden(&self.graph.program, "is due", span, &quote!(bool))];
        let mut function =
            on_table(self.graph, (self.state, basis), quote!(#holder::#method), fields, due).failing(error);
        function.descriptor.arrivals = if basis.is_event() { Arrivals::ByTime } else { Arrivals::InOrder };
        function
    }

    /// Lets `admit`, which has such a function and no successors, wake the vertex that releases.
    pub fn connect(&mut self, admit: VertexId) {
        let Some(Function { name, outputs, .. }) = self.graph.function(admit) else { return };
        let inputs = plain_inputs(outputs.clone());
        let mut when = Function::builtin(quote!(::dfc_runtime::internal::when), name, inputs, Vec::new()).splaying();
        when.descriptor.label = Caption::Hidden;
        let (span, release) = (name.span, self.table().release);
        let when = follow(self.graph, admit, when);
        self.graph.add_edge(when, NEXT, release, span);
        self.table().admits.push(admit);
    }

    /// The vertex whose events are the running results.
    pub fn running_exit(&mut self, promise: Promise) -> VertexId {
        self.exit(RUNNING, self.running.clone(), promise)
    }

    /// The vertex whose events are the closed results.
    pub fn closed_exit(&mut self, promise: Promise) -> VertexId {
        self.exit(CLOSED, self.closed.clone(), promise)
    }

    fn exit(&mut self, position: usize, outputs: Vec<Field>, promise: Promise) -> VertexId {
        let release = self.table().release;
        let function = each(&self.graph[release].name, released(self.graph, release, position), outputs);
        let vertex = follow(self.graph, release, function);
        self.table().exits.push((vertex, promise));
        vertex
    }

    /// For a table whose closed results are failures: the vertex at which `method` fails with `error` for each, and the
    /// function that takes the result apart for a handler.
    pub fn failing_exit(&mut self, method: &str, error: Field) -> (VertexId, Function) {
        let (release, holder, method) = (self.table().release, self.table().holder.clone(), identifier(method));
        let (name, closed) = (self.graph[release].name.clone(), released(self.graph, release, CLOSED));
        // rustc cannot infer the flow's generics from what it takes, and only a path with brackets is given them.
        let brackets = (!self.graph.program.parts.generics.is_empty()).then(|| quote!(::<>));
        let check =
            Function::builtin(quote!(#holder #brackets::#method), &name, plain_inputs([closed.shared()]), Vec::new());
        let mut check = check.failing(Some(error));
        (check.descriptor.stays, check.descriptor.label) = (true, Caption::Hidden);
        let check = follow(self.graph, release, check);
        self.table().exits.push((check, Promise::Nothing));
        let mut unpack = each(&name, closed, self.closed.clone());
        unpack.descriptor.outcome = Outcome::Failures;
        (check, unpack)
    }

    /// Makes `exit`, which the wiring has as a `final` node, give the items of the last output of `before`, with its other outputs.
    pub fn splay_into(&mut self, before: VertexId, exit: VertexId, outputs: Vec<Field>) {
        let Some((items, others)) = self.graph.function(before).and_then(|it| it.outputs.split_last()) else { return };
        self.splay_from(before, items.clone(), exit, outputs, others.iter().map(|field| field.name.clone()).collect());
    }

    fn splay_from(
        &mut self,
        before: VertexId,
        items: Field,
        exit: VertexId,
        outputs: Vec<Field>,
        passed: Vec<Rc<str>>,
    ) {
        let mut function = each(&self.graph[exit].name, items, outputs);
        (function.passes, function.descriptor.label) = (Passes::Only(passed), Caption::Node);
        self.graph.net[exit].kind = Kind::Node(self.graph.program.functions.push(function));
        self.graph.entries.retain(|entry| entry.1 != exit);
        self.graph.add_edge(before, NEXT, exit, self.graph[exit].name.span);
    }

    /// Makes `exit`, which the wiring has as a `final` node, give the closed results.
    pub fn close_into(&mut self, exit: VertexId, promise: Promise) {
        let release = self.table().release;
        self.splay_from(release, released(self.graph, release, CLOSED), exit, self.closed.clone(), Vec::new());
        self.table().exits.push((exit, promise));
    }

    /// Adds the vertex that ends the run at a fault of the table. It comes after the exits.
    pub fn finish(mut self) {
        let release = self.table().release;
        let (name, inputs) = (&self.graph[release].name, plain_inputs([released(self.graph, release, FAULT)]));
        let mut function = Function::builtin(quote!(::dfc_runtime::internal::fault), name, inputs, Vec::new());
        let descriptor = &mut function.descriptor;
        (descriptor.outcome, descriptor.stays, descriptor.label) = (Outcome::MayEndRun, true, Caption::Hidden);
        follow(self.graph, release, function);
    }
}

/// The tag and the time of an event, in the body of `function`, which admits it. `time` is its `at`, if the table has one.
pub fn stamp(function: &Function, all: &Parameters<'_>, time: Option<TokenStream>, basis: Basis) -> TokenStream {
    let tag = all.only(function.fields().filter(|field| &*field.name == names::TAG));
    let tag = tag.locals().first().map_or(quote!(@table.lone_tag()), ToTokens::to_token_stream);
    let time = time.or_else(|| (basis == Basis::Clock).then(|| quote!(@alarm.now())));
    let time = time.map_or(quote!(0), |time| quote!(::dfc_runtime::internal::time_of(#time)));
    quote!(let @stamp = (#tag, #time);)
}

/// What `function` returns for `outcome`, which is a `Result<bool, Late>` that only a table with `at` can fail with.
pub fn admitted(function: &Function, outcome: &TokenStream) -> TokenStream {
    if function.error.is_some() {
        quote!(#outcome.map_err(::core::convert::Into::into))
    } else {
        quote!(#outcome == @Ok(true))
    }
}

/// The method of `Flow` that passes a limit on `what` a node holds to the `setter` of its table.
pub fn set_limit(node: &Name, table: &Ident, setter: &str, what: &str, default: &str) -> TokenStream {
    let docs = docs::line(&format!("Sets how many {what} `{node}`. The default is {default}."));
    let (method, setter) = (identifier(&limit_method(&node.text)), identifier(setter));
    quote!(#docs pub fn #method(&mut self, limit: usize) { self.tables.#table.#setter(limit); })
}
