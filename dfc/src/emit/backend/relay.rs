//! `run_threads` for a flow that is mostly a signal path. It has no stages: the workers carry blocks through the code of `run()`.

use super::{Backend, Target};
use crate::emit::emitter::Emitter;
use crate::emit::routines::Path;
use crate::emit::state::Portable;
use crate::ir::{Graph, Requirement, Uses};
use crate::prelude::*;
use crate::types::Ty;

pub struct Relay;

impl Backend for Relay {
    fn targets(&self) -> (Option<&Target>, Option<&Target>) {
        (None, None)
    }

    fn prepare(&self, _: &Graph, _: &mut Uses, _: &mut Portable<'_>) {}

    fn requirements(&self, main: Emitter<'_>) -> Vec<Requirement> {
        let (graph, mut all) = (main.graph, main.door_bounds().collect_vec());
        for (vertex, function) in graph.live_functions().filter(|_| main.lone_path().is_some_and(Path::can_relay)) {
            let node = &graph[vertex].name;
            for id in function.all_states().chain(graph.params(vertex)) {
                let state = &graph.program.states[id];
                let bound = if state.is_param || function.tuned_params().contains(&id) { "Sync" } else { "Send" };
                let why = |field| format!("{} on any thread", state.describe_use(node, field));
                all.extend(
                    state.contents.iter().map(|field| Requirement::of(&field.ty, bound, field.span, why(field))),
                );
            }
        }
        all
    }

    fn code(&self, main: Emitter<'_>) -> TokenStream {
        let (app, start, (split, period)) = (main.app(), main.start(), main.call_period());
        let with_doors = |code: TokenStream| main.door_enum().map(|_| code);
        let (begin, close) =
            (with_doors(quote!(self.doorway.begin(self.stop.is_some());)), with_doors(quote!(self.doorway.discard();)));
        let (bell, listen) =
            (with_doors(quote!(let @bell = self.doorway.bell();)), with_doors(quote!(if @bell.has_rung() { break; })));
        let (waiting, checkpoint) = (main.fire_waiting(&quote!(take)), main.checkpoint_if_due());
        let due = main.with_checkpoints(quote!(let @due = self.checkpoints.due().clone();));
        let [is_due, pause] =
            [quote!(|| @due.is_due()), quote!(if @due.is_due() { break; })].map(|it| main.with_checkpoints(it));
        let serve = main.fire_events(&quote!(@waiting)).map(|fire| {
            quote! {
                fn serve_doors(&mut self, @stopping: &@Stop) {
                    while !self.has_ended() { let @Some(@waiting) = self.doorway.wait(@stopping) else { return }; #fire #checkpoint }
                }
            }
        });
        let next = main.lone_path().map_or(quote!(#period.then_some(1)), Path::call_next);
        let has_rung = with_doors(quote!(@bell.has_rung())).unwrap_or(quote!(false));
        let has_rung = quote!(|| #has_rung #is_due);
        let relay = main.lone_path().filter(|path| path.can_relay()).map(|path| path.call_relay(&has_rung));
        let relay =
            relay.map(|call| quote!(fn relay(&mut self, @relay: &@Relay<'_>) { #bell #due #split #call })).into_iter();
        let threads =
            if relay.len() == 0 { quote!({ let _ = threads; @Threads::new(1) }) } else { quote!(threads.into()) };
        let outputs = main.graph.live_functions().flat_map(|(_, it)| &it.outputs).map(|it| &it.ty);
        let types = outputs.filter(|ty| !ty.is_scalar()).unique_by(|ty| &ty.key).map(Ty::erased);
        let bytes = quote!(let @bytes = 0 #(+ ::core::mem::size_of::<#types>())*;);
        let method = main.run_threads(&bytes, &quote!(run_relay(self, @bytes, stop, #threads)));
        quote! {
            ::dfc_runtime::require_threads!();
            #method

            #[allow(unused)]
            impl<#app: Nodes + ::core::marker::Sync> @Relayed for Flow<#app> {
                fn begin(&mut self) { #begin #start }

                fn run_blocks(&mut self, count: u32) -> @Option<u64> {
                    #waiting
                    #checkpoint
                    #due
                    if self.has_ended() { return @None; }
                    #bell
                    #split
                    let mut @carried = 0;
                    for _ in 0..count { @carried += #next?; #listen #pause }
                    @Some(@carried)
                }

                #(#relay)*

                #serve

                fn end(&mut self) -> @Result<@Report, @RunError> { #close self.finish() }

                fn progress(&mut self) -> &mut @Progress { &mut self.progress }
            }
        }
    }
}

impl Emitter<'_> {
    /// The public method, which runs `first` and then calls a function of the runtime with `stop` and `threads`.
    pub fn run_threads(self, first: &TokenStream, call: &TokenStream) -> TokenStream {
        let (app, serve) = (self.app(), self.serve_doors());
        quote! {
            impl<#app: Nodes + ::core::marker::Sync> Flow<#app> {
                /// Runs the flow as [`run`](Self::run) does, on the given number of threads. Pass 0 for one per core.
                ///
                /// # Errors
                ///
                /// Fails in the same cases as [`run`](Self::run), or if a node panics.
                pub fn run_threads(&mut self, threads: impl ::core::convert::Into<@Threads>) -> @Result<@Report, @RunError> {
                    #serve #first
                    let stop = self.stop.clone();
                    ::dfc_runtime::internal::#call
                }
            }
        }
    }
}
