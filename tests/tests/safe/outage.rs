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

mod two {
    dfc_runtime::include_flow!("safe_two_sources");

    /// `Bad` fails until `Good` has ended.
    impl Nodes for std::sync::atomic::AtomicBool {
        fn good(&self, good: &mut u64) -> Option<()> {
            *good += 1;
            self.store(*good > 20_000, std::sync::atomic::Ordering::Relaxed);
            (*good <= 20_000).then_some(())
        }

        fn bad(&self) -> Result<Option<()>, ()> {
            if self.load(std::sync::atomic::Ordering::Relaxed) { Ok(None) } else { Err(()) }
        }

        fn note(&self, noted: &mut u64) {
            *noted += 1;
        }
    }

    #[test]
    fn a_source_that_backs_off_does_not_hold_up_another() {
        for executor in crate::executors() {
            let mut flow = Flow::new(std::sync::atomic::AtomicBool::new(false), State { good: 0, noted: 0 });
            execute!(flow, executor).unwrap();
            assert_eq!(flow.state().noted, 20_000, "{executor:?}");
        }
    }
}
