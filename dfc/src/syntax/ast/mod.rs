//! A flow file as it was written. Names are not looked up yet.

mod file;
mod generics;
mod keyed;
mod node;
mod time;
mod types;
mod waiting;
mod wiring;
mod words;

pub use file::*;
pub use generics::*;
pub use keyed::*;
pub use node::*;
pub use time::*;
pub use types::*;
pub use waiting::*;
pub use wiring::*;
pub use words::*;
