//! Prints the body of each node as a function of its own.

use proc_macro2::TokenTree;

use crate::ir::{Body, Code, Field, Function, Graph, Name, Program, Uses, Yield, slice_item};
use crate::prelude::*;
use crate::resolve::Op;
use crate::rust::{absolute, embedded, spell_marks};
use crate::syntax::ast;
use crate::types::lifetimes;

/// About how much memory the compiler needs to print one byte of a body.
const BYTES_TO_PRINT: usize = 256;

/// A body up to this long is always inlined. Each executor calls it, and rustc would inline it only if one did.
const SHORT_BYTES: usize = 160;

const STOP_LIFETIME: &str = "stop_flag";

pub struct Bodies;

struct Written {
    node: Name,
    function: FunctionId,
    /// The type that has the function or, for a library's body, the module.
    holder: Ident,
    body: ast::Body,
}

impl Op for Bodies {
    fn lower(&mut self, graph: &mut Graph, _: &mut Problems) {
        let Program { functions, words, .. } = &mut graph.program;
        for (id, function) in functions.iter_mut_enumerated() {
            let Body::Inline(body, path) = &mut function.body else { continue };
            let holder = words.fresh_type(&function.name, "Body");
            *path = quote!(#holder::fire);
            graph.code.push(Box::new(Written {
                node: function.name.clone(),
                function: id,
                holder,
                body: body.clone(),
            }));
        }
    }
}

impl Code for Written {
    fn cost(&self) -> (&Name, usize) {
        (&self.node, (8 << 10) + BYTES_TO_PRINT * self.body.block.span.range().len())
    }

    fn items(&self, program: &Program, _: &Uses) -> TokenStream {
        let (function, holder, block) =
            (program.functions[self.function].as_declared(), &self.holder, &self.body.block);
        let numbers = function.generics().iter().filter(|it| matches!(it.0, syn::GenericParam::Const(_)));
        let (names, values): (Vec<_>, Vec<_>) =
            numbers.map(|(name, value)| (rust::parameter_word(name), value)).unzip();
        let head = rust::replace_words(head(&function, program), &mut |word| {
            names.iter().position(|name| *name == word).map(|index| values[index].clone())
        });
        let (statements, what) = (&block.value.stmts, format!("the body of `{}`", self.node));
        let statements = embedded(block.span.start, &what, quote!({ #(#statements)* }));
        let code = quote!({ #(const #names: usize = #values;)* #statements });
        let code = if names.is_empty() { statements } else { code };
        let always = (block.span.range().len() <= SHORT_BYTES).then(|| quote!((always)));
        let attributes = quote!(#[inline #always] #[allow(unused_braces, unused_mut, unused_variables)]);
        let Some(imports) = &self.body.library else {
            return quote!(struct #holder; impl #holder { #attributes #head #code });
        };
        // The module has none of the flow's names but those that the libraries have added. `self` is the flow's module here.
        let head = spell_marks(head, |name| absolute(&format!("{}::{name}", rust::module_of(&name))));
        let named = rust::free_names(quote!(#head #code));
        let items =
            program.parts.imported_items.iter().filter(|name| named.contains(&***name)).map(|name| identifier(name));
        let imports = imports.iter();
        quote!(mod #holder { #(use self::#items;)* #(#imports)* #attributes pub(super) #head #code })
    }
}

fn head(function: &Function, program: &Program) -> TokenStream {
    let (locals, types) = function.written_parameters(program);
    let (locals, types) = match function.yields {
        Yield::Firings => (locals, types),
        Yield::Slices => slice_parameters(function, locals, types),
        Yield::Blocks | Yield::Pieces => return block_head(function, program, &locals, types),
    };
    let (generics, returned) =
        (function.declared_generics(&program.parts.generics), function.returned(function.signature.error.as_ref()));
    let returned = returned.filter(|_| function.yields == Yield::Firings || function.error.is_some());
    let keyword = function.keyword();
    quote!(#keyword fire #generics(#(mut #locals: #types),*) #returned)
}

/// The iterator may borrow from the state, the params and the stop flag. Editions before 2024 need that to be spelled out.
fn block_head(function: &Function, program: &Program, locals: &[Ident], types: Vec<TokenStream>) -> TokenStream {
    let signature = &function.signature;
    let own = signature.receiver.clone().unwrap_or_else(|| "block".to_owned());
    let lifetime = lifetimes::lifetime(&own);
    let types = types.into_iter().map(|ty| match &ty.clone().into_iter().collect_vec()[..] {
        [TokenTree::Punct(and), next, rest @ ..] if and.as_char() == '&' && next.to_string() != "'" => {
            quote!(&#lifetime #next #(#rest)*)
        }
        _ => rust::rename_lifetimes(ty, &|name| (name == "_").then(|| STOP_LIFETIME.to_owned())),
    });
    let stop = function.takes_stop_flag().then_some(STOP_LIFETIME);
    let lifetimes = signature.lifetimes.iter().chain([&own]).map(String::as_str).chain(stop);
    let lifetimes = lifetimes.unique().map(lifetimes::lifetime).collect_vec();
    let generics = function.rust_generics(&program.parts.generics).into_iter().map(|it| it.0).collect_vec();
    let (captured, item) = (generics.iter().map(rust::as_argument), function.output_type(&str::to_owned));
    let item = signature.error.as_ref().map_or(item.clone(), |error| quote!(@Result<#item, #error>));
    quote! {
        fn fire<#(#lifetimes,)* #(#generics),*>(#(mut #locals: #types),*)
            -> @Option<impl ::core::iter::Iterator<Item = #item> + use<#(#lifetimes,)* #(#captured),*>>
    }
}

/// Each field is a slice of what one firing takes, and so is `out` of what one gives.
fn slice_parameters(
    function: &Function,
    mut locals: Vec<Ident>,
    mut types: Vec<TokenStream>,
) -> (Vec<Ident>, Vec<TokenStream>) {
    let fields = function.inputs.iter().zip(&mut types).filter_map(|(input, ty)| Some((input.field()?, ty)));
    for ((field, feed), ty) in fields {
        let item = slice_item(field, feed);
        *ty = quote!(&[#item]);
    }
    for Field { ty, .. } in &function.outputs {
        locals.push(identifier("out"));
        types.push(quote!(&mut [#ty]));
    }
    (locals, types)
}
