//! Streaming, buffered and eager splays.

use dfc_runtime::Splay;
use dfc_tests::Log;

mod splays {
    dfc_runtime::include_flow!("splays");
}

impl splays::Nodes for Log {
    fn line<'a>(&'a self, text: &'a str) -> &'a str {
        text
    }

    fn words(&self, text: &str, out: &mut impl for<'x> Splay<&'x str>) {
        for word in text.split_whitespace() {
            // The item needs to live only for the push.
            out.push(&word.to_lowercase());
            self.add("pushed");
        }
    }

    fn digits(&self, word: &str, out: &mut impl Splay<u32>) -> Result<(), char> {
        word.chars().try_for_each(|c| c.to_digit(10).map(|digit| out.push(digit)).ok_or(c))
    }

    fn eager(&self, word: &str, out: &mut impl Splay<u32>) -> Result<(), char> {
        self.digits(word, out)
    }

    fn odd(&self, digit: u32, out: &mut impl Splay<()>) {
        out.extend((digit % 2 == 1).then_some(()));
    }

    fn repeat(&self, digit: u32, total: &mut u32, out: &mut impl Splay<u32>) {
        out.extend([digit, digit]);
        *total *= 10;
    }

    fn add(&self, digit: u32, total: &mut u32) {
        *total += digit;
    }

    fn show(&self, word: &str, digit: u32) {
        self.add(format!("{word}:{digit}"));
    }

    fn complain(&self, word: &str, error: char) {
        self.add(format!("{word}!{error}"));
    }
}

#[test]
fn each_output_is_an_event_that_runs_before_the_next() {
    let mut flow = splays::Flow::new(Log::default(), splays::State { total: 0 });
    flow.push_line("12 3");
    assert_eq!(flow.nodes().take(), "12:1, 12:2, pushed, 3:3, pushed");
    assert_eq!(flow.state().total, 26, "a splay that shares a state is done before its successors start");
}

#[test]
fn a_failure_takes_back_what_was_pushed_unless_the_splay_is_eager() {
    let mut flow = splays::Flow::new(Log::default(), splays::State { total: 0 });
    flow.push_line("1X3 4");
    assert_eq!(flow.nodes().take(), "1x3!x, 1x3:1, 1x3!x, pushed, 4:4, pushed");
    assert_eq!(flow.state().total, 0);
    let report = flow.finish().unwrap();
    assert_eq!((report.failures("Digits"), report.failures("Eager"), report.total_failures()), (1, 1, 2));
}
