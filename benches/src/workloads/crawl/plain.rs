//! The crawler example on plain tokio, with the same library.

use std::collections::{HashSet, VecDeque};
use std::error::Error;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use crawler::{FetchError, Job, Page, Site, Tally, Url};
use futures_util::stream::{FuturesUnordered, StreamExt};
use tokio::sync::{Mutex, Notify};
use tokio::time::{Interval, MissedTickBehavior, interval, sleep, timeout};

fn main() -> ExitCode {
    let stop = Arc::new(Notify::new());
    let (job, on_signal) = (Job::from_arguments(std::env::args_os().skip(1)), stop.clone());
    _ = ctrlc::set_handler(move || on_signal.notify_one());
    example_support::exit_code("crawler", job.and_then(|job| crawl(job, &stop)))
}

#[tokio::main(flavor = "current_thread")]
pub async fn crawl(Job { site, mut store, rate }: Job, stop: &Notify) -> Result<(), Box<dyn Error>> {
    let mut turns = interval(Duration::from_secs_f64(rate.recip()));
    turns.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (turns, tally, mut seconds) = (Mutex::new(turns), Tally::default(), interval(Duration::from_secs(1)));
    let (mut seen, mut worklist) = (HashSet::from([site.start.clone()]), VecDeque::from([site.start.clone()]));
    let (mut running, mut batch) = (FuturesUnordered::new(), Vec::new());
    seconds.reset();
    loop {
        running.extend(worklist.drain(..worklist.len().min(16 - running.len())).map(|url| fetch(&site, url, &turns)));
        tokio::select! {
            finished = running.next() => match finished {
                Some((_, Ok(page))) => {
                    worklist.extend(site.links(&page).into_iter().filter(|url| seen.insert(url.clone())));
                    batch.push(page);
                    if batch.len() == 100 {
                        store.save(&std::mem::take(&mut batch), &tally)?;
                    }
                }
                Some((url, Err(error))) => tally.fail(&url, &error),
                None => break,
            },
            _ = seconds.tick() => {
                store.save(&std::mem::take(&mut batch), &tally)?;
                tally.show();
            }
            () = stop.notified() => break,
        }
    }
    store.save(&batch, &tally)?;
    tally.conclude()
}

async fn fetch(site: &Site, url: Url, turns: &Mutex<Interval>) -> (Url, Result<Page, FetchError>) {
    let mut waits = [100, 200, 400].into_iter();
    loop {
        turns.lock().await.tick().await;
        let outcome = timeout(Duration::from_secs(10), site.fetch(&url)).await.unwrap_or(Err(FetchError::TimedOut));
        match waits.next().filter(|_| outcome.as_ref().is_err_and(FetchError::may_pass)) {
            Some(wait) => sleep(Duration::from_millis(fastrand::u64(wait / 2..=wait))).await,
            None => return (url, outcome),
        }
    }
}
