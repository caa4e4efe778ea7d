//! Sources that block or never end. A test here fails by waiting in vain, so none depends on speed.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use dfc_runtime::{Cluster, Error, Report, RunError, Shard, Stop};

mod flow {
    dfc_runtime::include_flow!("relay_threads");
}

/// `Check` fails for a partition with this count.
const REFUSED: u64 = u64::MAX;

type Read<'t> = &'t (dyn Fn(u64, Shard) -> Result<Option<u64>, Error> + Sync);

struct App<'t> {
    /// It gets the number of its firing.
    read: Read<'t>,
    firings: AtomicU64,
    has_closed: AtomicBool,
    shown: &'t Counter,
    panics_at: Option<u64>,
    on_pass: &'t (dyn Fn() + Sync),
}

#[derive(Default)]
struct Counter(Mutex<u64>, Condvar);

impl Counter {
    fn add(&self) {
        *self.0.lock().unwrap() += 1;
        self.1.notify_all();
    }

    fn wait_for(&self, count: u64) {
        let waited = self.1.wait_timeout_while(self.0.lock().unwrap(), Duration::from_secs(30), |now| *now < count);
        let now = *waited.unwrap().0;
        assert!(now >= count, "only {now} of {count} came");
    }
}

impl flow::Nodes for App<'_> {
    fn read(&self, shard: Shard) -> Result<Option<u64>, Error> {
        (self.read)(self.firings.fetch_add(1, Relaxed), shard)
    }

    fn pass(&self, number: u64, passed: &mut u64) {
        assert!(Some(number) != self.panics_at, "bad luck");
        (self.on_pass)();
        *passed += 1;
    }

    fn check(&self, passed: &mut u64) -> Result<(), Error> {
        if *passed == REFUSED { Err("refused".into()) } else { Ok(()) }
    }

    fn close(&self) {
        self.has_closed.store(true, Relaxed);
    }

    fn show(&self, _: u64) {
        self.shown.add();
    }
}

fn new<'t>(shown: &'t Counter, panics_at: Option<u64>, read: Read<'t>) -> flow::Flow<App<'t>> {
    flow::Flow::new(
        App { read, firings: 0.into(), has_closed: false.into(), shown, panics_at, on_pass: &|| () },
        flow::State { passed: [0; 4] },
    )
}

/// Runs two processes. Each has a `Stop` of its own, and `read` gets that and a counter that the `Stop` adds to.
fn with_stops(
    panics_at: Option<u64>,
    read: impl Fn(u64, Shard, &Stop, &Counter) -> Result<Option<u64>, Error> + Sync,
) -> Vec<Result<Report, RunError>> {
    crate::on_cluster(2, |cluster| {
        let (stop, shown, stopped) = (Stop::new(), Counter::default(), std::sync::Arc::new(Counter::default()));
        let waker = stopped.clone();
        stop.on_stop(move || waker.add());
        let read = |firing, shard| read(firing, shard, &stop, &stopped);
        let mut flow = new(&shown, panics_at, &read);
        flow.set_stop(stop.clone());
        let outcome = flow.run_cluster(&cluster);
        assert!(stop.is_stopped());
        outcome
    })
}

/// After a backlog, the source gives each event only when all earlier ones have been through both hops.
#[test]
fn events_go_on_while_the_source_that_gave_them_blocks() {
    for (count, reader) in [(1, 0), (2, 0), (3, 1)] {
        let shown = Counter::default();
        let read = |firing, shard: Shard| {
            if shard.index != reader || firing >= 50_000 {
                shown.wait_for(if shard.index == reader { firing } else { 50_010 });
            }
            Ok((shard.index == reader && firing < 50_010).then_some(firing))
        };
        crate::on_cluster(count, |cluster| new(&shown, None, &read).run_cluster(&cluster).unwrap());
        assert_eq!(*shown.0.lock().unwrap(), 50_010);
    }
}

#[test]
fn a_watch_sees_the_events_of_a_source_that_blocks() {
    let (shown, seen) = (Counter::default(), Counter::default());
    let read = |firing, _| {
        (firing == 100).then(|| seen.wait_for(1));
        Ok((firing < 100).then_some(firing))
    };
    let mut flow = new(&shown, None, &read);
    let watch = flow.watch_counts();
    std::thread::scope(|scope| {
        let run = scope.spawn(move || flow.run_cluster(&Cluster::new(dfc_tests::free_ports(1), 0)).unwrap());
        while watch.read().to_vec().iter().map(|(_, values)| values.n).sum::<u64>() < 100 && !run.is_finished() {
            std::thread::sleep(Duration::from_millis(1));
        }
        seen.add();
    });
}

#[test]
fn a_blocked_source_is_not_taken_for_a_suspended_process() {
    let shown = Counter::default();
    let read = |firing, shard: Shard| {
        std::thread::sleep(Duration::from_secs(if (firing, shard.index) == (0, 1) { 3 } else { 0 }));
        Ok((firing == 0).then_some(7))
    };
    let run = |cluster: Cluster| new(&shown, None, &read).run_cluster(&cluster.timeout(Duration::from_secs(2)));
    assert!(crate::on_cluster(2, run).into_iter().all(|outcome| !outcome.unwrap().is_stopped()));
    assert_eq!(*shown.0.lock().unwrap(), 2);
}

