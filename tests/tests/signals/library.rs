//! The nodes of `dsp` as a flow wires them. dfc-std tests their arithmetic.

use std::f32::consts::TAU;

use dfc_std::dsp::Complex32;

use crate::{agreed, outsiders};

flows!(library);

#[test]
fn every_way_to_run_gives_the_same_bits_as_the_definitions() {
    assert!(outsiders("library").is_empty());
    let x: Vec<Complex32> =
        (0..700_u16).map(f32::from).map(|n| Complex32::cis(TAU * (n % 4.0) / 4.0 + (n / 30.0).sin())).collect();
    let taps = [0.5, 0.3, 0.2, -0.1, 0.1];
    let (sound, peaks, again) = agreed(in_every_way!(
        library { samples: x.clone().into_iter(), taps, sound: Vec::new(), peaks: Vec::new(), again: Vec::new() },
        |flow, outcome| {
            let (state, _) = (flow.into_state(), outcome.unwrap());
            (state.sound, state.peaks, state.again)
        }
    ));

    let filter = |x: &[Complex32], step: usize| -> Vec<Complex32> {
        (0..x.len()).step_by(step).map(|n| x[..=n].iter().rev().zip(taps).map(|(x, tap)| x * tap).sum()).collect()
    };
    let shifted = x.iter().zip((0..8_u8).cycle()).map(|(x, n)| x * Complex32::cis(-TAU * f32::from(n) / 8.0));
    let channel = filter(&shifted.collect::<Vec<_>>(), 7);
    let angles = [0.0].into_iter().chain(channel.windows(2).map(|x| (x[1] * x[0].conj()).arg()));
    let converted = filter(&angles.flat_map(|angle| [angle, 0.0, 0.0].map(Complex32::from)).collect::<Vec<_>>(), 2);
    let (decay, mut level) = ((-0.5_f32).exp(), 0.0);
    assert_eq!(sound.len(), converted.len());
    for (sample, input) in sound.iter().zip(converted) {
        level = decay * level + (1.0 - decay) * input.re;
        assert!((sample - level * taps[0]).abs() < 1e-5);
    }
    assert!(peaks.len() == 175 && peaks.iter().all(|&bin| bin == 2));
    assert!(again.len() == 700 && again[4..].iter().zip(&x).all(|(again, x)| (again - x).norm() < 1e-5));
}
