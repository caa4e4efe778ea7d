//! What the command has beyond compiling. It is no part of the library's interface, and `build.rs` does not get it.

mod format;
mod index;
mod lsp;
mod picture;

use std::path::{Path, PathBuf};

pub use format::{format, format_file};
pub use lsp::serve;
pub use picture::{Format, Picture};

pub use crate::output::write_own;

/// The flows in `folder` and below it that have one of `extensions`, except in hidden folders and in Cargo's.
pub fn flows_in(folder: &Path, extensions: &[&str]) -> impl Iterator<Item = PathBuf> {
    let is_own = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0
            || !(name.starts_with('.') || entry.file_type().is_dir() && ["target", "node_modules"].contains(&&*name))
    };
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_own).flatten();
    let paths = entries.map(walkdir::DirEntry::into_path);
    paths.filter(move |path| {
        path.extension().is_some_and(|own| extensions.iter().any(|wanted| own == *wanted)) && path.is_file()
    })
}
