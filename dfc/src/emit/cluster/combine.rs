//! Adds up an aggregate's events where they are made, so that each key goes to its process only now and then.

use std::collections::BTreeSet;

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::events::{stage, tag};
use super::{Cluster, Station};
use crate::emit::Emitter;
use crate::emit::builtin::key_type;
use crate::emit::memory::{Keeping, Member};
use crate::emit::names::{ERR, OK, RESULT};
use crate::emit::steps::or_unit;
use crate::emit::threads::field_names;
use crate::ir::{Builtin, FAILURE, Graph, NEXT};
use crate::place::{Place, Sites};
use crate::plan::{Argument, Crossing, Store};
use crate::resolve::Part;
use crate::rust::identifier;

/// The aggregate that `crossing` leads to, if nothing could tell that its events were combined.
pub fn combined(graph: &Graph, sites: &Sites, crossing: &Crossing) -> Option<usize> {
    let vertex = crossing.hop.ends(graph)[1].vertex();
    let Builtin::Update(id) = graph.builtin(vertex).filter(|_| sites.partitions(graph, vertex))? else { return None };
    let is_unseen = graph[vertex].exits[NEXT].edges.is_empty() && graph[vertex].exits[FAILURE].written.is_none();
    (is_unseen && graph.program.aggregates[id].commutes()).then_some(id)
}

fn combiner(crossing: usize) -> Ident {
    format_ident!("combiner_{}", crossing + 1)
}

