//! Types that Rust would treat in surprising ways if the generated code were naive.

use std::any::Any;
use std::vec::Drain;

use dfc_runtime::Splay;
use dfc_tests::Log;

mod coercions {
    fn nodes(size: f64) -> f64 {
        size
    }

    dfc_runtime::include_flow!("coercions");
}

impl coercions::Nodes for Log {
    fn look(&self, any: &(dyn Any + Send), _: u8) {
        self.add(format!("{:?}", any.downcast_ref::<u8>()));
    }

    fn each(&self, list: &Vec<u8>, out: &mut impl Splay<u8>) {
        out.extend(list.iter().map(|item| item * 10));
    }

    fn append(&self, item: u8, list: &mut Vec<u8>) {
        list.push(item);
    }

    fn empty<'a>(&'a self, list: &'a mut Vec<u8>) -> Result<Drain<'a, u8>, u8> {
        if list.is_empty() { Err(9) } else { Ok(list.drain(1..)) }
    }

    fn refill(&self, list: &mut Vec<u8>, error: u8) {
        list.push(error);
    }

    fn show(&self, rest: Drain<'_, u8>) {
        self.add(format!("{:?}", rest.as_slice()));
    }
}

#[test]
fn boxes_are_opened_and_exclusive_borrows_take_turns() {
    let mut flow = coercions::Flow::new(Log::default(), coercions::State {});
    let mut after = |mut list: Vec<u8>, size| {
        flow.push_in(Box::new(7u8), &mut list, size, 5, 0);
        (list, flow.nodes().take())
    };
    assert_eq!(after(vec![1, 2], 9e9), (vec![1, 2, 10, 20], "Some(7)".into()));
    assert_eq!(after(vec![1, 2], 11e9), (vec![1], "Some(7), [2, 10, 20]".into()));
    assert_eq!(after(vec![], 11e9), (vec![9], "Some(7)".into()));
}
