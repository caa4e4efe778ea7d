//! Shares the table of claims among the threads, and tells each firing when it can go ahead.

use core::cmp::Reverse;
use core::time::Duration;
use std::collections::BinaryHeap;
use std::sync::Arc;
use std::vec::Vec;

use crate::exec::threads::sync::{Condvar, Mutex, MutexGuard, unpoisoned};
use crate::ops::guard::claims::{Claim, Claims, RequestId};
use crate::ops::keyed::Hashed;

pub struct Locks<J> {
    pub(super) table: Mutex<Table<J>>,
    pub(super) changed: Condvar,
}

pub struct Table<J> {
    pub(super) claims: Claims<Owner<J>>,
    /// The firings that threads wait for, in groups such as a batch.
    pub(super) groups: Hashed<u64, Group>,
    pub(super) opened: u64,
    pub(super) sleepers: usize,
}

#[derive(Default)]
pub(super) struct Group {
    /// Each with its place in the group. The earliest goes first.
    pub(super) granted: BinaryHeap<Reverse<(usize, RequestId)>>,
    pub(super) unstarted: usize,
    /// Set if one thread waits for this group alone. There can be hundreds of those, so each is woken by itself.
    pub(super) waiter: Option<Arc<Condvar>>,
}

pub(super) enum Owner<J> {
    Member { group: u64, index: usize },
    Job(J),
}

/// How a node gets its guards where its thread has to wait for them anyway, as in an ordered stage.
pub trait Lock: Sync {
    /// Waits until `claims` are granted, and holds them until the result is dropped.
    fn hold(&self, claims: Vec<Claim>) -> Hold<'_>;

    /// Ends a request.
    fn release(&self, request: RequestId);
}

pub struct Hold<'l>(pub(in crate::exec::threads) &'l dyn Lock, pub(in crate::exec::threads) RequestId);

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        self.0.release(self.1);
    }
}

impl<J> Locks<J> {
    pub fn new(items: Vec<usize>) -> Self {
        let table = Table { claims: Claims::new(items), groups: Hashed::new(), opened: 0, sleepers: 0 };
        Self { table: Mutex::new(table), changed: Condvar::new() }
    }

    pub fn wake_all(&self) {
        self.lock().groups.iter().filter_map(|(_, group)| group.waiter.as_ref()).for_each(|waiter| waiter.notify_one());
        self.changed.notify_all();
    }

    /// Whether any firing of a batch, or any thread, has yet to get its keys.
    pub fn is_awaited(&self) -> bool {
        self.lock().groups.len() > 0
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Table<J>> {
        unpoisoned(self.table.lock())
    }

    pub(super) fn sleep<'g>(
        &self,
        mut table: MutexGuard<'g, Table<J>>,
        most: Option<Duration>,
    ) -> MutexGuard<'g, Table<J>> {
        table.sleepers += 1;
        table = match most {
            Some(most) => unpoisoned(self.changed.wait_timeout(table, most)).0,
            None => unpoisoned(self.changed.wait(table)),
        };
        table.sleepers -= 1;
        table
    }

    pub(super) fn wake(&self, table: &Table<J>) {
        if table.sleepers > 0 {
            self.changed.notify_all();
        }
    }

    /// Starts the earliest member of `group` that is granted. The group ends with its last.
    pub(super) fn start(&self, table: &mut Table<J>, group: u64) -> Option<(usize, RequestId)> {
        let members = table.groups.get_mut(group)?;
        let Reverse(member) = members.granted.pop()?;
        members.unstarted -= 1;
        if members.unstarted == 0 {
            let is_shared = table.groups.remove(group).is_some_and(|group| group.waiter.is_none());
            is_shared.then(|| self.wake(table));
        }
        Some(member)
    }
}

impl<J> Table<J> {
    /// Whether any member of `group` has yet to start.
    pub(super) fn is_open(&self, group: u64) -> bool {
        self.groups.get(group).is_some()
    }
}
