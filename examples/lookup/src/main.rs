//! `lookup NAME...` prints every id of each name. One name splays into its ids, and a miss goes to a handler.

use std::io::{self, Write};
use std::process::ExitCode;

use dfc_runtime::{Error, Splay};

mod lookup {
    dfc_runtime::include_flow!("lookup");
}

const CATALOGUE: [(u32, &str); 5] = [(1, "apple"), (2, "pear"), (3, "apple"), (4, "plum"), (5, "apple")];

struct App;

impl lookup::Nodes for App {
    fn ask(&self, names: &mut std::vec::IntoIter<String>) -> Option<String> {
        names.next()
    }

    fn lookup(&self, name: &str, out: &mut impl Splay<u32>) -> Result<(), Error> {
        let mut ids = CATALOGUE.iter().filter(|entry| entry.1 == name).map(|entry| entry.0);
        out.push(ids.next().ok_or("not in the catalogue")?);
        out.extend(ids);
        Ok(())
    }

    fn found(&self, name: &str, id: u32) -> io::Result<()> {
        writeln!(io::stdout(), "{name}: {id}")
    }

    fn miss(&self, name: &str, error: Error) -> io::Result<()> {
        writeln!(io::stdout(), "{name}: {error}")
    }
}

fn main() -> ExitCode {
    let mut names: Vec<String> = std::env::args_os().skip(1).map(|name| name.to_string_lossy().into_owned()).collect();
    if names.is_empty() {
        names = ["apple", "quince", "plum"].map(String::from).into();
    }
    let outcome = lookup::Flow::new(App, lookup::State { names: names.into_iter() }).run();
    example_support::exit_code("lookup", outcome.map(drop).map_err(Box::from))
}
