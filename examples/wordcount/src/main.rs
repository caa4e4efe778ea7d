//! `wordcount FILES` prints each word with its count, the most frequent first.

mod flow {
    dfc_runtime::include_flow!("wordcount");
}

use std::error::Error;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use dfc_runtime::Cluster;
use dfc_std::io::Input;

/// Counts the words of files.
///
/// A file is UTF-8, or UTF-16 with a byte order mark, and may be compressed with gzip. Its lines can have any length, but
/// at most 1 MiB can pass without a space or a line ending.
#[derive(Parser)]
struct Arguments {
    /// Every process of a cluster gets the same list
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Use this many threads, or with 0 one for each core
    #[arg(long, conflicts_with = "hosts")]
    threads: Option<usize>,
    /// Run on a cluster: NAME:PORT or a port of 127.0.0.1 for each process, with commas between
    #[arg(long, value_delimiter = ',', requires = "index")]
    hosts: Vec<String>,
    /// Which of the hosts this is, from 0. Process 0 prints the result. Other hosts than 127.0.0.1 need $WORDCOUNT_SECRET
    #[arg(long, requires = "hosts")]
    #[expect(clippy::doc_markdown, reason = "it is the text of --help")]
    index: Option<usize>,
}

fn main() -> ExitCode {
    example_support::exit_code("wordcount", run(Arguments::parse()))
}

fn run(Arguments { files, threads, hosts, index }: Arguments) -> Result<(), Box<dyn Error>> {
    let secret = std::env::var_os("WORDCOUNT_SECRET").unwrap_or_default();
    // The processes deal the files out by their place in the list, so one with another list must not join.
    let job = format!("{:?}", files.iter().map(|file| file.file_name()).collect::<Vec<_>>());
    let cluster = index.map(|index| Cluster::new(hosts, index).secret(secret.as_encoded_bytes()).job(job));
    let read_input = Input::files(files).limit(1 << 20).wrap_lines().show_progress();
    let mut flow = flow::Flow::new((), flow::State { read_input, totals: Vec::new() });
    let report = match (cluster, threads) {
        (Some(cluster), _) => flow.run_cluster(&cluster),
        (None, Some(threads)) => flow.run_threads(threads),
        (None, None) => flow.run(),
    }?;

    let mut totals = flow.into_state().totals;
    totals.sort_unstable_by(|one, other| other.1.cmp(&one.1).then_with(|| one.0.cmp(&other.0)));
    let mut output = BufWriter::new(io::stdout().lock());
    totals.iter().try_for_each(|(word, count)| writeln!(output, "{count}\t{word}"))?;
    output.flush()?;
    match report.failures("Decode") {
        0 => Ok(()),
        lines => Err(format!("lines that are not UTF-8 were left out: {lines}").into()),
    }
}
