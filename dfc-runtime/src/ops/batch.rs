//! `batch` inputs.

use super::time::{EARLIEST, Keeper, Linked, NEVER, Output, Time, Timed};
use crate::core::alarm::Alarm;
#[cfg(feature = "persist")]
use crate::state::{
    checkpoint::{Loader, Part, Saver, Stored},
    wire::Trouble,
};

/// The generated type for the `batch` inputs of one node.
pub trait Batched: Linked {
    /// What one event brings.
    type Item;
    /// A `Vec` for each input.
    type Columns;

    /// The most items in a batch.
    const UPTO: usize;
    /// How many nanoseconds an item may wait.
    const WITHIN: Option<u64>;

    /// Columns with room for `items`.
    fn with_capacity(items: usize) -> Self::Columns;

    /// Adds an item to the columns.
    fn push(columns: &mut Self::Columns, item: Self::Item);
}

/// The items that have been collected.
pub struct Collected<B: Batched> {
    columns: Option<B::Columns>,
    length: usize,
    /// The length of the last batch, for which the next has room.
    last_length: usize,
    deadline: Time,
}

/// The items of a batch never wait for a watermark.
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub enum NoEvent {}

impl<B: Batched> Keeper for Collected<B> {
    type Node = B;
    type Event = NoEvent;
    type Running = B::Columns;
    type Closed = ();

    const NEW: Self = Self { columns: None, length: 0, last_length: 0, deadline: NEVER };

    fn count(&mut self, event: Self::Event) -> Output<Self> {
        match event {}
    }

    #[inline]
    fn deadline(&self) -> Time {
        if self.length >= B::UPTO { EARLIEST } else { self.deadline }
    }

    fn close(&mut self) -> Output<Self> {
        (self.last_length, self.length, self.deadline) = (self.length, 0, NEVER);
        (self.columns.take(), None)
    }

    fn close_rest(&mut self, _: Time) -> Option<Output<Self>> {
        (self.length > 0).then(|| self.close())
    }

    #[inline]
    fn held(&self) -> usize {
        self.length
    }
}

impl<B: Batched> Timed<Collected<B>> {
    /// Adds an item, and says whether anything is due.
    #[inline]
    pub fn add(&mut self, item: B::Item, alarm: Option<&Alarm>) -> bool {
        let batch = &mut self.keeper;
        B::push(batch.columns.get_or_insert_with(|| B::with_capacity(batch.last_length)), item);
        batch.length += 1;
        if let Some((within, alarm)) = B::WITHIN.zip(alarm).filter(|_| batch.length == 1) {
            let deadline = alarm.now().saturating_add(within);
            batch.deadline = deadline.into();
            alarm.set(deadline);
        }
        batch.length >= B::UPTO || batch.length > self.limit
    }
}

#[cfg(feature = "persist")]
impl<B: Batched<Columns: Stored>> Part for Collected<B> {
    fn save(&mut self, out: &mut Saver) {
        out.value(&self.columns);
        out.value(&(self.length, self.deadline));
    }

    fn restore(&mut self, saved: &mut Loader<'_>) -> Result<(), Trouble> {
        self.columns = saved.value()?;
        saved.value().map(|saved| (self.length, self.deadline) = saved)
    }
}
