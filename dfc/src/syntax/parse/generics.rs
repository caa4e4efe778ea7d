//! Generic parameters, and the instances that give them values.

use dfc_grammar::Rule;
use syn::parse::{Parse, ParseStream};
use syn::{GenericParam, Token};

use super::{Reader, Tree, embedded};
use crate::prelude::*;
use crate::syntax::ast::{self, Alias, Binding, Instance, Name, Parameter, Side, Spanned, distinct};

impl Reader<'_> {
    /// The parameters of a node, a module or the flow.
    pub fn generics(&mut self, declaration: &Tree<'_>) -> Option<Vec<Parameter>> {
        let Some(tree) = declaration.find(Rule::generics) else { return Some(Vec::new()) };
        let parser = |input: ParseStream<'_>| parameters(input, declaration.rule() == Rule::flow);
        let named = |syntax: GenericParam| {
            let word = rust::parameter_word(&syntax);
            let tick = if let GenericParam::Lifetime(_) = syntax { "'" } else { "" };
            Parameter {
                name: Name::new(format!("{tick}{word}"), ast::locate(tree.span(), word.span())),
                syntax: syntax.into(),
            }
        };
        let all = self.problems.ok(embedded::parse_tree(parser, &tree, "list of parameters"))?;
        let all: Vec<Parameter> = all.into_iter().map(named).collect();
        self.problems.ok(distinct(all.iter().map(|it| &it.name)))?;
        Some(all)
    }

    /// `node Name = ...;` is an alias if it has only the two names. Expanding decides whether it stays one.
    pub fn alias(&mut self, tree: &Tree<'_>) -> Option<()> {
        let instance = self.instance(tree)?;
        if tree.children().count() == 5 && !instance.original.text.contains("::") {
            self.file.aliases.push(Alias { name: instance.name, original: instance.original });
        } else {
            self.file.instances.push(instance);
        }
        Some(())
    }

    pub fn instance(&mut self, tree: &Tree<'_>) -> Option<Instance> {
        let is_node = tree.rule() == Rule::alias;
        let written = tree.find(Rule::generic_arguments).into_iter().flat_map(|list| list.all(Rule::argument));
        let argument = |it: Tree<'_>| {
            Ok(Spanned { value: embedded::parse_tree(TokenStream::parse, &it, "argument")?, span: it.span() })
        };
        Some(Instance {
            original: tree.get(Rule::item).to_name(),
            name: tree.get(if is_node { Rule::name } else { Rule::path }).to_name(),
            is_node,
            modifiers: self.modifiers(tree).0,
            length: self.problems.ok(tree.find(Rule::length).as_ref().map(embedded::length).transpose())?,
            arguments: self.problems.ok(written.map(argument).collect())?,
            bindings: self.problems.ok(tree.all(Rule::binding).map(|it| binding(&it)).collect())?,
        })
    }
}

fn binding(tree: &Tree<'_>) -> Fallible<Binding> {
    let side = tree.find(Rule::side).map(|word| if word.text() == "in" { Side::In } else { Side::Out });
    let (target, value) = match tree.all(Rule::path).nth(1) {
        Some(path) => (Some((path.to_name(), path.to_name())), embedded::expression(&path).ok()),
        None => (None, Some(embedded::expression(&tree.get(Rule::expression))?)),
    };
    Ok(Binding { side, name: tree.get(Rule::path).to_name(), target, value, span: tree.span() })
}

/// A constant is a `usize` unless it has a written type, which only one of the flow's can have.
fn parameters(input: ParseStream<'_>, is_of_flow: bool) -> syn::Result<Vec<GenericParam>> {
    let mut all = Vec::new();
    input.parse::<Token![<]>()?;
    while !input.peek(Token![>]) {
        let parameter = if input.peek(Token![const]) && !input.peek3(Token![:]) {
            let (_, name): (Token![const], Ident) = (input.parse()?, input.parse()?);
            syn::parse_quote!(const #name: usize)
        } else {
            input.parse()?
        };
        let fault = match &parameter {
            GenericParam::Lifetime(_) if !is_of_flow => Some("lifetimes need no declaration here: leave this out"),
            GenericParam::Lifetime(it) if !rust::is_plain(&it.lifetime.ident.to_string()) => {
                Some("choose another name")
            }
            GenericParam::Type(syn::TypeParam { default: Some(_), .. })
            | GenericParam::Const(syn::ConstParam { default: Some(_), .. }) => Some("a parameter has no default"),
            GenericParam::Const(it) if !is_of_flow && rust::type_text(&it.ty) != "usize" => {
                Some("a constant parameter is a `usize`; use a `param` for any other value")
            }
            _ => None,
        };
        if let Some(fault) = fault {
            return Err(syn::Error::new_spanned(parameter, fault));
        }
        all.push(parameter);
        if !input.peek(Token![>]) {
            input.parse::<Token![,]>()?;
        }
    }
    input.parse::<Token![>]>().map(|_| all)
}
