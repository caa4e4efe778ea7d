//! A minute of mono sound from 44.1 to 48 kHz, through the four filters of the resample example.

use resample::filter::{Stage, Stages};

use crate::race::race;

pub type Samples = std::iter::Copied<std::slice::Iter<'static, f32>>;
type Frame = [f32; 1];

/// The frames that the block-wise loop takes at a time.
const BLOCK: usize = 147;

fn add(sum: &mut u64, frames: &[Frame]) {
    frames.iter().for_each(|[sample]| *sum = sum.wrapping_add(sample.to_bits().into()));
}

macro_rules! with_dfc {
    ($module:ident, $name:literal) => {
        mod $module {
            use super::{Frame, Samples, Stages, add};

            dfc_runtime::include_flow!($name);

            impl Nodes for &Stages<1> {
                fn read(&self, input: &mut Samples) -> Option<f32> {
                    input.next()
                }

                fn to88(&self, x: &[Frame; 64]) -> [Frame; 2] {
                    self.to_88.apply(x)
                }

                fn to117(&self, x: &[Frame; 18]) -> [Frame; 4] {
                    self.to_117.apply(x)
                }

                fn to84(&self, x: &[Frame; 22]) -> [Frame; 5] {
                    self.to_84.apply(x)
                }

                fn to48(&self, x: &[Frame; 22]) -> [Frame; 4] {
                    self.to_48.apply(x)
                }

                fn sum(&self, x: &[Frame], sum: &mut u64) {
                    add(sum, x);
                }
            }

            #[inline(never)]
            pub fn run(stages: &Stages<1>, input: &'static [f32]) -> u64 {
                let mut flow = Flow::new(stages, State { input: input.iter().copied(), sum: 0 });
                flow.run().expect("nothing fails");
                flow.state().sum
            }
        }
    };
}

with_dfc!(fast, "resample");
with_dfc!(small, "resample_small");

pub fn run() {
    let mut rng = fastrand::Rng::with_seed(1);
    let input: &[f32] = (0..44_100 * 60).map(|_| rng.f32() - 0.5).collect::<Vec<_>>().leak();
    let stages = Stages::default();
    race(
        "resample",
        input.len(),
        &[
            ("hand loop, block-wise", &|| by_block(&stages, input)),
            ("hand loop, per sample", &|| by_sample(&stages, input)),
            ("dfc", &|| fast::run(&stages, input)),
            ("dfc --schedule small", &|| small::run(&stages, input)),
        ],
    );
}

/// A ring that holds each frame twice, so that any window is contiguous.
struct Ring<const WINDOW: usize> {
    frames: [Frame; 2 * RING],
    next: usize,
    missing: usize,
}

const RING: usize = 64;

impl<const WINDOW: usize> Ring<WINDOW> {
    fn new(delay: usize) -> Self {
        Self { frames: [[0.0]; 2 * RING], next: 0, missing: WINDOW - delay }
    }

    #[inline]
    fn push(&mut self, frame: Frame, step: usize) -> Option<&[Frame; WINDOW]> {
        let at = self.next % RING;
        (self.frames[at], self.frames[at + RING], self.next) = (frame, frame, at + 1);
        self.missing -= 1;
        if self.missing > 0 {
            return None;
        }
        self.missing = step;
        self.frames[..=at + RING].last_chunk()
    }
}

#[inline(never)]
fn by_sample(stages: &Stages<1>, input: &[f32]) -> u64 {
    let mut rings = (Ring::<64>::new(31), Ring::<18>::new(7), Ring::<22>::new(7), Ring::<22>::new(7));
    let mut sum = 0;
    for &sample in input {
        let Some(window) = rings.0.push([sample], 1) else { continue };
        for frame in stages.to_88.apply(window) {
            let Some(window) = rings.1.push(frame, 3) else { continue };
            for frame in stages.to_117.apply(window) {
                let Some(window) = rings.2.push(frame, 7) else { continue };
                for frame in stages.to_84.apply(window) {
                    let Some(window) = rings.3.push(frame, 7) else { continue };
                    add(&mut sum, &stages.to_48.apply(window));
                }
            }
        }
    }
    sum
}

/// Filters every whole window of `input` onto the end of `output`, and keeps the rest.
#[inline]
fn filter<const UP: usize, const DOWN: usize, const TAPS: usize, const WINDOW: usize>(
    stage: &Stage<1, UP, DOWN, TAPS>,
    input: &mut Vec<Frame>,
    output: &mut Vec<Frame>,
) {
    let mut rest = input.as_slice();
    while let Some(window) = rest.first_chunk::<WINDOW>() {
        output.extend_from_slice(&stage.apply(window));
        rest = &rest[DOWN..];
    }
    input.drain(..input.len() - rest.len());
}

#[inline(never)]
fn by_block(stages: &Stages<1>, input: &[f32]) -> u64 {
    let [mut first, mut second, mut third, mut fourth, mut output] = [31, 7, 7, 7, 0].map(|delay| vec![[0.0]; delay]);
    let mut sum = 0;
    for block in input.chunks(BLOCK) {
        first.extend_from_slice(block.as_chunks().0);
        filter::<2, 1, 64, 64>(&stages.to_88, &mut first, &mut second);
        filter::<4, 3, 16, 18>(&stages.to_117, &mut second, &mut third);
        filter::<5, 7, 16, 22>(&stages.to_84, &mut third, &mut fourth);
        filter::<4, 7, 16, 22>(&stages.to_48, &mut fourth, &mut output);
        add(&mut sum, &output);
        output.clear();
    }
    sum
}
