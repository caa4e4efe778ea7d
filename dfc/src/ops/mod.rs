//! The built-in constructs, one in each folder. docs/internals/built-ins.md says how to add one.

mod aggregate;
mod body;
mod exit;
mod gather;
mod guard;
mod keyed_join;
mod parameters;
mod shuffle;
mod stop;

use crate::resolve::Ops;

/// Every built-in, in the order in which they change the graph.
pub fn all() -> Ops {
    vec![
        Box::new(body::Bodies),
        Box::<exit::Exits>::default(),
        Box::<guard::Guards>::default(),
        Box::<aggregate::Aggregates>::default(),
        Box::<keyed_join::KeyedJoins>::default(),
        Box::new(stop::Stops),
        Box::<shuffle::Shuffles>::default(),
        Box::new(gather::Gathers),
    ]
}
