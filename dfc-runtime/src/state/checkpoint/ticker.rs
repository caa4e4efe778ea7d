//! The thread that says when a checkpoint is due, and commits it while the flow goes on.

use core::time::Duration;
use std::format;
use std::fs::File;
use std::string::String;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::Instant;
use std::vec::Vec;

use super::cut::Cut;
use super::store::notice;
use crate::core::due::Due;
use crate::state::job::folder::Folder;
use crate::state::wire::Trouble;

/// The flow runs for at least this long between a commit and the next cut.
const SHORTEST_GAP: Duration = Duration::from_millis(1);
/// In milliseconds: how long new events wait for a cut at first, and at most. It doubles with each attempt that fails.
const FIRST_PATIENCE: u32 = 100;
const LONGEST_PATIENCE: u32 = 10_000;
/// With this one it has been trying for about ten seconds, and says so.
const OVERDUE_PATIENCE: u32 = 16 * FIRST_PATIENCE;
/// After such an attempt, the flow goes on for this many times as long.
const REST: u32 = 4;

/// A cut, and the files that have to be on the disk before it is.
pub type Draft = (Cut, Vec<File>);

pub struct Ticker {
    /// `None` stands for a cut that has been given up. The thread ends when this is dropped.
    drafts: Sender<Option<Draft>>,
    thread: JoinHandle<Folder>,
    trouble: Arc<OnceLock<Trouble>>,
}

impl Ticker {
    /// The first checkpoint of a job that `is_new` is due at once, so that what cannot be saved shows early.
    pub fn start(job: String, folder: Folder, period: Duration, is_new: bool, due: &Due) -> Result<Self, Trouble> {
        let ((drafts, orders), trouble) = (mpsc::channel(), Arc::new(OnceLock::new()));
        let (due, noted) = (due.clone(), trouble.clone());
        let serve = move || {
            let mut gap = if is_new { Duration::ZERO } else { period };
            while let Some(draft) = next(&job, &orders, gap, &due) {
                let started = Instant::now();
                match draft.map_or(Ok(()), |draft| commit(&folder, &draft)) {
                    Ok(()) => gap = period.saturating_sub(started.elapsed()).max(SHORTEST_GAP),
                    // The flow hears of it when it comes for the next cut.
                    Err(trouble) => (_, gap) = (noted.set(trouble), Duration::ZERO),
                }
            }
            folder
        };
        let thread = thread::Builder::new().name("dfc checkpoints".into()).spawn(serve);
        Ok(Self { drafts, thread: thread.map_err(|error| format!("cannot start a thread: {error}"))?, trouble })
    }

    /// An error once a commit has failed.
    pub fn health(&self) -> Result<(), Trouble> {
        self.trouble.get().cloned().map_or(Ok(()), Err)
    }

    pub fn send(&self, draft: Option<Draft>) {
        drop(self.drafts.send(draft));
    }

    /// Waits until all that it has been sent is committed.
    pub fn finish(self) -> Result<Folder, Trouble> {
        drop(self.drafts);
        let folder = self.thread.join().map_err(|_| "the thread that writes checkpoints has panicked")?;
        self.trouble.get().cloned().map_or(Ok(folder), Err)
    }
}

/// Makes a checkpoint due after `gap`, and waits for it. `None` at the end of the run.
#[expect(clippy::option_option, reason = "the inner one is the message")]
fn next(job: &str, orders: &Receiver<Option<Draft>>, gap: Duration, due: &Due) -> Option<Option<Draft>> {
    let (mut order, mut patience) = (orders.recv_timeout(gap), FIRST_PATIENCE);
    let wait = |order: Result<_, _>, first: &dyn Fn(), milliseconds: u32| match order {
        Err(RecvTimeoutError::Timeout) => {
            first();
            orders.recv_timeout(Duration::from_millis(milliseconds.into()))
        }
        settled => settled,
    };
    order = wait(order, &|| due.raise(patience), patience);
    while let Err(RecvTimeoutError::Timeout) = order {
        if patience == OVERDUE_PATIENCE {
            notice(job, "is overdue for a checkpoint, because a source or a firing has been waiting all the while");
        }
        order = wait(order, &|| due.insist(None), REST * patience);
        patience = LONGEST_PATIENCE.min(2 * patience);
        order = wait(order, &|| due.insist(Some(patience)), patience);
    }
    order.ok()
}

fn commit(folder: &Folder, (cut, unsynced): &Draft) -> Result<(), Trouble> {
    sync(unsynced)?;
    folder.commit(&cut.to_bytes()?)
}

pub fn sync(files: &[File]) -> Result<(), Trouble> {
    files.iter().try_for_each(File::sync_data).map_err(|error| format!("cannot write an output to its disk: {error}"))
}
