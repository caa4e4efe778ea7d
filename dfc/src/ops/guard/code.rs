//! A node that takes guards is called through three functions: `keys`, on threads `claims`, and `fire`.

use super::{Guard, GuardUse};
use crate::ir::{Claims, Code, Field, Function, Input, Name, Program, Taking, Uses};
use crate::ops::parameters::{Parameters, key_type};
use crate::prelude::*;
use crate::types::{Operand, lifetimes};

pub struct Wrapper {
    pub node: Name,
    pub name: Ident,
    pub function: FunctionId,
    pub uses: Vec<GuardUse>,
    pub guards: Rc<IndexVec<GuardId, Guard>>,
}

impl Code for Wrapper {
    fn cost(&self) -> (&Name, usize) {
        (&self.node, (16 << 10) * self.uses.len())
    }

    fn items(&self, program: &Program, uses: &Uses) -> TokenStream {
        let (name, function) = (&self.name, &program.functions[self.function]);
        let docs = docs::line(&format!("Takes the guards of `{}`.", self.node));
        let claims = (uses.claims && function.locks()).then(|| self.claims());
        let (keys, fire) = (self.keys(program, function), self.fire(program, function));
        quote!(#docs struct #name; #[allow(unused_mut, unused_variables)] impl #name { #keys #claims #fire })
    }
}

impl Wrapper {
    pub fn descriptor(&self, function: &Function) -> Claims {
        let inputs = function.fields().enumerate().filter(|(_, field)| self.reads_early(field)).map(|(index, _)| index);
        let states = self.by_guard().into_iter().map(|(id, uses)| (self.guards[id].state, self.uses[uses[0]].taking));
        let wrapper = self.name.clone();
        Claims { wrapper, inputs: inputs.collect(), keys_type: self.keys_type(), states: states.collect() }
    }

    /// Each guard with the numbers of its uses, writers first.
    fn by_guard(&self) -> BTreeMap<GuardId, Vec<usize>> {
        let mut guards: BTreeMap<GuardId, Vec<usize>> = BTreeMap::new();
        self.uses.iter().enumerate().for_each(|(index, it)| guards.entry(it.guard).or_default().push(index));
        guards.values_mut().for_each(|uses| uses.sort_by_key(|&index| self.uses[index].taking));
        guards
    }

    /// Whether `keys` needs `field`.
    fn reads_early(&self, field: &Field) -> bool {
        let early = |it| GuardUse::early_key(it).iter().chain(it.early_test());
        self.uses.iter().flat_map(early).any(|formula| formula.names(&field.name))
    }

