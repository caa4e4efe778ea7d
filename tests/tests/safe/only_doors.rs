//! A flow with no source moves between the workers and the calling thread, as its events turn cheap or costly.

use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use dfc_runtime::Threads;

mod flow {
    dfc_runtime::include_flow!("safe_only_doors");
}

const EVENTS: u64 = 200_000;

/// On this event, `Double` pushes more events than the doors' queue holds.
const ECHOED: u64 = EVENTS - 1;
const ECHOES: u64 = 20_000;

#[derive(Default)]
struct App(Mutex<Option<flow::Doors>>);

impl flow::Nodes for App {
    fn double(&self, n: u64) -> u64 {
        if let Some(doors) = self.0.lock().unwrap().take_if(|_| n == ECHOED) {
            (EVENTS..EVENTS + ECHOES).for_each(|n| doors.push_send(n).unwrap());
        }
        (n % 50_000 < 8).then(|| thread::sleep(Duration::from_millis(1)));
        2 * n
    }

    fn keep(&self, n: u64, kept: &mut Vec<u64>) {
        kept.push(n);
    }
}

#[test]
fn bursts_keep_their_order_and_a_node_can_push_to_its_own_door() {
    for workers in [1, 2, 8].map(Threads::new).into_iter().chain([Threads::new(2).batch(500)]) {
        let mut flow = flow::Flow::new(App::default(), flow::State { kept: Vec::new() });
        let doors = flow.doors();
        *flow.nodes().0.lock().unwrap() = Some(doors.clone());
        let pusher = thread::spawn(move || {
            for n in 0..EVENTS {
                (n % 70_000 == 0).then(|| thread::sleep(Duration::from_millis(30)));
                doors.push_send(n).unwrap();
            }
        });
        flow.run_threads(workers).unwrap();
        pusher.join().unwrap();
        assert!(flow.state().kept.iter().copied().eq((0..EVENTS + ECHOES).map(|n| 2 * n)), "{workers:?}");
    }
}
