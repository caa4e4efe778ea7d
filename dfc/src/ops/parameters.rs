//! Writes the functions that built-ins generate.

use crate::ir::{Body, Feed, Field, Function, Input, Program};
use crate::prelude::*;
use crate::resolve::{KeyPart, probe};
use crate::types::{Formula, Operand, STRING, lifetimes};

/// The parameter for each field that a function's body can name.
pub struct Parameters<'a>(pub Vec<(&'a Field, Ident)>);

impl<'a> Parameters<'a> {
    pub fn new(program: &Program, fields: impl IntoIterator<Item = &'a Field>) -> Self {
        let fields: Vec<&Field> = fields.into_iter().collect();
        let locals = program.words.locals(fields.iter().map(|field| &*field.name));
        Self(fields.into_iter().zip(locals).collect())
    }

    /// The parameters for the fields that have these names, in the order of the names.
    pub fn only<'n>(&self, names: impl IntoIterator<Item = &'n Field>) -> Self {
        Self(names.into_iter().map(|field| self.of(&field.name).clone()).collect())
    }

    fn of(&self, name: &str) -> &(&'a Field, Ident) {
        let found = self.0.iter().find(|(field, _)| &*field.name == name);
        found.unwrap_or_else(|| unreachable!("formulas name only fields"))
    }

    pub fn locals(&self) -> Vec<&Ident> {
        self.0.iter().map(|(_, local)| local).collect()
    }

    /// `name: Type` for each, with its [shared](Field::shared) type.
    pub fn declared(&self) -> TokenStream {
        let (locals, types) = (self.locals(), self.0.iter().map(|(field, _)| field.shared().ty.syntax.clone()));
        quote!(#(#locals: #types),*)
    }

    /// `formula`, where each field is a parameter of its shared type.
    pub fn fill(&self, formula: &Formula) -> TokenStream {
        formula.fill_with(|operand| {
            let Operand::Field(name) = operand else { return quote!(@nodes) };
            let (field, local) = self.of(name);
            if field.ty.is_scalar() || field.ty.is_reference() { quote!(#local) } else { whole(quote!(*#local)) }
        })
    }

    /// What `key` is looked up by. `is_lent` says whether the parameters for owned fields are references.
    pub fn probe(&self, key: &[KeyPart], is_lent: bool) -> TokenStream {
        let probe = or_unit(key.iter().map(|KeyPart { field, .. }| {
            let ty = if is_lent { field.ty.shared() } else { field.ty.clone() };
            probe(&ty, &self.of(&field.name).1.to_token_stream())
        }));
        if is_text(key) { quote!(@Text(#probe)) } else { probe }
    }

    /// The definition of `function`, whose input fields these are. `body` gets its state, of type `table`, as `@table`
    /// and the flow's alarm as `@alarm`, and pushes to `@out`.
    pub fn define(&self, function: &Function, table: Option<&TokenStream>, body: &TokenStream) -> TokenStream {
        let definition = self.definition(function, table, body);
        quote!(#[inline] #definition)
    }

    /// The same with no attribute.
    pub fn definition(&self, function: &Function, table: Option<&TokenStream>, body: &TokenStream) -> TokenStream {
        let parts = (&function.body, &function.signature);
        let (Body::Builtin(path), signature) = parts else { unreachable!("it is a built-in") };
        let (name, generics) = (path.clone().into_iter().last(), lifetimes::generics(&signature.lifetimes));
        let fields = self.locals().into_iter().zip(&signature.fields).map(|(local, ty)| quote!(#local: #ty));
        let (lifetime, returned) = (function.state_lifetime(), function.returned(signature.error.as_ref()));
        let table = table.map(|table| quote!(@table: &#lifetime mut #table));
        let out = function.splay_type().map(|ty| quote!(@out: #ty));
        let alarm = function.params().next().map(|_| quote!(@alarm: &@Alarm));
        let others = [table, alarm, function.sharded().map(|_| quote!(_: @Shard)), out];
        let all = fields.chain(others.into_iter().flatten());
        quote!(fn #name #generics(#(#all),*) #returned { #body })
    }
}

/// The type in which a table keeps `key`.
pub fn key_type(key: &[KeyPart]) -> TokenStream {
    or_unit(key.iter().map(|part| &part.owned.syntax))
}

/// Inputs that take `fields` from each event.
pub fn plain_inputs(fields: impl IntoIterator<Item = Field>) -> Vec<Input> {
    fields.into_iter().map(|field| Input::Field(field, Feed::Plain)).collect()
}

/// Where the parts of `key` are among the input fields of `function`.
pub fn key_positions(function: &Function, key: &[KeyPart]) -> Vec<usize> {
    key.iter().filter_map(|part| function.fields().position(|input| input.name == part.field.name)).collect()
}

/// `what a, b` for a node's box in a picture, unless there are no names.
pub fn detail<'n>(what: &str, names: impl Iterator<Item = &'n str>) -> Option<String> {
    let names: Vec<&str> = names.collect();
    (!names.is_empty()).then(|| format!("{what} {}", names.join(", ")))
}

/// The runtime's `Form` by which a table holds `key`.
pub fn key_form(key: &[KeyPart]) -> TokenStream {
    match key {
        [only] if only.owned.is_integer() => quote!(@AsInteger),
        _ if is_text(key) => quote!(@AsShortText),
        _ if key.iter().all(|part| part.owned.is_primitive()) => quote!(@AsPrimitives),
        _ => quote!(@OnHeap),
    }
}

/// Whether `key` is one `String` or `Vec<u8>`.
fn is_text(key: &[KeyPart]) -> bool {
    matches!(key, [only] if [STRING, "std::vec::Vec<u8>"].contains(&&*only.owned.key))
}
