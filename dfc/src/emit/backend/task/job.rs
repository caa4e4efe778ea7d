//! An async flow with checkpoints. Its phases run in *legs*, since a cut needs the flow back from the futures that borrow it.

use crate::emit::emitter::Emitter;
use crate::prelude::*;

impl Emitter<'_> {
    /// Runs the phases of the `checkpoint` nodes. Those of `finals` are numbered from `first` on, and `given` are the last arguments.
    pub(super) fn checkpoint_phases(self, first: usize, finals: &[RoutineId], given: &impl ToTokens) -> TokenStream {
        let phases = self.checkpoint_routines().into_iter().filter_map(|own| finals.iter().position(|&it| it == own));
        let phases = phases.map(|index| number(first + index));
        quote!(#(if !self.progress.is_halted() { self.run_phase(#phases, @Leg::Aside #given).await; })*)
    }

    /// Runs the phases of the routines of the start, and that of the sources.
    pub(super) fn phases_of_job(
        self,
        first: &[RoutineId],
        checkpoint_nodes: &TokenStream,
        given: &impl ToTokens,
    ) -> TokenStream {
        let saved = self.uses.saved_waits.iter().map(|&wait| {
            let function = self.graph.waits.all[wait].node().and_then(|vertex| self.graph.function(vertex));
            let is_repeatable =
                function.is_some_and(|it| it.all_states().all(|state| !self.uses.saved.contains(&state)));
            let field = self.wait_field(wait);
            quote!(self.waits.#field.set_saved(#is_repeatable);)
        });
        let names = first.iter().map(|&it| self.once_in_a_job(it).map_or(quote!(@None), |name| quote!(@Some(#name))));
        let (main, take) = (number(first.len()), Self::take_checkpoint(checkpoint_nodes));
        quote! {
            if self.checkpoints.due().exists() { #(#saved)* }
            let @names: [@Option<&str>; #main] = [#(#names),*];
            for @phase in 0..=#main {
                let mut @leg = match @names.get(@phase) {
                    @Some(&@name) => self.checkpoints.leg_of(@name),
                    @None => { self.checkpoints.end_start(self.stop.as_ref()); @Some(@Leg::First) }
                };
                while let @Some(@own) = @leg.take().filter(|_| !self.progress.is_halted()) {
                    if self.run_phase(@phase, @own #given).await { #take @leg = @Some(@Leg::Later); }
                }
            }
        }
    }

    /// For `run_phase`: what tells the turns of their leg, and its last statements. No checkpoint is taken after phase `main`.
    pub(super) fn leg_of_phase(self, main: usize) -> [TokenStream; 2] {
        if !self.graph.has_checkpoints {
            return [quote!(), quote!(@task.conclude(events.progress);)];
        }
        let (main, doors) = (
            number(main),
            self.door_enum().map(|_| quote!(if @is_paused && @doorway.is_open() { self.doorway = @doorway; })),
        );
        let due = quote!(if @phase < #main + 1 || @leg == @Leg::Aside { self.checkpoints.due().clone() } else { @Due::default() });
        [quote!(.until(#due, @leg)), quote!(let @is_paused = @task.conclude(events.progress); #doors @is_paused)]
    }
}
