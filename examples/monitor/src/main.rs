//! `monitor access.log` follows the file, shows the busiest paths of the last five minutes, and raises an alarm on many
//! errors or on silence. With no file it reads standard input to its end. With `--job FOLDER`, it goes on where it was
//! after Ctrl-C or a kill.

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
use dfc_runtime::{Clock, Job, Stop, Watch};
use dfc_std::io::Input;
use example_support::exit_code;
use weblog::NotALog;

const ROWS: usize = 15;
const CHECKPOINT: Duration = Duration::from_secs(1);
const REFRESH: Duration = Duration::from_millis(200);

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let (input, folder) = match arguments.as_slice() {
        [] => (Ok(Input::stdin()), None),
        [path] if !path.as_encoded_bytes().starts_with(b"-") => (Input::follow(path), None),
        [flag, folder, path] | [path, flag, folder] if flag == "--job" => (Input::follow(path), Some(folder)),
        _ => {
            eprintln!("usage: monitor [LOG [--job FOLDER]]");
            return ExitCode::from(2);
        }
    };
    let job = folder.map(|folder| Job::new(folder, "monitor").checkpoint(CHECKPOINT));
    exit_code("monitor", input.map_err(Into::into).and_then(|input| run(input, job)))
}

fn new_flow(read_input: Input) -> (flow::Flow<()>, Receiver<String>) {
    let (alarms, raised) = mpsc::channel();
    let state = flow::State { read_input, clock: Clock::system(), alarms };
    (flow::Flow::new((), state), raised)
}

fn run(input: Input, job: Option<Job>) -> Result<(), Box<dyn Error>> {
    let ((mut flow, alarms), terminal) = (new_flow(input), Term::buffered_stdout());
    let stop = Stop::new();
    flow.set_stop(stop.clone());
    ctrlc::set_handler(move || stop.stop())?;
    if let Some(job) = job {
        flow.set_job(job);
    }
    let watch = terminal.is_term().then(|| flow.watch_paths());
    let painter = thread::spawn(move || match watch {
        Some(paths) => redraw(&terminal, &paths, &alarms),
        None => alarms.iter().try_for_each(|alarm| writeln!(io::stdout(), "alarm: {alarm}")),
    });
    let (report, paths) = (flow.run(), flow.read_paths().to_vec());
    let (bad, fault) = (*flow.state_bad(), *flow.state_fault());
    drop(flow);
    painter.join().map_err(|_| "drawing panicked")??;

    report?;
    if let Some(first) = fault.filter(|_| paths.is_empty()) {
        return Err(NotALog(first).into());
    }
    Ok(writeln!(io::stdout(), "{}\nbad lines: {bad}", table::lines(paths, ROWS).join("\n"))?)
}

/// Draws the table over itself, below the alarms, until no more alarms can come. Then it takes the table away.
fn redraw(terminal: &Term, paths: &Watch<flow::PathsQueue>, alarms: &Receiver<String>) -> io::Result<()> {
    loop {
        // A line that wraps or scrolls away could not be drawn over.
        let (height, width) = terminal.size();
        let lines = table::lines(paths.read().to_vec(), ROWS.min(usize::from(height).saturating_sub(3)));
        for line in &lines {
            terminal.write_line(&console::truncate_str(line, usize::from(width).saturating_sub(1), "…"))?;
        }
        terminal.flush()?;
        let alarm = alarms.recv_timeout(REFRESH);
        terminal.clear_last_lines(lines.len())?;
        match alarm {
            Ok(alarm) => terminal.write_line(&format!("alarm: {alarm}"))?,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return terminal.flush(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn as_time_passes_it_raises_alarms_and_forgets_paths() {
        let mut log = tempfile::NamedTempFile::new().unwrap();
        let ((mut flow, alarms), clock) = (new_flow(Input::follow(log.path()).unwrap()), Clock::manual());
        flow.set_clock(clock.clone());
        flow.state_mut().clock = clock.clone();
        let mut wait = |seconds, lines: &str, paths: usize| {
            clock.advance(Duration::from_secs(seconds));
            log.write_all(lines.as_bytes()).unwrap();
            let hits = |flow: &flow::Flow<()>| flow.read_paths().to_vec().iter().map(|it| it.1.requests).sum::<u64>();
            flow.step().unwrap();
            while hits(&flow) < lines.lines().count() as u64 {
                flow.step().unwrap();
            }
            assert_eq!(flow.read_paths().len(), paths);
            alarms.try_iter().collect::<Vec<_>>()
        };
        let line = |path, status| format!("192.0.2.1 - - [now] \"GET {path} HTTP/1.1\" {status} 8\n");
        assert_eq!(wait(0, &(line("/a", 200) + &line("/b", 503).repeat(5)), 2), [""; 0]);
        assert_eq!(wait(10, "", 2), ["5 of 6 requests failed in 10 s"]);
        assert_eq!(wait(19, "", 2), [""; 0]);
        assert_eq!(wait(1, "", 2), ["no request for 30 s"]);
        assert_eq!(wait(270, "", 0), [""; 0]);
    }
}
