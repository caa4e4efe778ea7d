//! What the rest of the compiler knows of an executor.

use crate::analysis::Schedule;
use crate::emit::emitter::Emitter;
use crate::emit::state::Portable;
use crate::ir::{Graph, Requirement, Uses};
use crate::plan::Plan;
use crate::prelude::*;

/// A schedule, and a plan that follows it.
pub struct Target {
    pub schedule: Rc<Schedule>,
    pub plan: Plan,
}

/// An executor that a build has besides `run()`. It adds code of its own, and changes none of the others'.
#[expect(unused_variables, reason = "the defaults ignore their arguments")]
pub trait Backend {
    /// What it runs on the calling thread, if anything, and what it runs in stages.
    fn targets(&self) -> (Option<&Target>, &Target);

    /// Notes how the executor uses the tables, and which types it writes as bytes.
    fn prepare(&self, graph: &Graph, uses: &mut Uses, portable: &mut Portable<'_>);

    /// The traits that it needs of the user's types.
    fn requirements(&self, main: Emitter<'_>) -> Vec<Requirement>;

    /// A field that it adds to `Flow`, with its type, which has a `const fn new`.
    fn field(&self, main: Emitter<'_>) -> Option<(Ident, TokenStream)> {
        None
    }

    /// The statements that `Flow::finish` runs first.
    fn before_finish(&self, main: Emitter<'_>) -> Option<TokenStream> {
        None
    }

    fn exchanges_counts(&self) -> bool {
        false
    }

    fn code(&self, main: Emitter<'_>) -> TokenStream;
}
