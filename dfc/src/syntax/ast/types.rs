//! The constants and types that a flow declares.

use super::generics::Parameter;
use super::node::Field;
use super::words::{Attributes, Docs, Expression, Name, Spanned, WrittenType};

#[derive(Clone)]
pub struct Constant {
    pub docs: Docs,
    pub name: Name,
    pub ty: Option<WrittenType>,
    pub value: Expression,
}

/// `type Name<generics> = Type;`
#[derive(Clone)]
pub struct TypeAlias {
    pub docs: Docs,
    pub name: Name,
    pub generics: syn::Generics,
    pub ty: WrittenType,
}

/// `type Type: Bound + Bound;`
#[derive(Clone)]
pub struct TypeBounds {
    pub ty: WrittenType,
    pub bounds: Spanned<Vec<syn::Path>>,
    /// The generic node or module and its parameter, if the type is an argument that has to meet these bounds.
    pub demanded_by: Option<(Name, Parameter)>,
}

#[derive(Clone)]
pub struct Record {
    pub docs: Docs,
    pub derives: Vec<syn::Path>,
    /// Those other than `derive`.
    pub attributes: Attributes,
    pub name: Name,
    pub fields: Vec<Field>,
}
