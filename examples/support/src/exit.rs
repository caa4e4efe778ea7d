use std::error::Error;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use dfc_runtime::RunError;

/// Prints the error that ended `program`, if there is one, and gives the exit status.
///
/// A closed pipe is no error: it means that the reader, such as `head`, has all that it wants.
#[must_use]
pub fn exit_code(program: &str, outcome: Result<(), Box<dyn Error>>) -> ExitCode {
    match outcome {
        Err(error) if !is_closed_pipe(&*error) => {
            // Standard error may be closed too, and `eprintln!` would then panic.
            _ = writeln!(io::stderr(), "{program}: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// Whether a write to a closed pipe has failed, in `main` or in a node. No node is to blame for a cluster's lost connection.
fn is_closed_pipe(error: &(dyn Error + 'static)) -> bool {
    let cause = match error.downcast_ref::<RunError>() {
        Some(run) if !run.node().is_empty() => run.first_error().and_then(|first| first.downcast_ref::<io::Error>()),
        _ => error.downcast_ref(),
    };
    cause.is_some_and(|cause| cause.kind() == ErrorKind::BrokenPipe)
}
