use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use dfc_runtime::Splay;

use crate::{Executor, executors};

mod flow {
    dfc_runtime::include_flow!("safe_uneven_join");
}

#[derive(Default)]
struct App {
    /// The source that now and then takes a while.
    slow: &'static str,
    /// Whether every hundredth order is never paid.
    has_gaps: bool,
    /// Whether only every hundredth order is paid.
    is_sparse: bool,
    /// How many orders there have to be before the first payment.
    backlog: u64,
    orders: AtomicU64,
}

impl App {
    fn next(&self, node: &str, ids: &mut Range<u64>) -> Option<u64> {
        ids.next().inspect(|id| {
            if node == self.slow && id % 2000 == 0 {
                std::thread::sleep(Duration::from_millis(30));
            }
        })
    }
}

impl flow::Nodes for App {
    fn orders(&self, orders: &mut Range<u64>) -> Option<flow::OrdersOut> {
        self.orders.fetch_add(1, Relaxed);
        self.next("Orders", orders).map(|id| flow::OrdersOut { id, price: id * 3 })
    }

    fn payments(&self, payments: &mut Range<u64>) -> Option<flow::PaymentsOut> {
        let waits = (0..30_000).take_while(|_| self.orders.load(Relaxed) < self.backlog);
        assert!(
            waits.inspect(|_| std::thread::sleep(Duration::from_millis(1))).count() < 30_000,
            "the orders wait too"
        );
        self.next("Payments", payments).map(|id| flow::PaymentsOut { id, paid: id * 3 })
    }

    fn unless(&self, id: u64, out: &mut impl Splay<()>) {
        out.extend((if id % 100 == 99 { !self.has_gaps } else { !self.is_sparse }).then_some(()));
    }

    fn r#match(&self, _: u64, price: u64, paid: u64, matched: &mut u64) -> Result<(), dfc_runtime::Error> {
        *matched += u64::from(price == paid);
        Ok(())
    }

    fn unpaid(&self, id: u64, unpaid: &mut Vec<u64>) {
        unpaid.push(id);
    }
}

fn run(app: App, count: u64, limit: usize, executor: Executor) -> (flow::State, u64) {
    let mut flow =
        flow::Flow::new(app, flow::State { orders: 0..count, payments: 0..count, matched: 0, unpaid: Vec::new() });
    flow.set_match_limit(limit);
    let left = execute!(flow, executor).unwrap().left("Match");
    (flow.into_state(), left)
}

#[test]
fn the_source_that_is_ahead_waits_so_that_no_pair_is_lost() {
    for (executor, slow) in executors().flat_map(|executor| ["Orders", "Payments"].map(|slow| (executor, slow))) {
        for (count, limit) in [(10_000, 1000), (300, 2)] {
            let (state, left) = run(App { slow, ..App::default() }, count, limit, executor);
            assert_eq!((state.matched, state.unpaid.len(), left), (count, 0, 0), "{slow} on {executor:?}");
        }
    }
}

#[test]
fn operands_that_are_never_matched_make_way_oldest_first() {
    for executor in executors() {
        // On threads, the table has room for twice its limit, and for the operands of the last turns.
        let limit = if matches!(executor, Executor::Threads(_)) { 38 } else { 80 };
        let (state, left) = run(App { has_gaps: true, slow: "Payments", ..App::default() }, 12_000, limit, executor);
        assert_eq!((state.matched, state.unpaid.len() as u64 + left), (11_880, 120), "{executor:?}");
        assert!(state.unpaid.len() >= 40, "{} on {executor:?}", state.unpaid.len());
        assert!(state.unpaid.iter().copied().eq((99..).step_by(100).take(state.unpaid.len())));
    }
}

#[test]
fn operands_that_are_never_matched_do_not_push_out_the_few_of_a_source_that_is_ahead() {
    for executor in executors() {
        let (state, left) = run(App { is_sparse: true, slow: "Orders", ..App::default() }, 12_000, 400, executor);
        assert!(state.matched == 120 && left < 2000, "{} and {left} on {executor:?}", state.matched);
    }
}

#[test]
fn a_source_runs_ahead_of_a_blocked_one_while_the_table_has_room() {
    let (state, _) = run(App { backlog: 5000, ..App::default() }, 6000, 10_000, Executor::Threads(2.into()));
    assert_eq!(state.matched, 6000);
}

/// The first orders are never paid, and each payment comes before its order.
#[test]
fn a_join_that_just_fits_under_run_loses_no_pair_to_a_source_that_is_ahead() {
    for (executor, slow) in crate::thread_settings().into_iter().flat_map(|it| [(it, "Orders"), (it, "Payments")]) {
        let state = flow::State { orders: 0..4000, payments: 490..4000, matched: 0, unpaid: Vec::new() };
        let mut flow = flow::Flow::new(App { slow, ..App::default() }, state);
        flow.set_match_limit(1000);
        flow.run_threads(executor).unwrap();
        assert_eq!((flow.state().matched, flow.state().unpaid.len()), (3510, 0), "{slow} on {executor:?}");
    }
}

