//! Makes names that differ from one another.

use std::collections::{HashMap, HashSet};

use proc_macro2::Ident;

use super::words::{identifier, is_usable, snake_case};

/// Gives each name once, with a number after it from the second time on.
#[derive(Default)]
pub struct Namer {
    given: HashSet<String>,
    /// The last number tried for each name, so that many requests for one name stay cheap.
    numbers: HashMap<String, usize>,
}

impl Namer {
    pub fn fresh(&mut self, wanted: &str) -> Ident {
        self.fresh_beside(wanted, |_| false)
    }

    /// As [`Self::fresh`], but never a name that `is_taken`.
    pub fn fresh_beside(&mut self, wanted: &str, is_taken: impl Fn(&str) -> bool) -> Ident {
        let (mut name, separator) = (wanted.to_owned(), if wanted.starts_with(char::is_uppercase) { "" } else { "_" });
        while is_taken(&name) || !self.given.insert(name.clone()) {
            let number = self.numbers.entry(wanted.to_owned()).or_insert(1);
            *number += 1;
            name = format!("{wanted}{separator}{number}");
        }
        identifier(&name)
    }
}

/// `name` as a local variable. None begins with `_`, which would mark it as unused.
pub fn local_name(name: &str, otherwise: &str) -> String {
    let name = snake_case(name);
    let name = name.trim_start_matches('_');
    if is_usable(name) { name } else { otherwise }.to_owned()
}

/// `name` as a part of the name of a type, so it may be empty.
pub fn camel_case(name: &str) -> String {
    Some(heck::AsUpperCamelCase(name).to_string()).filter(|name| is_usable(name)).unwrap_or_default()
}
