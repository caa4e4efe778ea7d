//! The peak heap of runs on threads, for an input and for ten times as much. The flows are in `safe/flows/`.
//!
//! The allocator counts for the whole process, so this program has one test at a time.

use std::ops::Range;
use std::sync::Mutex;
use std::time::Duration;

use dfc_runtime::Splay;
use dfc_tests::Opaque;
use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const MIB: usize = 1 << 20;

/// Checks that `run` needs at most `most` MiB for `count` and for ten times that. It gives the bytes that reached its sink.
fn assert_flat(name: &str, count: u64, each: usize, most: usize, run: impl Fn(u64) -> u64) {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let peaks = [count, 10 * count].map(|count| {
        let before = HEAP.current_usage();
        HEAP.reset_peak_usage();
        assert_eq!(run(count), count * each as u64, "{name}");
        (HEAP.peak_usage() - before).div_ceil(MIB)
    });
    println!("{name}: {peaks:?} MiB");
    assert!(usize::try_from(10 * count).unwrap() * each > 5 * most * MIB, "{name} is too small to tell");
    assert!(peaks.iter().all(|&peak| peak <= most), "{name} peaks at {peaks:?} MiB");
}

/// Values are empty up to the number `SMALL`, which lets batches grow, and then each owns a MiB.
struct App {
    kind: u8,
    count: u64,
}

const SMALL: u64 = 20_000;

/// Its pages are never touched, so a node that makes one is as cheap as any other.
fn frame(n: u64) -> Vec<u8> {
    Vec::with_capacity(if n < SMALL { 0 } else { MIB })
}

/// A sink that is slower than the nodes before it, so that everything that can pile up does.
fn add(size: usize, bytes: &mut u64) {
    if size > 0 && (*bytes / size as u64).is_multiple_of(64) {
        std::thread::sleep(Duration::from_millis(2));
    }
    *bytes += size as u64;
}

mod heavy {
    dfc_runtime::include_flow!("safe_heavy");
}

impl heavy::Nodes for App {
    fn read(&self, input: &mut Range<u64>) -> Option<heavy::ReadOut> {
        input.next().map(|n| heavy::ReadOut { kind: self.kind, n, count: self.count / 4 })
    }

    fn frames(&self, count: u64, out: &mut impl Splay<Vec<u8>>) {
        out.extend((0..count).map(|_| frame(SMALL)));
    }

    fn shared(&self, count: u64, out: &mut impl Splay<Vec<u8>>) {
        out.extend((0..count).map(|_| vec![0; MIB]));
    }

    fn record(&self, n: u64) -> Vec<u8> {
        frame(n)
    }

    fn nested(&self, n: u64) -> heavy::Picture {
        heavy::Picture { name: String::new(), planes: vec![frame(n)] }
    }

    fn hidden(&self, n: u64) -> Opaque {
        Opaque(frame(n))
    }

    fn owner(&self, n: u64) -> Vec<u8> {
        vec![0; if n < SMALL { 0 } else { MIB }]
    }

    fn lend<'a>(&self, frame: &'a [u8]) -> &'a [u8] {
        frame
    }

    fn score(&self, frame: Vec<u8>) -> u64 {
        frame.capacity() as u64
    }

    fn add(&self, size: u64, bytes: &mut u64) {
        add(size.try_into().unwrap(), bytes);
    }

    fn add_frame(&self, frame: Vec<u8>, bytes: &mut u64) {
        add(frame.capacity(), bytes);
    }

    fn add_picture(&self, picture: heavy::Picture, bytes: &mut u64) {
        add(picture.planes[0].capacity(), bytes);
    }

    fn add_opaque(&self, opaque: Opaque, bytes: &mut u64) {
        add(opaque.0.capacity(), bytes);
    }

    fn add_part(&self, part: &[u8], bytes: &mut u64) {
        add(part.len(), bytes);
    }

    fn glance(&self, _: &[u8], glances: &mut u64) {
        *glances += 1;
    }

    fn look(&self, frame: &[u8], bytes: &mut u64) {
        add(frame.len(), bytes);
    }
}

#[test]
fn batches_are_bounded_by_the_heap_data_of_their_fields() {
    let cases = [
        ("a splay", 64),
        ("a splay to two readers", 64),
        ("records that grow", 64),
        ("a struct", 64),
        ("a type with no size", 160),
        ("a lender", 256),
    ];
    for (kind, (name, most)) in (0..).zip(cases) {
        assert_flat(name, 400, MIB, most, |count| {
            let input = 0..if kind < 2 { 4 } else { SMALL + count };
            let mut flow = heavy::Flow::new(App { kind, count }, heavy::State { input, bytes: 0, glances: 0 });
            // A fixed size of batch keeps the run on the workers, and is as large as a batch ever gets.
            flow.run_threads(dfc_runtime::Threads::new(2).batch(2048)).unwrap();
            flow.state().bytes
        });
    }
}

