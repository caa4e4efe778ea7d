//! How fields and state get from node to node.

use std::ops::Range;

use dfc_tests::{Guard, Log, Tracked};

mod chain {
    dfc_runtime::include_flow!("chain");
}

impl chain::Nodes for () {
    fn read(&self, input: &mut Range<u32>) -> Option<u32> {
        input.next()
    }

    fn double(&self, x: u32) -> u32 {
        x * 2
    }

    fn spread(&self, x: u32) -> chain::SpreadOut {
        chain::SpreadOut { pair: chain::Pair { low: x, high: x + 1 }, row: [x; chain::WIDTH], unused: String::new() }
    }

    fn keep(&self, row: &[u32], kept: &mut Vec<(chain::Pair, u32)>, pair: chain::Pair) {
        kept.push((pair, row.iter().sum()));
    }
}

#[test]
fn a_chain_runs_step_by_step_or_to_the_end() {
    let mut flow = chain::Flow::new((), chain::State { input: 1..3, kept: Vec::new() });
    assert!(flow.step().unwrap());
    assert_eq!(flow.state().kept, [(chain::Pair { low: 4, high: 5 }, 8)]);
    flow.state_mut().input = 10..12;
    assert_eq!(flow.run().unwrap().counts().count(), 0);

    flow.state_mut().input = 0..9;
    assert!(!flow.step().unwrap(), "a source that has ended stays so");
    assert_eq!(flow.into_state().kept.iter().map(|kept| kept.1).collect::<Vec<_>>(), [8, 80, 88]);
}

mod ownership {
    dfc_runtime::include_flow!("ownership");
}

impl ownership::Nodes for Log {
    fn make(&self) -> ownership::MakeOut {
        ownership::MakeOut { item: Tracked { value: 1, generation: 0 }, label: "old".into() }
    }

    fn look(&self, item: &Tracked, label: &str) {
        self.add(format!("look {} {} {label}", item.value, item.generation));
    }

    fn change(&self, item: &mut Tracked) {
        item.value = 2;
    }

    fn rename(&self, _: &str) -> String {
        "new".into()
    }

    fn first(&self, item: Tracked, label: &str) {
        self.add(format!("first {} {} {label}", item.value, item.generation));
    }

    fn last(&self, item: Tracked, label: &str) {
        self.add(format!("last {} {} {label}", item.value, item.generation));
    }
}

#[test]
fn only_successors_see_a_change_and_the_last_user_gets_the_original() {
    let mut flow = ownership::Flow::new(Log::default(), ownership::State {});
    flow.run().unwrap();
    assert_eq!(flow.nodes().take(), "look 1 0 old, first 2 1 new, last 1 0 old");
}

mod borrows {
    dfc_runtime::include_flow!("borrows");
}

impl borrows::Nodes for Log {
    fn read<'a>(&'a self, text: &'a mut Vec<String>) -> Option<&'a str> {
        text.last().map(String::as_str)
    }

    fn pick<'l>(&'l self, line: &'l str, picks: &mut u32) -> borrows::PickOut<'l> {
        *picks += 1;
        borrows::PickOut { word: line.split(' ').next().unwrap(), fixed: "!" }
    }

    fn hold<'a>(&'a self, word: &'a str) -> Guard<'a> {
        Guard(word)
    }

    fn length(&self, guard: &Guard<'_>, fixed: &str) -> usize {
        guard.0.len() + fixed.len()
    }

    fn again(&self, length: usize, text: &mut Vec<String>) {
        self.add(format!("{} {length}", text.pop().unwrap()));
    }
}

#[test]
fn a_state_is_free_again_once_what_borrows_from_it_is_done() {
    let mut flow =
        borrows::Flow::new(Log::default(), borrows::State { text: vec!["a b".into(), "cde f".into()], picks: 0 });
    flow.run().unwrap();
    assert_eq!(flow.nodes().take(), "cde f 4, a b 2");
}

mod merges {
    dfc_runtime::include_flow!("merges");
}

impl merges::Nodes for Log {
    fn upper(&self, text: &str) -> merges::UpperOut {
        merges::UpperOut { text: text.to_uppercase(), shouted: true }
    }

    fn trim<'a>(&'a self, text: &'a str) -> &'a str {
        text.trim()
    }

    fn show(&self, text: &str) {
        self.add(format!("<{text}>"));
    }
}

#[test]
fn a_merge_fires_once_for_each_arrival() {
    let mut flow = merges::Flow::new(Log::default(), merges::State {});
    flow.push_in(" a ");
    assert_eq!(flow.nodes().take(), "< A >, <a>");
}
