//! Rewrites a user's file in place, as gofmt does. A new file under its name would lose its hard links and its owner.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;

/// Replaces the text `old` of the file at `path`. A copy of `old` is beside the file until the file is whole again.
pub fn rewrite(path: &Path, old: &str, new: &str) -> io::Result<()> {
    let (mut file, real) = (File::options().write(true).open(path)?, path.canonicalize()?);
    let mut copy = tempfile::Builder::new().prefix("dfc-fmt-").suffix(".bak").tempfile_in(real.with_file_name(""))?;
    copy.write_all(old.as_bytes())?;
    copy.as_file().sync_data()?;

    let Err(error) = overwrite(&mut file, new) else { return Ok(()) };
    if overwrite(&mut file, old).is_ok() {
        return Err(error);
    }
    Err(io::Error::other(format!("{error}; its text is kept in {}", copy.keep()?.1.display())))
}

/// The file is cut only at the end, so that a full disk still has room to put the old text back.
fn overwrite(file: &mut File, text: &str) -> io::Result<()> {
    file.rewind()?;
    file.write_all(text.as_bytes())?;
    file.set_len(text.len() as u64)?;
    file.sync_data()
}
