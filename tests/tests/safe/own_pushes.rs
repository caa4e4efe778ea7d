//! Nodes that push to a door of their own flow neither hang it nor fill the memory.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use dfc_runtime::{Report, RunError, Threads};

mod flow {
    dfc_runtime::include_flow!("safe_echoes");
}

/// More than the doors take from any other thread.
const MANY: u64 = 1500;

/// Each node pushes so many events. Those of `Open` have the `depth`, and `Echo` pushes again until that is zero.
#[derive(Default)]
struct App {
    at_start: u64,
    for_input: u64,
    for_echo: u64,
    depth: u64,
    load: usize,
    doors: OnceLock<flow::Doors>,
    /// `Open` runs it.
    inner: Mutex<Option<Box<Flow>>>,
    echoed: AtomicU64,
    waiting: AtomicU64,
    most_waiting: AtomicU64,
}

impl App {
    fn push(&self, count: u64, depth: u64) {
        for _ in 0..count {
            self.most_waiting.fetch_max(self.waiting.fetch_add(1, Relaxed), Relaxed);
            _ = self.doors.get().unwrap().push_send(depth, vec![0; self.load]);
        }
    }
}

impl flow::Nodes for App {
    fn open(&self) {
        self.inner.lock().unwrap().iter_mut().for_each(|inner| drop(inner.run()));
        self.push(self.at_start, self.depth);
    }

    fn read(&self, input: &mut std::ops::Range<u64>) -> Option<u64> {
        input.next()
    }

    fn fan(&self, _: u64) {
        self.push(self.for_input, 0);
    }

    fn echo(&self, depth: u64, _: &Vec<u8>) {
        self.echoed.fetch_add(1, Relaxed);
        self.waiting.fetch_sub(1, Relaxed);
        (depth > 0).then(|| self.push(self.for_echo, depth - 1));
    }
}

type Flow = flow::Flow<App>;
type Way = fn(&mut Flow) -> Result<Report, RunError>;

const WAYS: [Way; 4] = [
    Flow::run,
    |flow| {
        while flow.step()? {}
        flow.finish()
    },
    |flow| flow.run_threads(Threads::new(1).batch(1)),
    |flow| flow.run_threads(Threads::new(3).batch(8)),
];

fn new(app: App, inputs: u64) -> Flow {
    let mut flow = Flow::new(app, flow::State { input: 0..inputs });
    let doors = flow.doors().weak();
    flow.nodes().doors.get_or_init(|| doors);
    flow
}

#[test]
fn no_node_waits_for_room() {
    for way in WAYS {
        let mut flow = new(App { at_start: MANY, for_input: MANY, for_echo: 2, depth: 1, ..App::default() }, 2);
        way(&mut flow).unwrap();
        assert_eq!(flow.nodes().echoed.load(Relaxed), 3 * MANY + 2 * MANY);
    }
    let mut flow = new(App { for_echo: MANY, ..App::default() }, 0);
    flow.push_send(1, Vec::new());
    flow.finish().unwrap();
    assert_eq!(flow.nodes().echoed.load(Relaxed), MANY + 1);
}

#[test]
fn a_flow_that_a_node_runs_can_push_to_the_outer_doors() {
    let mut outer = new(App::default(), 0);
    let mut inner = Flow::new(App { for_input: MANY, ..App::default() }, flow::State { input: 0..1 });
    inner.nodes().doors.get_or_init(|| outer.doors().weak());
    drop(inner.doors());
    *outer.nodes().inner.lock().unwrap() = Some(Box::new(inner));
    outer.run().unwrap();
    assert_eq!(outer.nodes().echoed.load(Relaxed), MANY);
}

#[test]
fn a_flow_that_a_node_runs_waits_for_the_doors_of_any_other() {
    let (mut outer, mut other) = (new(App::default(), 0), new(App::default(), 0));
    let mut inner = Flow::new(App { for_input: MANY, ..App::default() }, flow::State { input: 0..1 });
    inner.nodes().doors.get_or_init(|| other.doors());
    drop(inner.doors());
    *outer.nodes().inner.lock().unwrap() = Some(Box::new(inner));
    std::thread::scope(|scope| {
        let pusher = scope.spawn(move || outer.run().unwrap());
        std::thread::sleep(std::time::Duration::from_millis(50));
        assert!(!pusher.is_finished(), "its pushes have not waited");
        other.run_threads(1).unwrap();
    });
    assert_eq!(other.nodes().echoed.load(Relaxed), MANY);
}

#[test]
fn the_input_waits_for_what_it_has_pushed() {
    for way in WAYS {
        let mut flow = new(App { for_input: 20, ..App::default() }, 1500);
        way(&mut flow).unwrap();
        assert!(flow.nodes().most_waiting.load(Relaxed) < 10_000, "{:?}", flow.nodes().most_waiting);
    }
}

/// The zeros are never written, so they take no memory.
#[test]
fn pushes_that_multiply_end_the_run() {
    for way in WAYS {
        let app = App { at_start: 1, for_echo: 3, depth: u64::MAX, load: 33 << 20, ..App::default() };
        let error = way(&mut new(app, u64::MAX)).unwrap_err();
        assert!(error.is_incomplete() && error.node() == "Send", "{error}");
        assert!(error.to_string().contains("1 GiB"), "{error}");
    }
}

mod signal {
    use std::sync::OnceLock;

    dfc_runtime::include_flow!("safe_signal_echoes");

    impl Nodes for OnceLock<Doors> {
        fn mark(&self, x: f32) -> f32 {
            self.get().unwrap().push_note().unwrap();
            x
        }
    }

    #[test]
    fn no_node_of_a_signal_path_waits_for_room() {
        static SAMPLES: [f32; 20_000] = [1.0; 20_000];
        for threads in [None].into_iter().chain(crate::thread_settings().map(Some)) {
            let mut flow = Flow::new(OnceLock::new(), State { samples: SAMPLES.iter(), sum: 0.0, notes: 0 });
            let doors = flow.doors().weak();
            flow.nodes().get_or_init(|| doors);
            match threads {
                Some(threads) => flow.run_threads(threads).unwrap(),
                None => flow.run().unwrap(),
            };
            assert_eq!(flow.state().notes, 10_000, "{threads:?}");
        }
    }
}
