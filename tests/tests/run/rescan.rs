//! Every aggregate function against a rescan of its entries.
#![expect(clippy::cast_precision_loss, clippy::float_cmp, reason = "counts are small, and some results are exact")]

use std::collections::BTreeMap;

use fastrand::Rng;

mod flow {
    dfc_runtime::include_flow!("functions");
}

struct App;

impl flow::Nodes for App {}

/// A value from one of several kinds of data.
fn draw(rng: &mut Rng, kind: u64) -> f64 {
    let ordinary = rng.f64() * 200.0 - 100.0;
    match (kind % 6, rng.u8(..12)) {
        (0, _) => 1e9 + f64::from(rng.u8(..2)),
        (1, 0) => rng.choice([f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1e300, -1e300]).unwrap(),
        (2, _) => f64::from(rng.i8(-2..2)),
        (3, _) => ordinary * 10_f64.powi(rng.i32(-320..100)),
        (4, _) => f64::MAX * (1.0 - rng.f64() / 1000.0),
        _ => ordinary,
    }
}

#[track_caller]
fn assert_near(what: &str, found: f64, wanted: f64, slack: f64, entries: &[f64]) {
    let is_near =
        found == wanted || found.is_nan() && wanted.is_nan() || wanted.is_finite() && (found - wanted).abs() <= slack;
    assert!(is_near, "{what} is {found}, not {wanted}, for {entries:?}");
}

/// `found` is the sum, minimum, maximum, mean, variance, moving average and three quantiles.
fn compare(found: [f64; 9], entries: &[f64]) {
    let (n, has_nan) = (entries.len() as f64, entries.iter().any(|x| x.is_nan()));
    let size = entries.iter().fold(1e-300_f64, |size, x| size.max(x.abs()));
    let mut sorted = entries.to_vec();
    sorted.sort_by(f64::total_cmp);
    let ranked =
        |percent: usize| if has_nan { f64::NAN } else { sorted[(percent * sorted.len()).div_ceil(100).max(1) - 1] };
    let offset = entries.iter().map(|x| (x - entries[0]) / n).sum::<f64>();
    let variance = entries.iter().map(|x| (x - entries[0] - offset).powi(2) / n).sum::<f64>();
    let ewma = entries[1..].iter().fold(entries[0], |smooth, x| 0.25 * x + 0.75 * smooth);
    let wanted = [
        ("sum", entries.iter().sum(), size * 1e-12),
        ("min", ranked(0), 0.0),
        ("max", ranked(100), 0.0),
        ("mean", entries.iter().map(|x| x / n).sum(), size * 1e-13),
        ("variance", variance, variance * 1e-12 + 1e-300),
        ("ewma", ewma, size * 1e-13),
        ("quantile 0", ranked(0), ranked(0).abs() / 100.0),
        ("quantile 0.5", ranked(50), ranked(50).abs() / 100.0),
        ("quantile 0.99", ranked(99), ranked(99).abs() / 100.0),
    ];
    found
        .into_iter()
        .zip(wanted)
        .for_each(|(found, (what, wanted, slack))| assert_near(what, found, wanted, slack, entries));
}

#[test]
fn float_functions_equal_a_rescan() {
    for seed in 0..60 {
        let (mut rng, mut flow) = (Rng::with_seed(seed), flow::Flow::new(App, flow::State {}));
        let mut model: BTreeMap<u32, (Vec<f64>, Vec<f64>)> = BTreeMap::new();
        for _ in 0..400 {
            let (key, x) = (rng.choice([0, 1, 4_000_000_000]).unwrap(), draw(&mut rng, seed));
            flow.push_sample(key, x, 0, 0);
            let (entries, minima) = model.entry(key).or_default();
            entries.push(x);
            let (a, r) = (flow.read_all().get(key).unwrap(), flow.read_recent().get(key).unwrap());
            let window = &entries[entries.len().saturating_sub(flow::WINDOW)..];
            assert_eq!((a.n, r.n), (entries.len() as u64, window.len() as u64));
            compare([a.total, a.least, a.most, a.average, a.spread, a.smooth, a.low, a.middle, a.high], entries);
            compare([r.total, r.least, r.most, r.average, r.spread, r.smooth, r.low, r.middle, r.high], window);
            minima.push(r.least);
            let steady = |last: &[f64; 10]| last.iter().all(|one| last.iter().all(|other| (one - other).abs() <= 0.5));
            assert_eq!(r.steady, minima.last_chunk().is_some_and(steady), "{minima:?}");
        }
    }
}

#[test]
fn integer_sums_are_exact_or_fail() {
    let (mut rng, mut flow) = (Rng::with_seed(1), flow::Flow::new(App, flow::State {}));
    let (mut signed, mut unsigned, mut failures) = (Vec::<i64>::new(), 0_u64, [0, 0]);
    let window = |entries: &[i64]| entries[entries.len().saturating_sub(flow::WINDOW)..].to_vec();
    let total = |entries: &[i64]| i64::try_from(window(entries).into_iter().map(i128::from).sum::<i128>());
    for round in 0..3000 {
        // A zero fits in a sum that is full, so the failures never come so many in a row that they end the run.
        let (i, u) = (rng.i64(..) >> rng.u8(..3), if round % 500 == 0 { 0 } else { rng.u64(..) >> rng.u8(..30) });
        flow.push_sample(0, 0.0, i, u);
        signed.push(i);
        if total(&signed).is_err() {
            signed.pop();
            failures[0] += 1;
        }
        failures[1] += u64::from(unsigned.checked_add(u).map(|sum| unsigned = sum).is_none());
        let found = flow.read_signed().unwrap();
        assert_eq!((Ok(found.total), Some(found.most)), (total(&signed), window(&signed).into_iter().max()));
        assert_eq!(flow.read_unsigned().unwrap().total, unsigned);
    }
    let error = flow.finish().unwrap_err();
    assert!(failures.iter().all(|&count| count > 100) && error.first_error().unwrap().is::<dfc_runtime::Overflow>());
    assert_eq!(["Signed", "Unsigned"].map(|node| error.report().failures(node)), failures);
}

#[test]
fn small_and_large_keys_mix_in_any_order() {
    for seed in 0..8 {
        let (mut rng, mut flow) = (Rng::with_seed(seed), flow::Flow::new(App, flow::State {}));
        let mut model: BTreeMap<u32, u64> = BTreeMap::new();
        for _ in 0..3000 {
            let key = rng.u32(..) >> rng.choice([0, 17, 20, 20, 20, 26]).unwrap();
            flow.push_sample(key, 0.0, 0, 0);
            *model.entry(key).or_default() += 1;
        }
        assert!(flow.read_all().to_vec().into_iter().map(|(key, values)| (key, values.n)).eq(model));
    }
}
