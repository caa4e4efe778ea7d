//! One process of a job with checkpoints: `endless FOLDER run | async | threads N | cluster HOSTS INDEX THREADS`.

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use dfc_runtime::{Cluster, Job};
use dfc_std::io::{Input, Output};

mod ledger {
    dfc_runtime::include_flow!("job_ledger");
}

mod waiting {
    dfc_runtime::include_flow!("job_waiting");
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let (folder, way) = arguments.split_first().map(|(folder, way)| (Path::new(folder), way)).ok_or("no folder")?;
    let (read_input, job) =
        (Input::open(folder.join("input"))?, Job::new(folder, "books").checkpoint(Duration::from_millis(2)));
    let [sums, windows, totals] = ["sums", "windows", "totals"].map(|name| Output::create(folder.join(name)));
    let (sums_output, windows_output, totals_output, (seen, stored)) = (sums?, windows?, totals?, Default::default());
    let report = if way == ["async"] {
        let mut flow =
            waiting::Flow::new((), waiting::State { read_input, sums_output, windows_output, totals_output, seen });
        flow.set_job(job);
        tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(flow.run_async())?
    } else {
        let mut flow = ledger::Flow::new(
            (),
            ledger::State { read_input, sums_output, windows_output, totals_output, seen, stored },
        );
        flow.set_job(job);
        match way {
            ["threads", count] => flow.run_threads(count.parse::<usize>()?)?,
            ["cluster", hosts, index, threads] => {
                let cluster = Cluster::new(hosts.split(','), index.parse()?).secret("test").threads(threads.parse()?);
                flow.run_cluster(&cluster.timeout(Duration::from_secs(3)))?
            }
            _ => flow.run()?,
        }
    };
    println!("{} failures", report.total_failures());
    Ok(())
}
