//! Handlers, recovery, and failures that nothing handles.

use std::io;
use std::num::ParseIntError;

use dfc_runtime::Error;
use dfc_tests::Log;

mod errors {
    dfc_runtime::include_flow!("errors");
}

impl errors::Nodes for Log {
    fn parse(&self, text: &mut String) -> Result<i32, ParseIntError> {
        text.make_ascii_lowercase();
        text.parse()
    }

    fn spell(&self, text: &str, error: ParseIntError) -> Result<i32, Error> {
        if text == "nine" { Ok(9) } else { Err(error.into()) }
    }

    fn give_up(&self, id: u8, error: Error) {
        self.add(format!("{id}: {error}"));
    }

    fn root(&self, number: i32) -> io::Result<i32> {
        number.checked_isqrt().ok_or_else(|| io::Error::other(format!("{number} is negative")))
    }

    fn small(&self, root: i32) -> Result<i32, Error> {
        if root < 10 { Ok(root) } else { Err("too large".into()) }
    }

    fn keep(&self, root: i32, roots: &mut Vec<i32>) {
        roots.push(root);
    }

    fn total(&self, roots: &mut Vec<i32>) {
        self.add(format!("{roots:?}"));
    }
}

fn flow_after(texts: &[&str]) -> errors::Flow<Log> {
    let mut flow = errors::Flow::new(Log::default(), errors::State { roots: Vec::new() });
    for (id, text) in (0..).zip(texts) {
        flow.push_in((*text).to_owned(), id);
    }
    flow
}

#[test]
fn a_handler_sees_the_changed_input_and_can_recover_or_fail() {
    let mut flow = flow_after(&["4", "NINE", "ten", "400", "1"]);
    let report = flow.finish().unwrap();
    assert_eq!(flow.nodes().take(), "2: invalid digit found in string, [2, 3, 1]");
    assert_eq!(report.to_string(), "Parse: 2 failures handled\nSpell: 1 failure handled\nSmall: 1 failure handled");
}

#[test]
fn an_unhandled_failure_cancels_its_event_and_fails_the_run() {
    let mut flow = flow_after(&["-1", "4", "-2"]);
    let error = flow.finish().unwrap_err();
    assert_eq!(flow.nodes().take(), "[2]", "the flow goes on, and final nodes fire");
    assert_eq!((error.node(), error.count(), error.is_incomplete()), ("Root", 2, false));
    assert_eq!(error.report().failures("Root"), 2);
    assert!(error.first_error().unwrap().is::<io::Error>());
    let error: Box<dyn std::error::Error + Send + Sync> = error.into();
    assert_eq!(format!("{error:?}"), "node Root failed 2 times with no handler, first with: -1 is negative");

    assert!(flow.finish().is_err() && flow.step().is_err(), "asking again gives the same answer");
    assert_eq!(flow.nodes().take(), "");
}

#[test]
fn a_flow_with_a_door_stays_open_until_it_is_finished() {
    let mut flow = flow_after(&["4"]);
    assert!(!flow.step().unwrap());
    flow.push_in("9".into(), 0);
    flow.run().unwrap();
    assert_eq!(flow.nodes().take(), "[2, 3]");
}

#[test]
#[should_panic = "pushed through door In after the flow had finished"]
fn an_event_after_the_end_is_refused() {
    let mut flow = flow_after(&[]);
    flow.finish().unwrap();
    flow.push_in("4".into(), 0);
}
