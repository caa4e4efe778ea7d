//! What windows, joins with a time and batches have in common: watermarks, the events that wait for them, and deadlines.

mod errors;
mod keeper;
mod links;
#[cfg(feature = "persist")]
mod saved;
mod shortcut;
mod table;
mod units;
mod waiting;
mod watermarks;

pub use errors::{Late, OverLimit};
pub use keeper::{Keeper, Output};
pub use links::{Basis, Follows, Linked, Links, Origin, Signal, ending, tag};
pub use table::{Timed, each, fault, when};
pub use units::{EARLIEST, NEVER, Time, TimeType, time_of};
#[cfg(feature = "instrument")]
pub use watermarks::Reading;
