//! The constructs of time together with each other, and with the rest of the language.

use std::time::Duration;

use dfc_runtime::Clock;

flow!(chained);
flow!(mixed);

#[test]
fn a_watermark_is_passed_on_only_for_the_time_that_it_is_about() {
    let times = (0..200).chain([7]).collect::<Vec<_>>().into_iter();
    let mut flow = chained::Flow::new((), chained::State { times, rows: Vec::new(), late: Vec::new() });
    flow.run().unwrap();
    let chained::State { mut rows, late, .. } = flow.into_state();
    rows.sort_unstable();
    assert_eq!(rows, [(-100, 50), (-100, 50), (0, 100), (0, 100), (0, 100), (100, 50), (100, 50), (100, 100)]);
    assert_eq!(late, [7]);
}

#[test]
fn generics_borrowed_inputs_and_guards() {
    let (mut flow, clock) = (
        mixed::Flow::new(
            (),
            mixed::State { log: Vec::new(), items: Vec::new(), turns: dfc_runtime::GuardMap::default() },
        ),
        Clock::manual(),
    );
    flow.set_clock(clock.clone());
    flow.push_item(1, 'a');
    flow.push_item(2, 'b');
    flow.push_word(2, 0, "word", &[3], &4, "boxed".into());
    for _ in 0..4 {
        clock.advance(Duration::from_secs(1));
        flow.step().unwrap();
    }
    assert_eq!(flow.state().items, ['a', 'b', 'b']);
    assert_eq!(flow.state().log, ["word [3] 4 boxed", "Some(1)", "Some(2)", "Some(3)"]);
}
