//! Tables by key, for aggregates, keyed joins and guards.

#![expect(clippy::inline_always, reason = "a lookup is the body of the user's loop")]

mod hashed;
mod key;
mod matcher;
mod seed;
mod short;
mod table;

pub use hashed::Hashed;
#[cfg(feature = "threads")]
pub use key::partition_of_short;
pub use key::{Integer, Key, PARTITIONS, Spelled, Text, partition};
pub use matcher::{Lead, Matcher, TableFull};
#[cfg(feature = "threads")]
pub use short::Short;
pub use table::Table;
