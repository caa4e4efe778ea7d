//! Persisted jobs of format 1 hold these functions as bytes, so their stored form must never change.
//!
//! `stored_aggregates.txt` was written by release 0.1.0, and is never edited. Each line has a function, a number of
//! entries, and the bytes that the function was stored as after that many entries.
#![cfg(feature = "serde")]

use std::fmt::Debug;

use dfc_runtime::Aggregate;
use dfc_runtime::internal::{Converged, Ewma, KeyedConverged, Quantile, widen};
use serde::Serialize;
use serde::de::DeserializeOwned;

const RELEASED: &str = include_str!("stored_aggregates.txt");
const MOST_ENTRIES: u32 = 80;

/// Numbers of both signs with repeats, and one NaN late enough to leave the shorter runs with a value.
fn entry(number: u32) -> f64 {
    if number == 45 { f64::NAN } else { f64::from(number * 7 % 13) * 1.01 - 3.0 }
}

fn check<F: Default + Serialize + DeserializeOwned, V: Debug>(name: &str, add: fn(&mut F, f64), value: fn(&F) -> V) {
    let state = |function: &F| (postcard::to_allocvec(function).unwrap(), format!("{:?}", value(function)));
    let cases: Vec<_> = RELEASED.lines().filter_map(|line| line.strip_prefix(name)?.strip_prefix(' ')).collect();
    assert!(!cases.is_empty(), "{name} has no stored form");
    for case in cases {
        let (entries, hex) = case.split_once(' ').unwrap();
        let entries: u32 = entries.parse().unwrap();
        let released: Vec<u8> =
            (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect();

        let mut fresh = F::default();
        (0..entries).for_each(|number| add(&mut fresh, entry(number)));
        assert_eq!(state(&fresh).0, released, "{name} after {entries} entries");

        let mut resumed: F = postcard::from_bytes(&released).unwrap();
        for number in entries..MOST_ENTRIES {
            assert_eq!(state(&resumed), state(&fresh), "{name}, resumed at {entries}, after {number} entries");
            add(&mut fresh, entry(number));
            add(&mut resumed, entry(number));
        }
    }
}

#[test]
fn a_quantile_is_stored_as_it_was_released() {
    check::<Quantile, _>("median", |function, x| function.add(&(x, 0.5)), Quantile::value);
    check::<Quantile<3>, _>("p99_of_3", |function, x| function.add(&(x, 0.99)), Quantile::value);
    check::<Quantile<16>, _>("least_of_16", |function, x| function.add(&(x, 0.0)), Quantile::value);
    check::<Quantile<20>, _>("median_of_20", |function, x| function.add(&(x, 0.5)), Quantile::value);
}

#[test]
fn converged_is_stored_as_it_was_released() {
    check::<Converged, _>("converged", |function, x| function.add(&(widen(x), 11.5)), Converged::value);
    check::<KeyedConverged, _>("converged", |function, x| function.add(&(widen(x), 11.5)), KeyedConverged::value);
}

#[test]
fn ewma_is_stored_as_it_was_released() {
    check::<Ewma, _>("ewma", |function, x| function.add(&(x, 0.25)), Ewma::value);
}
