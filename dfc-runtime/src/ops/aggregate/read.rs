//! How a program reads an aggregate.

#[cfg(feature = "std")]
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;

use super::Summary;
use super::deferred::ByKey;
use super::rows::Rows;
#[cfg(feature = "std")]
use super::single::Single;
#[cfg(feature = "threads")]
use super::splittable::Splittable;
use super::store::Keyed;
use crate::ops::keyed::{Key, Table};

/// A view of an aggregate's current values, returned by `Flow::read_name` and [`Watch::read`].
///
/// The values for one key are always a consistent snapshot. While the flow runs, the values for different keys may come
/// from different moments.
///
/// ```
/// use dfc_runtime::{Summary, Values};
///
/// // For `aggregate Latency ... by route`, call as `check(&flow.read_latency())`.
/// fn check<Q: Summary<Key = String>>(latency: &Values<'_, Q>) {
///     assert!(latency.get("/index").is_some());
///     for (route, _values) in latency.to_vec() {
///         assert!(route.starts_with('/'));
///     }
/// }
/// ```
pub struct Values<'a, Q: Summary>(pub(crate) &'a dyn Readable<Q>);

/// A handle that lets any thread read an aggregate during and after a run, returned by `Flow::watch_name`.
///
/// While a handle exists, each update of the aggregate takes a lock.
///
/// ```
/// use dfc_runtime::{Summary, Watch};
/// use std::{thread, time::Duration};
///
/// // For `aggregate Latency`, call as `monitor(flow.watch_latency())` before `flow.run()`.
/// fn monitor<Q: Summary + 'static>(latency: Watch<Q>) {
///     thread::spawn(move || loop {
///         println!("{} routes so far", latency.read().len());
///         thread::sleep(Duration::from_secs(1));
///     });
/// }
/// ```
#[cfg(feature = "std")]
pub struct Watch<Q: Summary>(pub(crate) Arc<dyn Readable<Q> + Send + Sync>);

pub(crate) trait Readable<Q: Summary> {
    fn get(&self, key: &Q::Key) -> Option<Q::Values>;
    fn len(&self) -> usize;
    fn sorted(&self) -> Vec<(Q::Key, Q::Values)>;
}

impl<Q: Summary> Values<'_, Q> {
    /// Returns the values for `key`, or `None` if the aggregate does not have that key.
    ///
    /// Write `get("/index")`, `get(404)` or `get(("/index", 4))`. If the aggregate has no `by` clause, write `get(())`.
    pub fn get(&self, key: impl Key<Q::Key>) -> Option<Q::Values> {
        self.0.get(&key.to_key())
    }

    /// Returns every key with its values, sorted by key.
    #[must_use]
    pub fn to_vec(&self) -> Vec<(Q::Key, Q::Values)> {
        self.0.sorted()
    }

    /// Returns the number of keys.
    #[must_use]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Returns `true` if the aggregate has no keys.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

#[cfg(feature = "std")]
impl<Q: Summary> Watch<Q> {
    /// Returns a live view of the aggregate: each method call on the view sees the values at the time of that call.
    #[must_use]
    pub fn read(&self) -> Values<'_, Q> {
        Values(&*self.0)
    }
}

#[cfg(feature = "std")]
impl<Q: Summary> Clone for Watch<Q> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<Q: Summary<Key: fmt::Debug, Values: fmt::Debug>> fmt::Debug for Values<'_, Q> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.to_vec()).finish()
    }
}

impl<Q: ByKey, const PARTS: usize> Keyed<Q, PARTS> {
    /// The values.
    #[must_use]
    pub fn read(&self) -> Values<'_, Q> {
        Values(self)
    }

    fn rows(&self) -> Rows<Q> {
        let mut rows = Rows::new();
        self.0.iter().for_each(|part| part.table.read(|table| rows.add(table)));
        rows
    }

    /// Moves the queues to where other threads can read them.
    #[cfg(feature = "std")]
    pub fn watch(&mut self) -> Watch<Q>
    where
        Q: Send + Sync + 'static,
        Q::Key: Send + Sync,
    {
        Watch(Arc::new(self.share()))
    }

    #[cfg(feature = "std")]
    fn share(&mut self) -> Self {
        let mut other = Self::new();
        other.0.iter_mut().zip(&mut self.0).for_each(|(other, own)| other.table = own.table.share(Table::new));
        other
    }
}

