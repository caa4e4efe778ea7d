//! What comes around the call of a node that has a `retry`, a `limit`, a `rate` or a `timeout`, on every executor.

use crate::emit::emitter::Emitter;
use crate::ir::{Function, Retry, Throttle};
use crate::plan::{Fire, SlotId};
use crate::prelude::*;

impl Emitter<'_> {
    /// One firing with all its attempts, in a routine. `out` is what a splay pushes to.
    pub fn call_function(self, fire: &Fire, function: &Function, out: Option<TokenStream>) -> TokenStream {
        let vertex = &self.graph[fire.vertex];
        // The future of a node that waits has made the attempts already. Callers expect a call, which can be a statement.
        let attempts = if vertex.waiting.is_some() {
            quote!(::core::convert::identity(@fired))
        } else {
            self.attempts(fire, function, out.clone())
        };
        match out.filter(|_| self.replays(fire.vertex)) {
            Some(out) => quote!(({ let (@pushed, @outcome) = #attempts; @pushed.replay(#out); @outcome })),
            None => attempts,
        }
    }

    /// Whether `vertex` is a splay whose outputs go on only after its last attempt.
    pub fn replays(self, vertex: VertexId) -> bool {
        self.graph.is_splay(vertex) && (self.graph.awaits(vertex) || self.graph[vertex].retry.is_some())
    }

    /// The outcome of the last attempt. If the node replays, it comes in a pair after what that has pushed.
    pub fn attempts(self, fire: &Fire, function: &Function, out: Option<TokenStream>) -> TokenStream {
        let (vertex, replays) = (&self.graph[fire.vertex], self.replays(fire.vertex));
        let flag = if self.graph.can_cut_splay(fire.vertex) { quote!(@stopping) } else { quote!(@StopFlag::NONE) };
        let mut code =
            self.call_once(fire, function, if replays { Some(quote!(&mut @pushed.attempt(#flag))) } else { out });
        let mut before = TokenStream::new();
        if let Some(throttle) = vertex.throttle {
            let table = self.slot(SlotId::State(throttle.state));
            code = self.throttled(fire.vertex, function, throttle, &code);
            before.extend(vertex.waiting.is_none().then(|| quote!(let _permit = #table.enter();)));
        }
        if let Some(retry) = &vertex.retry {
            let table = self.slot(SlotId::State(retry.state));
            before.extend(quote!(let mut @attempts = #table.attempts();));
            code = self.retried(fire, function, retry, &code);
        }
        if replays {
            let item = function.output_type(&str::to_owned);
            return quote!(({ #before let mut @pushed = @Pushed::<#item>::new(); let @outcome = #code; (@pushed, @outcome) }));
        }
        if before.is_empty() { code } else { quote!(({ #before #code })) }
    }

    fn throttled(self, vertex: VertexId, function: &Function, throttle: Throttle, call: &TokenStream) -> TokenStream {
        let table = self.slot(SlotId::State(throttle.state));
        if !self.graph.awaits(vertex) {
            return quote!(({ #table.wait_for_turn(@stopping); #call }));
        }
        let Some(error) = function.error.as_ref().filter(|_| throttle.has_timeout).map(|error| &error.ty) else {
            return quote!(({ #table.turn().await; #call }));
        };
        let can_fail = function.signature.error.is_some() || function.descriptor.claims.is_some();
        let call = if can_fail { call.clone() } else { quote!(@Ok::<_, #error>(#call)) };
        quote!(({ #table.turn().await; #table.in_time(async { #call }).await }))
    }

    fn retried(self, fire: &Fire, function: &Function, retry: &Retry, attempt: &TokenStream) -> TokenStream {
        let test = retry.test.iter().map(|(test, positions)| {
            let fields = self.shared_arguments(fire.vertex, &fire.arguments, positions);
            let by_value = function.error.as_ref().filter(|error| error.ty.is_scalar()).map(|_| quote!(*));
            quote!(#test(@nodes, #(#fields,)* #by_value @failure))
        });
        let again = if self.graph.awaits(fire.vertex) {
            quote!(again_on_task(@stopping).await)
        } else {
            quote!(again(@stopping))
        };
        let failure = if retry.test.is_some() { quote!(@failure) } else { quote!(_) };
        quote!(loop {
            let @outcome = #attempt;
            let @is_retried = match &@outcome { @Err(#failure) => true #(&& #test)*, @Ok(_) => false };
            if !(@is_retried && @attempts.#again) { break @outcome; }
        })
    }
}
