//! Saves where an input is, and puts it there again after a restart.

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use dfc_runtime::Shard;
use dfc_runtime::internal::{Position, Resumable};

use super::mark::Mark;
use super::{Input, Origin, Turn};
use crate::io::bad_row::named;
use crate::io::format::Lines;
use crate::io::part::{Open, Part, open_file};
use crate::io::rotation::{Generation, Stamp, generations, is_unreadable};

const START_OVER: &str = "or give this state another name to read from the start";

impl Resumable for Input {
    fn resume(&mut self, saved: &[&Position], shard: Shard) -> io::Result<()> {
        let (origin, paths) = (self.origin.clone(), self.origin.paths());
        if matches!(origin, Origin::Stream) || paths.iter().any(|path| path.metadata().is_ok_and(|it| !it.is_file())) {
            return Err(io::Error::other(
                "a job cannot go back in a stream or a pipe. Give it a regular file, \
                 or write `state transient` if what comes while the job is down can be lost",
            ));
        }
        self.shard = shard;
        if saved.is_empty() {
            return Ok(());
        }
        let mut places = match_up(paths, saved)?;
        places.retain(|&(place, _)| shard.owns(place));
        (self.parts, self.begun, self.open, self.converted) = Default::default();
        self.restart();
        #[cfg(feature = "wav")]
        {
            self.wave = crate::wav::Place::Start;
        }
        let is_left = |position: Option<&Position>| position.is_none_or(|it| it.offset.is_some());
        let left = places.iter().filter(|it| is_left(it.1)).map(|it| origin.part(it.0).length());
        self.begin_with(left.sum());
        for (place, position) in places {
            match position {
                None => self.parts.push_back((place, Turn::New(origin.part(place)))),
                Some(Position { offset: None, .. }) => self.begun.push(place),
                Some(position) => {
                    let part = origin.part(place);
                    let name = part.name();
                    self.go_on(place, part, position).map_err(|error| named(&name, error))?;
                }
            }
        }
        Ok(())
    }

    fn save(&mut self, _: &mut Vec<File>) -> io::Result<Vec<Position>> {
        self.settle(Lines)?;
        let (origin, limit) = (self.origin.clone(), self.rows.cursor().limit);
        let name = |place: usize| origin.part(place).name();
        let mut positions: Vec<_> =
            self.begun.iter().map(|&place| Position { name: name(place), ..Position::default() }).collect();
        if let Some(mark) = self.mark()? {
            let name = positions.pop().map_or_else(|| name(0), |it| it.name);
            positions.push(mark.to_position(name));
        }
        for (place, turn) in &mut self.parts {
            match turn {
                Turn::Resumed(resumed) => positions.push(resumed.mark.to_position(name(*place))),
                // Which file comes next is fixed now, since another may have its path by the time of a restart.
                Turn::New(Part::File { path, file, .. })
                    if matches!(origin, Origin::Followed(_))
                        && positions.is_empty()
                        && (self.has_begun || self.shard.owns(0)) =>
                {
                    let (file, _) = file.take().map_or_else(|| open_file(path), Ok).map(|it| &*file.insert(it))?;
                    positions.push(Mark::at_start(file, limit)?.to_position(name(0)));
                }
                Turn::New(_) => {}
            }
        }
        Ok(positions)
    }
}

/// A file in the middle of which the job goes on.
pub struct Resumed {
    pub name: String,
    pub open: Open,
    pub mark: Mark,
    pub successor: Option<Part>,
}

/// Each place in `paths`, with what was saved for it. The only file of an input may have another path by now.
fn match_up<'p>(paths: &[PathBuf], saved: &[&'p Position]) -> io::Result<Vec<(usize, Option<&'p Position>)>> {
    if let ([_], [only @ Position { offset: Some(_), .. }]) = (paths, saved) {
        return Ok(vec![(0, Some(only))]);
    }
    let mut by_name = HashMap::<&str, VecDeque<_>>::new();
    saved.iter().for_each(|&position| by_name.entry(&position.name).or_default().push_back(position));
    let places = paths.iter().map(|path| by_name.get_mut(&*path.display().to_string()).and_then(VecDeque::pop_front));
    let places = places.enumerate().collect();
    match by_name.values().flatten().find(|position| position.offset.is_some()) {
        Some(Position { name, .. }) => Err(io::Error::other(format!(
            "the checkpoint is in the middle of {name}, which is not among the files. Add it, {START_OVER}"
        ))),
        None => Ok(places),
    }
}

impl Input {
    /// Where it is in the file that is open.
    fn mark(&mut self) -> io::Result<Option<Mark>> {
        let Some(open @ Open { file: Some(file), .. }) = &self.open else { return Ok(None) };
        let (cursor, tail) = (self.rows.cursor().clone(), open.tail().map_err(|error| self.rows.fault(error))?);
        if tail.end == 0 {
            return Mark::at_start(file, cursor.limit).map(Some);
        }
        #[cfg(feature = "wav")]
        let wave = self.wave.to_numbers(self.wave_rate);
        #[cfg(not(feature = "wav"))]
        let wave = Vec::new();
        Ok(Some(Mark {
            tail,
            head: Vec::new(),
            unread: self.buffer[cursor.unread.clone()].into(),
            floats: self.converted.left().into(),
            cursor,
            is_text: self.is_text,
            stamp: Stamp::of(&file.metadata()?),
            wave,
        }))
    }

