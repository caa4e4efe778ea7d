//! Failures, panics, stops and doors, between blocks and within them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use dfc_runtime::{Stop, Threads};

use self::faults::blocks::{Flow, State};
use crate::{agreed, outsiders};

flows!(faults);

type Items = std::iter::Peekable<Box<dyn Iterator<Item = Result<u32, String>> + Send>>;

fn items(all: impl Iterator<Item = Result<u32, String>> + Send + 'static) -> Items {
    (Box::new(all) as Box<dyn Iterator<Item = _> + Send>).peekable()
}

#[test]
fn a_handler_of_the_source_fires_in_its_place() {
    assert_eq!(outsiders("faults"), ["Retry", "Turn"]);
    let all = || (100..3000).map(|x| if x % 701 == 0 { Err("lost".to_owned()) } else { Ok(x) });
    let views = in_every_way!(
        faults { items: items(all()), kept: Vec::new(), seen: Arc::default() },
        |flow, outcome| (flow.into_state().kept, outcome.unwrap().failures("Read"))
    );
    let values: Vec<u32> = [0].into_iter().chain(all().map(|it| it.unwrap_or(4))).collect();
    assert_eq!(agreed(views), (values.windows(2).map(|x| x[0] + x[1]).collect(), 4));
}

#[test]
fn a_failed_write_ends_an_endless_run_at_that_sample() {
    let views = in_every_way!(
        faults { items: items((499_000..).map(Ok)), kept: Vec::new(), seen: Arc::default() },
        |flow, outcome| {
            let error = outcome.unwrap_err();
            (flow.into_state().kept.len(), error.node().to_owned(), error.count(), error.is_incomplete())
        }
    );
    assert_eq!(agreed(views), (1001, "Write".to_owned(), 1, true));
}

#[test]
fn a_panic_on_a_worker_names_its_node() {
    for threads in [Threads::new(2), Threads::new(3).batch(5)] {
        let mut flow = Flow::new(
            (),
            State { items: items((0..900).rev().cycle().map(Ok)), kept: Vec::new(), seen: Arc::default() },
        );
        let error = flow.run_threads(threads).unwrap_err();
        assert!(error.node() == "Scale" && error.to_string().contains("unlucky"), "{error}");
    }
}

#[test]
fn a_door_retunes_a_running_flow_on_each_executor() {
    macro_rules! retune {
        ($build:ident, |$flow:ident| $run:expr) => {{
            let (stop, seen) = (Stop::new(), Arc::new(AtomicU32::new(0)));
            let state =
                faults::$build::State { items: items(std::iter::repeat(Ok(1))), kept: Vec::new(), seen: seen.clone() };
            let mut $flow = faults::$build::Flow::new((), state);
            $flow.set_stop(stop.clone());
            let knob = $flow.doors().weak();
            let turner = std::thread::spawn(move || {
                for gain in [5, 21] {
                    knob.push_turn(gain).unwrap();
                    while seen.load(Relaxed) != 2 * gain {
                        std::thread::sleep(Duration::from_millis(1));
                    }
                }
                stop.stop();
            });
            assert!($run.unwrap().is_stopped() && *$flow.state_gain() == 21);
            turner.join().unwrap();
        }};
    }
    retune!(single, |flow| flow.run());
    retune!(blocks, |flow| flow.run());
    retune!(blocks, |flow| flow.run_threads(2));
    retune!(blocks, |flow| flow.run_threads(Threads::new(2).batch(9)));
    retune!(single, |flow| {
        while flow.step().unwrap() {}
        flow.finish()
    });
}
