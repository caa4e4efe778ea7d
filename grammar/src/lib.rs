//! The grammar of dfc's flow language: `flow.pest` and the parser that pest derives from it.
#![no_std]

extern crate alloc;

pub use derived::{FlowParser, Rule};

#[allow(missing_docs, clippy::pedantic, reason = "it is generated")]
mod derived {
    /// Parses the rules of `flow.pest`.
    pub struct FlowParser;

    include!("parser.rs");
}
