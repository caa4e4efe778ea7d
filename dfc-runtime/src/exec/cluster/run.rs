//! One call of `run_cluster`: the tasks of a job in turn, and then one report for all its processes.

use core::sync::atomic::Ordering::Relaxed;

use super::handshake::Identity;
use super::link::Link;
use super::link::{Combining, Layout};
use super::{Cluster, lock};
use crate::core::due::Due;
use crate::core::progress::Progress;
use crate::core::tally::{Counted, Tally};
use crate::state::wire::{JobIdentity, Trouble, exchange, hash_of, program_hash};
use crate::{Report, RunError, Stop};

/// One part of a job, which all processes do together.
#[derive(Clone, Copy)]
pub enum Task {
    /// The `initial` nodes, and what delays let fire.
    Start,
    /// The sources, until they have ended.
    Sources,
    /// The `checkpoint` nodes.
    Checkpoint,
    /// The `final` nodes.
    Finish,
}

/// What `run_cluster` needs of a generated flow. Only one that has a job has use for the provided methods.
pub trait Clustered: Counted {
    /// Does what comes before anything fires.
    fn prepare(&mut self, link: &Link);
    /// Does one task.
    fn perform(&mut self, task: Task, link: &Link);
    /// The flow's progress, and where it keeps its `Stop`.
    fn progress_and_stop(&mut self) -> (&mut Progress, &mut Option<Stop>);
    /// Whether an aggregate whose events could be combined has a `Watch`.
    fn is_watched(&self) -> bool;
    /// What `Flow::set_job` was given.
    fn job(&self) -> JobIdentity {
        JobIdentity::default()
    }
    /// What says when the job wants a checkpoint.
    fn due(&self) -> Due {
        Due::default()
    }
    /// Takes a checkpoint, and says whether it has. If it `is_last`, it does so only after a `Stop`.
    fn take_checkpoint(&mut self, _: &Link, _is_last: bool) -> bool {
        false
    }
    /// Removes the checkpoints of a job that is done.
    fn end_job(&mut self, _: &Link) {}
    /// Takes up a job that was committed.
    fn resume(&mut self, _: &Link) {}
    /// Starts the next phase, if there is one.
    fn next_phase(&mut self, _: &Link) -> bool {
        false
    }
    /// Removes the job's blocks.
    fn close(&mut self) {}
}

/// Runs this process's part of `flow` to its end.
///
/// # Errors
///
/// As `Flow::run`, if that holds of any process. Also if a node panics, or a process cannot be reached or is lost.
pub fn run_cluster(
    flow: &mut impl Clustered,
    layout: Layout,
    stop: &Stop,
    cluster: &Cluster,
) -> Result<Report, RunError> {
    let is_new = flow.progress().start() && !flow.progress().is_finished();
    let link = if is_new {
        identity(flow, layout, cluster).and_then(|identity| Link::open(cluster, identity, layout, stop, flow.due()))
    } else {
        Err("a flow that has started cannot join a cluster".into())
    };
    match link {
        Ok(link) => {
            *lock(&link.hub.faults.announcer) = core::mem::take(flow.progress().announcer());
            let has_ended_well = link.guard(|| work(flow, &link)).is_some();
            if !has_ended_well {
                link.hub.faults.hand_over(flow.progress());
                flow.progress().break_off(&link.hub.health().err().unwrap_or_default());
            }
            link.close(has_ended_well);
        }
        Err(trouble) => flow.progress().break_off(&trouble),
    }
    flow.progress().finish();
    flow.close();
    let counts = flow.own_counts();
    flow.progress().outcome(&counts)
}

fn identity(flow: &impl Clustered, layout: Layout, cluster: &Cluster) -> Result<Identity, Trouble> {
    let JobIdentity { name, version } = flow.job();
    // With no secret all processes are on this machine. Elsewhere one program may be built for several targets.
    let is_on_one_machine = cluster.secret.is_empty() && cluster.hosts.len() > 1;
    Ok(Identity {
        flow: layout.fingerprint,
        hashing: crate::ops::shuffle::platform_sample(),
        program: version.map_or_else(|| if is_on_one_machine { program_hash() } else { Ok(0) }, Ok)?,
        job: hash_of(&(name, &cluster.job))?,
    })
}

