use std::io::{Error, ErrorKind};
use std::ops::Range;

use dfc_runtime::Splay;

use crate::executors;

mod flow {
    dfc_runtime::include_flow!("safe_fatal");
}

/// The node `culprit` fails for every number from `BAD` on that is a multiple of 3.
struct App {
    culprit: &'static str,
    /// How many numbers `Burst` makes of each.
    burst: u64,
}

const BAD: u64 = 3000;

impl App {
    fn check(&self, node: &str, n: u64) -> Result<(), Error> {
        assert!(n < 5_000_000, "the run goes on for ever");
        let fails = node == self.culprit && n >= BAD && n.is_multiple_of(3);
        if fails { Err(Error::new(ErrorKind::BrokenPipe, format!("bad {n}"))) } else { Ok(()) }
    }
}

impl flow::Nodes for App {
    fn read(&self, input: &mut Range<u64>) -> Result<Option<u64>, Error> {
        let n = input.next().map(|n| n * self.burst);
        n.map(|n| self.check("Read", n).map(|()| n)).transpose()
    }

    fn burst(&self, n: u64, out: &mut impl Splay<u64>) {
        (n..n + self.burst).for_each(|n| out.push(n));
    }

    fn parallel(&self, n: u64) -> Result<(), Error> {
        self.check("Parallel", n)
    }

    fn logged(&self, n: u64) -> Result<(), Error> {
        self.check("Logged", n)
    }

    fn sorted(&self, n: u64) -> Result<(), Error> {
        if n == 5 { Err(ErrorKind::Interrupted.into()) } else { self.check("Sorted", n) }
    }

    fn keyed(&self, n: u64, _: &mut u64) -> Result<(), Error> {
        self.check("Keyed", n)
    }

    fn guarded(&self, n: u64, _: &mut Option<u64>) -> Result<(), Error> {
        self.check("Guarded", n)
    }

    fn ordered(&self, n: u64, written: &mut Vec<u64>) -> Result<(), Error> {
        self.check("Ordered", n).map(|()| written.push(n))
    }

    fn beside(&self, n: u64, written: &mut Vec<u64>) {
        written.push(n);
    }

    fn log(&self, _: u64, error: &Error, log: &mut Vec<String>) {
        log.push(error.to_string());
    }

    fn end(&self, has_ended: &mut bool) {
        *has_ended = true;
    }
}

#[test]
fn the_first_failure_ends_the_run_and_exactly_the_earlier_events_get_through() {
    for culprit in ["Read", "Parallel", "Logged", "Sorted", "Keyed", "Guarded", "Ordered"] {
        for (executor, burst) in executors().zip([1, 500].into_iter().cycle()).chain(executors().take(2).zip([500, 1]))
        {
            let (locks, part, written, log, has_ended) = Default::default();
            let state = flow::State { locks, input: 0..u64::MAX, part, written, log, has_ended };
            let mut flow = flow::Flow::new(App { culprit, burst }, state);
            let (error, case) = (execute!(flow, executor).unwrap_err(), format!("{culprit} on {executor:?}"));
            assert_eq!(error.to_string(), format!("node {culprit} failed: bad {BAD}"), "{case}");
            assert!(error.is_incomplete() && !error.report().is_stopped() && !flow.state().has_ended, "{case}");

            let flow::State { written, log, .. } = flow.into_state();
            assert!(written.into_iter().eq((0..BAD).filter(|&n| n != 5).flat_map(|n| [n, n])), "{case}");
            let kind = error.first_error().unwrap().downcast_ref::<Error>().map(Error::kind);
            if culprit == "Logged" {
                assert_eq!(log, [format!("bad {BAD}")], "{case}");
            } else {
                assert_eq!(kind, Some(ErrorKind::BrokenPipe), "{case}");
            }
        }
    }
}

macro_rules! with_windows {
    ($($module:ident $name:literal)*) => {$(
        mod $module {
            dfc_runtime::include_flow!($name);

            /// The source fails at the first number, and the sink at the second.
            impl Nodes for [u32; 2] {
                fn read(&self, input: &mut std::ops::Range<u32>) -> Result<Option<u32>, u32> {
                    input.next().map(|x| if x == self[0] { Err(x) } else { Ok(x) }).transpose()
                }

                fn add(&self, x: &[u32; 4]) -> u32 {
                    x.iter().sum()
                }

                fn write(&self, sum: u32, written: &mut Vec<u32>) -> Result<(), u32> {
                    if sum == self[1] { return Err(sum) }
                    written.push(sum);
                    Ok(())
                }
            }

            #[test]
            fn a_queue_before_or_after_the_failure_lets_exactly_the_earlier_windows_through() {
                for (bad, text) in [([9, 0], "node Read failed: 9"), ([999, 30], "node Write failed: 30")] {
                    let mut flow = Flow::new(bad, State { input: 0..100, written: Vec::new() });
                    assert_eq!(flow.run().unwrap_err().to_string(), text);
                    assert_eq!(flow.state().written, [6, 14, 22]);
                }
            }
        }
    )*};
}

