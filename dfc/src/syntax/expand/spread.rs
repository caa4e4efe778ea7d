//! A join that takes one value from each instance of an array.
//!
//! Nodes with bodies do the work: one after each instance gives its value a name of its own, and one joins those into an array.

use crate::prelude::*;
use crate::syntax::ast::{
    Body, Chain, Expression, Field, File, Modifiers, Name, Node, Role, Spanned, Stage, Term, Wiring,
};

/// If `join` is such a join, adds those nodes and gives the one that follows each instance of `array`. That has this many
/// instances, with these outputs.
pub fn join_array(
    file: &mut File,
    [array, join]: [&Name; 2],
    (length, outputs): (usize, &HashSet<Rc<str>>),
    size: &dyn Fn(&Expression) -> Fallible<u64>,
) -> Fallible<Option<Vec<Name>>> {
    let Some(node) = file.nodes.iter().find(|it| it.name.text == join.text && it.modifiers.join.is_some()) else {
        return Ok(None);
    };
    let (mut spread, mut others) = (Vec::new(), Vec::new());
    for input in node.inputs.iter().filter(|input| matches!(input.role, Role::Plain)) {
        let ty = if let syn::Type::Reference(it) = &*input.ty.value { &*it.elem } else { &*input.ty.value };
        match (&input.name, ty) {
            (Some(name), syn::Type::Array(ty)) if outputs.contains(&name.text) => {
                let wanted = size(&Expression { syntax: ty.len.clone().into(), owner: None, span: input.ty.span })?;
                if wanted != length as u64 {
                    let diagnostic =
                        error!("`{array}` and the input `{name}` of `{join}` are arrays of different lengths");
                    return Err(diagnostic
                        .label(input.span, format!("this has {wanted} items"))
                        .label(array.span, format!("this has {length} instances")));
                }
                spread.push((name.clone(), ty.clone(), input.ty.span));
            }
            // A number that the instances pass on has to be listed, since nothing else crosses a queue.
            (Some(name), _)
                if rust::is_primitive(&input.ty.value.to_token_stream().to_string())
                    && is_passed_on(file, array, name) =>
            {
                others.push(input.clone());
            }
            _ => {}
        }
    }
    if spread.is_empty() {
        return Ok(None);
    }
    let span = node.name.span;
    let packer = Name::new(format!("{join}.{}", array.local()), span);
    let names = (0..length).map(|index| Name::new(format!("{packer}[{index}]"), span)).collect_vec();
    if file.nodes.iter().any(|it| it.name.text == packer.text) {
        return Ok(Some(names));
    }
    let field =
        |name: &Name, ty: &syn::Type, span| Field::new(name.clone(), Spanned { value: ty.clone().into(), span });
    let numbered = |name: &Name, index| Name::new(format!("{name}_of_{index}"), name.span);
    let mut all = Vec::new();
    for (index, name) in names.iter().enumerate() {
        let inputs = spread.iter().map(|(name, ty, span)| field(name, &ty.elem, *span)).collect();
        let outputs =
            spread.iter().map(|(name, ty, span)| field(&numbered(name, index), &ty.elem, *span)).collect_vec();
        all.extend(outputs.clone());
        file.nodes.push(with_body(name, inputs, outputs, &or_unit(spread.iter().map(|it| identifier(&it.0.text)))));
        file.wiring.push(arrow(name, &packer));
    }
    let arrays = spread.iter().map(|(name, ..)| {
        let items = (0..length).map(|index| identifier(&numbered(name, index).text));
        quote!([#(#items),*])
    });
    let outputs = spread.iter().map(|(name, ty, span)| field(name, &syn::Type::Array(ty.clone()), *span)).collect();
    let modifiers = Modifiers { join: Some(span), ..Modifiers::default() };
    file.nodes.push(Node { modifiers, ..with_body(&packer, [all, others].concat(), outputs, &or_unit(arrays)) });
    file.wiring.push(arrow(&packer, join));
    Ok(Some(names))
}

/// Whether each instance of `array` takes `field` and passes it on.
fn is_passed_on(file: &File, array: &Name, field: &Name) -> bool {
    let first = format!("{array}[0]");
    file.nodes.iter().any(|it| {
        *it.name.text == first && it.rest.is_some() && it.inputs.iter().any(|input| input.is_named(&field.text))
    })
}

fn with_body(name: &Name, inputs: Vec<Field>, outputs: Vec<Field>, value: &TokenStream) -> Node {
    let body =
        Body { block: Spanned { value: Rc::new(syn::parse_quote!({ #value })), span: name.span }, library: None };
    Node { inputs, outputs, rest: Some(name.span), body: Some(body), ..Node::new(name.clone()) }
}

fn arrow(from: &Name, to: &Name) -> Wiring {
    Wiring::Chain(
        None,
        Chain([from, to].map(|name| Stage { terms: vec![Term::Name(name.clone())], span: name.span }).into()),
    )
}
