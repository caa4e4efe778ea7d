//! Hashes that tell one program, or one job, from another.

use std::fs::File;
use std::sync::OnceLock;
use std::{format, io};

use serde::Serialize;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use super::{Trouble, encode};

/// What the program has said about its job, as hashes.
#[derive(Default)]
pub struct JobIdentity {
    /// Of the job's name.
    pub name: u128,
    /// Of `Job::version`, if that was given.
    pub version: Option<u128>,
}

pub fn hash_of(value: &impl Serialize) -> Result<u128, Trouble> {
    encode(value).map(|bytes| xxh3_128(&bytes))
}

/// The hash of the running executable, which changes with the code of any node and the layout of any type.
pub fn program_hash() -> Result<u128, Trouble> {
    static HASH: OnceLock<Result<u128, Trouble>> = OnceLock::new();
    let hash = || {
        // On Linux this is the file that is running, even after a new build has taken its name.
        let path = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        let mut hasher = Xxh3Default::new();
        io::copy(&mut File::open(path)?, &mut hasher).map(|_| hasher.digest128())
    };
    let explain = |error: io::Error| format!("cannot read this program's file, to tell it from other builds: {error}");
    HASH.get_or_init(|| hash().map_err(explain)).clone()
}
