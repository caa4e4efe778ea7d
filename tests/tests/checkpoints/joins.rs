//! A source that is ahead of the others at a keyed join when the job stops gets no further ahead after a restart.

use std::time::Duration;

use dfc_runtime::{Job, Stop};

mod flow {
    dfc_runtime::include_flow!("job_pairs");
}

#[test]
fn no_pair_is_lost_over_many_restarts_on_either_executor() {
    for every_nth_is_run in [2, 3, usize::MAX] {
        let folder = tempfile::tempdir().unwrap();
        let matched = (1..=8).map(|start| {
            let stop = Stop::new();
            let mut flow = flow::Flow::new((), flow::State { stop: stop.clone() });
            flow.set_stop(stop);
            flow.set_match_limit(100);
            flow.set_job(Job::new(folder.path(), "pairs").checkpoint(Duration::from_millis(2)));
            if start % every_nth_is_run == 0 { flow.run() } else { flow.run_threads(2) }.unwrap();
            *flow.state_matched()
        });
        let matched: Vec<u64> = matched.collect();
        assert!(matched[6] < 5000 && matched[7] == 5000, "{matched:?}");
    }
}
