use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use dfc_runtime::{Cluster, Error, Region, Report, RunError, Shard, Stop};

mod flow {
    dfc_runtime::include_flow!("spread_threads");
}

#[derive(Default)]
struct App<'t> {
    size: u64,
    /// Each acts at the number that it names.
    read_fails: Option<u64>,
    store_fails: Option<u64>,
    panics: Option<u64>,
    stops: Option<(u64, Stop)>,
    amount: Option<fn(u64) -> u64>,
    /// What has been drawn and not yet stored, and the most that that has been. Storing is slow if it is set.
    backlog: Option<&'t [AtomicU64; 2]>,
}

impl flow::Nodes for App<'_> {
    fn open(&self, numbers: &mut Range<u64>) {
        *numbers = 0..self.size;
    }

    fn next(&self, shard: Shard, numbers: &mut Range<u64>) -> std::io::Result<Option<u64>> {
        let number = numbers.find(|&number| shard.owns(usize::try_from(number).unwrap()));
        self.stops.iter().filter(|(at, _)| Some(*at) == number).for_each(|(_, stop)| stop.stop());
        if number.is_some() && number == self.read_fails { Err(std::io::Error::other("worn out")) } else { Ok(number) }
    }

    fn answer(&self, answers: &mut Range<u64>) -> Option<flow::AnswerOut> {
        answers.next().map(|id| flow::AnswerOut { id, answer: format!("answer {id}") })
    }

    fn draw(&self, id: u64) -> Result<flow::DrawOut, Error> {
        if id % 50 == 3 {
            return Err(format!("no {id}").into());
        }
        let (mut parcel, mut tree) = (flow::Parcel { samples: [0.5; 64], peaks: <_>::default() }, Region::new());
        (0..id % 5).try_for_each(|_| parcel.peaks.push(id.to_le_bytes()[0]))?;
        let (gone, root) = (tree.insert(0)?, tree.insert(id)?);
        tree.remove(gone)?;
        tree.set_root(Some(root))?;
        let padding =
            self.backlog.map(|[now, most]| most.fetch_max(now.fetch_add(1, Relaxed), Relaxed)).map_or(0, |_| 10_000);
        let name = format!("name {}{}", id % 11, " ".repeat(padding));
        Ok(flow::DrawOut { id, name, amount: self.amount.map_or(id * 3, |amount| amount(id)), parcel, tree })
    }

    fn reject(&self, number: u64, error: Error, lines: &mut Vec<String>) {
        lines.push(format!("rejected {number}: {error}"));
    }

    fn r#match(&self, id: u64, answer: &str, parcel: flow::Parcel, tree: Region<u64>) -> String {
        let root = tree.root().map(|root| tree.get(root));
        format!(
            "matched {id}: {answer}, {:?} of {}, {}, {root:?} of {}",
            parcel.peaks,
            parcel.peaks.capacity(),
            parcel.samples[63],
            tree.len()
        )
    }

    fn store(&self, _: &str, id: u64, stored: &mut Vec<u64>) -> Result<(), u64> {
        assert!(Some(id) != self.panics, "bad luck");
        if let Some([now, _]) = self.backlog {
            std::thread::sleep(std::time::Duration::from_micros(100));
            now.fetch_sub(1, Relaxed);
        }
        stored.push(id);
        if Some(id) == self.store_fails { Err(id) } else { Ok(()) }
    }

    fn tally(&self, stored: &mut Vec<u64>) -> String {
        format!("final: {} add up to {}", stored.len(), stored.iter().sum::<u64>())
    }

    fn total(&self, name: String, n: u64, total: u64) -> String {
        format!("final: {} has {n} with {total}", name.trim())
    }

    fn closed(&self, class: u64, n: u64) -> String {
        format!("closed {class} at {n}")
    }

    fn print(&self, line: String, lines: &mut Vec<String>, count: &mut Option<u64>) {
        *count.get_or_insert(0) += 1;
        lines.push(line);
    }
}

fn run(app: App<'_>, cluster: Option<&Cluster>) -> (Result<Report, RunError>, flow::State) {
    let (stop, (lines, stored, seen)) = (app.stops.clone(), Default::default());
    let mut flow = flow::Flow::new(app, flow::State { numbers: 0..0, answers: 900..1100, lines, stored, seen });
    stop.into_iter().for_each(|(_, stop)| flow.set_stop(stop));
    let outcome = match cluster {
        Some(cluster) => flow.run_cluster(cluster),
        None => flow.run(),
    };
    (outcome, flow.into_state())
}

fn on_three<'t>(app: impl Fn() -> App<'t> + Sync) -> Vec<(Result<Report, RunError>, flow::State)> {
    crate::on_cluster(3, |cluster| run(app(), Some(&cluster)))
}

fn finals(state: &flow::State) -> Vec<&String> {
    state.lines.iter().filter(|line| line.starts_with("final")).collect()
}

