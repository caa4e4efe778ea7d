//! Loops within one event.

use dfc_runtime::Splay;
use dfc_tests::{Log, Tracked};

mod loops {
    dfc_runtime::include_flow!("loops");
}

const TRIES: u32 = 10_000_000;

impl loops::Nodes for Log {
    fn r#try(&self, tries: u32) -> Result<(), ()> {
        if tries < TRIES { Err(()) } else { Ok(()) }
    }

    fn again(&self, tries: &mut u32) {
        *tries += 1;
    }

    fn done(&self, item: Tracked, name: &str) {
        self.add(format!("{name} cloned {} times", item.generation));
    }

    fn step(&self, x: f64, guess: f64) -> f64 {
        guess.midpoint(x / guess)
    }

    fn show(&self, guess: f64) {
        self.add(format!("{guess:.6}"));
    }

    /// A binary heap of the numbers up to `last` or, if that is 0, one path that is very deep.
    fn children(&self, node: u32, last: u32, out: &mut impl Splay<u32>) {
        match last {
            0 => out.extend(Some(node + 1).filter(|&child| child <= 1_000_000)),
            _ => out.extend([2 * node, 2 * node + 1].into_iter().filter(|&child| child <= last)),
        }
    }

    fn visit(&self, node: u32, visited: &mut Vec<u32>) {
        visited.push(node);
    }
}

fn flow() -> loops::Flow<Log> {
    loops::Flow::new(Log::default(), loops::State { visited: Vec::new() })
}

#[test]
fn ten_million_retries_need_no_stack_and_no_clone() {
    let mut flow = flow();
    flow.push_fetch(0, Tracked { value: 0, generation: 0 }, "item");
    assert_eq!(flow.nodes().take(), "item cloned 0 times");
    assert_eq!(flow.finish().unwrap().failures("Try"), u64::from(TRIES));
}

#[test]
fn an_event_finishes_its_loop_before_the_next_enters() {
    let mut flow = flow();
    flow.push_root(2.0, 1000.0);
    flow.push_root(9.0, 3.0);
    assert_eq!(flow.nodes().take(), "1.414214, 3.000000");
}

#[test]
fn a_tree_is_walked_depth_first_however_deep_it_is() {
    let mut flow = flow();
    flow.push_tree(1, 5);
    assert_eq!(std::mem::take(&mut flow.state_mut().visited), [1, 2, 4, 4, 5, 5, 2, 3, 3, 1]);
    flow.push_tree(1, 0);
    assert!(flow.into_state().visited.into_iter().eq((1..=1_000_000).chain((1..=1_000_000).rev())));
}
