//! Keys that have deadlines of their own, as a part of a checkpoint. The indexes and the heap are made anew.

use alloc::vec::Vec;

use super::{Listing, LiveKeys, Slot};
use crate::ops::keyed::Form;
use crate::ops::time::{NEVER, Time};
use crate::ops::window::summary::OverTime;
use crate::state::checkpoint::{Loader, Part, Saver, Stored};
use crate::state::wire::Trouble;

/// A key, its queue, how many entries that has, its start and its deadline.
type Entry<Q> = (<Q as crate::Summary>::Key, Q, u64, Time, Time);

impl<Q: OverTime<Key: Stored> + Stored> Part for LiveKeys<Q> {
    fn save(&mut self, out: &mut Saver) {
        self.0.read(|keys| {
            let slots = keys.slots.iter().flatten();
            out.entries::<Entry<Q>>(slots.map(|it| (&it.key, &it.queue, it.entries, it.start, it.deadline)));
            let open_before =
                |count: &mut usize, slot: &Option<_>| Some(core::mem::replace(count, *count + slot.iter().len()));
            let places: Vec<usize> = keys.slots.iter().scan(0, open_before).collect();
            let is_open = |index: usize, birth| keys.slots[index].as_ref().is_some_and(|slot| slot.birth == birth);
            let expiries = keys.expiries.iter().filter(|&&(_, index, birth)| is_open(index, birth));
            out.entries::<(Time, usize)>(expiries.map(|&(time, index, _)| (time, places[index])));
        });
    }

    fn restore(&mut self, saved: &mut Loader<'_>) -> Result<(), Trouble> {
        self.0.change(|keys| {
            saved.entries(|(key, queue, entries, start, deadline): Entry<Q>| {
                let index = keys.open(Q::Form::probe(&key), start);
                keys.slots[index] =
                    Some(Slot { key, queue, birth: keys.births, entries, start, deadline, listed: deadline });
                keys.deadlines.extend((deadline < NEVER).then(|| Listing::of(deadline, index)));
                true
            })?;
            saved.entries(|(time, index): (Time, usize)| {
                let slot = keys.slots.get(index).and_then(Option::as_ref);
                slot.inspect(|slot| keys.expiries.push_back((time, index, slot.birth))).is_some()
            })
        })
    }
}
