//! Takes a flow from phase to phase. Every process of a job makes the same calls, and they decide together.

use std::vec;
use std::vec::Vec;

use super::blocks::{Reader, Writer};
use super::description::Description;
use super::manifest::{Identity, Manifest, Origin};
use crate::core::source::Source;
use crate::core::tally::{Counted, Tally};
use crate::state::job::Job;
use crate::state::job::folder::{Folder, MANIFEST, temporary_blocks};
use crate::state::wire::{Alone, Decoder, Encoder, JobIdentity, Peers, Trouble, exchange, together};

/// What a flow with a persisted shuffle knows of its job.
pub struct Journal {
    /// Without one, blocks go to temporary files.
    pub job: Option<Job>,
    pub(super) run: Option<Run>,
}

pub(super) struct Run {
    /// `None` without a job.
    pub folder: Option<Folder>,
    /// Its phase is the current one.
    pub manifest: Manifest,
    /// `None` if nothing is to be committed: there is no job, or the input was not read to its end.
    pub origin: Option<Origin>,
    /// The failures with no handler that all processes had when this phase began.
    pub earlier_failures: u64,
}

/// The parts of one persisted shuffle.
pub struct Spool<'f> {
    /// It takes events until `phase`.
    pub writer: &'f mut Writer,
    /// It gives them back in `phase`.
    pub reader: &'f mut Reader,
    /// The source that does so.
    pub source: &'f mut Source,
    /// From 1.
    pub phase: usize,
    /// How many there are.
    pub partitions: usize,
}

/// What the runtime needs of a generated flow that has a persisted shuffle.
pub trait Persisted: Counted {
    /// It depends only on the flow's text and constants.
    const FINGERPRINT: u128;

    /// The flow's journal.
    fn journal(&mut self) -> &mut Journal;
    /// One for each persisted shuffle.
    fn spools(&mut self) -> Vec<Spool<'_>>;
    /// Ends the user's sources. Says whether those of this process had ended by themselves.
    fn end_input(&mut self, is_home: bool) -> bool;
    /// Whether the flow's `Stop` has fired.
    fn is_stopped(&self) -> bool;
    /// Describes the state of the user's sources, and each other state that a commit would replace.
    fn describe_input(&self, out: &mut Description);
    /// Writes the state that comes before the last phase.
    fn save(&self, out: &mut Encoder);
    /// Reads that back.
    ///
    /// # Errors
    ///
    /// If its types have changed.
    fn restore(&mut self, saved: &mut Decoder<'_>) -> Result<(), Trouble>;
}

impl Journal {
    /// No job, and no run.
    #[must_use]
    pub const fn new() -> Self {
        Self { job: None, run: None }
    }

