//! A node that takes guards is called through three functions: `keys`, on threads `claims`, and `fire`.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;

use super::builtin::key_type;
use super::names::{NONE, OK, OPTION, SOME};
use super::steps::or_unit;
use super::{Emitter, docs, interface};
use crate::ir::{Field, Function, Kind, VertexId};
use crate::plan::{Argument, Fire, Store};
use crate::resolve::{Guard, GuardId, GuardUse, Taking, names};
use crate::syntax::ast::GuardKind;
use crate::types::{Formula, Operand, lifetimes};

impl<'a> Emitter<'a> {
    pub fn guarded_functions(self) -> impl Iterator<Item = TokenStream> {
        self.names.guarded.iter().map(move |(&id, name)| {
            let function = &self.graph.program.functions[id];
            let docs = docs::line(&format!("Takes the guards of `{}`.", function.name));
            let claims = (self.stages.is_some() && function.locks()).then(|| self.claims(function));
            let (keys, fire) = (self.keys_function(function), self.fire_function(function));
            quote!(#docs struct #name; #[allow(unused_mut, unused_variables)] impl #name { #keys #claims #fire })
        })
    }

    pub fn guarded_name(self, vertex: VertexId) -> &'a Ident {
        let Kind::Node(id) = self.graph[vertex].kind else { unreachable!("only nodes take guards") };
        &self.names.guarded[&id]
    }