    /// Makes `resumed` the part that is being read.
    pub(super) fn take_up(&mut self, Resumed { name, open, mark, .. }: Resumed) {
        (self.rows.name, self.open, self.buffer, *self.rows.cursor()) = (name, Some(open), mark.unread, mark.cursor);
        (self.converted, self.is_text, self.has_jumped) = (mark.floats.into(), mark.is_text, true);
        #[cfg(feature = "wav")]
        {
            (self.wave, self.wave_rate) = crate::wav::Place::from_numbers(&mark.wave).unwrap_or_default();
        }
    }

    /// Queues `part` from `position` on.
    fn go_on(&mut self, place: usize, part: Part, position: &Position) -> io::Result<()> {
        let mark = Mark::of(position, self.rows.cursor().limit).ok_or(io::ErrorKind::InvalidData)?;
        if let Part::File { path, is_followed: true, .. } = &part {
            return self.go_on_following(path, mark);
        }
        let end = mark.tail.end;
        self.queue_after(place, part, mark)?.ok_or_else(|| {
            io::Error::other(format!(
                "it is not the file of which the job has read {end} bytes. Put that back, {START_OVER}"
            ))
        })
    }

    /// `None` if `part` does not have the text that comes before `mark`.
    fn queue_after(&mut self, place: usize, part: Part, mark: Mark) -> io::Result<Option<()>> {
        if mark.tail.end == 0 {
            // Nothing says yet whether it is text.
            self.parts.push_back((place, Turn::New(part)));
            return Ok(Some(()));
        }
        let (name, successor) = (part.name(), part.successor());
        let open = part.open_after(self.progress.as_ref(), mark.is_text, &mark.tail)?;
        Ok(open
            .map(|open| self.parts.push_back((place, Turn::Resumed(Resumed { name, open, mark, successor }.into())))))
    }

    /// Queues the rest of the file that `mark` is in, wherever that is now, and each file that was written after it.
    fn go_on_following(&mut self, path: &Path, mark: Mark) -> io::Result<()> {
        let (all, sample) = (generations(path, mark.stamp)?, mark.sample());
        let has_mark = |generation: &Generation| {
            let part = Part::File { path: generation.path.clone(), file: None, is_followed: false };
            part.open_after(None, mark.is_text, &sample).is_ok_and(|open| open.is_some())
        };
        let first = if sample.bytes.is_empty() {
            // The file may have been moved, or else it has been filled, copied and cut short.
            all[..all.len() - 1].iter().position(|it| it.is_same).or_else(|| all.iter().position(|it| it.is_newer))
        } else {
            all.iter().position(|it| it.is_same && has_mark(it)).or_else(|| all.iter().position(has_mark))
        };
        let is_cut_short = first.is_none() && all.len() == 1 && all[0].is_same && mark.stamp.length <= mark.tail.end;
        let gone = || {
            let offset = mark.tail.end;
            io::Error::other(format!(
                "data is gone: the job has read {offset} bytes of a file that is now neither here nor among the rotated \
                 files beside it. Put that back, {START_OVER}"
            ))
        };
        let later = &all[first.or(is_cut_short.then_some(0)).ok_or_else(gone)?..];
        let mut parts =
            later.iter().enumerate().map(|(index, generation)| open_generation(generation, path, later.len() - index));
        let (changed, first) = (gone(), parts.next().ok_or_else(gone)??);
        if is_cut_short {
            let notice =
                "was cut short while the job was down, so what was added between its checkpoint and then is not read";
            drop(writeln!(io::stderr(), "dfc: {} {notice}", path.display()));
            // The bytes that the checkpoint holds are still given.
            let (name, open) = (first.name(), Open::ended(mark.tail.clone(), open_file(path)?.0));
            self.parts.push_back((0, Turn::Resumed(Resumed { name, open, mark, successor: None }.into())));
            self.parts.push_back((0, Turn::New(first)));
            return Ok(());
        }
        self.queue_after(0, first, mark)?.ok_or(changed)?;
        parts.try_for_each(|part| part.map(|part| self.parts.push_back((0, Turn::New(part)))))
    }
}

/// All are opened at once, since a rotation gives them other names. `left` counts this one and those after it.
fn open_generation(Generation { path, .. }: &Generation, followed: &Path, left: usize) -> io::Result<Part> {
    if is_unreadable(path) {
        return Err(io::Error::other(format!("{} has to be read first; unpack it, and keep its time", path.display())));
    }
    // A program may still be writing to the last of the rotated files.
    let is_followed = left <= 2 && path.extension().is_none_or(|it| it != "gz");
    Ok(Part::File { path: if is_followed { followed } else { path }.into(), file: Some(open_file(path)?), is_followed })
}
