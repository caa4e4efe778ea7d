//! `crawler URL DATABASE [REQUESTS_PER_SECOND]` stores each page that can be reached from `URL` within its site.

mod flow {
    dfc_runtime::include_flow!("crawler");
}

use std::collections::HashSet;
use std::error::Error;
use std::process::ExitCode;

use crawler::{Job, Tally};
use dfc_runtime::Stop;

fn main() -> ExitCode {
    example_support::exit_code("crawler", Job::from_arguments(std::env::args_os().skip(1)).and_then(crawl))
}

#[tokio::main(flavor = "current_thread")]
async fn crawl(Job { site, store, rate }: Job) -> Result<(), Box<dyn Error>> {
    let mut flow = flow::Flow::new((), flow::State { site, store, seen: HashSet::new(), tally: Tally::default() });
    let stop = Stop::new();
    flow.set_stop(stop.clone());
    flow.set_fetch_rate(rate);
    ctrlc::set_handler(move || stop.stop())?;
    flow.run_async().await?;
    flow.into_state().tally.conclude()
}
