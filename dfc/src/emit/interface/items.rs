//! The items that a user implements or builds: constants, structs, `Nodes` and `State`.

use crate::analysis::Checked;
use crate::emit::emitter::Emitter;
use crate::emit::state::Portable;
use crate::ir::{Condition, Division, Function, Program, Record, names};
use crate::plan::SlotId;
use crate::plan::signal::Signal;
use crate::prelude::*;
use crate::rust::embedded;
use crate::syntax::ast::{self, Owner, TypeAlias};
use crate::syntax::{BlockTrait, StatePlace};
use crate::types::{Constant, Formula, Import, Leaf, Scope, lifetimes, wire};

impl Emitter<'_> {
    pub fn preamble(self) -> TokenStream {
        let imports = self.graph.program.scope.imports.iter().map(import);
        let alloc = self.plan.heap_uses.first().map(|(_, reason)| quote!(::dfc_runtime::require_alloc!(#reason);));
        let has_builtins = !self.graph.code.is_empty();
        let traits = [
            (!self.checked.queues.all.is_empty()).then(|| quote!(Queue)),
            self.checked.queues.all.iter().any(|it| it.supplied_stamps().next().is_some()).then(|| quote!(Rides)),
            self.plan
                .signals
                .paths
                .iter()
                .flat_map(Signal::work)
                .any(|it| it.queues().next().is_some())
                .then(|| quote!(Backlog)),
            has_builtins.then(|| quote!(Aggregate)),
            (has_builtins && alloc.is_some()).then(|| quote!(ToOwned)),
            self.measured(quote!(ShownByDebug)),
            self.measured(quote!(ShownByName)),
        ];
        let (traits, version) = (traits.into_iter().flatten(), env!("CARGO_PKG_VERSION"));
        let instrument = self.measured(quote!(::dfc_runtime::require_instrument!();));
        let tokio = self.graph.waits.is_async.then(|| quote!(::dfc_runtime::require_tokio!();));
        let persist = self.graph.persists().then(|| quote!(::dfc_runtime::require_persist!();));
        quote!(#(use ::dfc_runtime::internal::#traits as _;)* #(#imports)* ::dfc_runtime::require_version!(#version); #tokio #alloc #persist #instrument)
    }

    pub fn interface(self, portable: &Portable<'_>) -> TokenStream {
        let program = &self.graph.program;
        let constants = program.scope.constants.iter().map(|it| constant(it, &program.scope));
        let aliases =
            program.scope.aliases.values().filter(|it| program.scope.imported(&it.name.text).is_none()).map(alias);
        let records = program.records.iter().map(|it| record(it, portable.has(&it.name.text)));
        let output_structs = program.methods().filter_map(output_struct);
        let states = program.used_states().filter(|(_, state)| !state.is_table());
        let states = states.map(|(id, state)| (id, state, program.parts.state_place(&state.name.text)));
        let states = states.unique_by(|it| it.2.field.clone()).map(|(id, state, StatePlace { field, indexes })| {
            let docs = docs::attributes(
                &state.docs,
                &match state.scope {
                    Division::Claimed(..) => format!("The contents of the guard `{}`.", state.name),
                    Division::Fixed(_) => format!("The value of `state {}` for each partition.", state.name),
                    _ if state.is_param => format!("The value that nodes receive as `param {}`.", state.name),
                    _ => format!("The value that nodes receive as `state {}`.", state.name),
                },
            );
            let lengths = indexes.into_iter().rev().map(|(_, length)| number(length));
            let (name, ty) = (
                identifier(&field),
                lengths.fold(self.slots[SlotId::State(id)].ty.clone(), |ty, length| quote!([#ty; #length])),
            );
            quote!(#docs pub #name: #ty)
        });
        let mut methods = trait_methods(self.checked);
        let mut body = |owner: &Owner| -> TokenStream {
            methods.remove(owner).into_iter().flatten().map(|(docs, head)| quote!(#docs #head;)).collect()
        };
        let (own, mut traits, mut used) = (body(&None), TokenStream::new(), Vec::new());
        for BlockTrait { docs, name, is_plugin, is_used, is_optional } in &program.parts.traits {
            let (owner, kind) = (Some(name.text.clone()), if *is_plugin { "plugin" } else { "module" });
            let docs = docs::attributes(docs, &format!("The methods that you implement for the {kind} `{name}`."));
            let (name, body) = (identifier(&names::nodes_trait(&owner)), body(&owner));
            traits.extend((!body.is_empty() || !is_optional).then(|| quote!(#docs pub trait #name { #body })));
            used.extend((*is_used && !body.is_empty()).then_some(name));
        }
        let supertraits = (!used.is_empty()).then(|| quote!(: #(#used)+*));
        let for_unit = (own.is_empty() && used.is_empty()).then(|| quote!(impl Nodes for () {}));
        quote! {
            #(#constants)*
            #(#aliases)*
            #(#records)*
            #(#output_structs)*

            /// The methods that you implement for the flow's nodes and conditions.
            pub trait Nodes #supertraits { #own }

            #for_unit
            #traits

            /// The flow's states, params and guards. Pass their initial values to [`Flow::new`].
            pub struct State { #(#states),* }
        }
    }
}

/// For each trait, the docs and the signature of each of its methods.
pub fn trait_methods(Checked { graph, conditions, .. }: &Checked) -> BTreeMap<Owner, Vec<(TokenStream, TokenStream)>> {
    let mut all: BTreeMap<Owner, Vec<_>> = BTreeMap::new();
    for function in graph.program.methods() {
        let docs = docs::attributes(&function.docs, &format!("Implements the node `{}`.", function.in_trait()));
        // The lint asks for a bound of `Send`, which a flow does not need.
        let docs = function.asynchronous.map_or(docs.clone(), |_| quote!(#docs #[allow(async_fn_in_trait)]));
        all.entry(function.owner().clone()).or_default().push((docs, node_method(&graph.program, function)));
    }
    for Condition { docs, owner, name, inputs, output, .. } in conditions.iter() {
        let what = if output.is_some() { "Returns the value of `self->" } else { "Evaluates the condition `" };
        let docs = docs::attributes(docs, &format!("{what}{name}`."));
        let method = identifier(&names::method(&name.text));
        let (locals, types) = (inputs.iter().map(|it| identifier(&it.name)), inputs.iter().map(|it| it.ty.erased()));
        let output = output.as_ref().map_or(quote!(bool), ToTokens::to_token_stream);
        all.entry(owner.clone()).or_default().push((docs, quote!(fn #method(&self #(, #locals: #types)*) -> #output)));
    }
    all
}

pub fn node_method(program: &Program, function: &Function) -> TokenStream {
    let function = function.as_declared();
    let (signature, (locals, types)) = (&function.signature, function.written_parameters(program));
    let (name, generics) = (identifier(&names::method(function.in_trait())), function.declared_generics(&[]));
    let receiver = signature.receiver.as_deref().map(lifetimes::lifetime);
    let returned = function.returned(signature.error.as_ref());
    let keyword = function.keyword();
    quote!(#keyword #name #generics(&#receiver self #(, #locals: #types)*) #returned)
}

fn constant(constant: &Constant, scope: &Scope) -> TokenStream {
    let ast::Constant { docs, name, ty: written, value } = &constant.written;
    let summary = if written.is_some() { "A constant declared in the flow." } else { "A size declared in the flow." };
    let docs = docs::attributes(docs, summary);
    let (word, ty) = (identifier(&name.text), constant.ty());
    let is_integer = constant.is_integer();
    let code = match constant.given.or(scope.untyped(&name.text)) {
        Some(value) if is_integer => number(value).into_token_stream(),
        Some(value) => format!("{value}.0").parse().unwrap_or_default(),
        None => Formula::constant(&value.syntax, is_integer, scope),
    };
    let what = format!("the constant `{name}`: `use` each name in it");
    let ty = written.as_ref().map_or(quote!(#ty), |it| embedded(it.span.start, &what, quote!(#ty)));
    let code = embedded(value.span.start, &what, code);
    quote!(#docs pub const #word: #ty = #code;)
}

fn alias(TypeAlias { docs, name, generics, ty }: &TypeAlias) -> TokenStream {
    let docs = docs::attributes(docs, "A type alias declared in the flow.");
    let ty = embedded(ty.span.start, &format!("the type `{name}`: `use` each name in it"), ty.value.to_token_stream());
    let name = identifier(&name.text);
    quote!(#docs pub type #name #generics = #ty;)
}

fn output_struct(function: &Function) -> Option<TokenStream> {
    let function = function.as_declared();
    let (name, generics) = (identifier(&function.output_struct()?), lifetimes::generics(&function.output_lifetimes()));
    let docs = docs::line(&format!("The outputs of the node `{}`.", function.in_trait()));
    let fields = function.outputs.iter().zip(&function.signature.outputs).map(|(output, ty)| {
        let (docs, name) = (docs::line(&format!("The output `{}`.", output.name)), identifier(&output.name));
        quote!(#docs pub #name: #ty)
    });
    Some(quote!(#docs pub struct #name #generics { #(#fields),* }))
}

pub fn import(import: &Import) -> TokenStream {
    let (root, path) = (import.is_global.then(|| quote!(::)), &import.path);
    match &import.leaf {
        Leaf::Name => quote!(use #root #(#path)::*;),
        Leaf::Renamed(name) => quote!(use #root #(#path)::* as #name;),
        Leaf::Glob => quote!(use #root #(#path::)* *;),
    }
}

fn record(record: &Record, is_portable: bool) -> TokenStream {
    let docs = docs::attributes(&record.docs, "A struct declared in the flow.");
    let name = identifier(&record.name.text);

    let mut derived = vec!["Clone".to_owned(), "Debug".to_owned()];
    let derives = record.derives.iter().filter(|path| {
        let name = path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default();
        let is_new = !derived.contains(&name);
        derived.extend(is_new.then_some(name));
        is_new
    });
    let mut attributes =
        record.attributes.iter().map(|all| all.iter().map(|it| it.value.clone()).collect::<TokenStream>());
    let own = attributes.next();
    let fields = record.fields.iter().zip(attributes).map(|((written, field), attributes)| {
        let docs = docs::attributes(written, &format!("The field `{}`.", field.name));
        let (name, ty) = (identifier(&field.name), &field.ty.syntax);
        let with = is_portable.then(|| wire::attribute(&field.ty));
        quote!(#docs #attributes #with pub #name: #ty)
    });
    let (derives, serde): (Vec<_>, _) = (derives.collect(), is_portable.then(|| wire::derive(&derived)));
    quote!(#docs #[derive(Clone, Debug #(, #derives)*)] #serde #own pub struct #name { #(#fields),* })
}
