//! Indexes, stamps, tags, and steps that are longer than their windows.

use crate::{agreed, outsiders};

flows!(windows);

#[test]
fn each_window_knows_its_place_and_its_tags() {
    assert_eq!(outsiders("windows"), ["Digits", "Keep", "Last"]);
    for events in [0, 1, 4, 333] {
        let mut views = in_every_way!(
            windows { numbers: 0..events, sliding: Vec::new(), sparse: Vec::new(), digits: Vec::new(), total: 0 },
            |flow, outcome| {
                let state = flow.into_state();
                (state.sliding, state.sparse, state.digits, state.total, outcome.unwrap().to_string())
            }
        );
        let state = windows::blocks::State {
            numbers: 0..events,
            sliding: Vec::new(),
            sparse: Vec::new(),
            digits: Vec::new(),
            total: 0,
        };
        let mut flow = windows::blocks::Flow::new((), state);
        let report = flow.run_cluster(&dfc_runtime::Cluster::new(dfc_tests::free_ports(1), 0)).unwrap().to_string();
        let state = flow.into_state();
        views.push((state.sliding, state.sparse, state.digits, state.total, report));
        let ((sliding, sparse, digits, total, _), elements) = (agreed(views), 3 * i64::from(events));

        // Element `k` has the value `k`, and comes from event `k / 3`.
        let event = |k: i64| u32::try_from(k.max(0) / 3).unwrap();
        let tags = |from: i64, to: i64| (from.max(0)..to).filter(|k| k % 3 == 0).map(|k| 1000 + event(k)).collect();
        let starts = (-2..elements - 6).step_by(5).zip(0..);
        assert_eq!(
            sliding,
            starts.map(|(k, n)| (n, event(k), tags(k, k + 5), k.max(0) + 1000 * (k + 6))).collect::<Vec<_>>()
        );
        let starts = (0..elements - 1).step_by(11).zip(0..);
        assert_eq!(
            sparse,
            starts.map(|(k, n)| (n, event(k), tags(k - 9, k + 2), k + 1000 * (k + 1))).collect::<Vec<_>>()
        );
        let each = |k: i64| {
            let total = k * (k + 1) + (k..k + 10).sum::<i64>();
            [(total % 10, event(k)), (total / 10 % 10, event(k)), (k + 1, 0)]
        };
        assert_eq!(digits, (0..elements - 9).step_by(2).flat_map(each).collect::<Vec<_>>());
        assert_eq!(total, (0..elements).step_by(10).fold(0, |total, k| total * 3 % 1_000_003 + k));
    }
}
