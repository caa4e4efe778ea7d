//! Signal paths, and the nodes of `dsp` and `wav`. Each flow runs in blocks, on threads, and one event at a time.

/// The modules `blocks` and `single`, with the two builds of one of the flows in `flows/`.
macro_rules! flows {
    ($name:ident) => {
        mod $name {
            pub mod blocks {
                include!(concat!(env!("OUT_DIR"), "/signal_", stringify!($name), ".rs"));
            }
            pub mod single {
                include!(concat!(env!("OUT_DIR"), "/signal_", stringify!($name), "_small.rs"));
            }
        }
    };
}

/// What `$view` makes of the flow after each way to run it. The first is `run()` with no blocks. `$state` gives the fields of `State`.
macro_rules! in_every_way {
    ($name:ident $state:tt, |$flow:ident, $outcome:pat_param| $view:expr) => {{
        let mut $flow = $name::single::Flow::new((), $name::single::State $state);
        let $outcome = $flow.run();
        let mut views = vec![$view];
        for way in 0..7 {
            let mut $flow = $name::blocks::Flow::new((), $name::blocks::State $state);
            let $outcome = match way {
                0 => $flow.run(),
                1 => {
                    while $flow.step().is_ok_and(|goes_on| goes_on) {}
                    $flow.finish()
                }
                2 => {
                    (0..3).for_each(|_| drop($flow.step()));
                    $flow.run()
                }
                3 => $flow.run_threads(2),
                _ => $flow.run_threads(dfc_runtime::Threads::new(way - 3).batch([1, 7, 300][way - 4])),
            };
            views.push($view);
        }
        views
    }};
}

mod chunks;
mod faults;
mod files;
mod library;
mod windows;

/// The one value that all `views` are.
#[track_caller]
fn agreed<T: PartialEq + std::fmt::Debug>(mut views: Vec<T>) -> T {
    views.iter().enumerate().for_each(|(way, view)| assert_eq!(*view, views[0], "way {way}"));
    views.swap_remove(0)
}

/// The nodes of a flow in `flows/` that take no blocks.
fn outsiders(name: &str) -> Vec<String> {
    let text = std::fs::read_to_string(format!("tests/signals/flows/{name}.df")).unwrap();
    let explanation = dfc::Compiler::new().explain(&dfc_tests::source_with_std(&text)).unwrap().value;
    explanation.vectors.into_iter().filter(|(_, why)| why.is_some()).map(|(node, _)| node).collect()
}
