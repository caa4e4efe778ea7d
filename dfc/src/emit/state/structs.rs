//! The private structs that hold a flow's slots, and the counts that its `Report` reads from them.

use crate::emit::emitter::Emitter;
use crate::ir::{FAILURE, Function};
use crate::plan::{Home, Slot, SlotId};
use crate::prelude::*;

/// The homes that are private structs, each with its field of `Flow`.
const STRUCTS: [(Home, &str); 3] = [(Home::Memory, "memory"), (Home::Windows, "windows"), (Home::Tables, "tables")];

impl Emitter<'_> {
    /// Each of those structs that the flow has: its field of `Flow`, its type, and its home.
    pub fn homes(self) -> impl Iterator<Item = (Ident, Ident, Home)> {
        let used =
            STRUCTS.into_iter().filter(move |&(home, _)| home == Home::Memory || self.slots.at(home).next().is_some());
        used.map(move |(home, name)| {
            (identifier(name), self.graph.program.words.own_type(&rust::capitalised(name)), home)
        })
    }

    /// The stages of a cluster write their slots from different threads, so no two of them share a cache line.
    pub fn structs(self) -> TokenStream {
        let is_spaced = self.uses.vertex_stages.values().any(|&stage| stage > 0);
        let structs = self.homes().map(|(_, name, home)| {
            let mut stages: BTreeMap<usize, Vec<_>> = BTreeMap::new();
            for (id, slot) in self.slots.at(home) {
                let stage = match id {
                    SlotId::State(state) => self.uses.state_stages.get(&state),
                    _ => slot.owner.and_then(|owner| self.uses.vertex_stages.get(&owner.vertex())),
                };
                stages.entry(stage.copied().unwrap_or(0)).or_default().push(self.field(id, slot));
            }
            let (mut fields, mut initial) = (Vec::new(), Vec::new());
            for (stage, own) in stages {
                let gap = is_spaced.then(|| format_ident!("__stage_{stage}"));
                fields.extend(gap.as_ref().map(|gap| quote!(#gap: [@CacheLine; 0])));
                initial.extend(gap.map(|gap| quote!(#gap: [])));
                for (field, value) in own {
                    fields.push(field);
                    initial.push(value);
                }
            }
            let layout = is_spaced.then(|| quote!(#[repr(C)]));
            quote! {
                #layout
                struct #name { #(#fields),* }

                impl #name {
                    const fn new() -> Self { Self { #(#initial),* } }
                }
            }
        });
        structs.collect()
    }

    /// A slot's field in its struct: the declaration, and the field with its first value.
    fn field(self, id: SlotId, Slot { name, ty, initial, .. }: &Slot) -> (TokenStream, TokenStream) {
        let state = if let SlotId::State(state) = id { Some(state) } else { None };
        let split = self.split(id).filter(|_| state.is_some_and(|state| self.uses.split.contains(&state)));
        let (ty, initial) = split.map_or((ty, initial), |split| (&split.table, &split.initial));
        let Some(state) = state.map(|id| &self.graph.program.states[id]).filter(|it| it.has_first_value()) else {
            return (quote!(#name: #ty), quote!(#name: #initial));
        };
        // `Flow::new` is `const`, so a first value is made when the flow first lends its states.
        let each = state.partitions().map(|_| quote!(::core::array::from_fn(|_| #initial)));
        let value = each.as_ref().unwrap_or(initial);
        (quote!(#name: @LazyCell<#ty>), quote!(#name: @LazyCell::new(|| #value)))
    }

    /// The methods of `Flow` that read the states and params that have a first value.
    pub fn first_value_methods(self) -> TokenStream {
        let methods = self.graph.program.first_valued().into_iter().map(|(method, states)| {
            let (method, name, ty) =
                (identifier(&method), &states[0].1.name, &self.slots[SlotId::State(states[0].0)].ty);
            let places = states.iter().map(|&(id, _)| self.place_in_flow(SlotId::State(id)));
            if name.text.contains('[') {
                let (docs, count) = (
                    docs::line(&format!("Returns the value of `{name}` and of the other instances, in order.")),
                    number(states.len()),
                );
                return quote!(#docs pub fn #method(&self) -> [&#ty; #count] { [#(&#places),*] });
            }
            let docs = docs::line(&format!("Returns the current value of `{name}`."));
            quote!(#docs pub fn #method(&self) -> &#ty { #(&#places)* })
        });
        methods.collect()
    }

    /// Each line of the `Report`, as a method of `Flow` makes it. Stored jobs have the counts in this order.
    pub fn counts(self) -> Vec<TokenStream> {
        // The vertices of a keyed join share its name, and its lines.
        let (mut lines, mut line_of): (Vec<(_, Vec<TokenStream>)>, _) = (Vec::new(), HashMap::new());
        for &vertex in self.graph.live() {
            for (kind, value) in self.counts_of(vertex) {
                let line = *line_of.entry((&*self.graph[vertex].name.text, kind)).or_insert_with_key(|&key| {
                    lines.push((key, Vec::new()));
                    lines.len() - 1
                });
                lines[line].1.push(value);
            }
        }
        let line = |((node, kind), values): ((&str, &str), Vec<TokenStream>)| {
            let kind = identifier(kind);
            quote!(@Count::new(#node, @CountKind::#kind, #(#values)+*))
        };
        lines.into_iter().map(line).collect()
    }

    /// The `CountKind` and the value of each count of `vertex`.
    fn counts_of(self, vertex: VertexId) -> impl Iterator<Item = (&'static str, TokenStream)> {
        let is_handled = self.graph[vertex].exits.get(FAILURE).is_some_and(|exit| exit.written.is_some());
        let counters = [
            (SlotId::Failures(vertex), if is_handled { "Handled" } else { "Unhandled" }, quote!()),
            (SlotId::Dropped(vertex), "Dropped", quote!()),
            (SlotId::CutOff(vertex), "Dropped", quote!()),
            (SlotId::Skipped(vertex), "Dropped", quote!(.dropped())),
        ];
        let counted = self.graph.function(vertex).filter(|it| it.descriptor.counts_left);
        let tables = counted.into_iter().flat_map(Function::states).map(|(state, _)| SlotId::State(state));
        let waiting =
            self.checked.queues.of(vertex).map(SlotId::Queue).chain(tables).map(|id| (id, "Left", quote!(.left())));
        let retries =
            self.graph[vertex].retry.as_ref().map(|it| (SlotId::State(it.state), "Retried", quote!(.count())));
        counters.into_iter().chain(waiting).chain(retries).filter(move |(id, ..)| self.slots.has(*id)).map(
            move |(id, kind, read)| {
                let place = self.place_in_flow(id);
                (kind, quote!(#place #read))
            },
        )
    }

    /// What the runtime needs to store a flow's counts, or to add up those of a cluster.
    pub fn counted(self) -> TokenStream {
        let app = self.app();
        quote! {
            impl<#app: Nodes> @Counted for Flow<#app> {
                fn progress(&mut self) -> &mut @Progress { self.progress.of(Self::NAMES) }

                fn own_counts(&self) -> @Vec<@Count> { self.counts().into() }
            }
        }
    }
}
