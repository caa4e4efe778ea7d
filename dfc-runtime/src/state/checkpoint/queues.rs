//! Queues, sources and the clock as parts. A queue's capacity is not saved, since it differs between builds.

use std::collections::VecDeque;

use heapless::Deque;

use super::part::{Loader, Part, Saver, Stored};
use crate::core::alarm::Alarm;
use crate::core::queue::{Fifo, Window};
use crate::core::source::{HeadStart, Source};
use crate::core::stamps::{Stamps, Tags, WindowIndex};
use crate::ops::exit::ExitQueue;
use crate::state::wire::Trouble;

impl<T: Stored, const CAPACITY: usize, const SIZE: usize, const STEP: usize> Part for Window<T, CAPACITY, SIZE, STEP> {
    fn save(&mut self, out: &mut Saver) {
        out.value(&(self.head.saturating_sub(self.elements.len()), self.abandoned));
        out.entries::<T>(self.elements.iter().skip(self.head));
    }

    fn restore(&mut self, saved: &mut Loader<'_>) -> Result<(), Trouble> {
        (self.head, self.abandoned) = saved.value()?;
        self.head = self.head.min(STEP.saturating_sub(SIZE));
        self.elements.clear();
        saved.entries(|element| self.elements.push(element).is_ok())
    }
}

/// Makes a part of a type that has a `Deque` and some numbers.
macro_rules! deques {
    ($([$($size:ident),*] $ty:ident, $deque:ident: $item:ty, ($($number:ident),*);)*) => {$(
        impl<T: Stored, $(const $size: usize),*> Part for $ty<T, $($size),*> {
            fn save(&mut self, out: &mut Saver) {
                out.value(&($(self.$number,)*));
                out.entries::<$item>(self.$deque.iter());
            }

            fn restore(&mut self, saved: &mut Loader<'_>) -> Result<(), Trouble> {
                ($(self.$number,)*) = saved.value()?;
                Deque::clear(&mut self.$deque);
                saved.entries(|item| self.$deque.push_back(item).is_ok())
            }
        }
    )*};
}

deques! {
    [CAPACITY, SIZE] Fifo, elements: T, (abandoned);
    [CAPACITY] Stamps, events: (T, usize), (skipped);
    [CAPACITY] Tags, events: (T, u64), (start, end);
}

impl Part for WindowIndex {
    fn save(&mut self, out: &mut Saver) {
        out.value(&self.0);
    }

    fn restore(&mut self, saved: &mut Loader<'_>) -> Result<(), Trouble> {
        saved.value().map(|index| self.0 = index)
    }
}

/// The events that wait for an async node.
impl<T: Stored> Part for VecDeque<T> {
    fn save(&mut self, out: &mut Saver) {
        out.entries::<T>(self.iter());
    }

    fn restore(&mut self, saved: &mut Loader<'_>) -> Result<(), Trouble> {
        saved.entries(|event| {
            self.push_back(event);
            true
        })
    }
}

impl<T: Stored> Part for ExitQueue<T> {
    fn save(&mut self, out: &mut Saver) {
        out.entries::<T>(self.iter());
    }

    fn restore(&mut self, saved: &mut Loader<'_>) -> Result<(), Trouble> {
        saved.entries(|event| {
            self.push(event);
            true
        })
    }
}

impl Part for Source {
    fn save(&mut self, out: &mut Saver) {
        out.value(&self.is_done());
    }

    fn restore(&mut self, saved: &mut Loader<'_>) -> Result<(), Trouble> {
        saved.value().map(|is_done: bool| _ = is_done.then(|| self.end_in_job(false)))
    }
}

impl Part for HeadStart {
    fn save(&mut self, out: &mut Saver) {
        out.value(&(self.round, self.periods));
    }

    fn restore(&mut self, saved: &mut Loader<'_>) -> Result<(), Trouble> {
        saved.value().map(|(round, periods): (u64, u64)| *self = Self { round, periods: periods.min(round) })
    }
}

/// The system's clock may have been set back since the checkpoint.
impl Part for Alarm {
    fn save(&mut self, out: &mut Saver) {
        out.value(&self.now());
    }

    fn restore(&mut self, saved: &mut Loader<'_>) -> Result<(), Trouble> {
        saved.value().map(|now| self.earliest = now)
    }
}
