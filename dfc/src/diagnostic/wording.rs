use std::fmt::Display;

/// `1 field`, `2 fields`.
pub fn count<N: Copy + Display + PartialEq + From<u8>>(number: N, noun: &str) -> String {
    format!("{number} {noun}{}", if number == N::from(1) { "" } else { "s" })
}

/// `a`, `a or b`, `a, b or c`.
pub fn list(items: impl IntoIterator<Item = impl Display>, conjunction: &str) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.as_slice() {
        [most @ .., last] if !most.is_empty() => format!("{} {conjunction} {last}", most.join(", ")),
        _ => items.concat(),
    }
}

pub fn closest<'c>(typed: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    let lowercase = typed.to_lowercase();
    let length = lowercase.chars().count();
    let tolerance = if length < 3 { 0 } else { (length / 3).min(4) };
    let is_near =
        |candidate: &&str| *candidate != typed && length <= 100 && candidate.len().abs_diff(typed.len()) <= 16;
    let distance = |candidate: &'c str| (strsim::osa_distance(&lowercase, &candidate.to_lowercase()), candidate);
    let (distance, nearest) = candidates.into_iter().filter(is_near).map(distance).min()?;
    (distance <= tolerance).then_some(nearest)
}
