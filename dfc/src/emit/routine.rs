//! The routines that carry an event through the graph, and their blocks.

use std::cell::Cell;
use std::collections::BTreeSet;

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::Emitter;
use crate::graph::VertexId;
use crate::parse::ast::EntryKind;
use crate::plan::{Argument, Handover, MergedField, Routine, Step, Store, VariableId};
use crate::resolve::{Access, Ty, lifetimes};

/// Where a block stands, which decides how its event is left.
#[derive(Clone, Copy)]
pub struct Context<'c> {
    /// How to leave the event. `None` is `return`.
    leave: Option<&'c Label>,
    pub end: End,
    merges: Option<&'c OpenMerge<'c>>,
}

/// What happens to an event that reaches the end of a block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    /// Nothing follows, so that is the end of it.
    Falls,
    /// Code for other events follows, so it must leave.
    Leaves,
    /// The block's value goes to this merge, and any other event must leave.
    Gives(VertexId),
}

pub struct Label {
    name: syn::Lifetime,
    is_loop: bool,
    is_used: Cell<bool>,
}

struct OpenMerge<'c> {
    vertex: VertexId,
    fields: &'c [MergedField],
    label: Label,
    outer: Option<&'c OpenMerge<'c>>,
}

impl<'c> Context<'c> {
    /// The body of a function or a closure.
    pub const TOP: Self = Self { leave: None, end: End::Falls, merges: None };

    pub fn under(label: &'c Label) -> Self {
        Self { leave: Some(label), ..Self::TOP }
    }

    pub fn with_end(self, end: End) -> Self {
        Self { end, ..self }
    }

