use std::time::{Duration, Instant};

use crate::side_by_side;

mod flow {
    dfc_runtime::include_flow!("safe_outage");
}

/// The source is away until this moment, after its first number.
impl flow::Nodes for Instant {
    fn poll(&self, polled: &mut u32) -> Result<Option<u32>, String> {
        if *polled == 1 && Self::now() < *self {
            return Err("away".into());
        }
        *polled += 1;
        Ok((*polled <= 3).then_some(*polled))
    }

    fn keep(&self, n: u32, kept: &mut Vec<u32>) {
        kept.push(n);
    }
}

#[test]
fn a_source_with_a_handler_survives_an_outage_of_seconds() {
    side_by_side(|executor| {
        let mut flow =
            flow::Flow::new(Instant::now() + Duration::from_secs(3), flow::State { polled: 0, kept: Vec::new() });
        let report = execute!(flow, executor).unwrap();
        assert_eq!(flow.state().kept, [1, 2, 3]);
        assert!((1..700).contains(&report.failures("Poll")), "{report}");
    });
}
