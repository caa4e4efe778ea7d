//! The `dfc` command.

mod arguments;
mod format;
mod graph;
mod json;
mod new;
mod origin;

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use dfc::{Diagnostics, Error, Output};

use self::arguments::{Arguments, Command, MessageFormat};
use self::origin::Origin;

fn main() -> ExitCode {
    let command = Arguments::parse().command;
    let messages = match command {
        Command::Build { message_format, .. } | Command::Check { message_format, .. } => message_format,
        _ => MessageFormat::Human,
    };
    run(&command, messages).unwrap_or_else(|error| report(&error, messages)).into()
}

/// Gives the exit status.
fn run(command: &Command, messages: MessageFormat) -> Result<u8, Error> {
    match command {
        Command::Check { flow, .. } => warned(flow.compiler().check(&flow.read()?)?, messages),
        Command::Build { flow, output, .. } => {
            let prints = output.as_deref() == Some(Path::new("-"));
            if prints && messages == MessageFormat::Json {
                return Err(Error::Call(
                    "the code and the messages would both go to standard output: name a file with -o".to_owned(),
                ));
            }
            let rust = warned(flow.compiler().to_rust(&flow.read()?)?, messages);
            match output {
                _ if prints => print(&rust)?,
                Some(output) => dfc::write_generated(output, &rust)?,
                None => dfc::write_generated(beside(&flow.path)?, &rust)?,
            }
        }
        Command::Explain { flow, json } => {
            let explanation = warned(flow.compiler().explain(&flow.read()?)?, messages);
            print(&if *json { format!("{:#}\n", json::explanation(&explanation)) } else { explanation.to_string() })?;
        }
        Command::Stubs { flow, module } => {
            let module = module.clone().unwrap_or_else(|| module_name(&flow.path));
            print(&warned(flow.compiler().stubs(&flow.read()?, &module)?, messages))?;
        }
        Command::Graph { flow, output, format, profile } => {
            return graph::run(flow, output.as_deref(), *format, profile.as_deref());
        }
        Command::Dump { flow } => print(&dfc::tools::dump(&flow.compiler(), &flow.read()?)?)?,
        Command::Fmt { paths, check } => return Ok(format::run(paths, *check)),
        Command::Job { folder } => print(&dfc_runtime::internal::list_jobs(folder).map_err(Error::Call)?)?,
        Command::New { name, git, path } => new::run(name, &Origin::new(git.as_deref(), path.as_deref())?)?,
        Command::Lsp { .. } => return dfc::tools::serve().map(|has_shut_down| u8::from(!has_shut_down)),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Arguments::command(), "dfc", &mut script);
            print(&String::from_utf8_lossy(&script))?;
        }
    }
    Ok(0)
}

/// Gives the exit status.
fn report(error: &Error, messages: MessageFormat) -> u8 {
    match (error, messages) {
        (Error::Flow(diagnostics), _) => show(diagnostics, messages),
        (Error::Call(text), MessageFormat::Json) => drop(print(&format!("{}\n", json::wrong_call(text)))),
        _ => tell(error),
    }
    if matches!(error, Error::Flow(_)) { 1 } else { 2 }
}

/// Where a flow's Rust goes by default.
fn beside(flow: &Path) -> Result<PathBuf, Error> {
    let output = flow.with_extension("rs");
    let mut namesakes = ["df", "flux"].into_iter().map(|extension| flow.with_extension(extension));
    let differs =
        |other: &PathBuf| other.canonicalize().is_ok_and(|other| flow.canonicalize().is_ok_and(|own| own != other));
    let Some(other) = namesakes.find(differs) else { return Ok(output) };
    let [flow, other, output] = [flow, &other, &output].map(Path::display);
    Err(Error::Call(format!("{flow} and {other} would both be built to {output}: choose a file with -o")))
}

fn module_name(flow: &Path) -> String {
    let name = flow.file_stem().unwrap_or_default().to_string_lossy().replace(|c: char| !c.is_alphanumeric(), "_");
    let mut spellings = [name.clone(), format!("r#{name}")].into_iter();
    spellings.find(|name| syn::parse_str::<syn::Ident>(name).is_ok()).unwrap_or_else(|| "flow".to_owned())
}

fn warned<T>(output: Output<T>, messages: MessageFormat) -> T {
    show(&output.warnings, messages);
    output.value
}

fn show(diagnostics: &Diagnostics, messages: MessageFormat) {
    if messages == MessageFormat::Json {
        diagnostics.messages().for_each(|message| drop(print(&format!("{}\n", json::message(&message)))));
    } else if !diagnostics.is_empty() {
        tell(diagnostics.coloured());
    }
}

/// Writes a line to standard error, in colour only if a terminal wants that. There is nowhere to report a failure.
fn tell(message: impl Display) {
    _ = writeln!(anstream::stderr(), "{message}");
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