#[test]
fn a_cluster_gives_the_sequential_lines_and_one_report() {
    let app = || App { size: 1000, ..App::default() };
    let (report, mut expected) = run(app(), None);
    assert_eq!(report.as_ref().unwrap().failures("Draw"), 20);
    for count in [1, 2, 3] {
        let mut outcomes = crate::on_cluster(count, |cluster| run(app(), Some(&cluster)));
        assert!(outcomes.iter().all(|(own, _)| own.as_ref().unwrap() == report.as_ref().unwrap()));
        assert!(outcomes[1..].iter().all(|(_, state)| state.lines.is_empty() && state.seen.is_empty()));
        let home = &mut outcomes[0].1;
        assert_eq!(finals(home), finals(&run(app(), None).1));
        [&mut home.lines, &mut expected.lines].into_iter().for_each(|lines| lines.sort());
        assert_eq!(home.lines, expected.lines);
        // Each shard's events are in order.
        let mut shards = outcomes.iter().flat_map(|(_, state)| &state.stored).flat_map(|ids| {
            (0..count as u64).map(move |shard| ids.iter().filter(move |&&id| id % count as u64 == shard))
        });
        assert!(shards.all(Iterator::is_sorted));
    }
}

#[test]
fn every_process_learns_of_a_failure_with_no_handler() {
    for (outcome, _) in on_three(|| App { size: 100, store_fails: Some(41), ..App::default() }) {
        let error = outcome.unwrap_err();
        assert_eq!(
            (error.to_string().as_str(), error.is_incomplete()),
            ("node Store failed 1 time with no handler: 41", false)
        );
    }
}

/// With these amounts, every order of the events gives the same sums and the same number of failures.
#[test]
fn an_event_that_overflows_a_sum_fails_alone() {
    let amounts: [fn(u64) -> u64; 3] =
        [|_| u64::MAX / 5, |id| if id / 22 == 20 { u64::MAX / 2 + 1 } else { 1 }, |id| (u64::MAX / 30) * (id % 2)];
    for amount in amounts {
        let app = || App { size: 1000, amount: Some(amount), ..App::default() };
        let (expected, state) = run(app(), None);
        let sums = |state| finals(state).split_off(4);
        let outcomes = on_three(app);
        assert_eq!(sums(&outcomes[0].1), sums(&state));
        for (outcome, _) in &outcomes {
            assert_eq!(format!("{outcome:?}"), format!("{expected:?}"));
        }
    }
}

#[test]
fn no_final_node_fires_after_a_shard_fails_or_a_node_panics() {
    let apps: [(fn() -> App<'static>, _); 2] = [
        (
            || App { size: 100, read_fails: Some(41), ..App::default() },
            "source Next failed with no handler and stopped: worn out",
        ),
        (|| App { size: u64::MAX, panics: Some(41), ..App::default() }, "node Store panicked: bad luck"),
    ];
    for (app, message) in apps {
        for (outcome, state) in on_three(app) {
            let error = outcome.unwrap_err();
            assert!(
                error.to_string().contains(message) && error.is_incomplete() && finals(&state).is_empty(),
                "{error}"
            );
        }
    }
}

#[test]
fn a_stop_in_one_process_ends_the_sources_of_all() {
    let outcomes = on_three(|| App { size: u64::MAX, stops: Some((302, Stop::new())), ..App::default() });
    assert!(outcomes.iter().all(|(outcome, _)| outcome.as_ref().unwrap().is_stopped()));
    assert_eq!(finals(&outcomes[0].1).len(), 4 + 11);
}

/// 80 MB go to partitions that are slower than their sources.
#[test]
#[ignore = "slow"]
fn sources_wait_for_a_slow_partition() {
    let backlog = Default::default();
    let outcomes = crate::on_cluster(2, |cluster| {
        run(App { size: 8000, backlog: Some(&backlog), ..App::default() }, Some(&cluster))
    });
    assert!(outcomes.iter().all(|(outcome, _)| outcome.is_ok()));
    let [left, most] = backlog.map(AtomicU64::into_inner);
    assert!(left == 0 && most < 1000, "{most}");
}

#[test]
fn only_processes_with_one_flow_and_one_list_work_together() {
    let ports = dfc_tests::free_ports(3);
    let cluster = |hosts, index| Cluster::new(&ports[..hosts], index).secret("test");
    let pair = |other: &(dyn Fn() -> Result<Report, RunError> + Sync)| {
        std::thread::scope(|scope| {
            let other = scope.spawn(other);
            [run(App::default(), Some(&cluster(2, 0))).0, other.join().unwrap()].map(|it| it.unwrap_err().to_string())
        })
    };
    let errors = pair(&|| dfc_tests::job::new(10, |_, _| ()).run_cluster(&cluster(2, 1)));
    assert!(errors.iter().all(|error| error.contains("runs another flow")), "{errors:?}");
    let errors = pair(&|| run(App::default(), Some(&cluster(3, 1))).0);
    assert!(errors.iter().all(|error| error.contains("has another list of hosts")), "{errors:?}");
}

/// The address is one that is set aside for documentation, and the refusal comes before any socket.
#[test]
fn a_host_other_than_loopback_needs_a_secret() {
    let error = run(App::default(), Some(&Cluster::new(["192.0.2.1:2101", "2102"], 0))).0.unwrap_err();
    assert!(error.to_string().ends_with("is not a loopback address, so the cluster needs a secret"), "{error}");
}
