//! `batch` inputs. A timed table before the node collects their items, and gives the node a `Vec` for each.

use syn::parse_quote;

use crate::ir::{Basis, Code, Field, Function, Graph, Kind, NEXT, Name, Program, Promise, Uses, order};
use crate::ops::parameters::Parameters;
use crate::ops::time::{Builder, Layout, Scale, optional, optional_alarm, set_limit};
use crate::prelude::*;
use crate::resolve::{Op, Resolver};
use crate::syntax::ast::{self, Role};
use crate::types::{Access, Shape, VEC};

/// By the name of the node.
#[derive(Default)]
pub struct Batches(HashMap<Rc<str>, Batch>);

#[derive(Clone)]
struct Batch {
    /// What each event brings, and the `Vec`s of that.
    items: Vec<Field>,
    columns: Vec<Field>,
    upto: Option<u64>,
    within: Option<u64>,
    clauses: Vec<String>,
}

struct BatchCode {
    batch: Batch,
    node: Name,
    holder: Ident,
    state: StateId,
    add: FunctionId,
}

impl Op for Batches {
    fn extend_node(&mut self, resolver: &mut Resolver<'_>, node: &ast::Node, function: &mut Function) -> Option<()> {
        let written =
            node.inputs.iter().filter_map(|it| if let Role::Batch(batch) = &it.role { Some(batch) } else { None });
        let written = written.collect_vec();
        if written.is_empty() {
            return Some(());
        }
        resolver.problems.ok(check(node, function))?;
        let [upto, within] =
            [written.iter().map(|it| &it.upto).collect_vec(), written.iter().map(|it| &it.within).collect()]
                .map(|all| resolver.problems.ok(only(all.into_iter().flatten())));
        let (upto, mut scale) =
            (upto?.map(|it| resolver.count(it, "a batch has", "items")), Scale::new(resolver, None)?);
        let upto = resolver.problems.ok(upto.transpose())?;
        scale.clauses.push(upto.map_or("batch".to_owned(), |upto| format!("batch upto {upto}")));
        let within = scale.length(resolver, "within", within?).ok()?;
        let items: Vec<Field> = resolver.problems.ok(function.fields().map(item_of).collect())?;
        let column = |item @ Field { ty, .. }: &Field| Field {
            ty: resolver.own_type(&parse_quote!(::dfc_runtime::internal::Vec<#ty>)),
            ..item.clone()
        };
        function.descriptor.details.extend(scale.clauses.clone());
        let batch = Batch { columns: items.iter().map(column).collect(), items, upto, within, clauses: scale.clauses };
        self.0.insert(node.name.text.clone(), batch);
        Some(())
    }

    fn lower(&mut self, graph: &mut Graph, _: &mut Problems) {
        let nodes = graph.live_functions().filter(|(_, function)| function.is_written());
        let nodes = nodes.filter_map(|(it, function)| Some((it, self.0.get(&function.name.text)?, graph.incoming(it))));
        for (vertex, batch, edges) in nodes.collect_vec() {
            batch.add_table(graph, vertex, &edges);
        }
        if !self.0.is_empty() {
            order::sort(graph);
        }
    }
}

fn check(node: &ast::Node, function: &Function) -> Fallible<()> {
    let name = &node.name;
    if let Some(other) = node.inputs.iter().find(|it| !it.is_store() && !matches!(it.role, Role::Batch(_))) {
        let diagnostic = error!(other.span, "`{name}` fires for a batch of events, so it cannot take a field of one");
        return Err(diagnostic.help("make this a `batch` input too"));
    }
    if function.entry().is_some() || node.modifiers.join.is_some() {
        bail!(name.span, "`{name}` collects a batch, so it can neither start events nor join");
    }
    Ok(())
}

/// All the inputs of a node are one batch, so each clause is written once.
fn only<'e>(mut clauses: impl Iterator<Item = &'e ast::Expression>) -> Fallible<Option<&'e ast::Expression>> {
    let first = clauses.next();
    let Some(second) = clauses.next() else { return Ok(first) };
    let diagnostic = error!(second.span, "the `batch` inputs of a node fill together, so one such clause is enough");
    Err(first.into_iter().fold(diagnostic, |it, first| it.label(first.span, "this is the first")))
}

