//! `dfc fmt`.

use std::path::{Path, PathBuf};

use dfc::{Error, tools};

use crate::arguments::MessageFormat;
use crate::{print, report};

/// One faulty file does not keep the others from being formatted. Gives the worst exit status.
pub fn run(paths: &[PathBuf], only_checks: bool) -> u8 {
    let files = paths
        .iter()
        .flat_map(|path| if path.is_dir() { tools::flows_in(path, &["df"]).collect() } else { vec![path.clone()] });
    let status = |file: PathBuf| {
        let was_formatted =
            if file == Path::new("-") { standard_input(only_checks) } else { tools::format_file(&file, !only_checks) };
        let outcome = was_formatted.and_then(|was_formatted| {
            if only_checks && !was_formatted { print(&format!("{}\n", file.display())).map(|()| 1) } else { Ok(0) }
        });
        outcome.unwrap_or_else(|error| report(&error, MessageFormat::Human))
    };
    files.map(status).max().unwrap_or(0)
}

fn standard_input(only_checks: bool) -> Result<bool, Error> {
    let text = std::io::read_to_string(std::io::stdin())
        .map_err(|error| Error::Call(format!("cannot read standard input: {error}")))?;
    let formatted = tools::format("standard input", &text)?;
    if !only_checks {
        print(&formatted)?;
    }
    Ok(formatted == text)
}
