//! On threads, a keyed join with the least limit that suits `run()` finds the same matches, for random orders of keys.

use std::time::Duration;

use dfc_runtime::Threads;

/// Some keys in a nearly rising order. The source pauses once, so that the others run ahead.
pub struct Keys {
    keys: std::vec::IntoIter<u64>,
    left_at_pause: Option<usize>,
}

impl Keys {
    fn new(rng: &mut fastrand::Rng, pauses: bool) -> Self {
        let (spread, skipped) = (1 << rng.u8(..7), rng.u64(..20));
        let mut keys: Vec<u64> = (skipped..1500).collect();
        keys.sort_by_cached_key(|key| key + rng.u64(..spread));
        let left_at_pause = Some(keys.len() - rng.usize(..500).saturating_sub(100)).filter(|_| pauses);
        Self { keys: keys.into_iter(), left_at_pause }
    }

    pub fn next(&mut self) -> Option<u64> {
        if self.left_at_pause == Some(self.keys.len()) {
            std::thread::sleep(Duration::from_millis(20));
        }
        self.keys.next()
    }
}

/// Makes a few jobs on other threads finish late.
pub fn dawdle(id: u64) {
    if id % 500 == 100 && !std::thread::current().name().is_some_and(|name| name.starts_with("orders::")) {
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// `matches` runs a flow on the keys of its sources with a limit, and gives `None` if a table was full.
fn check<const N: usize>(matches: impl Fn([Keys; N], usize, Option<Threads>) -> Option<u64>) {
    for seed in dfc_tests::chosen_seeds().unwrap_or(0..4) {
        let keys = |slow| {
            let mut rng = fastrand::Rng::with_seed(seed);
            std::array::from_fn(|source| Keys::new(&mut rng, slow == Some(source)))
        };
        let limits: Vec<usize> = (1..8192).collect();
        let limit = limits[limits.partition_point(|&limit| matches(keys(None), limit, None).is_none())];
        let expected = matches(keys(None), limit, None).unwrap();
        let threads = crate::thread_settings()[usize::try_from(seed % 4).unwrap()];
        for slow in 0..N {
            let found = matches(keys(Some(slow)), limit, Some(threads));
            assert_eq!(found, Some(expected), "seed {seed}, limit {limit}, slow source {slow}");
        }
    }
}

/// A test of the flow with this name, given its sources and the setters of its limits.
macro_rules! case {
    ($test:ident, $flow:literal, [$($source:ident),*], [$($set_limit:ident),*]) => {
        #[test]
        fn $test() {
            mod flow {
                dfc_runtime::include_flow!($flow);
            }
            check(|[$($source),*], limit, threads| {
                let mut flow = flow::Flow::new((), flow::State { $($source),* });
                $(flow.$set_limit(limit);)*
                let outcome = if let Some(threads) = threads { flow.run_threads(threads) } else { flow.run() };
                outcome.ok().map(|_| *flow.state_matched())
            });
        }
    };
}

case!(a_join_after_another, "safe_chained_join", [first, second, third], [set_pair_limit, set_match_limit]);
case!(a_join_after_a_detached_node, "safe_detached_join", [first, second], [set_match_limit]);
case!(a_lookup_after_a_splay_that_is_larger_than_the_limit, "safe_kept_join", [first, second], [set_match_limit]);
