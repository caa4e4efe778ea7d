//! The events that wait in an async loop outlast a stop.

use dfc_runtime::{Job, Stop};

mod flow {
    dfc_runtime::include_flow!("job_crawl");
}

struct App(Stop);

impl flow::Nodes for App {
    async fn fetch(&self, page: u32) {
        tokio::task::yield_now().await;
        page.is_multiple_of(40).then(|| self.0.stop());
    }
}

#[tokio::test]
async fn a_crawl_that_is_stopped_again_and_again_stores_each_page_once() {
    let (folder, mut stops) = (tempfile::tempdir().unwrap(), 0);
    let mut pages = loop {
        let stop = Stop::new();
        let mut flow = flow::Flow::new(App(stop.clone()), flow::State {});
        flow.set_stop(stop);
        flow.set_job(Job::new(folder.path(), "crawl"));
        if !flow.run_async().await.unwrap().is_stopped() {
            break flow.state_pages().clone();
        }
        stops += 1;
        assert!(stops < 10, "it starts over");
    };
    pages.sort_unstable();
    assert!(stops > 1 && pages.iter().copied().eq(1..200), "{stops} stops, {pages:?}");
}