mod growing {
    dfc_runtime::include_flow!("safe_growing_join");

    impl Nodes for () {
        fn left(&self, left: &mut std::ops::Range<u64>) -> Option<u64> {
            left.next()
        }

        fn right(&self, right: &mut std::ops::Range<u64>) -> Option<u64> {
            right.next()
        }

        fn rows(&self, n: u64, out: &mut impl dfc_runtime::Splay<u64>) {
            out.extend((0..if n < 3000 { 1 } else { 200 }).map(|row| n * 1000 + row));
        }

        fn r#match(&self, _: u64, matched: &mut u64) {
            *matched += 1;
        }
    }

    #[test]
    fn no_pair_is_lost_when_each_event_suddenly_gives_many_operands() {
        for (threads, limit) in crate::thread_settings().into_iter().flat_map(|it| [(it, 10_000), (it, 200)]) {
            let mut flow = Flow::new((), State { left: 0..3200, right: 0..3200, matched: 0 });
            flow.set_match_limit(limit);
            flow.run_threads(threads).unwrap();
            assert_eq!(flow.state().matched, 3000 + 200 * 200, "{threads:?}");
        }
    }
}

mod scattered {
    dfc_runtime::include_flow!("safe_scattered_join");

    const COUNT: u64 = 5000;
    /// Under `run()`, about half as many operands wait at most.
    const LIMIT: usize = 2000;

    impl Nodes for () {
        fn left(&self, left: &mut std::ops::Range<u64>) -> Option<u64> {
            left.next()
        }

        /// It begins with every tenth key, so the other source keeps finding matches however far it runs ahead.
        fn right(&self, right: &mut Box<dyn Iterator<Item = u64> + Send>) -> Option<u64> {
            right
                .next()
                .inspect(|&id| _ = (id == 111).then(|| std::thread::sleep(std::time::Duration::from_millis(200))))
        }

        fn r#match(&self, _: u64, matched: &mut u64) {
            *matched += 1;
        }
    }

    #[test]
    fn no_pair_is_lost_when_the_source_that_is_ahead_keeps_matching_old_operands() {
        let executors = [crate::Executor::Run, crate::Executor::Cluster, crate::Executor::Threads(2.into())];
        for (executor, tight) in executors.into_iter().flat_map(|it| [(it, 0), (it, 1), (it, 2)]) {
            let (early, late): (Vec<u64>, Vec<u64>) = (0..COUNT).partition(|id| id % 10 == 0);
            let mut flow =
                Flow::new((), State { left: 0..COUNT, right: Box::new(early.into_iter().chain(late)), matched: 0 });
            // Only one join is tight, or it would hold the source back for the others.
            [Flow::set_match_limit, Flow::set_strict_limit, Flow::set_expires_limit][tight](&mut flow, LIMIT);
            execute!(flow, executor).unwrap();
            let matched = [flow.state().matched, *flow.state_strict(), *flow.state_expires()];
            assert_eq!(matched, [COUNT; 3], "join {tight} on {executor:?}");
        }
    }
}

mod beside_a_door {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
    use std::time::Duration;

    dfc_runtime::include_flow!("safe_door_join");

    impl Nodes for &AtomicBool {
        fn left(&self, left: &mut std::ops::Range<u64>) -> Option<u64> {
            self.store(left.is_empty(), Relaxed);
            left.next()
        }
    }

    /// The door shares its feeder with a source that ends early.
    #[test]
    fn a_source_waits_neither_for_an_idle_door_nor_for_a_source_that_has_ended() {
        for (threads, pushed) in crate::thread_settings().into_iter().flat_map(|it| [(it, 0), (it, 900)]) {
            let has_ended = &AtomicBool::new(false);
            let mut flow = Flow::new(has_ended, State { left: 0..950, right: 940..950, matched: 0 });
            flow.set_match_limit(1000);
            let doors = flow.doors();
            (0..pushed).for_each(|id| doors.push_late(id).unwrap());
            std::thread::scope(|scope| {
                scope.spawn(move || {
                    let waits = (0..30_000).take_while(|_| !has_ended.load(Relaxed));
                    assert!(waits.inspect(|_| std::thread::sleep(Duration::from_millis(1))).count() < 30_000);
                    drop(doors);
                });
                flow.run_threads(threads).unwrap();
            });
            assert_eq!(flow.state().matched, pushed + 10, "{threads:?}");
        }
    }

    #[test]
    fn the_events_of_a_door_are_no_rounds_of_the_source_in_its_feeder() {
        for threads in crate::thread_settings() {
            let has_ended = &AtomicBool::new(false);
            let mut flow = Flow::new(has_ended, State { left: 0..1000, right: 0..1000, matched: 0 });
            flow.set_match_limit(100);
            let doors = flow.doors();
            (0..1000).for_each(|_| doors.push_poke().unwrap());
            drop(doors);
            flow.run_threads(threads).unwrap();
            assert_eq!(flow.state().matched, 1000, "{threads:?}");
        }
    }
}

