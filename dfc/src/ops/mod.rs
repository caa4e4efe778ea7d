//! The built-in constructs, one in each folder. docs/internals/built-ins.md says how to add one.

mod aggregate;
mod batch;
mod body;
mod checkpoint;
mod exit;
mod finals;
mod gather;
mod guard;
mod keyed_join;
mod parameters;
mod retry;
mod shuffle;
mod stop;
mod time;
mod timer;
mod waiting;
mod window;

use crate::resolve::Ops;

/// Every built-in, in the order in which they change the graph.
pub fn all() -> Ops {
    vec![
        Box::new(body::Bodies),
        Box::<timer::Timers>::default(),
        Box::<exit::Exits>::default(),
        Box::<guard::Guards>::default(),
        Box::<batch::Batches>::default(),
        Box::<aggregate::Aggregates>::default(),
        Box::<window::Windows>::default(),
        Box::<keyed_join::KeyedJoins>::default(),
        Box::<checkpoint::CheckpointNodes>::default(),
        Box::new(finals::Finals),
        Box::new(stop::Stops),
        Box::<shuffle::Shuffles>::default(),
        Box::<retry::Retries>::default(),
        Box::<waiting::Waiters>::default(),
        Box::new(gather::Gathers),
        Box::new(time::Links),
    ]
}
