//! Gives a node's types their lifetimes, which decide what each output borrows from.

use super::field::{Field, Input};
use crate::diagnostic::list;
use crate::prelude::*;
use crate::types::{LifetimeUse, lifetimes};

/// The types of a node's method, with the lifetimes that Rust needs written out.
#[derive(Clone, Default)]
pub struct Signature {
    pub lifetimes: Vec<String>,
    /// The lifetime of `&self`, which is also that of each state that is lent.
    pub receiver: Option<String>,
    pub lends_state: bool,
    /// The type of each input field.
    pub fields: Vec<syn::Type>,
    pub outputs: Vec<syn::Type>,
    pub error: Option<syn::Type>,
    /// The lifetime that a splay's borrowed items have for one `push`.
    pub per_push: Option<String>,
    /// Whether it is that of a splay whose borrowed items wait, and so last longer than that.
    pub is_lengthened: bool,
}

/// How a result depends on one input field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lending {
    Nothing,
    /// It borrows what the field borrows.
    Contents,
    /// It borrows the field itself.
    Itself,
}

impl Signature {
    pub fn new(inputs: &[Input], outputs: &[Field], error: Option<&Field>, is_splay: bool) -> Fallible<Self> {
        let fields: Vec<&Field> = inputs.iter().filter_map(|input| Some(input.field()?.0)).collect();
        let returned: Vec<&Field> = outputs.iter().filter(|_| !is_splay).chain(error).collect();
        let on_inputs = written(&fields);
        let on_returned = written(&returned);
        let all_written = [written(&outputs.iter().collect_vec()), on_inputs.clone(), on_returned.clone()].concat();
        let fresh = |start: char| {
            let names = (0..).map(|number| if number == 0 { start.to_string() } else { format!("{start}{number}") });
            names.take(all_written.len() + 1).find(|name| !all_written.contains(name)).unwrap_or_default()
        };

        // A written lifetime that no input has can only be that of the state.
        let of_state = on_returned.iter().find(|name| !on_inputs.contains(name)).cloned();
        let inputs_elide = fields.iter().any(|field| elides(field));
        let elided = match (returned.iter().find(|field| elides(field)), on_inputs.as_slice()) {
            (None, _) => None,
            (Some(_), _) if inputs_elide => Some(fresh('a')),
            (Some(_), []) => Some(of_state.clone().unwrap_or_else(|| fresh('a'))),
            (Some(_), [only]) => Some(only.clone()),
            (Some(output), several) => return Err(ambiguous(output, several)),
        };
        let fill = |field: &Field, with: &Option<String>| {
            lifetimes::rewrite(&field.ty.syntax, |place| with.clone().filter(|_| place.name.is_none()))
        };
        let outermost =
            |place: LifetimeUse<'_>| elided.clone().filter(|_| place.name.is_none() && !place.is_behind_reference);
        let mut per_push = None;
        let mut pushed = |place: LifetimeUse<'_>| {
            let is_kept =
                place.name.is_some_and(|name| name == "static" || on_inputs.iter().any(|input| input == name));
            (!is_kept).then(|| per_push.get_or_insert_with(|| fresh('x')).clone())
        };
        let output =
            |it: &Field| if is_splay { lifetimes::rewrite(&it.ty.syntax, &mut pushed) } else { fill(it, &elided) };
        let outputs = outputs.iter().map(output).collect();

        let declared: BTreeSet<&String> = on_inputs.iter().chain(&on_returned).chain(&elided).collect();
        Ok(Self {
            lifetimes: declared.into_iter().cloned().collect(),
            lends_state: of_state.is_some() || elided.is_some() && !inputs_elide && on_inputs.is_empty(),
            receiver: of_state.or_else(|| elided.clone()).or_else(|| on_returned.first().cloned()),
            fields: fields.iter().map(|field| lifetimes::rewrite(&field.ty.syntax, outermost)).collect(),
            outputs,
            error: error.map(|field| fill(field, &elided)),
            per_push,
            is_lengthened: false,
        })
    }

    /// How `result`, one of this signature's outputs or its error, depends on input field number `field`.
    pub fn lending(&self, field: usize, result: &syn::Type) -> Lending {
        let of_result = lifetimes::of(result);
        let is_shared =
            |name: &Option<String>| name.as_ref().is_some_and(|text| text != "static") && of_result.contains(name);
        let ty = &self.fields[field];
        match lifetimes::of(ty).as_slice() {
            [outermost, ..] if matches!(ty, syn::Type::Reference(_)) && is_shared(outermost) => Lending::Itself,
            all if all.iter().any(is_shared) => Lending::Contents,
            _ => Lending::Nothing,
        }
    }

    pub fn borrows_state(&self, result: &syn::Type) -> bool {
        self.lends_state && lifetimes::of(result).contains(&self.receiver)
    }
}

fn written(fields: &[&Field]) -> Vec<String> {
    let borrowed = fields.iter().filter(|field| field.ty.borrows);
    let names: BTreeSet<String> = borrowed.flat_map(|field| lifetimes::of(&field.ty.syntax)).flatten().collect();
    names.into_iter().filter(|name| name != "static").collect()
}

fn elides(field: &Field) -> bool {
    field.ty.borrows && lifetimes::of(&field.ty.syntax).contains(&None)
}

fn ambiguous(output: &Field, candidates: &[String]) -> Diagnostic {
    error!(output.span, "it is not clear what `{}` borrows from", output.name)
        .help(format!("give it the lifetime {}", list(candidates.iter().map(|name| format!("`'{name}`")), "or")))
}