    /// The statement that ends the event.
    pub fn leave(self) -> TokenStream {
        let Some(label) = self.leave else { return quote!(return;) };
        let name = label.used();
        if label.is_loop { quote!(continue #name;) } else { quote!(break #name;) }
    }
}

impl Label {
    pub fn new(name: &str, is_loop: bool) -> Self {
        Self { name: lifetimes::lifetime(name), is_loop, is_used: Cell::new(false) }
    }

    fn used(&self) -> &syn::Lifetime {
        self.is_used.set(true);
        &self.name
    }

    /// `'name:`, once the code under it has been written.
    pub fn declaration(&self) -> Option<TokenStream> {
        let name = &self.name;
        self.is_used.get().then(|| quote!(#name:))
    }
}

impl Emitter<'_> {
    pub(super) fn events(self) -> TokenStream {
        let super::Names { app, events, lent, memory, .. } = self.names;
        let [flag, progress] =
            ["dfc_runtime::internal::StopFlag", "dfc_runtime::internal::Progress"].map(|path| self.names.item(path));
        let field = |&store: &Store| {
            let (name, ty) = (&self.names.stores[&store], self.store_type(store));
            quote!(#name: &'flow mut #ty)
        };
        let (states, apart) = if self.plan.lent.is_empty() {
            (vec![quote!(state: &'flow mut State)], None)
        } else {
            let apart = self.plan.lent.iter().map(field);
            let apart = quote! {
                /// What stays borrowed while other routines run.
                struct #lent<'flow> { #(#apart),* }
            };
            (self.names.stores.keys().filter(|store| !self.plan.lent.contains(store)).map(field).collect(), Some(apart))
        };
        let mut order: Vec<usize> = (0..self.plan.routines.len()).collect();
        order.sort_by_key(|&id| self.graph.position(self.plan.routines[id].vertex));
        let routines = order.into_iter().map(|id| self.routine(&self.names.routines[id], &self.plan.routines[id]));
        let period = self.period();
        quote! {
            /// The flow while events pass through it.
            struct #events<'flow, #app> {
                nodes: &'flow #app,
                stop: #flag<'flow>,
                progress: &'flow mut #progress,
                memory: &'flow mut #memory,
                #(#states),*
            }

            #apart

            impl<#app: Nodes> #events<'_, #app> {
                #period
                #(#routines)*
            }
        }
    }

    fn period(self) -> TokenStream {
        let sources = || self.entry_routines(EntryKind::Source);
        let stores: BTreeSet<Store> = sources().flat_map(|(_, routine)| routine.stores.iter().copied()).collect();
        let parameters = self.store_parameters(&stores);
        let memories: Vec<Ident> = sources().map(|(_, routine)| self.names.of(routine.vertex, "source")).collect();
        let turns = sources().zip(&memories).map(|((id, routine), source)| {
            let (callee, stores) =
                (&self.names.routines[id], routine.stores.iter().map(|store| &self.names.stores[store]));
            quote! {
                if self.stop.is_set() {
                    return false;
                }
                if self.memory.#source.is_live() {
                    self.#callee(#(#stores),*);
                }
            }
        });
        let any_live = match memories.as_slice() {
            [] => quote!(false),
            [only] => quote!(self.memory.#only.is_live()),
            all => quote!([#(self.memory.#all.is_live()),*].contains(&true)),
        };
        quote! {
            /// Gives each source a turn, and says whether any is left.
            #[inline]
            fn period(&mut self #(, #parameters)*) -> bool {
                #(#turns)*
                #any_live
            }
        }
    }

    fn routine(self, name: &Ident, routine: &Routine) -> TokenStream {
        let fields = routine.parameters.iter().map(|&id| {
            let variable = &self.plan.variables[id];
            let (binding, ty) = (self.binding(id), lifetimes::erase(&variable.ty.syntax));
            if variable.is_indirect { quote!(#binding: &#ty) } else { quote!(#binding: #ty) }
        });
        let parameters = fields.chain(self.store_parameters(&routine.stores));
        let body = self.block(&routine.body, Context::TOP);
        let inline = (!routine.is_continuation).then(|| quote!(#[inline]));
        quote!(#inline fn #name(&mut self #(, #parameters)*) { #body })
    }

    fn store_parameters(self, stores: &BTreeSet<Store>) -> Vec<TokenStream> {
        let parameter = |&store| {
            let (name, ty) = (&self.names.stores[&store], self.store_type(store));
            quote!(#name: &mut #ty)
        };
        stores.iter().map(parameter).collect()
    }

    fn store_type(self, store: Store) -> TokenStream {
        let Store::State(state) = store;
        let ty = &self.graph.program.states[state].ty.syntax;
        quote!(#ty)
    }

    /// A `&mut` to a store.
    pub(super) fn store(self, store: Store) -> TokenStream {
        let name = &self.names.stores[&store];
        let Store::State(state) = store;
        if self.plan.lent.contains(&store) {
            quote!(#name)
        } else if self.plan.lent.is_empty() {
            let field = crate::rust::identifier(&self.graph.program.states[state].name.text);
            quote!(&mut self.state.#field)
        } else {
            quote!(self.#name)
        }
    }

    pub(super) fn block(self, steps: &[Step], context: Context<'_>) -> TokenStream {
        let mut code = TokenStream::new();
        for (index, step) in steps.iter().enumerate() {
            let is_last = index + 1 == steps.len();
            code.extend(self.step(step, context, is_last && context.end == End::Falls));
        }
        if context.end != End::Falls && !matches!(steps.last(), Some(Step::Arrive { .. } | Step::Choose { .. })) {
            code.extend(context.leave());
        }
        code
    }

    /// `is_final` if the event ends by itself after this step.
    fn step(self, step: &Step, context: Context<'_>, is_final: bool) -> TokenStream {
        let name = |id: VariableId| &self.names.variables[id];
        match step {
            Step::Copy { from, to } => {
                let (binding, ty) = (self.binding(*to), &self.plan.variables[*to].ty);
                let copy = self.argument(Argument { variable: *from, access: Access::Value, is_kept: true }, ty);
                quote!(let #binding = #copy;)
            }
            Step::Release(variable) => {
                let (drop, variable) = (self.names.item("core::mem::drop"), name(*variable));
                quote!(#drop(#variable);)
            }
            Step::Fire(fire) => self.fire(fire, context, is_final),
            Step::Choose { vertex, arms } => self.choose(*vertex, arms, context),
            Step::Branch(steps) => {
                let label = Label::new("branch", false);
                let body = self.block(steps, Context::under(&label));
                let declaration = label.declaration();
                if declaration.is_none() && binds_nothing(steps) { body } else { quote!(#declaration { #body }) }
            }
            Step::Merge { vertex, body, fields } => self.merge(*vertex, body, fields, context),
            Step::Arrive { vertex, values } => self.arrive(*vertex, values, context),
            Step::Call { routine, arguments } => {
                let (callee, routine) = (&self.names.routines[*routine], &self.plan.routines[*routine]);
                let fields = arguments
                    .iter()
                    .zip(&routine.parameters)
                    .map(|(&given, &parameter)| self.handover(given, parameter));
                let arguments = fields.chain(routine.stores.iter().map(|&store| self.store(store)));
                quote!(self.#callee(#(#arguments),*);)
            }
            Step::Dropped(vertex) => {
                let counter = self.names.of(*vertex, "dropped");
                quote!(self.memory.#counter += 1;)
            }
        }
    }

    fn merge(self, vertex: VertexId, body: &[Step], fields: &[MergedField], context: Context<'_>) -> TokenStream {
        let label = Label::new(&self.names.of(vertex, "reached").to_string(), false);
        let open = OpenMerge { vertex, fields, label, outer: context.merges };
        let code = self.block(body, Context { end: End::Gives(vertex), merges: Some(&open), ..context });
        let is_one_expression = matches!(body, [Step::Choose { vertex, arms }] if !self.remembers(*vertex, arms));
        let value = match open.label.declaration() {
            None if is_one_expression => code,
            declaration => quote!(#declaration { #code }),
        };
        match tuple(fields.iter().flatten().map(|&variable| self.binding(variable))) {
            Some(pattern) => quote!(let #pattern = #value;),
            None => value,
        }
    }

    fn arrive(self, vertex: VertexId, values: &[VariableId], context: Context<'_>) -> TokenStream {
        let mut open = std::iter::successors(context.merges, |merge| merge.outer);
        let Some(merge) = open.find(|merge| merge.vertex == vertex) else { unreachable!("a path is inside its merge") };
        let made = values.iter().zip(merge.fields).filter(|(_, field)| field.is_some());
        let value = tuple(made.map(|(&value, _)| &self.names.variables[value]).map(|name| quote!(#name)));
        if context.end == End::Gives(vertex) {
            return quote!(#value);
        }
        let label = merge.label.used();
        quote!(break #label #value;)
    }

    /// The pattern that binds a variable.
    pub(super) fn binding(self, id: VariableId) -> TokenStream {
        let name = &self.names.variables[id];
        if self.plan.variables[id].is_mutated { quote!(mut #name) } else { quote!(#name) }
    }

    /// The code for an argument whose parameter has type `wanted`. Rust's coercions do the rest.
    pub(super) fn argument(self, argument: Argument, wanted: &Ty) -> TokenStream {
        let (name, variable) = (&self.names.variables[argument.variable], &self.plan.variables[argument.variable]);
        let is_pointer = variable.is_indirect || variable.ty.is_reference();
        match argument.access {
            Access::Shared | Access::Mutable if is_pointer => quote!(#name),
            Access::Shared => quote!(&#name),
            Access::Mutable => quote!(&mut #name),
            Access::Value if wanted.is_copy && is_pointer => quote!(*#name),
            Access::Value if !wanted.is_copy && (argument.is_kept || is_pointer) => quote!(#name.clone()),
            Access::Value => quote!(#name),
        }
    }

    fn handover(self, given: Handover, parameter: VariableId) -> TokenStream {
        let parameter = &self.plan.variables[parameter];
        let access = if parameter.is_indirect { Access::Shared } else { parameter.ty.access() };
        self.argument(Argument { variable: given.variable, access, is_kept: given.is_kept }, &parameter.ty)
    }
}

/// Whether the steps need no scope of their own.
fn binds_nothing(steps: &[Step]) -> bool {
    steps.iter().all(|step| match step {
        Step::Fire(fire) => fire.splay.is_none() && fire.outputs.iter().all(Option::is_none),
        Step::Branch(_) | Step::Call { .. } | Step::Dropped(_) => true,
        _ => false,
    })
}

/// Nothing, the one item, or a tuple.
pub fn tuple(items: impl Iterator<Item = TokenStream>) -> Option<TokenStream> {
    let mut items: Vec<TokenStream> = items.collect();
    if items.len() > 1 { Some(quote!((#(#items),*))) } else { items.pop() }
}
