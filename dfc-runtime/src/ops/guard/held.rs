//! What one firing holds. A value that is written may be moved out of its guard, and goes back even if the node panics.

use alloc::vec::Vec;
use core::cell::{Ref, RefCell, RefMut};
use core::hash::Hash;
use core::marker::PhantomData;
use core::ops::{Deref, DerefMut};

use super::GuardMap;

/// One use of a guard, for the length of a firing.
pub trait Held {
    /// The guard's type.
    type Value;
    /// The node's parameter.
    type Lent<'h>
    where
        Self: 'h;

    /// What the expressions of later guards see.
    fn seen(&self) -> Option<&Self::Value>;

    /// What the node gets.
    fn lend(&mut self) -> Self::Lent<'_>;
}

/// A guard whose entries can be written.
pub trait Writers<K, T>: Sized {
    /// Moves a value out. If its key stays in the table, it also gives the key's bucket.
    fn take(&self, key: &K) -> (Option<T>, Option<usize>);

    /// Moves back what the firing has left.
    fn put(&self, key: K, value: Option<T>, bucket: Option<usize>);

    /// Holds `key` for writing.
    #[inline]
    fn write(&self, key: K) -> Writing<Taken<'_, Self, K, T>, T> {
        let (value, bucket) = self.take(&key);
        Writing(Taken { value, bucket, key: Some(key), home: self }, PhantomData)
    }

    /// The same for a firing that holds no other key of this guard.
    #[inline]
    fn write_alone(&self, key: K) -> Writing<impl DerefMut<Target = Option<T>>, T> {
        self.write(key)
    }
}

/// A guard whose entries can be read by several at once.
pub trait Readers<K, T> {
    /// Holds `key` for reading. Nothing of this guard may be taken or put until that ends.
    fn read(&self, key: K) -> Reading<impl Deref<Target = T>>;
}

/// A pool.
pub trait Items<T>: Sized {
    /// Calls `change` on the free items.
    fn with<R>(&self, change: impl FnOnce(&mut Vec<T>) -> R) -> R;

    /// Holds an item. One must be free.
    #[inline]
    fn item(&self) -> Item<'_, Self, T> {
        Item { value: self.with(Vec::pop), home: self }
    }
}

/// A guard on the sequential executor, which has nobody to wait for.
pub struct Unlocked<'g, G>(RefCell<&'g mut G>);

impl<'g, G> Unlocked<'g, G> {
    /// Lends out `guard`.
    #[inline]
    pub fn new(guard: &'g mut G) -> Self {
        Self(RefCell::new(guard))
    }
}

impl<K: Clone + Eq + Hash, T> Writers<K, T> for Unlocked<'_, GuardMap<K, T>> {
    #[inline]
    fn take(&self, key: &K) -> (Option<T>, Option<usize>) {
        self.0.borrow_mut().lend(key)
    }

    #[inline]
    fn put(&self, key: K, value: Option<T>, bucket: Option<usize>) {
        self.0.borrow_mut().give_back(key, value, bucket);
    }

    #[inline]
    fn write_alone(&self, key: K) -> Writing<impl DerefMut<Target = Option<T>>, T> {
        let place = RefMut::filter_map(self.0.borrow_mut(), |map| map.place_of(&key)).ok();
        Writing(InPlace { place, new: None, key: Some(key), home: self }, PhantomData)
    }
}

impl<K: Clone + Eq + Hash, T> Readers<K, T> for Unlocked<'_, GuardMap<K, T>> {
    #[inline]
    fn read(&self, key: K) -> Reading<impl Deref<Target = T>> {
        Reading(Ref::filter_map(self.0.borrow(), |map| map.get(&key)).ok())
    }
}

/// A `free` guard.
impl<K: Clone + Eq + Hash, T> Readers<K, T> for GuardMap<K, T> {
    #[inline]
    fn read(&self, key: K) -> Reading<impl Deref<Target = T>> {
        Reading(self.get(&key))
    }
}

impl<T> Items<T> for Unlocked<'_, Vec<T>> {
    #[inline]
    fn with<R>(&self, change: impl FnOnce(&mut Vec<T>) -> R) -> R {
        change(&mut self.0.borrow_mut())
    }
}

