//! Support for the nodes `json::Read` and `json::Write`, which read and write JSON Lines.

use std::io;

use dfc_runtime::{Shard, StopFlag};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::io::{BadRow, Format, Input, Output};

/// Each line that is not blank is a row.
#[derive(Clone, Copy)]
struct JsonLines;

impl Format for JsonLines {
    #[inline]
    fn is_blank(self, row: &[u8]) -> bool {
        row.iter().all(u8::is_ascii_whitespace)
    }
}

/// The number and the text of each row that is at hand, and whether that was UTF-8.
#[doc(hidden)]
#[inline]
pub fn rows<'i>(
    input: &'i mut Input,
    shard: Shard,
    stop: StopFlag<'_>,
) -> Option<impl Iterator<Item = io::Result<(u64, &'i str, bool)>> + use<'i>> {
    let mut block = input.block(JsonLines, shard, stop)?;
    Some(std::iter::from_fn(move || block.next_repaired()))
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
