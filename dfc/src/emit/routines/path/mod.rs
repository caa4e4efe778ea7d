//! A signal path as code: its struct of lanes, a function for each pass, and the methods that carry a block through them.

mod intake;
mod relay;
mod work;

use crate::emit::emitter::Emitter;
use crate::ir::Function;
use crate::plan::signal::{Intake, Pass, Signal, Work};
use crate::plan::{SlotId, lanes_type};
use crate::prelude::*;
use crate::rust::local_name;

/// A signal path, with what is needed to write it.
#[derive(Clone, Copy)]
pub struct Path<'a> {
    emitter: Emitter<'a>,
    signal: &'a Signal,
}

impl<'a> Emitter<'a> {
    pub fn path(self, signal: &'a Signal) -> Path<'a> {
        Path { emitter: self, signal }
    }

    pub fn paths(self) -> impl Iterator<Item = Path<'a>> {
        self.plan.signals.paths.iter().map(move |signal| self.path(signal))
    }

    /// The path of the flow's only source.
    pub fn lone_path(self) -> Option<Path<'a>> {
        Some(self.path(self.plan.signals.of_lone_source()?))
    }
}

impl<'a> Path<'a> {
    pub fn lanes_struct(self) -> TokenStream {
        let (name, lanes, paces) = (self.lanes_type(), &self.signal.lanes, number(self.signal.paces));
        let (fields, types) =
            (lanes.indices().map(|id| self.lane_name(id)).collect_vec(), lanes.iter().map(|it| &it.element));
        let weights = lanes.iter().map(|it| (&it.element.key, (&it.element, it.weight)));
        let weights: BTreeMap<_, Vec<_>> = weights.into_group_map().into_iter().collect();
        let bytes = weights.values().map(|all| (all[0].0, number(all.iter().map(|it| it.1).sum::<u64>())));
        let bytes = bytes.map(|(ty, count)| quote!((#count, ::core::mem::size_of::<#ty>())));
        quote! {
            /// A block on its way through a signal path, with how often each part of the path fires for it.
            #[allow(dead_code)]
            struct #name { #(#fields: @Lane<#types>,)* counts: [usize; #paces], carried: u64, stride: @Stride }

            #[allow(dead_code)]
            impl #name {
                const MOST: usize = ::dfc_runtime::internal::block_length(&[#(#bytes),*]);

                const fn new() -> Self { Self { #(#fields: @Lane::new(),)* counts: [0; #paces], carried: 0, stride: @Stride::new() } }
            }
        }
    }

    /// Its methods of the struct whose methods are the routines.
    pub fn methods(self) -> TokenStream {
        let (emitter, lanes) = (self.emitter, self.lanes_type());
        let passes = self.signal.passes.iter().enumerate().map(|(index, pass)| {
            let (name, work) = (self.pass_name(index), pass.work.iter().map(|work| self.work(work)));
            let parameters = self.pass_parameters(&pass.vertices(), &pass.stores);
            quote!(#[allow(unused_variables, unused_mut)] #[inline] fn #name(@lanes: &mut #lanes, #(#parameters),*) { #(#work)* })
        });
        let calls = self.signal.passes.iter().enumerate().map(|(index, pass)| self.call_pass(index, pass));
        let (carry, finish, shared) = (self.name("carry"), self.name("finish"), self.bind_shared());
        let [all, last] = [self.carrying_stores(), self.ending_stores()].map(|it| emitter.references(it, &quote!()));
        let (call_finish, ending) =
            (self.call_finish(&quote!(self)), self.signal.ending.iter().map(|work| self.work(work)));
        let own = self.signal.is_of_lone_source.then(|| self.source_methods());
        let relay = (self.emitter.host.relays() && self.can_relay()).then(|| self.relay());
        quote! {
            #(#passes)*

            #[allow(unused_variables)]
            fn #finish(&mut self, @lanes: &mut #lanes #(, #last)*) { #shared #(#ending)* }

            #[allow(unused_variables)]
            fn #carry(&mut self, @lanes: &mut #lanes #(, #all)*) {
                #shared
                @lanes.carried += @lanes.counts[0] as u64;
                #(#calls)*
                #call_finish
            }

            #own
            #relay
        }
    }

    /// Whether workers can fire its root.
    pub fn can_relay(self) -> bool {
        self.signal.can_relay(self.emitter.graph)
    }

    /// All that is lent to the routine of its root, which must be an entry.
    pub fn stores(self) -> &'a BTreeSet<SlotId> {
        &self.emitter.plan.routines[self.emitter.plan.entries[&self.signal.root]].stores
    }

    /// What its members and the routines after them use.
    fn carrying_stores(self) -> BTreeSet<SlotId> {
        let tuned = self
            .functions(self.signal.work().flat_map(Work::vertices))
            .flat_map(Function::tuned_params)
            .map(SlotId::State);
        self.signal
            .passes
            .iter()
            .flat_map(|pass| pass.stores.clone())
            .chain(tuned)
            .chain(self.ending_stores())
            .collect()
    }

    fn ending_stores(self) -> BTreeSet<SlotId> {
        let (Emitter { plan, checked, .. }, ending) = (self.emitter, &self.signal.ending);
        let of_routines = self.signal.exits().flat_map(|edge| &plan.routines[plan.leavers[&edge]].stores).copied();
        let states =
            self.functions(ending.iter().flat_map(Work::vertices)).flat_map(Function::state_ids).map(SlotId::State);
        let queues = ending.iter().flat_map(Work::queues).flat_map(|id| SlotId::of_queue(id, &checked.queues[id]));
        of_routines.chain(states).chain(queues).collect()
    }

    fn functions(self, vertices: impl IntoIterator<Item = VertexId>) -> impl Iterator<Item = &'a Function> {
        vertices.into_iter().filter_map(move |vertex| self.emitter.graph.function(vertex))
    }

    /// The params that `vertices` read, whether or not a door writes them.
    fn params(self, vertices: &[VertexId]) -> BTreeSet<SlotId> {
        let functions = self.functions(vertices.iter().copied());
        functions.flat_map(|it| it.params().chain(it.tuned_params())).map(SlotId::State).collect()
    }

    /// Copies the references to the nodes, and to the params that nothing writes.
    fn bind_shared(self) -> TokenStream {
        let fired = self.signal.work().flat_map(Work::vertices).chain([self.signal.root]);
        let params: BTreeSet<StateId> = self.functions(fired).flat_map(Function::params).collect();
        let names = params.into_iter().map(|id| self.store_name(SlotId::State(id)));
        quote!(let @nodes = self.nodes; #(let #names = self.#names;)*)
    }

    /// The parameters after the lanes, for a function that fires `vertices` and changes `stores`.
    fn pass_parameters(self, vertices: &[VertexId], stores: &BTreeSet<SlotId>) -> Vec<TokenStream> {
        let (emitter, app) = (self.emitter, self.emitter.app());
        let params = self.params(vertices).into_iter().map(|id| (self.store_name(id), emitter.slot_type(id)));
        let params = params.map(|(name, ty)| quote!(#name: &#ty));
        [quote!(@nodes: &#app)].into_iter().chain(params).chain(emitter.references(stores.clone(), &quote!())).collect()
    }

    fn pass_arguments(self, vertices: &[VertexId], stores: &BTreeSet<SlotId>) -> TokenStream {
        let names = self.params(vertices).into_iter().chain(stores.iter().copied()).map(|id| self.store_name(id));
        quote!(@nodes #(, #names)*)
    }

    fn call_pass(self, index: usize, pass: &Pass) -> TokenStream {
        let (name, arguments) = (self.pass_name(index), self.pass_arguments(&pass.vertices(), &pass.stores));
        quote!(Self::#name(@lanes, #arguments);)
    }

    fn call_finish(self, events: &TokenStream) -> TokenStream {
        let (finish, stores) = (self.name("finish"), self.ending_stores().into_iter().map(|id| self.store_name(id)));
        quote!(#events.#finish(@lanes #(, #stores)*);)
    }

    fn call_carry(self) -> TokenStream {
        let (carry, stores) = (self.name("carry"), self.carrying_stores().into_iter().map(|id| self.store_name(id)));
        quote!(self.#carry(@lanes #(, #stores)*))
    }

    /// A call of a method that takes `first`, and then all the stores.
    fn call_with_stores(self, method: &str, first: &TokenStream) -> TokenStream {
        let (method, stores) = (self.name(method), self.stores().iter().map(|&id| self.store_name(id)));
        quote!(self.#method(#first #(, #stores)*))
    }

    fn store_name(self, id: SlotId) -> &'a Ident {
        &self.emitter.slots[id].name
    }

    /// No routine's name begins with "path".
    fn name(self, what: &str) -> Ident {
        format_ident!("path_of_{}_{what}", self.emitter.slots.stem(self.signal.root))
    }

    fn pass_name(self, index: usize) -> Ident {
        self.name(&format!("pass_{}", index + 1))
    }

    fn lanes_type(self) -> Ident {
        lanes_type(self.emitter.graph, self.emitter.slots, self.signal.root)
    }

    fn lane_name(self, id: LaneId) -> Ident {
        format_ident!("{}_{}", local_name(&self.signal.lanes[id].field, "field"), id.index() + 1)
    }

    fn takes_firings(self) -> bool {
        self.signal.intake == Intake::Firings
    }
}