    /// The pools that some node takes.
    pub fn pools(self) -> Vec<&'a Guard> {
        let uses = self.names.guarded.keys().flat_map(|&id| &self.graph.program.functions[id].guards);
        let pools: BTreeSet<GuardId> = uses.filter(|it| it.taking == Taking::Item).map(|it| it.guard).collect();
        pools.into_iter().map(|id| &self.graph.program.guards[id]).collect()
    }

    /// As a field of `State`.
    pub fn guard_type(self, id: GuardId) -> TokenStream {
        let is_pool = self.graph.program.guards[id].kind == GuardKind::Pool;
        self.with_types(id, if is_pool { "dfc_runtime::internal::Vec" } else { "dfc_runtime::GuardMap" })
    }

    /// As workers see it.
    pub fn shared_guard_type(self, id: GuardId) -> TokenStream {
        match self.graph.program.guards[id].kind {
            GuardKind::Exclusive => self.with_types(id, "dfc_runtime::internal::SharedMap"),
            GuardKind::ReadWrite => self.with_types(id, "dfc_runtime::internal::SharedEntries"),
            GuardKind::Pool => self.with_types(id, "dfc_runtime::internal::SharedPool"),
            GuardKind::Free => self.guard_type(id),
        }
    }

    fn with_types(self, id: GuardId, path: &'static str) -> TokenStream {
        let Guard { kind, key, value, .. } = &self.graph.program.guards[id];
        let (base, key, value) =
            (self.names.item(path), (*kind != GuardKind::Pool).then(|| key_type(key)).into_iter(), &value.syntax);
        quote!(#base<#(#key,)* #value>)
    }

    /// What `keys` gives: for each use, its key if that is early, and an `Option` of that if an early `if` decides.
    pub fn keys_type(self, function: &Function) -> TokenStream {
        let types = function.guards.iter().map(|it| {
            let key = if it.key_is_early { key_type(&self.graph.program.guards[it.guard].key) } else { quote!(()) };
            has_early_test(it).then(|| self.names.item(OPTION)).map_or(key.clone(), |option| quote!(#option<#key>))
        });
        quote!((#(#types,)*))
    }

    /// `arguments` has one for each input field.
    pub fn call_keys(self, vertex: VertexId, nodes: &TokenStream, arguments: &[Argument]) -> TokenStream {
        let function = self.graph.function(vertex).into_iter();
        let fields = function
            .flat_map(|function| function.fields().zip(arguments).filter(|(field, _)| is_read_early(function, field)));
        let (owner, arguments) =
            (self.guarded_name(vertex), fields.map(|(field, &argument)| self.shared_argument(argument, field)));
        quote!(#owner::keys(#nodes #(, #arguments)*))
    }

    /// The code for `argument` where the parameter has the [shared](Field::shared) type of `field`.
    pub fn shared_argument(self, argument: Argument, field: &Field) -> TokenStream {
        let ty = field.shared().ty;
        self.argument(Argument { access: ty.access(), is_kept: true, ..argument }, &ty)
    }

    /// `arguments` are those of the node's method, less its guards.
    pub fn call_with_guards(self, fire: &Fire, arguments: impl Iterator<Item = TokenStream>) -> TokenStream {
        let (owner, function, [nodes, taken, held]) = (
            self.guarded_name(fire.vertex),
            self.graph.function(fire.vertex),
            ["nodes", "outcome", "held"].map(|local| self.names.own(local)),
        );
        let guards = function.map(distinct_guards).into_iter().flatten().map(|(id, _)| {
            let guard = &self.graph.program.guards[id];
            let store = self.store(Store::State(guard.state));
            match guard.kind {
                _ if self.on_thread().is_some() => store,
                GuardKind::Free => quote!(&*#store),
                _ => {
                    let unlocked = self.names.item("dfc_runtime::internal::Unlocked");
                    quote!(&#unlocked::new(#store))
                }
            }
        });
        let (guards, arguments): (Vec<_>, Vec<_>) = (guards.collect(), arguments.collect());
        let call = |keys: TokenStream| quote!(#owner::fire(#nodes, #keys #(, #guards)* #(, #arguments)*));
        let keys = self.call_keys(fire.vertex, &quote!(#nodes), &fire.arguments);
        match self.on_thread().filter(|_| function.is_some_and(Function::locks)) {
            None => call(keys),
            Some((_, stages)) if stages.claims_ahead(self.graph, fire.vertex) => {
                let member = self.names.of(fire.vertex, "keys");
                call(quote!(self.memory.#member.take().expect("the item had its keys")))
            }
            Some(_) => {
                let call = call(quote!(#taken));
                quote!({ let #taken = #keys; let #held = self.locks.hold(#owner::claims(&#taken)); #call })
            }
        }
    }

    fn keys_function(self, function: &'a Function) -> TokenStream {
        let (parameters, nodes) = (
            self.parameters(function.fields().filter(|field| is_read_early(function, field))),
            self.names.own("nodes"),
        );
        let fill = |formula: &Formula| {
            formula.fill_with(
                |operand| if let Operand::Field(name) = operand { parameters.place(name) } else { quote!(#nodes) },
            )
        };
        let keys = function.guards.iter().map(|it| {
            let key = or_unit(it.key.iter().filter(|_| it.key_is_early).map(fill));
            it.condition
                .as_ref()
                .filter(|_| it.condition_is_early)
                .map_or(key.clone(), |test| self.only_if(&fill(test), &key))
        });
        let (locals, types): (Vec<_>, Vec<_>) =
            parameters.0.iter().map(|(field, local)| (local, field.shared().ty.syntax.clone())).unzip();
        let returned = self.keys_type(function);
        quote!(#[inline] fn keys(#nodes: &impl Nodes #(, #locals: #types)*) -> #returned { (#(#keys,)*) })
    }

    fn only_if(self, test: &TokenStream, value: &TokenStream) -> TokenStream {
        let [some, none] = [SOME, NONE].map(|path| self.names.item(path));
        quote!(if #test { #some(#value) } else { #none })
    }

    /// A key that is known only later needs all of its guard, and the other keys of that guard then have to say so.
    fn claims(self, function: &Function) -> TokenStream {
        let [claim, mode, list] =
            ["dfc_runtime::internal::Claim", "dfc_runtime::internal::Mode", "dfc_runtime::internal::Vec"]
                .map(|path| self.names.item(path));
        let ([keys, claims, key], ty) =
            (["keys", "claims", "element"].map(|local| self.names.own(local)), self.keys_type(function));
        let pushes =
            function.guards.iter().enumerate().filter(|(_, it)| it.taking != Taking::Look).map(|(index, it)| {
                let (index, number) = (Literal::usize_unsuffixed(index), Literal::usize_unsuffixed(it.guard));
                let whole = |how: TokenStream| quote!(#claims.push(#claim::whole(#number, #mode::#how)););
                let (how, some) = if it.taking == Taking::Write {
                    (quote!(Write), quote!(WriteSome))
                } else {
                    (quote!(Read), quote!(ReadSome))
                };
                let value = if has_early_test(it) { quote!(#key) } else { quote!(&#keys.#index) };
                let pushes = match it.taking {
                    Taking::Item => whole(quote!(Item)),
                    _ if !it.key_is_early => whole(how),
                    _ => {
                        let around = self.graph.program.guards[it.guard].is_claimed_whole.then(|| whole(some));
                        quote!(#claims.push(#claim::key(#number, #value, #mode::#how)); #around)
                    }
                };
                has_early_test(it)
                    .then(|| self.names.item(SOME))
                    .map_or(pushes.clone(), |some| quote!(if let #some(#key) = &#keys.#index { #pushes }))
            });
        quote!(fn claims(#keys: &#ty) -> #list<#claim> { let mut #claims = #list::new(); #(#pushes)* #claims })
    }

    fn fire_function(self, function: &'a Function) -> TokenStream {
        let (program, signature, item) = (&self.graph.program, &function.signature, |path| self.names.item(path));
        let (inputs, guards): (Vec<_>, _) =
            (interface::inputs(program, function, &item).collect(), distinct_guards(function));
        let views = function.guards.iter().map(|it| &*it.view.name);
        let wanted = inputs
            .iter()
            .map(|(name, _)| *name)
            .chain(views)
            .chain(guards.keys().map(|&id| program.guards[id].name.local()));
        let locals = self.names.locals(wanted);
        let (input_locals, (held, guard_locals)) =
            (&locals[..inputs.len()], locals[inputs.len()..].split_at(function.guards.len()));
        let [nodes, keys, out] = ["nodes", "keys", "out"].map(|local| self.names.own(local));
        let code = |operand: &Operand| {
            let Operand::Field(name) = operand else { return quote!(#nodes) };
            let view = function.guards.iter().position(|it| it.view.name == *name).map(|index| &held[index]);
            let field = inputs.iter().position(|(own, _)| *own == &**name).map(|index| &input_locals[index]);
            view.map_or(quote!(#field), |view| quote!(#view.seen()))
        };
        let mut in_order: Vec<_> = guards.iter().zip(guard_locals).collect();
        in_order.sort_by_key(|&((&id, _), _)| program.guards[id].rank);
        let takes = in_order.into_iter().map(|((_, uses), guard)| self.take(function, uses, guard, held, &code));

        let bounds = guards.iter().map(|(&id, uses)| {
            let ways: BTreeSet<&str> = uses
                .iter()
                .map(|&index| match function.guards[index].taking {
                    Taking::Write => "dfc_runtime::internal::Writers",
                    Taking::Read | Taking::Look => "dfc_runtime::internal::Readers",
                    Taking::Item => "dfc_runtime::internal::Items",
                })
                .collect();
            let ways = ways.into_iter().map(|path| self.with_types(id, path));
            quote!(&(impl #(#ways)+*))
        });
        let splay = interface::splay_type(function, &item);
        let arguments = interface::with_guards(
            function,
            input_locals.iter().map(|local| quote!(#local)),
            held.iter().map(|local| quote!(#local.lend())),
        );
        let call = self.call_method(
            &function.owner,
            names::in_trait(function),
            arguments.into_iter().chain(splay.as_ref().map(|_| quote!(#out))),
        );
        let refusal = function.error.as_ref().filter(|_| signature.error.is_none()).map(|error| &error.ty.syntax);
        let call = refusal.map(|_| item(OK)).map_or(call.clone(), |ok| quote!(#ok(#call)));
        let (generics, receiver) =
            (interface::generics(&signature.lifetimes), signature.receiver.as_deref().map(lifetimes::lifetime));
        let (types, keys_type, splay) = (inputs.iter().map(|(_, ty)| ty), self.keys_type(function), splay.into_iter());
        let returned = interface::returned(function, signature.error.as_ref().or(refusal), &item);
        quote! {
            #[inline]
            fn fire #generics(
                #nodes: &#receiver impl Nodes,
                #keys: #keys_type
                #(, #guard_locals: #bounds)*
                #(, #input_locals: #types)*
                #(, #out: #splay)*
            ) #returned {
                #(#takes)*
                #call
            }
        }
    }

    /// Binds `held` for each of `uses`, which are those of one guard. Its writers come first, as `Readers` asks.
    fn take(
        self,
        function: &Function,
        uses: &[usize],
        guard: &Ident,
        held: &[Ident],
        code: &impl Fn(&Operand) -> TokenStream,
    ) -> TokenStream {
        let (keys, some) = (self.names.own("keys"), || self.names.item(SOME));
        let (mut bindings, mut checks, mut takes) = (TokenStream::new(), TokenStream::new(), TokenStream::new());
        let as_option = |index: usize| match (&held[index], &function.guards[index].condition) {
            (local, Some(_)) => quote!(#local.as_ref()),
            (local, None) => {
                let some = some();
                quote!(#some(&#local))
            }
        };
        for (number, &index) in uses.iter().enumerate() {
            let (it, local, position) = (&function.guards[index], &held[index], Literal::usize_unsuffixed(index));
            let key = if it.key_is_early {
                quote!(#keys.#position)
            } else {
                or_unit(it.key.iter().map(|part| part.fill_with(code)))
            };
            let key = match &it.condition {
                Some(test) if !it.condition_is_early => self.only_if(&test.fill_with(code), &key),
                Some(_) if !it.key_is_early => self.only_if(&quote!(#keys.#position.is_some()), &key),
                _ => key,
            };
            bindings.extend(quote!(let #local = #key;));
            for &other in uses[..number].iter().filter(|&&other| function.guards[other].clashes_with(it)) {
                let (name, one, other) =
                    (&*self.graph.program.guards[it.guard].name.text, as_option(other), as_option(index));
                checks.extend(quote!(::dfc_runtime::internal::distinct(#name, #one, #other)?;));
            }
            let take = match it.taking {
                Taking::Write => quote!(#guard.write(#local)),
                Taking::Read | Taking::Look => quote!(#guard.read(#local)),
                Taking::Item => quote!(#guard.item()),
            };
            let take = if it.condition.is_some() { quote!(#local.map(|#local| #take)) } else { take };
            takes.extend(quote!(let mut #local = #take;));
        }
        quote!(#bindings #checks #takes)
    }
}

/// Each guard of a function, with the numbers of its uses.
fn distinct_guards(function: &Function) -> BTreeMap<GuardId, Vec<usize>> {
    let mut guards: BTreeMap<GuardId, Vec<usize>> = BTreeMap::new();
    function.guards.iter().enumerate().for_each(|(index, it)| guards.entry(it.guard).or_default().push(index));
    guards.values_mut().for_each(|uses| uses.sort_by_key(|&index| function.guards[index].taking));
    guards
}

fn has_early_test(it: &GuardUse) -> bool {
    it.condition.is_some() && it.condition_is_early
}

fn is_read_early(function: &Function, field: &Field) -> bool {
    function.guards.iter().any(|it| {
        let (key, test) =
            (it.key.iter().filter(|_| it.key_is_early), it.condition.iter().filter(|_| it.condition_is_early));
        key.chain(test).any(|formula| formula.names(&field.name))
    })
}
