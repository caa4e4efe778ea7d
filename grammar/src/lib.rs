//! The grammar of dfc's flow language (`flow.pest`), and the parser that pest generates from it.
#![no_std]

extern crate alloc;

pub use derived::FlowParser;
/// The rules of the grammar, with one variant for each rule of `flow.pest`.
pub use derived::Rule;

#[allow(missing_docs, clippy::pedantic, reason = "it is generated")]
mod derived {
    /// A pest parser for dfc's flow language. Call `pest::Parser::parse` with the [`Rule`] to match.
    pub struct FlowParser;

    include!("parser.rs");
}
