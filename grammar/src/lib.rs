//! The grammar of dfc's flow language: `flow.pest` and the parser that pest derives from it.

pub use derived::{FlowParser, Rule};

#[allow(missing_docs, reason = "`Rule` has a variant for each rule of flow.pest")]
mod derived {
    /// Parses the rules of `flow.pest`.
    #[derive(pest_derive::Parser)]
    #[grammar = "flow.pest"]
    pub struct FlowParser;
}
