//! Each function of `dsp` alone, on blocks that stay in the cache, beside a plain loop.

use std::hint::black_box;
use std::time::{Duration, Instant};

use dfc_std::dsp::{self, Cascade, Complex32, Oscillator, Sample, Section};

/// The input samples in a block.
const BLOCK: usize = 4096;

/// A sample, and how a plain loop weighs it.
trait Plain: Sample {
    const ONE: (Self, Self::Tap);

    fn dot(x: &[Self], taps: impl Iterator<Item = Self::Tap>) -> Self;
}

macro_rules! floats {
    ($($ty:ty = $one:expr),*) => {$(
        impl Plain for $ty {
            const ONE: (Self, f32) = ($one, 0.01);

            fn dot(x: &[Self], taps: impl Iterator<Item = f32>) -> Self {
                x.iter().rev().zip(taps).map(|(x, tap)| x * tap).sum()
            }
        }
    )*};
}

floats!(f32 = 1.0, Complex32 = Complex32::ONE);

impl Plain for i16 {
    const ONE: (Self, i16) = (1000, 30);

    #[expect(clippy::cast_possible_truncation, reason = "it fits")]
    fn dot(x: &[Self], taps: impl Iterator<Item = i16>) -> Self {
        (x.iter().rev().zip(taps).map(|(&x, tap)| i32::from(x) * i32::from(tap)).sum::<i32>() >> 15) as i16
    }
}

/// Prints the best time of each for an input sample.
#[expect(clippy::cast_precision_loss, reason = "a block is short")]
fn compare(title: &str, inputs: usize, own: &mut dyn FnMut(), plain: &mut dyn FnMut()) {
    let best = |work: &mut dyn FnMut()| {
        let started = Instant::now();
        let once = |_| {
            let start = Instant::now();
            work();
            start.elapsed()
        };
        let times = (0..).take_while(|&round| round < 5 || started.elapsed() < Duration::from_millis(60)).map(once);
        times.min().unwrap_or_default().as_secs_f64() * 1e9 / inputs as f64
    };
    let (own, plain) = (best(own), best(plain));
    println!("  {title:<34} {own:>10.2} {plain:>10.2} {:>8.3}", own / plain);
}

fn name<T>() -> &'static str {
    if size_of::<T>() == 8 { "Complex32" } else { std::any::type_name::<T>() }
}

fn fir<T: Plain, const TAPS: usize, const STEP: usize>() {
    let (x, taps) = (vec![T::ONE.0; BLOCK + TAPS], [T::ONE.1; TAPS]);
    let [mut own, mut plain] = [(); 2].map(|()| vec![T::default(); BLOCK / STEP]);
    compare(
        &format!("Fir<{}, {TAPS}, {STEP}>", name::<T>()),
        BLOCK / STEP * STEP,
        &mut || dsp::fir::<T, TAPS, STEP>(black_box(&x), black_box(&taps), black_box(&mut own)),
        &mut || {
            let (windows, taps) = (black_box(&x).windows(TAPS).step_by(STEP), black_box(&taps));
            black_box(&mut plain).iter_mut().zip(windows).for_each(|(out, x)| *out = T::dot(x, taps.iter().copied()));
        },
    );
}

fn resample<T: Plain, const UP: usize, const DOWN: usize, const TAPS: usize, const WIDTH: usize>() {
    let (x, taps) = (vec![T::ONE.0; BLOCK + WIDTH], [T::ONE.1; TAPS]);
    let [mut own, mut plain] = [(); 2].map(|()| vec![[T::default(); UP]; BLOCK / DOWN]);
    compare(
        &format!("Resample<{}, {UP}, {DOWN}, {TAPS}>", name::<T>()),
        BLOCK / DOWN * DOWN,
        &mut || dsp::resample::<T, UP, DOWN, TAPS, WIDTH>(black_box(&x), black_box(&taps), black_box(&mut own)),
        &mut || {
            let (x, taps) = (black_box(&x), black_box(&taps));
            for (index, out) in black_box(&mut plain).as_flattened_mut().iter_mut().enumerate() {
                *out = T::dot(&x[index * DOWN / UP..][..WIDTH], taps[index * DOWN % UP..].iter().step_by(UP).copied());
            }
        },
    );
}

#[expect(clippy::cast_possible_truncation, reason = "the plain loop works in `f32`")]
fn biquad<const SECTIONS: usize>(title: &str, x: &[f32]) {
    let (sections, mut cascade, mut memory) =
        ([Section::low_pass(0.05, 0.7); SECTIONS], Cascade::new(), [[1.0; 2]; SECTIONS]);
    let [mut own, mut plain] = [(); 2].map(|()| vec![0.0; BLOCK]);
    cascade.filter(&[1.0; BLOCK], &sections, &mut own);
    compare(title, BLOCK, &mut || cascade.filter(black_box(x), black_box(&sections), black_box(&mut own)), &mut || {
        let sections = black_box(sections).map(|it| (it.b.map(|it| it as f32), it.a.map(|it| it as f32)));
        for (out, &x) in black_box(&mut plain).iter_mut().zip(black_box(x)) {
            *out = sections.iter().zip(&mut memory).fold(x, |x, ((b, a), memory)| {
                let y = b[0] * x + memory[0];
                *memory = [b[1] * x + memory[1] - a[0] * y, b[2] * x - a[1] * y];
                y
            });
        }
    });
}

fn filters<T: Plain>() {
    fir::<T, 3, 1>();
    fir::<T, 11, 1>();
    fir::<T, 47, 1>();
    fir::<T, 501, 1>();
    fir::<T, 3, 2>();
    fir::<T, 7, 2>();
    fir::<T, 23, 2>();
    fir::<T, 37, 3>();
    fir::<T, 255, 8>();
    fir::<T, 1001, 125>();
    resample::<T, 2, 1, 15, 8>();
    resample::<T, 3, 2, 96, 32>();
    resample::<T, 160, 147, 5120, 32>();
}

pub fn run() {
    println!("\n{:<36} {:>10} {:>10} {:>8}", "dsp, ns/input", "dfc", "plain", "ratio");
    filters::<f32>();
    filters::<Complex32>();
    filters::<i16>();
    let mut rng = fastrand::Rng::with_seed(1);
    let x: Vec<Complex32> = std::iter::repeat_with(|| Complex32::cis(7.0 * rng.f32())).take(BLOCK + 1).collect();
    let ([mut own, mut plain], mut oscillator) = ([(); 2].map(|()| x[1..].to_vec()), Oscillator::new());
    compare("Shift", BLOCK, &mut || oscillator.shift(black_box(&x), 0.123, black_box(&mut own)), &mut || {
        let (mut phase, turn) = (Complex32::ONE, black_box(Complex32::cis(0.7)));
        black_box(&mut plain).iter_mut().zip(&x).for_each(|(out, x)| (*out, phase) = (x * phase, phase * turn));
    });
    let [mut own, mut plain] = [(); 2].map(|()| vec![0.0; BLOCK]);
    compare("Demodulate", BLOCK, &mut || dsp::demodulate(black_box(&x), black_box(&mut own)), &mut || {
        black_box(&mut plain).iter_mut().zip(x.windows(2)).for_each(|(out, x)| *out = (x[1] * x[0].conj()).arg());
    });
    biquad::<1>("Biquad<1>", &own);
    biquad::<4>("Biquad<4>", &own);
    biquad::<12>("Biquad<12>", &own);
    biquad::<4>("Biquad<4>, in silence", &[0.0; BLOCK]);
}
