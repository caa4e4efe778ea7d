//! Decides whether a job resumes from a commit or starts over, and puts one that resumes back where it was.

use core::hash::BuildHasher;
use std::hash::RandomState;
use std::io::Write;
use std::path::Path;
use std::vec::Vec;
use std::{format, fs, io};

use super::blocks::{Reader, Writer};
use super::description::Description;
use super::journal::{Persisted, Run, give_up, replay};
use super::manifest::{Manifest, Origin};
use crate::state::job::Job;
use crate::state::job::folder::Folder;
use crate::state::wire::{Decoder, Peers, Trouble, exchange, hash_of, program_hash, together};

/// After the `initial` nodes, which may have given the sources their first state: resumes the job if it can.
pub fn resume(flow: &mut impl Persisted, peers: &dyn Peers) {
    let Some(mut run) = flow.journal().run.take() else { return };
    if let Err(trouble) = take_up(flow, &mut run, peers) {
        give_up(flow, &trouble);
    }
    flow.journal().run = Some(run);
}

fn take_up(flow: &mut impl Persisted, run: &mut Run, peers: &dyn Peers) -> Result<(), Trouble> {
    let (Some(job), Some(folder)) = (flow.journal().job.clone(), &run.folder) else { return Ok(()) };
    let origin = together(peers, origin(flow, &job))?;
    explain_other_input(&job, folder, origin);
    let phases: Vec<usize> = flow.spools().iter().map(|spool| spool.phase).collect();
    let fits = |found: &Manifest, made_by: Option<Origin>| {
        made_by.is_none_or(|made_by| made_by == origin && origin.input.is_some())
            && found.identity == run.manifest.identity
            && found.entries.len() == phases.len()
            && phases.contains(&found.phase)
    };
    match together(peers, common_commit(folder, &fits, peers))? {
        Some(manifest) => run.manifest = manifest,
        None => run.manifest.attempt = exchange(peers, &RandomState::new().hash_one(0))?[0],
    }
    run.origin = Some(origin);
    together(peers, choose_files(flow, folder, &run.manifest))?;
    if run.manifest.phase == 0 {
        return Ok(());
    }
    flow.end_input(peers.shard().index == 0);
    // One process's commit is enough to drop, since a job resumes only from a commit that all have.
    let restored = restore(flow, &mut run.manifest).or_else(|trouble| {
        folder.clear()?;
        Err(format!("the saved state does not fit this program, so it has been dropped: {trouble}"))
    });
    together(peers, restored)?;
    flow.progress().note_resumed();
    replay(flow, run, peers)
}

fn origin(flow: &mut impl Persisted, job: &Job) -> Result<Origin, Trouble> {
    let program = hash_of(&(job.version.map_or_else(program_hash, Ok)?, crate::ops::shuffle::platform_sample()))?;
    let mut input = Description::default();
    input.put(&job.input);
    flow.describe_input(&mut input);
    // The committed blocks replace what the `initial` nodes have sent, so that has to be the same.
    for spool in flow.spools() {
        input.put(&spool.writer.checksums()?);
    }
    let (input, is_known) = input.finish();
    Ok(Origin { program, input: (is_known || job.input.is_some()).then_some(input) })
}

/// Input that differs in every run, such as a time in a state, would otherwise prevent each resume with no sign of why.
fn explain_other_input(job: &Job, folder: &Folder, origin: Origin) {
    let committed = fs::read(folder.latest()).ok().and_then(|bytes| Manifest::from_bytes(&bytes)?.1);
    let why = match committed {
        Some(_) if origin.input.is_none() => {
            "dfc cannot tell from the state of its sources whether it has the same input: give it `Job::input`"
        }
        Some(committed) if committed.program == origin.program && committed.input != origin.input => {
            "its input, the first value of a state or what its `initial` nodes send has changed"
        }
        _ => return,
    };
    drop(writeln!(io::stderr(), "job `{}` starts over, because {why}", job.name));
}

/// The latest commit that every process has.
fn common_commit(
    folder: &Folder,
    fits: &dyn Fn(&Manifest, Option<Origin>) -> bool,
    peers: &dyn Peers,
) -> Result<Option<Manifest>, Trouble> {
    let committed = |path: &Path| {
        let (manifest, _) =
            Manifest::from_bytes(&fs::read(path).ok()?).filter(|(found, origin)| fits(found, *origin))?;
        let mut files = manifest.entries.iter().enumerate().filter(|(_, entries)| !entries.is_empty());
        let is_whole = |number, entries| Reader::open(folder.open_blocks(number).ok(), entries, peers.shard()).verify();
        files.all(|(number, entries)| is_whole(number, entries)).then_some(manifest)
    };
    let own = [folder.latest(), folder.earlier()].map(|path| committed(&path));
    let name = |manifest: &Manifest| (manifest.attempt, manifest.phase);
    let all = exchange(peers, &own.iter().flatten().map(name).collect::<Vec<_>>())?;
    match own.map(|manifest| manifest.filter(|manifest| all.iter().all(|commits| commits.contains(&name(manifest))))) {
        [None, Some(earlier)] => folder.go_back().map(|()| Some(earlier)),
        [latest, _] => Ok(latest),
    }
}

/// A shuffle goes on with its committed blocks, which include what the `initial` nodes sent it, or else with its new file.
fn choose_files(flow: &mut impl Persisted, folder: &Folder, manifest: &Manifest) -> Result<(), Trouble> {
    if manifest.phase == 0 {
        folder.clear()?;
    }
    for (number, (spool, entries)) in flow.spools().into_iter().zip(&manifest.entries).enumerate() {
        if entries.is_empty() {
            folder.adopt_draft(number)?;
        } else {
            *spool.writer = Writer::open(folder.open_blocks(number)?, entries, spool.partitions)?;
        }
    }
    Ok(())
}

fn restore(flow: &mut impl Persisted, manifest: &mut Manifest) -> Result<(), Trouble> {
    let state = core::mem::take(&mut manifest.state);
    let mut saved = Decoder(&state);
    flow.restore(&mut saved)?;
    manifest.tally.set_counts(flow);
    manifest.tally.set_fault(flow);
    if saved.0.is_empty() { Ok(()) } else { Err("it is too long".into()) }
}
