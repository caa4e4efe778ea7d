//! Tables by key, for aggregates and keyed joins.

mod hashed;
mod key;
mod matcher;
mod table;

pub use key::{Integer, Key, PARTITIONS, partition};
pub use matcher::{Matcher, TableFull};
pub use table::Table;
