use std::sync::atomic::{AtomicBool, Ordering};

use dfc_tests::Log;

mod flow {
    dfc_runtime::include_flow!("aggregates");
}

#[derive(Default)]
struct App(Log);

impl flow::Nodes for App {
    fn alert(&self, route: &str, class: u16, n: u64, worst: f64, ms: f64) {
        self.0.add(format!("{route} {class} {n} {worst} {ms}"));
    }

    fn print(&self, route: String, class: u16, n: u64, per_hit: f64) {
        self.0.add(format!("{route} {class} {n} {per_hit}"));
    }

    fn closed(&self, id: i32, text: &str, first: &str) {
        self.0.add(format!("{id} {text} {first}"));
    }

    fn seen(&self, id: i32) {
        self.0.add(id.to_string());
    }

    fn too_large(&self, cents: i64, error: dfc_runtime::Error) {
        self.0.add(format!("{cents}: {error}"));
    }
}

fn new() -> flow::Flow<App> {
    flow::Flow::new(App::default(), flow::State {})
}

#[test]
fn the_running_exit_follows_each_event_and_the_final_one_is_in_key_order() {
    let mut flow = new();
    for (route, status, ms) in
        [("/b", 200, 9.0), ("/a", 404, 1.0), ("/b", 204, 2.0), ("/b", 200, 4.0), ("/a", 200, 5.0)]
    {
        flow.push_hit(route, status, ms);
    }
    assert_eq!(flow.nodes().0.take(), "/b 2 1 9 9, /a 4 1 1 1, /b 2 2 9 2, /b 2 2 4 4, /a 2 1 5 5");
    assert_eq!(flow.read_latency().get(("/b", 2)), Some(flow::LatencyValues { n: 2, worst: 4.0, per_hit: 3.0 }));
    assert_eq!(flow.read_latency().get(("/b", 4)), None);
    flow.finish().unwrap();
    assert_eq!(flow.nodes().0.take(), "/a 2 1 5, /a 4 1 1, /b 2 2 3");
    assert_eq!(flow.read_latency().len(), 3);
}

#[test]
fn until_sends_a_key_to_the_final_exit_and_forgets_it() {
    let mut flow = new();
    for (id, word) in [(1, "a"), (-1, "z"), (1, "d"), (1, "c"), (1, "e."), (1, "f"), (7, "g.")] {
        flow.push_word(word.to_owned(), id);
    }
    assert_eq!(flow.nodes().0.take(), "1, -1, 1, 1, 1, 1 dce. c, 1, 7, 7 g. g.");
    flow.finish().unwrap();
    assert_eq!(flow.nodes().0.take(), "-1 z z, 1 f f");
}

#[test]
fn an_event_that_overflows_fails_and_leaves_no_trace() {
    let mut flow = new();
    assert_eq!(flow.read_balance(), None);
    [i64::MIN + 1, -2, -1, 5].into_iter().for_each(|cents| flow.push_amount(cents));
    assert_eq!(flow.nodes().0.take(), "-2: the sum overflows");
    assert_eq!(flow.read_balance(), Some(flow::BalanceValues { n: 3, total: i64::MIN + 5, debits: 2 }));
    assert_eq!(flow.finish().unwrap().failures("Balance"), 1);
}

#[test]
fn a_watcher_sees_whole_updates_and_the_flow_goes_on_without_it() {
    let (mut flow, done) = (new(), AtomicBool::new(false));
    flow.push_amount(-3);
    let watch = flow.watch_balance();
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| {
            let mut seen = 0;
            while seen < 50 {
                let values = watch.read().get(()).unwrap();
                assert_eq!((values.total, values.debits), (-3 * values.n.cast_signed(), values.n));
                seen += u32::from(values.n > 1);
            }
            done.store(true, Ordering::Relaxed);
        });
        while !done.load(Ordering::Relaxed) && !reader.is_finished() {
            flow.push_amount(-3);
        }
    });
    let before = watch.read().to_vec()[0].1.n;
    drop(watch);
    flow.push_amount(-3);
    assert_eq!(flow.read_balance().unwrap().n, before + 1);
}

#[test]
fn a_watch_has_the_keys_from_before_it_and_outlives_the_flow() {
    let mut flow = new();
    flow.push_word("a".to_owned(), 1);
    let (first, second) = (flow.watch_sentence(), flow.watch_sentence());
    [(1, "b"), (2, "c"), (3, "d"), (3, ".")].into_iter().for_each(|(id, word)| flow.push_word(word.to_owned(), id));
    assert_eq!(flow.read_sentence().len(), 2);
    drop((flow, first));
    let texts: Vec<_> =
        second.read().to_vec().into_iter().map(|(id, values)| format!("{id} {}", values.text)).collect();
    assert_eq!(texts, ["1 ab", "2 c"]);
}

#[test]
fn differences_between_large_integers_are_exact() {
    let mut flow = new();
    (0..10).for_each(|step| flow.push_stamp(1_700_000_000_000_000_000 + step, "a.log".as_ref()));
    let values = flow.read_jitter().get(std::ffi::OsStr::new("log")).unwrap();
    assert!((values.spread - 8.25).abs() < 1e-12 && values.label == "wild");
}

mod fading {
    dfc_runtime::include_flow!("fading");
}

#[test]
fn a_moving_average_fades_to_zero_and_not_to_a_subnormal_number() {
    for start in [&[1.0][..], &[-1.0], &[0.0, 1.0], &[0.0, -1e-10], &[1e-10, 0.0, 3.0]] {
        let mut flow = fading::Flow::new((), fading::State {});
        let mut averages = [1.0; 3];
        for x in start.iter().copied().chain(std::iter::repeat_n(0.0, 75_000)) {
            flow.push_sample(x);
            let (all, recent) = (flow.read_all().unwrap(), flow.read_recent().unwrap());
            averages = [all.slow, all.quick, recent.quick];
            let is_subnormal = averages.iter().chain([&all.spread, &recent.spread]).any(|value| value.is_subnormal());
            assert!(!is_subnormal, "{all:?}, {recent:?} after {start:?}");
        }
        assert_eq!(averages.map(f64::to_bits), [0; 3], "{start:?}");
    }
}

#[test]
fn a_moving_average_of_tiny_entries_is_not_flushed() {
    for x in [3e-308, -1e-310] {
        let mut flow = fading::Flow::new((), fading::State {});
        (0..5000).for_each(|_| flow.push_sample(x));
        let averages = [flow.read_all().unwrap().slow, flow.read_recent().unwrap().quick];
        assert!(averages.iter().all(|average| (average / x - 1.0).abs() < 1e-6), "{averages:?}");
    }
}

#[test]
fn a_key_with_few_entries_takes_little_memory() {
    // These numbers of keys fill a hash table, so its spare room does not hide a key's own size.
    for keys in [3584, 28_672] {
        for (entries, most_bytes) in [(1, 160), (3, 230)] {
            let mut flow = fading::Flow::new((), fading::State {});
            let heap = allocation_counter::measure(|| {
                for page in (1..=keys).map(|page| page << 32) {
                    (1..=entries).for_each(|entry| flow.push_visit(page, 16 * entry));
                }
            });
            assert!(heap.bytes_max < keys * most_bytes, "{} bytes for each key", heap.bytes_max / keys);
            let values = fading::PagesValues { p99: f64::from(16 * entries), steady: false };
            assert_eq!(flow.read_pages().get(1 << 32), Some(values));
        }
    }
}
