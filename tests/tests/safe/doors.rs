use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, mpsc};
use std::thread::{self, ThreadId};

mod flow {
    dfc_runtime::include_flow!("safe_tuned");
}

/// It asks for the gain to be set at number `TUNED_AT`, and ends its input once that has had its effect.
struct App {
    caller: ThreadId,
    on_caller: AtomicU64,
    asks: Mutex<mpsc::Sender<()>>,
    gain: AtomicU64,
}

const TUNED_AT: u64 = 100_000;

impl flow::Nodes for App {
    fn read(&self, input: &mut Range<u64>) -> Option<u64> {
        self.on_caller.fetch_add((thread::current().id() == self.caller).into(), Relaxed);
        if input.start == TUNED_AT {
            self.asks.lock().unwrap().send(()).unwrap();
        }
        input.next().filter(|_| self.gain.load(Relaxed) == 0)
    }

    fn mix(&self, _: u64, gain: &mut u64) -> u64 {
        self.gain.store(*gain, Relaxed);
        *gain
    }

    fn write(&self, x: u64, last: &mut u64) {
        *last = x;
    }

    fn tune(&self, to: u64, gain: &mut u64) {
        *gain = to;
    }
}

#[test]
fn an_idle_handle_does_not_keep_a_cheap_flow_from_running_on_one_thread() {
    let (asks, asked) = mpsc::channel();
    let app = App { caller: thread::current().id(), on_caller: 0.into(), asks: asks.into(), gain: 0.into() };
    let mut flow = flow::Flow::new(app, flow::State { input: 0..u64::MAX, gain: 0, last: 0 });
    let doors = flow.doors();
    thread::scope(|scope| {
        scope.spawn(move || {
            asked.recv().unwrap();
            doors.push_tune(7).unwrap();
            // The source has ended by then, and the run still waits at the door.
            thread::sleep(std::time::Duration::from_millis(300));
            doors.push_tune(9).unwrap();
        });
        // One worker never pays, so the choice does not depend on how fast this machine is.
        flow.run_threads(1).unwrap();
    });
    assert!(flow.state().last > 0 && flow.state().gain == 9);
    assert!(flow.nodes().on_caller.load(Relaxed) > TUNED_AT);
}
