use std::sync::Arc;
use std::thread;

use dfc_runtime::{Closed, Splay, Stop, Threads};

use crate::{Level, settings};

mod flow {
    dfc_runtime::include_flow!("inputs_threads");
}

type Source = Box<dyn Fn(&App) -> Option<u64> + Sync>;

/// `Burst` gives each number `burst` times.
struct App {
    sources: [Source; 2],
    burst: u64,
    given: Level,
    taken: Arc<Level>,
    on_take: Box<dyn Fn(&App) + Sync>,
}

impl Default for App {
    fn default() -> Self {
        let (given, taken) = Default::default();
        Self { sources: [Box::new(|_| None), Box::new(|_| None)], burst: 1, given, taken, on_take: Box::new(|_| {}) }
    }
}

impl flow::Nodes for App {
    fn left(&self) -> Option<u64> {
        self.sources[0](self)
    }

    fn right(&self) -> Option<u64> {
        self.sources[1](self)
    }

    fn parse(&self, text: &str, n: u64) -> u64 {
        text.parse::<u64>().unwrap() + n
    }

    fn burst(&self, n: u64, out: &mut impl Splay<u64>) {
        out.extend((0..self.burst).map(|_| self.given.raise()).map(|_| n));
    }

    fn take(&self, n: u64, taken: &mut Vec<u64>) {
        taken.push(n);
        self.taken.raise();
        (self.on_take)(self);
    }

    fn end(&self, has_ended: &mut bool) {
        *has_ended = true;
    }
}

fn flow(app: App) -> flow::Flow<App> {
    flow::Flow::new(app, flow::State { taken: Vec::new(), has_ended: false })
}

/// Gives `first`, `first + 2` and so on, each once all smaller numbers have been taken.
fn taking_turns(first: u64) -> Source {
    let fired = Level::default();
    Box::new(move |app| {
        let next = Some(first + 2 * (fired.raise() - 1)).filter(|&next| next < 20)?;
        app.taken.wait_for(next);
        Some(next)
    })
}

#[test]
fn a_blocked_source_holds_back_neither_its_own_events_nor_another_source() {
    for threads in settings().chain([Threads::new(2).batch(1000)]) {
        let mut flow = flow(App { sources: [taking_turns(0), taking_turns(1)], ..App::default() });
        flow.run_threads(threads).unwrap();
        assert!(flow.state().taken.iter().copied().eq(0..20));
    }
}

#[test]
fn an_endless_source_waits_for_the_sink_and_a_stop_loses_nothing() {
    for workers in [1, 2, 8] {
        let (stop, fired) = (Stop::new(), Arc::new(Level::default()));
        let (stopper, counter, seen) = (stop.clone(), fired.clone(), fired.clone());
        let on_take = Box::new(move |app: &App| {
            assert!(seen.get() <= app.taken.get() + 4 * (workers + 2));
            thread::yield_now();
            if app.taken.get() == 2000 {
                stopper.stop();
            }
        });
        let mut flow = flow(App {
            sources: [Box::new(move |_| Some(counter.raise())), Box::new(|_| None)],
            on_take,
            ..App::default()
        });
        flow.set_stop(stop);
        flow.run_threads(Threads::new(workers.try_into().unwrap()).batch(4)).unwrap();
        assert!(flow.state().has_ended && flow.state().taken.iter().copied().eq(1..=fired.get()));
    }
}

#[test]
fn a_long_splay_does_not_pile_up_when_its_batch_is_shared() {
    let fired = Level::default();
    let sources: [Source; 2] = [Box::new(move |_| Some(fired.raise()).filter(|&n| n <= 4)), Box::new(|_| None)];
    let on_take = Box::new(|app: &App| assert!(app.given.get() < app.taken.get() + 200));
    let mut flow = flow(App { sources, burst: 5000, on_take, ..App::default() });
    flow.run_threads(Threads::new(2).batch(8)).unwrap();
    assert!(flow.state().taken.iter().copied().eq((1..=4).flat_map(|n| vec![n; 5000])));
}

#[test]
fn each_handle_keeps_its_order_and_the_run_ends_with_the_last() {
    for threads in settings() {
        let mut flow = flow(App::default());
        let doors = flow.doors();
        thread::scope(|scope| {
            for (first, doors) in [(0, doors.clone()), (10_000, doors)] {
                scope.spawn(move || (0..1500).for_each(|n| doors.push_note(n.to_string(), first).unwrap()));
            }
            flow.run_threads(threads).unwrap();
        });
        let (low, high): (Vec<u64>, Vec<u64>) = flow.state().taken.iter().partition(|&&n| n < 10_000);
        assert!(low.into_iter().eq(0..1500) && high.into_iter().eq(10_000..11_500));
        assert_eq!(flow.doors().push_note("1", 0), Err(Closed));
    }
}

#[test]
fn a_stop_closes_the_doors_after_every_event_that_they_took() {
    for threads in settings() {
        let (mut flow, stop) = (flow(App::default()), Stop::new());
        flow.set_stop(stop.clone());
        let (doors, taken) = (flow.doors(), flow.nodes().taken.clone());
        let pusher = thread::spawn(move || (0..u64::MAX).take_while(|&n| doors.push_note("0", n).is_ok()).count());
        let stopper = thread::spawn(move || {
            taken.wait_for(100);
            stop.stop();
        });
        flow.run_threads(threads).unwrap();
        stopper.join().unwrap();
        assert!(flow.state().has_ended && flow.state().taken.iter().copied().eq((0..).take(pusher.join().unwrap())));
    }
}

#[test]
fn a_sequential_run_fires_what_a_handle_has_sent() {
    let mut flow = flow(App::default());
    flow.doors().push_note("40", 2).unwrap();
    flow.run().unwrap();
    assert_eq!(flow.state().taken, [42]);
}

#[test]
fn a_panic_wakes_a_source_through_its_stop() {
    for threads in settings() {
        let (stop, woken, fired) = (Stop::new(), Arc::new(Level::default()), Level::default());
        let waker = woken.clone();
        stop.on_stop(move || _ = waker.raise());
        let source: Source = Box::new(move |_| {
            (fired.raise() == 1).then_some(1).or_else(|| {
                woken.wait_for(1);
                None
            })
        });
        let mut flow = flow(App {
            sources: [source, Box::new(|_| None)],
            on_take: Box::new(|_| panic!("on purpose")),
            ..App::default()
        });
        flow.set_stop(stop);
        assert_eq!(flow.run_threads(threads).unwrap_err().node(), "Take");
    }
}
