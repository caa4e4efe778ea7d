//! Describes the first state of a source, so that a rerun can tell whether it has the same input.
//!
//! Generated code calls `(&&&Input(&state)).describe(out)`. Method resolution tries the receiver with the most references
//! first, which picks the best of the traits here that the state's type allows.

use core::fmt::Debug;
use std::collections::{btree_map, btree_set, vec_deque};
use std::fs::{self, File, Metadata};
use std::io::{self, BufReader, Seek};
use std::path::{Path, PathBuf};
use std::vec::{self, Vec};
use std::{format, slice};

use serde::Serialize;

use crate::wire::Encoder;

/// The state of a source.
pub struct Input<'s, T>(pub &'s T);

macro_rules! description_traits {
    ($(#[$doc:meta] $name:ident)*) => {$(
        #[$doc]
        pub trait $name {
            /// Writes what tells this input from others.
            fn describe(&self, out: &mut Encoder);
        }
    )*};
}

description_traits! {
    /// For files and paths: which files they are, and when those last changed.
    AsFiles
    /// For a type that serde can write.
    AsValue
    /// For an iterator of `std` that shows the items that it has left.
    AsItems
    /// For any other type, of which nothing can be known.
    AsUnknown
}

impl<T: Files> AsFiles for &&&Input<'_, T> {
    fn describe(&self, out: &mut Encoder) {
        if self.0.write(out).is_err() {
            out.unknown_input();
        }
    }
}

impl<T: Serialize> AsValue for &&Input<'_, T> {
    fn describe(&self, out: &mut Encoder) {
        out.put(self.0);
    }
}

macro_rules! items {
    ($([$($generics:tt)*] $iterator:ty => |$it:ident| $items:expr;)*) => {$(
        impl<$($generics)*> AsItems for &Input<'_, $iterator> {
            fn describe(&self, out: &mut Encoder) {
                let $it = self.0;
                out.put($items);
            }
        }
    )*};
}

// Only `Debug` shows the items of the last three without taking them.
items! {
    [T: Serialize] vec::IntoIter<T> => |items| items.as_slice();
    [T: Serialize] slice::Iter<'_, T> => |items| items.as_slice();
    [T: Debug] vec_deque::IntoIter<T> => |items| &format!("{items:?}");
    [T: Debug] btree_set::IntoIter<T> => |items| &format!("{items:?}");
    [K: Debug, V: Debug] btree_map::IntoIter<K, V> => |items| &format!("{items:?}");
}

impl<T> AsUnknown for Input<'_, T> {
    fn describe(&self, out: &mut Encoder) {
        out.unknown_input();
    }
}

impl Encoder {
    /// Notes that the input cannot be described.
    pub fn unknown_input(&mut self) {
        self.trouble.get_or_insert_default();
    }
}

/// A state that names files or has them open.
pub trait Files {
    /// Fails for a pipe or a device, which gives other data each time.
    fn write(&self, out: &mut Encoder) -> io::Result<()>;
}

impl Files for Metadata {
    fn write(&self, out: &mut Encoder) -> io::Result<()> {
        #[cfg(unix)]
        out.put(&std::os::unix::fs::MetadataExt::ino(self));
        out.put(&(self.len(), self.modified()?));
        if self.is_file() { Ok(()) } else { Err(io::ErrorKind::Unsupported.into()) }
    }
}

impl Files for File {
    fn write(&self, out: &mut Encoder) -> io::Result<()> {
        out.put(&(&mut &*self).stream_position()?);
        self.metadata()?.write(out)
    }
}

impl<R: Files> Files for BufReader<R> {
    fn write(&self, out: &mut Encoder) -> io::Result<()> {
        out.put(&self.buffer().len());
        self.get_ref().write(out)
    }
}

/// A folder stands for the files that are directly in it.
impl Files for PathBuf {
    fn write(&self, out: &mut Encoder) -> io::Result<()> {
        out.put(self.as_os_str().as_encoded_bytes());
        match fs::metadata(self) {
            Ok(metadata) if metadata.is_dir() => files_in(self)?.write(out),
            Ok(metadata) => metadata.write(out),
            Err(_) => Ok(()),
        }
    }
}

fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.is_file());
    paths.sort();
    Ok(paths)
}

macro_rules! lists {
    ($($list:ty),*) => {$(
        impl<T: Files> Files for $list {
            fn write(&self, out: &mut Encoder) -> io::Result<()> {
                out.put(&self.as_slice().len());
                self.as_slice().iter().try_for_each(|item| item.write(out))
            }
        }
    )*};
}

lists!(Vec<T>, vec::IntoIter<T>, Option<T>);
