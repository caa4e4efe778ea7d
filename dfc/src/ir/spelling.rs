//! A function's signature as Rust.

use super::{Function, Input, Outcome, Program, State};
use crate::prelude::*;
use crate::types::lifetimes;

impl Function {
    /// The name and the type of each input.
    pub fn parameters<'p>(&'p self, program: &'p Program) -> impl Iterator<Item = (&'p str, TokenStream)> {
        let mut field_types = self.signature.fields.iter();
        self.inputs.iter().map(move |input| match input {
            Input::Field(field, _) => (&*field.name, field_types.next().into_token_stream()),
            Input::Shard(name, _) => (&**name, quote!(@Shard)),
            Input::Claimed(name, ty) => (&**name, ty.clone()),
            &Input::State(state, _) => {
                let (State { name, ty, .. }, lifetime) = (&program.states[state], self.state_lifetime());
                (name.local(), quote!(&#lifetime mut #ty))
            }
        })
    }

    /// The lifetime of its states, if a result borrows from them.
    pub fn state_lifetime(&self) -> Option<syn::Lifetime> {
        self.signature.receiver.as_deref().filter(|_| self.signature.lends_state).map(lifetimes::lifetime)
    }

    /// The type of the parameter `out`, if it is a splay.
    pub fn splay_type(&self) -> Option<TokenStream> {
        let outputs = self.splay.map(|_| self.output_type(&str::to_owned))?;
        let binder = self.signature.per_push.as_deref().map(lifetimes::lifetime).into_iter();
        Some(quote!(&mut impl #(for<#binder>)* @Splay<#outputs>))
    }

    /// `-> Type`, if it fails with `error`.
    pub fn returned(&self, error: Option<&syn::Type>) -> Option<TokenStream> {
        if matches!(self.descriptor.outcome, Outcome::MayEndRun | Outcome::EndsRun) {
            return Some(quote!(-> @Option<@Fault>));
        }
        let mut returned = (!self.outputs.is_empty() && self.splay.is_none()).then(|| self.output_type(&str::to_owned));
        if self.is_source() {
            let inner = or_unit(returned);
            returned = Some(quote!(@Option<#inner>));
        }
        if let Some(error) = error {
            let inner = or_unit(returned);
            returned = Some(quote!(@Result<#inner, #error>));
        }
        returned.map(|ty| quote!(-> #ty))
    }

    /// The type of one set of outputs, with each lifetime of the signature renamed.
    pub fn output_type(&self, rename: &dyn Fn(&str) -> String) -> TokenStream {
        if let Some(name) = self.output_struct() {
            let lifetimes: Vec<String> = self.output_lifetimes().iter().map(|name| rename(name)).collect();
            let (name, generics) = (identifier(&name), lifetimes::generics(&lifetimes));
            return quote!(#name #generics);
        }
        let renamed = |ty| lifetimes::rewrite(ty, |place| place.name.filter(|&name| name != "static").map(rename));
        or_unit(self.signature.outputs.iter().map(renamed))
    }

    pub fn output_lifetimes(&self) -> Vec<String> {
        let names: BTreeSet<String> = self.signature.outputs.iter().flat_map(lifetimes::of).flatten().collect();
        names.into_iter().filter(|name| name != "static").collect()
    }
}