impl Emitter<'_> {
    /// `send` sends the event as it is, which is the way for one that could overflow a sum.
    pub fn combine(self, sites: &Sites, id: usize, arguments: &[Argument], send: &TokenStream) -> Option<TokenStream> {
        let crossing = &self.plan.crossings[id];
        let aggregate = combined(self.graph, sites, crossing)?;
        let function = &self.graph.program.functions[self.graph.program.aggregates[aggregate].update];
        let arguments =
            function.fields().zip(arguments).map(|(input, &argument)| self.shared_argument(argument, input));
        let (queue, combiner, stage, tag) =
            (self.queue_name(aggregate), combiner(id), stage(crossing), self.tag_of_combined(id));
        let update = self.blamed(&function.name.text, quote!(#queue::update(#(#arguments,)* self.memory.#combiner)));
        let update = self.timed(crossing.hop.ends(self.graph)[1].vertex(), update);
        Some(quote! {
            _ = #update;
            if self.memory.#combiner.is_due() && self.memory.#combiner.settle(self.out, #stage, #tag) { #send }
        })
    }

    fn tag_of_combined(self, crossing: usize) -> proc_macro2::Literal {
        tag(self.plan.crossings.len() + crossing)
    }
}

impl<'a> Cluster<'a> {
    /// Each crossing that is combined, with its number and that of its aggregate.
    fn all_combined(self) -> impl Iterator<Item = (usize, &'a Crossing, usize)> {
        let cut = self.workers.cut;
        cut.plan
            .crossings
            .iter()
            .enumerate()
            .filter_map(move |(id, it)| Some((id, it, combined(cut.graph, self.sites, it)?)))
    }

    pub fn combiners(self, place: Place) -> impl Iterator<Item = Member> {
        let cut = self.workers.cut;
        self.all_combined().filter(move |(_, crossing, _)| crossing.from == place).map(
            move |(id, crossing, aggregate)| {
                let (keyed, queue) = (cut.names.item("dfc_runtime::internal::Keyed"), cut.queue_name(aggregate));
                let is_integer =
                    matches!(&cut.graph.program.aggregates[aggregate].key[..], [only] if only.owned.is_integer());
                let initial = if is_integer { quote!(#keyed::of_integers()) } else { quote!(#keyed::new()) };
                let wrapper = cut.names.item("dfc_runtime::internal::Combiner");
                Member {
                    name: combiner(id),
                    ty: quote!(#wrapper<#queue>),
                    initial: quote!(#wrapper::new(#initial, link)),
                    unit: crossing.hop.ends(cut.graph)[0],
                    keeping: Keeping::ForTask,
                }
            },
        )
    }

    /// Whether a `Watch` reads one of the aggregates that are combined.
    pub fn is_watched(self) -> TokenStream {
        let main = self.workers.main;
        let tables = self
            .all_combined()
            .map(|(.., aggregate)| main.place_in_flow(Store::State(main.graph.program.aggregates[aggregate].state)));
        quote!([#(#tables.is_watched()),*].contains(&true))
    }

    /// Sends all that a place has combined. A stage's code does so only for the stage that `stage` names.
    pub fn release(self, Station { parts, make, .. }: &Station) -> TokenStream {
        let own =
            self.all_combined().filter(|(_, crossing, _)| crossing.from == parts.place).map(|(id, crossing, _)| {
                let (stage, tag, combiner) = (stage(crossing), self.workers.cut.tag_of_combined(id), combiner(id));
                let condition = matches!(parts.place, Place::Stage(_)).then(|| quote!(if stage == #stage));
                quote!(#condition { #make worker.memory.#combiner.release(out, #stage, #tag); })
            });
        own.collect()
    }

    /// The arm that merges one combined queue into the table.
    pub fn receive_combined(self, Station { parts, .. }: &Station, id: usize) -> Option<TokenStream> {
        let (cut, crossing) = (self.workers.cut, &self.workers.cut.plan.crossings[id]);
        let number = combined(cut.graph, self.sites, crossing)?;
        let (aggregate, queue, tag) =
            (&cut.graph.program.aggregates[number], cut.queue_name(number), cut.tag_of_combined(id));
        let store = Store::State(aggregate.state);
        let name = &cut.names.stores[&store];
        let table = if cut.plan.lent.contains(&store) { parts.store(store) } else { quote!(worker.#name) };
        let overflow = format!("a sum of `{}` overflowed among events that had been combined", aggregate.name);
        Some(quote!(#tag => #queue::merge(block.get()?, #table).map_err(|_| #overflow)?,))
    }

    pub fn merge_functions(self) -> TokenStream {
        let (cut, ids): (_, BTreeSet<usize>) =
            (self.workers.cut, self.all_combined().map(|(.., aggregate)| aggregate).collect());
        let functions = ids.into_iter().map(|id| {
            let (aggregate, name) = (&cut.graph.program.aggregates[id], cut.queue_name(id));
            let [result, ok, err, overflow, queues] = [RESULT, OK, ERR, "dfc_runtime::Overflow", "dfc_runtime::internal::Queues"].map(|path| cut.names.item(path));
            let [table, queue, later] = ["table", "queue", "values"].map(|local| cut.names.own(local));
            let locals: Vec<Ident> = field_names(aggregate.key.len()).collect();
            let probe = aggregate.key.iter().zip(&locals).map(|(part, local)| if part.owned.is_integer() { quote!(#local) } else { quote!(&#local) });
            let (pattern, probe, key) = (or_unit(locals.iter().map(|local| quote!(#local))), or_unit(probe), key_type(&aggregate.key));
            let sums: Vec<Ident> = aggregate.parts.iter().filter(|part| Part::can_overflow(part)).map(|part| identifier(&part.name)).collect();
            let combine = cut.names.item("dfc_runtime::internal::Combine");
            let parts = aggregate.parts.iter().map(|part| identifier(&part.name));
            quote! {
                impl #name {
                    fn merge((#pattern, #later): (#key, Self), #table: &mut impl #queues<Self>) -> #result<(), #overflow> {
                        #table.update(#probe, |#queue| {
                            #(if #queue.#sums.check(#later.#sums.value()).is_err() { return (#err(#overflow), false); })*
                            #combine::absorb(#queue, &#later);
                            (#ok(()), false)
                        })
                    }
                }

                impl #combine for #name {
                    #[inline]
                    fn largest_sum(&self) -> u64 { 0_u64 #(.max(self.#sums.value()))* }

                    #[inline]
                    fn absorb(&mut self, #later: &Self) { #(self.#parts.merge(&#later.#parts);)* }
                }
            }
        });
        functions.collect()
    }
}
