mod mark;
mod pieces;
mod resume;
mod samples;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use dfc_runtime::{Shard, StopFlag};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use typed_arena::Arena;

#[cfg(feature = "wav")]
pub use self::samples::Progress;

use self::pieces::Division;
use self::resume::Resumed;
use self::samples::Converted;
use super::block::Block;
use super::claim::Claim;
use super::cursor::{Cursor, Limit, Row};
use super::format::{Format, Lines};
use super::part::{Open, Part, open_file, widened};
use super::rows::Rows;

/// How much one read asks for.
const READ_BYTES: usize = 1 << 16;

/// The input of a reader node: a file, a list of files, or a stream.
///
/// Input that is compressed with gzip is decompressed, and UTF-16 text with a byte order mark is decoded. Lines may end
/// with LF, CRLF or CR.
///
/// Usually you put an `Input` in the flow's `State`. A source of your own can also read it directly:
///
/// ```
/// use dfc_runtime::{Shard, StopFlag};
///
/// let mut input = dfc_std::io::Input::new("one\r\ntwo\n".as_bytes());
/// let mut lines = input.text_lines(Shard::WHOLE, StopFlag::NONE).unwrap();
/// assert_eq!(lines.next().transpose()?, Some(("one", 1)));
/// assert_eq!(lines.next().transpose()?, Some(("two", 2)));
/// # Ok::<(), std::io::Error>(())
/// ```
#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
pub struct Input {
    origin: Origin,
    /// The parts whose turn has not come, each with its place in the list, by which shards deal them out.
    parts: VecDeque<(usize, Turn)>,
    /// The places of the parts whose turn has come. A followed file is never among them, since it is never done.
    begun: Vec<usize>,
    /// This process among those of a job that share the list.
    shard: Shard,
    /// Whether the cursor has been put in the middle of a file since the last piece was taken.
    has_jumped: bool,
    open: Option<Open>,
    has_begun: bool,
    /// It is given up at the end of the input.
    claim: Option<Claim>,
    buffer: Vec<u8>,
    rows: Rows,
    repaired: Arena<u8>,
    division: Option<Division>,
    shows_progress: bool,
    progress: Option<ProgressBar>,
    /// Whether the first bytes of a file say how to decode it. Those of samples do not.
    is_text: bool,
    converted: Converted,
    #[cfg(feature = "wav")]
    pub(crate) wave: crate::wav::Place,
    /// The rate of the first WAV file.
    #[cfg(feature = "wav")]
    pub(crate) wave_rate: Option<u32>,
}

/// What an input was made from.
#[derive(Clone)]
enum Origin {
    Files(Arc<[PathBuf]>),
    Followed(PathBuf),
    Stream,
}

enum Turn {
    New(Part),
    Resumed(Box<Resumed>),
}

impl Origin {
    fn paths(&self) -> &[PathBuf] {
        match self {
            Self::Files(paths) => paths,
            Self::Followed(path) => std::slice::from_ref(path),
            Self::Stream => &[],
        }
    }

    fn part(&self, place: usize) -> Part {
        Part::File { path: self.paths()[place].clone(), file: None, is_followed: matches!(self, Self::Followed(_)) }
    }
}

impl Input {
    /// The default maximum length of a line or a row, 16 MiB. Change it with [`limit`](Self::limit).
    pub const DEFAULT_LIMIT: usize = 16 << 20;

    fn of(parts: impl IntoIterator<Item = Part>) -> Self {
        let mut input = Self::empty();
        let parts: Vec<Part> = parts.into_iter().collect();
        input.origin = match &parts[..] {
            [Part::Stream { .. }] => Origin::Stream,
            [Part::File { path, is_followed: true, .. }] => Origin::Followed(path.clone()),
            files => Origin::Files(files.iter().filter_map(Part::path).map(Path::to_owned).collect()),
        };
        input.claim = Some(Claim::new(parts.iter().filter_map(Part::path)));
        input.parts = parts.into_iter().map(Turn::New).enumerate().collect();
        input
    }