/// Both sources are readers, and the flow drops the operands of a full table.
mod readers {
    use std::io::{Cursor, Write};
    use std::time::Duration;

    use dfc_std::io::Input;

    use crate::{Executor, executors};

    dfc_runtime::include_flow!("safe_handled_join");

    fn lines(ids: impl Iterator<Item = u64>, width: usize) -> Vec<u8> {
        ids.flat_map(|id| format!("{id:width$}\n").into_bytes()).collect()
    }

    fn matches(left: Input, right: Input, limit: usize, executor: Executor) -> u64 {
        let mut flow = Flow::new((), State { left_input: left, right_input: right });
        flow.set_match_limit(limit);
        execute!(flow, executor).unwrap();
        *flow.state_matched()
    }

    #[test]
    fn the_reader_with_shorter_rows_does_not_get_ahead() {
        for executor in executors() {
            let [left, right] = [1, 100].map(|width| Input::new(Cursor::new(lines(0..3000, width))));
            assert_eq!(matches(left, right, 100, executor), 3000, "{executor:?}");
        }
    }

    /// Every tenth key comes early from the pipe, so the other source keeps finding matches however far it runs ahead.
    #[test]
    fn no_pair_is_lost_while_a_pipe_with_another_order_of_keys_is_idle() {
        crate::side_by_side(|executor| {
            let (reader, mut writer) = std::io::pipe().unwrap();
            std::thread::spawn(move || {
                writer.write_all(&lines((0..5000).step_by(10), 1)).unwrap();
                std::thread::sleep(Duration::from_millis(300));
                writer.write_all(&lines((0..5000).filter(|id| id % 10 > 0), 1)).unwrap();
            });
            let left = Input::new(Cursor::new(lines(0..5000, 1)));
            assert_eq!(matches(left, Input::new(reader), 1000, executor), 5000, "{executor:?}");
        });
    }
}

mod whole {
    use std::ops::Range;

    use dfc_runtime::Splay;

    dfc_runtime::include_flow!("safe_whole_join");

    impl Nodes for () {
        fn names(&self, names: &mut Option<Range<u64>>, out: &mut impl Splay<NamesOut>) -> Option<()> {
            let ids = names.take()?;
            std::thread::sleep(std::time::Duration::from_millis(200));
            out.extend(ids.map(|id| NamesOut { id, name: id }));
            Some(())
        }

        fn clicks(&self, clicks: &mut Option<Range<u64>>, out: &mut impl Splay<u64>) -> Option<()> {
            out.extend(clicks.take()?.map(|click| click % 20_000));
            Some(())
        }
    }

    fn run(names: Range<u64>, clicks: Range<u64>, limit: usize, threads: dfc_runtime::Threads) -> (u64, u64) {
        let mut flow = Flow::new((), State { names: Some(names), clicks: Some(clicks) });
        flow.set_enrich_limit(limit);
        let left = flow.run_threads(threads).unwrap().left("Enrich");
        (*flow.state_matched(), left)
    }

    #[test]
    fn a_source_waits_in_the_middle_of_a_firing_for_one_that_comes_first() {
        assert_eq!(run(0..20_000, 0..200_000, 20_000, 2.into()), (200_000, 0));
    }

    #[test]
    fn one_firing_cannot_fill_the_memory_with_early_operands() {
        let (matched, left) = run(20_000..120_000, 0..0, 1000, 2.into());
        assert!(matched == 0 && (1000..10_000).contains(&left), "{left}");
    }
}

mod beside_a_timer {
    dfc_runtime::include_flow!("safe_timer_join");

    #[test]
    fn a_source_does_not_wait_for_a_timer() {
        let (sender, left) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            let mut flow = Flow::new((), State { left: 1..1000 });
            flow.set_match_limit(1000);
            sender.send(flow.run_threads(2).unwrap().left("Match"))
        });
        assert_eq!(left.recv_timeout(std::time::Duration::from_secs(30)), Ok(999));
    }
}

mod stalled {
    dfc_runtime::include_flow!("safe_stalled_join");

    #[test]
    fn a_source_waits_for_the_slow_job_of_one_that_has_ended() {
        let mut flow = Flow::new((), State { many: 1..20_000, one: Some(0) });
        flow.set_match_limit(100);
        let left = flow.run_threads(dfc_runtime::Threads::new(2).batch(64)).unwrap().left("Match");
        assert!((100..1000).contains(&left), "{left}");
    }
}

mod flooded {
    dfc_runtime::include_flow!("safe_flooded_join");

    #[test]
    fn a_full_join_whose_operands_expire_keeps_the_early_ones() {
        let mut flow = Flow::new((), State {});
        flow.set_match_limit(64);
        flow.run_threads(2).unwrap();
        assert_eq!(*flow.state_matched(), 1);
    }
}
