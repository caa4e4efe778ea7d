//! How the calling thread takes part in a job with checkpoints.

use crate::emit::emitter::Emitter;
use crate::plan::{Role, SlotId, only_prepares};
use crate::prelude::*;

impl Emitter<'_> {
    /// `code`, in a build that has checkpoints.
    pub fn with_checkpoints(self, code: TokenStream) -> Option<TokenStream> {
        self.graph.has_checkpoints.then_some(code)
    }

    /// A call of one of the runtime's functions for checkpoints, in a method of `Flow` that runs on one machine.
    pub fn job_call(function: &str, more: &TokenStream) -> TokenStream {
        let function = identifier(function);
        quote!(::dfc_runtime::internal::#function(self, &::dfc_runtime::internal::Alone #more))
    }

    /// The routines of the `checkpoint` nodes.
    pub fn checkpoint_routines(self) -> Vec<RoutineId> {
        self.graph.checkpoint_nodes.iter().map(|node| self.plan.entries[node]).collect()
    }

    /// The name by which a job remembers that a routine of the start has fired. One that fires in each run has none.
    pub fn once_in_a_job(self, routine: RoutineId) -> Option<String> {
        let routine = &self.plan.routines[routine];
        let is_once = self.graph.has_checkpoints && matches!(routine.role, Role::Fires);
        let is_once = is_once && !only_prepares(self.graph, &self.uses.saved, routine.vertex);
        is_once.then(|| self.graph[routine.vertex].name.to_string())
    }

    /// Calls the routines of the start that have yet to fire.
    pub fn call_first_routines(self) -> Option<TokenStream> {
        let routines = self.first_routines();
        let call = |&routine: &RoutineId| {
            let (call, name) = (self.call_all(&[routine]), self.once_in_a_job(routine).into_iter());
            quote!(#(if self.checkpoints.fires(#name))* { #call })
        };
        self.with_checkpoints(routines.iter().map(call).collect()).or_else(|| self.call_all(&routines))
    }

    /// The statement that takes a checkpoint if one is due, where nothing is under way.
    pub fn checkpoint_if_due(self) -> Option<TokenStream> {
        let method = self.method("take_checkpoint");
        self.with_checkpoints(quote!(if self.checkpoints.due().is_due() { self.#method(); }))
    }

    /// `finals`, unless a `Stop` has ended the input of a job.
    pub fn finals_or_checkpoint(self, finals: &TokenStream, fire_nodes: &impl ToTokens) -> TokenStream {
        let [begin, end] = ["begin_last_cut", "end_job"].map(|function| Self::job_call(function, &quote!()));
        let save = Self::job_call("save_cut", &quote!(, @pause));
        self.with_checkpoints(quote!(if let @Some(@pause) = #begin { { #fire_nodes } #save; } else { #finals #end; }))
            .unwrap_or_else(|| finals.clone())
    }

    /// The statement that takes a checkpoint, in which `fire_nodes` fires the `checkpoint` nodes.
    pub fn take_checkpoint(fire_nodes: &impl ToTokens) -> TokenStream {
        let (begin, save) = (Self::job_call("begin_cut", &quote!()), Self::job_call("save_cut", &quote!(, @pause)));
        quote!(if let @Some(@pause) = #begin { { #fire_nodes } #save; })
    }

    pub fn checkpoint_method(self) -> Option<TokenStream> {
        let (method, take) =
            (self.method("take_checkpoint"), Self::take_checkpoint(&self.call_all(&self.checkpoint_routines())));
        let tables = self.deferring_tables().map(|id| self.place_in_flow(SlotId::State(id)));
        self.with_checkpoints(quote! {
            #[cold]
            fn #method(&mut self) { if self.progress.enter() { #(#tables.set_deferring(false);)* #take self.progress.leave(); } }
        })
    }

    /// The method that `run` calls in place of the loop of the sources, once there is a job.
    pub fn run_as_job(self) -> Option<TokenStream> {
        let (waiting, (split, turn)) = (self.fire_waiting(&quote!(take)), self.call_short_turn());
        let (bell, has_rung) =
            self.door_enum().map(|_| (quote!(let @bell = self.doorway.bell();), quote!(|| @bell.has_rung()))).unzip();
        let stretch = match self.set_deferring().filter(|_| bell.is_none()) {
            Some(_) => quote!(::dfc_runtime::internal::deferring(self, Self::set_deferring, Self::run_until_due)),
            None => quote!(self.run_until_due()),
        };
        let checkpoint = self.checkpoint_if_due()?;
        Some(quote! {
            fn run_as_job(&mut self) {
                loop {
                    #waiting
                    let @goes_on = self.progress.enter() && { let @goes_on = #stretch; self.progress.leave(); @goes_on };
                    if !@goes_on { return; }
                    #checkpoint
                }
            }

            #[inline(never)]
            fn run_until_due(&mut self) -> bool {
                let @due = self.checkpoints.due().clone();
                #bell
                #split
                loop {
                    let @goes_on = #turn;
                    if !@goes_on || @due.is_due() #has_rung { return @goes_on; }
                }
            }
        })
    }
}
