//! Asks Cargo where the crates are that a flow imports from.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use jzon::JsonValue;

use crate::prelude::*;

#[derive(Clone)]
pub struct Dependency {
    /// The folder of its sources.
    pub folder: PathBuf,
    /// Whether the flow's own package knows it by the same name.
    pub is_direct: bool,
    /// The files whose change could make it another.
    pub manifests: [PathBuf; 2],
}

/// The arguments of [`dependency`], and when the package's manifest last changed.
type Question = (PathBuf, PathBuf, String, Option<SystemTime>);

/// An editor reads a flow again after each key, and Cargo takes about a tenth of a second.
static ANSWERS: Mutex<BTreeMap<Question, Fallible<Dependency>>> = Mutex::new(BTreeMap::new());

/// The nearest folder around `path` that has a manifest.
pub fn package_of(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    path.ancestors().find(|folder| folder.join("Cargo.toml").is_file())?.canonicalize().ok()
}

/// The crate that the package in the folder `user` knows as `name`, in the build of the one in `package`.
pub fn dependency(package: &Path, user: &Path, name: &str) -> Fallible<Dependency> {
    let changed = package.join("Cargo.toml").metadata().and_then(|it| it.modified()).ok();
    let mut answers = ANSWERS.lock().unwrap_or_else(PoisonError::into_inner);
    let ask = |options: &[&str]| find(&metadata(package, options)?, package, user, name);
    // The packages that a build has used are at hand, so it needs the network only for a flow that is not built yet.
    let answer = || ask(&["--offline"]).or_else(|_| ask(&["--offline", "--all-features"])).or_else(|_| ask(&[]));
    answers.entry((package.to_owned(), user.to_owned(), name.to_owned(), changed)).or_insert_with(answer).clone()
}

fn metadata(package: &Path, options: &[&str]) -> Fallible<JsonValue> {
    let program = |variable, name: &str| Command::new(std::env::var_os(variable).unwrap_or_else(|| name.into()));
    let host = || output(program("RUSTC", "rustc").args(["--print", "host-tuple"]).current_dir(package));
    let platform = std::env::var("TARGET").or_else(|_| host())?;
    let arguments = ["metadata", "--format-version", "1", "--color", "never", "--filter-platform", platform.trim()];
    let text = output(program("CARGO", "cargo").args(arguments).args(options).current_dir(package))?;
    jzon::parse(&text).map_err(|error| error!("cannot read what `cargo metadata` printed: {error}"))
}

fn output(command: &mut Command) -> Fallible<String> {
    let failure = |why: String| error!("Cargo cannot say where this crate is").note(why);
    let output = command
        .output()
        .map_err(|error| failure(format!("cannot run {}: {error}", command.get_program().display())))?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(failure(text(&output.stderr))) }
}

fn find(metadata: &JsonValue, package: &Path, user: &Path, name: &str) -> Fallible<Dependency> {
    let path = |value: &JsonValue| PathBuf::from(value.as_str().unwrap_or_default());
    let packages = || metadata["packages"].members();
    // A package's own library, and those of its dependencies, each with its name there.
    let crates_of = |folder: &Path| -> Option<BTreeMap<&str, PathBuf>> {
        let own = packages().find(|it| {
            path(&it["manifest_path"]).parent().and_then(|it| it.canonicalize().ok()).as_deref() == Some(folder)
        })?;
        let node = metadata["resolve"]["nodes"].members().find(|node| node["id"] == own["id"])?;
        let others = node["deps"]
            .members()
            .filter_map(|it| Some((Some(&it["name"]), packages().find(|other| other["id"] == it["pkg"])?)));
        let crates = others.chain([(None, own)]).filter_map(|(name, package)| {
            let is_library = |kind: &JsonValue| kind == "lib" || kind == "rlib" || kind == "dylib";
            let target = package["targets"].members().find(|it| it["kind"].members().any(is_library))?;
            Some((name.unwrap_or(&target["name"]).as_str()?, path(&target["src_path"]).parent()?.to_owned()))
        });
        Some(crates.collect())
    };
    let known = crates_of(user).unwrap_or_default();
    let Some(folder) = known.get(name).cloned() else {
        let diagnostic = error!("no crate named `{name}` is among the dependencies");
        let suggestion = Problems::default().closest(name, known.keys().copied());
        return Err(diagnostic
            .did_you_mean(suggestion)
            .help(format!("add it to {}", user.join("Cargo.toml").display())));
    };
    let is_direct = crates_of(package).is_some_and(|own| own.get(name) == Some(&folder));
    let manifests = [package.join("Cargo.toml"), path(&metadata["workspace_root"]).join("Cargo.lock")];
    Ok(Dependency { folder, is_direct, manifests })
}
