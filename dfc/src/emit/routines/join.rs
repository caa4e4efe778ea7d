//! Joins whose operands all come from one event.

use super::context::{Context, End};
use crate::analysis::{Holder, lifetime_of};
use crate::emit::emitter::Emitter;
use crate::plan::{Argument, Operands, SlotId, Step};
use crate::prelude::*;

impl Emitter<'_> {
    /// The holders of each field that waits in `slot`, if that is the operand of a join.
    pub fn holders_of_operand(self, slot: SlotId) -> Vec<Vec<Holder>> {
        let SlotId::Operand(join, _) = slot else { return Vec::new() };
        self.plan.slots[&slot].iter().map(|it| self.checked.holds.of(join, &it.field).collect()).collect()
    }

    /// As a parameter, it names the lifetimes of its holders.
    pub fn operand_type(self, slot: SlotId, is_parameter: bool) -> TokenStream {
        let types = self.plan.slots[&slot].iter().zip(self.holders_of_operand(slot)).map(|(waiting, holders)| {
            let ty = waiting.ty.with_lifetime(&lifetime_of(if is_parameter { &holders } else { &[] }));
            if waiting.is_indirect { quote!(&#ty) } else { quote!(#ty) }
        });
        let types = or_unit(types);
        quote!(@Option<#types>)
    }

    pub fn fork(self, join: VertexId) -> TokenStream {
        if self.graph.waits.spreads(join) {
            let (clear, count) = (self.clear_operands(join), self.count(join, &quote!(open)));
            return quote!(#clear #count);
        }
        let slots = self.plan.slots_of(join).map(|(&slot, _)| {
            let (name, ty) = (self.slot(slot), self.operand_type(slot, false));
            quote!(let #name: &mut #ty = &mut @None;)
        });
        let copies = self.plan.declared_at_fork.iter().filter(|it| *it.1 == join).map(|(&copy, _)| self.binding(copy));
        let count = self.count(join, &quote!(open));
        quote!(#(let #copies;)* #(#slots)* #count)
    }

    pub fn wait(self, slot: SlotId, values: &[Argument]) -> TokenStream {
        let SlotId::Operand(join, _) = slot else { unreachable!("operands wait in slots") };
        let values = values.iter().zip(&self.plan.slots[&slot]);
        let values = or_unit(values.map(|(&value, waiting)| self.argument(value, &waiting.ty)));
        let (name, count) = (self.slot(slot), self.count(join, &quote!(wait)));
        quote!(*#name = @Some(#values); #count)
    }

    pub fn meet(self, join: VertexId, others: &[Operands], otherwise: &[Step], context: Context<'_>) -> TokenStream {
        let each = |item: &dyn Fn(VariableId) -> TokenStream| -> Vec<TokenStream> {
            others.iter().map(|(_, variables)| or_unit(variables.iter().map(|&variable| item(variable)))).collect()
        };
        let present = |patterns: &[TokenStream]| or_unit(patterns.iter().map(|pattern| quote!(@Some(#pattern))));
        let slots = || others.iter().map(|&(slot, _)| self.slot(slot));
        let bindings = each(&|variable| self.binding(variable));
        let taken = or_unit(slots().map(|slot| quote!(#slot.take())));
        let (leave, fire) = (self.block(otherwise, context.with_end(End::Leaves)), self.count(join, &quote!(fire)));
        if otherwise.is_empty() {
            let (pattern, count) = (present(&bindings), self.count(join, &quote!(wait)));
            return quote!(let #pattern = #taken else { #count #leave }; #fire);
        }
        let names = each(&|variable| quote::ToTokens::to_token_stream(&self.names.variables[variable]));
        let (pattern, places) = (present(&names), or_unit(slots().map(|slot| quote!(*#slot))));
        let (bindings, names) = (or_unit(bindings), or_unit(names));
        quote! {
            let #bindings = match #taken { #pattern => #names, @outcome => { #places = @outcome; #leave } };
            #fire
        }
    }

    /// Tells the join's counter, if it can drop anything.
    fn count(self, join: VertexId, method: &TokenStream) -> Option<TokenStream> {
        let skipped = Some(SlotId::Skipped(join)).filter(|&id| self.slots.has(id));
        skipped.map(|id| self.slot(id)).map(|counter| quote!(#counter.#method();))
    }
}
