//! Tables by key, for aggregates, keyed joins and guards.

#![expect(clippy::inline_always, reason = "a lookup is the body of the user's loop")]

mod form;
mod hashed;
mod key;
mod matcher;
mod seed;
mod short;
mod slots;
mod table;

pub use form::{AsInteger, AsPrimitives, AsShortText, Form, OnHeap, PARTITIONS};
pub use hashed::Hashed;
pub use key::{Key, Text};
pub(crate) use matcher::Age;
pub use matcher::{Lead, Matcher, Pacing, TableFull};
pub use slots::BLOCK;
pub use table::{MovingTable, Table};
