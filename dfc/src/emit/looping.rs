//! Loops within an event.

use proc_macro2::TokenStream;
use quote::quote;

use super::Emitter;
use super::memory::{Keeping, Member};
use super::names::{NONE, OPTION, SOME};
use super::steps::Context;
use crate::ir::VertexId;
use crate::place::{Place, Unit};
use crate::plan::{Argument, Block, Step, Store, VariableId};

impl Emitter<'_> {
    pub fn work_enums(self) -> TokenStream {
        let enums = self.graph.loops.iter().zip(&self.names.work).map(|(found, name)| {
            let variants = found.resumes.iter().map(|resume| {
                let (variant, types) =
                    (&self.names.variants[resume], self.plan.put_aside[resume].iter().map(|kept| &kept.ty.syntax));
                quote!(#variant(#(#types),*))
            });
            quote! {
                /// Where a loop goes on, and with which fields.
                enum #name { #(#variants),* }
            }
        });
        enums.collect()
    }

    pub fn worklist_member(self, id: usize) -> Member {
        let item = &self.names.work[id];
        Member::new(
            self.names.of(self.graph.loops[id].members[0], "worklist"),
            &self.names.item("dfc_runtime::internal::Worklist"),
            Some(quote!(#item)),
            Unit::Vertex(self.graph.loops[id].members[0]),
            Keeping::WithinEvent,
        )
    }

    pub fn work_type(self, id: usize) -> TokenStream {
        if self.graph.loops[id].has_worklist {
            return self.worklist_member(id).ty;
        }
        let (option, item) = (self.names.item(OPTION), &self.names.work[id]);
        quote!(#option<#item>)
    }

    pub fn run_loop(self, id: usize, first: &[Step], resumed: &[(VertexId, Vec<VariableId>, Block)]) -> TokenStream {
        let (work, first) = (self.store(Store::Work(id)), self.block(first, Context::TOP));
        let arms = resumed.iter().map(|(resume, variables, body)| {
            let (pattern, body) = (
                self.variant(id, *resume, variables.iter().map(|&variable| self.binding(variable))),
                self.block(body, Context::TOP),
            );
            (pattern, body)
        });
        let (some, next) = (self.names.item(SOME), self.names.own("element"));
        let (pattern, body) = match arms.collect::<Vec<_>>().as_slice() {
            [only] => only.clone(),
            all => {
                let arms = all.iter().map(|(pattern, body)| quote!(#pattern => { #body }));
                (quote!(#next), quote!(match #next { #(#arms)* }))
            }
        };
        let (head, cut_off) = (self.graph.loops[id].members[0], self.names.own("cut_off"));
        let (watcher, cut, is_halted) =
            (self.names.item("dfc_runtime::internal::CutOff"), self.cut_loop(head), self.is_halted());
        let check = self.halts.after(head).then(|| quote!(if #is_halted { break; }));
        let is_in_stage = matches!(self.on_thread(), Some((Place::Stage(_), _)));
        let counter = is_in_stage.then(|| (self.names.own("rounds"), self.names.item("dfc_runtime::internal::Rounds")));
        let (count, note): (Option<_>, Option<_>) = counter
            .map(|(local, ty)| (quote!(let mut #local = #ty::default();), quote!(self.out.note_round(&mut #local);)))
            .unzip();
        let rounds = |next: TokenStream| {
            quote! {
                #count
                let mut #cut_off = #watcher::new(self.stop);
                while let #some(#pattern) = #work.#next() { #note #check if #cut_off.is_due() { #cut break; } #body }
            }
        };
        if !self.graph.loops[id].has_worklist {
            let (none, rounds) = (self.names.item(NONE), rounds(quote!(take)));
            return quote!(let #work = &mut #none; #first #rounds);
        }
        let (kept, rounds) = (self.names.of(head, "worklist"), rounds(quote!(pop)));
        quote! {
            let #work = &mut self.memory.#kept.take();
            #first
            #rounds
            #work.clear();
            self.memory.#kept = #work.take();
        }
    }

    pub fn put_aside(self, resume: VertexId, values: &[Argument]) -> TokenStream {
        let Some(id) = self.graph[resume].in_loop else { unreachable!("only a loop puts events aside") };
        let (work, item) =
            (self.store(Store::Work(id)), self.variant(id, resume, values.iter().map(|&value| self.value(value))));
        if self.graph.loops[id].has_worklist {
            return quote!(#work.push(#item););
        }
        let some = self.names.item(SOME);
        quote!(*#work = #some(#item);)
    }

    fn variant(self, id: usize, resume: VertexId, fields: impl Iterator<Item = TokenStream>) -> TokenStream {
        let (name, variant) = (&self.names.work[id], &self.names.variants[&resume]);
        quote!(#name::#variant(#(#fields),*))
    }
}
