//! Measures the heap data of the fields that travel in batches, so that a batch is bounded in bytes.

use core::mem::needs_drop;
use std::borrow::{Cow, ToOwned};
use std::boxed::Box;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::ffi::{CString, OsStr, OsString};
use std::path::{Path, PathBuf};
use std::string::String;
use std::sync::Arc;
use std::vec::Vec;

use crate::{Region, VArray};

/// What a value is taken to hold if it has a destructor and no [`HeapSize`]. A batch then takes about 32 such values.
const GUESS: usize = 128 << 10;

/// Reports how much heap memory a value owns, so that `run_threads` can limit the size of a batch of events.
///
/// The trait is implemented for the standard types and for the structs that a flow declares. dfc assumes that any other
/// type with a destructor may be large, and sends its values between threads in small batches. If the nodes that
/// process such a type are cheap, implement this trait to get larger batches.
///
/// ```
/// use dfc_runtime::HeapSize;
///
/// struct Row {
///     name: String,
///     cells: Vec<f64>,
/// }
///
/// impl HeapSize for Row {
///     fn heap_size(&self) -> usize {
///         self.name.heap_size() + self.cells.heap_size()
///     }
/// }
///
/// assert_eq!(Row { name: String::with_capacity(10), cells: vec![0.0; 100] }.heap_size(), 810);
/// ```
pub trait HeapSize {
    /// Returns the number of heap bytes that dropping the value would free.
    ///
    /// Do not count the size of the value itself. An estimate is good enough.
    fn heap_size(&self) -> usize;
}

/// The heap data of the value behind a reference, by the best of the `Weigh*` traits that its type has.
#[doc(hidden)]
#[macro_export]
macro_rules! heap_size {
    ($reference:expr) => {{
        #[allow(unused_imports)]
        use $crate::internal::{WeighByGuess as _, WeighExactly as _, WeighOutermost as _};
        (&&&$crate::internal::Scales($reference)).weight()
    }};
}

/// Gives `value` back, and counts its heap data towards the batch that `copies` belongs to.
#[doc(hidden)]
#[macro_export]
macro_rules! weighed {
    ($copies:expr, $value:expr) => {{
        let value = $value;
        $copies.count($crate::heap_size!(&value));
        value
    }};
}

/// The receiver of the `Weigh*` methods. Method resolution tries the one with the most references first.
pub struct Scales<'v, T>(pub &'v T);

macro_rules! weigh_trait {
    ($(#[$doc:meta] $name:ident)*) => {$(
        #[$doc]
        pub trait $name {
            /// The value's heap data, in bytes.
            fn weight(&self) -> usize;
        }
    )*};
}

weigh_trait! {
    /// For a type with [`HeapSize`].
    WeighExactly
    /// For a container of some other type.
    WeighOutermost
    /// For any type.
    WeighByGuess
}

impl<T: HeapSize> WeighExactly for &&Scales<'_, T> {
    #[inline]
    fn weight(&self) -> usize {
        self.0.heap_size()
    }
}

impl<T> WeighOutermost for &Scales<'_, Vec<T>> {
    #[inline]
    fn weight(&self) -> usize {
        self.0.capacity() * size_of::<T>() + guess::<T>(self.0.len())
    }
}

impl<T: ?Sized> WeighOutermost for &Scales<'_, Box<T>> {
    #[inline]
    fn weight(&self) -> usize {
        size_of_val(&**self.0) + guess::<T>(1)
    }
}

impl<T, const N: usize> WeighOutermost for &Scales<'_, VArray<T, N>> {
    #[inline]
    fn weight(&self) -> usize {
        guess::<T>(self.0.len())
    }
}

impl<T> WeighByGuess for Scales<'_, T> {
    #[inline]
    fn weight(&self) -> usize {
        guess::<T>(1)
    }
}

/// A type with no destructor owns nothing. The count is capped, because a few hundred guesses already fill any batch.
#[inline]
fn guess<T: ?Sized>(count: usize) -> usize {
    if needs_drop::<T>() { GUESS * count.min(256) } else { 0 }
}

#[inline]
fn of_items<'i, T: HeapSize + 'i>(items: impl IntoIterator<Item = &'i T>) -> usize {
    if needs_drop::<T>() { items.into_iter().map(T::heap_size).sum() } else { 0 }
}

macro_rules! heap_sizes {
    ($([$($generics:tt)*] $ty:ty => |$value:pat_param| $size:expr;)*) => {$(
        impl<$($generics)*> HeapSize for $ty {
            #[inline]
            fn heap_size(&self) -> usize {
                let $value = self;
                $size
            }
        }
    )*};
}

macro_rules! owning_nothing {
    ($($ty:ty),*) => {
        heap_sizes!($([] $ty => |_| 0;)*);
    };
}

owning_nothing!(
    u8,
    u16,
    u32,
    u64,
    u128,
    usize,
    i8,
    i16,
    i32,
    i64,
    i128,
    isize,
    f32,
    f64,
    bool,
    char,
    (),
    str,
    Path,
    OsStr
);
owning_nothing!(
    core::time::Duration,
    std::time::Instant,
    std::time::SystemTime,
    core::net::IpAddr,
    core::net::SocketAddr
);

heap_sizes! {
    [T: ?Sized] &T => |_| 0;
    [] String => |text| text.capacity();
    [] PathBuf => |path| path.capacity();
    [] OsString => |text| text.capacity();
    [] CString => |text| text.count_bytes();
    [T: HeapSize] [T] => |items| of_items(items);
    [T: HeapSize, const N: usize] [T; N] => |items| of_items(items);
    [T: HeapSize, const N: usize] VArray<T, N> => |items| of_items(items.as_slice());
    [T: HeapSize] Vec<T> => |items| items.capacity() * size_of::<T>() + of_items(items);
    [T: HeapSize] VecDeque<T> => |items| items.capacity() * size_of::<T>() + of_items(items);
    [T: HeapSize, S] HashSet<T, S> => |items| items.capacity() * size_of::<T>() + of_items(items);
    [T: HeapSize] BTreeSet<T> => |items| items.len() * size_of::<T>() + of_items(items);
    [K: HeapSize, V: HeapSize, S] HashMap<K, V, S> =>
        |map| map.capacity() * size_of::<(K, V)>() + of_items(map.keys()) + of_items(map.values());
    [K: HeapSize, V: HeapSize] BTreeMap<K, V> =>
        |map| map.len() * size_of::<(K, V)>() + of_items(map.keys()) + of_items(map.values());
    [T: HeapSize + ?Sized] Box<T> => |boxed| size_of_val(&**boxed) + T::heap_size(boxed);
    [T: HeapSize] Option<T> => |option| of_items(option);
    [T: HeapSize, E: HeapSize] Result<T, E> => |result| result.as_ref().map_or_else(E::heap_size, T::heap_size);
    [T: ToOwned<Owned: HeapSize> + ?Sized] Cow<'_, T> => |cow| if let Cow::Owned(owned) = cow { owned.heap_size() } else { 0 };
    [T, const N: usize] Region<T, N> => |region| region.len() * size_of::<T>() + guess::<T>(region.len());
    // Every event may share one large table, so this does not look inside, and each owner counts only its share.
    [T: ?Sized] Arc<T> => |shared| (size_of_val(&**shared) + guess::<T>(1)) / Arc::strong_count(shared);
}

macro_rules! tuples {
    ($(($($item:ident $index:tt),*))*) => {
        heap_sizes!($([$($item: HeapSize),*] ($($item,)*) => |tuple| 0 $(+ tuple.$index.heap_size())*;)*);
    };
}

tuples!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));
