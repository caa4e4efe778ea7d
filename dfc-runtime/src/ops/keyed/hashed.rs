use core::hash::Hash;

use hashbrown::HashTable;

use super::Key;
use super::seed::Seed;

/// A hash map with a `const` constructor and a random seed, which it draws when it first gets an entry.
pub struct Hashed<K, V> {
    entries: HashTable<(K, V)>,
    seed: Seed,
}

impl<K, V> Hashed<K, V> {
    pub const fn new() -> Self {
        Self { entries: HashTable::new(), seed: Seed::FIXED }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn room(&self) -> usize {
        self.entries.num_buckets()
    }

    /// In an order that differs from run to run.
    pub fn iter(&self) -> impl Iterator<Item = &(K, V)> {
        self.entries.iter()
    }

    /// Takes out the entries whose keys are `wanted`.
    pub fn extract(&mut self, wanted: impl Fn(&K) -> bool) -> impl Iterator<Item = (K, V)> {
        self.entries.extract_if(move |(key, _)| wanted(key))
    }
}

impl<K: Hash, V> Hashed<K, V> {
    pub fn get(&self, key: impl Key<K>) -> Option<&V> {
        self.entries.find(self.seed.hash(key), |(own, _)| key.is(own)).map(|(_, value)| value)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, key: impl Key<K>) -> Option<&mut V> {
        self.entries.find_mut(self.seed.hash(key), |(own, _)| key.is(own)).map(|(_, value)| value)
    }

    /// The number of the bucket that has `key`, and its value.
    #[inline]
    pub fn find_bucket(&mut self, key: impl Key<K>) -> Option<(usize, &mut V)> {
        let bucket = self.entries.find_bucket_index(self.seed.hash(key), |(own, _)| key.is(own))?;
        Some((bucket, &mut self.entries.get_bucket_mut(bucket)?.1))
    }

    /// The value of `key`, if that is still in this `bucket`.
    #[inline]
    pub fn get_in_bucket(&mut self, bucket: usize, key: impl Key<K>) -> Option<&mut V> {
        self.entries.get_bucket_mut(bucket).filter(|(own, _)| key.is(own)).map(|(_, value)| value)
    }

    /// `key` must be new.
    pub fn insert(&mut self, key: K, value: V) -> &mut V {
        if self.entries.capacity() == 0 {
            self.seed = Seed::random();
        }
        let seed = self.seed;
        &mut self.entries.insert_unique(seed.hash(&key), (key, value), |(key, _)| seed.hash(key)).into_mut().1
    }

    pub fn remove(&mut self, key: impl Key<K>) -> Option<V> {
        let entry = self.entries.find_entry(self.seed.hash(key), |(own, _)| key.is(own)).ok()?;
        Some(entry.remove().0.1)
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use super::Hashed;

    #[test]
    fn each_table_has_a_seed_of_its_own() {
        let order = || {
            let mut table = Hashed::new();
            (0..100_u64).for_each(|key| _ = table.insert(key, key));
            table.iter().map(|entry| entry.0).collect::<Vec<_>>()
        };
        assert_ne!(order(), order());
    }
}
