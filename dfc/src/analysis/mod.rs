//! What follows from the graph: the fields on each edge, what they borrow, and the rates.

mod borrows;
mod fields;
mod needs;
mod rates;

pub use borrows::{cannot_wait, hold_borrows};
pub use fields::{Carried, Checked, Holder, Origin, Queue, Stamp, StampKind, Supply, check_fields, lifetime_of};
pub use needs::{Need, Needed, Needs};
pub use rates::{Period, Schedule, Strategy, Wake, describe_order, inputs_before_output, schedule};
