//! Does what a page says, in a crate outside the workspace. docs/internals/tests.md says how the blocks of a page are read.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::page::{Block, Page};
use crate::workspace;

/// It reads its options from a file, since linking it again for each example would double the test's time.
const BUILD_SCRIPT: &str = r#"fn main() -> Result<(), dfc::Error> {
    println!("cargo::rerun-if-changed=options");
    let mut build = dfc::Build::new();
    for option in std::fs::read_to_string("options").unwrap().split_whitespace() {
        match option {
            "checkpoints" => build.checkpoints(),
            "cluster" => build.cluster(),
            "instrument" => build.instrument(),
            "no_alloc" => build.no_alloc(),
            "threads" => build.threads(),
            other => panic!("no option is named {other}"),
        };
    }
    build.deny_warnings().compile("src/flow.df")
}"#;

pub struct Crate {
    root: PathBuf,
    manifest: String,
}

impl Crate {
    pub fn new() -> Self {
        let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("manual");
        let dependencies = fs::read_to_string(workspace().join("tests/dependencies.toml")).unwrap();
        // This is the profile of the other tests' crates, so the dependencies are built once.
        let manifest = format!(
            "[package]\nname = 'manual'\nedition = '2024'\n[workspace]\n[lints.rust]\nwarnings = 'deny'
            [profile.dev]\ndebug = false\nincremental = false\n{}",
            dependencies.replace("{root}", workspace().to_str().unwrap())
        );
        let this = Self { root, manifest };
        this.write("Cargo.lock", &fs::read_to_string(workspace().join("Cargo.lock")).unwrap());
        this
    }

    /// Removes all that a page has left.
    pub fn clear(&self) {
        for path in fs::read_dir(&self.root).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                fs::remove_dir_all(path).unwrap();
            } else if !["Cargo.lock", "Cargo.toml", "build.rs"].iter().any(|kept| path.ends_with(kept)) {
                fs::remove_file(path).unwrap();
            }
        }
        self.write("Cargo.toml", &self.manifest);
        self.set_options("");
    }

    /// Writes the files of a page and runs its commands. It says how many commands it ran.
    pub fn follow(&self, page: &Page, faults: &mut Vec<String>) -> usize {
        let (mut commands, mut not_run) = (0, None);
        let mut fault = |block: &Block, what: &str| faults.push(format!("{}:{}: {what}", page.name, block.line));
        for block in &page.blocks {
            match (block.language(), block.options().find_map(|it| it.strip_prefix("file="))) {
                (_, Some("Cargo.toml")) => {
                    let more = block.text.strip_prefix("[dependencies]\n").expect("a list of dependencies");
                    self.write("Cargo.toml", &format!("{}{more}", self.manifest));
                }
                (_, Some(file)) => self.write(file, &block.text),
                ("df", _) => {
                    if let Some(earlier) = not_run.filter(|it: &&Block| !it.info.contains("file=")) {
                        fault(earlier, "no command runs this");
                    }
                    self.write_flow(block);
                }
                ("rust", _) => self.write_main(&block.text),
                ("console", _) => {
                    not_run = None;
                    for (command, expected) in Self::commands(&block.text) {
                        let printed = self.run(command);
                        if !matches(expected, &printed) {
                            fault(block, &format!("`{command}` prints\n{printed}"));
                        }
                        commands += 1;
                    }
                }
                _ => {}
            }
            if ["df", "rust"].contains(&block.language()) {
                not_run = Some(block);
            }
        }
        not_run.inspect(|block| fault(block, "no command runs this"));
        commands
    }

    /// Each command of a console block, and what the page says that it prints.
    fn commands(text: &str) -> impl Iterator<Item = (&str, &str)> {
        let steps = text.strip_prefix("$ ").expect("a console block begins with a command").split("\n$ ");
        steps.map(|step| step.split_once('\n').unwrap_or((step, "")))
    }

    fn set_options(&self, options: &str) {
        self.write("build.rs", BUILD_SCRIPT);
        self.write("options", options);
    }

    fn write_flow(&self, block: &Block) {
        self.set_options(&block.options().collect::<Vec<_>>().join(" "));
        self.write("src/flow.df", &block.text);
        self.write_main("Flow::new((), State {}).run()?;");
    }

    fn write_main(&self, rust: &str) {
        if rust.contains("include_flow!") {
            return self.write("src/main.rs", rust);
        }
        let head = "mod flow { dfc_runtime::include_flow!(\"flow\"); }\nuse flow::*;";
        let main = if rust.contains(".await") { "#[tokio::main(flavor = \"current_thread\")] async fn" } else { "fn" };
        let whole = if rust.contains("fn main(") {
            format!("{head}\n{rust}")
        } else {
            format!("{head}\n{main} main() -> Result<(), dfc_runtime::Error> {{\n{rust}\nOk(()) }}")
        };
        self.write("src/main.rs", &whole);
    }

    /// A file that stays the same is left alone, so that Cargo does not build it again.
    fn write(&self, file: &str, text: &str) {
        let path = self.root.join(file);
        if fs::read_to_string(&path).ok().as_deref() != Some(text) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
    }

    /// Gives all that a command prints, and its status if it fails.
    fn run(&self, command: &str) -> String {
        let tools = [env!("CARGO_BIN_EXE_dfc"), env!("CARGO")].map(|it| Path::new(it).parent().unwrap().display());
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("exec 2>&1\n{command}")]).current_dir(&self.root).stdin(Stdio::null());
        shell.env("PATH", format!("{}:{}:{}", tools[0], tools[1], std::env::var("PATH").unwrap()));
        shell.env("CARGO_TARGET_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/target"));
        shell.envs([("CARGO_NET_OFFLINE", "true"), ("CARGO_TERM_QUIET", "true"), ("CARGO_TERM_COLOR", "never")]);
        let output = shell.env("NO_COLOR", "1").env("RUST_BACKTRACE", "0").output().unwrap();
        let status = if output.status.success() { String::new() } else { format!("[{}]", output.status) };
        format!("{}{status}", String::from_utf8_lossy(&output.stdout))
    }
}

/// In `expected`, `…` stands for any text.
fn matches(expected: &str, printed: &str) -> bool {
    let (mut parts, printed) = (expected.trim_end().split('…'), printed.trim_end());
    let rest = printed.strip_prefix(parts.next().unwrap());
    match parts.next_back() {
        None => rest == Some(""),
        Some(last) => {
            let rest = rest.and_then(|rest| parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)));
            rest.is_some_and(|rest| rest.ends_with(last))
        }
    }
}
