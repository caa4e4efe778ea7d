//! Sums up a web server's access log. `weblog.df` is the flow, and [`App`] has its nodes.

mod hit;
mod summary;
mod totals;

/// The code that dfc generates from `weblog.df`.
pub mod flow {
    dfc_runtime::include_flow!("weblog");
}

use std::io;

use dfc_runtime::Splay;
pub use example_support::Lines;
pub use hit::{Hit, NotALog, ParseError};
pub use summary::Summary;
pub use totals::{Counter, Totals};

/// The nodes of the flow, and what to do with the number and the fault of each bad line.
pub struct App<F>(pub F);

impl<F: Fn(u64, ParseError)> flow::Nodes for App<F> {
    fn read<'a>(&'a self, lines: &'a mut Lines) -> io::Result<Option<flow::ReadOut<'a>>> {
        Ok(lines.read()?.map(|(number, line)| flow::ReadOut { number, line }))
    }

    fn parse<'a>(&'a self, line: &'a [u8]) -> Result<Hit<'a>, ParseError> {
        Hit::parse(line)
    }

    fn tally(&self, hit: &Hit<'_>, totals: &mut Totals) {
        totals.add(hit);
    }

    fn segments(&self, hit: &Hit<'_>, out: &mut impl for<'x> Splay<&'x str>) {
        out.extend(hit.segments());
    }

    fn count(&self, segment: &str, segments: &mut Counter) {
        segments.add(segment);
    }

    fn reject(&self, number: u64, error: ParseError, rejected: &mut u64) {
        *rejected += 1;
        (self.0)(number, error);
    }
}

impl flow::State {
    /// The state for reading `lines`, with nothing counted yet.
    #[must_use]
    pub fn new(lines: Lines) -> Self {
        Self { lines, totals: Totals::default(), segments: Counter::default(), rejected: 0 }
    }
}
