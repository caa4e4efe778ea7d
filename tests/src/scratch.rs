//! Crates that a test writes and builds, as a user would.
#![expect(clippy::missing_panics_doc, reason = "a panic is how a test fails")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// The root of the checkout.
#[must_use]
pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// `text` as the file `flow.df`, which may import from dfc-std.
#[must_use]
pub fn source_with_std(text: &str) -> dfc::Source {
    let mut loader = dfc::Loader::new();
    loader.library("dfc_std", workspace().join("dfc-std/src")).unsaved("flow.df", text).read("flow.df").unwrap()
}

/// A crate outside the workspace. All share one target folder, so that dependencies are built once.
pub struct Scratch {
    root: PathBuf,
    target: PathBuf,
}

impl Scratch {
    /// The file that Cargo, and so the program, gets as its standard input.
    pub const STANDARD_INPUT: &str = "input.txt";

    /// An empty crate under `temporary` that depends on the runtime. `manifest` goes on from that dependency's line.
    #[must_use]
    pub fn new(temporary: &str, name: &str, edition: &str, manifest: &str) -> Self {
        let scratch = Self { root: Path::new(temporary).join(name), target: Path::new(temporary).join("target") };
        if scratch.root.exists() {
            fs::remove_dir_all(&scratch.root).unwrap();
        }
        let runtime = format!("[dependencies.dfc-runtime]\npath = '{}'", workspace().join("dfc-runtime").display());
        scratch.write("Cargo.toml", &format!("{}{runtime}\n{manifest}", Self::manifest_head(name, edition)));
        scratch.write(Self::STANDARD_INPUT, "");
        fs::copy(workspace().join("Cargo.lock"), scratch.root.join("Cargo.lock")).unwrap();
        scratch
    }

    /// An empty crate that has all features of the runtime and of dfc-std, and tokio.
    ///
    /// Unless it `names_serde`, it has serde only under another name, as generated code must not need it.
    #[must_use]
    pub fn with_all_features(temporary: &str, name: &str, edition: &str, names_serde: bool) -> Self {
        let dependencies = include_str!("../dependencies.toml").replace("{root}", workspace().to_str().unwrap());
        let serde = if names_serde { "\nserde = {" } else { "\nhidden = { package = 'serde'," };
        let scratch = Self::new(temporary, name, edition, "");
        scratch
            .write("Cargo.toml", &(Self::manifest_head(name, edition) + &dependencies.replace("\nserde = {", serde)));
        scratch
    }

    /// The part of a manifest before its dependencies.
    #[must_use]
    pub fn manifest_head(name: &str, edition: &str) -> String {
        let profile = "[profile.dev]\ndebug = false\nincremental = false";
        format!("[package]\nname = '{name}'\nedition = '{edition}'\n[workspace]\n{profile}\n")
    }

    /// The part of a manifest that lets a build script call dfc.
    #[must_use]
    pub fn build_dependency() -> String {
        format!(
            "[build-dependencies.dfc-compiler]\npath = '{}'\ndefault-features = false\n",
            workspace().join("dfc").display()
        )
    }

    /// Writes a file of the crate.
    pub fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Runs Cargo, which must succeed, and gives its standard output and standard error.
    #[track_caller]
    #[expect(clippy::must_use_candidate, reason = "success alone is often the point")]
    pub fn cargo(&self, arguments: &str) -> (String, String) {
        let (succeeded, stdout, stderr) = self.try_cargo(arguments);
        assert!(
            succeeded,
            "cargo {arguments} failed in {}:\n{stderr}\n{}",
            self.root.display(),
            &stdout[stdout.len().saturating_sub(2000)..]
        );
        (stdout, stderr)
    }

    /// Runs Cargo, which must fail, and gives its standard error.
    #[track_caller]
    #[must_use]
    pub fn cargo_fails(&self, arguments: &str) -> String {
        let (succeeded, _, stderr) = self.try_cargo(arguments);
        assert!(!succeeded, "cargo {arguments} succeeded:\n{stderr}");
        stderr
    }

    fn try_cargo(&self, arguments: &str) -> (bool, String, String) {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(arguments.split(' ')).current_dir(&self.root).env("CARGO_TARGET_DIR", &self.target);
        cargo.stdin(fs::File::open(self.root.join(Self::STANDARD_INPUT)).unwrap());
        let Output { status, stdout, stderr } =
            cargo.env("CARGO_NET_OFFLINE", "true").env("CARGO_TERM_COLOR", "never").output().unwrap();
        (status.success(), String::from_utf8_lossy(&stdout).into_owned(), String::from_utf8_lossy(&stderr).into_owned())
    }
}