mod keyed {
    dfc_runtime::include_flow!("safe_heavy_keyed");
}

impl keyed::Nodes for App {
    fn read(&self, input: &mut Range<u64>) -> Option<u64> {
        input.next()
    }

    fn keyed(&self, n: u64, _: &mut u64) -> Vec<u8> {
        if self.kind == 0 { frame(n) } else { Vec::new() }
    }

    fn guarded(&self, n: u64, _: &mut Option<u64>) -> Vec<u8> {
        if self.kind == 1 { frame(n) } else { Vec::new() }
    }

    fn add(&self, first: Vec<u8>, second: Vec<u8>, bytes: &mut u64) {
        add(first.capacity() + second.capacity(), bytes);
    }
}

#[test]
fn a_stage_that_puts_its_outputs_in_order_keeps_few() {
    for (kind, name) in [(0, "a shuffled node"), (1, "a node with a guard")] {
        assert_flat(name, 400, MIB, 256, |count| {
            let state = keyed::State { locks: <_>::default(), input: 0..SMALL + count, part: [0; 4], bytes: 0 };
            let mut flow = keyed::Flow::new(App { kind, count }, state);
            flow.run_threads(dfc_runtime::Threads::new(2).batch(2048)).unwrap();
            flow.state().bytes
        });
    }
}

const PAGE: usize = 16 << 10;

mod listing {
    dfc_runtime::include_flow!("safe_listing");
}

impl listing::Nodes for () {
    fn list(&self, input: &mut Option<(u8, u64)>) -> Option<listing::ListOut> {
        input.take().map(|(kind, count)| listing::ListOut { kind, count })
    }

    fn expand(&self, count: u64, out: &mut impl Splay<u64>) {
        out.extend(0..count);
    }

    fn page(&self, count: u64, _: &mut u64, out: &mut impl Splay<u64>) {
        out.extend(0..count);
    }

    fn browse(&self, count: u64, out: &mut impl Splay<u64>) {
        out.extend(0..count);
    }

    fn fetch(&self, _: u64) -> Vec<u8> {
        Vec::with_capacity(PAGE)
    }

    fn locked(&self, _: u64, _: &mut Option<u64>) -> Vec<u8> {
        Vec::with_capacity(PAGE)
    }

    fn save(&self, page: Vec<u8>, bytes: &mut u64) {
        add(page.capacity(), bytes);
    }
}

mod tied {
    dfc_runtime::include_flow!("safe_tied_listing");
}

impl tied::Nodes for () {
    fn list(&self, input: &mut Option<u64>) -> Option<u64> {
        input.take()
    }

    fn expand(&self, count: u64, _: &mut u64, out: &mut impl Splay<u64>) {
        out.extend(0..count);
    }

    fn fetch(&self, _: u64) -> Vec<u8> {
        Vec::with_capacity(PAGE)
    }

    fn save(&self, page: Vec<u8>, bytes: &mut u64) {
        add(page.capacity(), bytes);
    }
}

#[test]
fn the_results_of_a_detached_node_do_not_wait_for_the_splay_before_it() {
    for (kind, name) in (0..).zip(["a listing", "a listing with a state", "a detached listing", "a fetch with a guard"])
    {
        assert_flat(name, 1000, PAGE, 24, |count| {
            let state = listing::State { locks: <_>::default(), input: Some((kind, count)), cursor: 0, bytes: 0 };
            let mut flow = listing::Flow::new((), state);
            flow.run_threads(1 + usize::from(kind % 2)).unwrap();
            flow.state().bytes
        });
    }
    assert_flat("a listing that shares the sink's state", 1000, PAGE, 24, |count| {
        let mut flow = tied::Flow::new((), tied::State { input: Some(count), bytes: 0 });
        flow.run_threads(2).unwrap();
        flow.state().bytes
    });
}

mod door {
    dfc_runtime::include_flow!("safe_heavy_door");
}

/// It tells the sender once the run is on.
impl door::Nodes for std::sync::Arc<std::sync::Barrier> {
    fn save(&self, frame: Vec<u8>, bytes: &mut u64) {
        if *bytes == 0 {
            self.wait();
        }
        add(frame.capacity(), bytes);
    }
}

#[test]
fn the_events_at_a_door_are_bounded_by_their_heap_data() {
    assert_flat("a door", 400, MIB, 64, |count| {
        let started = std::sync::Arc::new(std::sync::Barrier::new(2));
        let mut flow = door::Flow::new(started.clone(), door::State { bytes: 0 });
        let doors = flow.doors();
        let sender = std::thread::spawn(move || {
            for number in 0..count {
                doors.push_send(frame(SMALL)).unwrap();
                (number == 0).then(|| started.wait());
            }
        });
        flow.run_threads(2).unwrap();
        sender.join().unwrap();
        flow.state().bytes
    });
}
