//! Ten million pairs over a hundred thousand keys: a count and a sum for each key.

use std::sync::Mutex;

use rustc_hash::FxHashMap;

use super::numbers;
use crate::race::race;

pub type Pairs<K> = std::iter::Copied<std::slice::Iter<'static, (K, u64)>>;

mod flow {
    dfc_runtime::include_flow!("keyed");
}

mod text {
    dfc_runtime::include_flow!("keyed_text");
}

pub const KEYS: u32 = 100_000;

struct App;

impl flow::Nodes for App {
    fn read(&self, input: &mut Pairs<u32>) -> Option<flow::ReadOut> {
        input.next().map(|(key, x)| flow::ReadOut { key, x })
    }
}

impl text::Nodes for App {
    fn read<'a>(&'a self, input: &'a mut Pairs<&'static str>) -> Option<text::ReadOut<'a>> {
        input.next().map(|(key, x)| text::ReadOut { key, x })
    }
}

fn pairs<K>(key: impl Fn(u32) -> K) -> &'static [(K, u64)] {
    let pair = |&x: &u64| (key((x >> 32) as u32 % KEYS), x & 0xffff);
    numbers(10_000_000).iter().map(pair).collect::<Vec<_>>().leak()
}

/// The job ends with the totals in key order, which is how dfc gives them.
pub fn checksum<K: Ord>(totals: impl IntoIterator<Item = (K, (u64, u64))>) -> u64 {
    let mut totals: Vec<_> = totals.into_iter().collect();
    totals.sort_unstable_by(|one, other| one.0.cmp(&other.0));
    totals.into_iter().map(|(_, (n, total))| n.wrapping_mul(total)).fold(0, u64::wrapping_add)
}

pub fn run() {
    let small = pairs(|key| key);
    let with_outlier = pairs(|key| if key == 7 { 4_000_000_000 } else { key });
    race(
        "keyed, small integers",
        small.len(),
        &[
            ("hand loop, FxHashMap", &|| by_hand(small)),
            ("hand loop, dense table", &|| dense(small)),
            ("hand loop, behind a Mutex", &|| locked(small)),
            ("dfc", &|| with_dfc(small, false)),
            ("dfc, one key of 4 billion", &|| with_dfc(with_outlier, false)),
            ("dfc, watched", &|| with_dfc(small, true)),
            #[cfg(feature = "peers")]
            ("dfir_rs", &|| peers::dfir(small)),
            #[cfg(feature = "peers")]
            ("timely", &|| peers::timely(small)),
        ],
    );
    let mut rng = fastrand::Rng::with_seed(2);
    let scattered: Vec<u32> = (0..KEYS).map(|key| rng.u32(..) << 17 | key).collect();
    let large = pairs(|key| scattered[key as usize]);
    race(
        "keyed, large integers",
        large.len(),
        &[
            ("hand loop, FxHashMap", &|| by_hand(large)),
            ("dfc", &|| with_dfc(large, false)),
            #[cfg(feature = "peers")]
            ("dfir_rs", &|| peers::dfir(large)),
            #[cfg(feature = "peers")]
            ("timely", &|| peers::timely(large)),
        ],
    );
    let names: Vec<&str> = scattered.iter().map(|key| &*format!("/users/{key}").leak()).collect();
    let by_path = pairs(|key| names[key as usize]);
    race(
        "keyed, strings",
        by_path.len(),
        &[
            ("hand loop, FxHashMap", &|| text_by_hand(by_path)),
            ("dfc", &|| text_with_dfc(by_path)),
            #[cfg(feature = "peers")]
            ("dfir_rs", &|| peers::dfir(by_path)),
            #[cfg(feature = "peers")]
            ("timely", &|| peers::timely(by_path)),
        ],
    );
}

pub fn add((n, total): &mut (u64, u64), x: u64) {
    *n += 1;
    *total += x;
}

#[inline(never)]
fn by_hand(input: &[(u32, u64)]) -> u64 {
    let mut totals = FxHashMap::default();
    input.iter().for_each(|&(key, x)| add(totals.entry(key).or_default(), x));
    checksum(totals)
}

/// Another thread could read its table at any time, as one can that of a watched aggregate.
#[inline(never)]
fn locked(input: &[(u32, u64)]) -> u64 {
    let totals = Mutex::new(FxHashMap::default());
    input.iter().for_each(|&(key, x)| add(totals.lock().expect("no thread panics").entry(key).or_default(), x));
    checksum(totals.into_inner().expect("no thread panics"))
}

#[inline(never)]
fn dense(input: &[(u32, u64)]) -> u64 {
    let mut totals = vec![(0, 0); KEYS as usize];
    input.iter().for_each(|&(key, x)| add(&mut totals[key as usize], x));
    checksum(totals.into_iter().enumerate())
}

#[inline(never)]
fn text_by_hand(input: &[(&str, u64)]) -> u64 {
    let mut totals: FxHashMap<String, (u64, u64)> = FxHashMap::default();
    for &(key, x) in input {
        match totals.get_mut(key) {
            Some(known) => add(known, x),
            None => add(totals.entry(key.to_owned()).or_default(), x),
        }
    }
    checksum(totals)
}

#[inline(never)]
fn with_dfc(input: &'static [(u32, u64)], is_watched: bool) -> u64 {
    let mut flow = flow::Flow::new(App, flow::State { input: input.iter().copied() });
    let _watch = is_watched.then(|| flow.watch_totals());
    flow.run().expect("no sum overflows");
    checksum(flow.read_totals().to_vec().into_iter().map(|(key, values)| (key, (values.n, values.total))))
}

#[inline(never)]
fn text_with_dfc(input: &'static [(&'static str, u64)]) -> u64 {
    let mut flow = text::Flow::new(App, text::State { input: input.iter().copied() });
    flow.run().expect("no sum overflows");
    checksum(flow.read_totals().to_vec().into_iter().map(|(key, values)| (key, (values.n, values.total))))
}

#[cfg(feature = "peers")]
#[expect(clippy::inline_always, reason = "it is in the code that DFIR generates")]
mod peers {
    use std::hash::Hash;

    use rustc_hash::FxHashMap;

    use super::{add, checksum};
    use crate::workloads::peers;

    pub fn dfir<K: Copy + Ord + Hash>(input: &'static [(K, u64)]) -> u64 {
        let mut totals = Vec::new();
        let sink = &mut totals;
        dfir_rs::dfir_syntax! {
            source_iter(input.iter().copied()) -> fold_keyed(|| (0, 0), add) -> for_each(|all| sink.push(all));
        }
        .run_available_sync();
        checksum(totals)
    }

    pub fn timely<K: Copy + Ord + Hash + Send + Sync>(input: &'static [(K, u64)]) -> u64 {
        let each = |totals: &mut FxHashMap<K, _>, (key, x)| add(totals.entry(key).or_default(), x);
        checksum(peers::timely(input.iter().copied(), |pairs| pairs, each))
    }
}
