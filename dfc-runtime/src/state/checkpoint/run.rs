//! Takes a job from its start through its cuts to its end. Every process makes the same calls, and they decide together.

use core::time::Duration;
use std::collections::{BTreeMap, BTreeSet};
use std::string::String;
use std::time::SystemTime;
use std::vec::Vec;
use std::{format, fs};

use super::cut::{Cut, SavedPart, Start};
use super::parts::{Lengths, Parts, Pass, Saved};
use super::store::{self, Found, notice, set_aside};
use super::ticker::{Draft, Ticker, sync};
use crate::core::due::{Due, Leg};
use crate::core::tally::{Counted, Tally};
use crate::state::job::Job;
use crate::state::job::folder::{CHECKPOINT, Folder};
use crate::state::wire::{Decoder, JobIdentity, Peers, Trouble, encode, exchange, together};
use crate::{CountKind, Stop};

const DEFAULT_PERIOD: Duration = Duration::from_secs(5);

/// What the runtime needs of a flow that is built with checkpoints.
pub trait Checkpointed: Counted {
    /// What the flow knows of its job.
    fn checkpoints(&mut self) -> &mut Checkpoints;
    /// The flow's.
    fn stop(&self) -> Option<&Stop>;
    /// A count that grows whenever a `Stop` may have cut off work which no part shows.
    fn unsaved_work(&self) -> u64;
    /// Shows `parts` each slot that is saved.
    fn visit(&mut self, parts: &mut Parts<'_>);
}

/// What a flow knows of its job.
pub struct Checkpoints {
    job: Option<Job>,
    due: Due,
    /// Only process 0 has one.
    ticker: Option<Ticker>,
    start: Start,
    is_resumed: bool,
    lengths: Option<Lengths>,
    /// [`Checkpointed::unsaved_work`] at the last cut.
    unsaved_work: u64,
}

/// A moment at which nothing is under way. The `checkpoint` nodes fire in it, and [`save_cut`] ends it.
#[must_use]
pub struct Pause {
    /// Those of all nodes when it began.
    failures: u64,
    is_last: bool,
}

impl Checkpoints {
    /// No job.
    #[must_use]
    pub const fn new() -> Self {
        let start = Start { fired: Vec::new(), is_under_way: false };
        Self { job: None, due: Due::NEVER, ticker: None, start, is_resumed: false, lengths: None, unsaved_work: 0 }
    }

    /// Gives it one.
    pub fn set_job(&mut self, job: Job) {
        (self.job, self.due) = (Some(job), Due::new());
    }

    /// Whether a checkpoint is due.
    #[inline]
    #[must_use]
    pub fn due(&self) -> &Due {
        &self.due
    }

    /// What the processes of a cluster compare before they work together.
    #[must_use]
    pub fn identity(&self) -> JobIdentity {
        self.job.as_ref().map(Job::identity).unwrap_or_default()
    }

    /// What is left to do for an entry of the start. One that has a `name` fires once in a job, and any other in each run.
    pub fn leg_of(&mut self, name: Option<&str>) -> Option<Leg> {
        match name {
            None => Some(if self.is_resumed { Leg::Aside } else { Leg::First }),
            Some(name) if self.start.fired.iter().any(|it| it == name) => self.start.is_under_way.then_some(Leg::Later),
            Some(name) => {
                self.start.fired.push(name.into());
                self.start.is_under_way = true;
                Some(Leg::First)
            }
        }
    }

    /// Whether the `initial` node of this name fires now.
    pub fn fires(&mut self, name: &str) -> bool {
        let fires = self.leg_of(Some(name)) == Some(Leg::First);
        self.end_start(None);
        fires
    }

    /// Notes that the events of the `initial` nodes are through, unless `stop` has left some waiting.
    pub fn end_start(&mut self, stop: Option<&Stop>) {
        self.start.is_under_way &= stop.is_some_and(Stop::is_stopped);
    }

