//! `weblog [FILE]` sums up an access log, from standard input if there is no file.

use std::error::Error;
use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use weblog::{App, Lines, Summary, flow};

const USAGE: &str = "usage: weblog [FILE]";

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1).map(PathBuf::from);
    let (file, None) = (arguments.next(), arguments.next()) else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    if file.as_ref().is_some_and(|file| file.as_os_str() == "--help") {
        println!("{USAGE}");
    } else if let Err(error) = run(file.filter(|file| file.as_os_str() != "-")) {
        eprintln!("weblog: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn run(file: Option<PathBuf>) -> Result<(), Box<dyn Error>> {
    let lines = match file {
        Some(path) => {
            Lines::new(File::open(&path).map_err(|error| format!("cannot open {}: {error}", path.display()))?)
        }
        None => Lines::new(io::stdin()),
    };
    // The count of bad lines is still right if nobody reads standard error.
    let report = |number, error| drop(writeln!(io::stderr(), "line {number}: {error}"));
    let mut flow = flow::Flow::new(App(report), flow::State::new(lines));
    flow.run()?;
    Ok(io::stdout().write_all(Summary(flow.state()).to_string().as_bytes())?)
}
