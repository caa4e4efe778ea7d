//! `weblog [--threads N] [FILE]` sums up an access log, from standard input if there is no file.

use std::error::Error;
use std::ffi::OsString;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use dfc_std::io::Input;
use example_support::exit_code;
use weblog::{NotALog, Summary, flow};

const USAGE: &str = "usage: weblog [--threads N] [FILE]";

#[derive(Default)]
struct Options {
    file: Option<PathBuf>,
    threads: Option<usize>,
}

fn main() -> ExitCode {
    if std::env::args_os().any(|argument| argument == "--help") {
        return exit_code("weblog", writeln!(io::stdout(), "{USAGE}").map_err(Box::from));
    }
    let Some(options) = parse(std::env::args_os().skip(1)) else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    exit_code("weblog", run(options))
}

fn parse(mut arguments: impl Iterator<Item = OsString>) -> Option<Options> {
    let mut options = Options::default();
    while let Some(argument) = arguments.next() {
        if argument == "--threads" {
            options.threads = Some(arguments.next()?.to_str()?.parse().ok()?);
        } else if options.file.replace(argument.into()).is_some() {
            return None;
        }
    }
    Some(options)
}

fn run(Options { file, threads }: Options) -> Result<(), Box<dyn Error>> {
    let input = file.filter(|file| file.as_os_str() != "-").map_or_else(|| Ok(Input::stdin()), Input::open)?;
    let mut flow = flow::Flow::reading(input);
    match threads {
        Some(threads) => flow.run_threads(threads)?,
        None => flow.run()?,
    };
    let state = flow.state();
    if let Some(&(_, first)) = state.bad.named.first().filter(|_| flow.read_statuses().is_empty()) {
        return Err(NotALog(first).into());
    }
    // The summary is still wanted if nobody reads standard error.
    _ = io::stderr().write_all(state.bad.to_string().as_bytes());
    Ok(io::stdout().write_all(Summary(&flow).to_string().as_bytes())?)
}