    fn empty() -> Self {
        let (parts, open, has_begun, claim, buffer, repaired, division, shows_progress, progress) = Default::default();
        let rows = Rows::new(Cursor::new(Limit { bytes: Self::DEFAULT_LIMIT, wraps: false }));
        Self {
            origin: Origin::Stream,
            parts,
            begun: Vec::new(),
            shard: Shard::WHOLE,
            has_jumped: false,
            open,
            has_begun,
            claim,
            buffer,
            rows,
            repaired,
            division,
            shows_progress,
            progress,
            is_text: true,
            converted: Converted::default(),
            #[cfg(feature = "wav")]
            wave: crate::wav::Place::default(),
            #[cfg(feature = "wav")]
            wave_rate: None,
        }
    }

    /// Opens one file for reading.
    ///
    /// # Errors
    ///
    /// Fails if the file cannot be opened. The error message includes the path.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        Ok(Self::of([Part::File { path: path.to_owned(), file: Some(open_file(path)?), is_followed: false }]))
    }

    /// Creates an input that reads several files, one after another.
    ///
    /// Each file is opened only when it is reached, has its own header, and numbers its lines from 1. For a `sharded`
    /// source, the files are assigned to the processes round-robin.
    pub fn files(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        Self::of(paths.into_iter().map(|path| Part::File {
            path: PathBuf::from(path.as_ref()),
            file: None,
            is_followed: false,
        }))
    }

    /// Creates an input that reads standard input.
    #[must_use]
    pub fn stdin() -> Self {
        Self::of([Part::Stream { reader: Box::new(widened(io::stdin())), may_wait: true }])
    }

    /// Creates an input from any reader.
    ///
    /// A `Stop` cannot wake the source while `reader` is blocked.
    pub fn new(reader: impl io::Read + Send + 'static) -> Self {
        Self::of([Part::Stream { reader: Box::new(reader), may_wait: false }])
    }

    /// Opens a file, and keeps reading whatever is appended to it until the run is stopped.
    ///
    /// Reading begins at the start of the file. If the file is replaced or truncated, as in log rotation, the file now
    /// at `path` is read from its start.
    ///
    /// # Errors
    ///
    /// Fails if the file cannot be opened. The error message includes the path.
    pub fn follow(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        Ok(Self::of([Part::File { path: path.to_owned(), file: Some(open_file(path)?), is_followed: path.is_file() }]))
    }

    /// Sets the maximum length of a line or a row, in bytes. A longer line or row makes the source fail.
    #[must_use]
    pub fn limit(mut self, bytes: usize) -> Self {
        self.rows.cursor().limit.bytes = bytes;
        self
    }

    /// Splits a line that exceeds the [`limit`](Self::limit) into parts, instead of failing.
    ///
    /// Each part ends before a space or a tab. The source still fails if there is neither within the limit.
    #[must_use]
    pub fn wrap_lines(mut self) -> Self {
        self.rows.cursor().limit.wraps = true;
        self
    }

    /// Shows a progress bar on standard error, if standard error is a terminal.
    #[must_use]
    pub fn show_progress(mut self) -> Self {
        self.shows_progress = true;
        self
    }

    /// Blocks until a line is available, then returns an iterator over the buffered lines and their line numbers.
    ///
    /// Only the files that `shard` owns are read. Lines that you do not take from the iterator remain for the next
    /// call.
    ///
    /// Returns `None` at the end of the input, or if `stop` interrupted the wait. Returns an empty iterator if the
    /// source has to [give way](StopFlag::patience) before a line arrives.
    ///
    /// The iterator yields an error for a file that cannot be read, and for a line that is too long. Reading then
    /// continues with the next file or line.
    #[inline(always)]
    pub fn lines<'i>(
        &'i mut self,
        shard: Shard,
        stop: StopFlag<'_>,
    ) -> Option<impl Iterator<Item = io::Result<(&'i [u8], u64)>> + use<'i>> {
        let mut block = self.block(Lines, shard, stop)?;
        Some(std::iter::from_fn(
            #[inline(always)]
            move || block.next_bytes(),
        ))
    }

    /// Blocks until a line is available, then returns an iterator over the buffered lines as text.
    ///
    /// This works like [`lines`](Self::lines), but also yields an error for a line that is not UTF-8.
    #[inline(always)]
    pub fn text_lines<'i>(
        &'i mut self,
        shard: Shard,
        stop: StopFlag<'_>,
    ) -> Option<impl Iterator<Item = io::Result<(&'i str, u64)>> + use<'i>> {
        let mut block = self.block(Lines, shard, stop)?;
        Some(std::iter::from_fn(
            #[inline(always)]
            move || block.next_text(),
        ))
    }

    #[inline(always)]
    pub(crate) fn block<F: Format>(&mut self, format: F, shard: Shard, stop: StopFlag<'_>) -> Option<Block<'_, F>> {
        let known = self.rows.known(&mut self.rows.window(), &self.buffer, format);
        let first =
            known.or_else(|| self.wait_for_row(format, shard, stop).map_err(|it| self.rows.failure = Some(it)).ok()?);
        if first.is_none() && self.rows.failure.is_none() && !self.has_given_way(stop) {
            return None;
        }
        Some(Block::new(first, &self.buffer, &mut self.rows, format, &self.repaired))
    }

    /// Whether a wait has ended only because something else needs the thread.
    pub(crate) fn has_given_way(&self, stop: StopFlag<'_>) -> bool {
        self.open.is_some() && !stop.is_set()
    }

    fn wait_for_row(&mut self, format: impl Format, shard: Shard, stop: StopFlag<'_>) -> io::Result<Option<Row>> {
        if self.division.is_some() {
            self.settle(format)?;
        }
        loop {
            let row = self.rows.search(&self.buffer, format).transpose()?;
            if row.is_some() || !self.read_more(shard, stop)? {
                return Ok(row);
            }
        }
    }

    /// Reads once, or opens the next part. It says `false` at the end, or if `stop` has ended a wait.
    fn read_more(&mut self, shard: Shard, stop: StopFlag<'_>) -> io::Result<bool> {
        self.repaired = Arena::new();
        let Some(open) = &mut self.open else { return self.open_next(shard) };
        let unread = &mut self.rows.cursor().unread;
        if unread.start > 0 {
            self.buffer.copy_within(unread.clone(), 0);
            *unread = 0..unread.len();
        }
        let room = unread.end..unread.end + READ_BYTES;
        self.buffer.resize(self.buffer.len().max(room.end), 0);
        let count = open.read(&mut self.buffer[room], stop);
        Ok(self.note_read(count)?.inspect(|count| self.rows.cursor().unread.end += count).is_some())
    }

    /// Leaves the part if `count` says that it has ended, or cannot be read.
    fn note_read(&mut self, count: io::Result<Option<usize>>) -> io::Result<Option<usize>> {
        if let Ok(Some(0)) = count {
            (self.open, self.rows.cursor().is_at_end) = (None, true);
        }
        count.map_err(|error| self.close(error))
    }

    fn close(&mut self, error: io::Error) -> io::Error {
        self.open = None;
        self.restart();
        self.rows.fault(error)
    }

    fn restart(&mut self) {
        let cursor = self.rows.cursor();
        *cursor = Cursor::new(cursor.limit);
    }

    /// Says whether a part was left.
    fn open_next(&mut self, shard: Shard) -> io::Result<bool> {
        if !self.has_begun {
            self.parts.retain(|(place, _)| shard.owns(*place));
            let lengths = self.parts.iter().map(|it| if let Turn::New(part) = &it.1 { part.length() } else { None });
            self.begin_with(self.shows_progress.then(|| lengths.sum()).flatten());
        }
        let Some((place, mut turn)) = self.parts.pop_front() else {
            self.progress.take().inspect(ProgressBar::finish_and_clear);
            self.claim = None;
            return Ok(false);
        };
        let successor = match &mut turn {
            Turn::New(part) => part.successor(),
            Turn::Resumed(resumed) => resumed.successor.take(),
        };
        if self.parts.is_empty() {
            self.parts.extend(successor.map(|next| (place, Turn::New(next))));
        }
        self.begun.extend(matches!(self.origin, Origin::Files(_)).then_some(place));
        match turn {
            Turn::Resumed(resumed) => self.take_up(*resumed),
            Turn::New(part) => {
                self.rows.name = part.name();
                self.restart();
                self.open = Some(part.open(self.progress.as_ref(), self.is_text, 0)?);
            }
        }
        Ok(true)
    }

    /// `length` is that of all that there is to read, if it is known.
    fn begin_with(&mut self, length: Option<u64>) {
        (self.has_begun, self.progress) = (true, self.shows_progress.then(|| bar(length)));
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
            .field("reading", &self.rows.name)
            .field("parts_left", &self.parts.len())
            .finish_non_exhaustive()
    }
}
