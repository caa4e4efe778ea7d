//! Describes the first state of a source, so that a rerun can tell whether it has the same input.
//!
//! Generated code calls `(&&&Input(&state)).describe(out)`. Method resolution tries the receiver with the most references
//! first, which picks the best of the traits here that the state's type allows.

use core::fmt::Debug;
use std::collections::{btree_map, btree_set, vec_deque};
use std::fs::File;
use std::io::{self, BufReader, Seek};
use std::path::PathBuf;
use std::vec::{self, Vec};
use std::{format, slice};

use serde::Serialize;

use super::description::Description;
use super::files::write_identity;

/// The state of a source.
pub struct Input<'s, T>(pub &'s T);

macro_rules! description_traits {
    ($(#[$doc:meta] $name:ident)*) => {$(
        #[$doc]
        pub trait $name {
            /// Writes what tells this input from others, and says whether the state shows anything of it.
            fn describe(&self, out: &mut Description) -> bool;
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
    fn describe(&self, out: &mut Description) -> bool {
        if self.0.write(out).is_err() {
            out.unknown_input();
        }
        !self.0.is_unopened()
    }
}

impl<T: Serialize> AsValue for &&Input<'_, T> {
    fn describe(&self, out: &mut Description) -> bool {
        out.put(self.0);
        true
    }
}

macro_rules! items {
    ($([$($generics:tt)*] $iterator:ty => |$it:ident, $out:ident| $describe:expr;)*) => {$(
        impl<$($generics)*> AsItems for &Input<'_, $iterator> {
            fn describe(&self, $out: &mut Description) -> bool {
                let $it = self.0;
                $describe;
                true
            }
        }
    )*};
}

items! {
    [T: Serialize] vec::IntoIter<T> => |items, out| out.put(items.as_slice());
    [T: Serialize] slice::Iter<'_, T> => |items, out| out.put(items.as_slice());
    [T: Debug] vec_deque::IntoIter<T> => |items, out| put_debugged(items, out);
    [T: Debug] btree_set::IntoIter<T> => |items, out| put_debugged(items, out);
    [K: Debug, V: Debug] btree_map::IntoIter<K, V> => |items, out| put_debugged(items, out);
}

/// Only `Debug` shows the items of these iterators without taking them.
fn put_debugged(items: &impl Debug, out: &mut Description) {
    let text = format!("{items:?}");
    out.files.note_quoted(&text);
    out.out.put(&text);
}

impl<T> AsUnknown for Input<'_, T> {
    fn describe(&self, out: &mut Description) -> bool {
        out.unknown_input();
        false
    }
}

/// A state that names files or has them open.
pub trait Files {
    /// Fails for a pipe or a device, which gives other data each time.
    fn write(&self, out: &mut Description) -> io::Result<()>;

    /// Whether it is only the place for a file that the source opens later.
    fn is_unopened(&self) -> bool {
        false
    }
}

impl Files for File {
    fn write(&self, out: &mut Description) -> io::Result<()> {
        out.put(&(&mut &*self).stream_position()?);
        write_identity(&self.metadata()?, &mut out.out)
    }
}

impl<R: Files> Files for BufReader<R> {
    fn write(&self, out: &mut Description) -> io::Result<()> {
        out.put(&self.buffer().len());
        self.get_ref().write(out)
    }
}

/// serde would refuse a path that is not UTF-8.
impl Files for PathBuf {
    fn write(&self, out: &mut Description) -> io::Result<()> {
        out.put(self.as_os_str().as_encoded_bytes());
        out.files.note(self);
        Ok(())
    }
}

macro_rules! lists {
    ($($list:ty { $($methods:tt)* })*) => {$(
        impl<T: Files> Files for $list {
            fn write(&self, out: &mut Description) -> io::Result<()> {
                out.put(&self.as_slice().len());
                self.as_slice().iter().try_for_each(|item| item.write(out))
            }

            $($methods)*
        }
    )*};
}

lists! {
    Vec<T> {}
    vec::IntoIter<T> {}
    Option<T> {
        fn is_unopened(&self) -> bool {
            self.is_none()
        }
    }
}
