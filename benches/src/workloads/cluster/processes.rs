//! One process of each contender.

use std::ops::Range;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use dfc_runtime::{Cluster, Job, Shard, Splay};

use crate::workloads::keyed::{KEYS, add, checksum};

pub const FLAG: &str = "--process";

type Totals = rustc_hash::FxHashMap<u32, (u64, u64)>;

static STARTED: OnceLock<Instant> = OnceLock::new();

/// One process's half of the pairs. They are worked out, so that the input takes no memory.
pub struct Share(Range<u64>);

impl Iterator for Share {
    type Item = (u32, u64);

    #[inline]
    fn next(&mut self) -> Option<(u32, u64)> {
        STARTED.get_or_init(Instant::now);
        let x = fastrand::Rng::with_seed(self.0.next()?).u64(..);
        Some(((x >> 32) as u32 % KEYS, x & 0xffff))
    }
}

struct App;

mod keyed {
    dfc_runtime::include_flow!("spread_keyed");

    impl Nodes for super::App {
        fn read(&self, input: &mut super::Share, _: super::Shard) -> Option<ReadOut> {
            input.next().map(|(key, x)| ReadOut { key, x })
        }

        fn keep(&self, key: u32, n: u64, total: u64, totals: &mut Vec<(u32, (u64, u64))>) {
            totals.push((key, (n, total)));
        }
    }
}

macro_rules! shuffled {
    ($module:ident, $flow:literal) => {
        mod $module {
            dfc_runtime::include_flow!($flow);

            impl Nodes for super::App {
                fn read(&self, input: &mut super::Share, _: super::Shard) -> Option<ReadOut> {
                    input.next().map(|(key, x)| ReadOut { key, x })
                }

                fn add(&self, key: u32, x: u64, partial: &mut super::Totals) {
                    super::add(partial.entry(key).or_default(), x);
                }

                fn drain(&self, partial: &mut super::Totals, out: &mut impl super::Splay<(u32, (u64, u64))>) {
                    out.extend(partial.drain());
                }

                fn keep(&self, entry: (u32, (u64, u64)), totals: &mut Vec<(u32, (u64, u64))>) {
                    totals.push(entry);
                }
            }

            pub fn new(input: super::Share) -> Flow<super::App> {
                Flow::new(super::App, State { input, partial: Default::default(), totals: Vec::new() })
            }
        }
    };
}

shuffled!(pipelined, "spread_pipelined");
shuffled!(persisted, "spread_persisted");

mod flood {
    dfc_runtime::include_flow!("flood");

    impl Nodes for super::App {
        fn read<'a>(&'a self, left: &'a mut u64) -> Option<ReadOut<'a>> {
            *left = left.checked_sub(1)?;
            Some(ReadOut { side: 1, bytes: &[7; 1000] })
        }

        fn crawl(&self, _: u8, bytes: &[u8], seen: &mut u64) {
            *seen += bytes.len() as u64;
            if seen.is_multiple_of(500_000) {
                std::thread::sleep(super::Duration::from_millis(1));
            }
        }
    }
}

/// Prints its checksum, its nanoseconds and its peak of memory.
pub fn process(arguments: &[String]) {
    let [contender, size, index, one, other, folder] = arguments else { panic!("six arguments are needed") };
    let (size, index): (u64, usize) = (size.parse().expect("a size"), index.parse().expect("an index"));
    let (cluster, input) =
        (Cluster::new([one, other], index), Share(if index == 0 { 0..size / 2 } else { size / 2..size }));
    let totals = match contender.as_str() {
        "aggregate" => {
            let mut flow = keyed::Flow::new(App, keyed::State { input, totals: Vec::new() });
            flow.run_cluster(&cluster).map(|_| flow.into_state().totals)
        }
        "pipelined" => {
            let mut flow = pipelined::new(input);
            flow.run_cluster(&cluster).map(|_| flow.into_state().totals)
        }
        "persisted" => {
            let mut flow = persisted::new(input);
            flow.set_job(Job::new(folder, "keyed"));
            flow.run_cluster(&cluster).map(|_| flow.into_state().totals)
        }
        #[cfg(feature = "peers")]
        "timely" | "timely-combined" => Ok(with_timely(input, [one, other], index, contender != "timely")),
        _ => {
            let mut flow = flood::Flow::new(App, flood::State { left: size, seen: [0; 2] });
            flow.run_cluster(&cluster)
                .map(|_| assert_eq!(flow.state().seen[1], 1000 * size * index as u64))
                .map(|()| Vec::new())
        }
    };
    let checksum = checksum(totals.expect("the job ends well"));
    println!("{checksum} {} {}", STARTED.get_or_init(Instant::now).elapsed().as_nanos(), crate::compiler::peak_kib());
}

#[cfg(feature = "peers")]
fn with_timely(input: Share, ports: [&String; 2], process: usize, combines: bool) -> Vec<(u32, (u64, u64))> {
    use std::cell::RefCell;
    use std::rc::Rc;

    use timely::dataflow::InputHandle;
    use timely::dataflow::channels::pact::Exchange;
    use timely::dataflow::operators::generic::Operator;

    type Input<T> = InputHandle<u64, timely::container::CapacityContainerBuilder<Vec<T>>>;

    /// Sends each of `items` to the worker that `route` names, and gives it to `each` there.
    fn exchange<T: timely::ExchangeData + Clone, S: Default + 'static>(
        worker: &mut timely::worker::Worker,
        items: impl Iterator<Item = T>,
        route: impl Fn(&T) -> u64 + 'static,
        each: impl Fn(&mut S, T) + 'static,
    ) -> S {
        let (mut input, state) = (Input::new(), Rc::new(RefCell::new(S::default())));
        let shared = state.clone();
        worker.dataflow::<u64, _, _>(|scope| {
            input.to_stream(scope).sink(Exchange::new(route), "Sink", move |(input, _)| {
                let mut state = shared.borrow_mut();
                input.for_each(|_, items| items.drain(..).for_each(|item| each(&mut state, item)));
            });
        });
        for (number, item) in items.enumerate() {
            input.send(item);
            if number % 16_384 == 0 {
                worker.step();
            }
        }
        drop(input);
        while worker.step_or_park(None) {}
        state.take()
    }

    let addresses = ports.map(|port| format!("127.0.0.1:{port}")).into();
    let communication =
        timely::CommunicationConfig::Cluster { threads: 1, process, addresses, report: false, zerocopy: false };
    let workers =
        timely::execute(timely::Config { communication, worker: timely::WorkerConfig::default() }, move |worker| {
            // One process can be connected a second before the other knows, so they wait for one another.
            exchange(worker, std::iter::empty::<u8>(), |_| 0, |(), _| ());
            let input = Share(input.0.clone());
            let totals: Totals = if combines {
                let mut own = Totals::default();
                input.for_each(|(key, x)| add(own.entry(key).or_default(), x));
                exchange(
                    worker,
                    own.into_iter(),
                    |entry| entry.0.into(),
                    |totals: &mut Totals, (key, (n, total))| {
                        let sums = totals.entry(key).or_default();
                        *sums = (sums.0 + n, sums.1 + total);
                    },
                )
            } else {
                exchange(
                    worker,
                    input,
                    |pair| pair.0.into(),
                    |totals: &mut Totals, (key, x)| add(totals.entry(key).or_default(), x),
                )
            };
            exchange(worker, totals.into_iter(), |_| 0, Vec::push)
        });
    workers.expect("timely starts").join().remove(0).expect("no worker panics")
}