    /// For each use, its key if that is known before any guard is held. It is an `Option` if an early `if` decides.
    fn keys_type(&self) -> TokenStream {
        let types = self.uses.iter().map(|it| {
            let key = if it.key_is_early { key_type(&self.guards[it.guard].key) } else { quote!(()) };
            if it.early_test().is_some() { quote!(@Option<#key>) } else { key }
        });
        quote!((#(#types,)*))
    }

    fn keys(&self, program: &Program, function: &Function) -> TokenStream {
        let parameters = Parameters::new(program, function.fields().filter(|field| self.reads_early(field)));
        let keys = self.uses.iter().map(|it| {
            let key = or_unit(it.early_key().iter().map(|part| parameters.fill(part)));
            it.early_test().map_or(key.clone(), |test| only_if(&parameters.fill(test), &key))
        });
        let (declared, returned) = (parameters.declared(), self.keys_type());
        quote!(#[inline] fn keys(@nodes: &impl Nodes, #declared) -> #returned { (#(#keys,)*) })
    }

    /// A use whose key is known only later claims its whole guard. Every other use of that guard then also notes that it
    /// has some key, so that the two wait for one another.
    fn claims(&self) -> TokenStream {
        let pushes = self.uses.iter().enumerate().filter(|(_, it)| it.taking != Taking::Look).map(|(index, it)| {
            let (index, guard) = (number(index), &self.guards[it.guard]);
            let state = number(guard.state.index());
            let all = |mode: TokenStream| quote!(@claims.push(@Claim::whole(#state, @Mode::#mode)););
            let mode = if it.taking == Taking::Write { "Write" } else { "Read" };
            let [mode, some] = ["", "Some"].map(|suffix| format_ident!("{mode}{suffix}").into_token_stream());
            let key = if it.early_test().is_some() { quote!(@key) } else { quote!(&@keys.#index) };
            let around = guard.is_claimed_whole.then(|| all(some));
            let pushes = match it.taking {
                Taking::Item => all(quote!(Item)),
                _ if !it.key_is_early => all(mode),
                _ => quote!(@claims.push(@Claim::key(#state, #key, @Mode::#mode)); #around),
            };
            if it.early_test().is_some() { quote!(if let @Some(@key) = &@keys.#index { #pushes }) } else { pushes }
        });
        let ty = self.keys_type();
        quote!(fn claims(@keys: &#ty) -> @Vec<@Claim> { let mut @claims = @Vec::new(); #(#pushes)* @claims })
    }

    fn fire(&self, program: &Program, function: &Function) -> TokenStream {
        let (signature, guards) = (&function.signature, self.by_guard());
        let (names, types): (Vec<&str>, Vec<TokenStream>) = function.parameters(program).unzip();
        let locals =
            program.words.locals(names.iter().copied().chain(guards.keys().map(|&id| self.guards[id].name.local())));
        let (inputs, tables) = locals.split_at(names.len());
        let is_held = |index: usize| matches!(function.inputs[index], Input::Claimed(..));
        let held: Vec<&Ident> = (0..inputs.len()).filter(|&index| is_held(index)).map(|index| &inputs[index]).collect();
        let code = |operand: &Operand| {
            let Operand::Field(name) = operand else { return quote!(@nodes) };
            let view = self.uses.iter().position(|it| it.view.name == *name).map(|index| held[index]);
            let field = names.iter().position(|own| *own == &**name).map(|index| &inputs[index]);
            view.map_or(quote!(#field), |view| quote!(#view.seen()))
        };
        let in_order = guards.iter().zip(tables).sorted_by_key(|&((&id, _), _)| self.guards[id].rank);
        let takes = in_order.map(|((_, uses), table)| self.take(uses, table, &held, &code));
        let bounds = guards.iter().map(|(&id, uses)| {
            let ways: BTreeSet<Taking> = uses.iter().map(|&index| self.uses[index].taking).collect();
            let ways = ways.into_iter().map(|way| match way {
                Taking::Write => self.guards[id].generic(&quote!(@Writers)),
                Taking::Read | Taking::Look => self.guards[id].generic(&quote!(@Readers)),
                Taking::Item => self.guards[id].generic(&quote!(@Items)),
            });
            quote!(&(impl #(#ways)+*))
        });
        let arguments =
            inputs.iter().enumerate().map(|(index, it)| if is_held(index) { quote!(#it.lend()) } else { quote!(#it) });
        let arguments = arguments.chain(function.splay.map(|_| quote!(@out)));
        let call = function.call(program, arguments);
        let refusal = function.error.as_ref().filter(|_| signature.error.is_none()).map(|error| &error.ty.syntax);
        let call = if refusal.is_some() { quote!(@Ok(#call)) } else { call };
        let given = inputs.iter().zip(types).enumerate().filter(|&(index, _)| !is_held(index));
        let given = given.map(|(_, (it, ty))| quote!(#it: #ty));
        let (generics, unused) = (
            lifetimes::generics(&signature.lifetimes),
            (!function.has_method()).then(|| quote!(#[allow(unused_variables)])),
        );
        let receiver = signature.receiver.as_deref().map(lifetimes::lifetime);
        let (keys, splay) = (self.keys_type(), function.splay_type().into_iter());
        let returned = function.returned(signature.error.as_ref().or(refusal));
        let keyword = function.keyword();
        quote! {
            #[inline] #unused
            #keyword fire #generics(@nodes: &#receiver impl Nodes, @keys: #keys #(, #tables: #bounds)* #(, #given)* #(, @out: #splay)*) #returned {
                use ::dfc_runtime::internal::Held as _;
                #(#takes)*
                #call
            }
        }
    }

    /// Binds `held` for each of `uses`, which are those of one guard.
    fn take(
        &self,
        uses: &[usize],
        table: &Ident,
        held: &[&Ident],
        code: &impl Fn(&Operand) -> TokenStream,
    ) -> TokenStream {
        let (mut bindings, mut checks, mut takes) = (TokenStream::new(), TokenStream::new(), TokenStream::new());
        let as_option = |index: usize| match (held[index], &self.uses[index].condition) {
            (local, Some(_)) => quote!(#local.as_ref()),
            (local, None) => quote!(@Some(&#local)),
        };
        for (earlier, &index) in uses.iter().enumerate() {
            let (it, local, position) = (&self.uses[index], held[index], number(index));
            let worked_out = || or_unit(it.key.iter().map(|part| part.fill_with(code)));
            let key = if it.key_is_early { quote!(@keys.#position) } else { worked_out() };
            let key = match &it.condition {
                Some(test) if !it.condition_is_early => only_if(&test.fill_with(code), &key),
                Some(_) if !it.key_is_early => only_if(&quote!(@keys.#position.is_some()), &key),
                _ => key,
            };
            bindings.extend(quote!(let #local = #key;));
            for &other in uses[..earlier].iter().filter(|&&other| self.uses[other].clashes_with(it)) {
                let (name, one, other) = (&*self.guards[it.guard].name.text, as_option(other), as_option(index));
                checks.extend(quote!(::dfc_runtime::internal::distinct(#name, #one, #other)?;));
            }
            let take = match it.taking {
                Taking::Write if uses.len() == 1 => quote!(#table.write_alone(#local)),
                Taking::Write => quote!(#table.write(#local)),
                Taking::Read | Taking::Look => quote!(#table.read(#local)),
                Taking::Item => quote!(#table.item()),
            };
            let take = if it.condition.is_some() { quote!(#local.map(|#local| #take)) } else { take };
            takes.extend(quote!(let mut #local = #take;));
        }
        quote!(#bindings #checks #takes)
    }
}

fn only_if(test: &TokenStream, value: &TokenStream) -> TokenStream {
    quote!(if #test { @Some(#value) } else { @None })
}
