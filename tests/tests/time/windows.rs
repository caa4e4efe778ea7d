//! Windows by event time, at the edges of their types and on every executor.

use dfc_runtime::{OverLimit, Overflow, Threads};

use crate::on_a_cluster;

flow!(extremes);
flow!(keys);
flow!(revenue);
flow!(sharded);

const HOUR: i64 = 3_600_000;

fn sales(sales: &[(i64, &str, u64)]) -> revenue::Flow<()> {
    let sales: Vec<_> = sales.iter().map(|&(ts, country, cents)| (ts, country.to_owned(), cents)).collect();
    revenue::Flow::new((), revenue::State { sales: sales.into_iter(), log: Vec::new() })
}

#[test]
fn windows_close_in_order_with_their_top_keys_on_every_executor() {
    let input = [
        (-1, "nl", 1),
        (10, "se", 5),
        (64_999, "nl", 9),
        (20, "de", 5),
        (30, "fr", 7),
        (40, "nl", 4),
        (65_000, "nl", 1),
        (59_999, "it", 100),
        (9 * HOUR, "xx", 100),
        (HOUR, "nl", 2),
        (HOUR + 5000, "nl", 3),
        (7, "pl", 1),
    ];
    let expected = [
        r#"-60000..0 ["nl"] [1]"#,
        "hour -3600000: 1",
        r#"0..60000 ["fr", "de", "se"] [7, 5, 5]"#,
        "it: the event at 59999 is late: the watermark is 60000",
        "xx: the event at 32400000 is too far ahead: the watermark is 60000",
        r#"60000..120000 ["nl"] [10]"#,
        "hour 0: 27",
        "pl: the event at 7 is late: the watermark is 3600000",
        r#"3600000..3660000 ["nl"] [5]"#,
        "hour 3600000: 5",
    ];
    let mut flow = sales(&input);
    assert_eq!(flow.run().unwrap().failures("Revenue"), 3);
    assert_eq!(flow.state().log, expected);
    for threads in [Threads::new(1), Threads::new(3), Threads::new(2).batch(1), Threads::new(4).batch(5)] {
        let mut flow = sales(&input);
        flow.run_threads(threads).unwrap();
        assert_eq!(flow.state().log, expected);
    }
    let logs = on_a_cluster(2, |cluster| {
        let mut flow = sales(&input);
        flow.run_cluster(cluster).unwrap();
        flow.into_state().log
    });
    assert_eq!(logs[0], expected);
}

#[test]
fn shards_give_the_same_bits_in_any_number_of_processes() {
    let new = || sharded::Flow::new((), sharded::State { numbers: 0..20_000, rows: Vec::new(), best: Vec::new() });
    let results = |flow: sharded::Flow<()>| {
        let state = flow.into_state();
        (state.rows, state.best)
    };
    let mut alone = new();
    alone.run().unwrap();
    let expected = results(alone);
    assert_eq!((expected.0.len(), &expected.1[..]), (5 * 69, &[(0, 200), (1, 200), (2, 200), (3, 200), (4, 200)][..]));
    let mut threaded = new();
    threaded.run_threads(Threads::new(3).batch(100)).unwrap();
    assert!(results(threaded) == expected);
    for count in 1..=3 {
        let mut all = on_a_cluster(count, |cluster| {
            let mut flow = new();
            flow.run_cluster(cluster).unwrap();
            results(flow)
        });
        assert!(all.swap_remove(0) == expected, "{count} processes");
    }
}

fn extremes(signed: &[i64], unsigned: &[u64]) -> extremes::Flow<()> {
    let (signed, unsigned) = (Vec::from(signed).into_iter(), Vec::from(unsigned).into_iter());
    extremes::Flow::new((), extremes::State { signed, unsigned, wide: Vec::new(), totals: Vec::new() })
}

#[test]
fn bounds_stop_at_the_ends_of_their_type_and_a_gap_costs_nothing() {
    let mut flow = extremes(&[i64::MIN, -1, i64::MAX], &[3, u64::MAX]);
    flow.run().unwrap();
    let (least, most) = (i64::MIN, i64::MAX);
    let wide = [(least, least + 3), (least, least + 8), (-10, 0), (-5, 5), (most - 7, most), (most - 2, most)];
    assert_eq!(flow.state().wide, wide.map(|(start, end)| (start, end, 1)));
    let most = u64::MAX;
    assert_eq!(flow.state().totals, [(0, 10, 3), (0, 20, 3), (most - 15, most, most), (most - 5, most, most)]);
}

#[test]
fn a_wild_time_makes_the_later_events_fail_as_late() {
    let error = extremes(&[1, 1 << 60, 2], &[]).run().unwrap_err();
    assert_eq!((error.node(), error.count()), ("Wide", 1));
    assert_eq!(error.first_error().unwrap().downcast_ref::<dfc_runtime::Late>().unwrap().watermark, 1 << 60);
}

#[test]
fn a_sum_that_does_not_fit_ends_the_run() {
    let mut flow = extremes(&[], &[u64::MAX - 7, u64::MAX]);
    let error = flow.run().unwrap_err();
    assert!(error.is_incomplete() && error.first_error().unwrap().is::<Overflow>());
    assert_eq!(flow.state().totals, [(u64::MAX - 25, u64::MAX - 5, u64::MAX - 7)]);
}

#[test]
fn what_is_held_follows_the_open_keys_and_the_limit_ends_the_run() {
    let run = |limit| {
        let mut flow = keys::Flow::new((), keys::State { numbers: 0..50_000, closed: 0 });
        flow.set_sliding_limit(limit);
        flow.set_sessions_limit(60);
        (flow.run(), flow.state().closed)
    };
    assert!(matches!(run(1100), (Ok(_), 550_000)));
    let error = run(1000).0.unwrap_err();
    assert!(error.is_incomplete() && error.node() == "Sliding");
    assert_eq!(error.first_error().unwrap().downcast_ref::<OverLimit>().unwrap().limit, 1000);
}
