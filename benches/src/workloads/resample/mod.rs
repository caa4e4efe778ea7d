//! A minute of mono sound from 44.1 to 48 kHz, through four filters of a user's own.
#![expect(clippy::inline_always, reason = "each contender is tried with the kernel inlined and out of line")]

mod stages;

use self::stages::{Stage, Stages};
use crate::race::race;

pub type Samples = std::iter::Copied<std::slice::Iter<'static, f32>>;
type Frame = [f32; 1];

/// The frames that the block-wise loop takes at a time.
const BLOCK: usize = 147;

fn add(sum: &mut u64, frames: &[Frame]) {
    frames.iter().for_each(|[sample]| *sum = sum.wrapping_add(sample.to_bits().into()));
}

#[inline(always)]
fn apply<const IS_INLINE: bool, const UP: usize, const DOWN: usize, const TAPS: usize, const WINDOW: usize>(
    stage: &Stage<1, UP, DOWN, TAPS>,
    window: &[Frame; WINDOW],
) -> [Frame; UP] {
    if IS_INLINE { stage.apply(window) } else { apply_apart(stage, window) }
}

#[inline(never)]
fn apply_apart<const UP: usize, const DOWN: usize, const TAPS: usize, const WINDOW: usize>(
    stage: &Stage<1, UP, DOWN, TAPS>,
    window: &[Frame; WINDOW],
) -> [Frame; UP] {
    stage.apply(window)
}

macro_rules! with_dfc {
    ($module:ident, $name:literal, $is_inline:literal) => {
        mod $module {
            use super::{Frame, Samples, Stages, add, apply};

            dfc_runtime::include_flow!($name);

            impl Nodes for &Stages<1> {
                fn read(&self, input: &mut Samples) -> Option<f32> {
                    input.next()
                }

                #[inline(always)]
                fn to88(&self, x: &[Frame; 64]) -> [Frame; 2] {
                    apply::<$is_inline, _, _, _, _>(&self.to_88, x)
                }

                #[inline(always)]
                fn to117(&self, x: &[Frame; 18]) -> [Frame; 4] {
                    apply::<$is_inline, _, _, _, _>(&self.to_117, x)
                }

                #[inline(always)]
                fn to84(&self, x: &[Frame; 22]) -> [Frame; 5] {
                    apply::<$is_inline, _, _, _, _>(&self.to_84, x)
                }

                #[inline(always)]
                fn to48(&self, x: &[Frame; 22]) -> [Frame; 4] {
                    apply::<$is_inline, _, _, _, _>(&self.to_48, x)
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

with_dfc!(fast, "resample", true);
with_dfc!(out_of_line, "resample", false);
with_dfc!(small, "resample_small", false);

pub fn run() {
    let mut rng = fastrand::Rng::with_seed(1);
    let input: &[f32] = (0..44_100 * 60).map(|_| rng.f32() - 0.5).collect::<Vec<_>>().leak();
    let stages = Stages::default();
    race(
        "resample",
        input.len(),
        &[
            ("hand, per sample, kernel apart", &|| by_sample::<false>(&stages, input)),
            ("hand, per sample, kernel inlined", &|| by_sample::<true>(&stages, input)),
            ("hand, block-wise, kernel apart", &|| by_block::<false>(&stages, input)),
            ("hand, block-wise, kernel inlined", &|| by_block::<true>(&stages, input)),
            ("dfc, kernel apart", &|| out_of_line::run(&stages, input)),
            ("dfc, kernel inlined", &|| fast::run(&stages, input)),
            ("dfc --schedule small, apart", &|| small::run(&stages, input)),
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
fn by_sample<const IS_INLINE: bool>(stages: &Stages<1>, input: &[f32]) -> u64 {
    let mut rings = (Ring::<64>::new(31), Ring::<18>::new(7), Ring::<22>::new(7), Ring::<22>::new(7));
    let mut sum = 0;
    for &sample in input {
        let Some(window) = rings.0.push([sample], 1) else { continue };
        for frame in apply::<IS_INLINE, _, _, _, _>(&stages.to_88, window) {
            let Some(window) = rings.1.push(frame, 3) else { continue };
            for frame in apply::<IS_INLINE, _, _, _, _>(&stages.to_117, window) {
                let Some(window) = rings.2.push(frame, 7) else { continue };
                for frame in apply::<IS_INLINE, _, _, _, _>(&stages.to_84, window) {
                    let Some(window) = rings.3.push(frame, 7) else { continue };
                    add(&mut sum, &apply::<IS_INLINE, _, _, _, _>(&stages.to_48, window));
                }
            }
        }
    }
    sum
}

/// Filters every whole window of `input` onto the end of `output`, and keeps the rest.
#[inline]
fn filter<const IS_INLINE: bool, const UP: usize, const DOWN: usize, const TAPS: usize, const WINDOW: usize>(
    stage: &Stage<1, UP, DOWN, TAPS>,
    input: &mut Vec<Frame>,
    output: &mut Vec<Frame>,
) {
    let mut rest = input.as_slice();
    while let Some(window) = rest.first_chunk::<WINDOW>() {
        output.extend_from_slice(&apply::<IS_INLINE, _, _, _, _>(stage, window));
        rest = &rest[DOWN..];
    }
    input.drain(..input.len() - rest.len());
}

#[inline(never)]
fn by_block<const IS_INLINE: bool>(stages: &Stages<1>, input: &[f32]) -> u64 {
    let [mut first, mut second, mut third, mut fourth, mut output] = [31, 7, 7, 7, 0].map(|delay| vec![[0.0]; delay]);
    let mut sum = 0;
    for block in input.chunks(BLOCK) {
        first.extend_from_slice(block.as_chunks().0);
        filter::<IS_INLINE, 2, 1, 64, 64>(&stages.to_88, &mut first, &mut second);
        filter::<IS_INLINE, 4, 3, 16, 18>(&stages.to_117, &mut second, &mut third);
        filter::<IS_INLINE, 5, 7, 16, 22>(&stages.to_84, &mut third, &mut fourth);
        filter::<IS_INLINE, 4, 7, 16, 22>(&stages.to_48, &mut fourth, &mut output);
        add(&mut sum, &output);
        output.clear();
    }
    sum
}
