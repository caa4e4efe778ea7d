//! The operands of a keyed join, and the functions that offer them to its table.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use super::builtin::Parameters;
use super::names::{OK, SOME};
use super::steps::or_unit;
use super::{Emitter, docs};
use crate::ir::{Builtin, Field, StateId};
use crate::resolve::{KeyPart, names};
use crate::rust::identifier;

impl<'a> Emitter<'a> {
    pub fn join_key(self, id: usize) -> &'a [KeyPart] {
        let program = &self.graph.program;
        program.functions[program.matchers[id].function].keyed.as_ref().map_or(&[], |keyed| &keyed.key)
    }

    pub fn matcher(self, id: usize) -> TokenStream {
        let (program, name) = (&self.graph.program, &self.names.operands[id]);
        let (matcher, key) = (&program.matchers[id], self.join_key(id));
        let variant = |number: usize| format_ident!("Input{}", number + 1);
        let variants = matcher.operands.iter().enumerate().map(|(number, fields)| {
            let (variant, types) = (variant(number), fields.iter().map(|field| &field.ty.syntax));
            quote!(#variant(#(#types),*))
        });
        let all = self.parameters(key.iter().map(|part| &part.field).chain(matcher.operands.iter().flatten()));
        let locals = |fields: &[Field]| -> Vec<TokenStream> {
            fields.iter().map(|field| all.of(&field.name).1).map(|local| quote!(#local)).collect()
        };
        let operand = |number: usize| {
            let (variant, locals) = (variant(number), locals(&matcher.operands[number]));
            quote!(Self::#variant(#(#locals),*))
        };
        let offers = program.functions.iter().filter_map(|function| {
            let Some(Builtin::Offer(_, number)) =
                function.builtin.filter(|builtin| matches!(builtin, Builtin::Offer(own, _) if *own == id))
            else {
                return None;
            };
            let own = Parameters(function.fields().map(|field| (field, all.of(&field.name).1.clone())).collect());
            let ([some, ok], [table, out]) =
                ([SOME, OK].map(|path| self.names.item(path)), ["table", "out"].map(|local| self.names.own(local)));
            let (probe, index, given) = (own.probe(key, false), Literal::usize_unsuffixed(number), operand(number));
            let (set, outputs) =
                ((0..matcher.operands.len()).map(operand), or_unit(locals(&function.outputs).into_iter()));
            let body = quote! {
                if let [#(#some(#set)),*] = #table.offer(#probe, #index, #given)? {
                    #out.push(#outputs);
                }
                #ok(())
            };
            Some(self.builtin(function, &own, Some(self.table(matcher.state).0), &body))
        });
        let dropped = self.dropped(id);
        let docs = docs::line(&format!("What waits in the table of `{}`.", program.states[matcher.state].name));
        quote! {
            #docs
            enum #name { #(#variants),* }

            impl #name { #(#offers)* #dropped }
        }
    }

    /// The function that gives the handler the key of an operand that the table has dropped, if there is a handler.
    fn dropped(self, id: usize) -> Option<TokenStream> {
        let program = &self.graph.program;
        let function = program.functions.iter().find(|function| function.builtin == Some(Builtin::Dropped(id)))?;
        let outputs = self.parameters(&function.outputs);
        let ((_, error), parts) = outputs.0.split_last()?;
        let borrows = parts.iter().filter(|(field, _)| field.ty.is_reference()).map(|(field, local)| {
            let ty = &field.ty.syntax;
            quote!(let #local: #ty = ::core::borrow::Borrow::borrow(&#local);)
        });
        let locals = || parts.iter().map(|(_, local)| quote!(#local));
        let (pattern, pushed) = (or_unit(locals()), or_unit(locals().chain([quote!(#error.into())])));
        let (some, [table, out]) = (self.names.item(SOME), ["table", "out"].map(|local| self.names.own(local)));
        let body =
            quote!(if let #some((#pattern, #error)) = #table.take_dropped() { #(#borrows)* #out.push(#pushed); });
        Some(self.builtin(function, &self.parameters([]), Some(self.table(program.matchers[id].state).0), &body))
    }

    pub fn limit_method(self, state: StateId, table: &Ident) -> TokenStream {
        let name = &self.graph.program.states[state].name;
        let docs = docs::line(&format!("Sets how many operands can wait in `{name}`. The default is 1,000,000."));
        let method = identifier(&names::set_limit(&name.text));
        quote!(#docs pub fn #method(&mut self, limit: usize) { self.tables.#table.set_limit(limit); })
    }
}
