//! An `aggregate` that closes with time: by `at`, `last D`, `every`, `idle` or `until at`. It is a timed table.

mod code;
mod declare;
mod model;

use self::code::WindowCode;
use self::model::Window;
use crate::ir::{Caption, Field, Graph, NEXT, Node, NodeKind, Promise, order};
use crate::ops::aggregate::declare_all;
use crate::ops::parameters::detail;
use crate::ops::time::{Builder, Layout, hidden};
use crate::prelude::*;
use crate::resolve::{Op, Resolver, Roles};
use crate::syntax::ast;

#[derive(Default)]
pub struct Windows(Vec<Window>);

impl Op for Windows {
    fn nodes(&mut self, resolver: &mut Resolver<'_>, file: &ast::File, roles: &Roles<'_>) -> Vec<Node> {
        self.0 = declare_all(resolver, file, roles, true, |resolver, it, takers| {
            resolver.timed_aggregate(it, roles, takers)
        });
        let named = self.0.iter().flat_map(|window| [Some(window.node), window.exit]).flatten();
        named
            .map(|id| Node { name: resolver.program.functions[id].name.clone(), kind: NodeKind::Function(id) })
            .collect()
    }

    fn lower(&mut self, graph: &mut Graph, problems: &mut Problems) {
        if self.0.is_empty() {
            return;
        }
        let vertex_of: HashMap<FunctionId, VertexId> =
            graph.net.node_indices().filter_map(|it| Some((graph.function_id(it)?, it))).collect();
        for window in self.0.drain(..) {
            let [node, exit] = [Some(window.node), window.exit].map(|id| vertex_of.get(&id?).copied());
            let Some(node) = node.filter(|_| !graph.program.parts.is_unused(&window.summary.name.text)) else {
                continue;
            };
            check_exits(graph, &window, node, problems);
            add_table(graph, window, node, exit);
        }
        order::sort(graph);
    }
}

fn check_exits(graph: &Graph, window: &Window, node: VertexId, problems: &mut Problems) {
    let (name, running) = (&graph[node].name, &graph[node].exits[NEXT]);
    if let Some(&edge) = running.edges.first().filter(|_| window.overlaps()) {
        let diagnostic =
            error!(graph[edge].span, "an event lies in several windows of `{name}`, so it has no running exit");
        problems.push(diagnostic.help(format!("write `final {name} -> ...;`, or leave out `every`")));
    } else if window.every.is_some() && window.exit.is_none() && running.written.is_none() && graph.is_reached(node) {
        let diagnostic = Diagnostic::warning(format!("the windows of `{name}` go nowhere")).at(name.span);
        problems.push(diagnostic.help(format!("write `final {name} -> ...;`")));
    }
}

/// The node's own vertex admits. Its successors move to the table's running exit.
fn add_table(graph: &mut Graph, window: Window, node: VertexId, exit: Option<VertexId>) {
    let (summary, gives_running) = (&window.summary, !graph[node].exits[NEXT].edges.is_empty());
    let holder = graph.program.words.fresh_type(&summary.name, "Parts");
    let row = or_unit(window.row().iter().map(|field| &field.ty));
    let rows = hidden(&graph.program, "closed keys", summary.name.span, &quote!(::dfc_runtime::internal::Vec<#row>));
    let layout = Layout {
        holder: holder.clone(),
        keeper: if window.every.is_some() { quote!(@Panes<#holder>) } else { quote!(@LiveKeys<#holder>) },
        basis: window.basis,
        time_field: window.time_field.clone(),
        clauses: window.clauses.clone(),
        part: window.describe_part(),
        contents: [summary.contents(), window.rest.clone()].concat(),
        running: window.running(),
        closed: vec![window.bound("start"), window.bound("end"), rows],
    };
    let mut table = Builder::new(graph, node, layout);
    let mut admit = table.admitting("add", summary.inputs.iter().map(Field::shared).collect(), window.error.clone());
    admit.docs.clone_from(&table.graph.program.functions[window.node].docs);
    let by = detail("by", summary.key.iter().map(|part| &*part.field.name));
    admit.descriptor.details = by.into_iter().chain(window.clauses.clone()).collect();
    (admit.descriptor.label, admit.descriptor.declaration) = (Caption::Node, Some(summary.declaration()));
    table.graph.program.functions[window.node] = admit;

    if gives_running {
        // With `every`, events count in their order of arrival, so their own times are the better guide.
        let running = table.running_exit(if window.every.is_some() { Promise::Nothing } else { Promise::Watermark });
        table.graph.copy_exit(node, running, NEXT);
    }
    table.graph.clear_exit(node, NEXT);
    table.connect(node);
    if let Some(exit) = exit {
        let together = table.closed_exit(Promise::Bounds);
        table.splay_into(together, exit, window.row());
    }
    let state = table.state;
    table.finish();
    graph.code.push(Box::new(WindowCode { window, holder, state, gives_running }));
}
