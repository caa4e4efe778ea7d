#![expect(clippy::inline_always, reason = "taking a line is the head of the user's loop")]

use super::claim::Claim;
mod pieces;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use dfc_runtime::{Shard, StopFlag};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::bad_row::{BadRow, named};
use super::part::{Open, Part, open_file};
use super::rows::{Ends, LineEnds, Row, Rows};

/// What a reader reads: a file, several files, or a stream.
///
/// It may be compressed with gzip, and text may be UTF-16 with a byte order mark. A line ends with LF, CRLF or CR.
///
/// ```
/// use dfc_runtime::{Shard, StopFlag};
///
/// let mut input = dfc_std::io::Input::new("one\r\ntwo".as_bytes());
/// assert_eq!(input.next_text_line(Shard::WHOLE, StopFlag::NONE)?, Some(("one", 1)));
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Input {
    /// The parts whose turn has not come, each with its place in the list, by which shards deal them out.
    parts: VecDeque<(usize, Part)>,
    open: Option<Open>,
    /// It is given up at the end of the input.
    claim: Option<Claim>,
    /// The name of the part that is being read, and how many parts have been begun.
    name: String,
    begun: u64,
    rows: Rows,
    /// The text of a row that is not UTF-8.
    repaired: String,
    /// What a piece gives once it has given its lines.
    failure: Option<io::Error>,
    shows_progress: bool,
    progress: Option<ProgressBar>,
}

impl Input {
    /// The most bytes in a line or a row, unless [`limit`](Self::limit) says otherwise.
    pub const DEFAULT_LIMIT: usize = 16 << 20;

    fn of(parts: impl IntoIterator<Item = Part>) -> Self {
        let parts: VecDeque<_> = parts.into_iter().enumerate().collect();
        let claim = Some(Claim::new(parts.iter().filter_map(|(_, part)| part.path())));
        Self { parts, claim, ..Self::of_rows(Rows::new(Self::DEFAULT_LIMIT), String::new()) }
    }

    fn of_rows(rows: Rows, name: String) -> Self {
        let (parts, open, claim, begun, repaired, failure, shows_progress, progress) = Default::default();
        Self { parts, open, claim, name, begun, rows, repaired, failure, shows_progress, progress }
    }

