//! serde for the runtime's own containers.

use core::hash::Hash;
use std::vec::Vec;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{GuardMap, VArray};

/// Its maximum, then its count and its items.
impl<T: Serialize, const N: usize> Serialize for VArray<T, N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (N, self.as_slice()).serialize(serializer)
    }
}

impl<'b, T: Deserialize<'b>, const N: usize> Deserialize<'b> for VArray<T, N> {
    fn deserialize<D: Deserializer<'b>>(deserializer: D) -> Result<Self, D::Error> {
        let (maximum, items) = <(usize, _)>::deserialize(deserializer)?;
        if maximum == N { Ok(Self(items)) } else { Err(D::Error::custom("a V array has another maximum")) }
    }
}

impl<K: Serialize, T: Serialize> Serialize for GuardMap<K, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(InAnyOrder(self.unsorted().collect()))
    }
}

/// The entries of a hash table. The description of a job's input knows this name, and ignores their order.
struct InAnyOrder<T>(Vec<T>);

impl<T> IntoIterator for InAnyOrder<T> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'b, K: Clone + Eq + Hash + Deserialize<'b>, T: Deserialize<'b>> Deserialize<'b> for GuardMap<K, T> {
    fn deserialize<D: Deserializer<'b>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self::from_iter)
    }
}
