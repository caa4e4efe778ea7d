//! Where a new crate gets dfc from: the place that the user names, or else the one that this command came from.

use std::fs;
use std::path::{Path, PathBuf};

use dfc::Error;
use serde_json::Value;

const CRATES_IO: &str = "https://github.com/rust-lang/crates.io-index";

pub enum Origin {
    Clone(PathBuf),
    Git { url: String, commit: Option<String> },
    Registry { index: Option<String> },
}

impl Origin {
    pub fn new(git: Option<&str>, path: Option<&Path>) -> Result<Self, Error> {
        match (git, path) {
            (_, Some(clone)) => Self::clone_at(clone),
            (Some(url), _) if url.contains("://") => Ok(Self::Git { url: url.to_owned(), commit: None }),
            (Some(_), _) => Err(Error::Call(
                "Cargo needs a URL that begins with its scheme, such as https://, ssh:// or file://".to_owned(),
            )),
            (None, None) => Ok(Self::installed_from()
                .or_else(|| Self::clone_at(Path::new(env!("CARGO_MANIFEST_DIR")).parent()?).ok())
                .unwrap_or(Self::Registry { index: None })),
        }
    }

    fn clone_at(folder: &Path) -> Result<Self, Error> {
        let found = std::path::absolute(folder).ok().filter(|it| it.join("dfc-runtime/Cargo.toml").is_file());
        found.map(Self::Clone).ok_or_else(|| {
            Error::Call(format!("{} is not a clone of dfc: it has no dfc-runtime/Cargo.toml", folder.display()))
        })
    }

    /// `cargo install` notes the source of each package beside its `bin`, as in `dfc-compiler 0.1.0 (git+URL#COMMIT)`.
    fn installed_from() -> Option<Self> {
        let record = std::env::current_exe().ok()?.parent()?.with_file_name(".crates2.json");
        let record: Value = serde_json::from_slice(&fs::read(record).ok()?).ok()?;
        let start = concat!(env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION"), " (");
        let source = record["installs"].as_object()?.keys().find_map(|it| it.strip_prefix(start)?.strip_suffix(')'))?;
        match source.split_once('+')? {
            ("git", rest) => {
                let (url, commit) = rest.rsplit_once('#')?;
                Some(Self::Git { url: url.split('?').next()?.to_owned(), commit: Some(commit.to_owned()) })
            }
            ("registry", index) => Some(Self::Registry { index: (index != CRATES_IO).then(|| index.to_owned()) }),
            ("sparse", _) => Some(Self::Registry { index: Some(source.to_owned()) }),
            _ => None,
        }
    }

    /// The keys and values that say where the package in the folder `member` of dfc's repository is.
    pub fn dependency(&self, member: &str) -> Result<String, Error> {
        // TOML reads JSON's strings, unless they have this one character.
        let pair =
            |key, value: &str| format!("{key} = {}", Value::from(value).to_string().replace('\u{7f}', "\\u007f"));
        let (first, second) = match self {
            Self::Clone(clone) => {
                let not_text = || Error::Call(format!("Cargo cannot use {}, which is not UTF-8", clone.display()));
                (pair("path", clone.join(member).to_str().ok_or_else(not_text)?), None)
            }
            Self::Git { url, commit } => (pair("git", url), commit.as_deref().map(|it| pair("rev", it))),
            Self::Registry { index } => {
                (pair("version", env!("CARGO_PKG_VERSION")), index.as_deref().map(|it| pair("registry-index", it)))
            }
        };
        Ok([Some(first), second].into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}
