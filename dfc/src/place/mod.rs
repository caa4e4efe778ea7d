//! [`Checked`](crate::analysis::Checked) to [`Stages`]: decides where each node runs, and how each field gets there.

mod cluster;
mod colocations;
mod depth;
mod detached;
mod freedoms;
mod groups;
mod lending;
mod line;
mod passages;
mod placement;
mod sinks;
mod tails;
mod threads;

pub use cluster::{Site, Sites, on_cluster};
pub use lending::Lendings;
pub use passages::{Passage, passengers};
pub use placement::{Hop, Order, Pieces, Place, StageKind, Stages, Unit, stage_after};
pub use tails::stays_shared;
pub use threads::on_threads;

use self::depth::Depths;
use self::passages::{Obstacle, take_back_cuts, unwritable};
use self::placement::{hops, hops_of, steady};
