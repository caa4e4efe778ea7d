//! The watermark of each origin of a table, and that of the table.

use alloc::vec::Vec;

use super::errors::Late;
use super::links::{Basis, Follows, Links, Origin, Signal, number_in, shard_in, tag_of};
use super::units::{EARLIEST, NEVER, Time, TimeType};
use crate::ops::shuffle::Shard;

/// Where an event comes in a table's order: by a time, and then by its tag.
pub type Place = (Time, u64);

pub struct Watermarks {
    /// One for each shard of each origin, in the order of their tags. An origin's shards are added when one is first heard of.
    pub(super) marks: Vec<Mark>,
    /// The tags of the sources and tables that have ended.
    ended: Vec<u64>,
    /// No event can come before this place any more. Its time is the table's watermark.
    pub frontier: Place,
    /// The greatest time of an event that has counted, or the time by the clock.
    pub greatest: Time,
}

#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub tag: u64,
    pub origin: &'static Origin,
    pub watermark: Time,
    /// When it was last heard from, by the clock.
    heard: u64,
    pub state: State,
    pub failures: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Live,
    Quiet,
    Ended,
}

/// One watermark, for a profile.
#[cfg(feature = "instrument")]
pub struct Reading {
    /// The name and the shard of its origin. The table's own has none.
    pub origin: Option<(&'static str, Shard)>,
    pub watermark: Option<Time>,
    pub late: u64,
}

impl Watermarks {
    pub const fn new() -> Self {
        Self { marks: Vec::new(), ended: Vec::new(), frontier: (EARLIEST, 0), greatest: EARLIEST }
    }

    #[inline]
    pub(super) fn prepare(&mut self, links: &Links) {
        if self.marks.is_empty() {
            self.add_origins(links);
        }
    }

    #[cold]
    fn add_origins(&mut self, links: &Links) {
        self.marks.extend(links.origins.iter().map(|origin| {
            let state = if origin.ends_with == Some(&[]) && !origin.holds { State::Ended } else { State::Live };
            let tag = tag_of(origin.number, Shard::WHOLE);
            Mark { tag, origin, watermark: EARLIEST, heard: 0, state, failures: 0 }
        }));
    }

    #[inline]
    pub(super) fn index_of(&mut self, links: &Links, tag: u64) -> usize {
        self.prepare(links);
        self.marks.binary_search_by_key(&tag, |mark| mark.tag).unwrap_or_else(|_| self.add_shards(tag))
    }

    /// Gives the index of `tag`, or an index past the marks if its origin is not one of this table's.
    #[cold]
    fn add_shards(&mut self, tag: u64) -> usize {
        let (number, Shard { index, count }) = (number_in(tag), shard_in(tag));
        let Some(first) = self.marks.iter().position(|mark| mark.origin.number == number) else { return usize::MAX };
        // A job that has resumed with another number of processes has the shards of its checkpoint.
        let known = first..first + self.marks[first..].iter().take_while(|mark| mark.origin.number == number).count();
        let slowest = self.marks[known.clone()].iter().min_by_key(|mark| mark.watermark);
        let whole = *slowest.unwrap_or(&self.marks[first]);
        let shards = (0..count).map(|index| Mark { tag: tag_of(number, Shard { index, count }), ..whole });
        self.marks.splice(known, shards);
        first + index
    }

    /// Takes in the `time` of an event that is late once its watermark has reached `deadline`. Gives that watermark afterwards.
    #[inline]
    pub fn judge(&mut self, links: &Links, tag: u64, time: Time, deadline: Time, now: u64) -> Result<Time, Late> {
        let Basis::Event { ahead, .. } = links.basis else {
            self.follow_clock(time);
            return Ok(self.greatest);
        };
        let index = self.index_of(links, tag);
        let mark = &mut self.marks[index];
        mark.hear(now);
        let watermark = mark.watermark.max(self.frontier.0);
        let is_ahead = ahead.is_some_and(|ahead| watermark > EARLIEST && time - watermark > ahead.into());
        if watermark >= deadline || is_ahead {
            mark.failures += 1;
            return Err(Late { time, watermark });
        }
        Ok(watermark.max(self.raise_at(links, index, time)))
    }

    /// Takes in the time of an event that needs no judging.
    pub fn raise(&mut self, links: &Links, tag: u64, time: Time) {
        if let Basis::Event { .. } = links.basis {
            let index = self.index_of(links, tag);
            self.raise_at(links, index, time);
        } else {
            self.follow_clock(time);
        }
    }

    #[inline]
    fn raise_at(&mut self, links: &Links, index: usize, time: Time) -> Time {
        let mark = &mut self.marks[index];
        if mark.origin.follows == Follows::Events {
            mark.watermark = mark.watermark.max(time - links.basis.late());
        }
        let watermark = mark.watermark;
        self.greatest = self.greatest.max(time);
        self.move_frontier(links, 0);
        watermark
    }

    #[inline]
    fn follow_clock(&mut self, now: Time) {
        self.greatest = self.greatest.max(now);
        self.frontier = (self.greatest, u64::MAX);
    }

