use std::error::Error;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

/// Prints the error that ended `program`, if there is one, and gives the exit status.
///
/// A closed pipe is no error: it means that the reader, such as `head`, has all that it wants.
#[must_use]
pub fn exit_code(program: &str, outcome: Result<(), Box<dyn Error>>) -> ExitCode {
    match outcome {
        Err(error) if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != ErrorKind::BrokenPipe) => {
            // Standard error may be closed too, and `eprintln!` would then panic.
            _ = writeln!(io::stderr(), "{program}: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}
