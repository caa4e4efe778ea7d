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
use crate::graph::{FAILURE, Graph, NEXT};
use crate::plan::{Argument, Crossing, Store};
use crate::resolve::{Builtin, Part};
use crate::rust::identifier;
use crate::stage::{Place, Sites};

/// The aggregate that `crossing` leads to, if nothing could tell that its events were combined.
pub fn combined(graph: &Graph, sites: &Sites, crossing: &Crossing) -> Option<usize> {
    let vertex = crossing.link.ends(graph)[1].vertex();
    let Builtin::Update(id) = graph.builtin(vertex).filter(|_| sites.partitions(graph, vertex))? else { return None };
    let is_unseen = graph[vertex].exits[NEXT].edges.is_empty() && graph[vertex].exits[FAILURE].written.is_none();
    (is_unseen && graph.program.aggregates[id].commutes()).then_some(id)
}

fn combiner(crossing: usize) -> Ident {
    format_ident!("combiner_{}", crossing + 1)
}

impl Emitter<'_> {
    /// `send` sends the event as it is, which is the way for one that would overflow a sum here.
    pub(super) fn combine(
        self,
        sites: &Sites,
        id: usize,
        arguments: &[Argument],
        send: &TokenStream,
    ) -> Option<TokenStream> {
        let crossing = &self.plan.crossings[id];
        let aggregate = combined(self.graph, sites, crossing)?;
        let function = &self.graph.program.functions[self.graph.program.aggregates[aggregate].update];
        let arguments =
            function.fields().zip(arguments).map(|(input, &argument)| self.shared_argument(argument, input));
        let (queue, combiner, stage, tag) =
            (self.queue_name(aggregate), combiner(id), stage(crossing), self.tag_of_combined(id));
        let update = self.blamed(&function.name.text, quote!(#queue::update(#(#arguments,)* self.memory.#combiner)));
        let update = self.timed(crossing.link.ends(self.graph)[1].vertex(), update);
        let update = if function.error.is_some() { quote!(if #update.is_err() { #send }) } else { quote!(#update;) };
        Some(quote!(#update self.out.limit_combined(#stage, #tag, self.memory.#combiner);))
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

    pub(super) fn combiners(self, place: Place) -> impl Iterator<Item = Member> {
        let cut = self.workers.cut;
        self.all_combined().filter(move |(_, crossing, _)| crossing.from == place).map(
            move |(id, crossing, aggregate)| {
                let (keyed, queue) = (cut.names.item("dfc_runtime::internal::Keyed"), cut.queue_name(aggregate));
                let is_integer =
                    matches!(&cut.graph.program.aggregates[aggregate].key[..], [only] if only.owned.is_integer());
                let initial = if is_integer { quote!(#keyed::of_integers()) } else { quote!(#keyed::new()) };
                Member {
                    name: combiner(id),
                    ty: quote!(#keyed<#queue>),
                    initial,
                    unit: crossing.link.ends(cut.graph)[0],
                    keeping: Keeping::ForTask,
                }
            },
        )
    }

    /// Sends all that a place has combined for `stage`.
    pub(super) fn release(self, Station { parts, make, .. }: &Station) -> TokenStream {
        let own =
            self.all_combined().filter(|(_, crossing, _)| crossing.from == parts.place).map(|(id, crossing, _)| {
                let (stage, tag, combiner) = (stage(crossing), self.workers.cut.tag_of_combined(id), combiner(id));
                quote!(if stage == #stage { #make out.send_combined(#stage, #tag, worker.memory.#combiner); })
            });
        own.collect()
    }

    /// The arm that merges one combined queue into the table.
    pub(super) fn receive_combined(self, Station { parts, .. }: &Station, id: usize) -> Option<TokenStream> {
        let (cut, crossing) = (self.workers.cut, &self.workers.cut.plan.crossings[id]);
        let (number, vertex) = (combined(cut.graph, self.sites, crossing)?, crossing.link.ends(cut.graph)[1].vertex());
        let (aggregate, queue, tag) =
            (&cut.graph.program.aggregates[number], cut.queue_name(number), cut.tag_of_combined(id));
        let store = Store::State(aggregate.state);
        let name = &cut.names.stores[&store];
        let table = if cut.plan.lent.contains(&store) { parts.store(store) } else { quote!(worker.#name) };
        let merge = quote!(#queue::merge(block.get()?, #table));
        if !aggregate.parts.iter().any(Part::can_overflow) {
            return Some(quote!(#tag => _ = #merge,));
        }
        let (err, failures, node) = (cut.names.item(ERR), cut.names.of(vertex, "failures"), &*aggregate.name.text);
        Some(quote! {
            #tag => if let #err(field_1) = #merge {
                worker.memory.#failures += 1;
                out.unhandled(#node, || ::dfc_runtime::cause!(field_1));
            },
        })
    }

    pub(super) fn merge_functions(self) -> TokenStream {
        let (cut, ids): (_, BTreeSet<usize>) =
            (self.workers.cut, self.all_combined().map(|(.., aggregate)| aggregate).collect());
        let functions = ids.into_iter().map(|id| {
            let (aggregate, name) = (&cut.graph.program.aggregates[id], cut.queue_name(id));
            let [result, ok, err, overflow, queues] = [RESULT, OK, ERR, "dfc_runtime::Overflow", "dfc_runtime::internal::Queues"].map(|path| cut.names.item(path));
            let [table, queue, later] = ["table", "queue", "values"].map(|local| cut.names.own(local));
            let locals: Vec<Ident> = field_names(aggregate.key.len()).collect();
            let probe = aggregate.key.iter().zip(&locals).map(|(part, local)| if part.owned.is_integer() { quote!(#local) } else { quote!(&#local) });
            let (pattern, probe, key) = (or_unit(locals.iter().map(|local| quote!(#local))), or_unit(probe), key_type(&aggregate.key));
            let sums = aggregate.parts.iter().filter(|part| part.can_overflow()).map(|part| identifier(&part.name));
            let parts = aggregate.parts.iter().map(|part| identifier(&part.name));
            quote! {
                impl #name {
                    fn merge((#pattern, #later): (#key, Self), #table: &mut impl #queues<Self>) -> #result<(), #overflow> {
                        #table.update(#probe, |#queue| {
                            #(if #queue.#sums.check(#later.#sums.value()).is_err() { return (#err(#overflow), false); })*
                            #(#queue.#parts.merge(&#later.#parts);)*
                            (#ok(()), false)
                        })
                    }
                }
            }
        });
        functions.collect()
    }
}
