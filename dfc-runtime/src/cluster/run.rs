//! One call of `run_cluster`: the tasks of a job in turn, and then one report for all its processes.

use std::format;

use super::Cluster;
use super::link::{Control, Link};
use crate::tally::{Counted, Tally};
use crate::threads::blame::catch;
use crate::wire::exchange;
use crate::{Report, RunError, Stop};

/// What the compiler made of a flow.
#[derive(Clone, Copy)]
pub struct Layout {
    /// It differs between builds that could misread one another.
    pub fingerprint: u128,
    /// How many there are.
    pub stages: usize,
}

/// One part of a job, which all processes do together.
#[derive(Clone, Copy)]
pub enum Task {
    /// The `initial` nodes, and what delays let fire.
    Start,
    /// The sources, until they have ended.
    Sources,
    /// The `final` nodes.
    Finish,
}

/// What `run_cluster` needs of a generated flow. Only one that persists has use for the provided methods.
pub trait Clustered: Counted {
    /// Does what comes before anything fires.
    fn prepare(&mut self, link: &Link);
    /// Does one task.
    fn perform(&mut self, task: Task, link: &Link);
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
    stop: Option<&Stop>,
    cluster: &Cluster,
) -> Result<Report, RunError> {
    // Two builds of one flow could still hash in different ways.
    let fingerprint = layout.fingerprint ^ crate::shuffle::sample() as u128;
    let is_new = flow.progress().start() && !flow.progress().is_finished();
    let link = if is_new {
        // A `Stop` reaches the other processes while this one waits for a stage, so there has to be one.
        Link::open(cluster, fingerprint, layout.stages.max(1), stop)
    } else {
        Err("a flow that has started cannot join a cluster".into())
    };
    match link {
        Ok(link) => match catch(|| work(flow, &link)) {
            Ok(()) => link.close(&Control::Bye),
            Err(panic) => {
                let own = panic
                    .as_ref()
                    .map(|panic| format!("in {}: node {} panicked: {}", link.describe(), panic.node, panic.text()));
                let trouble = own.or(link.trouble.take()).unwrap_or_default();
                match panic {
                    Some(panic) => flow.progress().fail(panic),
                    None => flow.progress().break_off(&trouble),
                }
                drop(catch(|| link.close(&Control::Abort(trouble))));
            }
        },
        Err(trouble) => flow.progress().break_off(&trouble),
    }
    flow.progress().finish();
    flow.close();
    let counts = flow.own_counts();
    flow.progress().outcome(&counts)
}

fn work(flow: &mut impl Clustered, link: &Link) {
    link.announcer.replace(core::mem::take(&mut flow.progress().faults.announcer));
    flow.prepare(link);
    let perform = |flow: &mut _, task| {
        if share_faults(flow, link) {
            Clustered::perform(flow, task, link);
        }
    };
    perform(flow, Task::Start);
    share_faults(flow, link);
    flow.resume(link);
    loop {
        perform(flow, Task::Sources);
        share_faults(flow, link);
        if !flow.next_phase(link) {
            break;
        }
        link.is_halted.set(false);
    }
    perform(flow, Task::Finish);
    share_faults(flow, link);
    let all = Tally::sum(link.check(exchange(link, &Tally::of(flow))));
    all.set_counts(flow);
    all.set_fault(flow);
}

/// Lets every process know if one cannot go on, and says whether all can.
fn share_faults(flow: &mut impl Clustered, link: &Link) -> bool {
    link.faults.take().into_iter().for_each(|fault| flow.progress().fail(fault));
    let worst = Tally::sum(link.check(exchange(link, &Tally::of(flow))));
    if worst.is_incomplete() {
        worst.set_fault(flow);
    }
    !worst.is_incomplete()
}
