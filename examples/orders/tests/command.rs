//! Runs the program as a user would.

use std::fs;
use std::process::Command;

/// The totals and the rejected rows, or the message of a failure.
fn run(orders: &str) -> Result<[String; 2], String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("orders"), orders).unwrap();
    let prices = concat!(env!("CARGO_MANIFEST_DIR"), "/prices.csv");
    let mut command = Command::new(env!("CARGO_BIN_EXE_orders"));
    let output = command.args(["orders", prices, "totals", "rejected"]).current_dir(&folder).output().unwrap();
    if !output.status.success() {
        return Err(String::from_utf8(output.stderr).unwrap());
    }
    Ok(["totals", "rejected"].map(|name| fs::read_to_string(folder.path().join(name)).unwrap()))
}

#[test]
fn each_row_is_in_a_total_or_among_the_rejected() {
    let [totals, rejected] = run(include_str!("../orders.csv")).unwrap();
    let expected = [
        r#"{"minute":1700000040,"country":"NL","orders":2,"cents":4300}"#,
        r#"{"minute":1700000040,"country":"Côte d'Ivoire","orders":1,"cents":1200}"#,
        r#"{"minute":1700000100,"country":"日本","orders":1,"cents":3500}"#,
        r#"{"minute":1700000100,"country":"NL","orders":1,"cents":350}"#,
    ];
    assert_eq!(totals.lines().collect::<Vec<_>>(), expected);
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(rejected.as_bytes());
    let rows: Vec<(u64, String, String)> = reader.deserialize().collect::<Result<_, _>>().unwrap();
    let expected = [
        (4, r#"3,1700000061,NL,"mug, large",three"#, "quantity"),
        (5, "4,1700000075,NL,cake,1", "unknown product"),
        (7, "6,1700000103,NL,tea", "cells"),
        (10, "9,1700000098,NL,tea,4", "late"),
    ];
    assert_eq!(rows.len(), expected.len());
    for (row, (number, text, cause)) in rows.iter().zip(expected) {
        assert!(row.0 == number && row.1 == text && row.2.contains(cause), "{row:?}");
    }
}

#[test]
fn only_the_ten_best_countries_of_a_minute_are_written() {
    let rows = (1..=12).map(|quantity| format!("60,country {quantity},tea,{quantity}\n"));
    let [totals, _] = run(&rows.fold("time,country,product,quantity\n".to_owned(), |text, row| text + &row)).unwrap();
    let countries: Vec<_> = totals.lines().filter_map(|line| line.split('"').nth(5)).collect();
    assert_eq!(countries, (3..=12).rev().map(|number| format!("country {number}")).collect::<Vec<_>>());
}

#[test]
fn a_file_with_other_columns_is_one_error() {
    let message = run("land;artikel;aantal\nNL;tea;1\nNL;tea;2\n").unwrap_err();
    assert!(
        message.lines().count() == 1 && message.contains("land;artikel") && message.contains("quantity"),
        "{message}"
    );
}
