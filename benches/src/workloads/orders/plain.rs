//! The orders example in plain Rust, with the same arguments and the same files.

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::fs::File;
use std::io::{BufWriter, Write};

#[derive(serde::Deserialize)]
struct Order {
    country: String,
    product: String,
    quantity: u32,
}

#[derive(serde::Serialize)]
struct Total {
    country: String,
    orders: u64,
    cents: u64,
}

fn price(
    row: &csv::ByteRecord,
    header: &csv::ByteRecord,
    prices: &HashMap<String, u32>,
) -> Result<(String, u64), Box<dyn Error>> {
    if row.len() != header.len() {
        return Err(format!("it has {} cells, and the header has {}", row.len(), header.len()).into());
    }
    let order: Order = row.deserialize(Some(header))?;
    let price = prices.get(&order.product).ok_or("unknown product")?;
    Ok((order.country, u64::from(*price) * u64::from(order.quantity)))
}

pub fn run([orders, prices, totals, rejected]: [String; 4]) -> Result<(), Box<dyn Error>> {
    let prices = csv::Reader::from_path(prices)?.deserialize().collect::<Result<_, _>>()?;
    let mut reader = csv::ReaderBuilder::new().flexible(true).from_path(orders)?;
    let mut dead = csv::Writer::from_path(rejected)?;
    let (header, mut row) = (reader.byte_headers()?.clone(), csv::ByteRecord::new());
    let mut revenue: HashMap<String, (u64, u64)> = HashMap::new();
    while reader.read_byte_record(&mut row)? {
        match price(&row, &header, &prices) {
            Ok((country, amount)) => {
                let (orders, cents) = revenue.entry(country).or_default();
                *orders += 1;
                *cents = cents.checked_add(amount).ok_or("the revenue overflows")?;
            }
            Err(error) => {
                let number = row.position().map_or(0, csv::Position::line);
                let text = row.iter().map(String::from_utf8_lossy).collect::<Vec<_>>().join(",");
                dead.serialize((number, text, error.to_string()))?;
            }
        }
    }
    dead.flush()?;
    let mut output = BufWriter::new(File::create(totals)?);
    for (country, (orders, cents)) in BTreeMap::from_iter(revenue) {
        serde_json::to_writer(&mut output, &Total { country, orders, cents })?;
        writeln!(output)?;
    }
    Ok(output.flush()?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let paths: Vec<String> = std::env::args().skip(1).collect();
    run(paths.try_into().or(Err("usage: orders ORDERS PRICES TOTALS REJECTED"))?)
}
