//! JSON Lines, for the nodes of `json.df`.

use std::io;

use dfc_runtime::{Shard, StopFlag};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::io::{BadRow, Input, Output};

/// The number and the text of the next line that is not blank, and whether that was UTF-8.
#[doc(hidden)]
#[inline]
pub fn next_row<'i>(
    input: &'i mut Input,
    shard: Shard,
    stop: StopFlag<'_>,
) -> io::Result<Option<(u64, &'i str, bool)>> {
    while let Some(row) = input.line(shard, stop)? {
        if !input.bytes(&row).iter().all(u8::is_ascii_whitespace) {
            let (text, is_utf8) = input.text(&row);
            return Ok(Some((row.number, text, is_utf8)));
        }
    }
    Ok(None)
}

#[doc(hidden)]
pub fn decode<T: DeserializeOwned>(number: u64, text: &str, is_utf8: bool) -> Result<T, BadRow> {
    if !is_utf8 {
        return Err(BadRow::not_utf8(number));
    }
    // Each row is a document of its own, so serde_json finds every fault in line 1.
    serde_json::from_str(text).map_err(|error| {
        let message = error.to_string();
        let cause = message.strip_suffix(&format!(" at line 1 column {}", error.column()));
        BadRow::new(number, cause.map_or(message.clone(), |cause| format!("{cause} at column {}", error.column())))
    })
}

#[doc(hidden)]
pub fn write<T: ?Sized + Serialize>(row: &T, output: &mut Output) -> io::Result<()> {
    output.append(|buffer| {
        serde_json::to_writer(&mut *buffer, row)?;
        buffer.push(b'\n');
        Ok(())
    })
}
