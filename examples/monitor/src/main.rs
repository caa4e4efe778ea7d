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
use dfc_std::io::Input;
use example_support::exit_code;
use weblog::{BadLines, NotALog};

const ROWS: usize = 15;
const REFRESH: Duration = Duration::from_millis(200);

fn main() -> ExitCode {
    if std::env::args_os().len() > 1 {
        eprintln!("usage: monitor < LOG");
        return ExitCode::from(2);
    }
    exit_code("monitor", run())
}

fn run() -> Result<(), Box<dyn Error>> {
    let mut flow = flow::Flow::new((), flow::State { read_input: Input::stdin(), bad: BadLines::default() });
    let (terminal, (running, ended)) = (Term::buffered_stdout(), mpsc::channel());
    let watch = terminal.is_term().then(|| flow.watch_paths());
    let painter = watch.map(|watch| thread::spawn(move || redraw(&terminal, &watch, &ended)));
    let report = flow.run();
    drop(running);
    painter.map(thread::JoinHandle::join).transpose().map_err(|_| "drawing panicked")?.transpose()?;

    report?;
    let bad = &flow.state().bad;
    if let Some(&(_, first)) = bad.named.first().filter(|_| flow.read_paths().is_empty()) {
        return Err(NotALog(first).into());
    }
    let lines = table::lines(flow.read_paths().to_vec(), ROWS);
    Ok(writeln!(io::stdout(), "{}\nbad lines: {}", lines.join("\n"), bad.count)?)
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
