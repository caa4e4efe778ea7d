//! Keeps queues in the flow until someone watches them, and only then behind a lock.

#[cfg(feature = "std")]
use std::sync::{Arc, Mutex};

#[cfg(feature = "std")]
use crate::core::poison::lock;

pub struct Watched<S> {
    /// Empty while the queues are shared.
    pub own: S,
    #[cfg(feature = "std")]
    shared: Option<Arc<Mutex<S>>>,
}

impl<S> Watched<S> {
    pub const fn new(own: S) -> Self {
        Self {
            own,
            #[cfg(feature = "std")]
            shared: None,
        }
    }

    /// Changes the queues, wherever they are. They come back once the last watcher has gone.
    #[inline]
    pub fn change<R>(&mut self, change: impl FnOnce(&mut S) -> R) -> R {
        #[cfg(feature = "std")]
        if self.shared.is_some() {
            return self.change_shared(change);
        }
        change(&mut self.own)
    }

    #[cfg(feature = "std")]
    #[cold]
    #[inline(never)]
    fn change_shared<R>(&mut self, change: impl FnOnce(&mut S) -> R) -> R {
        if let Some(shared) = &self.shared {
            if Arc::strong_count(shared) > 1 {
                return change(&mut lock(shared));
            }
            core::mem::swap(&mut self.own, &mut lock(shared));
            self.shared = None;
        }
        change(&mut self.own)
    }

    #[inline]
    pub fn read<R>(&self, read: impl FnOnce(&S) -> R) -> R {
        #[cfg(feature = "std")]
        if let Some(shared) = &self.shared {
            return read(&lock(shared));
        }
        read(&self.own)
    }

    /// Whether another handle to the queues exists.
    #[cfg(feature = "alloc")]
    #[cfg_attr(not(feature = "std"), expect(clippy::unused_self, reason = "there are no handles"))]
    pub fn is_shared(&self) -> bool {
        #[cfg(feature = "std")]
        return self.shared.as_ref().is_some_and(|shared| Arc::strong_count(shared) > 1);
        #[cfg(not(feature = "std"))]
        false
    }

    /// A handle to the same queues, if they have been shared. It is small enough to be moved for each update.
    #[cfg(feature = "std")]
    #[inline]
    pub fn handle(&mut self) -> &mut Option<Arc<Mutex<S>>> {
        &mut self.shared
    }

    /// Another handle to the same queues. `empty` makes the placeholder that each handle has of its own.
    #[cfg(feature = "std")]
    pub fn share(&mut self, empty: impl Fn() -> S) -> Self {
        let shared =
            self.shared.get_or_insert_with(|| Arc::new(Mutex::new(core::mem::replace(&mut self.own, empty()))));
        Self { own: empty(), shared: Some(shared.clone()) }
    }
}
