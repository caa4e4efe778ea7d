//! The future of one firing, and what those futures share.

use crate::emit::emitter::Emitter;
use crate::emit::names::numbered_local;
use crate::ir::{AsyncLoop, Division, Function, GuardKind, Waiting};
use crate::plan::{Fire, SlotId, firing_of};
use crate::prelude::*;

/// The variable for the firings at `wait`.
pub fn firings(wait: WaitId) -> TokenStream {
    numbered_local("firings", wait.index())
}

/// The variable for the closure that makes the future of one of those.
pub fn beginner(wait: WaitId) -> TokenStream {
    numbered_local("begin", wait.index())
}

fn holder(state: StateId) -> TokenStream {
    numbered_local("held", state.index())
}

impl Emitter<'_> {
    /// The statements that put each held state behind a lock, and move each held guard to where firings can share it.
    pub(super) fn hold_states(self) -> TokenStream {
        let (mut pools, mut statements) = (Vec::new(), TokenStream::new());
        for &state in &self.graph.waits.held {
            let (local, place) = (holder(state), self.place_apart(SlotId::State(state)));
            statements.extend(match &self.graph.program.states[state].scope {
                Division::Claimed(ty, kind) => {
                    pools.resize(state.index(), quote!(0));
                    pools.push(if *kind == GuardKind::Pool { quote!(#place.len()) } else { quote!(0) });
                    quote!(let #local = @Moved::new(&mut #place); let #local: &#ty = #local.shared();)
                }
                _ => quote!(let #local = &@TaskMutex::new(&mut #place);),
            });
        }
        let locks = (!pools.is_empty()).then(|| quote!(let @locks = &@TaskLocks::new([#(#pools),*]);));
        quote!(#locks #statements)
    }

    /// The statements that bind the firings of each node that waits, and the closure that begins one.
    pub(super) fn make_firings(self) -> TokenStream {
        let nodes = self.graph.waits.all.iter_enumerated().filter_map(|(id, wait)| Some((id, wait.node()?)));
        let each = nodes.map(|(wait, vertex)| {
            let (own, begin, closure, throttle) =
                (firings(wait), beginner(wait), self.closure(wait, vertex), self.throttle_of(vertex));
            let independent = self.graph.async_loop(vertex).filter(|it| it.1 == AsyncLoop::Independent);
            // A node that is not async waits only for a retry or a lock. It fires for one event after another, as under `run`.
            let is_plain = self.graph[vertex].waiting == Some(Waiting::InLine)
                && self.graph.function(vertex).is_some_and(|it| it.asynchronous.is_none());
            let limit = match independent {
                None if self.graph.is_source(vertex) || self.graph.has_state(vertex) || is_plain => quote!(@Some(1)),
                _ => {
                    let members = independent.map_or(&[vertex][..], |it| &self.graph.loops[it.0].members).to_vec();
                    let throttles =
                        members.into_iter().filter(|&it| self.graph.awaits(it)).map(|it| self.throttle_of(it));
                    quote!(::dfc_runtime::internal::least_limit([#(#throttles),*]))
                }
            };
            let keeps_order = independent.is_none() && !self.graph.is_marked_detached(vertex);
            quote!(let #begin = #closure; let mut #own = @Firings::new(#throttle, #limit, #keeps_order);)
        });
        each.collect()
    }

    fn throttle_of(self, vertex: VertexId) -> TokenStream {
        let names = self.graph[vertex].throttle.iter().map(|it| &self.slots[SlotId::State(it.state)].name);
        quote!(#(events.#names)*)
    }

    /// It takes the number of a firing and its event. Its future gives that number, the fields that go on, and the outcome.
    fn closure(self, wait: WaitId, vertex: VertexId) -> TokenStream {
        let fire = firing_of(&self.plan.routines[self.plan.waiters[&wait].routine].body, vertex);
        let (Some(fire), Some(function)) = (fire, self.graph.function(vertex)) else {
            unreachable!("the node fires there")
        };
        let name = |state: StateId| &self.slots[SlotId::State(state)].name;
        let params = self.graph.params(vertex).unique().map(name).map(|name| (name, quote!(events.#name)));
        let held = function.all_states().filter(|state| self.graph.waits.held.contains(state)).unique();
        let (names, values): (Vec<_>, Vec<_>) = params.chain(held.map(|state| (name(state), holder(state)))).unzip();
        let meter = self.measured(quote!(let @meter = events.meter;));
        let fields = self.waiting_fields(wait);
        let (pattern, ty) =
            (or_unit(fields.iter().map(|it| self.binding(it.0))), or_unit(fields.iter().map(|it| &it.1)));
        let (lend, kept) =
            (self.lend_copies(&fields), self.kept_fields(wait).into_iter().map(|it| &self.names.variables[it.0]));
        let (ask, work) = (self.ask_for_keys(fire, function, &lend), self.work(fire, function, &lend));
        let work = self.watched(vertex, work);
        quote! {{
            #meter
            #[allow(unused_variables)]
            let (@nodes, @stopping, @chosen, #(#names),*) = (events.nodes, events.stop, @Shard::WHOLE, #(#values),*);
            move |@number: usize, #[allow(unused_mut)] #pattern: #ty| {
                #ask
                async move { let @fired = #work; (@number, (#(#kept,)* @fired,)) }
            }
        }}
    }

    /// That happens as a firing begins, so that each key is granted in the order of the events.
    fn ask_for_keys(self, fire: &Fire, function: &Function, lend: &TokenStream) -> Option<TokenStream> {
        let claims = function.descriptor.claims.as_ref()?;
        let (wrapper, keys) = (&claims.wrapper, self.call_keys(fire.vertex, claims, &quote!(@nodes), &fire.arguments));
        let request = function.locks().then(|| quote!(let @request = @locks.ask(#wrapper::claims(&@keys));));
        Some(quote!(let @keys = { #lend #keys }; #request))
    }

    /// A firing takes its guards before its states, and those in one order, so no two wait for one another.
    fn work(self, fire: &Fire, function: &Function, lend: &TokenStream) -> TokenStream {
        let request = function.locks().then(|| quote!(let _request = @request.granted().await;));
        let states = function.state_ids().sorted().dedup().map(|state| &self.slots[SlotId::State(state)].name);
        let attempts = self.attempts(fire, function, None);
        quote!({ #request #(let mut #states = #states.lock().await;)* #lend let @outcome = #attempts; @outcome })
    }
}
