//! The orders example beside the same program in plain Rust: their time on a million rows, and their lines.

#[expect(dead_code, reason = "its `main` is not called")]
#[path = "../../../../examples/orders/src/main.rs"]
mod example;
#[expect(dead_code, reason = "its `main` is there to be counted")]
mod plain;

use std::fmt::Write;
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::lines;
use crate::race::race;

const ROWS: usize = 1_000_000;
const PRODUCTS: u32 = 1000;

pub fn run() {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let paths = ["orders", "prices", "totals", "rejected"].map(|name| folder.path().join(name).display().to_string());
    let [orders, prices, totals, rejected] = &paths;
    fs::write(orders, orders_csv()).and_then(|()| fs::write(prices, prices_csv())).expect("the folder has room");
    // The two word their errors differently, so only the numbers of the bad rows are compared.
    let checksum = || {
        let [totals, rejected] = [totals, rejected].map(|path| fs::read_to_string(path).expect("it has been written"));
        let numbers: Vec<_> = rejected.lines().map(|row| row.split(',').next()).collect();
        BuildHasherDefault::<DefaultHasher>::default().hash_one((totals, numbers))
    };
    race(
        "orders",
        ROWS,
        &[
            ("plain Rust", &|| plain::run(paths.clone()).map(|()| checksum()).expect("the files are sound")),
            ("dfc", &|| example::run(paths.clone()).map(|()| checksum()).expect("the files are sound")),
        ],
    );
    let flow = lines(include_str!("../../../../examples/orders/src/orders.df"));
    let program = lines(include_str!("../../../../examples/orders/src/main.rs"));
    println!("  lines: {} in plain Rust, {flow} + {program} with dfc", lines(include_str!("plain.rs")));
}

fn product(number: u32) -> String {
    if number.is_multiple_of(10) { format!("\"article {number}, large\"") } else { format!("article {number}") }
}

fn prices_csv() -> String {
    (0..PRODUCTS).fold("product,cents\n".to_owned(), |text, it| format!("{text}{},{}\n", product(it), 99 + it * 7))
}

/// A hundred rows come each second. One in 500 has an unknown product or a quantity that is no number, and one in 5,000 is late.
fn orders_csv() -> String {
    let (mut rng, mut text) = (fastrand::Rng::with_seed(1), "id,time,country,product,quantity\n".to_owned());
    for id in 0..ROWS {
        let (country, product) = (rng.u32(..200), product(rng.u32(..=PRODUCTS)));
        let quantity = if rng.u32(..1000) == 0 { "many".to_owned() } else { rng.u32(1..20).to_string() };
        let time = 1_700_000_000 + id / 100 - if rng.u32(..5000) == 0 { 100 } else { rng.usize(..3) };
        writeln!(text, "{id},{time},country {country},{product},{quantity}").expect("a String takes any write");
    }
    text
}
