//! A timed table as a part of a checkpoint.
//!
//! The number of an origin changes from build to build, so origins are matched by name. One that was quiet is live again,
//! since the time for which the job was down is no silence. So is a source that had ended, until it has said that again.

use alloc::string::String;
use alloc::vec::Vec;

use super::keeper::Keeper;
use super::links::{number_in, shard_in, tag_of};
use super::table::Timed;
use super::units::Time;
use super::watermarks::{Place, State};
use crate::state::checkpoint::{Loader, Part, Saver, Stored};
use crate::state::wire::Trouble;

/// A tag, its watermark, whether it has ended, and how many of its events were late.
type SavedMark = (u64, Time, bool, u64);

impl<K: Keeper<Event: Stored> + Part> Part for Timed<K> {
    fn save(&mut self, out: &mut Saver) {
        self.settle();
        out.entries::<(u32, String)>(Self::LINKS.origins.iter().map(|origin| (origin.number, origin.name)));
        out.value(&(self.marks.frontier, self.marks.greatest));
        let marks = self.marks.marks.iter();
        out.entries::<SavedMark>(marks.map(|it| (it.tag, it.watermark, it.state == State::Ended, it.failures)));
        out.entries::<(Place, K::Event)>(self.waiting.by_arrival());
        self.keeper.save(out);
    }

    fn restore(&mut self, saved: &mut Loader<'_>) -> Result<(), Trouble> {
        let mut numbers: Vec<(u32, u32)> = Vec::new();
        saved.entries(|(number, name): (u32, String)| {
            let mut namesakes = Self::LINKS.origins.iter().filter(|origin| origin.name == name);
            let own = namesakes.find(|origin| numbers.iter().all(|it| it.1 != origin.number));
            numbers.extend(own.map(|own| (number, own.number)));
            true
        })?;
        let own_tag = |tag| {
            let own = numbers.iter().find(|it| it.0 == number_in(tag) && shard_in(tag).index < shard_in(tag).count);
            own.map(|it| tag_of(it.1, shard_in(tag)))
        };
        let own_place = |(time, tag): Place| (time, if tag == u64::MAX { tag } else { own_tag(tag).unwrap_or(0) });
        let (frontier, greatest) = saved.value()?;
        (self.marks.frontier, self.marks.greatest) = (own_place(frontier), greatest);
        self.marks.prepare(Self::LINKS);
        saved.entries(|(tag, watermark, has_ended, failures): SavedMark| {
            let index = own_tag(tag).map(|tag| self.marks.index_of(Self::LINKS, tag));
            if let Some(mark) = index.and_then(|index| self.marks.marks.get_mut(index)) {
                (mark.watermark, mark.failures) = (watermark, failures);
                if has_ended && mark.origin.ends_with.is_some_and(|sources| !sources.contains(&mark.origin.number)) {
                    mark.state = State::Ended;
                }
            }
            true
        })?;
        saved.entries(|(place, event)| {
            self.hold(own_place(place), event);
            true
        })?;
        self.keeper.restore(saved)
    }
}
