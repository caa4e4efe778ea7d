mod resume;

use std::any::Any;
use std::fmt;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread::{self, Thread};
use std::time::Duration;

use super::bad_row::named;
use super::claim::is_claimed;
use super::tail::Tail;

/// The buffer is written out once it has this much.
const FULL_BYTES: usize = 1 << 16;
/// The longest that a row waits in the buffer.
const DELAY: Duration = Duration::from_millis(20);

/// The buffered output of a writer node: a file, standard output, or any other writer.
///
/// A background thread flushes the buffer 20 ms after a write, so rows appear even while the flow waits for more input.
/// Dropping the output also flushes it, but ignores errors: call [`flush`](Write::flush) to see them. This crate's
/// writer nodes call `flush` at the end of the run.
///
/// ```
/// let mut output = dfc_std::io::Output::new(Vec::<u8>::new());
/// output.write_line("one")?;
/// assert_eq!(output.into_inner::<Vec<u8>>()?, b"one\n");
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Output {
    shared: Arc<Mutex<Buffered>>,
    /// The thread that flushes, once anything has been written.
    timer: Option<Thread>,
}

trait Writer: Write + Any + Send {}

impl<W: Write + Any + Send> Writer for W {}

struct Buffered {
    writer: Box<dyn Writer>,
    name: String,
    buffer: Vec<u8>,
    /// Whether anything has been added since the last flush.
    is_dirty: bool,
    /// After a failure nothing more is written, since the output would have a gap.
    failure: Option<io::Error>,
    /// What each flush writes over the first bytes, where it can. A header thus keeps saying how much follows.
    head: Vec<u8>,
    /// Whether `writer` is a regular file or a vector, and was empty.
    can_rewrite: bool,
    /// Set if `writer` is a regular file.
    file: Option<OwnFile>,
    /// Whether it belongs to a job that has not begun. Nothing is written out until then.
    is_held: bool,
}

struct OwnFile {
    path: PathBuf,
    /// What has been written.
    tail: Tail,
    /// Whether what the file had after that has been cut off.
    is_cut: bool,
}

impl Output {
    /// Opens the file at `path` for writing, and creates it if it does not exist.
    ///
    /// The file is not truncated until a run starts, or until the first write or flush. A job that resumes truncates
    /// the file to its length at the checkpoint instead.
    ///
    /// # Errors
    ///
    /// Fails if the file cannot be created, or if an [`Input`](super::Input) has yet to read it. The error message
    /// includes the path.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        let name = path.as_ref().display().to_string();
        let file = if is_claimed(path.as_ref()) {
            Err(io::Error::other("it is also an input"))
        } else {
            File::options().write(true).create(true).truncate(false).open(&path)
        };
        let file = file.map_err(|error| named(&format!("cannot create {name}"), error))?;
        let (can_rewrite, output) = (file.metadata()?.is_file(), Self::new(file));
        let mut buffered = lock(&output.shared);
        (buffered.name, buffered.can_rewrite) = (name, can_rewrite);
        buffered.file =
            can_rewrite.then(|| OwnFile { path: path.as_ref().into(), tail: Tail::default(), is_cut: false });
        drop(buffered);
        Ok(output)
    }

    /// Creates an output that writes to standard output.
    #[must_use]
    pub fn stdout() -> Self {
        Self::new(io::stdout())
    }

    /// Creates an output from any writer.
    pub fn new(writer: impl Write + Send + 'static) -> Self {
        let (name, buffer, is_dirty, failure, head) = Default::default();
        let can_rewrite = (&writer as &dyn Any).downcast_ref().is_some_and(Vec::<u8>::is_empty);
        Self {
            shared: Arc::new(Mutex::new(Buffered {
                writer: Box::new(writer),
                name,
                buffer,
                is_dirty,
                failure,
                head,
                can_rewrite,
                file: None,
                is_held: false,
            })),
            timer: None,
        }
    }

    /// Flushes the buffer, and returns the writer that was passed to [`new`](Self::new).
    ///
    /// # Errors
    ///
    /// Fails if any write has failed, or if the writer's type is not `W`.
    pub fn into_inner<W: Any>(self) -> io::Result<W> {
        let mut buffered = lock(&self.shared);
        buffered.write_out(true)?;
        let writer: Box<dyn Writer> = std::mem::replace(&mut buffered.writer, Box::new(io::sink()));
        let writer: Box<dyn Any> = writer;
        writer
            .downcast()
            .map(|it| *it)
            .map_err(|_| io::Error::other(format!("the writer is not a `{}`", std::any::type_name::<W>())))
    }

    /// Writes `line`, followed by a line feed.
    ///
    /// # Errors
    ///
    /// Fails if this write or an earlier write has failed.
    #[inline]
    pub fn write_line(&mut self, line: &str) -> io::Result<()> {
        self.append(|buffer| {
            buffer.extend_from_slice(line.as_bytes());
            buffer.push(b'\n');
            Ok(())
        })
    }

    /// Has `write` add to the buffer. If it fails, what it has added is taken back, so that no half of a row is written.
    #[inline]
    pub(crate) fn append(&mut self, write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> io::Result<()> {
        self.append_under_head(|buffer, _, _| write(buffer))
    }

    /// The same, where `write` also gets the head, and is told whether a flush can write that.
    #[inline]
    pub(crate) fn append_under_head(
        &mut self,
        write: impl FnOnce(&mut Vec<u8>, &mut Vec<u8>, bool) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut buffered = lock(&self.shared);
        let (length, Buffered { buffer, head, can_rewrite, .. }) = (buffered.buffer.len(), &mut *buffered);
        write(buffer, head, *can_rewrite).inspect_err(|_| buffer.truncate(length))?;
        if buffered.buffer.len() >= FULL_BYTES || buffered.failure.is_some() {
            buffered.write_out(false)?;
        }
        let was_dirty = std::mem::replace(&mut buffered.is_dirty, true);
        drop(buffered);
        if was_dirty { Ok(()) } else { self.start_timer() }
    }

    #[cold]
    fn start_timer(&mut self) -> io::Result<()> {
        if self.timer.is_none() {
            let shared = Arc::downgrade(&self.shared);
            let thread = thread::Builder::new().name("dfc-output".to_owned()).spawn(move || flush_when_due(&shared))?;
            self.timer = Some(thread.thread().clone());
        }
        self.timer.iter().for_each(Thread::unpark);
        Ok(())
    }
}

