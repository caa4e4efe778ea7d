//! [`Checked`](crate::analysis::Checked) to [`Plan`]: lays the graph out as routines, and decides every move, borrow and clone.
//!
//! Borrows are checked here, because whether two of them overlap depends on the order of the steps.

mod ahead;
mod blocks;
mod build;
mod checkpoints;
mod crossings;
mod errors;
mod fire;
mod gathers;
mod heap;
mod ir;
mod joins;
mod layout;
mod ledger;
mod loops;
mod ownership;
mod paths;
mod planner;
mod queues;
mod routines;
pub mod signal;
mod slot_id;
mod slots;
mod sources;
mod stores;
mod survey;
mod vectors;
mod waits;
mod walk;

pub use ahead::Ahead;
pub use blocks::{BlockLoop, Blocks};
pub use build::plan;
pub use checkpoints::{Saved, only_prepares, saved};
pub use heap::refuse_heap;
pub use ir::{
    Argument, Arm, Block, Cloned, Crossing, Enqueue, Failure, Fire, GatheredField, Handover, MergedField, Operands,
    Passenger, Plan, Push, Role, Routine, Splay, Step, Tested, Variable, Waiter, firing_of,
};
pub use layout::Cuts;
pub use slot_id::SlotId;
pub use slots::{Home, Lifespan, Slot, Slots, fixed_size, lanes_type, work_type};
pub use survey::Survey;
pub use vectors::{Vectors, vectorise};

use self::ir::{Reason, Waiting};
use self::layout::Layout;
use self::ledger::{Entry, Ledger, Lender, Loan, Loans};
use self::planner::{Bindings, Calls, OpenJoin, Planner, Site, pick, variables_of};
use self::stores::Users;
