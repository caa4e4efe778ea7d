//! Joins within one event, and gathers.

use dfc_runtime::{Splay, VArray};
use dfc_tests::Log;

mod joins {
    dfc_runtime::include_flow!("joins");
}

impl joins::Nodes for Log {
    fn head<'a>(&'a self, line: &'a str) -> Result<&'a str, ()> {
        line.split_once(' ').map(|(head, _)| head).ok_or(())
    }

    fn short(&self) -> &'static str {
        "short"
    }

    fn long(&self) -> &'static str {
        "long"
    }

    fn both(&self, head: &str, size: &str, id: String) {
        self.add(format!("{id} {head} {size}"));
    }

    fn after(&self) {
        self.add("after");
    }
}

#[test]
fn a_join_fires_with_its_last_operand_and_is_skipped_if_one_is_missing() {
    let mut flow = joins::Flow::new(Log::default(), joins::State {});
    for (id, line) in ["a b", "abc", "ab cd", "abcd efgh", "abcdefgh", "c d"].into_iter().enumerate() {
        flow.push_in(line, id.to_string());
    }
    assert_eq!(flow.nodes().take(), "0 a short, after, after, 2 ab long, 5 c short, after");
    assert_eq!(flow.finish().unwrap().dropped("Both"), 2, "an event that brought no operand is not the join's to drop");
}

mod gathers {
    dfc_runtime::include_flow!("gathers");
}

impl gathers::Nodes for Log {
    fn lines(&self, text: &str, out: &mut impl for<'x> Splay<&'x str>) {
        out.extend(text.split_terminator('/'));
    }

    fn words(&self, line: &str, out: &mut impl for<'x> Splay<&'x str>) {
        out.extend(line.split_whitespace());
    }

    fn length(&self, word: &str) -> Result<usize, ()> {
        Some(word.len()).filter(|_| word != "bad").ok_or(())
    }

    fn line(&self, line: &str, length: &[usize]) -> String {
        format!("{line}={length:?}")
    }

    fn text(&self, summary: Vec<String>) -> Vec<String> {
        summary
    }

    fn digits(&self, text: &str) -> VArray<u32, 4> {
        VArray::try_from_iter(text.chars().filter_map(|c| c.to_digit(10))).unwrap()
    }

    fn square(&self, digit: u32) -> u32 {
        digit * digit
    }

    fn all(&self, _: VArray<u32, 4>) {}

    fn show(&self, summaries: &[String], square: &[u32]) {
        self.add(format!("{} {square:?}", summaries.join(" ")));
    }
}

#[test]
fn a_gather_fires_once_for_each_firing_of_its_splay_even_with_nothing() {
    let mut flow = gathers::Flow::new(Log::default(), gathers::State {});
    flow.push_in("a 23//bad 4");
    assert_eq!(flow.nodes().take(), "a 23=[1, 2] =[] bad 4=[1] [4, 9, 16]");
    flow.push_in("");
    assert_eq!(flow.nodes().take(), " []");
}
