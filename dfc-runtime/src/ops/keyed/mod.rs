//! Tables by key, for aggregates, keyed joins and guards.

#![expect(clippy::inline_always, reason = "a lookup is the body of the user's loop")]

mod hashed;
mod key;
mod matcher;
mod table;

pub use hashed::Hashed;
pub use key::{Integer, Key, PARTITIONS, partition};
pub use matcher::{Lead, Matcher, TableFull};
pub use table::Table;
