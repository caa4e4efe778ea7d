//! One firing of a node: the call, and what is done with each result.

use super::context::{Context, End};
use crate::emit::emitter::Emitter;
use crate::emit::names::BATCH;
use crate::ir::{Function, Outcome};
use crate::plan::{Failure, Fire, SlotId, Splay, firing_of};
use crate::prelude::*;
use crate::rust::tuple;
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
        let before = (!self.plan.in_blocks.contains(&fire.vertex)).then(|| self.before_call(fire));
        let code = match &fire.splay {
            None if matches!(function.descriptor.outcome, Outcome::MayEndRun | Outcome::EndsRun) => {
                let (call, faults, end) = (firing.call(None), self.faults(), self.end_lone_source());
                quote!(if let @Some(@fault) = #call { #faults.fail(@fault); #end })
            }
            None => firing.plain(context, is_final),
            Some(splay) if splay.is_buffered => firing.buffered(splay, context, is_final),
            Some(splay) => firing.streaming(splay, context, is_final),
        };
        quote!(#before #code)
    }

    /// For a node whose error nothing reads: its call as one of two values, and apart from that the code for a failure.
    pub fn sift(self, fire: &'a Fire, [passed, failed]: [TokenStream; 2], context: Context<'_>) -> [TokenStream; 2] {
        let parts = (self.graph.function(fire.vertex), &fire.failure);
        let (Some(function), Some(failure)) = parts else { unreachable!("it can fail") };
        let firing = Firing { emitter: self, fire, function };
        let (call, pattern) = (firing.call(None), firing.item());
        [quote!(match #call { @Ok(#pattern) => #passed, @Err(_) => #failed }), firing.failure(failure, context).1]
    }

    /// The pattern for the error of `vertex`, and the code for its failure, for use outside its routine.
    pub fn failure_of(self, vertex: VertexId) -> Option<(TokenStream, TokenStream)> {
        let fire = self.plan.routines.iter().find_map(|routine| firing_of(&routine.body, vertex))?;
        let firing = Firing { emitter: self, fire, function: self.graph.function(vertex)? };
        Some(firing.failure(fire.failure.as_ref()?, Context::TOP))
    }

    /// The call alone, if all that the step does is to bind its result to `variable`.
    pub fn as_value(self, fire: &'a Fire, variable: VariableId) -> Option<TokenStream> {
        let function = self.graph.function(fire.vertex).filter(|function| !function.is_source())?;
        let is_plain = fire.failure.is_none() && fire.splay.is_none() && fire.outputs == [Some(variable)];
        let firing = Firing { emitter: self, fire, function };
        is_plain.then(|| [self.before_call(fire), firing.call(None)].into_iter().collect())
    }
}

impl Firing<'_> {
    fn plain(self, context: Context<'_>, is_final: bool) -> TokenStream {
        let (call, pattern, is_source) = (self.call(None), self.pattern(), self.function.is_source());
        let ended = || [self.end_source(), quote!(;), context.leave()].into_iter().collect::<TokenStream>();
        let Some(failure) = &self.fire.failure else {
            return match (pattern, is_source) {
                (Some(pattern), false) => quote!(let #pattern = #call;),
                (None, false) if self.function.outputs.is_empty() => quote!(#call;),
                (None, false) => quote!(let _ = #call;),
                (_, true) => {
                    let (pattern, ended) = (self.item(), ended());
                    quote!(let @Some(#pattern) = #call else { #ended };)
                }
            };
        };
        // With several outputs, the arm gives the struct and the `let` takes it apart.
        let value = match (self.fire.outputs.as_slice(), &pattern) {
            ([Some(only)], _) => self.emitter.names.variables[*only].to_token_stream(),
            (_, None) if !failure.waits_for_drop => quote!(_),
            _ => quote!(@outcome),
        };
        let (passed, ended) =
            if is_source { (quote!(@Ok(@Some(#value))), Some(ended())) } else { (quote!(@Ok(#value)), None) };
        let (ended, succeed, leaves) = (ended.into_iter(), self.succeed().into_iter(), context.with_end(End::Leaves));
        let ended = quote!(#(@Ok(@None) => { #ended })*);
        if failure.waits_for_drop {
            let (error, body) = self.failure(failure, leaves.labelled());
            let (label, pattern) = (context.label("fired", false), self.item());
            let fired = label.used();
            return quote! {
                let #pattern = #fired: {
                    let #error = match #call { #passed => break #fired #value, #ended @Err(@failure) => @failure };
                    #body
                };
                #(#succeed;)*
            };
        }
        let (error, body) =
            self.failure(failure, if is_final && pattern.is_none() && !is_source { context } else { leaves });
        match pattern {
            Some(pattern) => {
                quote!(let #pattern = match #call { #passed => #value, #ended @Err(#error) => { #body } }; #(#succeed;)*)
            }
            None if is_source => quote!(match #call { #passed => { #(#succeed;)* } #ended @Err(#error) => { #body } }),
            None => quote!(if let @Err(#error) = #call { #body } #(else { #succeed; })*),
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
        let note = emitter.note_giving_way(self.fire.vertex, false);
        let (call, outcome) = self.call_splay(&self.item(), &quote!({ #pause #note #body }), can_halt);
        let finish =
            self.after_splay(&outcome, None, context.with_end(if is_final { End::Falls } else { End::Leaves }));
        quote!(#call #finish)
    }

    /// The statements that have a splay run `body` for each `item`, and the expression for what it returns, if that is left.
    fn call_splay(self, item: &TokenStream, body: &TokenStream, can_halt: bool) -> (TokenStream, TokenStream) {
        let ty = self.function.output_type(&|name| self.lifetime(name).to_owned());
        // A closure whose parameter has a written `&` must accept any lifetime, and so could not keep its items.
        let each = if self.emitter.checked.holds.splays.contains(&self.fire.vertex) {
            quote!(|@element| { let #item: #ty = @element; #body })
        } else {
            quote!(|#item: #ty| #body)
        };
        let call = self.call(Some(quote!(@out)));
        if !self.emitter.graph.can_cut_splay(self.fire.vertex) {
            let splay = if can_halt { quote!(@StopFlag::NONE.splay) } else { quote!(::dfc_runtime::splay_fn) };
            return (quote!(let @out = &mut #splay(#each);), call);
        }
        let outcome = (self.fire.failure.is_some() || self.function.is_source()).then(|| quote!(@outcome));
        let (counter, binding) = (self.slot(SlotId::CutOff), outcome.iter());
        let code = quote! {
            let @out = &mut self.stop.splay(#each);
            #(let #binding =)* #call;
            if @out.is_cut() { #counter += 1; }
        };
        (code, outcome.unwrap_or_default())
    }

    fn buffered(self, splay: &Splay, context: Context<'_>, is_final: bool) -> TokenStream {
        let (buffer, label) = (self.slot(SlotId::Buffer), context.label("items", true));
        let (item, body) = (self.item(), self.emitter.block(&splay.body, context.under(&label)));
        let (label, check) = (label.declaration(), self.emitter.break_if_halted(&splay.body));
        let keep = quote!(#buffer.keep(@items););
        let counter = self.emitter.graph.can_cut_splay(self.fire.vertex).then(|| self.slot(SlotId::CutOff));
        let watch = counter.as_ref().map(|_| quote!(let mut @delivery = @out.delivery();));
        let cut = counter.map(|counter| quote!(if @delivery.is_cut() { #counter += @delivery.dropped(); break; }));
        let note = self.emitter.note_giving_way(self.fire.vertex, false);
        let deliver = quote!(#label for #item in @items.drain() { #note #check #cut #body } #keep);
        let (push, call) = self.call_splay(&quote!(@element), &quote!(@items.collect(@element)), false);
        let start = quote!(let mut @items = #buffer.take(); #push #watch);
        if self.fire.failure.is_some() && self.function.splay.is_some_and(|splay| splay.is_eager) {
            let on_failure = context.with_end(if is_final { End::Falls } else { End::Leaves });
            let finish = self.after_splay(&quote!(@outcome), None, on_failure);
            let bind = watch.is_none().then(|| quote!(let @outcome = #call;));
            return quote!(#start #bind #deliver #finish);
        }
        let fill = self.after_splay(&call, Some(&keep), context.with_end(End::Leaves));
        quote!(#start #fill #deliver)
    }

    /// Deals with what a splay returns. `discard` runs before its handler.
    fn after_splay(self, outcome: &TokenStream, discard: Option<&TokenStream>, on_failure: Context<'_>) -> TokenStream {
        let failure = self.fire.failure.as_ref().map(|failure| self.failure(failure, on_failure));
        match (failure, self.function.is_source()) {
            (None, false) if outcome.is_empty() => TokenStream::new(),
            (None, false) => quote!(#outcome;),
            (None, true) => {
                let end = self.end_source();
                quote!(if #outcome.is_none() { #end; })
            }
            (Some((error, body)), false) => {
                let succeed = self.succeed().into_iter();
                quote!(if let @Err(#error) = #outcome { #discard #body } #(else { #succeed; })*)
            }
            (Some((error, body)), true) => {
                let (end, succeed) = (self.end_source(), self.succeed().into_iter());
                quote!(match #outcome { @Ok(@Some(())) => { #(#succeed;)* } @Ok(@None) => #end, @Err(#error) => { #discard #body } })
            }
        }
    }

    fn call(self, out: Option<TokenStream>) -> TokenStream {
        self.emitter.call_function(self.fire, self.function, out)
    }

    fn slot(self, id: fn(VertexId) -> SlotId) -> TokenStream {
        self.emitter.slot(id(self.fire.vertex))
    }

    /// Binds the outputs that are used, if any is.
    fn pattern(self) -> Option<TokenStream> {
        let bindings = self.fire.outputs.iter().map(|output| output.map(|id| self.emitter.binding(id)));
        outputs_pattern(self.function, &bindings.collect_vec())
    }

    /// What a splay's closure calls a lifetime of its signature. An elided one would last only for one push.
    fn lifetime(self, name: &str) -> &'static str {
        let mut outputs = self.fire.outputs.iter().zip(&self.function.signature.outputs);
        let has_it = |ty| lifetimes::of(ty).iter().any(|own| own.as_deref() == Some(name));
        if outputs.any(|(variable, ty)| variable.is_some_and(|id| self.emitter.plan.variables[id].lasts) && has_it(ty))
        {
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
        let (Emitter { graph, names, .. }, vertex) = (self.emitter, self.fire.vertex);
        let (node, counter, faults) = (&*graph[vertex].name.text, self.slot(SlotId::Failures), self.emitter.faults());
        let error = failure.error.map_or(quote!(@failure), |variable| names.variables[variable].to_token_stream());
        let cause = self.function.error.as_ref().map(|field| field.ty.cause(&error));
        let note = if self.function.is_source() {
            // After a lone source has failed the run ends at once, and its error says so.
            let mut others = graph.sources_and_doors();
            let has_others = others.any(|other| other != vertex && !graph.is_builtin(other));
            let fail = if has_others { quote!(fail_aloud) } else { quote!(fail) };
            let source = self.slot(SlotId::Source);
            let count = if self.emitter.misses_turns(vertex) { quote!(fail_among_others) } else { quote!(fail) };
            Some(if self.is_handled() {
                quote!(if #source.#count() { #faults.#fail(@Fault::source_kept_failing(#node, ::dfc_runtime::describe!(#error))); })
            } else {
                let end = if graph.timing.endings.contains_key(&vertex) { quote!(give_up) } else { quote!(end) };
                quote!(#source.#end(); #faults.#fail(@Fault::source_failed(#node, #cause));)
            })
        } else {
            let streak = (!self.is_handled()).then(|| self.slot(SlotId::Streak));
            let end = self.emitter.end_lone_source();
            streak.map(|streak| quote!(#faults.unhandled(#node, &mut #streak, || #cause); #end))
        };
        let pattern = match failure.error {
            Some(variable) => self.emitter.binding(variable),
            None if note.is_some() => quote!(#error),
            None => quote!(_),
        };
        let body = self.emitter.block(&failure.body, context);
        let count = self.emitter.count_failure(vertex);
        (pattern, quote!(#counter += 1; #count #note #body))
    }

    fn is_handled(self) -> bool {
        self.emitter.graph.has_handler(self.fire.vertex)
    }

    fn end_source(self) -> TokenStream {
        let (source, end) = (self.slot(SlotId::Source), self.emitter.end_of_input(&quote!(self.stop)));
        if self.function.gives_blocks()
            && self.emitter.gives_way(self.fire.vertex)
            && !self.emitter.plan.in_blocks.contains(&self.fire.vertex)
        {
            return quote!(if #source.is_busy() { #source.#end; });
        }
        quote!(#source.#end)
    }

    /// Ends a run of failures, where those are counted.
    fn succeed(self) -> Option<TokenStream> {
        let is_source = self.function.is_source();
        let slot = (self.is_handled() == is_source)
            .then(|| self.slot(if is_source { SlotId::Source } else { SlotId::Streak }))?;
        Some(quote!(#slot.succeed()))
    }
}

/// The pattern for what `function` gives, with these bindings for its outputs. `None` if it has none.
pub fn outputs_pattern(function: &Function, bindings: &[Option<TokenStream>]) -> Option<TokenStream> {
    bindings.iter().flatten().next()?;
    let Some(name) = function.output_struct() else {
        return tuple(bindings.iter().map(|binding| binding.clone().unwrap_or(quote!(_))));
    };
    let declared = function.template.as_ref().map_or(&function.outputs, |it| &it.outputs);
    let fields = declared.iter().zip(bindings).filter_map(|(output, binding)| {
        let (field, binding) = (identifier(&output.name), binding.as_ref()?);
        let is_namesake = field == binding.to_string().trim_start_matches("mut ");
        Some(if is_namesake { binding.clone() } else { quote!(#field: #binding) })
    });
    let rest = bindings.iter().any(Option::is_none).then(|| quote!(..));
    let (name, fields) = (identifier(&name), fields.chain(rest));
    Some(quote!(#name { #(#fields),* }))
}
