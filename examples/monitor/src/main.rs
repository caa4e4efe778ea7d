//! `tail -f access.log | monitor` shows the busiest paths as requests arrive.

mod table;

mod flow {
    dfc_runtime::include_flow!("monitor");
}

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use console::Term;
use dfc_runtime::Watch;
use example_support::exit_code;
use weblog::{Hit, Lines, NotALog, ParseError};

const ROWS: usize = 15;
const REFRESH: Duration = Duration::from_millis(200);

struct App;

impl flow::Nodes for App {
    fn read<'a>(&'a self, lines: &'a mut Lines) -> io::Result<Option<&'a [u8]>> {
        Ok(lines.read()?.map(|(_, line)| line))
    }

    fn parse<'a>(&'a self, line: &'a [u8]) -> Result<Hit<'a>, ParseError> {
        Hit::parse(line)
    }

    fn reject(&self, error: ParseError, first_fault: &mut Option<ParseError>) {
        first_fault.get_or_insert(error);
    }
}

fn main() -> ExitCode {
    if std::env::args_os().len() > 1 {
        eprintln!("usage: monitor < LOG");
        return ExitCode::from(2);
    }
    exit_code("monitor", run())
}

fn run() -> Result<(), Box<dyn Error>> {
    let mut flow = flow::Flow::new(App, flow::State { lines: Lines::decoded(io::stdin())?, first_fault: None });
    let (terminal, (running, ended)) = (Term::buffered_stdout(), mpsc::channel());
    let watch = terminal.is_term().then(|| flow.watch_paths());
    let painter = watch.map(|watch| thread::spawn(move || redraw(&terminal, &watch, &ended)));
    let report = flow.run();
    drop(running);
    painter.map(thread::JoinHandle::join).transpose().map_err(|_| "drawing panicked")?.transpose()?;

    let bad_lines = report?.failures("Parse");
    if let Some(first) = flow.state().first_fault.filter(|_| flow.read_paths().is_empty()) {
        return Err(NotALog(first).into());
    }
    let lines = table::lines(flow.read_paths().to_vec(), ROWS);
    Ok(writeln!(io::stdout(), "{}\nbad lines: {bad_lines}", lines.join("\n"))?)
}

/// Draws the table over itself until `ended` is closed, and then takes it away.
fn redraw(terminal: &Term, paths: &Watch<flow::PathsQueue>, ended: &Receiver<()>) -> io::Result<()> {
    loop {
        // A line that wraps or scrolls away could not be drawn over.
        let (height, width) = terminal.size();
        let lines = table::lines(paths.read().to_vec(), ROWS.min(usize::from(height).saturating_sub(3)));
        for line in &lines {
            terminal.write_line(&console::truncate_str(line, usize::from(width).saturating_sub(1), "…"))?;
        }
        terminal.flush()?;
        let has_ended = ended.recv_timeout(REFRESH) != Err(RecvTimeoutError::Timeout);
        terminal.clear_last_lines(lines.len())?;
        if has_ended {
            return terminal.flush();
        }
    }
}
