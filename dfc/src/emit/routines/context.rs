//! How an event leaves the block that its steps are in.

use std::cell::Cell;

use crate::plan::MergedField;
use crate::prelude::*;
use crate::types::lifetimes;

/// Where a block stands, which decides how its event is left.
#[derive(Clone, Copy)]
pub struct Context<'c> {
    /// How to leave the event. `None` is `return`.
    pub leave: Option<&'c Label>,
    pub end: End,
    pub merges: Option<&'c OpenMerge<'c>>,
    /// How many labels may be in scope. rustc warns if one shadows another.
    pub labels: usize,
}

/// What happens to an event that reaches the end of a block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    /// Nothing follows, so that is the end of it.
    Falls,
    /// Code for other events follows, so it must leave.
    Leaves,
    /// The block's value goes to this merge, and any other event must leave.
    Gives(VertexId),
}

pub struct Label {
    name: syn::Lifetime,
    is_loop: bool,
    is_used: Cell<bool>,
}

pub struct OpenMerge<'c> {
    pub vertex: VertexId,
    pub fields: &'c [MergedField],
    pub label: Label,
    pub outer: Option<&'c OpenMerge<'c>>,
}

impl<'c> Context<'c> {
    /// The body of a function or a closure.
    pub const TOP: Self = Self { leave: None, end: End::Falls, merges: None, labels: 0 };

    /// The body of a closure in this block.
    pub fn closure(self) -> Self {
        Self { labels: self.labels, ..Self::TOP }
    }

    /// A block inside this one that an event leaves by `label`.
    pub fn under(self, label: &'c Label) -> Self {
        Self { leave: Some(label), ..self.closure().labelled() }
    }

    /// A block inside this one that has a label for another purpose.
    pub fn labelled(self) -> Self {
        Self { labels: self.labels + 1, ..self }
    }

    pub fn label(self, name: &str, is_loop: bool) -> Label {
        Label::new(&if self.labels == 0 { name.to_owned() } else { format!("{name}_{}", self.labels + 1) }, is_loop)
    }

    pub fn with_end(self, end: End) -> Self {
        Self { end, ..self }
    }

    /// The statement that ends the event.
    pub fn leave(self) -> TokenStream {
        let Some(label) = self.leave else { return quote!(return;) };
        let name = label.used();
        if label.is_loop { quote!(continue #name;) } else { quote!(break #name;) }
    }
}

impl OpenMerge<'_> {
    /// The values of one path for which the merge makes new variables.
    pub fn made(&self, values: &[VariableId]) -> impl Iterator<Item = VariableId> {
        values.iter().zip(self.fields).filter(|(_, field)| field.is_some()).map(|(&value, _)| value)
    }
}

impl Label {
    pub fn new(name: &str, is_loop: bool) -> Self {
        Self { name: lifetimes::lifetime(name), is_loop, is_used: Cell::new(false) }
    }

    pub fn used(&self) -> &syn::Lifetime {
        self.is_used.set(true);
        &self.name
    }

    /// `'name:`, once the code under it has been written.
    pub fn declaration(&self) -> Option<TokenStream> {
        let name = &self.name;
        self.is_used.get().then(|| quote!(#name:))
    }
}
