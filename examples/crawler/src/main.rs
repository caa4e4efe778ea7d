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
    let stop = Stop::new();
    let (job, on_signal) = (Job::from_arguments(std::env::args_os().skip(1)), stop.clone());
    _ = ctrlc::set_handler(move || on_signal.stop());
    example_support::exit_code("crawler", job.and_then(|job| crawl(job, stop)))
}

#[tokio::main(flavor = "current_thread")]
pub(crate) async fn crawl(Job { site, store, rate }: Job, stop: Stop) -> Result<(), Box<dyn Error>> {
    let mut flow = flow::Flow::new((), flow::State { site, store, seen: HashSet::new(), tally: Tally::default() });
    flow.set_stop(stop);
    flow.set_fetch_rate(rate);
    flow.run_async().await?;
    flow.into_state().tally.conclude()
}
