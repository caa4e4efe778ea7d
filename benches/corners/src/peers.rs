//! Drives a plain feature in the way that each interface of dfc stands for. Each function gives the sum of the outputs.

use std::sync::mpsc;
use std::thread;

use futures_util::{StreamExt, stream};

use crate::plain::Feature;
use crate::{Lines, parse};

fn sum_of<F: Feature>(numbers: impl Iterator<Item = u64>) -> u64 {
    let (mut feature, mut sum) = (F::default(), 0_u64);
    let mut add = |y| sum = sum.wrapping_add(y);
    numbers.for_each(|x| feature.push(x, &mut add));
    feature.finish(&mut add);
    sum
}

pub fn in_a_loop<F: Feature>(lines: Lines) -> u64 {
    sum_of::<F>(lines.iter().map(|line| parse(line)))
}

/// The same loop, in a program that also starts two threads.
pub fn on_a_thread<F: Feature>(lines: Lines) -> u64 {
    thread::scope(|scope| {
        scope.spawn(|| ());
        scope.spawn(|| in_a_loop::<F>(lines)).join().expect("it does not panic")
    })
}

pub fn through_a_channel<F: Feature>(lines: Lines) -> u64 {
    let (sender, receiver) = mpsc::sync_channel(1024);
    thread::scope(|scope| {
        scope.spawn(move || lines.iter().try_for_each(|&line| sender.send(line)));
        sum_of::<F>(receiver.into_iter().map(parse))
    })
}

pub async fn as_a_stream<F: Feature>(lines: Lines) -> u64 {
    let (mut feature, mut sum) = (F::default(), 0_u64);
    let mut add = |y| sum = sum.wrapping_add(y);
    let mut numbers = stream::iter(lines).map(async |line| parse(line)).buffered(64);
    while let Some(x) = numbers.next().await {
        feature.push(x, &mut add);
    }
    feature.finish(&mut add);
    sum
}
