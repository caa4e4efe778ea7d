use std::fmt;

use crate::ParseError;

/// How many bad lines are named. All are counted.
const MOST_NAMED: usize = 10_000;

/// The lines that are neither hits nor blank. They are named only at the end, since an input that is no log at all should
/// get one message.
#[derive(Default)]
pub struct BadLines {
    /// How many there are.
    pub count: u64,
    /// The number and the fault of the first few.
    pub named: Vec<(u64, ParseError)>,
}

impl BadLines {
    /// Notes a line that did not parse.
    pub fn add(&mut self, line: &[u8], number: u64, error: ParseError) {
        if !line.trim_ascii().is_empty() {
            self.count += 1;
            self.named.extend((self.named.len() < MOST_NAMED).then_some((number, error)));
        }
    }
}

impl fmt::Display for BadLines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.named.iter().try_for_each(|(number, error)| writeln!(f, "line {number}: {error}"))?;
        match self.count - self.named.len() as u64 {
            0 => Ok(()),
            more => writeln!(f, "and {more} more bad lines"),
        }
    }
}
