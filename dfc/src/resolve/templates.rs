//! Resolves what a node has from its declaration: its body, and its signature before an instance changed that.

use syn::{GenericParam, TypeParamBound};

use super::resolver::Resolver;
use crate::ir::{Body, Field, Template, standard_module};
use crate::prelude::*;
use crate::syntax::ast::{self, Argument, Name, Origin, Parameter, WrittenType};
use crate::types::{Scope, TypeReader, lifetimes};

impl Resolver<'_> {
    /// The path is given once all the names that it has to keep clear of are known.
    pub fn inline(&mut self, body: &ast::Body) -> Body {
        // A body is a function of its own, so only the types that generated code brings in could change what it means.
        let is_type = |name: &String| name.starts_with(char::is_uppercase) && !rust::PRELUDE_NAMES.contains(&&**name);
        let names = rust::free_names(body.block.value.to_token_stream()).into_iter().filter(is_type);
        names
            .filter(|_| body.library.is_none())
            .for_each(|name| _ = self.program.scope.mentioned.entry(name).or_insert(body.block.span));
        Body::Inline(body.clone(), TokenStream::new())
    }

    /// The variable `out` of a splay's body would hide an input of that name.
    pub fn check_variables(&mut self, node: &ast::Node) {
        let declared = node.origin.as_ref().map_or(node, |origin| &origin.node);
        let guards = declared.guards.iter().map(|it| it.name.as_ref().unwrap_or(&it.guard));
        let names = declared.inputs.iter().flat_map(|it| &it.name).chain(guards);
        for name in names.filter(|name| name.local() == "out" && node.body.is_some() && node.splay.is_some()) {
            self.problems
                .push(error!(name.span, "in the body of a splay, `out` takes the outputs").help("choose another name"));
        }
    }

    /// An error has been reported if a type is faulty.
    pub fn template(&mut self, node: &ast::Node) -> Result<Option<Rc<Template>>, ()> {
        let Some(Origin { node: declared, arguments }) = node.origin.as_deref() else { return Ok(None) };
        let mut generics = Vec::new();
        for (parameter, argument) in arguments {
            let given = match argument {
                Argument::Number(value) => number(*value).into_token_stream(),
                Argument::Type(ty) => {
                    self.program.scope.mention_type(ty);
                    let reader = TypeReader::new(&self.program.scope, self.problems, ty.span);

                    let read = reader
                        .read(&ty.value)
                        .and_then(|it| if parameter.is_sized() { reader.sized(it) } else { Ok(it) });
                    lifetimes::erase(&self.problems.ok(read).ok_or(())?.syntax).into_token_stream()
                }
            };
            self.program.scope.mention(parameter.syntax.to_token_stream(), parameter.name.span);
            generics.push((with_standard_traits(&parameter.syntax, &self.program.scope), given));
        }
        let (problems, parameters) = (&*self.problems, arguments.iter().map(|it| &*it.0.name.text));
        let template = self.program.scope.hiding(parameters, |scope| {
            let read = |name: &Name, ty: &WrittenType| {
                check_members(ty, arguments)?;
                Ok(Field::new(name, TypeReader::new(scope, problems, ty.span).read(&ty.value)?))
            };
            let fields = |all: &[ast::Field]| -> Fallible<Vec<Field>> {
                let unnamed = |index: usize, it: &ast::Field| Name::new(format!("field_{}", index + 1), it.span);
                all.iter()
                    .enumerate()
                    .map(|(index, it)| read(&it.name.clone().unwrap_or_else(|| unnamed(index, it)), &it.ty))
                    .collect()
            };
            let mut error =
                declared.failure.iter().flat_map(|it| &it.ty).map(|ty| read(&Name::new("error", ty.span), ty));
            let (inputs, outputs, error) =
                (fields(&declared.inputs)?, fields(&declared.outputs)?, error.next_back().transpose()?);
            let template = Template { name: declared.name.clone(), generics, inputs, outputs, error };
            ast::distinct_locals(declared.inputs.iter().flat_map(|it| &it.name))?;
            if declared.body.is_none() {
                check_lengths(&template)?;
            }
            Ok(template)
        });
        self.problems.ok(template).map(|template| Some(template.into())).ok_or(())
    }
}

/// A flow can name `Hash` and its like in a bound without a `use`.
pub fn with_standard_traits(parameter: &GenericParam, scope: &Scope) -> GenericParam {
    let mut parameter = parameter.clone();
    let GenericParam::Type(syn::TypeParam { bounds, .. }) = &mut parameter else { return parameter };
    for bound in bounds {
        if let TypeParamBound::Trait(syn::TraitBound { path, .. }) = bound
            && let Some(module) = standard_module(&scope.full_name(path))
        {
            let module = identifier(module);
            *path = syn::parse_quote!(::core::#module::#path);
        }
    }
    parameter
}

/// dfc writes the argument in place of `T`, and Rust cannot tell which trait `u32::Err` is from.
fn check_members(ty: &WrittenType, arguments: &[(Parameter, Argument)]) -> Fallible<()> {
    struct Members(Vec<(Ident, Ident)>);

    impl syn::visit_mut::VisitMut for Members {
        fn visit_path_mut(&mut self, path: &mut syn::Path) {
            self.0.extend(
                path.segments.iter().map(|it| it.ident.clone()).next_tuple().filter(|_| path.leading_colon.is_none()),
            );
            syn::visit_mut::visit_path_mut(self, path);
        }
    }

    let mut members = Members(Vec::new());
    if !arguments.is_empty() {
        syn::visit_mut::VisitMut::visit_type_mut(&mut members, &mut (*ty.value).clone());
    }
    let is_generic = |name: &Ident| arguments.iter().any(|it| name == &*it.0.name.text);
    members.0.iter().find(|(owner, _)| is_generic(owner)).map_or(Ok(()), |(owner, member)| {
        let help = format!("give it a parameter of its own, as in `<U, {owner}: Trait<{member} = U>>`");
        Err(error!(ty.span, "dfc cannot work out which type `{owner}::{member}` is").help(help))
    })
}

/// A method is generic in its numbers, and Rust cannot work out a length from those.
fn check_lengths(Template { name, generics, inputs, outputs, .. }: &Template) -> Fallible<()> {
    struct Lengths(Vec<syn::Expr>);

    impl syn::visit_mut::VisitMut for Lengths {
        fn visit_expr_mut(&mut self, length: &mut syn::Expr) {
            self.0.extend((!matches!(length, syn::Expr::Path(_))).then(|| length.clone()));
        }
    }

    for field in inputs.iter().chain(outputs).filter(|_| !generics.is_empty()) {
        let mut lengths = Lengths(Vec::new());
        syn::visit_mut::VisitMut::visit_type_mut(&mut lengths, &mut field.ty.syntax.clone());
        let names = rust::free_names(lengths.0.iter().map(ToTokens::to_token_stream).collect());
        if let Some(word) =
            generics.iter().map(|it| rust::parameter_word(&it.0)).find(|word| names.contains(&word.to_string()))
        {
            let diagnostic = error!(
                field.span,
                "the method of `{}` cannot have a length that is worked out from `{word}`",
                name.local()
            );
            return Err(diagnostic.help("give the node a body, or make the length a parameter of its own"));
        }
    }
    Ok(())
}
