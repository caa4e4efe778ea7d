use core::hash::{BuildHasher, Hash, Hasher};

use foldhash::SharedSeed;
use foldhash::fast::{FoldHasher, RandomState};

/// What makes the hashes of one table unlike those of any other.
#[derive(Clone, Copy)]
pub struct Seed(u64, &'static SharedSeed);

impl Seed {
    /// For a table with no entries.
    pub const FIXED: Self = Self(0, SharedSeed::global_fixed());

    pub fn random() -> Self {
        Self(RandomState::default().hash_one(0), SharedSeed::global_random())
    }

    #[inline(always)]
    pub fn hash(self, key: impl Hash) -> u64 {
        let mut hasher = FoldHasher::with_seed(self.0, self.1);
        key.hash(&mut hasher);
        hasher.finish()
    }
}
