//! The routine of a lone source under `--schedule blocks`: a loop over a block of events for each of its parts.

use syn::ext::IdentExt;

use super::context::Context;
use crate::emit::emitter::Emitter;
use crate::emit::names::numbered_local;
use crate::plan::{BlockLoop, Blocks, SlotId, Step};
use crate::prelude::*;
use crate::types::Ty;
use crate::types::ty::room_for;

/// The locals of one level.
struct Lanes {
    /// How many events the block has.
    count: TokenStream,
    /// The array that marks the events that have failed. Later loops test it only if `is_masked`.
    has_left: TokenStream,
    is_masked: bool,
    /// How many events fit.
    capacity: TokenStream,
    /// The variable for the items of the V array that fill it, unless the source does.
    item: Option<VariableId>,
}

impl Emitter<'_> {
    pub fn run_blocks(self, blocks: &Blocks) -> TokenStream {
        let routine = &self.plan.routines[blocks.routine];
        let (mut arrays, mut body) = (TokenStream::new(), TokenStream::new());
        let (mut steps, mut item) = (routine.body.as_slice(), None);
        let loops = blocks.levels.iter().flat_map(|level| &level.loops);
        let types = loops.flat_map(|it| it.keeps.iter().chain(&it.loads)).map(|&id| &self.plan.variables[id].ty);
        let types: BTreeMap<&str, &Ty> = types.map(|ty| (&*ty.key, ty)).collect();
        let events = blocks.levels[0].capacity;
        for (depth, level) in blocks.levels.iter().enumerate() {
            let [count, has_left] = ["count", "has_left"].map(|what| numbered_local(what, depth));
            let capacity = match (room_for(types.values().copied(), 1, events), number(level.capacity / events)) {
                _ if types.values().all(|ty| ty.is_primitive()) => number(level.capacity).into_token_stream(),
                (events, items) => quote!(#items * #events),
            };
            let mut lanes = Lanes { count, has_left, is_masked: false, capacity, item };
            let unpacks = depth + 1 < blocks.levels.len();
            let loops: TokenStream =
                level.loops.iter().map(|own| self.block_loop(own, steps, unpacks, &mut lanes)).collect();

            let Lanes { count, has_left, is_masked, capacity, .. } = lanes;
            let argument =
                if rust::count_tokens(capacity.clone()) == 1 { capacity.clone() } else { quote!({ #capacity }) };
            let mask = is_masked.then(|| quote!(let mut #has_left = [false; #capacity];));
            body.extend(match item.map(|item| self.lanes(item)) {
                None => quote!(let mut #count = 0; #mask #loops),
                Some(items) => quote!(let #count = #items.len().min(#capacity); #mask #loops #items.clear();),
            });
            let kept = level.loops.iter().flat_map(|own| &own.keeps).copied();
            for id in kept.chain(item).collect::<BTreeSet<_>>() {
                let (name, ty) = (self.lanes(id), &self.plan.variables[id].ty);
                arrays.extend(if Some(id) == item {
                    quote!(let mut #name = @VArray::<#ty, #argument>::new();)
                } else if ty.is_primitive() {
                    quote!(let mut #name = ::dfc_runtime::internal::primitive_lanes::<#ty, #argument>();)
                } else {
                    quote!(let mut #name = ::dfc_runtime::lanes!(#ty, #argument);)
                });
            }
            if let Some(Step::Unpack { item: next, body, .. }) = steps.last() {
                (steps, item) = (body, Some(*next));
            }
        }
        let (goes_on, shared) = (self.source_goes_on(routine.vertex), self.bind_shared(&routine.body));
        let parameters = self.references(routine.stores.clone(), &quote!());
        quote! {
            /// Takes a block of events at a time through each part of the flow in turn.
            #[allow(unused_mut, unused_variables)]
            #[inline(always)]
            fn blocks(&mut self #(, #parameters)*) {
                #shared
                #arrays
                while #goes_on { #body }
            }
        }
    }

    /// `steps` are those of the level. If it `unpacks`, the last of them hands its items to the next level.
    fn block_loop(self, own: &BlockLoop, steps: &[Step], unpacks: bool, lanes: &mut Lanes) -> TokenStream {
        let Lanes { count, has_left, is_masked, capacity, item } = lanes;
        let is_wrapped = |id: VariableId| !self.plan.variables[id].ty.is_primitive() && Some(id) != *item;
        let label = Context::TOP.label("event", true);
        let context = Context::TOP.under(&label).labelled();
        let loads =
            own.loads.iter().map(|&id| (self.lanes(id), self.binding(id), is_wrapped(id).then(|| quote!(.unwrap()))));
        let loads: TokenStream =
            loads.map(|(array, binding, open)| quote!(let #binding = #array[@lane] #open;)).collect();
        let stored = |id: VariableId| {
            let name = &self.names.variables[id];
            if is_wrapped(id) { quote!(#name.into()) } else { quote!(#name) }
        };
        let (arrays, kept): (Vec<_>, Vec<_>) = own.keeps.iter().map(|&id| (self.lanes(id), stored(id))).unzip();

        let is_last = own.steps.end == steps.len();
        let code = match &steps[own.steps.clone()] {
            [Step::Fire(fire)] if own.sifts => {
                *is_masked = true;
                let fillers = own.keeps.iter().map(|&id| self.filler(own, id));
                let values = [quote!((false, #(#kept),*)), quote!((true, #(#fillers),*))];
                let [outcome, failure] = self.sift(fire, values, context);
                let label = label.declaration();
                return quote! {
                    for @lane in 0..#count { #loads (#has_left[@lane], #(#arrays[@lane]),*) = #outcome; }
                    #label for @lane in 0..#count { #loads if #has_left[@lane] { #failure } }
                };
            }
            [earlier @ .., Step::Unpack { array, item, .. }] if is_last && unpacks => {
                let (earlier, items) = (self.leading_steps(earlier, context), self.lanes(*item));
                let array = &self.names.variables[array.variable];
                quote!(#earlier #items.append_within_bound(&#array);)
            }
            all if is_last => self.block(all, context),
            all => self.leading_steps(all, context),
        };
        let label = label.declaration();
        if let Some(source) = own.reads {
            let goes_on = self.source_goes_on(source);
            return quote! {
                #label while #count < #capacity && #goes_on { #code #(#arrays[#count] = #kept;)* #count += 1; }
                let #count = #count.min(#capacity);
            };
        }
        // An event that has failed has left no value to load.
        let body = if *is_masked { quote!(if !#has_left[@lane] { #loads #code }) } else { quote!(#loads #code) };
        quote!(#label for @lane in 0..#count { #body #(#arrays[@lane] = #kept;)* })
    }

    /// The array that holds a variable for each event of a block.
    fn lanes(self, variable: VariableId) -> TokenStream {
        numbered_local(&format!("{}_lanes", self.names.variables[variable].unraw()), variable.index())
    }

    fn source_goes_on(self, source: VertexId) -> TokenStream {
        let source = self.slot(SlotId::Source(source));
        quote!(#source.is_live() && !self.stop.is_set())
    }

    /// What a failed event leaves in an array. A check often gives back its input, and then both outcomes are one copy.
    fn filler(self, own: &BlockLoop, kept: VariableId) -> TokenStream {
        let variables = &self.plan.variables;
        let is_alike =
            |id: VariableId| variables[id].ty.key == variables[kept].ty.key && variables[id].ty.is_primitive();
        let alike = own.loads.iter().find(|&&id| is_alike(id)).map(|&id| &self.names.variables[id]);
        alike.map_or(quote!(::core::default::Default::default()), |name| quote!(#name))
    }
}
