//! The text of `dfc job`.

use core::time::Duration;
use std::path::{Path, PathBuf};
use std::string::String;
use std::vec::Vec;
use std::{format, fs, vec};

use super::cut::SavedPart;
use super::store::{Found, find, printable};
use crate::state::job::folder::{CHECKPOINT, EXTENSION, MANIFEST, cannot};
use crate::state::persist::Manifest;
use crate::state::wire::Trouble;

/// Describes each job in `folder`, or the job whose own folder it is. It takes no lock, so they may be running.
///
/// # Errors
///
/// If there is none, or one cannot be read.
pub fn list_jobs(folder: &Path) -> Result<String, Trouble> {
    let is_job = |path: &PathBuf| path.extension().is_some_and(|it| it == EXTENSION);
    let entries = fs::read_dir(folder).map_err(|error| cannot("read", folder, &error))?;
    let mut jobs: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).filter(is_job).collect();
    jobs.extend(folder.join("lock").exists().then(|| folder.into()).filter(|_| jobs.is_empty()));
    jobs.sort();
    if jobs.is_empty() {
        return Err(format!("{} holds no job", folder.display()));
    }
    let texts = jobs.iter().map(|job| {
        let lines = find(&job.join(CHECKPOINT))?.map_or_else(|| of_shuffles(job), |found| of_checkpoint(&found));
        Ok(lines.iter().map(|line| printable(line.trim_end()) + "\n").collect::<String>())
    });
    Ok(texts.collect::<Result<Vec<_>, Trouble>>()?.join("\n"))
}

fn of_checkpoint(Found { cut, damaged, .. }: &Found) -> Vec<String> {
    let age = age(cut.taken_at.elapsed().unwrap_or_default());
    let mut lines = vec![format!("job `{}`: its checkpoint is {age} old", cut.job)];
    lines.extend(damaged.iter().map(|path| format!("  That is the one before {}, which is damaged.", path.display())));
    let mut parts: Vec<&SavedPart> = cut.parts.iter().collect();
    parts.sort_by_key(|part| &part.name);
    let width = parts.iter().map(|part| part.name.chars().count()).max().unwrap_or(0).min(60);
    for pieces in parts.chunk_by(|one, other| one.name == other.name) {
        let positions = pieces.iter().flat_map(|piece| &piece.positions);
        let kept = positions.clone().flat_map(|position| &position.bytes).map(Vec::len);
        let bytes: usize = pieces.iter().map(|piece| piece.bytes.len()).chain(kept).sum();
        lines.push(format!("  {:width$}  {bytes:>10} B  {}", pieces[0].name, pieces[0].kind));
        lines.extend(positions.filter(|position| !position.name.is_empty()).map(|position| match position.offset {
            Some(offset) => format!("    at byte {offset} of {}", position.name),
            None => format!("    done with {}", position.name),
        }));
    }
    lines
}

fn of_shuffles(folder: &Path) -> Vec<String> {
    let path = folder.join(MANIFEST);
    let Some((manifest, _)) = fs::read(&path).ok().and_then(|bytes| Manifest::from_bytes(&bytes)) else {
        return vec![format!("{} has no checkpoint and no commit", folder.display())];
    };
    let age =
        age(path.metadata().and_then(|it| it.modified()).ok().and_then(|it| it.elapsed().ok()).unwrap_or_default());
    let (identity, phase) = (&manifest.identity, manifest.phase);
    let head =
        format!("job `{}`, process {}: its commit before phase {phase} is {age} old", identity.job, identity.process);
    let blocks = (0..manifest.entries.len()).map(|shuffle| {
        let bytes = folder.join(format!("{shuffle}.blocks")).metadata().map_or(0, |it| it.len());
        format!("  shuffle {}  {bytes:>10} B", shuffle + 1)
    });
    [head, format!("  states     {:>10} B", manifest.state.len())].into_iter().chain(blocks).collect()
}

fn age(time: Duration) -> String {
    match time.as_secs() {
        0..120 => format!("{:.1} s", time.as_secs_f64()),
        seconds @ 120..7200 => format!("{} min", seconds / 60),
        seconds @ 7200..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}
