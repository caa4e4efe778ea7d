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
pub trait Backend {
    /// What it runs on the calling thread and what it runs in stages, if it has code of its own for those.
    fn targets(&self) -> (Option<&Target>, Option<&Target>);

    /// Notes how the executor uses the tables, and which types it writes as bytes.
    fn prepare(&self, graph: &Graph, uses: &mut Uses, portable: &mut Portable<'_>);

    /// The traits that it needs of the user's types.
    fn requirements(&self, main: Emitter<'_>) -> Vec<Requirement>;

    fn exchanges_counts(&self) -> bool {
        false
    }

    fn code(&self, main: Emitter<'_>) -> TokenStream;
}
