//! `weblog [--threads N] [FILE]` sums up an access log, from standard input if there is no file.

use std::error::Error;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;

use example_support::exit_code;
use weblog::{App, Lines, NotALog, ParseError, Summary, flow};

const USAGE: &str = "usage: weblog [--threads N] [FILE]";

/// How many bad lines are named. The summary counts them all.
const MOST_NAMED: usize = 10_000;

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
    let lines = match file.filter(|file| file.as_os_str() != "-") {
        Some(path) => File::open(&path)
            .and_then(Lines::decoded)
            .map_err(|error| format!("cannot open {}: {error}", path.display()))?,
        None => Lines::decoded(io::stdin())?,
    };
    // Bad lines are named only at the end, since an input that is no log at all should get one message.
    let bad_lines = Mutex::new(Vec::new());
    let note = |number, error| {
        let mut bad_lines = bad_lines.lock().expect("nothing panics under the lock");
        if bad_lines.len() < MOST_NAMED {
            bad_lines.push((number, error));
        }
    };
    let mut flow = flow::Flow::new(App(note), flow::State::new(lines));
    match threads {
        Some(threads) => flow.run_threads(threads)?,
        None => flow.run()?,
    };
    let (state, bad_lines) = (flow.into_state(), bad_lines.into_inner()?);
    if let Some(&(_, first)) = bad_lines.first().filter(|_| state.totals.statuses.is_empty()) {
        return Err(NotALog(first).into());
    }
    // The summary is still wanted if nobody reads standard error.
    _ = name_bad_lines(&bad_lines, state.rejected);
    Ok(io::stdout().write_all(Summary(&state).to_string().as_bytes())?)
}

fn name_bad_lines(named: &[(u64, ParseError)], count: u64) -> io::Result<()> {
    let mut output = io::BufWriter::new(io::stderr());
    named.iter().try_for_each(|(number, error)| writeln!(output, "line {number}: {error}"))?;
    if count > named.len() as u64 {
        writeln!(output, "and {} more bad lines", count - named.len() as u64)?;
    }
    output.flush()
}
