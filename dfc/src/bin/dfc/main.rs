//! The `dfc` command.

mod arguments;
mod json;

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use dfc::{Diagnostics, Error, Output};

use self::arguments::{Arguments, Command};

fn main() -> ExitCode {
    match run(&Arguments::parse().command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Error::Flow(diagnostics)) => {
            show(&diagnostics);
            ExitCode::from(1)
        }
        Err(error) => {
            anstream::eprintln!("{error}");
            ExitCode::from(2)
        }
    }
}

fn run(command: &Command) -> Result<(), Error> {
    let (compiler, path) = (command.flow().compiler(), &command.flow().path);
    let source = command.flow().read()?;
    match command {
        Command::Check { .. } => compiler.check(&source).map(warned),
        Command::Build { output, .. } => {
            let rust = warned(compiler.to_rust(&source)?);
            match output {
                Some(output) if output == Path::new("-") => print(&rust),
                Some(output) => dfc::write_generated(output, &rust),
                None => dfc::write_generated(beside(path)?, &rust),
            }
        }
        Command::Explain { json, .. } => {
            let explanation = warned(compiler.explain(&source)?);
            print(&if *json { format!("{:#}\n", json::explanation(&explanation)) } else { explanation.to_string() })
        }
        Command::Stubs { module, .. } => {
            let module = module.clone().unwrap_or_else(|| module_name(path));
            print(&warned(compiler.stubs(&source, &module)?))
        }
    }
}

/// Where a flow's Rust goes by default.
fn beside(flow: &Path) -> Result<PathBuf, Error> {
    let output = flow.with_extension("rs");
    let mut namesakes = ["df", "flux"].into_iter().map(|extension| flow.with_extension(extension));
    let differs =
        |other: &PathBuf| other.canonicalize().is_ok_and(|other| flow.canonicalize().is_ok_and(|own| own != other));
    match namesakes.find(differs) {
        None => Ok(output),
        Some(other) => Err(Error::Call(format!(
            "{} and {} would both be built to {}: choose a file with -o",
            flow.display(),
            other.display(),
            output.display()
        ))),
    }
}

fn module_name(flow: &Path) -> String {
    let name = flow.file_stem().unwrap_or_default().to_string_lossy().replace(|c: char| !c.is_alphanumeric(), "_");
    [name.clone(), format!("r#{name}")]
        .into_iter()
        .find(|name| syn::parse_str::<syn::Ident>(name).is_ok())
        .unwrap_or_else(|| "flow".to_owned())
}

fn warned<T>(output: Output<T>) -> T {
    show(&output.warnings);
    output.value
}

fn show(diagnostics: &Diagnostics) {
    if !diagnostics.is_empty() {
        // anstream takes the colours out again unless a terminal wants them.
        anstream::eprintln!("{}", diagnostics.coloured());
    }
}

fn print(text: &str) -> Result<(), Error> {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::Call(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}
