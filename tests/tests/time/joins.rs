//! Keyed joins whose operands expire or stay.

use std::time::Duration;

use dfc_runtime::Clock;

flow!(joins);

fn new() -> (joins::Flow<()>, Clock) {
    let (mut flow, clock) = (joins::Flow::new((), joins::State { log: Vec::new() }), Clock::manual());
    flow.set_clock(clock.clone());
    (flow, clock)
}

#[test]
fn operands_match_in_order_of_time_and_the_others_take_the_final_exit() {
    let (mut flow, _) = new();
    flow.push_response(1, 200, 39);
    flow.push_response(2, 404, 50);
    [(1, 10), (2, 20), (3, 19), (4, 60)].into_iter().for_each(|(id, ts)| flow.push_request(id, "/".to_owned(), ts));
    assert_eq!(flow.finish().unwrap().left("Log"), 0);
    let expected = [
        "3: the event at 19 is late: the watermark is 20",
        "1 / 200 at 39",
        r#"2 Some("/") None from 20"#,
        "2 None Some(404) from 50",
        r#"4 Some("/") None from 60"#,
    ];
    assert_eq!(flow.state().log, expected);
}

#[test]
fn a_kept_operand_matches_until_it_is_replaced_expires_or_is_pushed_out() {
    let (mut flow, clock) = new();
    flow.set_enrich_limit(2);
    [1, 2].into_iter().for_each(|cents| flow.push_order("a".to_owned(), cents));
    flow.push_user("a", "Ann".into());
    flow.push_order("a".to_owned(), 3);
    flow.push_user("a", "Anna".into());
    flow.push_order("a".to_owned(), 4);
    clock.advance(Duration::from_hours(1));
    ["a", "b", "c"].into_iter().for_each(|user| flow.push_order(user.to_owned(), 5));
    assert_eq!(flow.finish().unwrap().left("Enrich"), 2);
    let full = "a: the join's table is at its limit of 2 waiting operands, so the oldest was dropped";
    assert_eq!(flow.state().log, ["a is Ann: 1", "a is Ann: 2", "a is Ann: 3", "a is Anna: 4", full]);
}
