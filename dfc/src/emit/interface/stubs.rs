//! An `impl Nodes` to paste beside the flow's module.

use crate::emit::generics::FlowGenerics;
use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};

use super::items::{node_method, trait_methods};
use crate::analysis::Checked;
use crate::emit::format;

use crate::ir::{Function, Program, nodes_trait};
use crate::prelude::*;
use crate::rust::{absolute, prelude_module, spell_marks};
use crate::types::{Import, Item, Leaf};

pub fn stubs(checked: &Checked, module: &syn::Path) -> String {
    let (program, scope) = (&checked.graph.program, &checked.graph.program.scope);
    let spell = |name: Ident| match prelude_module(&name) {
        Some(_) if !scope.defined.contains_key(&name.to_string()) && !scope.has_glob() => name.into_token_stream(),
        module => absolute(&format!("{}::{name}", module.unwrap_or("dfc_runtime"))),
    };
    let app = identifier(if scope.is_free("App") { "App" } else { "AppNodes" });
    let output_structs = program.methods().filter_map(Function::output_struct).collect();
    let (mut qualifier, mut methods) = (Qualifier { program, module, output_structs }, trait_methods(checked));
    let of_blocks = program.parts.traits.iter().map(|part| Some(part.name.text.clone()));
    let owners = std::iter::once(None).chain(of_blocks.filter(|owner| methods.contains_key(owner))).collect_vec();
    let generics = FlowGenerics::of(program);
    let (parameters, arguments) = generics.lists().unzip();
    let mut parameters: syn::Generics = syn::parse_quote!(#parameters);
    qualifier.visit_generics_mut(&mut parameters);
    let owners = owners.into_iter();
    let blocks = owners.map(|owner| {
        let heads = methods.remove(&owner).into_iter().flatten().map(|(_, head)| spell_marks(generics.spell_lifetimes(head), spell));
        let mut block: syn::ItemImpl = syn::parse_quote!(impl App { #(#heads { todo!() })* });
        qualifier.visit_item_impl_mut(&mut block);
        let (name, methods) = (identifier(&nodes_trait(&owner)), block.items);
        quote!(#[allow(unused_variables, non_snake_case, clippy::similar_names, clippy::too_many_arguments)] impl #parameters #module::#name #arguments for #app { #(#methods)* })
    });
    let globs = scope.imports.iter().filter(|import| import.leaf == Leaf::Glob).filter_map(|import| {
        let path = outside(import, module);
        (path.to_string() != "crate" && path.to_string() != "self")
            .then(|| quote!(#[allow(unused_imports)] use #path::*;))
    });
    format::print(quote! {
        #(#globs)*
        struct #app;

        #(#blocks)*
    })
}

/// One method of a trait, as an editor shows it.
pub fn signature(program: &Program, function: &Function) -> String {
    let head = spell_marks(
        FlowGenerics::of(program).spell_lifetimes(node_method(program, function)),
        Ident::into_token_stream,
    );
    let text = format::print(quote!(#head {}));
    text.trim_end().trim_end_matches("{}").trim_end().replace("::dfc_runtime::", "dfc_runtime::")
}

/// Writes out the names that only the flow's module has, so that the stubs import nothing that could clash.
struct Qualifier<'a> {
    program: &'a Program,
    module: &'a syn::Path,
    output_structs: HashSet<String>,
}

impl VisitMut for Qualifier<'_> {
    /// A parameter named `Ok` would be a pattern.
    fn visit_pat_ident_mut(&mut self, parameter: &mut syn::PatIdent) {
        if parameter.ident.to_string().starts_with(char::is_uppercase) {
            parameter.ident = format_ident!("{}_", parameter.ident);
        }
    }

    fn visit_path_mut(&mut self, path: &mut syn::Path) {
        visit_mut::visit_path_mut(self, path);
        let (scope, module) = (&self.program.scope, self.module);
        let Some(first) = path.segments.first().filter(|_| path.leading_colon.is_none()) else { return };
        let (word, arguments, name) = (&first.ident, &first.arguments, first.ident.unraw().to_string());
        let start = match scope.imported(&name) {
            Some(import) => outside(import, module),
            None if scope.defined.get(&name).is_some_and(|it| it.meaning != Item::Parameter)
                || self.output_structs.contains(&name) =>
            {
                quote!(#module::#word)
            }
            None if name == "self" || name == "super" => {
                outside(&Import { is_global: false, path: vec![word.clone()], leaf: Leaf::Name }, module)
            }
            None => return,
        };
        let rest = path.segments.iter().skip(1);
        *path = syn::parse_quote!(#start #arguments #(::#rest)*);
    }
}

/// An import's path, as seen from beside `module`.
fn outside(import: &Import, module: &syn::Path) -> TokenStream {
    let root = import.is_global.then(|| quote!(::));
    let mut parent: Vec<TokenStream> = module.segments.iter().map(ToTokens::into_token_stream).collect();
    parent.pop();
    match import.path.as_slice() {
        [first, rest @ ..] if first == "self" => quote!(#module #(::#rest)*),
        [first, rest @ ..] if first == "super" && parent.is_empty() => quote!(self #(::#rest)*),
        [first, rest @ ..] if first == "super" => quote!(#(#parent)::* #(::#rest)*),
        path => quote!(#root #(#path)::*),
    }
}
