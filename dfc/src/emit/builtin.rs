//! What the functions that dfc writes itself have in common, and the tables that they work on.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::steps::or_unit;
use super::{Emitter, interface};
use crate::ir::{Builtin, Field, Function, Holds, StateId};
use crate::plan::Store;
use crate::resolve::KeyPart;
use crate::types::{Formula, Operand, lifetimes, whole};

/// The parameter for each field that a function's body can name.
pub struct Parameters<'a>(pub Vec<(&'a Field, Ident)>);

impl Parameters<'_> {
    pub fn of(&self, name: &str) -> (&Field, &Ident) {
        let found = self.0.iter().find(|(field, _)| &*field.name == name);
        found.map_or_else(|| unreachable!("formulas name only fields"), |(field, local)| (*field, local))
    }

    /// `formula`, where each field is a parameter of its [shared](Field::shared) type.
    pub fn fill(&self, formula: &Formula) -> TokenStream {
        formula.fill_with(|operand| {
            let Operand::Field(name) = operand else { unreachable!("an aggregate has no conditions") };
            self.place(name)
        })
    }

    /// The field `name` with its declared type, given that its parameter has the shared one.
    pub fn place(&self, name: &str) -> TokenStream {
        let (field, local) = self.of(name);
        if field.ty.is_scalar() || field.ty.is_reference() { quote!(#local) } else { whole(quote!(*#local)) }
    }

    /// What `key` is looked up by. `is_lent` says whether the parameters for owned fields are references.
    pub fn probe(&self, key: &[KeyPart], is_lent: bool) -> TokenStream {
        let parts = key.iter().map(|KeyPart { field, owned }| {
            let local = self.of(&field.name).1;
            let is_reference = field.ty.is_reference() || is_lent && !field.ty.is_scalar();
            match (owned.is_integer(), is_reference) {
                (true, true) => quote!(*#local),
                (false, false) => quote!(&#local),
                _ => quote!(#local),
            }
        });
        or_unit(parts)
    }
}

pub fn key_type(key: &[KeyPart]) -> TokenStream {
    or_unit(key.iter().map(|part| &part.owned.syntax).map(|ty| quote!(#ty)))
}

impl<'a> Emitter<'a> {
    pub fn builtins(self) -> TokenStream {
        let program = &self.graph.program;
        let aggregates = (0..program.aggregates.len())
            .filter(|&id| !program.parts.is_unused(&program.aggregates[id].name.text))
            .map(|id| self.aggregate(id));
        aggregates
            .chain((0..program.matchers.len()).map(|id| self.matcher(id)))
            .chain(self.guarded_functions())
            .chain(self.shuffles())
            .collect()
    }

    pub fn builtin_path(self, builtin: Builtin) -> TokenStream {
        let owner = match builtin {
            Builtin::Keys(id) | Builtin::Update(id) | Builtin::Close(id) | Builtin::Drain(id) => self.queue_name(id),
            Builtin::Offer(id, _) | Builtin::Dropped(id) => self.names.operands[id].clone(),
            Builtin::Stop(_) => unreachable!("it is written where it fires"),
            Builtin::Spill(id) | Builtin::Replay(id) => {
                self.names.shuffles[&self.graph.persistence.spools[id].node].clone()
            }
        };
        let name = builtin_name(builtin);
        quote!(#owner::#name)
    }

    pub fn parameters(self, fields: impl IntoIterator<Item = &'a Field>) -> Parameters<'a> {
        let fields: Vec<&Field> = fields.into_iter().collect();
        let locals = self.names.locals(fields.iter().map(|field| &*field.name));
        Parameters(fields.into_iter().zip(locals).collect())
    }

    /// A built-in function. `table` is the type of what it gets for its state.
    pub fn builtin(
        self,
        function: &Function,
        parameters: &Parameters<'_>,
        table: Option<TokenStream>,
        body: &TokenStream,
    ) -> TokenStream {
        let (signature, name) = (&function.signature, function.builtin.map(builtin_name));
        let fields = parameters.0.iter().zip(&signature.fields).map(|((_, local), ty)| quote!(#local: #ty));
        let [table_local, out] = ["table", "out"].map(|local| self.names.own(local));
        let item = |path| self.names.item(path);
        let out = interface::splay_type(function, &item).map(|ty| quote!(#out: #ty));
        let returned = interface::returned(function, signature.error.as_ref(), &item);
        let lifetime = signature.receiver.as_deref().filter(|_| signature.lends_state).map(lifetimes::lifetime);
        let all = fields.chain(table.map(|table| quote!(#table_local: &#lifetime mut #table))).chain(out);
        let generics = interface::generics(&signature.lifetimes);
        quote!(#[inline] fn #name #generics(#(#all),*) #returned { #body })
    }

    /// The states that are not the user's.
    pub fn tables(self) -> impl Iterator<Item = StateId> {
        self.graph.program.used_states().filter(|(_, state)| state.is_table()).map(|(id, _)| id)
    }

    /// The type of a table, and its `const` constructor.
    pub fn table(self, state: StateId) -> (TokenStream, TokenStream) {
        let program = &self.graph.program;
        let (path, arguments, is_integer) = match program.states[state].holds {
            Holds::Queues(id) => {
                let (key, queue) = (&program.aggregates[id].key, self.queue_name(id));
                let parts =
                    self.is_partitioned(id).then(|| self.names.item("dfc_runtime::internal::PARTITIONS")).into_iter();
                let path =
                    if key.is_empty() { "dfc_runtime::internal::Single" } else { "dfc_runtime::internal::Keyed" };
                (path, quote!(#queue #(, #parts)*), matches!(&key[..], [only] if only.owned.is_integer()))
            }
            Holds::Operands(id) => {
                let (key, operand) = (key_type(self.join_key(id)), &self.names.operands[id]);
                let count = proc_macro2::Literal::usize_unsuffixed(program.matchers[id].operands.len());
                ("dfc_runtime::internal::Matcher", quote!(#key, #operand, #count), false)
            }
            ref end @ (Holds::Writer | Holds::Reader) => {
                let is_writer = matches!(end, Holds::Writer);
                let ty = self.names.item(if is_writer {
                    "dfc_runtime::internal::Writer"
                } else {
                    "dfc_runtime::internal::Reader"
                });
                return (ty.clone(), quote!(#ty::new()));
            }
            Holds::Value(_) | Holds::Guard(_) => unreachable!("the user makes this state"),
        };
        let (base, new) = (self.names.item(path), if is_integer { quote!(of_integers) } else { quote!(new) });
        (quote!(#base<#arguments>), quote!(#base::#new()))
    }

    /// The methods of `Flow` for its tables.
    pub fn table_methods(self) -> TokenStream {
        let methods = self.tables().map(|state| {
            let table = &self.names.stores[&Store::State(state)];
            match self.graph.program.states[state].holds {
                Holds::Queues(id) => self.aggregate_methods(id, table),
                Holds::Operands(_) => self.limit_method(state, table),
                _ => TokenStream::new(),
            }
        });
        methods.collect()
    }
}

fn builtin_name(builtin: Builtin) -> Ident {
    match builtin {
        Builtin::Keys(_) => format_ident!("key"),
        Builtin::Update(_) => format_ident!("update"),
        Builtin::Close(_) => format_ident!("close"),
        Builtin::Drain(_) => format_ident!("drain"),
        Builtin::Spill(_) => format_ident!("write"),
        Builtin::Replay(_) => format_ident!("read"),
        Builtin::Dropped(_) => format_ident!("dropped"),
        Builtin::Stop(_) => format_ident!("stop"),
        Builtin::Offer(_, operand) => format_ident!("offer_{}", operand + 1),
    }
}
