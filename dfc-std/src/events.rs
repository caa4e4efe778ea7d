//! What the nodes of `events.df` keep.

/// The keys that `events::Dedupe<T>` has passed on. Its hash is seeded anew in each process.
pub type Seen<T> = foldhash::HashSet<<T as ToOwned>::Owned>;
