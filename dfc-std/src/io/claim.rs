//! Remembers which files are still to be read, so that an output cannot empty one of them.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};

static CLAIMS: Mutex<Vec<Weak<[PathBuf]>>> = Mutex::new(Vec::new());

/// The files of one input, for as long as this lives.
pub struct Claim {
    _paths: Arc<[PathBuf]>,
}

impl Claim {
    pub fn new<'p>(paths: impl Iterator<Item = &'p Path>) -> Self {
        let paths = paths.map(Path::to_owned).collect();
        let mut claims = CLAIMS.lock().unwrap_or_else(PoisonError::into_inner);
        claims.retain(|claim| claim.strong_count() > 0);
        claims.push(Arc::downgrade(&paths));
        Self { _paths: paths }
    }
}

/// Only regular files are compared, since that opens them, and opening a pipe can block.
pub fn is_claimed(path: &Path) -> bool {
    let is_same = |other: &PathBuf| other.is_file() && same_file::is_same_file(path, other).unwrap_or(false);
    let claims = CLAIMS.lock().unwrap_or_else(PoisonError::into_inner);
    path.is_file() && claims.iter().filter_map(Weak::upgrade).any(|paths| paths.iter().any(is_same))
}
