//! Times each feature through each interface, on a small and a large input, and prints dfc's time over that of plain Rust.
//! Name features or interfaces to run only those, or `tools` to time the compiler instead.

#[path = "../../src/best.rs"]
mod best;
mod peers;
mod plain;
mod tools;

use best::{best_times, timed};
use dfc_runtime::Cluster;

type Lines = &'static [&'static str];
type Runner = fn(Lines) -> u64;

/// The name of an interface, plain Rust, and dfc.
type Corner = (&'static str, Runner, Runner);

const SIZES: [u32; 2] = [1000, 1_000_000];

fn parse(line: &str) -> u64 {
    line.parse().expect("each line is a number")
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_time().build().expect("tokio starts").block_on(future)
}

/// Makes the flow in the file `$feature_$interface`, runs `$run` on it, and gives the sum.
macro_rules! with_flow {
    ($feature:literal, $interface:literal, { $($state:tt)* }, |$flow:ident| $run:expr) => {{
        mod generated {
            include!(concat!(env!("OUT_DIR"), "/", $feature, "_", $interface, ".rs"));
        }
        let mut $flow = generated::Flow::new((), generated::State { $($state)* });
        $run
    }};
}

macro_rules! corners {
    ($feature:literal, $plain:ty $(, $guard:ident)?) => {{
        macro_rules! from_source {
            ($interface:literal, |$flow:ident| $run:expr) => {
                |lines| with_flow!($feature, $interface, { lines: lines.iter(), $($guard: Default::default())? }, |$flow| $run)
            };
        }
        macro_rules! sum {
            ($flow:ident, $result:expr) => {
                $result.map(|_| *$flow.state_sum()).expect("the run ends well")
            };
        }
        let in_a_loop = peers::in_a_loop::<$plain>;
        let all: [Corner; 8] = [
            ("run", in_a_loop, from_source!("run", |flow| sum!(flow, flow.run()))),
            ("step", in_a_loop, from_source!("run", |flow| {
                while flow.step().expect("the step ends well") {}
                *flow.state_sum()
            })),
            ("door", in_a_loop, |lines| with_flow!($feature, "door", { $($guard: Default::default())? }, |flow| {
                lines.iter().for_each(|line| flow.push_next(line));
                sum!(flow, flow.finish())
            })),
            ("exit", in_a_loop, from_source!("exit", |flow| {
                flow.iter_end().map(|y| y.expect("the run goes well")).fold(0, u64::wrapping_add)
            })),
            ("handle", peers::through_a_channel::<$plain>, |lines| {
                with_flow!($feature, "handle", { $($guard: Default::default())? }, |flow| {
                    let doors = flow.doors();
                    std::thread::scope(|scope| {
                        scope.spawn(move || lines.iter().try_for_each(|line| doors.push_next(line)));
                        sum!(flow, flow.run_threads(2))
                    })
                })
            }),
            ("threads", peers::on_a_thread::<$plain>, from_source!("threads", |flow| sum!(flow, flow.run_threads(2)))),
            (
                "async",
                |lines| block_on(peers::as_a_stream::<$plain>(lines)),
                from_source!("task", |flow| sum!(flow, block_on(flow.run_async()))),
            ),
            ("cluster", peers::on_a_thread::<$plain>, from_source!("cluster", |flow| {
                sum!(flow, flow.run_cluster(&Cluster::new(["2101"], 0).secret("a benchmark's secret")))
            })),
        ];
        ($feature, all)
    }};
}

/// The high bits of each number count the lines, and stand for a time or an id. The low bits are random.
fn lines(count: u64) -> Lines {
    let mut random = fastrand::Rng::with_seed(count);
    let text: String = (0..count).map(|index| (index << 20 | random.u64(..1 << 20)).to_string() + "\n").collect();
    text.leak().lines().collect::<Vec<_>>().leak()
}

fn main() {
    let features = [
        corners!("handler", plain::Handler),
        corners!("choice", plain::Choice),
        corners!("gather", plain::Gather),
        corners!("join", plain::Join),
        corners!("stream", plain::Stream),
        corners!("looping", plain::Looping),
        corners!("aggregate", plain::Aggregate),
        corners!("keyed_join", plain::KeyedJoin),
        corners!("window", plain::Window),
        corners!("batch", plain::Batch),
        corners!("guard", plain::Counts, seen),
        corners!("shuffle", plain::Counts),
    ];
    let names: Vec<String> = std::env::args().skip(1).collect();
    if names == ["tools"] {
        return tools::run();
    }
    let is_wanted =
        |name: &str, all: &[&str]| names.iter().any(|it| it == name) || !names.iter().any(|it| all.contains(&&**it));
    let (feature_names, interfaces) = (features.map(|(name, _)| name), features[0].1.map(|(name, ..)| name));
    for count in SIZES {
        let lines = lines(count.into());
        print!("\n{:<14}", format!("{count} lines"));
        interfaces.iter().filter(|name| is_wanted(name, &interfaces)).for_each(|name| print!("{name:>16}"));
        for (feature, corners) in features.iter().filter(|(name, _)| is_wanted(name, &feature_names)) {
            print!("\n{feature:<14}");
            for (interface, plain, dfc) in corners.iter().filter(|(name, ..)| is_wanted(name, &interfaces)) {
                let (plain, dfc) = (|| timed(&|| plain(lines)), || timed(&|| dfc(lines)));
                let best = best_times(&format!("{feature}, {interface}"), &[("plain Rust", &plain), ("dfc", &dfc)]);
                let each = best[0].as_secs_f64() * 1e9 / f64::from(count);
                print!("{:>16}", format!("{:.2} of {each:.0} ns", best[1].div_duration_f64(best[0])));
            }
        }
        println!();
    }
}
