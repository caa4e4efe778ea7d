//! Finds the field of an event for each input: by name, else by position, else by type.

use super::event::Event;
use crate::ir::{Field, Matching};

/// For each input, its field, whose type may still be wrong.
pub type Bound<'e> = Vec<Option<&'e Field>>;

pub fn bind<'e>(inputs: &[&Field], event: &'e Event) -> Bound<'e> {
    let by_name = |input: &&Field| event.find(&input.name).filter(|_| input.matching != Matching::Unnamed);
    let mut bound: Vec<Option<&Field>> = inputs.iter().map(by_name).collect();
    if bound.iter().all(Option::is_some) {
        return bound;
    }

    let all: Vec<&Field> = event.fields.iter().map(|carried| &carried.field).collect();
    let listed =
        event.listed.iter().map(|names| names.iter().filter_map(|name| Some(&event.get(name)?.field)).collect());
    let without_error = all.iter().copied().filter(|field| &*field.name != "error").collect();
    let mut lists = listed.chain([without_error, all.clone()]);
    if let Some(positional) = lists.find_map(|list: Vec<&Field>| by_position(inputs, &bound, &list)) {
        return positional;
    }

    for (index, input) in inputs.iter().enumerate().filter(|(_, input)| input.matching == Matching::Unnamed) {
        let is_taken = |field: &Field| bound.iter().flatten().any(|taken| taken.name == field.name);
        let mut candidates = all.iter().filter(|field| field.ty.feeds(&input.ty) && !is_taken(field));
        bound[index] = candidates.next().copied().filter(|_| candidates.next().is_none());
    }
    bound
}

fn by_position<'e>(inputs: &[&Field], by_name: &[Option<&'e Field>], list: &[&'e Field]) -> Option<Bound<'e>> {
    let mut rest = list.iter();
    let bound = inputs.iter().zip(by_name).map(|(input, named)| match named {
        // A handler's `error` has no position.
        Some(error) if &*error.name == "error" && list.iter().all(|field| field.name != error.name) => Some(*named),
        Some(named) => rest.next().filter(|field| field.name == named.name).map(|field| Some(*field)),
        None => rest.next().filter(|field| may_stand_for(field, input)).map(|field| Some(*field)),
    });
    bound.collect::<Option<Vec<_>>>().filter(|_| rest.next().is_none())
}

fn may_stand_for(field: &Field, input: &Field) -> bool {
    let is_allowed = match input.matching {
        Matching::ByName => false,
        Matching::ByNameOrPosition => field.matching != Matching::ByName,
        Matching::Unnamed => true,
    };
    is_allowed && field.ty.feeds(&input.ty)
}