with_windows!(fast "safe_fatal_windows_alone" eager "safe_fatal_windows");

mod own {
    dfc_runtime::include_flow!("safe_own_stop");

    impl Nodes for () {
        fn odd(&self, n: u8) -> Result<(), ()> {
            if n % 2 == 1 { Err(()) } else { Ok(()) }
        }

        fn stop(&self, n: u8, odd: &mut Vec<u8>) {
            odd.push(n);
        }

        fn even(&self, n: u8) -> Result<(), String> {
            if n == 0 { Err("zero".into()) } else { Ok(()) }
        }
    }

    #[test]
    fn a_flow_may_declare_its_own_stop() {
        let mut flow = Flow::new((), State { odd: Vec::new() });
        (1..6).for_each(|n| flow.push_send(n));
        flow.finish().unwrap();
        assert_eq!(flow.state().odd, [1, 3, 5]);
    }

    #[test]
    fn the_caller_of_a_door_can_tell_that_the_run_has_ended() {
        let mut flow = Flow::new((), State { odd: Vec::new() });
        flow.on_failure(|_, _| {});
        let pushes = (0..5000)
            .take_while(|_| {
                !flow.has_ended() && {
                    flow.push_send(0);
                    true
                }
            })
            .count();
        flow.push_send(1);
        assert_eq!((pushes, flow.finish().unwrap_err().is_incomplete(), flow.state().odd.len()), (1000, true, 0));
    }
}

mod unwritable {
    dfc_runtime::include_flow!("safe_unwritable");

    impl Nodes for () {
        fn read(&self, input: &mut std::ops::Range<u64>) -> Option<ReadOut> {
            assert!(input.start < 1_000_000, "the run goes on for ever");
            input.next().map(|n| ReadOut { n, row: dfc_tests::Unwritable })
        }

        fn keep(&self, _: u64, _: dfc_tests::Unwritable, kept: &mut u64) {
            *kept += 1;
        }
    }

    #[test]
    fn a_failed_write_of_a_persisted_shuffle_ends_the_run_at_once() {
        for executor in crate::executors() {
            let mut flow = Flow::new((), State { input: 0..u64::MAX, kept: [0; 2] });
            let error = execute!(flow, executor).unwrap_err();
            assert!(
                error.is_incomplete() && error.to_string().starts_with("the job broke off"),
                "{executor:?}: {error}"
            );
            assert_eq!(flow.state().kept, [0; 2]);
        }
    }
}

mod elsewhere {
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
    use std::time::{Duration, Instant};

    dfc_runtime::include_flow!("safe_fatal_elsewhere");

    /// The number at which `Check` fails, and the greatest that has been paid.
    struct App(u64, AtomicU64, Instant);

    impl Nodes for App {
        fn read(&self, input: &mut std::ops::Range<u64>) -> Option<u64> {
            input.next()
        }

        fn check(&self, n: u64) -> Result<(), String> {
            // The later batches get ahead of this one.
            (n == self.0).then(|| std::thread::sleep(Duration::from_millis(50))).map_or(Ok(()), |()| Err("bad".into()))
        }

        fn spin(&self, n: u64) -> u64 {
            assert!(self.2.elapsed() < Duration::from_secs(100), "the run goes on for ever");
            n
        }

        fn write(&self, n: u64, _: &mut u64) -> Result<(), String> {
            if n == 775 { Err("full".into()) } else { Ok(()) }
        }

        fn pay(&self, n: u64) {
            self.1.fetch_max(n, Relaxed);
        }
    }

    #[test]
    fn a_later_event_neither_keeps_the_run_from_ending_nor_reaches_a_detached_sink() {
        crate::side_by_side(|executor| {
            for (bad, node) in [(500, "Check"), (5000, "Write")] {
                let mut flow = Flow::new(App(bad, 0.into(), Instant::now()), State { input: 0..2000, written: 0 });
                assert_eq!(execute!(flow, executor).unwrap_err().node(), node);
                assert!(node == "Write" || flow.nodes().1.load(Relaxed) < bad);
            }
        });
    }
}
