//! One firing of a node: the call, and what is done with each result.

use proc_macro2::TokenStream;
use quote::quote;

use super::names::{ERR, NONE, OK, SOME};
use super::steps::{Context, End, tuple};
use super::threads::BATCH;
use super::{Emitter, interface};
use crate::ir::{Builtin, FAILURE, Function, Input, VertexId};
use crate::plan::{Failure, Fire, Splay, Store, VariableId};
use crate::resolve::names;
use crate::rust::identifier;
use crate::syntax::ast::EntryKind;
use crate::types::lifetimes;

/// A firing, with what is needed to write it.
#[derive(Clone, Copy)]
struct Firing<'a> {
    emitter: Emitter<'a>,
    fire: &'a Fire,
    function: &'a Function,
}

impl<'a> Emitter<'a> {
    /// `is_final` if the event ends by itself after this step.
    pub fn fire(self, fire: &'a Fire, context: Context<'_>, is_final: bool) -> TokenStream {
        let Some(function) = self.graph.function(fire.vertex) else { unreachable!("only nodes fire") };
        let firing = Firing { emitter: self, fire, function };
        let lead = firing.lead();
        let code = match &fire.splay {
            None => firing.plain(context, is_final),
            Some(splay) if splay.is_buffered => firing.buffered(splay, context, is_final),
            Some(splay) => firing.streaming(splay, context, is_final),
        };
        let check = self.check_write(fire.vertex);
        let end = matches!(function.builtin, Some(Builtin::Stop(_))).then(|| self.end_lone_source()).flatten();
        quote!(#lead #code #check #end)
    }

    /// For a node whose error nothing reads: its call as one of two values, and apart from that the code for a failure.
    pub fn sift(
        self,
        fire: &'a Fire,
        passed: &TokenStream,
        failed: &TokenStream,
        context: Context<'_>,
    ) -> (TokenStream, TokenStream) {
        let (Some(function), Some(failure)) = (self.graph.function(fire.vertex), &fire.failure) else {
            unreachable!("it can fail")
        };
        let firing = Firing { emitter: self, fire, function };
        let (call, pattern, [ok, err]) =
            (firing.call(None), firing.item(), [OK, ERR].map(|path| self.names.item(path)));
        (quote!(match #call { #ok(#pattern) => #passed, #err(_) => #failed }), firing.failure(failure, context).1)
    }

    /// The call alone, if all that the step does is to bind its result to `variable`.
    pub fn as_value(self, fire: &'a Fire, variable: VariableId) -> Option<TokenStream> {
        let function = self.graph.function(fire.vertex).filter(|function| !function.is_source())?;
        let is_plain = fire.failure.is_none() && fire.splay.is_none() && fire.outputs == [Some(variable)];
        let firing = Firing { emitter: self, fire, function };
        is_plain.then(|| firing.lead().into_iter().chain([firing.call(None)]).collect())
    }
}

impl Firing<'_> {
    fn plain(self, context: Context<'_>, is_final: bool) -> TokenStream {
        let (call, pattern) = (self.call(None), self.pattern());
        let [ok, err, some, none] = [OK, ERR, SOME, NONE].map(|path| move || self.emitter.names.item(path));
        // With several outputs, the arm gives the struct and the `let` takes it apart.
        let value = match self.fire.outputs.as_slice() {
            [Some(only)] => self.emitter.names.variables[*only].clone(),
            _ => self.emitter.names.own("outcome"),
        };
        let leaves = context.with_end(End::Leaves);
        match (&self.fire.failure, self.function.is_source(), pattern) {
            (None, false, Some(pattern)) => quote!(let #pattern = #call;),
            (None, false, None) if self.function.outputs.is_empty() => quote!(#call;),
            (None, false, None) => quote!(let _ = #call;),
            (None, true, pattern) => {
                let (some, pattern, end, leave) =
                    (some(), pattern.unwrap_or(quote!(_)), self.end_source(), context.leave());
                quote!(let #some(#pattern) = #call else { #end; #leave };)
            }
            (Some(failure), is_source, pattern) if failure.waits_for_drop => {
                let (ok, err, (error, body)) = (ok(), err(), self.failure(failure, leaves.labelled()));
                let label = context.label("fired", false);
                let fired = label.used();
                let (succeed, failed) = (self.succeed().into_iter(), self.emitter.names.own("failure"));
                let arms = if is_source {
                    let (some, none, end, leave) = (some(), none(), self.end_source(), context.leave());
                    quote!(#ok(#some(#value)) => break #fired #value, #ok(#none) => { #end; #leave })
                } else {
                    quote!(#ok(#value) => break #fired #value,)
                };
                let pattern = pattern.unwrap_or(quote!(_));
                quote! {
                    let #pattern = #fired: { let #error = match #call { #arms #err(#failed) => #failed }; #body };
                    #(#succeed;)*
                }
            }
            (Some(failure), false, None) => {
                let (err, (error, body)) = (err(), self.failure(failure, if is_final { context } else { leaves }));
                let succeed = self.succeed().into_iter();
                quote!(if let #err(#error) = #call { #body } #(else { #succeed; })*)
            }
            (Some(failure), false, Some(pattern)) => {
                let (ok, err, (error, body)) = (ok(), err(), self.failure(failure, leaves));
                let succeed = self.succeed().into_iter();
                quote!(let #pattern = match #call { #ok(#value) => #value, #err(#error) => { #body } }; #(#succeed;)*)
            }
            (Some(failure), true, pattern) => {
                let (ok, err, some, none, (error, body)) = (ok(), err(), some(), none(), self.failure(failure, leaves));
                let (end, leave, succeed) = (self.end_source(), context.leave(), self.succeed().into_iter());
                let others = quote!(#ok(#none) => { #end; #leave } #err(#error) => { #body });
                match pattern {
                    Some(pattern) => {
                        quote!(let #pattern = match #call { #ok(#some(#value)) => #value, #others }; #(#succeed;)*)
                    }
                    None => quote!(match #call { #ok(#some(_)) => { #(#succeed;)* } #others }),
                }
            }
        }
    }

    fn streaming(self, splay: &Splay, context: Context<'_>, is_final: bool) -> TokenStream {
        let emitter = self.emitter;
        let (can_halt, pause) = (emitter.halts.after(self.fire.vertex), emitter.pause());
        let body = if can_halt {
            let label = context.label("item", false);
            let (body, is_halted) = (emitter.block(&splay.body, context.under(&label)), emitter.is_halted());
            let label = label.declaration();
            quote!(#label { #body } #is_halted)
        } else {
            emitter.block(&splay.body, context.closure())
        };
        let (call, outcome) = self.call_splay(&self.item(), &quote!({ #pause #body }), can_halt);
        let finish =
            self.after_splay(&outcome, None, context.with_end(if is_final { End::Falls } else { End::Leaves }));
        quote!(#call #finish)
    }

    /// The statements that have a splay run `body` for each `item`, and the expression for what it returns, if that is left.
    fn call_splay(self, item: &TokenStream, body: &TokenStream, can_halt: bool) -> (TokenStream, TokenStream) {
        let (emitter, names, vertex) = (self.emitter, self.emitter.names, self.fire.vertex);
        let ([out, outcome], can_cut) =
            (["out", "outcome"].map(|local| names.own(local)), emitter.can_cut_splay(vertex));
        let ty = interface::output_type(self.function, &|name| self.lifetime(name).to_owned());
        let (each, call) = (quote!(|#item: #ty| #body), self.call(Some(quote!(#out))));
        if !can_cut && !can_halt {
            let splay_fn = names.item("dfc_runtime::splay_fn");
            return (quote!(let #out = &mut #splay_fn(#each);), call);
        }
        if !can_cut {
            let flag = names.item("dfc_runtime::internal::StopFlag");
            return (quote!(let #out = &mut #flag::NONE.splay(#each);), call);
        }
        let (counter, has_outcome) =
            (emitter.cut_counter(vertex), self.fire.failure.is_some() || self.function.is_source());
        let binding = has_outcome.then(|| quote!(let #outcome =));
        let code = quote! {
            let #out = &mut self.stop.splay(#each);
            #binding #call;
            if #out.is_cut() { self.memory.#counter += 1; }
        };
        (code, if has_outcome { quote!(#outcome) } else { TokenStream::new() })
    }

    fn buffered(self, splay: &Splay, context: Context<'_>, is_final: bool) -> TokenStream {
        let buffer = self.emitter.names.of(self.fire.vertex, "outputs");
        let [items, outcome] = ["items", "outcome"].map(|local| self.emitter.names.own(local));
        let label = context.label("items", true);
        let (item, body) = (self.item(), self.emitter.block(&splay.body, context.under(&label)));
        let label = label.declaration();
        let take = quote!(let mut #items = self.memory.#buffer.take(););
        let keep = quote!(self.memory.#buffer.keep(#items););
        let check = self.emitter.break_if_halted(&splay.body);
        let ([out, delivery], vertex) =
            (["out", "delivery"].map(|local| self.emitter.names.own(local)), self.fire.vertex);
        let counter = self.emitter.cut_counter(vertex).filter(|_| self.emitter.can_cut_splay(vertex));
        let watch = counter.as_ref().map(|_| quote!(let mut #delivery = #out.delivery();));
        let cut = counter
            .map(|counter| quote!(if #delivery.is_cut() { self.memory.#counter += #delivery.dropped(); break; }));
        let deliver = quote!(#label for #item in #items.drain() { #check #cut #body } #keep);
        let element = self.emitter.names.own("element");
        let (push, call) = self.call_splay(&quote!(#element), &quote!(#items.collect(#element)), false);
        if self.fire.failure.is_some() && self.function.splay.is_some_and(|splay| splay.is_eager) {
            let finish = self.after_splay(
                &quote!(#outcome),
                None,
                context.with_end(if is_final { End::Falls } else { End::Leaves }),
            );
            let bind = (!self.emitter.can_cut_splay(self.fire.vertex)).then(|| quote!(let #outcome = #call;));
            quote!(#take #push #watch #bind #deliver #finish)
        } else {
            let fill = self.after_splay(&call, Some(&keep), context.with_end(End::Leaves));
            quote!(#take #push #watch #fill #deliver)
        }
    }

    /// Deals with what a splay returns. `discard` runs before its handler.
    fn after_splay(self, outcome: &TokenStream, discard: Option<&TokenStream>, on_failure: Context<'_>) -> TokenStream {
        let item = |path| self.emitter.names.item(path);
        let failure = self.fire.failure.as_ref().map(|failure| self.failure(failure, on_failure));
        match (failure, self.function.is_source()) {
            (None, false) if outcome.is_empty() => TokenStream::new(),
            (None, false) => quote!(#outcome;),
            (None, true) => {
                let end = self.end_source();
                quote!(if #outcome.is_none() { #end; })
            }
            (Some((error, body)), false) => {
                let (err, succeed) = (item(ERR), self.succeed().into_iter());
                quote!(if let #err(#error) = #outcome { #discard #body } #(else { #succeed; })*)
            }
            (Some((error, body)), true) => {
                let ([ok, err, some, none], end, succeed) =
                    ([OK, ERR, SOME, NONE].map(item), self.end_source(), self.succeed().into_iter());
                quote!(match #outcome { #ok(#some(())) => { #(#succeed;)* } #ok(#none) => #end, #err(#error) => { #discard #body } })
            }
        }
    }

    /// What has to be worked out before the arguments: the partition of a state, a shard, or what a cluster collected.
    fn lead(self) -> Option<TokenStream> {
        let (emitter, lead) = (self.emitter, self.emitter.names.own("lead"));
        let shard =
            || self.function.inputs.iter().any(|input| matches!(input, Input::Shard(_))).then(|| emitter.shard());
        let value = emitter.partition_at(self.fire).or_else(shard).or_else(|| emitter.collected(self.fire.vertex))?;
        Some(quote!(let #lead = #value;))
    }

    fn call(self, out: Option<TokenStream>) -> TokenStream {
        let (emitter, lead, mut given) = (self.emitter, self.emitter.names.own("lead"), self.fire.arguments.iter());
        let arguments = self.function.inputs.iter().filter_map(|input| match input {
            Input::Field(field) => given.next().map(|&argument| emitter.argument(argument, &field.ty)),
            &Input::State(state, _) if emitter.graph.program.states[state].partitions.is_some() => {
                Some(emitter.partition_of_state(Store::State(state), &quote!(#lead)))
            }
            &Input::State(state, _) if emitter.collected(self.fire.vertex).is_none() => {
                Some(emitter.store(Store::State(state)))
            }
            Input::State(..) | Input::Shard(_) => Some(quote!(#lead)),
        });
        let (name, arguments) = (&emitter.graph[self.fire.vertex].name.text, arguments.chain(out));
        if let Some(Builtin::Stop(culprit)) = self.function.builtin {
            let (node, faults) = (&*emitter.graph[VertexId::new(culprit)].name.text, emitter.faults());
            let is_borrowed = self.function.fields().any(|error| error.ty.borrows);
            let (fault, cause) =
                (emitter.names.item("dfc_runtime::internal::Fault"), cause(&quote!(#(#arguments)*), is_borrowed));
            return quote!(#faults.fail(#fault::fatal(#node, #cause)));
        }
        let call = match self.function.builtin.map(|builtin| emitter.builtin_path(builtin)) {
            Some(path) => quote!(#path(#(#arguments),*)),
            None if !self.function.guards.is_empty() => emitter.call_with_guards(self.fire, arguments),
            None => emitter.call_method(&self.function.owner, names::in_trait(self.function), arguments),
        };
        emitter.timed(self.fire.vertex, emitter.blamed(name, call))
    }

    /// Binds the outputs that are used, if any is.
    fn pattern(self) -> Option<TokenStream> {
        self.fire.outputs.iter().flatten().next()?;
        let Some(name) = self.function.output_struct() else {
            return tuple(
                self.fire.outputs.iter().map(|output| output.map_or(quote!(_), |id| self.emitter.binding(id))),
            );
        };
        let fields = self.function.outputs.iter().zip(&self.fire.outputs).filter_map(|(output, variable)| {
            let (field, binding) = (identifier(&output.name), self.emitter.binding((*variable)?));
            Some(if field == self.emitter.names.variables[(*variable)?] { binding } else { quote!(#field: #binding) })
        });
        let rest = self.fire.outputs.contains(&None).then(|| quote!(..));
        let (name, fields) = (identifier(&name), fields.chain(rest));
        Some(quote!(#name { #(#fields),* }))
    }

    /// What a splay's closure calls a lifetime of its signature. An elided one would last only for one push.
    fn lifetime(self, name: &str) -> &'static str {
        let mut outputs = self.fire.outputs.iter().zip(&self.function.signature.outputs);
        let has_it = |ty| lifetimes::of(ty).iter().any(|own| own.as_deref() == Some(name));
        if outputs.any(|(variable, ty)| variable.is_some_and(|id| self.emitter.plan.lasts(id)) && has_it(ty)) {
            BATCH
        } else {
            "_"
        }
    }

    fn item(self) -> TokenStream {
        self.pattern().unwrap_or_else(|| quote!(_))
    }

    /// The pattern for the error, and the code for a failure.
    fn failure(self, failure: &Failure, context: Context<'_>) -> (TokenStream, TokenStream) {
        let Emitter { graph, names, .. } = self.emitter;
        let vertex = self.fire.vertex;
        let (node, counter, source) =
            (&*graph[vertex].name.text, names.of(vertex, "failures"), names.of(vertex, "source"));
        let error = failure.error.map_or_else(|| names.own("failure"), |variable| names.variables[variable].clone());
        let is_borrowed = self.function.error.as_ref().is_some_and(|error| error.ty.borrows);
        let (cause, faults) = (cause(&quote!(#error), is_borrowed), self.emitter.faults());
        let fault = || names.item("dfc_runtime::internal::Fault");
        // After a lone source has failed the run ends at once, and its error says so.
        let mut others = graph.entries_of(EntryKind::Source).chain(graph.entries_of(EntryKind::Door));
        let has_others =
            self.function.is_source() && others.any(|other| other != vertex && graph.builtin(other).is_none());
        let fail = if has_others { quote!(fail_aloud) } else { quote!(fail) };
        let note = match (self.is_handled(), self.function.is_source()) {
            (true, false) => None,
            (false, false) => {
                let (streak, end) = (names.of(vertex, "streak"), self.emitter.end_lone_source());
                Some(quote!(#faults.unhandled(#node, &mut self.memory.#streak, || #cause); #end))
            }
            (false, true) => {
                let fault = fault();
                Some(quote!(self.memory.#source.end(); #faults.#fail(#fault::source_failed(#node, #cause));))
            }
            (true, true) => {
                let fault = fault();
                let count = if self.emitter.misses_turns(vertex) { quote!(fail_among_others) } else { quote!(fail) };
                Some(quote! {
                    if self.memory.#source.#count() {
                        #faults.#fail(#fault::source_kept_failing(#node, ::dfc_runtime::describe!(#error)));
                    }
                })
            }
        };
        let pattern = match failure.error {
            Some(variable) => self.emitter.binding(variable),
            None if note.is_some() => quote!(#error),
            None => quote!(_),
        };
        let body = self.emitter.block(&failure.body, context);
        let count = self.emitter.count_failure(vertex);
        (pattern, quote!(self.memory.#counter += 1; #count #note #body))
    }

    fn is_handled(self) -> bool {
        self.emitter.graph[self.fire.vertex].exits[FAILURE].written.is_some()
    }

    fn end_source(self) -> TokenStream {
        let source = self.emitter.names.of(self.fire.vertex, "source");
        quote!(self.memory.#source.end())
    }

    /// Ends a run of failures, where those are counted.
    fn succeed(self) -> Option<TokenStream> {
        let is_source = self.function.is_source();
        let member = self.emitter.names.of(self.fire.vertex, if is_source { "source" } else { "streak" });
        (self.is_handled() == is_source).then(|| quote!(self.memory.#member.succeed()))
    }
}

/// The `Cause` of `error`. One that borrows is kept as text.
fn cause(error: &TokenStream, is_borrowed: bool) -> TokenStream {
    if is_borrowed { quote!(::dfc_runtime::describe!(#error)) } else { quote!(::dfc_runtime::cause!(#error)) }
}
