//! Detached nodes that sleep, and a flow with nothing to do.

use std::thread;
use std::time::{Duration, Instant};

use crate::race::race;

mod flow {
    dfc_runtime::include_flow!("waits");
}

const WAITS: u32 = 100;
const IDLE: Duration = Duration::from_secs(3);

struct App;

impl flow::Nodes for App {
    fn next(&self, turns: &mut std::ops::Range<u32>) -> Option<()> {
        turns.next().map(drop)
    }

    fn wait(&self) -> u64 {
        thread::sleep(Duration::from_millis(20));
        1
    }

    fn count(&self, one: u64, count: &mut u64) {
        *count += one;
    }
}

pub fn run() {
    let flow = |waits| flow::Flow::new(App, flow::State { turns: 0..waits, count: 0 });
    let wait = |threads: Option<usize>| {
        let mut flow = flow(WAITS);
        match threads {
            Some(threads) => flow.run_threads(threads),
            None => flow.run(),
        }
        .expect("nothing fails");
        flow.state().count
    };
    race("waits", WAITS as usize, &[("dfc, run()", &|| wait(None)), ("dfc, 2 threads", &|| wait(Some(2)))]);

    let mut flow = flow(0);
    let (doors, started, before) = (flow.doors(), Instant::now(), cpu_time::ProcessTime::now());
    thread::spawn(move || {
        thread::sleep(IDLE);
        doors.push_knock().expect("the run is on");
    });
    flow.run_threads(2).expect("nothing fails");
    println!("  idle at an open door: {:.2}% of a core", 100.0 * before.elapsed().div_duration_f64(started.elapsed()));
}
