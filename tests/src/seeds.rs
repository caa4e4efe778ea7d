use std::ops::Range;

/// The seeds that `DFC_SEEDS=1000..3000` asks for in place of a test's own.
///
/// # Panics
///
/// If they are not numbers.
#[must_use]
pub fn chosen_seeds() -> Option<Range<u64>> {
    let range = std::env::var("DFC_SEEDS").ok()?;
    range.split_once("..").map(|(start, end)| start.parse().unwrap()..end.parse().unwrap())
}
