//! `fileserver FOLDER [PORT]` serves a folder on 127.0.0.1 until Ctrl-C. Port 0 is any that is free.

use std::io::{self, Write};
use std::net::Ipv4Addr;
use std::path::Path;
use std::process::ExitCode;

use dfc_runtime::{Error, Stop};
use fileserver::Site;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let port = arguments.get(1).map_or(Some(8080), |port| port.to_str()?.parse().ok());
    let (Some(port), [folder] | [folder, _]) = (port, arguments.as_slice()) else {
        eprintln!("usage: fileserver FOLDER [PORT]");
        return ExitCode::from(2);
    };
    if let Err(error) = run(folder.as_ref(), port) {
        eprintln!("fileserver: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

#[tokio::main(flavor = "current_thread")]
async fn run(folder: &Path, port: u16) -> Result<(), Error> {
    let site = Site::open(folder).map_err(|error| format!("cannot open {}: {error}", folder.display()))?;
    let listener = fileserver::listen((Ipv4Addr::LOCALHOST, port).into())
        .map_err(|error| format!("cannot use port {port}: {error}"))?;
    let (stop, address) = (Stop::new(), listener.local_addr()?);
    let on_signal = stop.clone();
    // A second Ctrl-C does not wait for downloads.
    ctrlc::set_handler(move || if on_signal.is_stopped() { std::process::exit(130) } else { on_signal.stop() })?;
    // The server goes on if nobody reads these notes, where `println!` would panic.
    _ = writeln!(io::stdout(), "http://{address}/");
    let report = fileserver::serve(listener, site, &stop).await?;
    _ = writeln!(io::stdout(), "stopped; not found: {}", report.failures("Load"));
    Ok(())
}
