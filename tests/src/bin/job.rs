//! One process of a persisted job: `job FOLDER SIZE INDEX PORTS`.
//!
//! | Variable | Effect |
//! |---|---|
//! | `DIE_AT=PHASE,FIRING` | It aborts there |
//! | `SLOW` | Each firing takes 20 ms |
//! | `SECRET`, `TIMEOUT` | Go to the `Cluster`. The time-out is in milliseconds |
//! | `VERSION`, `INPUT` | Go to the `Job` |
//! | `NO_JOB` | It sets no job |
//! | `RUNS` | It runs a small job this often, and prints how many threads, open files and mappings Linux then lists |

use std::error::Error;
use std::time::Duration;

use dfc_runtime::{Cluster, Job};
use dfc_tests::job;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [folder, size, index, ports] = &arguments[..] else { return Err("four arguments are needed".into()) };
    let setting = |name| std::env::var(name).unwrap_or_default();
    let timeout = Duration::from_millis(setting("TIMEOUT").parse().unwrap_or(60_000));
    let cluster = Cluster::new(ports.split(','), index.parse()?).secret(setting("SECRET")).timeout(timeout);
    let job = Job::new(folder, "test").version(setting("VERSION"));
    let job = std::env::var("INPUT").into_iter().fold(job, Job::input);
    if let Ok(runs) = setting("RUNS").parse::<u32>() {
        return repeat(runs, &job, &cluster);
    }
    let (die_at, is_slow) = (setting("DIE_AT"), !setting("SLOW").is_empty());
    let mut flow = job::new(size.parse()?, move |phase, firing| {
        if !die_at.is_empty() && die_at == format!("{phase},{firing}") {
            std::process::abort();
        }
        if is_slow {
            eprintln!("firing");
            std::thread::sleep(Duration::from_millis(20));
        }
    });
    if setting("NO_JOB").is_empty() {
        flow.set_job(job);
    }
    let report = flow.run_cluster(&cluster)?;
    if cluster.shard().index == 0 {
        print!("{}", job::result(&flow, &report));
    }
    eprintln!("{:?}", flow.nodes().firings);
    Ok(())
}

fn repeat(runs: u32, job: &Job, cluster: &Cluster) -> Result<(), Box<dyn Error>> {
    for _ in 0..runs {
        let mut flow = job::new(20, |_, _| ());
        flow.set_job(job.clone());
        flow.run_cluster(cluster)?;
    }
    let mappings = std::fs::read_to_string("/proc/self/maps")?.lines().count();
    let [threads, files] =
        ["task", "fd"].map(|list| std::fs::read_dir(format!("/proc/self/{list}")).map(Iterator::count));
    eprintln!("{} {} {mappings}", threads?, files?);
    Ok(())
}
