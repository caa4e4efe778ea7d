//! The events that wait for a watermark.

use alloc::collections::{BinaryHeap, VecDeque};
use core::cmp::Ordering;

use super::watermarks::Place;

/// A priority queue that is first in first out within one place. Events that come in order cost no more than in a list.
pub struct Waiting<E> {
    in_order: VecDeque<Entry<E>>,
    others: BinaryHeap<Entry<E>>,
    arrivals: u64,
}

struct Entry<E> {
    place: Place,
    arrival: u64,
    event: E,
}

impl<E> Waiting<E> {
    pub const fn new() -> Self {
        Self { in_order: VecDeque::new(), others: BinaryHeap::new(), arrivals: 0 }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.in_order.len() + self.others.len()
    }

    #[inline]
    pub fn push(&mut self, place: Place, event: E) {
        self.arrivals += 1;
        let entry = Entry { place, arrival: self.arrivals, event };
        if self.in_order.back().is_none_or(|last| last.place <= place) {
            self.in_order.push_back(entry);
        } else {
            self.others.push(entry);
        }
    }

    /// All of them, in the order of their arrival.
    #[cfg(feature = "persist")]
    pub fn by_arrival(&self) -> impl Iterator<Item = (Place, &E)> {
        let mut all: alloc::vec::Vec<_> = self.in_order.iter().chain(&self.others).collect();
        all.sort_by_key(|entry| entry.arrival);
        all.into_iter().map(|entry| (entry.place, &entry.event))
    }

    #[inline]
    pub fn first(&self) -> Option<Place> {
        self.in_order.front().max(self.others.peek()).map(|entry| entry.place)
    }

    #[inline]
    pub fn pop(&mut self) -> Option<E> {
        let entry =
            if self.in_order.front() > self.others.peek() { self.in_order.pop_front() } else { self.others.pop() };
        entry.map(|entry| entry.event)
    }
}

/// The earliest is the greatest, since that is what a heap gives first.
impl<E> Ord for Entry<E> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        (other.place, other.arrival).cmp(&(self.place, self.arrival))
    }
}

impl<E> PartialOrd for Entry<E> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<E> PartialEq for Entry<E> {
    fn eq(&self, other: &Self) -> bool {
        self.arrival == other.arrival
    }
}

impl<E> Eq for Entry<E> {}
