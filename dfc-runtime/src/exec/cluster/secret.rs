//! The secret of a cluster that was given none: random bytes in a file that only this user can read.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::vec::Vec;
use std::{format, vec};

use crate::state::wire::Trouble;

const FILE_NAME: &str = ".dfc-cluster-secret";
const SECRET_BYTES: usize = 32;
const ADVICE: &str = "or give the cluster one with `Cluster::secret`";

/// Reads the secret from the user's home folder. The first process that needs it makes it.
pub fn default_secret() -> Result<Vec<u8>, Trouble> {
    let home = std::env::home_dir().ok_or_else(|| format!("set a home folder for the default secret, {ADVICE}"))?;
    let path = home.join(FILE_NAME);
    let secret = match read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => create(&home, &path).and_then(|()| read(&path)),
        secret => secret,
    };
    secret.map_err(|error| format!("cannot use {} as the secret: {error}; mend that, {ADVICE}", path.display()))
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (mut file, mut secret) = (File::open(path)?, vec![0; SECRET_BYTES]);
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&file.metadata()?) & 0o077 != 0 {
        return Err(io::Error::other("other users have access to it"));
    }
    file.read_exact(&mut secret).map(|()| secret)
}

/// The file appears whole, and if several processes race to make it, all get the first one's.
fn create(home: &Path, path: &Path) -> io::Result<()> {
    let (mut draft, mut secret) = (tempfile::NamedTempFile::new_in(home)?, [0; SECRET_BYTES]);
    getrandom::fill(&mut secret).map_err(|error| io::Error::other(format!("no random numbers: {error}")))?;
    draft.write_all(&secret)?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(failure.error),
        _ => Ok(()),
    }
}
