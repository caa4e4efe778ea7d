//! The orders example in plain Rust, with the same arguments and the same files.

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::fs::File;
use std::io::{BufWriter, Write};

#[derive(serde::Deserialize)]
struct Order {
    time: u64,
    country: String,
    product: String,
    quantity: u32,
}

#[derive(serde::Serialize)]
struct Total {
    minute: u64,
    country: String,
    orders: u64,
    cents: u64,
}

fn price(
    row: &csv::ByteRecord,
    header: &csv::ByteRecord,
    prices: &HashMap<String, u32>,
    watermark: u64,
) -> Result<(Order, u64), Box<dyn Error>> {
    if row.len() != header.len() {
        return Err(format!("it has {} cells, and the header has {}", row.len(), header.len()).into());
    }
    let order: Order = row.deserialize(Some(header))?;
    let price = prices.get(&order.product).ok_or("unknown product")?;
    let amount = u64::from(*price) * u64::from(order.quantity);
    if order.time / 60 * 60 + 60 <= watermark {
        return Err(format!("the event at {} is late: the watermark is {watermark}", order.time).into());
    }
    Ok((order, amount))
}

type Minutes = BTreeMap<u64, HashMap<String, (u64, u64)>>;

fn close(minutes: &mut Minutes, watermark: u64, output: &mut impl Write) -> Result<(), Box<dyn Error>> {
    while let Some(first) = minutes.first_entry().filter(|first| first.key() + 60 <= watermark) {
        let (minute, revenue) = first.remove_entry();
        let mut rows: Vec<_> = revenue.into_iter().collect();
        rows.sort_by(|one, other| (other.1.1, &one.0).cmp(&(one.1.1, &other.0)));
        let least = rows.get(9).map_or(0, |row| row.1.1);
        for (country, (orders, cents)) in rows.into_iter().take_while(|row| row.1.1 >= least) {
            serde_json::to_writer(&mut *output, &Total { minute, country, orders, cents })?;
            writeln!(output)?;
        }
    }
    Ok(())
}

pub fn run([orders, prices, totals, rejected]: [String; 4]) -> Result<(), Box<dyn Error>> {
    let prices = csv::Reader::from_path(prices)?.deserialize().collect::<Result<_, _>>()?;
    let mut reader = csv::ReaderBuilder::new().flexible(true).from_path(orders)?;
    let mut dead = csv::Writer::from_path(rejected)?;
    let (header, mut row) = (reader.byte_headers()?.clone(), csv::ByteRecord::new());
    let mut output = BufWriter::new(File::create(totals)?);
    let (mut minutes, mut watermark) = (Minutes::new(), 0);
    while reader.read_byte_record(&mut row)? {
        match price(&row, &header, &prices, watermark) {
            Ok((Order { time, country, .. }, amount)) => {
                watermark = watermark.max(time.saturating_sub(5));
                close(&mut minutes, watermark, &mut output)?;
                let (orders, cents) = minutes.entry(time / 60 * 60).or_default().entry(country).or_default();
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
    close(&mut minutes, u64::MAX, &mut output)?;
    Ok(output.flush()?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let paths: Vec<String> = std::env::args().skip(1).collect();
    run(paths.try_into().or(Err("usage: orders ORDERS PRICES TOTALS REJECTED"))?)
}