    /// Waits for the last commit, and gives the folder if this process has it.
    fn close(&mut self) -> Result<Option<Folder>, Trouble> {
        (self.job, self.due) = (None, Due::NEVER);
        self.ticker.take().map(Ticker::finish).transpose()
    }
}

/// The folder stays locked until the thread has ended.
impl Drop for Checkpoints {
    fn drop(&mut self) {
        drop(self.close());
    }
}

/// Before anything fires: locks the job's folder, and puts the flow where its checkpoint was. Says whether the run can start.
pub fn resume_job(flow: &mut impl Checkpointed, peers: &dyn Peers) -> bool {
    let Some(job) = flow.checkpoints().job.clone() else { return true };
    take_up(flow, &job, peers).map_err(|trouble| give_up(flow, &trouble)).is_ok()
}

fn take_up(flow: &mut impl Checkpointed, job: &Job, peers: &dyn Peers) -> Result<(), Trouble> {
    let shard = peers.shard();
    let open = || Folder::open(job, 0, CHECKPOINT).and_then(|folder| Ok((store::find(&folder.latest())?, folder)));
    let (found, folder) = together(peers, (shard.index == 0).then(open).transpose())?.unzip();
    let (found, mut sent) = (found.flatten(), None);
    if shard.count > 1 {
        let all = peers.all_gather(encode(&found.as_ref().map(|found| &found.cut))?)?;
        sent = if shard.index > 0 { Decoder(&all[0]).get::<Option<Cut>>()? } else { None };
    }
    let cut = found.as_ref().map(|found| &found.cut).or(sent.as_ref());
    if let Some(other) = cut.filter(|cut| cut.job != job.name) {
        return Err(format!("the folder of job `{}` has the checkpoint of job `{}`", job.name, other.job));
    }
    let unknown = together(peers, restore(flow, cut.map_or(&[], |cut| &cut.parts), peers))?;
    if let Some(cut) = cut {
        (flow.checkpoints().start, flow.checkpoints().is_resumed) = (cut.start.clone(), true);
        flow.progress().note_resumed();
        if shard.index == 0 {
            cut.tally.go_on_in(flow);
        }
    }
    flow.checkpoints().unsaved_work = flow.unsaved_work();
    let start = |folder| {
        found.iter().try_for_each(|found| keep_unused(&job.name, found, &unknown))?;
        let period = job.period.unwrap_or(DEFAULT_PERIOD);
        Ticker::start(job.name.clone(), folder, period, found.is_none(), &flow.checkpoints().due)
    };
    flow.checkpoints().ticker = together(peers, folder.map(start).transpose())?;
    Ok(())
}

/// Gives the names of the parts that the flow does not have.
fn restore(flow: &mut impl Checkpointed, parts: &[SavedPart], peers: &dyn Peers) -> Result<Vec<String>, Trouble> {
    let (mut by_name, mut known) = (BTreeMap::<&str, Vec<&SavedPart>>::new(), BTreeSet::new());
    parts.iter().for_each(|part| by_name.entry(&part.name).or_default().push(part));
    Parts::pass(peers.shard(), Pass::Restore(&by_name, &mut known), |parts| flow.visit(parts))?;
    Ok(by_name.keys().filter(|name| !known.contains(*name)).map(|name| format!("`{name}`")).collect())
}

/// Says what the run does not go on from, and keeps that from being replaced.
fn keep_unused(job: &str, Found { path, damaged, .. }: &Found, unknown: &[String]) -> Result<(), Trouble> {
    if let Some(damaged) = damaged {
        let kept = set_aside(damaged, "damaged", |from, to| fs::rename(from, to))?;
        notice(
            job,
            &format!("goes on from the checkpoint before its last, which is damaged and is kept as {}", kept.display()),
        );
    }
    if !unknown.is_empty() {
        let kept = set_aside(path, "kept", |from, to| fs::copy(from, to).map(drop))?;
        notice(job, &format!("no longer has {}, so its checkpoint is kept as {}", unknown.join(", "), kept.display()));
    }
    Ok(())
}

/// Begins a cut if one is due and the flow can be saved.
pub fn begin_cut(flow: &mut impl Checkpointed, peers: &dyn Peers) -> Option<Pause> {
    let checkpoints = flow.checkpoints();
    checkpoints.due.clear();
    let health = checkpoints.ticker.as_ref().map_or(Ok(()), Ticker::health);
    let is_fit = !flow.stop().is_some_and(Stop::is_stopped) && !flow.progress().is_incomplete();
    match together(peers, health).and_then(|()| exchange(peers, &is_fit)) {
        Ok(all) if !all.contains(&false) => return Some(Pause { failures: failures(flow), is_last: false }),
        Ok(_) => flow.checkpoints().ticker.iter().for_each(|ticker| ticker.send(None)),
        Err(trouble) => give_up(flow, &trouble),
    }
    None
}

/// Once the input has ended: begins the cut that takes the place of the `final` nodes, if a `Stop` has ended it.
///
/// If the `Stop` has cut work off, the last checkpoint has to do, and the run is incomplete.
pub fn begin_last_cut(flow: &mut impl Checkpointed, peers: &dyn Peers) -> Option<Pause> {
    flow.checkpoints().job.as_ref()?;
    let own = (flow.stop().is_some_and(Stop::is_stopped), is_whole(flow));
    let all = exchange(peers, &own).map_err(|trouble| give_up(flow, &trouble)).ok()?;
    all.iter().find(|&&(is_stopped, _)| is_stopped)?;
    if all.iter().all(|&(_, is_whole)| is_whole) {
        return Some(Pause { failures: failures(flow), is_last: true });
    }
    if !flow.progress().is_incomplete() {
        flow.progress().interrupt();
    }
    None
}

fn is_whole(flow: &mut impl Checkpointed) -> bool {
    let is_cut_off = flow.stop().is_some_and(Stop::has_left_work_undone)
        || flow.stop().is_some_and(Stop::is_stopped) && flow.unsaved_work() != flow.checkpoints().unsaved_work;
    !is_cut_off && !flow.progress().is_incomplete()
}

fn failures(flow: &impl Checkpointed) -> u64 {
    let counts = flow.own_counts().into_iter();
    counts.filter(|it| matches!(it.kind, CountKind::Handled | CountKind::Unhandled)).map(|it| it.count).sum()
}

/// Saves the cut, unless a node has failed since it began. The last one is on the disk when this returns.
#[expect(clippy::needless_pass_by_value, reason = "a pause ends once")]
pub fn save_cut(flow: &mut impl Checkpointed, peers: &dyn Peers, pause: Pause) {
    let is_fit = is_whole(flow) && failures(flow) == pause.failures;
    let saved = exchange(peers, &is_fit).and_then(|all| {
        let is_fit = !all.contains(&false);
        let draft = if is_fit { draft(flow, peers)? } else { None };
        flow.checkpoints().ticker.as_ref().inspect(|ticker| ticker.send(draft));
        if pause.is_last {
            together(peers, flow.checkpoints().close())?;
            if is_fit { flow.progress().note_stopped() } else { flow.progress().interrupt() }
        }
        Ok(())
    });
    saved.unwrap_or_else(|trouble| give_up(flow, &trouble));
}

/// Only process 0 gets one.
fn draft(flow: &mut impl Checkpointed, peers: &dyn Peers) -> Result<Option<Draft>, Trouble> {
    let (shard, mut saved, mut lengths) =
        (peers.shard(), Saved::default(), flow.checkpoints().lengths.take().unwrap_or_default());
    let visited = Parts::pass(shard, Pass::Save(&mut saved, &mut lengths), |parts| flow.visit(parts));
    (flow.checkpoints().lengths, flow.checkpoints().unsaved_work) = (Some(lengths), flow.unsaved_work());
    together(peers, visited.and_then(|()| if shard.index == 0 { Ok(()) } else { sync(&saved.unsynced) }))?;
    let tally = Tally::sum(exchange(peers, &Tally::of(flow))?);
    let others = peers.gather(if shard.index == 0 { Vec::new() } else { encode(&saved.parts)? })?;
    let Checkpoints { job: Some(job), ticker: Some(_), start, .. } = flow.checkpoints() else { return Ok(None) };
    for bytes in others.into_iter().skip(1) {
        saved.parts.extend(Decoder(&bytes).get::<Vec<SavedPart>>()?);
    }
    let cut =
        Cut { job: job.name.clone(), taken_at: SystemTime::now(), start: start.clone(), tally, parts: saved.parts };
    Ok(Some((cut, saved.unsynced)))
}

/// After the `final` nodes: removes the checkpoints of a job that is done, once its outputs are on the disk.
pub fn end_job(flow: &mut impl Checkpointed, peers: &dyn Peers) {
    let mut end = || {
        let is_done = flow.checkpoints().job.is_some() && !flow.progress().is_incomplete();
        let (closed, mut saved) = (flow.checkpoints().close(), Saved::default());
        if !is_done {
            return closed.map(drop);
        }
        let flushed = Parts::pass(peers.shard(), Pass::Flush(&mut saved), |parts| flow.visit(parts));
        let folder = together(peers, flushed.and_then(|()| sync(&saved.unsynced)).and(closed))?;
        folder.map_or(Ok(()), Folder::remove)
    };
    end().unwrap_or_else(|trouble| flow.progress().break_off(&trouble));
}

fn give_up(flow: &mut impl Checkpointed, trouble: &str) {
    drop(flow.checkpoints().close());
    flow.progress().break_off(trouble);
}