    /// One file.
    ///
    /// # Errors
    ///
    /// If it cannot be opened. The error has its name.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        Ok(Self::of([Part::File { path: path.to_owned(), file: Some(open_file(path)?), is_followed: false }]))
    }

    /// Several files, one after another. Each is opened when its turn comes, has a header of its own, and counts its
    /// lines from 1. The processes of a `sharded` source deal them out in turn.
    pub fn files(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        Self::of(paths.into_iter().map(|path| Part::File {
            path: PathBuf::from(path.as_ref()),
            file: None,
            is_followed: false,
        }))
    }

    /// Standard input.
    #[must_use]
    pub fn stdin() -> Self {
        Self::of([Part::Stream { reader: Box::new(io::stdin()), may_wait: true }])
    }

    /// Any reader. A `Stop` does not wake one that is blocked.
    pub fn new(reader: impl io::Read + Send + 'static) -> Self {
        Self::of([Part::Stream { reader: Box::new(reader), may_wait: false }])
    }

    /// A file from its start, and then all that is added to it, until the run is stopped.
    ///
    /// If another file takes its path, or it is cut short, that is a rotation: the file at the path is read from its start.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open).
    pub fn follow(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        Ok(Self::of([Part::File { path: path.to_owned(), file: Some(open_file(path)?), is_followed: path.is_file() }]))
    }

    /// Sets the most bytes in a line or a row. A longer one is a failure of the source.
    #[must_use]
    pub fn limit(mut self, bytes: usize) -> Self {
        self.rows.limit = bytes;
        self
    }

    /// Gives a line that is longer than the limit in pieces, each of which ends before a space or a tab.
    #[must_use]
    pub fn wrap_lines(mut self) -> Self {
        self.rows.wraps = true;
        self
    }

    /// Shows on standard error how much has been read, if that is a terminal.
    #[must_use]
    pub fn show_progress(self) -> Self {
        Self { shows_progress: true, ..self }
    }

    /// The next line of the files that `shard` owns, and its number. `None` at the end, or if `stop` has ended a wait.
    ///
    /// # Errors
    ///
    /// If a file cannot be read, or a line is too long. The next call goes on with the next file or line.
    #[inline(always)]
    pub fn next_line(&mut self, shard: Shard, stop: StopFlag<'_>) -> io::Result<Option<(&[u8], u64)>> {
        Ok(self.line(shard, stop)?.map(|row| (self.bytes(&row), row.number)))
    }

    /// The same as text.
    ///
    /// # Errors
    ///
    /// Also if the line is not UTF-8.
    #[inline]
    pub fn next_text_line(&mut self, shard: Shard, stop: StopFlag<'_>) -> io::Result<Option<(&str, u64)>> {
        let Some(row) = self.line(shard, stop)? else { return Ok(None) };
        let text = str::from_utf8(self.bytes(&row)).map_err(|_| self.fault(BadRow::not_utf8(row.number)))?;
        Ok(Some((text, row.number)))
    }

    #[inline(always)]
    pub(crate) fn line(&mut self, shard: Shard, stop: StopFlag<'_>) -> io::Result<Option<Row>> {
        self.rows.known_line().map_or_else(|| self.search_line(shard, stop), |row| Ok(Some(row)))
    }

    #[cold]
    fn search_line(&mut self, shard: Shard, stop: StopFlag<'_>) -> io::Result<Option<Row>> {
        self.next_row(&mut LineEnds, shard, stop).inspect(|_| self.rows.look_ahead())
    }

    #[inline]
    pub(crate) fn next_row(
        &mut self,
        ends: &mut impl Ends,
        shard: Shard,
        stop: StopFlag<'_>,
    ) -> io::Result<Option<Row>> {
        let mut searched = 0;
        match self.rows.next(ends, &mut searched) {
            Ok(Some(row)) => Ok(Some(row)),
            Ok(None) => self.read_row(ends, searched, shard, stop),
            Err(row) => Err(self.fault(row)),
        }
    }

    /// Reads until the buffer has a whole row.
    #[cold]
    fn read_row(
        &mut self,
        ends: &mut impl Ends,
        mut searched: usize,
        shard: Shard,
        stop: StopFlag<'_>,
    ) -> io::Result<Option<Row>> {
        loop {
            let Some(open) = &mut self.open else {
                // Only a piece has anything left at this point.
                if let Some(row) = self.rows.last(ends).map_err(|row| self.fault(row))? {
                    return Ok(Some(row));
                }
                if self.failure.take().map_or_else(|| self.open_next(shard), Err)? {
                    continue;
                }
                return Ok(None);
            };
            let row = match self.rows.fill(0, |buffer| open.read(buffer, stop)) {
                Ok(None) => return Ok(None),
                Ok(Some(0)) => {
                    (self.open, searched) = (None, 0);
                    self.rows.last(ends)
                }
                Ok(Some(_)) => self.rows.next(ends, &mut searched),
                Err(error) => return Err(self.close(error)),
            };
            if let Some(row) = row.map_err(|row| self.fault(row))? {
                return Ok(Some(row));
            }
        }
    }

    /// Leaves a part that cannot be read.
    fn close(&mut self, error: io::Error) -> io::Error {
        self.open = None;
        self.rows.restart();
        self.fault(error)
    }

    /// Says whether a part was left.
    fn open_next(&mut self, shard: Shard) -> io::Result<bool> {
        if self.begun == 0 {
            self.parts.retain(|(place, _)| shard.owns(*place));
            self.progress = self.shows_progress.then(|| bar(self.parts.iter().map(|it| it.1.length()).sum()));
        }
        let Some((place, part)) = self.parts.pop_front() else {
            self.progress.take().inspect(ProgressBar::finish_and_clear);
            self.claim = None;
            return Ok(false);
        };
        self.parts.extend(part.successor().map(|next| (place, next)));
        (self.name, self.begun) = (part.name(), self.begun + 1);
        self.rows.restart();
        self.open = Some(part.open(self.progress.as_ref())?);
        Ok(true)
    }

    #[inline]
    pub(crate) fn bytes(&self, row: &Row) -> &[u8] {
        &self.rows.buffer[row.range.clone()]
    }

    /// `error` with the name of the file that is being read.
    #[cold]
    pub(crate) fn fault(&self, error: impl Into<io::Error>) -> io::Error {
        named(&self.name, error.into())
    }
}

#[cfg_attr(not(feature = "csv"), allow(dead_code))]
impl Input {
    /// A row with U+FFFD for each byte that is not UTF-8, and whether it had none.
    #[inline]
    pub(crate) fn text(&mut self, row: &Row) -> (&str, bool) {
        let bytes = &self.rows.buffer[row.range.clone()];
        if let Ok(text) = str::from_utf8(bytes) {
            return (text, true);
        }
        self.repaired = String::from_utf8_lossy(bytes).into_owned();
        (&self.repaired, false)
    }

    /// A number that changes with each file.
    #[inline]
    pub(crate) fn part(&self) -> u64 {
        self.begun
    }

    pub(crate) fn follows_cr(&self) -> bool {
        self.rows.follows_cr()
    }
}

fn bar(length: Option<u64>) -> ProgressBar {
    let template = if length.is_some() { "{wide_bar} {bytes} of {total_bytes}, {eta} left" } else { "{bytes} read" };
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    length.map_or_else(ProgressBar::no_length, ProgressBar::new).with_style(style).with_finish(ProgressFinish::AndClear)
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Input")
            .field("reading", &self.name)
            .field("parts_left", &self.parts.len())
            .finish_non_exhaustive()
    }
}