#[test]
fn a_stop_in_one_process_wakes_the_source_of_another_and_both_report_it() {
    for stopper in [0, 1] {
        let outcomes = with_stops(None, |firing, shard, stop, stopped| {
            if shard.index != stopper {
                stopped.wait_for(1);
                return Ok(None);
            }
            (firing == 1000).then(|| stop.stop());
            Ok(Some(firing))
        });
        for report in outcomes.into_iter().map(Result::unwrap) {
            assert!(report.is_stopped() && report.to_string().contains("stopped"), "{report}");
        }
    }
}

/// The `Stop` comes once events have been shown, which they must be while the slow node still has others to pass.
#[test]
fn sources_read_little_ahead_of_a_slow_node() {
    let (shown, stop) = (Counter::default(), Stop::new());
    let on_pass = || {
        std::thread::sleep(Duration::from_millis(20));
        (*shown.0.lock().unwrap() >= 30).then(|| stop.stop());
    };
    let firings = crate::on_cluster(2, |cluster| {
        let read = |firing, _| Ok(Some(firing).filter(|&firing| firing < 1000));
        let app = App {
            read: &read,
            firings: 0.into(),
            has_closed: false.into(),
            shown: &shown,
            panics_at: None,
            on_pass: &on_pass,
        };
        let mut flow = flow::Flow::new(app, flow::State { passed: [0; 4] });
        flow.set_stop(stop.clone());
        assert!(flow.run_cluster(&cluster).unwrap().is_stopped());
        flow.nodes().firings.load(Relaxed)
    });
    let read: u64 = firings.iter().sum();
    assert!(read < 300 && read == *shown.0.lock().unwrap(), "{firings:?}");
}

#[test]
fn an_abort_in_one_process_makes_the_run_of_all_incomplete() {
    let outcomes = with_stops(None, |firing, shard, stop, _| {
        ((firing, shard.index) == (1000, 1)).then(|| stop.abort());
        Ok(Some(firing))
    });
    for error in outcomes.into_iter().map(Result::unwrap_err) {
        assert!(error.is_incomplete() && error.report().is_stopped(), "{error}");
    }
}

/// Only the listener wakes the source of process 0, so the run cannot return first.
#[test]
fn a_process_whose_source_blocks_announces_that_the_job_has_failed() {
    let outcomes = crate::on_cluster(2, |cluster| {
        let (shown, heard) = (Counter::default(), std::sync::Arc::new(Counter::default()));
        let read = |_, shard: Shard| {
            assert!(shard.index == 0, "bad luck");
            heard.wait_for(1);
            Ok(None)
        };
        let (mut flow, listener) = (new(&shown, None, &read), heard.clone());
        flow.on_failure(move |_, error| _ = error.to_string().contains("bad luck").then(|| listener.add()));
        flow.run_cluster(&cluster).unwrap_err().to_string()
    });
    assert!(outcomes.iter().all(|error| error.ends_with("node Read panicked: bad luck")), "{outcomes:?}");
}

#[test]
fn a_final_node_that_ends_the_run_in_one_process_keeps_later_ones_from_firing_in_another() {
    let shown = Counter::default();
    for passed in [0, REFUSED] {
        let outcomes = crate::on_cluster(2, |cluster| {
            let mut flow = new(&shown, None, &|_, _| Ok(None));
            flow.state_mut().passed[1] = passed;
            (flow.run_cluster(&cluster).is_ok(), flow.nodes().has_closed.load(Relaxed))
        });
        assert_eq!(outcomes, [(passed == 0, passed == 0), (passed == 0, false)]);
    }
}

#[test]
fn a_source_that_fails_ends_the_endless_source_of_another_process() {
    let shown = Counter::default();
    let read = |firing, shard: Shard| if shard.index == 1 { Err("worn out".into()) } else { Ok(Some(firing)) };
    for error in crate::on_cluster(2, |cluster| new(&shown, None, &read).run_cluster(&cluster).unwrap_err()) {
        assert!(error.is_incomplete() && error.to_string().ends_with("worn out"), "{error}");
    }
}

#[test]
fn a_panic_while_every_source_blocks_ends_the_job() {
    let outcomes = with_stops(Some(3), |firing, _, _, stopped| {
        (firing == 5).then(|| stopped.wait_for(1));
        Ok((firing < 5).then_some(firing))
    });
    for error in outcomes.into_iter().map(Result::unwrap_err) {
        assert!(error.to_string().contains("node Pass panicked: bad luck"), "{error}");
    }
}

#[test]
fn a_process_of_another_job_is_turned_away_and_the_job_goes_on() {
    let (ports, shown) = (dfc_tests::free_ports(2), Counter::default());
    let run = |job, index| {
        let cluster = Cluster::new(&ports, index).secret("test").job(job);
        new(&shown, None, &|firing, _| Ok((firing < 10).then_some(firing))).run_cluster(&cluster)
    };
    std::thread::scope(|scope| {
        scope.spawn(|| run("monday", 0).unwrap());
        assert!(run("tuesday", 1).unwrap_err().to_string().ends_with("process 0 belongs to another job"));
        run("monday", 1).unwrap();
    });
    assert_eq!(*shown.0.lock().unwrap(), 20);
}
