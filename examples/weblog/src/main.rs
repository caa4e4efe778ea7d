//! `weblog [--threads N] [FILE]` sums up an access log, from standard input if there is no file.

use std::error::Error;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use weblog::{App, Lines, Summary, flow};

const USAGE: &str = "usage: weblog [--threads N] [FILE]";

#[derive(Default)]
struct Options {
    file: Option<PathBuf>,
    threads: Option<usize>,
}

fn main() -> ExitCode {
    if std::env::args_os().any(|argument| argument == "--help") {
        println!("{USAGE}");
        return ExitCode::SUCCESS;
    }
    let Some(options) = parse(std::env::args_os().skip(1)) else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    if let Err(error) = run(options) {
        eprintln!("weblog: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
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
    let lines = match file.filter(|file| file.as_os_str() != "-") {
        Some(path) => {
            Lines::new(File::open(&path).map_err(|error| format!("cannot open {}: {error}", path.display()))?)
        }
        None => Lines::new(io::stdin()),
    };
    // The count of bad lines is still right if nobody reads standard error.
    let report = |number, error| drop(writeln!(io::stderr(), "line {number}: {error}"));
    let mut flow = flow::Flow::new(App(report), flow::State::new(lines));
    match threads {
        Some(threads) => flow.run_threads(threads)?,
        None => flow.run()?,
    };
    Ok(io::stdout().write_all(Summary(flow.state()).to_string().as_bytes())?)
}
