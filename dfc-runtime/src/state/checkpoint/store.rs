//! Finds the checkpoint in a job's folder. One that cannot be used is never removed.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::string::{String, ToString};
use std::{format, fs};

use super::cut::{Cut, Unreadable};
use crate::state::job::folder::cannot;
use crate::state::wire::Trouble;

/// The checkpoint that a restart goes on from.
pub struct Found {
    pub cut: Cut,
    pub path: PathBuf,
    /// The later one, if that is damaged.
    pub damaged: Option<PathBuf>,
}

/// `None` if there is no checkpoint at all.
pub fn find(latest: &Path) -> Result<Option<Found>, Trouble> {
    let mut damaged = None;
    for path in [latest.into(), latest.with_extension("earlier")] {
        match fs::read(&path).map(|bytes| Cut::from_bytes(&bytes)) {
            Ok(Ok(cut)) => return Ok(Some(Found { cut, path, damaged })),
            Ok(Err(Unreadable::Damaged)) => damaged = damaged.or(Some(path)),
            Ok(Err(Unreadable::Newer)) => return Err(format!("a newer version of dfc has written {}", path.display())),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(cannot("read", &path, &error)),
        }
    }
    damaged.map_or(Ok(None), |path| {
        Err(format!(
            "{} is damaged, and no earlier checkpoint is whole; to start over, remove its folder",
            path.display()
        ))
    })
}

/// Puts `file` where no commit replaces it, by a `transfer` such as `fs::rename`, and gives that path.
pub fn set_aside(file: &Path, why: &str, transfer: fn(&Path, &Path) -> io::Result<()>) -> Result<PathBuf, Trouble> {
    let mut paths = (1..u32::MAX).map(|number| file.with_extension(format!("{why}-{number}")));
    let path = paths.find(|path| !path.exists()).unwrap_or_default();
    transfer(file, &path).map_err(|error| cannot("write", &path, &error))?;
    Ok(path)
}

/// Tells the user of something that does not end the run.
pub fn notice(job: &str, text: &str) {
    drop(io::stderr().write_all((printable(&format!("dfc: job `{job}` {text}")) + "\n").as_bytes()));
}

/// Names come from files, and must not drive the terminal.
pub fn printable(line: &str) -> String {
    line.chars().map(|it| if it.is_control() { it.escape_default().to_string() } else { it.to_string() }).collect()
}
