//! Each kernel against its definition in `f64`, at every width of vector, and for any cutting of its input.

#![expect(clippy::cast_precision_loss, clippy::cast_possible_truncation, reason = "small numbers")]

use core::array::from_fn;
use core::f64::consts::{PI, TAU};
use core::iter::repeat_with;
use core::ops::Range;

use fastrand::Rng;
use fearless_simd::{Level, Simd, dispatch};
use num_complex::Complex64;

use super::demodulate::demodulate_at;
use super::fir::{phase, phases};
use super::q15::one_output;
use super::{Cascade, Complex32, Oscillator, Sample, Section, Window};

/// Each level that this processor has, and whether it has FMA.
fn levels() -> Vec<(Level, bool)> {
    let widest = Level::new();
    #[cfg(target_arch = "x86_64")]
    let all = [
        widest.as_avx512().map(|it| (Level::Avx512(it), true)),
        widest.as_avx2().map(|it| (Level::Avx2(it), true)),
        widest.as_sse4_2().map(|it| (Level::Sse4_2(it), false)),
        widest.as_sse2().map(|it| (Level::Sse2(it), false)),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let all = [Some((widest, true))];
    all.into_iter().flatten().chain([(Level::fallback(), false)]).collect()
}

/// Cuts `0..count` into parts of all sizes.
fn cuts(rng: &mut Rng, count: usize) -> Vec<Range<usize>> {
    let (mut parts, mut start) = (Vec::new(), 0);
    while start < count {
        let longest = rng.choice([1, 8, 40, 600]).unwrap();
        parts.push(start..count.min(start + rng.usize(1..=longest)));
        start = parts[parts.len() - 1].end;
    }
    parts
}

/// Has `kernel` write `count` outputs, whole and in parts, at each level. It checks that all agree as promised, and gives the results.
fn at_every_level<T: bytemuck::Pod>(
    rng: &mut Rng,
    count: usize,
    kernel: impl Fn(Level, &[Range<usize>], &mut [T]),
) -> [Vec<T>; 2] {
    let mut results: [Vec<T>; 2] = Default::default();
    for (level, has_fma) in levels() {
        let known = &mut results[usize::from(has_fma)];
        for parts in [core::iter::once(0..count).collect(), cuts(rng, count)] {
            let mut out = vec![T::zeroed(); count];
            kernel(level, &parts, &mut out);
            assert!(
                known.is_empty() || bytemuck::cast_slice::<T, u8>(known) == bytemuck::cast_slice::<T, u8>(&out),
                "{level:?} {parts:?}"
            );
            *known = out;
        }
    }
    results
}

fn noise(rng: &mut Rng) -> f32 {
    2.0 * rng.f32() - 1.0
}

fn complex_noise(rng: &mut Rng, count: usize) -> Vec<Complex32> {
    repeat_with(|| Complex32::new(noise(rng), noise(rng))).take(count).collect()
}

fn wide(sample: Complex32) -> Complex64 {
    Complex64::new(sample.re.into(), sample.im.into())
}

/// What `fir` and `resample` do, with sizes that are not constants.
#[inline(always)]
fn filter<T: Sample>(simd: impl Simd, x: &[T], taps: &[T::Tap], [up, down]: [usize; 2], out: &mut [T]) {
    let weights = &mut vec![T::default(); taps.len().div_ceil(up)];
    if up > 1 {
        phases(simd, x, taps, [up, down], weights, out);
    } else if !T::filter(simd, x, taps, down, out) {
        phase(simd, x, taps, [0, 1, down], weights, out);
    }
}

/// `check` gets each output and its exact value.
fn check_filters<T: Sample + bytemuck::Pod>(
    sample: impl Fn(&mut Rng) -> T,
    tap: impl Fn(&mut Rng, usize) -> T::Tap,
    exact: impl Fn(T, T::Tap) -> Complex64,
    check: impl Fn(T, Complex64) -> bool,
) {
    for seed in 0..36 {
        let rng = &mut Rng::with_seed(seed);
        let (up, down) = [(1, 1), (1, rng.usize(2..12)), (rng.usize(2..6), rng.usize(1..8))][seed as usize % 3];
        let length = rng.choice([1..4, 4..20, 20..70, 64..140]).map(|range| rng.usize(range)).unwrap();
        let (firings, history) =
            (if up == 1 && down == 1 { rng.usize(130..170) } else { rng.usize(5..14) }, (length - 1) / up);
        let taps: Vec<T::Tap> = repeat_with(|| tap(rng, length)).take(length).collect();
        let x: Vec<T> = repeat_with(|| sample(rng)).take(history + firings * down).collect();
        let results = at_every_level(rng, firings * up, |level, parts, out: &mut [T]| {
            for part in parts.iter().map(|part| part.start / up..part.end / up).filter(|part| !part.is_empty()) {
                let (x, out) = (
                    &x[part.start * down..history + (part.end - 1) * down + if up == 1 { 1 } else { down }],
                    &mut out[part.start * up..part.end * up],
                );
                dispatch!(level, simd => filter(simd, x, &taps, [up, down], out));
            }
        });
        for (index, &given) in results.iter().flat_map(|it| it.iter().enumerate()) {
            let places = (0..length).map(|k| (history * up + index * down).wrapping_sub(k));
            let terms = places
                .zip(&taps)
                .filter(|(place, _)| place % up == 0)
                .filter_map(|(place, &tap)| Some(exact(*x.get(place / up)?, tap)));
            assert!(check(given, terms.sum()), "output {index} of {length} taps by {up}/{down}");
        }
    }
}

#[test]
fn real_filters_follow_their_definition() {
    let exact = |x: f32, tap: f32| Complex64::from(f64::from(x) * f64::from(tap));
    check_filters(noise, |rng, _| noise(rng), exact, |given, exact| (f64::from(given) - exact.re).abs() < 2e-5);
}

#[test]
fn complex_filters_follow_their_definition() {
    let exact = |x, tap: f32| wide(x) * f64::from(tap);
    check_filters(
        |rng| complex_noise(rng, 1)[0],
        |rng, _| noise(rng),
        exact,
        |given, exact| (wide(given) - exact).norm() < 2e-5,
    );
}

#[test]
fn q15_filters_round_and_saturate() {
    let sample = |rng: &mut Rng| [i16::MIN, i16::MAX, rng.i16(..)][rng.usize(..3)];
    let tap = |rng: &mut Rng, length: usize| {
        if length.is_multiple_of(2) { sample(rng) } else { rng.i16(..) / i16::try_from(length).unwrap() }
    };
    let exact = |x: i16, tap: i16| Complex64::from(f64::from(x) * f64::from(tap) / 32768.0);
    check_filters(sample, tap, exact, |given, exact| given == (exact.re + 0.5).floor() as i16);
}

#[test]
fn q15_filters_without_vectors_give_the_same() {
    fn check<const TAPS: usize>(rng: &mut Rng) {
        let [x, taps]: [[i16; TAPS]; 2] =
            from_fn(|_| from_fn(|_| [i16::MIN, i16::MAX, rng.i16(..), rng.i16(-99..99)][rng.usize(..4)]));
        let mut out = [0];
        super::fir::<i16, TAPS, 1>(&x, &taps, &mut out);
        assert_eq!([one_output::<TAPS, true>(&x, &taps), one_output::<TAPS, false>(&x, &taps)], [out[0]; 2]);
    }
    let rng = &mut Rng::with_seed(1);
    (0..3000).for_each(|_| [check::<1>, check::<4>, check::<7>].into_iter().for_each(|check| check(rng)));
}

#[test]
fn a_shift_keeps_its_phase_for_long_and_through_a_change_of_frequency() {
    for (seed, count) in [(0, 140_000), (1, 900), (2, 900), (3, 900)] {
        let rng = &mut Rng::with_seed(seed);
        let (x, change, turns) =
            (complex_noise(rng, count), rng.usize(..count / 2), [rng.f64() - 0.5, 4.0 * rng.f64() - 2.0]);
        let results = at_every_level(rng, count, |level, parts, out| {
            let mut oscillator = Oscillator::new();
            for Range { start, end } in parts.iter().cloned() {
                let middle = change.clamp(start, end);
                for (part, turns) in [start..middle, middle..end].into_iter().zip(turns).filter(|it| !it.0.is_empty()) {
                    oscillator.shift_at(level, &x[part.clone()], turns, &mut out[part]);
                }
            }
        });
        for (index, &given) in results.iter().flat_map(|it| it.iter().enumerate()) {
            let phase = turns[0] * index.min(change) as f64 + turns[1] * index.saturating_sub(change) as f64;
            assert!((wide(given) - wide(x[index]) * Complex64::cis(TAU * phase)).norm() < 1e-6, "sample {index}");
        }
    }
}

#[test]
fn angles_are_right_in_every_direction() {
    let rng = &mut Rng::with_seed(1);
    let mut x = complex_noise(rng, 20_000);
    x[..8].copy_from_slice(
        &[(0, 0), (-1, -1), (1, 1), (1, 1), (-1, 1), (0, 1), (1, 0), (0, 0)]
            .map(|(re, im)| Complex32::new(re as f32, im as f32)),
    );
    let results = at_every_level(rng, x.len() - 1, |level, parts, out| {
        parts.iter().for_each(|part| demodulate_at(level, &x[part.start..=part.end], &mut out[part.clone()]));
    });
    for (index, &given) in results.iter().flat_map(|it| it.iter().enumerate()) {
        let product = wide(x[index + 1]) * wide(x[index]).conj();
        let error = f64::from(given) - if product.norm() == 0.0 { 0.0 } else { product.arg() };
        assert!(((error + PI).rem_euclid(TAU) - PI).abs() < 1e-5, "sample {index}");
    }
}

#[test]
fn a_cascade_follows_its_difference_equations() {
    [check_cascade::<3>, check_cascade::<5>, check_cascade::<6>, check_cascade::<11>].iter().for_each(|check| check());
}

fn check_cascade<const SECTIONS: usize>() {
    for seed in 0..4 {
        let rng = &mut Rng::with_seed(seed);
        let designs = [Section::low_pass, Section::high_pass, |frequency, q| Section::peak(frequency, q, 6.0)];
        let sections: [Section; SECTIONS] =
            std::array::from_fn(|index| designs[index % 3](0.4 * rng.f64().powi(4) + 1e-4, 0.5 + 2.0 * rng.f64()));
        let x: Vec<f32> = repeat_with(|| noise(rng)).take(700).collect();
        let results = at_every_level(rng, x.len(), |level, parts, out| {
            let mut cascade = Cascade::new();
            parts.iter().for_each(|part| cascade.filter_at(level, &x[part.clone()], &sections, &mut out[part.clone()]));
        });
        let exact = sections.iter().fold(
            [0.0; 2].iter().chain(&x).map(|&it| f64::from(it)).collect::<Vec<_>>(),
            |x, Section { b, a }| {
                let mut y = vec![0.0; 2];
                (2..x.len()).for_each(|n| {
                    y.push(b[0] * x[n] + b[1] * x[n - 1] + b[2] * x[n - 2] - a[0] * y[n - 1] - a[1] * y[n - 2]);
                });
                y
            },
        );
        assert!(
            results
                .iter()
                .flat_map(|it| it.iter().zip(&exact[2..]))
                .all(|(&given, exact)| (f64::from(given) - exact).abs() < 1e-6)
        );
    }
}

/// Subnormal numbers are what would slow it down.
#[test]
fn silence_after_a_signal_leaves_no_subnormal_number() {
    let (sections, mut cascade) = ([Section::low_pass(0.05, 2.0), Section::notch(0.2, 1.0)], Cascade::new());
    cascade.filter(&[1.0; 50], &sections, &mut [0.0; 50]);
    for _ in 0..20_000 {
        let mut out = [0.0];
        cascade.filter(&[0.0], &sections, &mut out);
        assert!(!cascade.outputs.as_flattened().iter().any(|it| it.is_subnormal()));
    }
    assert!(cascade.inputs.iter().chain(cascade.outputs.as_flattened()).all(|&it| it == 0.0));
}

fn response(weights: impl IntoIterator<Item = f64>, frequency: f64) -> f64 {
    weights
        .into_iter()
        .zip(0..)
        .map(|(weight, k)| weight * Complex64::cis(-TAU * frequency * f64::from(k)))
        .sum::<Complex64>()
        .norm()
}

#[test]
fn windows_damp_as_much_as_they_say() {
    for (window, decibels) in
        [(Window::Hann, 43.0), (Window::Hamming, 52.0), (Window::Blackman, 73.0), (Window::Kaiser(9.0), 89.0)]
    {
        let gain = |frequency| response(window.low_pass::<129>(0.1).map(f64::from), frequency);
        assert!((gain(0.0) - 1.0).abs() < 1e-6 && (gain(0.1) - 0.5).abs() < 0.01);
        assert!((125..500).all(|step| 20.0 * gain(f64::from(step) / 1000.0).log10() < -decibels), "{window:?}");
    }
    let bands = [[0.0, 0.1], [0.1, 0.3], [0.3, 0.5]].map(|[low, high]| super::band_pass::<33>(low, high));
    assert!((0..33).all(|k| (bands.iter().map(|it| it[k]).sum::<f32>() - f32::from(k == 16)).abs() < 1e-6));
    assert_eq!(super::q15([0.5, -1.0, 1.0, -0.000_02]), [16384, -32768, 32767, -1]);
}

#[test]
fn sections_have_the_gains_that_they_say() {
    let gain = |Section { b, a }, frequency| response(b, frequency) / response([1.0, a[0], a[1]], frequency);
    for (section, expected) in [
        (Section::low_pass(0.1, 2.0), [1.0, 2.0, 0.0]),
        (Section::high_pass(0.1, 2.0), [0.0, 2.0, 1.0]),
        (Section::band_pass(0.1, 2.0), [0.0, 1.0, 0.0]),
        (Section::notch(0.1, 2.0), [1.0, 0.0, 1.0]),
        (Section::peak(0.1, 2.0, 20.0), [1.0, 10.0, 1.0]),
    ] {
        assert!(
            [0.0, 0.1, 0.5].into_iter().zip(expected).all(|(at, it)| (gain(section, at) - it).abs() < 1e-9),
            "{section:?}"
        );
    }
    assert!((gain(Section::smoothing(100.0), 1.0 / (TAU * 100.0)).powi(2) - 0.5).abs() < 1e-3);
}
