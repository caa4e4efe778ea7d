//! The board and the turns, under the interleavings that shuttle finds.

use std::vec::Vec;

use shuttle::scheduler::RandomScheduler;

use super::Threads;
use super::internal::{Batch, DoorUse, Exclusive, Inlet, Lock, Order, Pipeline, Run, Shape, Ticket};
use crate::internal::{Claim, Mode};

const EVENTS: u32 = 5;

const SHAPE: Shape = Shape {
    has_pieces: false,
    feeders: 1,
    stages: &[],
    hoarding: &[],
    detached_depth: 0,
    orders_jobs: false,
    join_inputs: &[],
    unhandled: &[],
    field_bytes: 0,
    is_concurrent: true,
    doors: DoorUse::Closed,
    door_feeder: None,
};

/// A feeder, and a number that it has given.
type Item = (usize, u32);

fn explore(test: impl Fn() + Send + Sync + 'static) {
    let mut config = shuttle::Config::new();
    config.stack_size = 1 << 20;
    shuttle::Runner::new(RandomScheduler::new_from_seed(1, 300), config).run(test);
}

/// Two feeders give each number twice over, and two ordered stages note what they see.
fn run_pipeline(threads: Threads, fails_at: Option<(usize, u32)>) -> (Vec<Vec<Item>>, bool) {
    let run = Run::new(Shape { feeders: 2, stages: &[Order::Total; 2], ..SHAPE }, None, threads);
    let pipeline = Pipeline::<Item, Item>::new(&run, &[], &[], &[], &[]);
    let (sources, seen) = ([0, 1].map(|_| Exclusive::new(0..EVENTS)), [0, 1].map(|_| Exclusive::new(Vec::new())));
    let feed = |feeder: usize, _, mut inlet: Inlet<'_, Item>| {
        let next = sources[feeder].get().next();
        next.into_iter()
            .flat_map(|number| [2 * number, 2 * number + 1])
            .for_each(|number| inlet.send(|_| (feeder, number)));
        next.map(|_| 1)
    };
    let stage = |stage: usize, ticket: Ticket<'_>, batch: Batch<Item>, next: &dyn Fn(Ticket<'_>, Batch<Item>)| {
        let mut home = Vec::new();
        let body = |items: Vec<Item>, _, mut outlet: super::internal::Outlet<'_, _>| {
            for item in items {
                if fails_at == Some((stage, item.1)) {
                    std::panic::resume_unwind(std::boxed::Box::new("on purpose"));
                }
                seen[stage].get().push(item);
                (0..2 - 2 * stage).for_each(|_| outlet.send(|_| item));
            }
        };
        pipeline.stage(stage, ticket, &mut batch.open(&mut home), body, next);
    };
    let carry = |ticket: Ticket<'_>, batch| {
        stage(0, ticket, batch, &|ticket, batch| {
            stage(1, ticket, batch, &|ticket, batch| pipeline.end(ticket, batch, |_| None));
        });
    };
    pipeline.work(&feed, &carry, &|_, _| {});
    (seen.iter().map(|seen| seen.get().clone()).collect(), run.has_panicked())
}

#[test]
fn every_stage_sees_every_item_in_one_order() {
    for (workers, batch) in [(1, 1), (2, 1), (3, 2), (2, 100)] {
        explore(move || {
            let (seen, has_panicked) = run_pipeline(Threads::new(workers).batch(batch), None);
            assert!(!has_panicked && seen[0].iter().flat_map(|item| [item, item]).eq(&seen[1]));
            for feeder in [0, 1] {
                assert!(seen[0].iter().filter(|item| item.0 == feeder).map(|item| item.1).eq(0..2 * EVENTS));
            }
        });
    }
}

#[test]
fn a_panic_wakes_everyone() {
    for fails_at in [(0, 0), (0, 5), (1, 3), (1, 9)] {
        explore(move || {
            let (seen, has_panicked) = run_pipeline(Threads::new(3).batch(1), Some(fails_at));
            assert!(has_panicked && seen[fails_at.0].iter().all(|item| item.1 < fails_at.1));
        });
    }
}

#[test]
fn a_guarded_stage_keeps_the_order_of_each_key_and_of_its_outputs() {
    explore(|| {
        let shape = Shape { stages: &[Order::Guarded, Order::Total], ..SHAPE };
        let run = Run::new(shape, None, Threads::new(3).batch(2));
        let pipeline = Pipeline::<u32, u32>::new(&run, &[0], &[], &[], &[]);
        let (source, fired, left) = (Exclusive::new(0..8), Exclusive::new(Vec::new()), Exclusive::new(Vec::new()));
        let claims = |number: &u32| std::vec![Claim::key(0, &(number % 3), Mode::Write)];
        let feed = |_, periods, mut inlet: Inlet<'_, u32>| {
            (0..periods).all(|_| source.get().next().map(|number| inlet.send(|_| number)).is_some()).then_some(periods)
        };
        let carry = |ticket: Ticket<'_>, batch: Batch<u32>| {
            let [mut first, mut second] = [Vec::new(), Vec::new()];
            let batch = pipeline.guarded_stage(
                0,
                ticket,
                batch.open(&mut first),
                |number| Some(claims(number)),
                |number, _, mut outlet| {
                    fired.get().push(number);
                    outlet.send(|_| number);
                },
            );
            let leave = |number| (pipeline.hold(claims(&(number + 1))), left.get().push(number));
            let body = |numbers: Vec<u32>, _, _: super::internal::Outlet<'_, u32>| {
                numbers.into_iter().map(leave).for_each(drop);
            };
            pipeline.stage(1, ticket, &mut batch.open(&mut second), body, |_, _| {});
        };
        pipeline.work(&feed, &carry, &|_, _| {});
        let mut by_key = fired.get().clone();
        by_key.sort_by_key(|number| number % 3);
        assert_eq!((by_key, left.get().clone()), ([0, 3, 6, 1, 4, 7, 2, 5].into(), (0..8).collect()));
    });
}
