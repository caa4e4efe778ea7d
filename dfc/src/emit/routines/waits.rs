//! How the routines of an async flow leave an event at a wait, and take it up again.

use super::context::Context;
use crate::emit::emitter::Emitter;
use crate::ir::{Access, Requirement, Ty};
use crate::plan::{Argument, SlotId, Waiter};
use crate::prelude::*;

/// The type in which a field waits.
fn stored(ty: &Ty) -> TokenStream {
    let referent = ty.referent();
    if ty.borrows { quote!(<#referent as @ToOwned>::Owned) } else { quote!(#ty) }
}

impl Emitter<'_> {
    /// The field of the struct of waits that has the events at `wait`.
    pub fn wait_field(self, wait: WaitId) -> Ident {
        format_ident!("at_{}_{}", self.slots.stem(self.graph.goal(self.graph.waits.all[wait].point)), wait.index() + 1)
    }

    /// The field that has the order of a line's events, if they come from several waits.
    pub fn line_field(self, line: usize) -> Option<Ident> {
        (self.graph.waits.lines[line].len() > 1).then(|| format_ident!("line_{}", line + 1))
    }

    pub fn leave_at_wait(self, wait: WaitId, values: &[Argument]) -> TokenStream {
        let (field, point) = (self.wait_field(wait), &self.graph.waits.all[wait]);
        let values = or_unit(values.iter().zip(&self.plan.waiters[&wait].fields).map(|(&value, (_, ty))| {
            let (referent, value) = (ty.referent(), self.argument(value, ty));
            if ty.borrows { quote!(<#referent as @ToOwned>::to_owned(#value)) } else { value }
        }));
        let ticket = self.line_field(point.line).map(|line| (line, number(wait.index())));
        let ticket = ticket.map(|(line, ticket)| quote!(self.waits.#line.push_back(#ticket);));
        let (node, faults) = (&*self.graph[self.graph.goal(point.point)].name.text, self.faults());
        let cap = self.halts.is_capped[wait]
            .then(|| quote!(if let @Some(@fault) = self.waits.#field.overflow(#node) { #faults.fail(@fault); }));
        quote!(self.waits.#field.push(#values); #ticket #cap)
    }

    pub fn end_at_stop(self, id: LoopId, context: Context<'_>) -> TokenStream {
        let (cut, leave) = (self.cut_loop(self.graph.loops[id].members[0]), context.leave());
        let waits = self.graph.loops[id].members.iter().filter_map(|&member| self.graph.waits.of_node(member));
        let saved = waits.filter(|wait| self.uses.saved_waits.contains(wait)).map(|wait| self.wait_field(wait)).take(1);
        quote!(if #(!self.waits.#saved.is_saved() &&)* self.stop.ends_loop() { #cut #leave })
    }

    /// Each field of an event at `wait`, with the type in which it waits.
    pub fn waiting_fields(self, wait: WaitId) -> Vec<(VariableId, TokenStream)> {
        let Waiter { routine, fields, .. } = &self.plan.waiters[&wait];
        self.plan.routines[*routine].parameters.iter().copied().zip(fields.iter().map(|(_, ty)| stored(ty))).collect()
    }

    /// Those of them that are needed afterwards.
    pub fn kept_fields(self, wait: WaitId) -> Vec<(VariableId, TokenStream)> {
        let all = self.waiting_fields(wait).into_iter().zip(&self.plan.waiters[&wait].is_kept);
        all.filter_map(|(field, is_kept)| is_kept.then_some(field)).collect()
    }

    /// The statements that make references again of those `fields` that have waited as copies.
    pub fn lend_copies(self, fields: &[(VariableId, TokenStream)]) -> TokenStream {
        let copies = fields.iter().map(|&(id, _)| (&self.names.variables[id], &self.plan.variables[id].ty));
        let lend = |(name, ty): (&Ident, &Ty)| {
            let referent = ty.referent();
            quote!(#[allow(unused_variables)] let #name: &#referent = ::core::borrow::Borrow::borrow(&#name);)
        };
        copies.filter(|(_, ty)| ty.borrows).map(lend).collect()
    }

    /// The parameters of the routine that takes an event up after `wait`, and its first statements.
    pub fn resumption(self, wait: WaitId) -> (Vec<TokenStream>, TokenStream) {
        let kept = self.kept_fields(wait);
        let fields = kept.iter().map(|(id, ty)| {
            let binding = self.binding(*id);
            quote!(#[allow(unused_mut, unused_variables)] #binding: #ty)
        });
        let outcome =
            self.graph.waits.all[wait].node().map(|vertex| self.outcome_type(vertex)).map(|ty| quote!(@fired: #ty));
        (fields.chain(outcome).collect(), self.lend_copies(&kept))
    }

    /// What the attempts of a firing give.
    fn outcome_type(self, vertex: VertexId) -> TokenStream {
        let Some(function) = self.graph.function(vertex) else { unreachable!("only nodes wait") };
        let returned = function.returned(function.error.as_ref().map(|error| &error.ty.syntax));
        // The first two tokens are those of the arrow.
        let ty = returned.map_or(quote!(()), |returned| returned.into_iter().skip(2).collect());
        let item = function.output_type(&str::to_owned);
        if self.replays(vertex) { quote!((@Pushed<#item>, #ty)) } else { ty }
    }

    /// Empties the operands of a join that are kept in the struct of waits.
    pub fn clear_operands(self, join: VertexId) -> TokenStream {
        let slots = self.plan.slots_of(join).map(|(&slot, _): (&SlotId, _)| self.slot(slot));
        quote!(#(*#slots = @None;)*)
    }

    /// The requirements for the references that wait as copies.
    pub fn copies_that_wait(self) -> impl Iterator<Item = Requirement> {
        self.plan.waiters.iter().flat_map(move |(&wait, waiter)| {
            let name = &self.graph[self.graph.goal(self.graph.waits.all[wait].point)].name;
            let copied = waiter.fields.iter().filter(|(_, ty)| ty.borrows && ty.access() == Access::Shared);
            copied.map(move |(field, ty)| {
                let why = format!("field `{field}` is borrowed, so a copy of it waits for `{name}`");
                let clone = Requirement::of(ty.referent(), "Clone", name.span, why).or("give the field an owned type");
                Requirement { bound: quote!(::dfc_runtime::internal::ToOwned), ..clone }
            })
        })
    }
}
