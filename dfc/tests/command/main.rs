//! The `dfc` command, run in an empty folder.

mod abilities;
mod compile;
mod dump;
mod format;
mod graph;
mod job;
mod lsp;
mod lsp_protocol;
#[cfg(unix)]
mod manual;
mod new;
mod parts;
mod time;

use std::fs;
use std::path::Path;
use std::process::Command;

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

struct Folder(tempfile::TempDir);

impl Folder {
    fn with_flow(text: impl AsRef<[u8]>) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("flow.df", text);
        folder
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.0.path().join(name).parent().unwrap()).unwrap();
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// Makes a symbolic link, and gives its path.
    #[cfg(unix)]
    fn link(&self, target: &str, name: &str) -> std::path::PathBuf {
        let link = self.0.path().join(name);
        std::os::unix::fs::symlink(target, &link).unwrap();
        link
    }

    fn uri(&self, name: &str) -> String {
        url::Url::from_file_path(self.0.path().join(name)).unwrap().into()
    }

    fn files(&self) -> usize {
        fs::read_dir(&self.0).unwrap().count()
    }

    /// Checks the exit status, and gives standard output and standard error.
    #[track_caller]
    fn dfc(&self, arguments: &str, status: i32) -> (String, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dfc"));
        let output =
            command.args(arguments.split_whitespace()).current_dir(&self.0).env("NO_COLOR", "1").output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(status), "dfc {arguments}: {stderr}");
        (stdout, stderr)
    }
}
