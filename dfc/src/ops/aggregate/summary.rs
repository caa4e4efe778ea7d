//! What an aggregate works out for one key, however its keys close.

use crate::ir::{Field, Name, Ty, names};
use crate::prelude::*;
use crate::resolve::{Inferred, KeyPart};
use crate::rust::embedded;
use crate::types::{Formula, wire};

/// The keys, the functions and the values of an aggregate, with their names and types understood.
pub struct Summary {
    pub name: Name,
    pub inputs: Vec<Field>,
    /// As its expressions see them: the declared inputs, then the parts of the key that are worked out.
    pub fields: Vec<Field>,
    pub key: Vec<KeyPart>,
    /// The formula for each part of the key that is worked out.
    pub key_formulas: Vec<Formula>,
    /// The entries of `last N`.
    pub last: Option<u64>,
    pub parts: Vec<Part>,
    /// Each formula reads the parts of `self`, and has no operands.
    pub values: Vec<(Field, Formula)>,
    pub until: Option<Formula>,
    /// The expressions of `at` and of `until at`.
    pub time: Option<(Formula, Inferred)>,
    pub deadline: Option<(Formula, Inferred)>,
    /// The count and the value of `top`.
    pub top: Option<(u64, Rc<str>)>,
}

/// One function of one queue.
pub struct Part {
    pub name: String,
    pub kind: PartKind,
    pub arguments: Vec<Formula>,
}

pub enum PartKind {
    Count,
    Sum {
        ty: Ty,
        /// Whether its entries have at most 32 bits, so that it takes billions of them to overflow.
        is_narrow: bool,
    },
    Extreme {
        ty: Ty,
        is_max: bool,
    },
    Mean,
    Variance,
    Ewma,
    Quantile,
    Converged,
    /// A type that implements `Aggregate`.
    Own(syn::Path),
}

impl Part {
    fn extreme(&self) -> Option<&Ty> {
        if let PartKind::Extreme { ty, .. } = &self.kind { Some(ty) } else { None }
    }

    pub fn can_overflow(&self) -> bool {
        matches!(&self.kind, PartKind::Sum { ty, .. } if ty.is_integer())
    }
}

impl Summary {
    /// The public type whose name ends in `suffix`: `Values` for its results, or `Queue` for what it keeps for each key.
    pub fn type_name(name: &Name, suffix: &str) -> String {
        format!("{}{suffix}", names::type_start(&name.text))
    }

    pub fn queue_type(&self) -> Ident {
        identifier(&Self::type_name(&self.name, "Queue"))
    }

    pub fn values_type(&self) -> Ident {
        identifier(&Self::type_name(&self.name, "Values"))
    }

    pub fn value_names(&self) -> impl Iterator<Item = Ident> {
        self.values.iter().map(|(field, _)| identifier(&field.name))
    }

