//! One process of a persisted job: `job FOLDER SIZE INDEX PORTS`. With `DIE_AT=PHASE,FIRING` it aborts there.

use std::error::Error;
use std::time::Duration;

use dfc_runtime::{Cluster, Job};
use dfc_tests::job;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [folder, size, index, ports] = &arguments[..] else { return Err("four arguments are needed".into()) };
    let setting = |name| std::env::var(name).unwrap_or_default();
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
    flow.set_job(Job::new(folder, "test"));
    let timeout = Duration::from_millis(setting("TIMEOUT").parse().unwrap_or(60_000));
    let cluster = Cluster::new(ports.split(','), index.parse()?).secret(setting("SECRET")).timeout(timeout);
    let report = flow.run_cluster(&cluster)?;
    if cluster.shard().index == 0 {
        print!("{}", job::result(&flow, &report));
    }
    eprintln!("{:?}", flow.nodes().firings);
    Ok(())
}
