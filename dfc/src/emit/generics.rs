//! Gives the parameters of `flow<...>` to each generated item that needs them, so that no template has to know of them.

use syn::visit_mut::{self, VisitMut};
use syn::{GenericParam, Item, parse_quote};

use crate::ir::Program;
use crate::prelude::*;

/// Some of the parameters, by their positions.
type Subset = BTreeSet<usize>;

pub struct FlowGenerics {
    /// Each with its name. That of a lifetime has its tick.
    parameters: Vec<(Rc<str>, GenericParam)>,
    /// The type parameter for the user's `impl Nodes`, and the name of the field that `marker` is the type of.
    app: Ident,
    field: Ident,
}

struct Adder<'a> {
    generics: &'a FlowGenerics,
    /// What each generated type and trait takes.
    needs: HashMap<String, Subset>,
    /// The structs that hold the nodes. They take all parameters, since `Nodes` does, and so need a marker.
    marked: HashSet<String>,
    /// What the `impl` or the trait around the current place declares, and the type that `Self` is there.
    in_scope: Subset,
    own_type: String,
}

impl FlowGenerics {
    pub fn of(program: &Program) -> Self {
        let unmarked = |name: &str| name.strip_suffix(rust::LASTING).map(str::to_owned);
        let parameters = program.parts.generics.iter().map(|it| {
            let tokens = rust::rename_lifetimes(it.syntax.to_token_stream(), &unmarked);
            (it.name.text.clone(), parse_quote!(#tokens))
        });
        Self {
            parameters: parameters.collect(),
            app: program.words.own_type("N"),
            field: program.words.own_local("generics".to_owned()),
        }
    }

    /// `<'a, R: Read>` and `<'a, R>`, unless the flow has no parameters.
    pub fn lists(&self) -> Option<(TokenStream, TokenStream)> {
        let all = self.parameters.iter().map(|it| &it.1);
        let arguments = all.clone().map(rust::as_argument);
        (!self.parameters.is_empty()).then(|| (quote!(<#(#all),*>), quote!(<#(#arguments),*>)))
    }

    /// Takes the mark off the flow's lifetimes, and renames each other lifetime that would then be taken for one.
    pub fn spell_lifetimes(&self, tokens: TokenStream) -> TokenStream {
        let is_taken = |name: &str| self.parameters.iter().any(|it| it.0.strip_prefix('\'') == Some(name));
        let rename = |name: &str| match name.strip_suffix(rust::LASTING) {
            Some(own) => Some(own.to_owned()),
            None => is_taken(name).then(|| format!("{name}_own")),
        };
        if self.parameters.is_empty() { tokens } else { rust::rename_lifetimes(tokens, &rename) }
    }

    pub fn add_to(&self, items: TokenStream) -> TokenStream {
        if self.parameters.is_empty() {
            return items;
        }
        let mut file: syn::File = parse_quote!(#items);
        let (needs, marked, in_scope, own_type) = Default::default();
        let mut adder = Adder { generics: self, needs, marked, in_scope, own_type };
        adder.find_needs(&file.items);
        adder.visit_file_mut(&mut file);
        file.into_token_stream()
    }

    fn marker(&self) -> TokenStream {
        let each = self.parameters.iter().filter_map(|(_, parameter)| match parameter {
            GenericParam::Lifetime(syn::LifetimeParam { lifetime, .. }) => Some(quote!(&#lifetime ())),
            GenericParam::Type(syn::TypeParam { ident, .. }) => Some(quote!(fn() -> *const #ident)),
            GenericParam::Const(_) => None,
        });
        quote!(::core::marker::PhantomData::<(#(#each,)*)>)
    }
}

impl Adder<'_> {
    fn find_needs(&mut self, items: &[Item]) {
        let (all, mut types) = ((0..self.generics.parameters.len()).collect::<Subset>(), Vec::new());
        for item in items {
            match item {
                Item::Trait(it) => _ = self.needs.insert(it.ident.to_string(), all.clone()),
                Item::Struct(it) if it.generics.type_params().any(|it| it.ident == self.generics.app) => {
                    self.needs.insert(it.ident.to_string(), all.clone());
                    self.marked.insert(it.ident.to_string());
                }
                Item::Struct(it) => {
                    types.push((it.ident.to_string(), it.fields.iter().map(|it| it.ty.to_token_stream()).collect()));
                }
                Item::Enum(it) => types.push((
                    it.ident.to_string(),
                    it.variants.iter().flat_map(|it| &it.fields).map(|it| it.ty.to_token_stream()).collect(),
                )),
                _ => {}
            }
        }
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for (name, fields) in &types {
                let needed = self.needed_by::<TokenStream>(fields);
                has_grown |= !needed.is_empty() && self.needs.insert(name.clone(), needed.clone()) != Some(needed);
            }
        }
    }

    /// The parameters that `syntax` names, those that the types in it take, and those that the traits of all these name.
    fn needed_by<T: ToTokens>(&self, syntax: &T) -> Subset {
        let (mut pending, mut needed) = (Vec::from_iter(rust::free_names(syntax.to_token_stream())), Subset::new());
        while let Some(name) = pending.pop() {
            needed.extend(self.needs.get(&name).into_iter().flatten());
            let found = self.generics.parameters.iter().enumerate().find(|(_, it)| *it.0 == name);
            if let Some((_, (_, GenericParam::Type(it)))) = found.filter(|(index, _)| needed.insert(*index)) {
                let traits = it.bounds.iter().filter(|it| matches!(it, syn::TypeParamBound::Trait(_)));
                pending.extend(rust::free_names(quote!(#(#traits)*)));
            }
        }
        needed
    }

    /// Adds to `generics` those of `wanted` that are not in scope. A bound by a lifetime that is not in scope is left out.
    fn declare(&self, generics: &mut syn::Generics, wanted: &Subset) {
        let all = &self.generics.parameters;
        let is_known = |it: &syn::Lifetime| {
            all.iter()
                .position(|own| *own.0 == it.to_string())
                .is_none_or(|it| wanted.contains(&it) || self.in_scope.contains(&it))
        };
        let mut lifetimes = 0;
        for mut parameter in wanted.difference(&self.in_scope).map(|&index| all[index].1.clone()) {
            let is_declared =
                |it: &GenericParam| rust::as_argument(it).to_string() == rust::as_argument(&parameter).to_string();
            match &mut parameter.clone() {
                _ if generics.params.iter().any(is_declared) => continue,
                GenericParam::Lifetime(it) => {
                    it.bounds = it.bounds.iter().filter(|it| is_known(it)).cloned().collect();
                    generics.params.insert(lifetimes, GenericParam::Lifetime(it.clone()));
                    lifetimes += 1;
                    continue;
                }
                GenericParam::Type(it) => {
                    it.bounds = it
                        .bounds
                        .iter()
                        .filter(|it| !matches!(it, syn::TypeParamBound::Lifetime(it) if !is_known(it)))
                        .cloned()
                        .collect();
                    parameter = GenericParam::Type(it.clone());
                }
                GenericParam::Const(_) => {}
            }
            generics.params.push(parameter);
        }
    }

    /// Gives `segment` its arguments, if it names a generated type or trait: lifetimes before its own, and types after.
    fn pass(&self, segment: &mut syn::PathSegment) {
        let Some(needed) = self.needs.get(&segment.ident.to_string()) else { return };
        let arguments = needed.iter().map(|&index| &self.generics.parameters[index]);
        let (lifetimes, types): (Vec<_>, Vec<_>) = arguments.partition(|it| it.0.starts_with('\''));
        let (colons, own) = match &segment.arguments {
            syn::PathArguments::AngleBracketed(it) => {
                (it.colon2_token, it.args.iter().map(ToTokens::to_token_stream).collect())
            }
            _ => (None, Vec::new()),
        };
        let [lifetimes, types] =
            [lifetimes, types].map(|all| all.into_iter().map(|it| rust::as_argument(&it.1)).collect_vec());
        let all = [lifetimes, own, types].concat();
        segment.arguments = syn::PathArguments::AngleBracketed(parse_quote!(#colons <#(#all),*>));
    }

    fn pass_to(&self, path: &mut syn::Path) {
        if path.leading_colon.is_none() && path.segments.len() == 1 {
            self.pass(&mut path.segments[0]);
        }
    }

    fn declare_own(&self, name: &Ident, generics: &mut syn::Generics) {
        self.needs.get(&name.to_string()).into_iter().for_each(|needed| self.declare(generics, needed));
    }
}

impl VisitMut for Adder<'_> {
    /// A library's body has a module, and knows nothing of the flow.
    fn visit_item_mod_mut(&mut self, _: &mut syn::ItemMod) {}

    fn visit_item_struct_mut(&mut self, item: &mut syn::ItemStruct) {
        visit_mut::visit_item_struct_mut(self, item);
        self.declare_own(&item.ident, &mut item.generics);
        if let (true, syn::Fields::Named(fields)) = (self.marked.contains(&item.ident.to_string()), &mut item.fields) {
            let (name, ty) = (&self.generics.field, self.generics.marker());
            fields.named.push(parse_quote!(#name: #ty));
        }
    }

    fn visit_item_enum_mut(&mut self, item: &mut syn::ItemEnum) {
        visit_mut::visit_item_enum_mut(self, item);
        self.declare_own(&item.ident, &mut item.generics);
    }

    fn visit_item_trait_mut(&mut self, item: &mut syn::ItemTrait) {
        self.declare_own(&item.ident, &mut item.generics);
        self.in_scope = self.needs[&item.ident.to_string()].clone();
        visit_mut::visit_item_trait_mut(self, item);
        self.in_scope.clear();
    }

    fn visit_item_impl_mut(&mut self, item: &mut syn::ItemImpl) {
        let (own, implemented, generics) = (&item.self_ty, item.trait_.as_ref().map(|it| &it.0), &item.generics);
        let needed = self.needed_by(&quote!(#own #implemented #generics));
        self.own_type = own.to_token_stream().into_iter().next().map(|it| it.to_string()).unwrap_or_default();
        self.declare(&mut item.generics, &needed);
        item.trait_.iter_mut().for_each(|it| self.pass_to(&mut it.0));
        self.in_scope = needed;
        visit_mut::visit_item_impl_mut(self, item);
        self.in_scope.clear();
    }

    /// An item in a block is the user's own, unless it is a function.
    fn visit_stmt_mut(&mut self, statement: &mut syn::Stmt) {
        if !matches!(statement, syn::Stmt::Item(item) if !matches!(item, Item::Fn(_))) {
            visit_mut::visit_stmt_mut(self, statement);
        }
    }

    fn visit_signature_mut(&mut self, signature: &mut syn::Signature) {
        let (inputs, output) = (&signature.inputs, &signature.output);
        let types = inputs.iter().filter_map(|it| if let syn::FnArg::Typed(it) = it { Some(&it.ty) } else { None });
        let needed = self.needed_by(&quote!(#(#types,)* #output));
        visit_mut::visit_signature_mut(self, signature);
        self.declare(&mut signature.generics, &needed);
    }

    fn visit_type_path_mut(&mut self, ty: &mut syn::TypePath) {
        visit_mut::visit_type_path_mut(self, ty);
        self.pass_to(&mut ty.path);
    }

    fn visit_trait_bound_mut(&mut self, bound: &mut syn::TraitBound) {
        visit_mut::visit_trait_bound_mut(self, bound);
        self.pass_to(&mut bound.path);
    }

    /// rustc infers the arguments in an expression, unless some are written.
    fn visit_expr_path_mut(&mut self, expression: &mut syn::ExprPath) {
        visit_mut::visit_expr_path_mut(self, expression);
        expression
            .path
            .segments
            .first_mut()
            .filter(|first| !first.arguments.is_none())
            .into_iter()
            .for_each(|it| self.pass(it));
    }

    fn visit_expr_struct_mut(&mut self, literal: &mut syn::ExprStruct) {
        visit_mut::visit_expr_struct_mut(self, literal);
        let name = literal.path.get_ident().map(|it| if it == "Self" { self.own_type.clone() } else { it.to_string() });
        if name.is_some_and(|name| self.marked.contains(&name)) {
            let (name, value) = (&self.generics.field, self.generics.marker());
            literal.fields.insert(0, parse_quote!(#name: #value));
        }
    }
}
