//! The enum of a keyed join's operands, and the functions that offer them to its table.

use crate::ir::{Code, Field, Function, Name, Program, Uses};
use crate::ops::parameters::Parameters;
use crate::ops::time::set_limit;
use crate::prelude::*;
use crate::resolve::{KeyPart, lend};

pub struct Matcher {
    pub node: Name,
    pub name: Ident,
    pub state: StateId,
    pub key: Vec<KeyPart>,
    /// The fields of each operand besides the key, with the types that they wait in.
    pub operands: Vec<Vec<Field>>,
    pub offers: Vec<FunctionId>,
    /// Gives the handler the key of an operand that the table has dropped.
    pub dropped: Option<FunctionId>,
}

impl Code for Matcher {
    fn cost(&self) -> (&Name, usize) {
        (&self.node, (4 << 10) * self.operands.len() * self.operands.len())
    }

    fn items(&self, program: &Program, uses: &Uses) -> TokenStream {
        let (name, table) = (&self.name, Some(&program.states[self.state].ty));
        let variant = |number: usize| format_ident!("Input{}", number + 1);
        let variants = self.operands.iter().enumerate().map(|(number, fields)| {
            let (variant, types) = (variant(number), fields.iter().map(|field| &field.ty.syntax));
            quote!(#variant(#(#types),*))
        });
        let all =
            Parameters::new(program, self.key.iter().map(|part| &part.field).chain(self.operands.iter().flatten()));
        let operand = |number: usize| {
            let (variant, own) = (variant(number), all.only(&self.operands[number]));
            let locals = own.locals();
            quote!(Self::#variant(#(#locals),*))
        };
        let offers = self.offers.iter().enumerate().map(|(index, &id)| {
            let (function, given, index) = (&program.functions[id], operand(index), number(index));
            let (probe, set) = (all.probe(&self.key, false), (0..self.operands.len()).map(operand));
            let outputs = or_unit(all.only(&function.outputs).locals());
            let body = quote! {
                if let [#(@Some(#set)),*] = @table.offer(#probe, #index, #given)? { @out.push(#outputs); }
                @Ok(())
            };
            all.only(function.fields()).define(function, table, &body)
        });
        let dropped = self.dropped.map(|id| dropped(program, &program.functions[id], table));
        let docs = docs::line(&format!("What waits in the table of `{}`.", self.node));
        let serde = uses.saved.contains(&self.state).then(|| crate::types::wire::derive(&[]));
        quote!(#docs #serde enum #name { #(#variants),* } impl #name { #(#offers)* #dropped })
    }

    fn methods(&self, table: &dyn Fn(StateId) -> Ident) -> TokenStream {
        set_limit(&self.node, &table(self.state), "set_limit", "operands can wait in", "1,000,000")
    }
}

fn dropped(program: &Program, function: &Function, table: Option<&TokenStream>) -> TokenStream {
    let key = Parameters::new(program, &function.outputs[..function.outputs.len() - 1]);
    let borrows = key.0.iter().filter(|(field, _)| field.ty.borrows).map(|(field, local)| {
        let lent = lend(&field.ty, &quote!(#local));
        quote!(let #local = #lent;)
    });
    let (pattern, locals) = (or_unit(key.locals()), key.locals());
    let body = quote!(if let @Some((#pattern, @failure)) = @table.take_dropped() { #(#borrows)* @out.push((#(#locals,)* @failure.into())); });
    Parameters(Vec::new()).define(function, table, &body)
}