#[cfg(feature = "threads")]
impl<Q: ByKey> Splittable<Q> {
    /// The values.
    #[must_use]
    pub fn read(&self) -> Values<'_, Q> {
        if self.is_split { self.parts.read() } else { self.whole.read() }
    }

    /// Moves the queues to where other threads can read them.
    pub fn watch(&mut self) -> Watch<Q>
    where
        Q: Send + Sync + 'static,
        Q::Key: Send + Sync,
    {
        Watch(Arc::new(Self { whole: self.whole.share(), parts: self.parts.share(), is_split: false }))
    }
}

/// A watcher cannot know whether the table has been split, so it looks at both sides under the lock of the whole.
#[cfg(feature = "threads")]
impl<Q: ByKey> Readable<Q> for Splittable<Q> {
    fn get(&self, key: &Q::Key) -> Option<Q::Values> {
        self.whole.0[0].table.read(|whole| whole.get(key).map(Q::values).or_else(|| self.parts.get(key)))
    }

    fn len(&self) -> usize {
        self.whole.0[0].table.read(|whole| whole.len() + self.parts.len())
    }

    fn sorted(&self) -> Vec<(Q::Key, Q::Values)> {
        let mut rows = Rows::<Q>::new();
        self.whole.0[0].table.read(|whole| {
            rows.add(whole);
            self.parts.0.iter().for_each(|part| part.table.read(|table| rows.add(table)));
        });
        rows.into_sorted_vec()
    }
}

#[cfg(feature = "std")]
impl<Q: Summary<Key = ()> + Send + Sync + 'static> Single<Q> {
    /// Moves the queue to where other threads can read it.
    pub fn watch(&mut self) -> Watch<Q> {
        Watch(Arc::new(Self(self.0.share(|| None))))
    }
}

impl<Q: ByKey, const PARTS: usize> Readable<Q> for Keyed<Q, PARTS> {
    fn get(&self, key: &Q::Key) -> Option<Q::Values> {
        self.0.iter().find_map(|part| part.table.read(|table| table.get(key).map(Q::values)))
    }

    fn len(&self) -> usize {
        self.0.iter().map(|part| part.table.read(Table::len)).sum()
    }

    fn sorted(&self) -> Vec<(Q::Key, Q::Values)> {
        self.rows().into_sorted_vec()
    }
}

#[cfg(feature = "std")]
impl<Q: Summary<Key = ()>> Readable<Q> for Single<Q> {
    fn get(&self, (): &()) -> Option<Q::Values> {
        self.get()
    }

    fn len(&self) -> usize {
        self.0.read(|slot| slot.iter().len())
    }

    fn sorted(&self) -> Vec<((), Q::Values)> {
        self.get().into_iter().map(|values| ((), values)).collect()
    }
}

/// What the final exit of an aggregate with a key gives.
pub trait Entries<Q: Summary> {
    /// Every key and its values, in key order.
    fn entries(&mut self) -> impl Iterator<Item = (Q::Key, Q::Values)>;
}

impl<Q: ByKey, const PARTS: usize> Entries<Q> for Keyed<Q, PARTS> {
    fn entries(&mut self) -> impl Iterator<Item = (Q::Key, Q::Values)> {
        self.rows().sorted()
    }
}

/// Those of a whole cluster.
impl<Q: Summary> Entries<Q> for Vec<(Q::Key, Q::Values)> {
    fn entries(&mut self) -> impl Iterator<Item = (Q::Key, Q::Values)> {
        core::mem::take(self).into_iter()
    }
}
