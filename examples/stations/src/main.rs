//! `stations FILE` reads lines such as `Oslo;-12.3`, and prints each name with its least, greatest, sum and count in tenths.

use dfc_std::io::{Input, Output};

dfc_runtime::include_flow!("stations");

/// The station and the temperature, which has one decimal and at most two digits before that.
pub(crate) fn parse(line: &[u8]) -> Option<(&[u8], i32)> {
    let [.., a, b, c, b'.', d] = *line else { return None };
    let digit = |byte: u8| i32::from(byte.wrapping_sub(b'0'));
    let (has_tens, is_negative) = (b.is_ascii_digit(), (b == b'-') | (a == b'-') & b.is_ascii_digit());
    let (name, number) =
        line.split_at_checked(line.len().checked_sub(4 + usize::from(has_tens) + usize::from(is_negative))?)?;
    let tenths = (i32::from(has_tens) * digit(b) * 100 + digit(c) * 10 + digit(d)) * (1 - 2 * i32::from(is_negative));
    (number[0] == b';' && c.is_ascii_digit() && d.is_ascii_digit()).then_some((name, tenths))
}

fn main() -> Result<(), dfc_runtime::Error> {
    let read_input = Input::open(std::env::args_os().nth(1).ok_or("usage: stations FILE")?)?;
    Flow::new((), State { read_input, write_output: Output::stdout() }).run_threads(0)?;
    Ok(())
}
