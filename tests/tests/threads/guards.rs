use std::sync::Mutex;

use dfc_runtime::{Error, GuardMap, Threads};

use crate::{Level, settings};

mod bank {
    dfc_runtime::include_flow!("bank_threads");
}

#[derive(Default)]
struct Bank {
    panics_at: Option<usize>,
    refunds: Mutex<Vec<usize>>,
}

fn pay(from: &mut Option<i64>, to: &mut Option<i64>, cents: i64) {
    *from.get_or_insert(0) -= cents;
    std::thread::yield_now();
    *to.get_or_insert(0) += cents;
}

impl bank::Nodes for Bank {
    fn order(&self, orders: &mut std::vec::IntoIter<(u64, u64)>) -> Option<bank::OrderOut> {
        orders.next().map(|(from, to)| bank::OrderOut { number: orders.len(), from, to })
    }

    fn transfer(&self, number: usize, _: u64, _: u64, a: &mut Option<i64>, b: &mut Option<i64>, tellers: &mut u64) {
        assert_ne!(Some(number), self.panics_at);
        pay(a, b, i64::try_from(number).unwrap());
        *tellers += 1;
    }

    fn audit(&self, _: usize, _: u64, _: Option<&u64>, account: Option<&i64>) {
        assert!(account.is_some());
    }

    fn fee(&self, _: u64, a: &mut Option<i64>, bank: &mut Option<i64>, fees: &mut u64) -> Result<(), Error> {
        pay(a, bank, 3);
        *fees += 1;
        Ok(())
    }

    fn refund(&self, number: usize, _: u64, bank: &mut Option<i64>, a: &mut Option<i64>) -> Result<(), Error> {
        pay(bank, a, 1);
        self.refunds.lock().unwrap().push(number);
        Ok(())
    }

    fn leave(&self, number: usize, left: &mut Vec<usize>) {
        left.push(number);
    }
}

fn open(bank: Bank) -> bank::Flow<Bank> {
    let mut rng = fastrand::Rng::with_seed(7);
    let orders: Vec<(u64, u64)> = (0..1500).map(|_| (rng.u64(..5), rng.u64(..5))).collect();
    let (accounts, aliases) = ((0..5).map(|id| (id, 100)).collect(), [(1, 2), (3, 0)].into_iter().collect());
    bank::Flow::new(
        bank,
        bank::State { accounts, aliases, tellers: vec![0; 2], orders: orders.into_iter(), fees: 0, left: Vec::new() },
    )
}

#[test]
fn random_transfers_neither_hang_nor_lose_money() {
    let mut sequential = open(Bank::default());
    let (to_oneself, expected) = (sequential.run().unwrap_err(), sequential.into_state());
    assert!(to_oneself.count() > 200 && expected.accounts.iter().map(|(_, cents)| cents).sum::<i64>() == 500);
    for threads in settings().chain([Threads::new(8).batch(50).detached(1)]) {
        let mut flow = open(Bank::default());
        assert_eq!(flow.run_threads(threads).unwrap_err().report(), to_oneself.report());
        let state = flow.state();
        assert!(state.accounts.iter().eq(&expected.accounts) && state.left == expected.left);
        assert_eq!((state.tellers.len(), state.tellers.iter().sum::<u64>()), (2, expected.fees));
        // Every refund takes one key, so they keep their order though they are detached.
        assert_eq!(*flow.nodes().refunds.lock().unwrap(), expected.left);
    }
}

#[test]
fn a_node_that_panics_releases_its_guards() {
    for threads in settings() {
        let mut flow = open(Bank { panics_at: Some(1300), ..Bank::default() });
        assert!(flow.run_threads(threads).unwrap_err().to_string().starts_with("node Transfer panicked"));
        let state = flow.into_state();
        assert_eq!((state.accounts.iter().map(|(_, cents)| cents).sum::<i64>(), state.tellers.len()), (500, 2));
    }
}

