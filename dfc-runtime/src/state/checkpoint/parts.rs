//! What a flow shows each of its slots to, both to save them and to restore them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::format;
use std::fs::File;
use std::marker::PhantomData;
use std::string::{String, ToString};
use std::vec::Vec;

use serde_with::{DeserializeAs, SerializeAs};

use super::cut::SavedPart;
use super::part::{Loader, Part, Saver};
use crate::Shard;
use crate::core::position::Resumable;
use crate::state::wire::Trouble;

/// Which processes of a cluster have a part.
#[derive(Clone, Copy)]
pub enum Site {
    /// Process 0.
    Home,
    /// The owner of this partition.
    Partition(usize),
    /// Each has its own, or some of its keys.
    Each,
}

/// The name of a part, what it is in words, and where it is.
pub type Label = (&'static str, &'static str, Site);

/// The length of each part in the last checkpoint.
pub type Lengths = HashMap<(&'static str, Option<usize>), usize>;

/// One pass over the slots of a flow.
pub struct Parts<'p> {
    shard: Shard,
    pass: Pass<'p>,
    trouble: Option<Trouble>,
}

pub enum Pass<'p> {
    Save(&'p mut Saved, &'p mut Lengths),
    /// Only inputs and outputs are saved.
    Flush(&'p mut Saved),
    /// The parts of a checkpoint by name, and the names that the flow has asked for.
    Restore(&'p BTreeMap<&'p str, Vec<&'p SavedPart>>, &'p mut BTreeSet<&'static str>),
}

#[derive(Default)]
pub struct Saved {
    pub parts: Vec<SavedPart>,
    pub unsynced: Vec<File>,
}

impl Site {
    fn partition(self) -> Option<usize> {
        if let Self::Partition(partition) = self { Some(partition) } else { None }
    }

    /// This process among those that have the part, if it is one of them.
    fn holder(self, shard: Shard) -> Option<Shard> {
        match self {
            Self::Each => Some(shard),
            _ => shard.owns(self.partition().unwrap_or(0)).then_some(Shard::WHOLE),
        }
    }
}

impl<'p> Parts<'p> {
    /// Has `visit` show it every slot.
    pub(super) fn pass(shard: Shard, pass: Pass<'p>, visit: impl FnOnce(&mut Self)) -> Result<(), Trouble> {
        let mut parts = Self { shard, pass, trouble: None };
        visit(&mut parts);
        parts.trouble.map_or(Ok(()), Err)
    }

    /// A state that serde writes through the adapter `A`. `assign` gives it the value that was saved.
    pub fn value<A: SerializeAs<T> + for<'b> DeserializeAs<'b, T>, T>(
        &mut self,
        label: Label,
        state: &mut T,
        assign: fn(&mut T, T),
    ) {
        self.table(label, &mut Value::<A, T> { state, assign, adapter: PhantomData });
    }

    /// A table or a queue.
    pub fn table(&mut self, label @ (name, _, site): Label, part: &mut dyn Part) {
        let Some((holder, pieces)) = self.pieces(label) else { return };
        let outcome = match &mut self.pass {
            Pass::Save(saved, lengths) => {
                let length = lengths.entry((name, site.partition())).or_default();
                let mut saver = Saver::new(*length);
                part.save(&mut saver);
                let piece = saver.finish().map(|(bytes, outline)| SavedPart { outline, bytes, ..empty(label) });
                *length = piece.as_ref().map_or(0, |piece| piece.bytes.len());
                piece.map(|piece| saved.parts.push(piece)).map_err(|why| format!("`{name}` cannot be saved: {why}"))
            }
            Pass::Flush(_) => Ok(()),
            Pass::Restore(..) => restore(name, part, &pieces, holder),
        };
        self.trouble = outcome.err();
    }

    /// An input or an output.
    pub fn position(&mut self, label @ (name, ..): Label, state: &mut dyn Resumable) {
        let Some((holder, pieces)) = self.pieces(label) else { return };
        let outcome = match &mut self.pass {
            Pass::Save(saved, _) | Pass::Flush(saved) => state
                .save(&mut saved.unsynced)
                .map(|positions| saved.parts.push(SavedPart { positions, ..empty(label) })),
            Pass::Restore(..) => state.resume(&pieces.iter().flat_map(|it| &it.positions).collect::<Vec<_>>(), holder),
        };
        self.trouble = outcome.err().map(|error| format!("`{name}`: {error}"));
    }

    /// What has been saved of a part, with [`Site::holder`]. `None` if there is nothing to do for it here.
    fn pieces(&mut self, (name, kind, site): Label) -> Option<(Shard, Vec<&'p SavedPart>)> {
        let mut pieces = Vec::new();
        if let Pass::Restore(all, known) = &mut self.pass
            && let Some(saved) = all.get(name)
        {
            known.insert(name);
            if let Some(other) = saved.iter().find(|it| it.kind != kind) {
                self.trouble.get_or_insert(misfit(name, &format!("it was {}, and is now {kind}", other.kind)));
            }
            pieces.extend(saved.iter().filter(|it| it.partition == site.partition()));
        }
        Some((site.holder(self.shard).filter(|_| self.trouble.is_none())?, pieces))
    }
}

fn empty((name, kind, site): Label) -> SavedPart {
    SavedPart { name: name.to_string(), kind: kind.to_string(), partition: site.partition(), ..SavedPart::default() }
}

fn misfit(name: &str, why: &str) -> String {
    format!("`{name}` no longer fits the checkpoint: {why}. Change it back, or give it another name to start it empty")
}

fn restore(name: &str, part: &mut dyn Part, pieces: &[&SavedPart], holder: Shard) -> Result<(), Trouble> {
    let pieces = match pieces.len() {
        _ if part.is_keyed() || pieces.is_empty() => pieces,
        count if count == holder.count => &pieces[holder.index..=holder.index],
        count => {
            let now = holder.count;
            return Err(format!(
                "`{name}` belongs to a `sharded` source, so the job needs {count} as its number of processes, not {now}"
            ));
        }
    };
    pieces.iter().try_for_each(|piece| {
        let mut loader = Loader::new(&piece.bytes, holder);
        part.restore(&mut loader).map_err(|why| misfit(name, &why))?;
        if loader.has_matched(piece.outline) { Ok(()) } else { Err(misfit(name, "a type in it has changed")) }
    })
}

struct Value<'s, A, T> {
    state: &'s mut T,
    assign: fn(&mut T, T),
    adapter: PhantomData<A>,
}

impl<A: SerializeAs<T> + for<'b> DeserializeAs<'b, T>, T> Part for Value<'_, A, T> {
    fn save(&mut self, out: &mut Saver) {
        out.value_as::<A, T>(self.state);
    }

    fn restore(&mut self, saved: &mut Loader<'_>) -> Result<(), Trouble> {
        saved.value_as::<A, T>().map(|value| (self.assign)(self.state, value))
    }
}