/// A value that has been moved out of its guard.
pub struct Taken<'g, G: Writers<K, T>, K, T> {
    key: Option<K>,
    value: Option<T>,
    bucket: Option<usize>,
    home: &'g G,
}

impl<G: Writers<K, T>, K, T> Drop for Taken<'_, G, K, T> {
    #[expect(clippy::inline_always, reason = "a call would keep the value and its bucket out of registers")]
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(key) = self.key.take() {
            self.home.put(key, self.value.take(), self.bucket);
        }
    }
}

impl<G: Writers<K, T>, K, T> Deref for Taken<'_, G, K, T> {
    type Target = Option<T>;

    fn deref(&self) -> &Option<T> {
        &self.value
    }
}

impl<G: Writers<K, T>, K, T> DerefMut for Taken<'_, G, K, T> {
    fn deref_mut(&mut self) -> &mut Option<T> {
        &mut self.value
    }
}

/// A value that is written where it is, or a `new` one if its key has no `place`.
struct InPlace<'h, 'g, K: Clone + Eq + Hash, T> {
    place: Option<RefMut<'h, Option<T>>>,
    new: Option<T>,
    key: Option<K>,
    home: &'h Unlocked<'g, GuardMap<K, T>>,
}

impl<K: Clone + Eq + Hash, T> Drop for InPlace<'_, '_, K, T> {
    #[expect(clippy::inline_always, reason = "a call would keep the place out of a register")]
    #[inline(always)]
    fn drop(&mut self) {
        let is_filled = self.place.take().map(|value| value.is_some());
        if let Some(key) = self.key.take().filter(|_| is_filled != Some(true)) {
            self.home.0.borrow_mut().add_or_remove(key, self.new.take(), is_filled.is_some());
        }
    }
}

impl<K: Clone + Eq + Hash, T> Deref for InPlace<'_, '_, K, T> {
    type Target = Option<T>;

    fn deref(&self) -> &Option<T> {
        self.place.as_deref().unwrap_or(&self.new)
    }
}

impl<K: Clone + Eq + Hash, T> DerefMut for InPlace<'_, '_, K, T> {
    fn deref_mut(&mut self) -> &mut Option<T> {
        self.place.as_deref_mut().unwrap_or(&mut self.new)
    }
}

/// An entry that is held for writing.
pub struct Writing<P, T>(P, PhantomData<T>);

impl<P: DerefMut<Target = Option<T>>, T> Held for Writing<P, T> {
    type Value = T;
    type Lent<'h>
        = &'h mut Option<T>
    where
        Self: 'h;

    fn seen(&self) -> Option<&T> {
        (*self.0).as_ref()
    }

    fn lend(&mut self) -> &mut Option<T> {
        &mut self.0
    }
}

/// An entry that is held for reading, if it exists.
pub struct Reading<P>(pub(crate) Option<P>);

impl<P: Deref<Target: Sized>> Held for Reading<P> {
    type Value = P::Target;
    type Lent<'h>
        = Option<&'h P::Target>
    where
        Self: 'h;

    fn seen(&self) -> Option<&P::Target> {
        self.0.as_deref()
    }

    fn lend(&mut self) -> Option<&P::Target> {
        self.seen()
    }
}

pub struct Item<'g, G: Items<T>, T> {
    value: Option<T>,
    home: &'g G,
}

impl<G: Items<T>, T> Drop for Item<'_, G, T> {
    #[inline]
    fn drop(&mut self) {
        self.home.with(|items| items.extend(self.value.take()));
    }
}

impl<G: Items<T>, T> Held for Item<'_, G, T> {
    type Value = T;
    type Lent<'h>
        = &'h mut T
    where
        Self: 'h;

    fn seen(&self) -> Option<&T> {
        self.value.as_ref()
    }

    fn lend(&mut self) -> &mut T {
        self.value.as_mut().unwrap_or_else(|| unreachable!("an empty pool ends the run before it starts"))
    }
}

/// A use with an `if`.
impl<H: Held> Held for Option<H> {
    type Value = H::Value;
    type Lent<'h>
        = Option<H::Lent<'h>>
    where
        Self: 'h;

    fn seen(&self) -> Option<&H::Value> {
        self.as_ref()?.seen()
    }

    fn lend(&mut self) -> Self::Lent<'_> {
        Some(self.as_mut()?.lend())
    }
}
