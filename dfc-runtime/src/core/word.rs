//! A `u64` that is changed through a shared reference, and is shared among threads wherever there are any.

#[cfg(all(feature = "std", target_has_atomic = "64"))]
use core::sync::atomic::{AtomicU64, Ordering::SeqCst};

#[cfg(all(feature = "std", target_has_atomic = "64"))]
pub struct Word(AtomicU64);

#[cfg(all(feature = "std", target_has_atomic = "64"))]
impl Word {
    pub const fn new(value: u64) -> Self {
        Self(AtomicU64::new(value))
    }

    #[inline]
    pub fn get(&self) -> u64 {
        self.0.load(SeqCst)
    }

    pub fn update(&self, change: impl Fn(u64) -> u64) {
        _ = self.0.fetch_update(SeqCst, SeqCst, |old| Some(change(old)));
    }
}

#[cfg(all(feature = "std", not(target_has_atomic = "64")))]
pub struct Word(std::sync::Mutex<u64>);

#[cfg(all(feature = "std", not(target_has_atomic = "64")))]
impl Word {
    pub const fn new(value: u64) -> Self {
        Self(std::sync::Mutex::new(value))
    }

    pub fn get(&self) -> u64 {
        *super::poison::lock(&self.0)
    }

    pub fn update(&self, change: impl Fn(u64) -> u64) {
        let mut value = super::poison::lock(&self.0);
        *value = change(*value);
    }
}

#[cfg(not(feature = "std"))]
pub struct Word(core::cell::Cell<u64>);

#[cfg(not(feature = "std"))]
impl Word {
    pub const fn new(value: u64) -> Self {
        Self(core::cell::Cell::new(value))
    }

    #[inline]
    pub fn get(&self) -> u64 {
        self.0.get()
    }

    pub fn update(&self, change: impl Fn(u64) -> u64) {
        self.0.set(change(self.0.get()));
    }
}