    /// `started` is when an origin that has never been heard from fell silent.
    pub fn look_at_clock(&mut self, links: &Links, now: u64, started: u64) {
        let Some(quiet) = links.basis.quiet() else {
            if let Basis::Clock = links.basis {
                self.follow_clock(now.into());
            }
            return;
        };
        self.prepare(links);
        for mark in self.marks.iter_mut().filter(|mark| mark.state == State::Live) {
            mark.heard = mark.heard.max(started);
            if now.saturating_sub(mark.heard) >= quiet {
                mark.state = State::Quiet;
            }
        }
        self.move_frontier(links, now);
    }

    /// If no origin is live, time goes on by the clock from the last watermarks of the quiet ones.
    #[inline]
    fn move_frontier(&mut self, links: &Links, now: u64) {
        let holding = self.marks.iter().filter(|mark| mark.origin.holds);
        let live = holding.clone().filter(|mark| mark.state == State::Live).map(|mark| (mark.watermark, mark.tag));
        let frontier = live.min().unwrap_or_else(|| {
            let silence = |mark: &Mark| if mark.state == State::Quiet { now.saturating_sub(mark.heard) } else { 0 };
            let known = holding.filter(|mark| mark.watermark > EARLIEST);
            let moved = known.map(|mark| mark.watermark + Time::from(silence(mark)) / links.basis.unit());
            (moved.max().unwrap_or(EARLIEST), u64::MAX)
        });
        self.frontier = self.frontier.max(frontier);
    }

    /// When the clock has to be looked at, if the table has work for the watermark `next`.
    pub fn deadline(&self, links: &Links, next: Time, now: u64) -> u64 {
        let Some(quiet) = links.basis.quiet() else { return u64::from_time(next) };
        let with = |state| self.marks.iter().filter(move |mark| mark.state == state && mark.origin.holds);
        with(State::Live).map(|mark| mark.heard.saturating_add(quiet)).min().unwrap_or_else(|| {
            let waits = with(State::Quiet).filter(|mark| mark.watermark > EARLIEST).map(|mark| {
                let wait = next.saturating_sub(mark.watermark).saturating_mul(links.basis.unit());
                mark.heard.saturating_add(u64::from_time(wait))
            });
            waits.chain(links.passes_watermark.then(|| now.saturating_add(quiet))).min().unwrap_or(u64::MAX)
        })
    }

    /// Takes in a signal, and says whether all origins have now ended.
    pub fn hear(&mut self, links: &Links, (tag, start, end): Signal, now: u64) -> bool {
        self.index_of(links, tag);
        if end == NEVER && !self.ended.contains(&tag) {
            self.ended.push(tag);
        }
        let has_ended = |number: u32| {
            let tags = self.ended.iter().filter(|&&tag| number_in(tag) == number);
            tags.clone().next().is_some_and(|&tag| shard_in(tag).count == tags.count())
        };
        for mark in &mut self.marks {
            let time = match mark.origin.follows {
                Follows::Starts(number) => (number == number_in(tag)).then_some(start),
                Follows::Ends(number) => (number == number_in(tag)).then_some(end),
                Follows::Events => None,
            };
            if let Some(time) = time.filter(|&time| time > EARLIEST && time < NEVER) {
                mark.watermark = mark.watermark.max(time.div_euclid(links.basis.unit()) - links.basis.late());
                mark.hear(now);
            }
            // A shard ends by itself.
            let is_over = |&number: &u32| {
                if number == mark.origin.number { self.ended.contains(&mark.tag) } else { has_ended(number) }
            };
            if mark.origin.ends_with.is_some_and(|all| all.iter().all(is_over)) {
                mark.state = State::Ended;
            }
        }
        if let Basis::Event { .. } = links.basis {
            self.move_frontier(links, now);
        }
        self.marks.iter().all(|mark| mark.state == State::Ended)
    }

    /// Whether the origin with this index is what the table's watermark waits for.
    pub fn is_behind(&self, links: &Links, origin: usize) -> bool {
        let mut own = self.marks.iter().filter(|mark| mark.origin.number == links.origins[origin].number);
        own.any(|mark| mark.watermark <= self.frontier.0)
    }

    /// Whether the table has one origin, with one shard.
    pub fn is_lone(&self) -> bool {
        self.marks.len() <= 1
    }

    /// Whether the table's watermark is always the time of its newest event.
    pub fn follows_newest(&self, links: &Links) -> bool {
        let is_followed = |mark: &Mark| mark.origin.follows == Follows::Events && mark.state == State::Live;
        matches!((links.basis, &self.marks[..]), (Basis::Event { late: 0, .. }, [mark]) if is_followed(mark))
    }

    /// The watermark of the table, and then that of each origin.
    #[cfg(feature = "instrument")]
    pub fn readings(&self) -> impl Iterator<Item = Reading> {
        let known = |watermark: Time| (watermark > EARLIEST).then_some(watermark);
        let late = self.marks.iter().map(|mark| mark.failures).sum();
        let each = self.marks.iter().map(move |mark| Reading {
            origin: Some((mark.origin.name, shard_in(mark.tag))),
            watermark: known(mark.watermark),
            late: mark.failures,
        });
        [Reading { origin: None, watermark: known(self.frontier.0), late }].into_iter().chain(each)
    }
}

impl Mark {
    #[inline]
    fn hear(&mut self, now: u64) {
        self.heard = now;
        if self.state == State::Quiet {
            self.state = State::Live;
        }
    }
}
