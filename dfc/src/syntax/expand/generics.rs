//! Generic parameters: those of the flow, and the arguments that an instance gives to those of a node or a module.

use syn::{GenericParam, TypeParamBound};

use super::substitute::Substitution;
use crate::diagnostic::{count, list};
use crate::prelude::*;
use crate::syntax::ast::{
    Argument, Block, Expression, Field, File, Instance, Parameter, Spanned, TypeBounds, distinct,
};
use crate::syntax::parse::{number_argument, type_argument};

/// Works out an expression that is made of whole numbers and the flow's constants.
pub type Sizes = Box<dyn Fn(&Expression, &Problems) -> Fallible<u64>>;

/// Takes the `flow<...>` statement out of `file`, and marks its lifetimes wherever the flow's own statements name them.
pub fn of_flow(file: &mut File) -> Fallible<Vec<Parameter>> {
    let blocks = || file.modules.iter().chain(&file.plugins);
    if let Some(extra) = file.generics.iter().skip(1).chain(blocks().flat_map(|it| &it.body.generics)).next() {
        bail!(extra.span, "a flow has one `flow<...>`, outside its modules and plugins");
    }
    let mut parameters = file.generics.pop().map(|it| it.value).unwrap_or_default();
    let own_blocks = || file.modules.iter().chain(&file.plugins).filter(|it| !it.is_imported);
    for (outer, body) in own_blocks().map(|it| (&it.generics[..], &it.body)).chain([(&[][..], &*file)]) {
        let own = body.nodes.iter().map(|node| &node.generics[..]).filter(|it| !it.is_empty()).chain([&[][..]]);
        own.into_iter().try_for_each(|own| distinct(parameters.iter().chain(outer).chain(own).map(|it| &it.name)))?;
        for aggregate in body.aggregates.iter().filter(|_| !parameters.is_empty()) {
            let written = aggregate.keys.iter().chain(&aggregate.values).flat_map(|it| &it.ty);
            let types =
                written.chain(aggregate.inputs.iter().map(|it| &it.ty)).map(|ty| (ty.value.to_token_stream(), ty.span));
            refuse_use(&parameters, types, "the types of an aggregate cannot depend on it")?;
        }
    }
    parameters.sort_by_key(|it| !it.name.text.starts_with('\''));
    let lifetimes = parameters.iter().filter_map(|it| it.name.text.strip_prefix('\'')).map(str::to_owned).collect();
    let marks = Substitution { lifetimes, ..Substitution::default() };
    if !marks.is_empty() {
        marks.parameters(&mut parameters);
        marks.statements(file);
        for block in file.modules.iter_mut().chain(&mut file.plugins).filter(|it| !it.is_imported) {
            marks.parameters(&mut block.generics);
            marks.statements(&mut block.body);
        }
    }
    Ok(parameters)
}

/// A module's constants, types and conditions exist once for all its instances.
pub fn check_items(Block { generics, body, .. }: &Block) -> Fallible<()> {
    let of_fields =
        |fields: &[Field]| fields.iter().map(|it| (it.ty.value.to_token_stream(), it.ty.span)).collect_vec();
    let pieces = (body.constants.iter().map(|it| (it.value.syntax.to_token_stream(), it.value.span)))
        .chain(
            body.type_aliases
                .iter()
                .filter(|it| it.generics.params.is_empty())
                .map(|it| (it.ty.value.to_token_stream(), it.ty.span)),
        )
        .chain(body.type_bounds.iter().map(|it| (it.ty.value.to_token_stream(), it.ty.span)))
        .chain(body.records.iter().flat_map(|it| of_fields(&it.fields)))
        .chain(body.conditions.iter().flat_map(|it| of_fields(&it.inputs)));
    refuse_use(generics, pieces.take_while(|_| !generics.is_empty()), "all instances share this statement")
}

fn refuse_use(parameters: &[Parameter], pieces: impl Iterator<Item = (TokenStream, Span)>, why: &str) -> Fallible<()> {
    for (tokens, span) in pieces {
        let names = rust::free_names(tokens);
        if let Some(Parameter { name, .. }) = parameters.iter().find(|it| names.contains(&*it.name.text)) {
            return Err(error!(span, "`{name}` is a generic parameter, and {why}").at(name.span));
        }
    }
    Ok(())
}

/// What `instance` gives to each of `parameters`.
pub fn arguments(
    instance: &Instance,
    parameters: &[Parameter],
    sizes: &Sizes,
    problems: &Problems,
) -> Fallible<Vec<(Parameter, Argument)>> {
    let Instance { original, arguments: given, .. } = instance;
    if given.len() != parameters.len() {
        let (wanted, span) = (
            count(parameters.len(), "generic argument"),
            given.last().map_or(original.span, |last| original.span.to(last.span)),
        );
        let diagnostic = error!(span, "`{original}` takes {wanted}, but has {} here", given.len());
        let names = list(parameters.iter().map(|it| format!("`{}`", it.name)), "and");
        return Err(if parameters.is_empty() { diagnostic } else { diagnostic.note(format!("it takes {names}")) });
    }
    let argument = |(parameter, given): (&Parameter, &Spanned<TokenStream>)| {
        let wrong = |what: &str| error!(given.span, "`{}` of `{original}` is {what}, and this is not", parameter.name);
        let argument = match *parameter.syntax {
            _ if rust::count_tokens(given.value.clone()) > limits::RUST_BYTES => {
                bail!(given.span, "written out, this argument has more than the limit of {} tokens", limits::RUST_BYTES)
            }
            GenericParam::Const(_) => {
                let is_type = rust::is_primitive(&given.value.to_string());
                let size = number_argument(given).filter(|_| !is_type).ok_or_else(|| wrong("a number"))?;
                Argument::Number(sizes(&size, problems)?)
            }
            _ => Argument::Type(type_argument(given).ok_or_else(|| wrong("a type"))?),
        };
        Ok((parameter.clone(), argument))
    };
    parameters.iter().zip(given).map(argument).collect()
}

/// The bounds that each type among `arguments` has to meet. `substitution` has those, and the arguments of any module around.
pub fn demands(
    instance: &Instance,
    arguments: &[(Parameter, Argument)],
    substitution: &Substitution,
) -> Vec<TypeBounds> {
    let demands = arguments.iter().filter_map(|(parameter, argument)| {
        let Argument::Type(ty) = argument else { return None };
        let mut bounds = bounds_of(parameter);
        bounds.iter_mut().for_each(|path| substitution.bound(path));
        let demanded_by = Some((instance.original.clone(), parameter.clone()));
        Some(TypeBounds { ty: ty.clone(), bounds: Spanned { value: bounds, span: ty.span }, demanded_by })
    });
    demands.collect()
}

/// The traits that a parameter has for any lifetime that they name, without `?Sized`.
pub fn bounds_of(parameter: &Parameter) -> Vec<syn::Path> {
    let GenericParam::Type(syntax) = &*parameter.syntax else { return Vec::new() };
    let paths = syntax.bounds.iter().filter_map(|bound| match bound {
        TypeParamBound::Trait(it) if it.lifetimes.is_none() && !it.path.is_ident("Sized") => Some(it.path.clone()),
        _ => None,
    });
    paths.collect()
}
