//! Reads an input as bytes that are not text, and gives them as samples.

use std::io;
use std::marker::PhantomData;

use dfc_runtime::{Shard, StopFlag};

use super::Input;
use crate::io::{Encoding, Raw};

/// The samples that have been converted, and how many of their bytes have been given.
#[derive(Default)]
pub struct Converted {
    floats: Vec<f32>,
    taken: usize,
}

impl Converted {
    /// Those that have not been given.
    pub fn left(&self) -> &[f32] {
        &self.floats[self.taken / size_of::<f32>()..]
    }
}

impl From<Vec<f32>> for Converted {
    fn from(floats: Vec<f32>) -> Self {
        Self { floats, taken: 0 }
    }
}

/// What came of asking for more bytes.
pub enum Progress {
    /// There may be more now.
    Read,
    EndOfFile,
    /// All files have ended, or a `Stop` has ended the wait.
    End,
}

impl Input {
    /// Blocks until a sample is available, then returns an iterator over the buffered samples.
    ///
    /// Only the files that `shard` owns are read. Samples that you do not take from the iterator remain for the next
    /// call. Returns `None` at the end of the input, or if `stop` interrupted the wait.
    ///
    /// A file is decompressed only if its name ends in `.gz`, because raw samples can begin with any bytes. If a file
    /// ends in the middle of a sample, the iterator yields an error, and reading continues with the next file.
    #[inline]
    pub fn samples<'i, T: Raw>(
        &'i mut self,
        encoding: Encoding,
        shard: Shard,
        stop: StopFlag<'_>,
    ) -> Option<impl Iterator<Item = io::Result<T>> + use<'i, T>> {
        const { assert!(size_of::<T>() > 0, "a sample has some bytes") };
        let is_converted = encoding != Encoding::Native
            && !(encoding == Encoding::F32 && T::IS_FLOAT && cfg!(target_endian = "little"));
        let size = if is_converted { size_of::<T>() / size_of::<f32>() * encoding.bytes() } else { size_of::<T>() };
        let outcome = if is_converted && !T::IS_FLOAT {
            Err(io::Error::other(format!(
                "samples can be converted only to `f32`s, not to `{}`",
                std::any::type_name::<T>()
            )))
        } else if self.has_converted() {
            Ok(true)
        } else {
            self.wait_for_bytes(size, shard, stop).inspect(|_| {
                let count = self.unread().len() / size * size;
                // A file that is resumed comes with the floats that it had.
                if is_converted && !self.has_converted() {
                    self.convert(count, encoding, 127.5);
                }
            })
        };
        self.block_of_samples(outcome, stop)
    }

    /// Says `false` at the end.
    fn wait_for_bytes(&mut self, count: usize, shard: Shard, stop: StopFlag<'_>) -> io::Result<bool> {
        while self.unread().len() < count && !self.has_converted() {
            match self.read_bytes(shard, stop)? {
                Progress::EndOfFile if !self.unread().is_empty() => {
                    let left = self.unread().len();
                    return Err(self.refuse_file(format!("it ends after {left} of the {count} bytes of a sample")));
                }
                Progress::End => return Ok(false),
                _ => {}
            }
        }
        Ok(true)
    }

    /// The samples at hand, if there are some, or else the failure.
    #[inline]
    pub(crate) fn block_of_samples<T: Raw>(
        &mut self,
        has_some: io::Result<bool>,
        stop: StopFlag<'_>,
    ) -> Option<Samples<'_, T>> {
        let is_empty = !matches!(has_some, Ok(true));
        let failure = has_some.map(|has_some| (has_some || self.has_given_way(stop)).then_some(())).transpose()?.err();
        let (all, position): (&[u8], _) = if self.has_converted() {
            (bytemuck::cast_slice(&self.converted.floats), &mut self.converted.taken)
        } else {
            let unread = &mut self.rows.cursor().unread;
            (&self.buffer[..if is_empty { unread.start } else { unread.end }], &mut unread.start)
        };
        Some(Samples { rest: &all[*position..], end: all.len(), position, failure, sample: PhantomData })
    }

    pub(crate) fn has_converted(&self) -> bool {
        self.converted.taken < size_of_val(&self.converted.floats[..])
    }

    /// Makes the next `count` bytes the samples at hand. `silence` is that of [`Encoding::U8`].
    pub(crate) fn convert(&mut self, count: usize, encoding: Encoding, silence: f32) {
        encoding.decode(&self.buffer[self.rows.cursor().unread.clone()][..count], silence, &mut self.converted.floats);
        self.converted.taken = 0;
        self.consume(count);
    }

    pub(crate) fn unread(&mut self) -> &[u8] {
        &self.buffer[self.rows.cursor().unread.clone()]
    }

    pub(crate) fn consume(&mut self, count: usize) {
        self.rows.cursor().unread.start += count;
    }

    /// Reads once. The bytes that are unread at the end of a file stay until the next call.
    pub(crate) fn read_bytes(&mut self, shard: Shard, stop: StopFlag<'_>) -> io::Result<Progress> {
        self.is_text = false;
        Ok(match self.read_more(shard, stop)? {
            false => Progress::End,
            true if self.open.is_none() => Progress::EndOfFile,
            true => Progress::Read,
        })
    }

    /// Gives up the rest of the current file, and names it in the error.
    pub(crate) fn refuse_file(&mut self, why: String) -> io::Error {
        self.close(io::Error::new(io::ErrorKind::InvalidData, why))
    }
}

/// It notes its position only when it is dropped, so that a loop over it can vectorise.
pub struct Samples<'i, T> {
    rest: &'i [u8],
    end: usize,
    position: &'i mut usize,
    failure: Option<io::Error>,
    sample: PhantomData<T>,
}

impl<T: Raw> Iterator for Samples<'_, T> {
    type Item = io::Result<T>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let Some((sample, rest)) = self.rest.split_at_checked(size_of::<T>()) else {
            return self.failure.take().map(Err);
        };
        self.rest = rest;
        Some(Ok(bytemuck::pod_read_unaligned(sample)))
    }
}

impl<T> Drop for Samples<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        *self.position = self.end - self.rest.len();
    }
}
