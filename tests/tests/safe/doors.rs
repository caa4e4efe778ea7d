use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, mpsc};
use std::thread::{self, ThreadId};
use std::time::Duration;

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
            thread::sleep(Duration::from_millis(300));
            doors.push_tune(9).unwrap();
        });
        // One worker never pays, so the choice does not depend on how fast this machine is.
        flow.run_threads(1).unwrap();
    });
    assert!(flow.state().last > 0 && flow.state().gain == 9);
    assert!(flow.nodes().on_caller.load(Relaxed) > TUNED_AT);
}

mod side {
    dfc_runtime::include_flow!("safe_side_door");
}

/// Its source pushes to the door at each of `pushes_at`. After the last, it blocks until that event has been through.
struct Pusher {
    caller: ThreadId,
    on_caller: AtomicU64,
    doors: Mutex<Option<side::Doors>>,
    pushes_at: [u64; 2],
    seen: AtomicU64,
}

impl side::Nodes for Pusher {
    fn read(&self, input: &mut Range<u64>) -> Option<u64> {
        self.on_caller.fetch_add((thread::current().id() == self.caller).into(), Relaxed);
        let number = input.next()?;
        if self.pushes_at.contains(&number) {
            self.doors.lock().unwrap().as_ref()?.push_extra(1).unwrap();
        }
        if number == self.pushes_at[1] {
            let waits = (0..30_000).take_while(|_| self.seen.load(Relaxed) < 2);
            assert!(waits.inspect(|_| thread::sleep(Duration::from_millis(1))).count() < 30_000, "the push waits");
            self.doors.lock().unwrap().take();
        }
        Some(0)
    }

    fn sum(&self, x: u64, sum: &mut u64) {
        *sum += x;
        self.seen.store(*sum, Relaxed);
    }
}

#[test]
fn a_push_to_a_door_beside_the_source_never_waits_for_it() {
    for pushes_at in [[5, 6], [2000, 9000], [200_000, 200_001]] {
        let (on_caller, doors, seen) = Default::default();
        let pusher = Pusher { caller: thread::current().id(), on_caller, doors, pushes_at, seen };
        let mut flow = side::Flow::new(pusher, side::State { input: 0..pushes_at[1] + 10, sum: 0 });
        let doors = flow.doors();
        *flow.nodes().doors.lock().unwrap() = Some(doors);
        flow.run_threads(2).unwrap();
        assert_eq!(flow.state().sum, 2);
        assert!(pushes_at[0] > 100_000 || flow.nodes().on_caller.load(Relaxed) == 0);
    }
}