/// The field that each event brings for a `batch` input.
fn item_of(input: &Field) -> Fallible<Field> {
    let list = input.ty.referent();
    let is_list = list.path() == VEC || matches!(list.shape, Shape::Slice(_)) && input.ty.access() != Access::Value;
    let Some(item) = list.item().filter(|_| is_list) else {
        return Err(error!(input.span, "`{}` cannot hold a batch", input.ty).help("write `Vec<T>` or `&[T]`"));
    };
    if item.borrows {
        return Err(error!(input.span, "`{item}` is borrowed, so it cannot wait in a batch")
            .help("make an owned copy in a node before this one, and collect that"));
    }
    Ok(Field { ty: item.clone(), ..input.clone() })
}

impl Batch {
    fn add_table(&self, graph: &mut Graph, node: VertexId, edges: &[EdgeId]) {
        let name = graph[node].name.clone();
        let holder = graph.program.words.fresh_type(&name, "Batch");
        let layout = Layout {
            holder: holder.clone(),
            keeper: quote!(@Collected<#holder>),
            basis: if self.within.is_some() { Basis::Clock } else { Basis::Arrival },
            time_field: None,
            clauses: self.clauses.clone(),
            part: format!("a batch of [{}]", self.items.iter().map(|item| &item.name).join(", ")),
            contents: self.items.clone(),
            running: self.columns.clone(),
            closed: Vec::new(),
        };
        let mut table = Builder::new(graph, node, layout);
        let add = table.admitting("add", self.items.clone(), None);
        let (add, state) = (table.graph.program.functions.push(add), table.state);
        let admit = table.graph.add_helper(node, Kind::Node(add));
        edges.iter().for_each(|&edge| table.graph.redirect(edge, admit));
        table.connect(admit);
        let exit = table.running_exit(Promise::Nothing);
        table.finish();
        graph.add_edge(exit, NEXT, node, name.span);
        graph.code.push(Box::new(BatchCode { batch: self.clone(), node: name, holder, state, add }));
    }
}

impl Code for BatchCode {
    fn cost(&self) -> (&Name, usize) {
        (&self.node, (32 << 10) + (4 << 10) * self.batch.items.len())
    }

    fn items(&self, program: &Program, _: &Uses) -> TokenStream {
        let (Self { holder, batch, .. }, function) = (self, &program.functions[self.add]);
        let [item, columns] =
            [&batch.items, &batch.columns].map(|fields| or_unit(fields.iter().map(|field| &field.ty)));
        let (upto, within) = (
            batch.upto.map_or(quote!(usize::MAX), |it| number(it).into_token_stream()),
            optional(batch.within.map(number)),
        );
        let (parameters, alarm) = (Parameters::new(program, function.fields()), optional_alarm(function));
        let (locals, empty) =
            (or_unit(parameters.locals()), or_unit(batch.items.iter().map(|_| quote!(@Vec::with_capacity(@items)))));
        let pushes = parameters.locals().into_iter().enumerate().map(|(index, local)| {
            let index = (batch.items.len() > 1).then(|| syn::Index::from(index)).into_iter();
            quote!(@columns #(.#index)*.push(#local);)
        });
        let add =
            parameters.define(function, Some(&program.states[self.state].ty), &quote!(@table.add(#locals, #alarm)));
        let docs = docs::line(&format!("The batches of `{}`.", self.node));
        quote! {
            #docs
            struct #holder(::core::marker::PhantomData<fn() -> #item>);

            impl @Batched for #holder {
                type Item = #item;
                type Columns = #columns;

                const UPTO: usize = #upto;
                const WITHIN: @Option<u64> = #within;

                fn with_capacity(@items: usize) -> Self::Columns { #empty }

                #[inline]
                fn push(@columns: &mut Self::Columns, #locals: Self::Item) { #(#pushes)* }
            }

            impl #holder { #add }
        }
    }

    fn methods(&self, table: &dyn Fn(StateId) -> Ident) -> TokenStream {
        set_limit(&self.node, &table(self.state), "set_limit", "items can be in a batch of", "16,000,000")
    }
}