    /// What the processes of a cluster compare before they work together.
    #[must_use]
    pub fn identity(&self) -> JobIdentity {
        self.job.as_ref().map(Job::identity).unwrap_or_default()
    }
}

/// Before anything fires: locks the job's folder, and gives each shuffle a new file for what `initial` nodes send it.
pub fn open<F: Persisted>(flow: &mut F, peers: &dyn Peers) {
    flow.spools().into_iter().for_each(|spool| spool.source.end());
    let (job, shard) = (flow.journal().job.clone(), peers.shard());
    let identity = Identity {
        job: job.as_ref().map(|job| job.name.clone()).unwrap_or_default(),
        flow: F::FINGERPRINT,
        process: shard.index,
        processes: shard.count,
        hash: crate::ops::shuffle::sample(),
    };
    let open_folder = |job: Job| match job.period {
        Some(_) => Err("a flow with a `persist` shuffle takes no checkpoints, so leave `Job::checkpoint` out".into()),
        None => Folder::open(&job, shard.index, MANIFEST),
    };
    let opened = job.map(open_folder).transpose().and_then(|folder| {
        for (number, spool) in flow.spools().into_iter().enumerate() {
            let file = folder.as_ref().map_or_else(temporary_blocks, |folder| folder.create_draft(number))?;
            *spool.writer = Writer::open(file, &[], spool.partitions)?;
        }
        let manifest = Manifest { identity, entries: vec![Vec::new(); flow.spools().len()], ..Manifest::default() };
        Ok(Run { folder, manifest, origin: None, earlier_failures: 0 })
    });
    flow.journal().run = together(peers, opened).map_err(|trouble| give_up(flow, &trouble)).ok();
}

/// Once a phase's sources have ended: commits it and starts the next, if there is one.
pub fn next_phase(flow: &mut impl Persisted, peers: &dyn Peers) -> bool {
    let Some(mut run) = flow.journal().run.take() else { return false };
    let has_next = advance(flow, &mut run, peers).map_err(|trouble| give_up(flow, &trouble));
    flow.journal().run = Some(run);
    has_next.unwrap_or(false)
}

fn advance(flow: &mut impl Persisted, run: &mut Run, peers: &dyn Peers) -> Result<bool, Trouble> {
    let read = flow.spools().into_iter().find_map(|spool| spool.reader.trouble.take()).map_or(Ok(()), Err);
    together(peers, read)?;
    let has_ended = flow.end_input(peers.shard().index == 0) || run.manifest.phase > 0;
    let endings = exchange(peers, &(has_ended, flow.is_stopped()))?;
    // A source that a `Stop` wakes seems to have ended by itself, so no phase that a `Stop` falls in counts as whole.
    if endings.iter().any(|&(_, is_stopped)| is_stopped) && !flow.progress().is_incomplete() {
        flow.progress().interrupt();
    }
    if flow.progress().is_incomplete() || flow.spools().iter().all(|spool| spool.phase <= run.manifest.phase) {
        return Ok(false);
    }
    run.origin = run.origin.filter(|_| endings.iter().all(|&(has_ended, _)| has_ended));
    together(peers, commit(flow, run))?;
    replay(flow, run, peers).map(|()| true)
}

/// A shuffle that is replayed in a later phase can already have events, so its blocks are committed too.
fn commit(flow: &mut impl Persisted, Run { folder, manifest, origin, .. }: &mut Run) -> Result<(), Trouble> {
    manifest.phase += 1;
    let spools = flow.spools().into_iter().zip(&mut manifest.entries);
    for (spool, entries) in spools.filter(|(spool, _)| spool.phase >= manifest.phase) {
        *entries = spool.writer.flush(origin.is_some())?;
    }
    if let Some((folder, origin)) = folder.as_ref().zip(*origin) {
        let mut state = Encoder::default();
        flow.save(&mut state);
        (manifest.state, manifest.tally) = (state.take()?, Tally::of(flow));
        folder.commit(&manifest.to_bytes(origin)?)?;
        manifest.state = Vec::new();
    }
    Ok(())
}

/// Starts the sources that give back the blocks of the current phase.
pub(super) fn replay(flow: &mut impl Persisted, run: &mut Run, peers: &dyn Peers) -> Result<(), Trouble> {
    run.earlier_failures = exchange(peers, &Tally::of(flow).unhandled())?.into_iter().sum();
    let spools = flow.spools().into_iter().zip(&run.manifest.entries);
    for (spool, entries) in spools.filter(|(spool, _)| spool.phase == run.manifest.phase) {
        *spool.reader = Reader::open(spool.writer.take_file(), entries, peers.shard());
        *spool.source = Source::new();
    }
    Ok(())
}

/// Ends the input, and runs what is left of the phases that replay blocks. `run_sources` runs one.
pub fn complete<F: Persisted>(flow: &mut F, run_sources: impl Fn(&mut F)) {
    let mut replays = flow.journal().run.as_ref().is_some_and(|run| run.manifest.phase > 0);
    loop {
        if replays && !flow.progress().is_incomplete() {
            run_sources(flow);
        }
        replays = next_phase(flow, &Alone);
        if !replays {
            return;
        }
    }
}

/// After the `final` nodes: removes the job's files, unless something has failed since a commit that a rerun can use.
pub fn close(flow: &mut impl Persisted) {
    flow.spools().into_iter().for_each(|spool| (*spool.writer, *spool.reader) = (Writer::new(), Reader::new()));
    let Some(Run { folder: Some(folder), earlier_failures, .. }) = flow.journal().run.take() else { return };
    let has_failed = flow.progress().is_incomplete() || Tally::of(flow).unhandled() > earlier_failures;
    if !(has_failed && folder.latest().exists()) {
        folder.remove().unwrap_or_else(|trouble| give_up(flow, &trouble));
    }
}

pub(super) fn give_up(flow: &mut impl Persisted, trouble: &str) {
    flow.end_input(false);
    flow.spools().into_iter().for_each(|spool| spool.source.end());
    flow.progress().break_off(trouble);
}