fn work(flow: &mut impl Clustered, link: &Link) -> Result<(), Trouble> {
    // A watcher would not see the events that a blocked source has left in its combiner.
    if exchange(link, &flow.is_watched())?.contains(&true) {
        *lock(&link.combining) = Combining::Off;
    }
    flow.prepare(link);
    let perform = |flow: &mut _, task| {
        if share_faults(flow, link)? {
            Clustered::perform(flow, task, link);
        }
        share_faults(flow, link)
    };
    perform(flow, Task::Start)?;
    flow.resume(link);
    loop {
        if perform(flow, Task::Sources)? {
            share_stop(flow, link)?;
        }
        if link.is_paused.swap(false, Relaxed) {
            flow.take_checkpoint(link, false);
        } else if !flow.next_phase(link) {
            break;
        }
    }
    if share_faults(flow, link)? && !flow.take_checkpoint(link, true) && share_faults(flow, link)? {
        let (progress, stop) = flow.progress_and_stop();
        progress.end_input(stop);
        perform(flow, Task::Finish)?;
        let (progress, stop) = flow.progress_and_stop();
        progress.end_final_nodes(stop.as_ref());
    }
    let endings = exchange(link, &(flow.progress().is_stopped(), link.hub.is_aborted()))?;
    endings.iter().any(|&(is_stopped, _)| is_stopped).then(|| flow.progress().note_stopped());
    endings.iter().any(|&(_, is_aborted)| is_aborted).then(|| flow.progress().interrupt());
    let all = Tally::sum(exchange(link, &Tally::of(flow))?);
    all.set_counts(flow);
    all.set_fault(flow);
    flow.end_job(link);
    Ok(())
}

/// Makes all processes agree on whether the sources were stopped, since the message of that can still be on its way.
fn share_stop(flow: &mut impl Clustered, link: &Link) -> Result<(), Trouble> {
    for (is_stopped, is_aborted) in exchange(link, &(link.hub.stop.is_stopped(), link.hub.is_aborted()))? {
        is_stopped.then(|| link.hub.fire_stop());
        is_aborted.then(|| flow.progress().interrupt());
    }
    Ok(())
}

/// Lets every process know if one cannot go on, and says whether all can.
fn share_faults(flow: &mut impl Clustered, link: &Link) -> Result<bool, Trouble> {
    link.hub.faults.hand_over(flow.progress());
    let worst = Tally::sum(exchange(link, &Tally::of(flow))?);
    if worst.is_incomplete() {
        worst.set_fault(flow);
    }
    Ok(!worst.is_incomplete())
}

/// The methods of `Clustered` that a flow with a persisted shuffle hands to its journal.
#[doc(hidden)]
#[macro_export]
macro_rules! phases_on_a_cluster {
    () => {
        fn job(&self) -> $crate::internal::JobIdentity {
            self.journal.identity()
        }

        fn resume(&mut self, link: &$crate::internal::Link) {
            $crate::internal::resume(self, link);
        }

        fn next_phase(&mut self, link: &$crate::internal::Link) -> bool {
            $crate::internal::next_phase(self, link)
        }

        fn close(&mut self) {
            $crate::internal::close(self);
        }
    };
}

/// Fires the `checkpoint` nodes of `flow`, and tells it of their faults.
pub fn fire_checkpoint_nodes(flow: &mut impl Clustered, link: &Link) {
    flow.perform(Task::Checkpoint, link);
    link.hub.faults.hand_over(flow.progress());
}

/// The methods of `Clustered` for a flow that is built with checkpoints.
#[doc(hidden)]
#[macro_export]
macro_rules! checkpoints_on_a_cluster {
    () => {
        fn job(&self) -> $crate::internal::JobIdentity {
            self.checkpoints.identity()
        }
        fn due(&self) -> $crate::internal::Due {
            self.checkpoints.due().clone()
        }
        fn take_checkpoint(&mut self, link: &$crate::internal::Link, is_last: bool) -> bool {
            let begin = if is_last { $crate::internal::begin_last_cut } else { $crate::internal::begin_cut };
            let ::core::option::Option::Some(pause) = begin(self, link) else { return false };
            $crate::internal::fire_checkpoint_nodes(self, link);
            $crate::internal::save_cut(self, link, pause);
            true
        }
        fn end_job(&mut self, link: &$crate::internal::Link) {
            $crate::internal::end_job(self, link);
        }
    };
}
