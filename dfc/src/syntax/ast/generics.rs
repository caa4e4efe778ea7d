//! Generic parameters, and what they stand for in an instance.

use super::words::{Name, WrittenType};
use crate::prelude::*;

/// A generic parameter.
#[derive(Clone)]
pub struct Parameter {
    /// That of a lifetime has its tick.
    pub name: Name,
    pub syntax: Rc<syn::GenericParam>,
}

/// What a generic parameter stands for in one instance.
#[derive(Clone)]
pub enum Argument {
    Type(WrittenType),
    Number(u64),
}

impl Parameter {
    /// Whether it is a lifetime, or a type that is not bound by `'static`.
    pub fn may_borrow(&self) -> bool {
        !matches!(*self.syntax, syn::GenericParam::Const(_)) && !self.has_bound("'static")
    }

    pub fn is_sized(&self) -> bool {
        !self.has_bound("? Sized")
    }

    fn has_bound(&self, text: &str) -> bool {
        matches!(&*self.syntax, syn::GenericParam::Type(it) if it.bounds.iter().any(|bound| bound.to_token_stream().to_string() == text))
    }
}
