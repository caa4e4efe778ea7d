//! Loops within an event.

use super::context::Context;
use crate::analysis::Holder;
use crate::emit::emitter::Emitter;
use crate::plan::{Argument, Block, SlotId, Step, work_type};
use crate::prelude::*;
use crate::types::lifetimes;

impl Emitter<'_> {
    pub fn work_enums(self) -> TokenStream {
        let enums =
            self.graph.loops.iter_enumerated().filter(|(_, found)| found.asynchronous.is_none()).map(|(id, found)| {
                let variants = found.resumes.iter().map(|resume| {
                    let variant = &self.names.variants[resume];
                    let types = self.plan.put_aside[resume]
                        .iter()
                        .map(|kept| kept.ty.with_lifetime(&Holder::Loop(id).lifetime()));
                    quote!(#variant(#(#types),*))
                });
                let name = self.work_item_type(id);
                quote! {
                    /// Where a loop goes on, and with which fields.
                    enum #name { #(#variants),* }
                }
            });
        enums.collect()
    }

    fn work_item_type(self, id: LoopId) -> TokenStream {
        let (name, holder) = (work_type(self.graph, id), Holder::Loop(id));
        let lifetime = self.checked.holds.holders.get(&holder).and_then(|_| lifetimes::generics(&[holder.lifetime()]));
        quote!(#name #lifetime)
    }

    /// The type of what a loop has put aside.
    pub fn work_list_type(self, id: LoopId) -> TokenStream {
        let item = self.work_item_type(id);
        if self.graph.loops[id].has_worklist { quote!(@Worklist<#item>) } else { quote!(@Option<#item>) }
    }

    pub fn run_loop(self, id: LoopId, first: &[Step], resumed: &[(VertexId, Vec<VariableId>, Block)]) -> TokenStream {
        let (work, first) = (self.slot(SlotId::Work(id)), self.block(first, Context::TOP));
        let arms = resumed.iter().map(|(resume, variables, body)| {
            let bindings = variables.iter().map(|&variable| self.binding(variable));
            (self.variant(id, *resume, bindings), self.block(body, Context::TOP))
        });
        let (pattern, body) = match arms.collect_vec().as_slice() {
            [only] => only.clone(),
            all => {
                let arms = all.iter().map(|(pattern, body)| quote!(#pattern => { #body }));
                (quote!(@element), quote!(match @element { #(#arms)* }))
            }
        };
        let (head, is_halted) = (self.graph.loops[id].members[0], self.is_halted());
        let (cut, check) = (self.cut_loop(head), self.halts.after(head).then(|| quote!(if #is_halted { break; })));
        let [before, each] = self.host.around_rounds(self);
        let rounds = |next: TokenStream| {
            quote! {
                #before
                let mut @cut_off = @CutOff::new(self.stop);
                while let @Some(#pattern) = #work.#next() {
                    #each
                    #check
                    if @cut_off.is_due() { #cut break; }
                    #body
                }
            }
        };
        if !self.graph.loops[id].has_worklist {
            let rounds = rounds(quote!(take));
            return quote!(let #work = &mut @None; #first #rounds);
        }
        let (kept, rounds) = (self.slot(SlotId::Worklist(id)), rounds(quote!(pop)));
        if self.checked.holds.holders.contains_key(&Holder::Loop(id)) {
            return quote!(let #work = &mut #kept.take().recycle(); #first #rounds #kept = #work.take().recycle(););
        }
        quote!(let #work = &mut #kept.take(); #first #rounds #work.clear(); #kept = #work.take();)
    }

    pub fn put_aside(self, resume: VertexId, values: &[Argument]) -> TokenStream {
        let Some(id) = self.graph[resume].in_loop else { unreachable!("only a loop puts events aside") };
        let work = self.slot(SlotId::Work(id));
        let item = self.variant(id, resume, values.iter().map(|&value| self.value(value)));
        if self.graph.loops[id].has_worklist { quote!(#work.push(#item);) } else { quote!(*#work = @Some(#item);) }
    }

    fn variant(self, id: LoopId, resume: VertexId, fields: impl Iterator<Item = TokenStream>) -> TokenStream {
        let (name, variant) = (work_type(self.graph, id), &self.names.variants[&resume]);
        quote!(#name::#variant(#(#fields),*))
    }
}
