//! The call of a node's function, with its states, its partition and its claims.

use crate::emit::emitter::{Claiming, Emitter};
use crate::ir::{Access, Body, Claims, Field, Function, Input, Taking, Told, Yield};
use crate::plan::{Argument, Fire, SlotId};
use crate::prelude::*;
use crate::types::Ty;

impl Emitter<'_> {
    /// What has to be read before a splay's closure borrows `self`: the partition of a state, a table, the shard, or the `Stop`.
    pub fn before_call(self, Fire { vertex, arguments, .. }: &Fire) -> TokenStream {
        if self.graph.awaits(*vertex) {
            return TokenStream::new();
        }
        let partition = || {
            self.graph.partitions(*vertex)?;
            let partition =
                self.call_partition(*vertex, arguments).unwrap_or_else(|| self.slot(SlotId::Partition(*vertex)));
            let first = self.host.first_partition(self).into_iter();
            Some(quote!(#partition #(- #first)*))
        };
        let shard = || self.graph.function(*vertex)?.sharded().map(|_| self.host.shard());
        let value = self.host.choose_state(self, *vertex).or_else(partition).or_else(shard).into_iter();
        let takes_stop_flag = self.graph.function(*vertex).is_some_and(Function::takes_stop_flag)
            || self.graph[*vertex].retry.is_some()
            || self.graph[*vertex].throttle.is_some();
        let (flag, note) =
            (takes_stop_flag.then(|| self.stop_flag(*vertex)).into_iter(), self.note_giving_way(*vertex, true));
        quote!(#(let @chosen = #value;)* #(let @stopping = #flag;)* #note)
    }

    /// One attempt at a firing. `out` is what a splay pushes to.
    pub fn call_once(self, fire: &Fire, function: &Function, out: Option<TokenStream>) -> TokenStream {
        let call = self.call_body(fire, function, out);
        if self.graph.awaits(fire.vertex) {
            return call;
        }
        let transpose = function.signature.error.as_ref().map(|_| quote!(.transpose()));
        let call = match function.yields {
            Yield::Firings => call,
            Yield::Slices if function.outputs.is_empty() => call,
            Yield::Slices => {
                let blank = blank(&function.outputs[0].ty);
                quote!({ let mut @out = [#blank]; #call; @out[0] })
            }
            _ if self.plan.in_blocks.contains(&fire.vertex) => {
                return self.timed(fire.vertex, quote!(@Some(@firing) #transpose));
            }
            _ if self.gives_way(fire.vertex) => {
                let source = self.slot(SlotId::Source(fire.vertex));
                quote!(({
                    let @firing = #call.map(|mut @block| ::core::iter::Iterator::next(&mut @block));
                    #source.set_gave_way(::core::matches!(@firing, @Some(@None)));
                    @firing.flatten()
                }) #transpose)
            }
            // The rest of the block stays in the state.
            _ => quote!((loop {
                let @Some(mut @block) = #call else { break @None };
                let @firing = ::core::iter::Iterator::next(&mut @block);
                if @firing.is_some() || self.stop.is_set() { break @firing; }
            }) #transpose),
        };
        self.noting_watermarks(function, self.timed(fire.vertex, self.blamed(&self.graph[fire.vertex].name.text, call)))
    }

    /// The call itself, which gives an optional iterator if the function yields blocks.
    pub fn call_body(
        self,
        fire @ Fire { vertex, .. }: &Fire,
        function: &Function,
        out: Option<TokenStream>,
    ) -> TokenStream {
        let given = fire.arguments.iter().zip(function.fields());
        let (fields, out) = if function.yields == Yield::Slices {
            let slice = |((&argument, field), is_window): ((&Argument, &Field), bool)| {
                let whole = self.argument(Argument { access: Access::Shared, ..argument }, &field.ty);
                if is_window { whole } else { quote!(::core::slice::from_ref(#whole)) }
            };
            (
                given.zip(function.takes_windows()).map(slice).collect(),
                function.outputs.first().map(|_| quote!(&mut @out)),
            )
        } else {
            (given.map(|(&argument, field)| self.argument(argument, &field.ty)).collect(), out)
        };
        let arguments = self.all_arguments(*vertex, fields).chain(out);
        match (&function.body, &function.descriptor.claims) {
            (Body::Builtin(path), _) => quote!(#path(#(#arguments),*)),
            (_, Some(claims)) => function.awaited(self.call_wrapper(fire, claims, arguments)),
            _ => function.call(&self.graph.program, arguments),
        }
    }

    /// The argument for each input of `vertex`, given those for its `fields`.
    pub fn all_arguments(self, vertex: VertexId, fields: Vec<TokenStream>) -> impl Iterator<Item = TokenStream> {
        let (inputs, mut fields) =
            (self.graph.function(vertex).into_iter().flat_map(|it| &it.inputs), fields.into_iter());
        inputs.filter_map(move |input| match *input {
            Input::Field(..) => fields.next(),
            Input::State(state, _) | Input::Param(state, ..) => Some(self.state_argument(vertex, state)),
            Input::Told(_, Told::WholeShard) => Some(quote!(@Shard::WHOLE)),
            Input::Told(_, Told::StopFlag) => Some(quote!(@stopping)),
            Input::Shard(..) => Some(quote!(@chosen)),
            Input::Claimed(..) => None,
        })
    }

    fn state_argument(self, vertex: VertexId, state: StateId) -> TokenStream {
        let slot = self.slot(SlotId::State(state));
        match self.graph.program.states[state].partitions() {
            _ if SlotId::State(state).is_held(self.graph) => quote!(&mut **#slot),
            // A field of `State` is borrowed already.
            Some(_) if slot.to_string().starts_with('&') => quote!(#slot[@chosen]),
            Some(_) => quote!(&mut #slot[@chosen]),
            None if !SlotId::State(state).is_param(self.graph) && self.host.choose_state(self, vertex).is_some() => {
                quote!(@chosen)
            }
            None => slot,
        }
    }

    /// The call that gives the partition of an event for `vertex`, if its routing key has such a function.
    pub fn call_partition(self, vertex: VertexId, arguments: &[Argument]) -> Option<TokenStream> {
        let key = self.graph.descriptor(vertex)?.key.as_ref()?;
        let (function, arguments) = (key.function.as_ref()?, self.shared_arguments(vertex, arguments, &key.inputs));
        Some(self.blamed(&self.graph[vertex].name.text, quote!(#function(#(#arguments),*))))
    }

    /// The call that gives the keys that `vertex` claims.
    pub fn call_keys(self, vertex: VertexId, claims: &Claims, nodes: &TokenStream, given: &[Argument]) -> TokenStream {
        let (wrapper, arguments) = (&claims.wrapper, self.shared_arguments(vertex, given, &claims.inputs));
        quote!(#wrapper::keys(#nodes #(, #arguments)*))
    }

    fn call_wrapper(self, fire: &Fire, claims: &Claims, arguments: impl Iterator<Item = TokenStream>) -> TokenStream {
        let claiming =
            if self.graph.awaits(fire.vertex) { Claiming::Granted } else { self.host.claiming(self, fire.vertex) };
        let (wrapper, is_retried) = (&claims.wrapper, self.graph[fire.vertex].retry.is_some());
        let states =
            claims.states.iter().map(|&(state, taking)| match (self.slot(SlotId::State(state)), claiming, taking) {
                (slot, Claiming::Alone, Taking::Look) => quote!(&*#slot),
                (slot, Claiming::Alone, _) => quote!(&@Unlocked::new(#slot)),
                (slot, ..) => slot,
            });
        let rest = quote!(#(, #states)* #(, #arguments)*);
        let keys = self.call_keys(fire.vertex, claims, &quote!(@nodes), &fire.arguments);
        match claiming {
            Claiming::Alone | Claiming::Freely => quote!(#wrapper::fire(@nodes, #keys #rest)),
            Claiming::Ahead => {
                let keys = self.slot(SlotId::Keys(fire.vertex));
                let take = if is_retried { quote!(clone) } else { quote!(take) };
                quote!(#wrapper::fire(@nodes, #keys.#take().expect("the item had its keys") #rest))
            }
            Claiming::Granted if is_retried => quote!(#wrapper::fire(@nodes, @keys.clone() #rest)),
            Claiming::Granted => quote!(#wrapper::fire(@nodes, @keys #rest)),
            Claiming::Waiting => quote!({
                let @keys = #keys;
                let @held = self.locks.hold(#wrapper::claims(&@keys));
                #wrapper::fire(@nodes, @keys #rest)
            }),
        }
    }
}

/// A default for an output, which an array has only up to a length of 32.
fn blank(ty: &Ty) -> TokenStream {
    let lengths = ty.flattened().1.into_iter().flatten().map(number).rev();
    lengths.fold(quote!(::core::default::Default::default()), |inner, length| quote!([#inner; #length]))
}