fn lock(shared: &Mutex<Buffered>) -> MutexGuard<'_, Buffered> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

fn flush_when_due(shared: &Weak<Mutex<Buffered>>) {
    loop {
        thread::park();
        thread::sleep(DELAY);
        let Some(shared) = shared.upgrade() else { return };
        let mut buffered = lock(&shared);
        // A failure is kept, and the next write gives it.
        _ = buffered.is_dirty.then(|| buffered.write_out(true));
    }
}

impl Buffered {
    /// The writer, if it is a regular file.
    fn as_file(&mut self) -> Option<(&mut File, &mut OwnFile)> {
        (&mut *self.writer as &mut dyn Any).downcast_mut().zip(self.file.as_mut())
    }

    fn cut_back(&mut self) -> io::Result<()> {
        let Some((file, own)) = self.as_file().filter(|(_, own)| !own.is_cut) else { return Ok(()) };
        own.is_cut = true;
        file.set_len(own.tail.end)?;
        file.seek(SeekFrom::End(0)).map(drop)
    }

    fn flush(&mut self) -> io::Result<()> {
        let writer: &mut dyn Any = &mut *self.writer;
        if let Some(file) = writer.downcast_mut::<File>().filter(|_| self.can_rewrite && !self.head.is_empty()) {
            file.rewind()?;
            file.write_all(&self.head)?;
            file.seek(SeekFrom::End(0))?;
        }
        if let Some(all) = writer.downcast_mut::<Vec<u8>>().filter(|_| self.can_rewrite) {
            all[..self.head.len()].copy_from_slice(&self.head);
        }
        self.writer.flush()
    }

    fn write_out(&mut self, flushes: bool) -> io::Result<()> {
        if self.is_held {
            return Ok(());
        }
        if self.failure.is_none() {
            let written = self.cut_back().and_then(|()| self.writer.write_all(&self.buffer));
            self.failure = written.and_then(|()| if flushes { self.flush() } else { Ok(()) }).err();
            self.file.iter_mut().for_each(|file| file.tail.add(&self.buffer));
        }
        self.buffer.clear();
        self.is_dirty &= !flushes;
        self.failure
            .as_ref()
            .map_or(Ok(()), |error| Err(named(&self.name, io::Error::new(error.kind(), error.to_string()))))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.append(|buffer| buffer.write_all(bytes)).map(|()| bytes.len())
    }

    fn write_fmt(&mut self, arguments: fmt::Arguments<'_>) -> io::Result<()> {
        self.append(|buffer| buffer.write_fmt(arguments))
    }

    fn flush(&mut self) -> io::Result<()> {
        lock(&self.shared).write_out(true)
    }
}

impl Drop for Output {
    /// The writer is closed here, since the timer may hold the rest for a moment longer.
    fn drop(&mut self) {
        let mut buffered = lock(&self.shared);
        // A program that fails before its job has begun must leave the file as the checkpoint has it.
        if buffered.is_dirty || buffered.file.is_none() {
            _ = buffered.write_out(true);
        }
        buffered.writer = Box::new(io::sink());
        self.timer.iter().for_each(Thread::unpark);
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Output").field("name", &lock(&self.shared).name).finish_non_exhaustive()
    }
}
