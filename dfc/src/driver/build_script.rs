//! Compiles flows from a `build.rs`.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::rerun::{watch, watch_missing};
use super::{Compiler, write_generated};
use crate::diagnostic::Error;
use crate::prelude::*;
use crate::syntax::Loader;

/// What each output of this build script was made from, so that no flow replaces another's.
static OUTPUTS: Mutex<BTreeMap<PathBuf, (PathBuf, String)>> = Mutex::new(BTreeMap::new());

/// A builder that compiles flow files from a Cargo build script, for use with `dfc_runtime::include_flow!`.
///
/// ```no_run
/// // build.rs
/// fn main() -> Result<(), dfc::Error> {
///     dfc::Build::new().compile("src/weblog.df")
/// }
/// ```
///
/// Cargo displays the flow's warnings. It reruns the script when one of the flow's files changes, or when a new file
/// appears that would be included instead of one of them.
#[derive(Clone, Debug, Default)]
pub struct Build {
    loader: Loader,
    compiler: Compiler,
    name: Option<String>,
    out_dir: Option<PathBuf>,
}

impl Build {
    /// Creates a builder with the default options.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Overrides the value of the flow's constant `name`.
    pub fn define(&mut self, name: &str, value: u64) -> &mut Self {
        self.compiler.define(name, value);
        self
    }

    /// Adds a folder to search for included files that are not next to the file that includes them.
    pub fn include(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.loader.include(folder);
        self
    }

    /// Adds a plugin file to the flow, as [`Loader::plugin`] does.
    pub fn plugin(&mut self, file: impl AsRef<Path>) -> &mut Self {
        self.loader.plugin(file);
        self
    }

    /// Treats every warning as an error.
    pub fn deny_warnings(&mut self) -> &mut Self {
        self.compiler.deny_warnings();
        self
    }

    /// Sets the strategy for ordering the firings of nodes.
    pub fn schedule(&mut self, schedule: crate::Schedule) -> &mut Self {
        self.compiler.schedule(schedule);
        self
    }

    /// Rejects a flow that would need heap allocation.
    pub fn no_alloc(&mut self) -> &mut Self {
        self.compiler.no_alloc();
        self
    }

    /// Also generates `Flow::run_threads`, which needs the `threads` feature of `dfc-runtime`.
    pub fn threads(&mut self) -> &mut Self {
        self.compiler.threads();
        self
    }

    /// Also generates `Flow::run_cluster`, which needs the `cluster` feature of `dfc-runtime`.
    pub fn cluster(&mut self) -> &mut Self {
        self.compiler.cluster();
        self
    }

    /// Adds checkpoints and `Flow::set_job` to the flow, which need the `persist` feature of `dfc-runtime`.
    pub fn checkpoints(&mut self) -> &mut Self {
        self.compiler.checkpoints();
        self
    }

    /// Adds profiling, tracing and taps to the flow, which need the `instrument` feature of `dfc-runtime`.
    pub fn instrument(&mut self) -> &mut Self {
        self.compiler.instrument();
        self
    }

    /// Sets the name to pass to `include_flow!`. The default is the flow file's name without its extension.
    pub fn name(&mut self, name: &str) -> &mut Self {
        self.name = Some(name.to_owned());
        self
    }

    /// Writes the generated code to `folder` instead of Cargo's `OUT_DIR`.
    pub fn out_dir(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.out_dir = Some(folder.as_ref().to_owned());
        self
    }

    /// Compiles one flow file, and writes the generated Rust to the output folder.
    ///
    /// # Errors
    ///
    /// Fails if the flow has errors, if a file cannot be read or written, or if this build script has already compiled
    /// a different flow under the same name.
    pub fn compile(&self, flow: impl AsRef<Path>) -> Result<(), Error> {
        let flow = flow.as_ref();
        let shown = watch(flow)?;
        let result = self.write(flow);
        if result.is_err() && std::env::var_os("OUT_DIR").is_some() {
            // This fails the build even if the script ignores the result, so that an older output is never used.
            println!("cargo::error={shown} did not compile");
        }
        result
    }

    /// The loader, with what Cargo tells a build script: its package, and the libraries that announce their folders.
    fn in_this_package(&self) -> Loader {
        let mut loader = self.loader.clone();
        loader.package =
            std::env::var_os("CARGO_MANIFEST_DIR").and_then(|folder| Path::new(&folder).canonicalize().ok());
        for (variable, folder) in std::env::vars_os() {
            let name = variable.to_str().and_then(|it| it.strip_prefix("DEP_")?.strip_suffix("_DFC_FLOWS"));
            name.into_iter().for_each(|name| _ = loader.library(&name.to_lowercase(), &folder));
        }
        loader
    }

    fn write(&self, flow: &Path) -> Result<(), Error> {
        let source = self.in_this_package().read(flow)?;
        source
            .paths()
            .skip(1)
            .chain(source.manifests.iter().map(PathBuf::as_path))
            .try_for_each(|path| watch(path).map(drop))?;
        watch_missing(source.missing_paths())?;
        let output = self.compiler.to_rust(&source)?;
        for line in output.warnings.to_string().lines() {
            println!("cargo::warning={}", line.strip_prefix("warning: ").unwrap_or(line));
        }
        let folder = self.out_dir.clone().or_else(|| std::env::var_os("OUT_DIR").map(PathBuf::from));
        let folder = folder
            .ok_or_else(|| Error::call("OUT_DIR is not set: call `Build` from a build script, or set `out_dir`"))?;
        let name =
            self.name.clone().unwrap_or_else(|| flow.file_stem().unwrap_or_default().to_string_lossy().into_owned());
        let target = folder.join(format!("{name}.rs"));

        let mut outputs = OUTPUTS.lock().unwrap_or_else(PoisonError::into_inner);
        // Some file systems ignore case.
        let key = folder.join(name.to_lowercase());
        let (first, rust) = outputs.entry(key).or_insert_with(|| (flow.to_owned(), output.value.clone()));
        if *rust != output.value {
            let (first, second) = (first.display(), flow.display());
            let message = format!("{first} and {second} would both be `{name}`: give one another with `Build::name`");
            return Err(Error::call(message));
        }
        write_generated(target, &output.value)
    }
}
