//! How a block gets into the lanes: from the chunk of one firing, or from many firings of a source.

use super::Path;
use super::work::{flattened, variable};
use crate::emit::routines::context::Context;
use crate::emit::routines::fire::outputs_pattern;
use crate::ir::{Function, Shape};
use crate::plan::SlotId;
use crate::plan::signal::Intake;
use crate::prelude::*;

impl<'a> Path<'a> {
    /// The step in the root's routine that takes a chunk, whose fields are in `variables`, down the path.
    pub fn carry_chunk(self, variables: &[VariableId], context: Context<'_>) -> TokenStream {
        let (names, lanes) = (variables.iter().map(|&id| &self.emitter.names.variables[id]), self.lanes_type());
        let values = self.given().into_iter().map(variable);
        let (carry, leave) = (self.call_carry(), context.leave());
        let put = self.put_chunk(&quote!(#lanes::MOST), &quote!(#carry;));
        let work = self.with_lanes(&quote!(#(let #values = &#names;)* #put #carry;));
        quote!(if ::dfc_runtime::internal::HAS_LANES { #work #leave })
    }

    /// The lanes leave the flow for `work`, so that it can call routines while it reads them.
    fn with_lanes(self, work: &TokenStream) -> TokenStream {
        let (lanes, home) = (self.lanes_type(), self.emitter.slot(SlotId::Lanes(self.signal.root)));
        quote! {
            let mut @taken = ::core::mem::replace(&mut #home, #lanes::new());
            let @lanes = &mut @taken;
            #work
            #home = @taken;
        }
    }

    fn given(self) -> Vec<ValueId> {
        self.signal.given.iter().flatten().copied().collect()
    }

    pub(super) fn root(self) -> &'a Function {
        self.emitter.graph.function(self.signal.root).unwrap_or_else(|| unreachable!("an entry is a node"))
    }

    /// Copies the values of one firing into their lanes. If a chunk is cut, all its pieces but the last go through `carry` here.
    fn put_chunk(self, most: &TokenStream, carry: &TokenStream) -> TokenStream {
        let given = self
            .root()
            .outputs
            .iter()
            .zip(&self.signal.given)
            .filter_map(|(output, value)| Some((&output.ty, (*value)?)));
        let mut given = given.map(|(ty, id)| {
            let (value, is_slice) =
                (&self.signal.values[id], ty.contents().is_some_and(|it| matches!(it.shape, Shape::Slice(_))));
            (
                value.lane.map(|lane| self.lane_name(lane)),
                flattened(&variable(id), value.lengths.len() + usize::from(is_slice)),
            )
        });
        let Some((lane, elements)) = (self.signal.intake == Intake::Pieces).then(|| given.next()).flatten() else {
            let (lanes, elements): (Vec<_>, Vec<_>) = given.unzip();
            return quote!(#(@lanes.#lanes.set(#elements);)* @lanes.counts[0] = 1;);
        };
        let put = quote!(@lanes.#lane.set(@piece); @lanes.counts[0] = @piece.len(););
        quote! {
            let mut @pieces = <[_]>::chunks(#elements, #most);
            let @last = @pieces.next_back().unwrap_or_default();
            for @piece in @pieces { #put #carry }
            let @piece = @last;
            #put
        }
    }

    /// The call that runs the next block of the flow's only source, with `lent` bound. It gives the size, or `None` at the end.
    pub fn call_next(self) -> TokenStream {
        let (next, lent) = (self.name("next"), self.emitter.lent_arguments(self.stores()));
        quote!(events.#next(#(#lent),*))
    }

    /// The methods of a path whose root is the flow's only source.
    pub(super) fn source_methods(self) -> TokenStream {
        let (emitter, root, lanes) = (self.emitter, self.signal.root, self.lanes_type());
        let (source, home) = (emitter.slot(SlotId::Source(root)), emitter.slot(SlotId::Lanes(root)));
        let block = if self.takes_firings() {
            let (shared, fill, carry) =
                (self.bind_shared(), self.call_fill(&emitter.stop_flag(root), &quote!()), self.call_carry());
            let block = self.with_lanes(&quote! {
                let (@most, mut @stride) = (@lanes.stride.events(), @lanes.stride);
                let @supply = #fill;
                if @lanes.counts[0] > 0 { @stride.carry(@lanes.counts[0], #lanes::MOST, || #carry); }
                @lanes.stride = @stride;
            });
            let settle = self.call_with_stores("settle", &quote!(@supply, #home.counts[0] > 0));
            quote!(#shared #block #settle;)
        } else {
            let call = emitter.fire_once(root);
            quote!(#call;)
        };
        let (next, must_end, stores) =
            (self.name("next"), emitter.sources_must_end(), emitter.references(self.stores().clone(), &quote!()));
        let apart = (self.takes_firings() || emitter.host.relays() && self.can_relay())
            .then(|| [self.fill(), self.settle()])
            .into_iter()
            .flatten();
        quote! {
            #[allow(dead_code, unused_variables)]
            fn #next(&mut self #(, #stores)*) -> @Option<u64> {
                if #must_end || !#source.is_live() { return @None; }
                let @before = #home.carried;
                #block
                @Some(#home.carried - @before)
            }

            #(#apart)*
        }
    }

    /// The states of the root, without the params that doors write.
    pub(super) fn root_stores(self) -> BTreeSet<SlotId> {
        let root = self.root();
        root.state_ids().filter(|id| !root.tuned_params().contains(id)).map(SlotId::State).collect()
    }

    /// With `@most` bound. `more` are further arguments, each before a comma.
    pub(super) fn call_fill(self, stop: &TokenStream, more: &TokenStream) -> TokenStream {
        let (fill, arguments) = (self.name("fill"), self.pass_arguments(&[self.signal.root], &self.root_stores()));
        quote!(Self::#fill(@lanes, @most, #stop, #more #arguments))
    }

    fn supply_type(self) -> TokenStream {
        let error =
            self.root().error.as_ref().map_or(quote!(::core::convert::Infallible), |error| error.ty.to_token_stream());
        quote!(@Supply<#error>)
    }

    /// The function that fires the root for one block.
    fn fill(self) -> TokenStream {
        let (root, lanes, supply) = (self.root(), self.lanes_type(), self.supply_type());
        let pattern = outputs_pattern(root, &self.signal.given.iter().map(|it| it.map(variable)).collect_vec())
            .unwrap_or(quote!(_));
        let (call, [rows, item]) = (self.call(self.signal.root, Vec::new(), None), self.written(&self.given()));
        let one = if root.error.is_some() { quote!(#call.transpose()) } else { call.clone() };
        let each = if root.error.is_some() {
            quote!(@firing.map(|@firing| { let #pattern = &@firing; #item }))
        } else {
            quote!({ let #pattern = &@firing; @Ok(#item) })
        };
        let fill = |items| {
            quote! {
                let (@count, @supply) = ::dfc_runtime::internal::fill(@most, #rows, ::core::iter::Iterator::map(#items, #[inline(always)] |@firing| #each));
                @lanes.counts[0] = @count;
            }
        };
        let body = if !self.takes_firings() {
            let put = self.put_chunk(&quote!(@most), &quote!(@carry(@lanes);));
            let failed = root.error.as_ref().map(|_| quote!(let @firing = match @firing { @Ok(@firing) => @firing, @Err(@failure) => return @Supply::Failed(@failure) };));
            quote!(let @Some(@firing) = #one else { return @Supply::Ended }; #failed let #pattern = &@firing; #put @Supply::GoesOn)
        } else if root.gives_blocks() {
            let (fill, name) = (fill(quote!(@block)), &*root.name.text);
            let fill = self.emitter.blamed(name, quote!({ #fill @supply }));
            quote! {
                let @Some(@block) = #call else { return @Supply::Ended };
                let @supply = #fill;
                if let @Supply::Failed(_) = @supply { @supply } else { @Supply::GoesOn }
            }
        } else {
            let fill = fill(quote!(::core::iter::from_fn(#[inline(always)] move || #one)));
            quote!(#fill @supply)
        };
        let carry = (!self.takes_firings()).then(|| quote!(@carry: &dyn Fn(&mut #lanes),));
        let (name, parameters) = (self.name("fill"), self.pass_parameters(&[self.signal.root], &self.root_stores()));
        quote! {
            #[allow(unused_variables)]
            fn #name(@lanes: &mut #lanes, @most: usize, @stopping: @StopFlag<'_>, #carry #(#parameters),*) -> #supply {
                let @chosen = @Shard::WHOLE;
                @lanes.counts[0] = 0;
                #body
            }
        }
    }

    /// The method that deals with the end or the failure of the root, once the events before that have gone through.
    fn settle(self) -> TokenStream {
        let (emitter, root) = (self.emitter, self.signal.root);
        let end = emitter.end_of_input(&quote!(self.stop));
        let (source, stores) =
            (emitter.slot(SlotId::Source(root)), emitter.references(self.stores().clone(), &quote!()));
        let failed = emitter.failure_of(root).map(|(error, code)| quote!(@Supply::Failed(#error) => { #code }));
        let (name, supply, is_halted) = (self.name("settle"), self.supply_type(), emitter.is_halted());
        quote! {
            #[allow(unused_variables)]
            fn #name(&mut self, @supply: #supply, @has_fired: bool #(, #stores)*) {
                if #is_halted { return; }
                if @has_fired { #source.succeed(); }
                match @supply { @Supply::GoesOn => {} @Supply::Ended => #source.#end, #failed }
            }
        }
    }
}
