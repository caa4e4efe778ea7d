//! Restores a state such as `Arc<Mutex<T>>` through its pointer, so that the program's clones of it see the saved value.
//!
//! As with [`Saved`](super::optional::Saved), method resolution picks [`WrittenThrough`] wherever it fits.

use core::cell::{Cell, RefCell};
use core::mem::swap;
use core::sync::atomic::{self, Ordering::SeqCst};
use std::rc::Rc;
use std::sync::{Arc, Mutex, RwLock};

use super::optional::Optional;
use crate::core::poison::{lock, unpoisoned};

/// A type whose value can be changed through a shared reference.
pub trait Shared {
    /// Moves the value of `saved` into this one.
    fn take_value_of(&self, saved: &Self);
}

/// For such a type.
pub trait WrittenThrough<T> {
    /// Gives `state` the value of `saved`.
    fn assign(self, state: &mut T, saved: T);
}

impl<T: Shared> WrittenThrough<T> for Optional<T> {
    fn assign(self, state: &mut T, saved: T) {
        state.take_value_of(&saved);
    }
}

/// For any other type.
pub trait Replaced<T>: Sized {
    /// Replaces `state`.
    fn assign(self, state: &mut T, saved: T) {
        *state = saved;
    }
}

impl<T> Replaced<T> for &Optional<T> {}

macro_rules! shared {
    ($([$($generics:tt)*] $ty:ty => |$own:ident, $saved:ident| $body:expr;)*) => {$(
        impl<$($generics)*> Shared for $ty {
            fn take_value_of(&self, $saved: &Self) {
                let $own = self;
                $body;
            }
        }
    )*};
}

macro_rules! atomics {
    ($($name:ident)*) => {
        shared! { $([] atomic::$name => |own, saved| own.store(saved.load(SeqCst), SeqCst);)* }
    };
}

shared! {
    [T: Shared] Arc<T> => |own, saved| T::take_value_of(own, saved);
    [T: Shared] Rc<T> => |own, saved| T::take_value_of(own, saved);
    [T: Shared, const N: usize] [T; N] => |own, saved| own.iter().zip(saved).for_each(|it| it.0.take_value_of(it.1));
    [T] Mutex<T> => |own, saved| swap(&mut *lock(own), &mut *lock(saved));
    [T] RwLock<T> => |own, saved| swap(&mut *unpoisoned(own.write()), &mut *unpoisoned(saved.write()));
    [T] RefCell<T> => |own, saved| own.swap(saved);
    [T] Cell<T> => |own, saved| own.swap(saved);
}

atomics!(AtomicBool AtomicU8 AtomicU16 AtomicU32 AtomicUsize AtomicI8 AtomicI16 AtomicI32 AtomicIsize);
#[cfg(target_has_atomic = "64")]
atomics!(AtomicU64 AtomicI64);
