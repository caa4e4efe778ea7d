//! The windows of `every` as a part of a checkpoint.

use alloc::borrow::Cow;

use super::{History, Panes};
use crate::ops::keyed::Form;
use crate::ops::time::{NEVER, Time};
use crate::ops::window::summary::OverTime;
use crate::state::checkpoint::{Loader, Part, Saver, Stored};
use crate::state::wire::Trouble;

impl<Q: OverTime<Key: Stored> + Stored> Part for Panes<Q> {
    fn save(&mut self, out: &mut Saver) {
        out.value(&(self.next_end, self.held));
        let panes = self.open.iter().map(|(&end, pane)| (end, &**pane)).chain([(self.current_end, &self.current)]);
        out.entries::<(Time, Q::Key, Q)>(panes.flat_map(|(end, pane)| {
            let only = pane.only.iter().map(|(key, queue)| (Cow::Borrowed(key), queue));
            pane.keys.lend_all().chain(only).map(move |(key, queue)| (end, key, queue))
        }));
        out.entries::<(Q::Key, History<Q>)>(self.sealed.iter());
    }

    fn restore(&mut self, saved: &mut Loader<'_>) -> Result<(), Trouble> {
        (self.next_end, self.held) = saved.value()?;
        saved.entries(|(end, key, queue): (Time, Q::Key, Q)| {
            self.turn_to(end);
            *self.current.add(Q::Form::probe(&key)) = queue;
            end != NEVER
        })?;
        saved.entries(|sealed| {
            self.sealed.push(sealed);
            true
        })
    }
}
