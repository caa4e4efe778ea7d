//! A flow file as it was written. Names are not looked up yet.

mod declarations;
mod time;
mod waiting;
mod wiring;
mod words;

pub use declarations::*;
pub use time::*;
pub use waiting::*;
pub use wiring::*;
pub use words::*;
