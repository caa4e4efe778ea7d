//! Finds the flow files in a folder. Hidden folders are left out, and so are those of Cargo and npm.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::syntax::real_path;

/// The flows in `folder` and below it that have one of `extensions`, except in hidden folders and in Cargo's.
pub fn flows_in(folder: &Path, extensions: &[&str]) -> impl Iterator<Item = PathBuf> {
    search(folder, WalkDir::new(folder), extensions)
}

/// As [`flows_in`], down to `depth`, and also through symbolic links to folders, as an editor shows them.
pub fn linked_flows_in(folder: &Path, depth: usize, extensions: &[&str]) -> impl Iterator<Item = PathBuf> {
    search(folder, WalkDir::new(folder).max_depth(depth).follow_links(true), extensions)
}

fn search(folder: &Path, walk: WalkDir, extensions: &[&str]) -> impl Iterator<Item = PathBuf> {
    let real_folder = real_path(folder);
    let is_searched = move |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_generated = entry.file_type().is_dir() && ["target", "node_modules"].contains(&&*name);
        // A link such as one to `/` would lead through the whole disk.
        let leads_up = entry.path_is_symlink() && real_folder.starts_with(real_path(entry.path()));
        entry.depth() == 0 || !(name.starts_with('.') || is_generated || leads_up)
    };
    let paths = walk.sort_by_file_name().into_iter().filter_entry(is_searched).flatten().map(DirEntry::into_path);
    paths.filter(move |path| {
        path.extension().is_some_and(|own| extensions.iter().any(|wanted| own == *wanted)) && path.is_file()
    })
}
