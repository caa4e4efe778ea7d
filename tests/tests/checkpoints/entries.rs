//! Which sources and `initial` nodes fire again after a restart.

use std::sync::Arc;
use std::time::Duration;

use dfc_runtime::internal::list_jobs;
use dfc_runtime::{Job, Stop};
use tokio::sync::Semaphore;
use tokio::time::sleep;

mod flow {
    dfc_runtime::include_flow!("job_entries");
}

mod pager {
    dfc_runtime::include_flow!("job_pager");
}

#[test]
fn a_source_that_has_ended_stays_ended_and_transient_states_are_filled_again() {
    let folder = tempfile::tempdir().unwrap();
    let sums = [(); 2].map(|()| {
        let stop = Stop::new();
        let mut flow = flow::Flow::new((), flow::State { stop: stop.clone() });
        flow.set_stop(stop);
        flow.set_job(Job::new(folder.path(), "entries"));
        flow.run().unwrap();
        *flow.state_sum()
    });
    assert_eq!(sums, [4010, 4016]);
}

#[tokio::test]
async fn an_async_source_is_saved_between_its_firings_and_never_within_one() {
    let (folder, permits, stop) = (tempfile::tempdir().unwrap(), Arc::new(Semaphore::new(0)), Stop::new());
    let new = || {
        let mut flow = pager::Flow::new((), pager::State { permits: permits.clone() });
        flow.set_job(Job::new(folder.path(), "pager").checkpoint(Duration::from_millis(1)));
        flow
    };
    let mut flow = new();
    flow.set_stop(stop.clone());
    let (outcome, ()) = tokio::join!(flow.run_async(), async {
        // By now the job has given up its first attempt at a pause.
        sleep(Duration::from_millis(200)).await;
        permits.add_permits(1);
        while !list_jobs(folder.path()).unwrap().contains("2 B  a state") {
            sleep(Duration::from_millis(5)).await;
        }
        stop.stop();
    });
    assert!(outcome.unwrap_err().is_incomplete());
    drop(flow);
    permits.add_permits(4);
    let mut flow = new();
    assert!(flow.run_async().await.unwrap().is_resumed());
    assert_eq!(*flow.state_kept(), [1, 2, 3, 4]);
}
