use alloc::borrow::ToOwned;
use core::borrow::Borrow;
use core::hash::Hash;

use super::short::Short;

/// A value that can be used to look up a key of type `K` in an aggregate or a guard.
///
/// This is an integer, a reference (such as `&str` for a `String` key), or a tuple or an `Option` of these. A flow
/// copies a borrowed key only when the key is new.
pub trait Key<K>: Copy + Hash + sealed::Sealed {
    #[doc(hidden)]
    fn is(self, key: &K) -> bool;

    #[doc(hidden)]
    fn to_key(self) -> K;

    /// Set if this is a [`Text`] that a table can hold in place.
    #[doc(hidden)]
    #[inline]
    fn short(self) -> Option<Short> {
        None
    }
}

mod sealed {
    pub trait Sealed {}
}

/// Wraps the reference by which a text key is looked up. Without it, a table could not tell that the key is bytes.
#[derive(Clone, Copy, Hash)]
pub struct Text<P>(pub P);

impl<P> sealed::Sealed for Text<P> {}

impl<K, P: Key<K> + AsRef<[u8]>> Key<K> for Text<P> {
    #[inline]
    fn is(self, key: &K) -> bool {
        self.0.is(key)
    }

    fn to_key(self) -> K {
        self.0.to_key()
    }

    #[inline(always)]
    fn short(self) -> Option<Short> {
        Short::new(self.0.as_ref())
    }
}

impl<B: ?Sized> sealed::Sealed for &B {}

impl<B: ToOwned<Owned = K> + Hash + Eq + ?Sized, K: Borrow<B>> Key<K> for &B {
    #[inline]
    fn is(self, key: &K) -> bool {
        self == key.borrow()
    }

    #[inline]
    fn to_key(self) -> K {
        self.to_owned()
    }
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl sealed::Sealed for $integer {}

        impl Key<Self> for $integer {
            #[inline]
            fn is(self, key: &Self) -> bool {
                self == *key
            }

            #[inline]
            fn to_key(self) -> Self {
                self
            }
        }
    )*};
}

integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

macro_rules! tuples {
    ($(($($part:ident $key:ident $index:tt),*))*) => {$(
        impl<$($part),*> sealed::Sealed for ($($part,)*) {}

        impl<$($key, $part: Key<$key>),*> Key<($($key,)*)> for ($($part,)*) {
            #[inline]
            fn is(self, key: &($($key,)*)) -> bool {
                $(self.$index.is(&key.$index))&&*
            }

            #[inline]
            fn to_key(self) -> ($($key,)*) {
                ($(self.$index.to_key(),)*)
            }
        }
    )*};
}

tuples! {
    (A KA 0, B KB 1)
    (A KA 0, B KB 1, C KC 2)
    (A KA 0, B KB 1, C KC 2, D KD 3)
    (A KA 0, B KB 1, C KC 2, D KD 3, E KE 4)
    (A KA 0, B KB 1, C KC 2, D KD 3, E KE 4, F KF 5)
    (A KA 0, B KB 1, C KC 2, D KD 3, E KE 4, F KF 5, G KG 6)
    (A KA 0, B KB 1, C KC 2, D KD 3, E KE 4, F KF 5, G KG 6, H KH 7)
}

impl<P> sealed::Sealed for Option<P> {}

impl<K, P: Key<K>> Key<Option<K>> for Option<P> {
    #[inline]
    fn is(self, key: &Option<K>) -> bool {
        self.map_or(key.is_none(), |own| key.as_ref().is_some_and(|key| own.is(key)))
    }

    fn to_key(self) -> Option<K> {
        self.map(Key::to_key)
    }
}

impl sealed::Sealed for () {}

/// The one key of an aggregate that has no `by`.
impl Key<()> for () {
    fn is(self, (): &()) -> bool {
        true
    }

    fn to_key(self) {}
}