    pub fn values_struct(&self, docs: &[String], is_portable: bool) -> TokenStream {
        let docs = docs::attributes(docs, &format!("The values of the aggregate `{}` for one key.", self.name));
        let more = self.values.iter().all(|(field, _)| field.ty.is_primitive()).then(|| quote!(, Copy, PartialEq));
        let fields = self.values.iter().map(|(Field { name, ty, .. }, _)| {
            let (docs, with) = (docs::line(&format!("The value `{name}`.")), is_portable.then(|| wire::attribute(ty)));
            let (name, ty) = (identifier(name), &ty.syntax);
            quote!(#docs #with pub #name: #ty)
        });
        let (name, serde) = (self.values_type(), is_portable.then(|| wire::derive(&[])));
        quote!(#docs #[derive(Clone, Debug #more)] #serde pub struct #name { #(#fields),* })
    }

    /// The values of the user's types that its table holds.
    pub fn contents(&self) -> Vec<Field> {
        let extremes = self.parts.iter().filter_map(Part::extreme).map(|ty| Field::new(&self.name, ty.clone()));
        self.key.iter().map(KeyPart::owned_field).chain(extremes).collect()
    }

    /// The methods of `Flow` that read it. With no `by`, the call `only` of its `table` gives its values.
    /// `kept` is the type of its entries, if that is not the public one.
    pub fn readers(&self, table: &Ident, only: &TokenStream, kept: Option<&Ident>) -> TokenStream {
        let (name, queue, values) = (&self.name, self.queue_type(), self.values_type());
        let [read, watch] = ["read", "watch"].map(|verb| format_ident!("{verb}_{}", rust::snake_case(&name.text)));
        let method = if self.key.is_empty() {
            let docs = docs::line(&format!("Returns the values of the aggregate `{name}`, or `None` if it is empty."));
            quote!(#docs pub fn #read(&self) -> @Option<#values> { self.tables.#table.#only })
        } else {
            let docs = docs::line(&format!("Returns a view of the values of the aggregate `{name}` for each key."));
            quote!(#docs pub fn #read(&self) -> @Values<'_, #queue> { self.tables.#table.read() })
        };
        let kept = kept.into_iter();
        quote!(#method ::dfc_runtime::watch_method!(#watch, #table, #queue #(, #kept)*);)
    }

    /// What a checkpoint calls its table. It says all that gives the bytes of a queue their meaning, besides their types.
    pub fn describe_part(&self) -> String {
        let functions = self.parts.iter().map(|Part { kind, .. }| match kind {
            PartKind::Count => "count",
            PartKind::Sum { .. } => "sum",
            PartKind::Extreme { is_max: true, .. } => "max",
            PartKind::Extreme { .. } => "min",
            PartKind::Mean => "mean",
            PartKind::Variance => "variance",
            PartKind::Ewma => "ewma",
            PartKind::Quantile => "quantile",
            PartKind::Converged => "converged",
            PartKind::Own(_) => "a function of its own",
        });
        let key = self.key.iter().map(|part| &part.field.name).join(", ");
        let by = if key.is_empty() { key } else { format!(" by {key}") };
        let last = self.last.map(|entries| format!(" last {entries}")).unwrap_or_default();
        format!("an aggregate of [{}]{by}{last}", functions.format(", "))
    }

    /// Makes rustc name the aggregate when a function of the user's has no serde.
    pub fn serde_checks(&self) -> TokenStream {
        let message = format!("`{}` is saved for a rerun, but `{{Self}}` lacks serde's traits", self.name);
        let own =
            self.parts.iter().filter_map(|part| if let PartKind::Own(path) = &part.kind { Some(path) } else { None });
        quote!(#(::dfc_runtime::require_serde!(#own, #message);)*)
    }

    /// What an editor shows for it.
    pub fn declaration(&self) -> String {
        format!("struct {} {{ {} }}", self.values_type(), self.values.iter().map(|it| it.0.describe()).join(", "))
    }

    /// The type of `part` over all its entries. An integer sum that `is_wide` can overflow on the way to a result that fits.
    pub fn function_type(&self, part: &Part, is_wide: bool) -> TokenStream {
        match &part.kind {
            PartKind::Count => quote!(@Tally),
            PartKind::Quantile => quote!(@Quantile),
            PartKind::Converged if self.key.is_empty() => quote!(@Converged),
            PartKind::Converged => quote!(@KeyedConverged),
            PartKind::Sum { ty, .. } if is_wide && ty.is_integer() => quote!(@WideSum<#ty>),
            PartKind::Sum { ty, .. } => quote!(@Sum<#ty>),
            PartKind::Extreme { ty, is_max: true } => quote!(@Max<#ty>),
            PartKind::Extreme { ty, is_max: false } => quote!(@Min<#ty>),
            PartKind::Mean => quote!(@Mean),
            PartKind::Variance => quote!(@Variance),
            PartKind::Ewma => quote!(@Ewma),
            PartKind::Own(path) => {
                embedded(self.name.span.start, &format!("a function of `{}`: `use` it", self.name), quote!(#path))
            }
        }
    }

    /// The impl of the runtime's `Summary` for `queue`, which has the parts.
    pub fn implementation(&self, queue: &Ident) -> TokenStream {
        let (key, values) = (crate::ops::parameters::key_type(&self.key), self.values_type());
        let (fields, formulas) = (self.value_names(), self.values.iter().map(|(_, formula)| formula.fill(&[])));
        quote! {
            impl @Summary for #queue {
                type Key = #key;
                type Values = #values;

                #[inline]
                fn values(&self) -> #values { #values { #(#fields: #formulas),* } }
            }
        }
    }
}
