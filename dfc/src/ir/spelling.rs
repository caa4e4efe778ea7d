//! A function's signature as Rust.

use std::borrow::Cow;

use super::field::Feed;
use super::{Body, Field, Function, Input, Outcome, Program, Reading, Signature, State, Told};
use crate::prelude::*;
use crate::syntax::ast::Parameter;
use crate::types::{Shape, Ty, lifetimes};

impl Function {
    /// The name and the type of each input.
    pub fn parameters<'p>(&'p self, program: &'p Program) -> impl Iterator<Item = (&'p str, TokenStream)> {
        let mut field_types = self.signature.fields.iter();
        self.inputs.iter().map(move |input| match input {
            Input::Field(field, _) => (&*field.name, field_types.next().into_token_stream()),
            Input::Shard(name, _) | Input::Told(name, Told::WholeShard) => (&**name, quote!(@Shard)),
            Input::Told(name, Told::StopFlag) => (&**name, quote!(@StopFlag<'_>)),
            Input::Claimed(name, ty) => (&**name, ty.clone()),
            Input::State(state, _) | Input::Param(state, ..) => {
                let State { name, ty, .. } = &program.states[*state];
                (name.local(), self.reference(input, ty))
            }
        })
    }

    /// The reference by which it takes `store`, which is a state or a param of type `ty`. A result can borrow from a param
    /// that nothing writes as it can from `&self`.
    fn reference(&self, store: &Input, ty: &impl ToTokens) -> TokenStream {
        let lifetime = match store {
            Input::Param(.., Reading::Fixed) => self.signature.receiver.as_deref().map(lifetimes::lifetime),
            Input::Param(.., Reading::Tuned) => None,
            _ => self.state_lifetime(),
        };
        let mutable = matches!(store, Input::State(..)).then(|| quote!(mut));
        quote!(&#lifetime #mutable #ty)
    }

    /// The function with the names and the types of its declaration, for writing its method or its body.
    pub fn as_declared(&self) -> Cow<'_, Self> {
        let Some(template) = &self.template else { return Cow::Borrowed(self) };
        let (mut declared, mut written) = (self.clone(), template.inputs.iter());
        let written = self
            .inputs
            .iter()
            .map(|input| if let Input::Claimed(..) = input { None } else { written.next() })
            .collect_vec();
        for (input, written) in declared.inputs.iter_mut().zip(&written) {
            if let (Input::Field(field, _), Some(written)) = (input, written) {
                *field = Field::clone(written);
            }
        }
        let error = template.error.as_ref().or(self.error.as_ref()).filter(|_| self.signature.error.is_some());
        let is_per_push = self.splay.is_some() && !self.signature.is_lengthened;
        declared.outputs = template.outputs.clone();
        declared.signature =
            Signature::new(&declared.inputs, &declared.outputs, error, is_per_push).unwrap_or(declared.signature);
        for (index, written) in written.into_iter().enumerate() {
            if let (store @ (Input::State(..) | Input::Param(..)), Some(written)) = (&self.inputs[index], written) {
                declared.inputs[index] = Input::Claimed(written.local().into(), declared.reference(store, &written.ty));
            }
        }
        Cow::Owned(declared)
    }

    /// The name and the type of each parameter of its method or its body, with `out` if it is a splay.
    pub fn written_parameters(&self, program: &Program) -> (Vec<Ident>, Vec<TokenStream>) {
        let (parameters, mut out) = (self.parameters(program).collect_vec(), "out".to_owned());
        while parameters.iter().any(|(name, _)| *name == out) {
            out.push('_');
        }
        let all = parameters.into_iter().chain(self.splay_type().map(|ty| (out.as_str(), ty)));
        all.map(|(name, ty)| (identifier(name), ty)).unzip()
    }

    /// The generic parameters of its Rust function, each with its argument. `flow` has those of the flow.
    ///
    /// A body gets its numbers as constants, so that a length can be worked out from them, and the flow's parameters too.
    pub fn rust_generics(&self, flow: &[Parameter]) -> Vec<(syn::GenericParam, TokenStream)> {
        let Body::Inline(body, _) = &self.body else { return self.generics().to_vec() };
        let of_flow = flow
            .iter()
            .filter(|_| body.library.is_none())
            .map(|it| ((*it.syntax).clone(), rust::as_argument(&it.syntax)));
        of_flow.chain(self.generics().iter().filter(|it| matches!(it.0, syn::GenericParam::Type(_))).cloned()).collect()
    }

    /// `<...>` for its Rust function, if that has any lifetimes or parameters.
    pub fn declared_generics(&self, flow: &[Parameter]) -> Option<TokenStream> {
        let lifetimes = self.signature.lifetimes.iter().map(|name| lifetimes::lifetime(name).into_token_stream());
        let all =
            lifetimes.chain(self.rust_generics(flow).into_iter().map(|it| it.0.into_token_stream())).collect_vec();
        (!all.is_empty()).then(|| quote!(<#(#all),*>))
    }

    /// For each field of a function that takes slices, whether one firing takes several items of its slice.
    pub fn takes_windows(&self) -> Vec<bool> {
        self.as_declared().feeds().map(|(field, feed)| !slice_item(field, feed).is_same(field.ty.referent())).collect()
    }

    /// A call of its method or its body.
    pub fn call(&self, program: &Program, arguments: impl Iterator<Item = TokenStream>) -> TokenStream {
        let generics = self.rust_generics(&program.parts.generics).into_iter();
        let given = generics.filter(|it| !matches!(it.0, syn::GenericParam::Lifetime(_))).map(|it| it.1).collect_vec();
        let given = (!given.is_empty()).then(|| quote!(::<#(#given),*>));
        self.awaited(match &self.body {
            Body::Inline(_, path) => quote!(#path #given(#(#arguments),*)),
            _ => program.call_method(self.owner(), self.in_trait(), given.as_ref(), arguments),
        })
    }

    /// `fn`, or `async fn`.
    pub fn keyword(&self) -> TokenStream {
        if self.asynchronous.is_some() { quote!(async fn) } else { quote!(fn) }
    }

    /// The result of `call`, which gives a future if this function is async.
    pub fn awaited(&self, call: TokenStream) -> TokenStream {
        if self.asynchronous.is_some() { quote!(#call.await) } else { call }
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

/// The items of the slice as which a `block` node takes a field. Windows overlap, so those of a stream are one slice.
pub fn slice_item<'f>(field: &'f Field, feed: &Feed) -> &'f Ty {
    match (&field.ty.referent().shape, feed) {
        (Shape::Array(item, _), Feed::Stream(_)) => item,
        _ => field.ty.referent(),
    }
}
