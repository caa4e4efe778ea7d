//! Sums up a web server's access log. `weblog.df` is the flow.

mod bad_lines;
mod hit;
mod summary;
mod totals;

/// The code that dfc generates from `weblog.df`.
pub mod flow {
    dfc_runtime::include_flow!("weblog");
}

pub use bad_lines::BadLines;
use dfc_std::io::Input;
pub use hit::{Hit, NotALog, ParseError};
pub use summary::Summary;
pub use totals::{Counter, Totals};

impl flow::State {
    /// The state for reading `input`, with nothing counted yet.
    #[must_use]
    pub fn new(input: Input) -> Self {
        Self { read_input: input, totals: Totals::default(), segments: Counter::default(), bad: BadLines::default() }
    }
}
