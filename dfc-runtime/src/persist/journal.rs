//! Takes a flow from phase to phase. Every process of a job makes the same calls, and they decide together.

use core::hash::BuildHasher;
use std::hash::RandomState;
use std::path::Path;
use std::vec::Vec;
use std::{fs, vec};

use super::blocks::{Reader, Writer};
use super::folder::{Folder, Job};
use super::manifest::{Identity, Manifest};
use crate::source::Source;
use crate::tally::{Counted, Tally};
use crate::wire::{Alone, Decoder, Encoder, Peers, Trouble, exchange};

/// What a flow with a persisted shuffle knows of its job.
pub struct Journal {
    /// Without one, blocks go to a temporary folder.
    pub job: Option<Job>,
    run: Option<Run>,
}

struct Run {
    folder: Folder,
    /// Its phase is the current one.
    manifest: Manifest,
    /// Whether the input was read to its end, so that what came of it can be committed.
    is_whole: bool,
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
    /// Ends the user's sources and lets go of the `Stop`. Says whether those of this process had ended by themselves.
    fn end_input(&mut self, is_home: bool) -> bool;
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
}

/// Before anything fires: decides whether the job resumes, and opens the files that are still to be written.
pub fn open<F: Persisted>(flow: &mut F, peers: &dyn Peers) {
    flow.spools().into_iter().for_each(|spool| spool.source.end());
    let (job, shard) = (flow.journal().job.clone(), peers.shard());
    let identity = Identity {
        job: job.as_ref().map(|job| job.name.clone()).unwrap_or_default(),
        flow: F::FINGERPRINT,
        process: shard.index,
        processes: shard.count,
        hash: crate::shuffle::sample(),
    };
    let opened = together(peers, Folder::open(job.as_ref(), shard.index)).and_then(|folder| {
        let phases: Vec<usize> = flow.spools().iter().map(|spool| spool.phase).collect();
        let fits = |found: &Manifest| {
            found.identity == identity && found.entries.len() == phases.len() && phases.contains(&found.phase)
        };
        let found = together(peers, common_commit(&folder, &fits, peers))?;
        let attempt = exchange(peers, &RandomState::new().hash_one(0))?[0];
        let manifest = found.unwrap_or(Manifest {
            identity,
            attempt,
            entries: vec![Vec::new(); phases.len()],
            ..Manifest::default()
        });
        let cleared = if manifest.phase == 0 { folder.clear() } else { Ok(()) };
        let mut later = flow.spools().into_iter().enumerate().filter(|(_, spool)| spool.phase > manifest.phase);
        together(
            peers,
            cleared.and_then(|()| {
                later.try_for_each(|(number, spool)| spool.writer.open(folder.blocks(number), spool.partitions))
            }),
        )?;
        Ok(Run { folder, manifest, is_whole: job.is_some() })
    });
    flow.journal().run = opened.map_err(|trouble| give_up(flow, &trouble)).ok();
}

/// The latest commit that every process has.
fn common_commit(
    folder: &Folder,
    fits: &dyn Fn(&Manifest) -> bool,
    peers: &dyn Peers,
) -> Result<Option<Manifest>, Trouble> {
    let own = [folder.manifest(), folder.earlier_manifest()].map(|path| committed(folder, &path, fits, peers));
    let name = |manifest: &Manifest| (manifest.attempt, manifest.phase);
    let all = exchange(peers, &own.iter().flatten().map(name).collect::<Vec<_>>())?;
    match own.map(|manifest| manifest.filter(|manifest| all.iter().all(|commits| commits.contains(&name(manifest))))) {
        [None, Some(earlier)] => folder.go_back().map(|()| Some(earlier)),
        [latest, _] => Ok(latest),
    }
}

/// The manifest at `path`, if it is this job's and all its blocks are whole.
fn committed(folder: &Folder, path: &Path, fits: &dyn Fn(&Manifest) -> bool, peers: &dyn Peers) -> Option<Manifest> {
    let manifest = Manifest::from_bytes(&fs::read(path).ok()?).filter(fits)?;
    let mut files = manifest.entries.iter().enumerate().filter(|(_, entries)| !entries.is_empty());
    files
        .all(|(number, entries)| Reader::open(folder.blocks(number), entries, peers.shard()).is_ok_and(Reader::verify))
        .then_some(manifest)
}

