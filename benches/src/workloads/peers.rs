//! What every workload does alike to drive timely and tokio.

use std::cell::RefCell;
use std::rc::Rc;

use timely::dataflow::operators::generic::Operator;
use timely::dataflow::operators::vec::{Map, ToStream};
use timely::dataflow::{StreamVec, channels::pact::Pipeline};
use tokio::sync::mpsc::{Receiver, channel};

const CHANNEL: usize = 1024;

/// Runs one timely worker: `input` goes through the operators of `stages` and into `each`.
pub fn timely<I: Clone + 'static, O: Clone + 'static, S: Default + Send + 'static>(
    input: impl Iterator<Item = I> + Send + Sync + 'static,
    stages: impl for<'s> FnOnce(StreamVec<'s, (), I>) -> StreamVec<'s, (), O> + Send + Sync + 'static,
    each: impl Fn(&mut S, O) + Send + Sync + 'static,
) -> S {
    timely::execute_directly(move |worker| {
        let state = Rc::new(RefCell::new(S::default()));
        let shared = state.clone();
        worker.dataflow::<(), _, _>(|scope| {
            stages(input.to_stream(scope)).sink(Pipeline, "Sink", move |(input, _)| {
                let mut state = shared.borrow_mut();
                input.for_each(|_, items| items.drain(..).for_each(|item| each(&mut state, item)));
            });
        });
        while worker.step() {}
        state.take()
    })
}

/// Runs two timely workers, each on one half of `input`, and gives their results in order.
pub fn timely_halves(input: &'static [u64], work: fn(u64) -> u64) -> Vec<u64> {
    let workers = timely::execute(timely::Config::process(2), move |worker| {
        let (half, results) = (
            input.chunks(input.len().div_ceil(2)).nth(worker.index()).unwrap_or_default(),
            Rc::new(RefCell::new(Vec::new())),
        );
        let shared = results.clone();
        worker.dataflow::<(), _, _>(|scope| {
            half.iter().copied().to_stream(scope).map(work).sink(Pipeline, "Sink", move |(input, _)| {
                input.for_each(|_, items| shared.borrow_mut().append(items));
            });
        });
        while worker.step() {}
        results.take()
    });
    workers.expect("workers start").join().into_iter().flat_map(|results| results.expect("no worker panics")).collect()
}

/// Runs tasks on this thread: `input` goes through the tasks of `stages` and into `each`.
pub fn tokio<I: Send + 'static, O, S: Default>(
    input: impl Iterator<Item = I> + Send + 'static,
    stages: impl FnOnce(Receiver<I>) -> Receiver<O>,
    each: impl Fn(&mut S, O),
) -> S {
    tokio::runtime::Builder::new_current_thread().build().expect("a runtime starts").block_on(async {
        let (sender, receiver) = channel(CHANNEL);
        tokio::spawn(async move {
            for item in input {
                sender.send(item).await.expect("the next stage runs");
            }
        });
        let (mut results, mut state) = (stages(receiver), S::default());
        while let Some(item) = results.recv().await {
            each(&mut state, item);
        }
        state
    })
}

/// A task that sends on the outputs of `stage` for each input.
pub fn task<I: Send + 'static, O: IntoIterator<IntoIter: Send, Item: Send + 'static>>(
    mut input: Receiver<I>,
    stage: impl Fn(I) -> O + Send + 'static,
) -> Receiver<O::Item> {
    let (sender, receiver) = channel(CHANNEL);
    tokio::spawn(async move {
        while let Some(item) = input.recv().await {
            let outputs = stage(item).into_iter();
            for output in outputs {
                sender.send(output).await.expect("the next stage runs");
            }
        }
    });
    receiver
}
