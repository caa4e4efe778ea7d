//! Sums up a web server's access log. `weblog.df` is the flow.

mod bad_lines;
mod hit;
mod summary;

/// The code that dfc generates from `weblog.df`.
pub mod flow {
    dfc_runtime::include_flow!("weblog");
}

pub use bad_lines::BadLines;
use dfc_std::io::Input;
pub use hit::{Hit, NotALog, ParseError};
pub use summary::Summary;

impl flow::Flow<()> {
    /// The flow for reading `input`, with nothing counted yet.
    #[must_use]
    pub fn reading(input: Input) -> Self {
        Self::new((), flow::State { read_input: input, bad: BadLines::default() })
    }

    /// The bytes that were sent.
    #[must_use]
    pub fn bytes(&self) -> u128 {
        self.read_statuses().to_vec().iter().map(|(_, it)| (u128::from(it.high) << 32) + u128::from(it.low)).sum()
    }
}