mod keys {
    dfc_runtime::include_flow!("keys_threads");
}

/// What a firing does, given its number, and the value that it reads or writes.
struct Touch<F>(F);

impl<F: Fn(u64, u32)> keys::Nodes for Touch<F> {
    fn next(&self, steps: &mut std::vec::IntoIter<(u32, bool)>) -> Option<keys::NextOut> {
        steps.next().map(|(key, writes)| keys::NextOut { number: steps.len() as u64, key, writes })
    }

    fn touch(&self, number: u64, _: u32, _: bool, writer: Option<&mut Option<u32>>, reader: Option<Option<&u32>>) {
        let written = writer.map(|slot| *slot.insert(slot.unwrap_or(0) + 1));
        (self.0)(number, written.or(reader.flatten().copied()).unwrap_or(0));
    }

    fn leave(&self, number: u64, left: &mut Vec<u64>) {
        left.push(number);
    }
}

/// The steps are numbered down to 0.
fn run(steps: &[(u32, bool)], threads: Threads, touch: impl Fn(u64, u32) + Sync) {
    let steps = Vec::from(steps).into_iter();
    let count = steps.len() as u64;
    let mut flow = keys::Flow::new(Touch(touch), keys::State { slots: GuardMap::new(), steps, left: Vec::new() });
    flow.run_threads(threads).unwrap();
    assert!(flow.into_state().left.into_iter().eq((0..count).rev()));
}

#[test]
fn readers_overlap_and_a_writer_goes_before_later_readers() {
    for batch in [1, 2, 100] {
        let inside = Level::default();
        let steps = [(1, true), (1, false), (1, false), (1, true), (1, false)];
        run(&steps, Threads::new(2).batch(batch), |number, value| {
            assert_eq!(value, if number < 2 { 2 } else { 1 });
            if matches!(number, 2 | 3) {
                inside.raise();
                inside.wait_for(2);
            }
        });
    }
}

#[test]
fn a_busy_key_holds_up_no_other() {
    let steps: Vec<(u32, bool)> = [(1, true); 20].into_iter().chain([(2, true)]).collect();
    for threads in [Threads::new(2), Threads::new(2).batch(1), Threads::new(2).batch(4), Threads::new(2).batch(100)] {
        let other = Level::default();
        run(&steps, threads, |number, _| match number {
            0 => _ = other.raise(),
            _ => other.wait_for(1),
        });
    }
}

mod retries {
    dfc_runtime::include_flow!("retries_threads");
}

#[derive(Default)]
struct Flaky(Level, Mutex<Vec<u64>>);

impl retries::Nodes for Flaky {
    fn next(&self, jobs: &mut std::ops::Range<u64>) -> Option<u64> {
        jobs.next()
    }

    /// Each job fails twice, and then waits until all are at their third try.
    fn fetch(&self, job: u64) -> Result<(), Error> {
        let mut tries = self.1.lock().unwrap();
        tries.push(job);
        if tries.iter().filter(|&&own| own == job).count() < 3 {
            return Err("later".into());
        }
        drop(tries);
        self.0.raise();
        self.0.wait_for(10);
        Ok(())
    }

    fn count(&self, _: u64, tries: &mut Option<u32>) {
        *tries.get_or_insert(0) += 1;
    }

    fn done(&self, job: u64, done: &mut Vec<u64>) {
        done.push(job);
    }
}

#[test]
fn a_loop_with_a_detached_node_runs_on_its_thread() {
    for threads in settings() {
        let mut flow = retries::Flow::new(
            Flaky::default(),
            retries::State { tries: GuardMap::new(), jobs: 0..10, done: Vec::new() },
        );
        assert_eq!(flow.run_threads(threads).unwrap().failures("Fetch"), 20);
        let state = flow.into_state();
        assert!(state.done.len() == 10 && state.tries.into_iter().eq((0..10).map(|job| (job, 2))));
    }
}
