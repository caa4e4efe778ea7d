//! `orders ORDERS PRICES TOTALS REJECTED` writes each minute's ten countries with the most revenue to TOTALS, and the
//! bad and late rows to REJECTED.

use dfc_std::io::{Input, Output};

dfc_runtime::include_flow!("orders");

pub(crate) fn run([orders, prices, totals, rejected]: [String; 4]) -> Result<(), dfc_runtime::Error> {
    let prices = csv::Reader::from_path(prices)?.deserialize().collect::<Result<_, _>>()?;
    let read_input = Input::open(orders)?;
    let (write_output, dead_output) = (Output::create(totals)?, Output::create(rejected)?);
    Ok(Flow::new((), State { read_input, prices, write_output, dead_output }).run().map(drop)?)
}

fn main() -> Result<(), dfc_runtime::Error> {
    let paths: Vec<String> = std::env::args().skip(1).collect();
    run(paths.try_into().or(Err("usage: orders ORDERS PRICES TOTALS REJECTED"))?)
}