/// After the `initial` nodes: puts a job that resumes back where it was.
pub fn resume(flow: &mut impl Persisted, peers: &dyn Peers) {
    let Some(mut run) = flow.journal().run.take_if(|run| run.manifest.phase > 0) else { return };
    flow.end_input(peers.shard().index == 0);
    let state = core::mem::take(&mut run.manifest.state);
    let mut saved = Decoder(&state);
    let restored =
        flow.restore(&mut saved).and_then(|()| if saved.0.is_empty() { Ok(()) } else { Err("it is too long".into()) });
    let restored = restored.map_err(|trouble| {
        std::format!("the saved state does not fit this program, so it has been dropped: {trouble}")
    });
    run.manifest.tally.set_counts(flow);
    run.manifest.tally.set_fault(flow);
    if let Err(trouble) = together(peers, restored.and_then(|()| replay(flow, &run, peers))) {
        drop(run.folder.remove());
        return give_up(flow, &trouble);
    }
    flow.journal().run = Some(run);
}

/// Once a phase's sources have ended: commits it and starts the next, if there is one.
pub fn next_phase(flow: &mut impl Persisted, peers: &dyn Peers) -> bool {
    let Some(mut run) = flow.journal().run.take() else { return false };
    let read = flow.spools().into_iter().find_map(|spool| spool.reader.trouble.take()).map_or(Ok(()), Err);
    let has_ended = flow.end_input(peers.shard().index == 0) || run.manifest.phase > 0;
    let has_next =
        flow.spools().iter().any(|spool| spool.phase > run.manifest.phase) && !flow.progress().is_incomplete();
    let next = together(peers, read).and_then(|()| exchange(peers, &has_ended)).and_then(|have_ended| {
        run.is_whole &= !have_ended.contains(&false);
        if has_next { together(peers, commit(flow, &mut run).and_then(|()| replay(flow, &run, peers))) } else { Ok(()) }
    });
    if let Err(trouble) = &next {
        give_up(flow, trouble);
    }
    flow.journal().run = Some(run);
    has_next && next.is_ok()
}

fn commit(flow: &mut impl Persisted, run: &mut Run) -> Result<(), Trouble> {
    let Run { folder, manifest, is_whole } = run;
    manifest.phase += 1;
    for (spool, entries) in
        flow.spools().into_iter().zip(&mut manifest.entries).filter(|(spool, _)| spool.phase == manifest.phase)
    {
        *entries = spool.writer.finish(*is_whole)?;
    }
    if *is_whole {
        let mut state = Encoder::default();
        flow.save(&mut state);
        (manifest.state, manifest.tally) = (state.take()?, Tally::of(flow));
        folder.commit(&manifest.to_bytes()?)?;
        manifest.state = Vec::new();
    }
    Ok(())
}

fn replay(flow: &mut impl Persisted, Run { folder, manifest, .. }: &Run, peers: &dyn Peers) -> Result<(), Trouble> {
    for (number, spool) in flow.spools().into_iter().enumerate().filter(|(_, spool)| spool.phase == manifest.phase) {
        *spool.reader = Reader::open(folder.blocks(number), &manifest.entries[number], peers.shard())?;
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

/// After the `final` nodes: removes the blocks, unless the run broke off after a commit that a rerun can use.
pub fn close(flow: &mut impl Persisted) {
    flow.spools().into_iter().for_each(|spool| (*spool.writer, *spool.reader) = (Writer::new(), Reader::new()));
    let is_incomplete = flow.progress().is_incomplete();
    let run = flow.journal().run.take().filter(|run| !(is_incomplete && run.folder.manifest().exists()));
    if let Some(Err(trouble)) = run.map(|run| run.folder.remove()) {
        give_up(flow, &trouble);
    }
}

/// The first trouble that any process has.
fn together<T>(peers: &dyn Peers, result: Result<T, Trouble>) -> Result<T, Trouble> {
    let troubles = exchange(peers, &result.as_ref().err().cloned())?;
    let elsewhere = troubles
        .into_iter()
        .enumerate()
        .find_map(|(process, trouble)| Some(std::format!("in process {process}: {}", trouble?)));
    result.and_then(|value| elsewhere.map_or(Ok(value), Err))
}

fn give_up(flow: &mut impl Persisted, trouble: &str) {
    flow.end_input(false);
    flow.spools().into_iter().for_each(|spool| spool.source.end());
    flow.progress().break_off(trouble);
}
