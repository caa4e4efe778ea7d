//! Shares the table of claims among the threads, and tells each firing when it can go ahead.

use core::cmp::Reverse;
use core::time::Duration;
use std::collections::BinaryHeap;
use std::sync::Arc;
use std::vec::Vec;

use super::claims::{Claim, Claims, RequestId};
use crate::keyed::Hashed;
use crate::threads::jobs::Job;
use crate::threads::pipeline::Pipeline;
use crate::threads::sync::{Condvar, Mutex, MutexGuard, unpoisoned};

pub struct Locks<J> {
    table: Mutex<Table<J>>,
    changed: Condvar,
}

pub struct Table<J> {
    claims: Claims<Owner<J>>,
    /// The firings that threads wait for, in groups such as a batch.
    groups: Hashed<u64, Group>,
    opened: u64,
    sleepers: usize,
}

#[derive(Default)]
struct Group {
    /// Each with its place in the group. The earliest goes first.
    granted: BinaryHeap<Reverse<(usize, RequestId)>>,
    unstarted: usize,
    /// Set if one thread waits for this group alone. There can be hundreds of those, so each is woken by itself.
    waiter: Option<Arc<Condvar>>,
}

enum Owner<J> {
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

pub struct Hold<'l>(pub(in crate::threads) &'l dyn Lock, pub(in crate::threads) RequestId);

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

    fn wake(&self, table: &Table<J>) {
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

impl<T: Send, J: Send> Pipeline<'_, T, J> {
    /// Asks for the claims of each member of a new group, in order.
    pub(super) fn open_group(
        &self,
        table: &mut Table<Job<J>>,
        members: impl ExactSizeIterator<Item = Vec<Claim>>,
    ) -> u64 {
        table.opened += 1;
        let group = table.opened;
        if members.len() > 0 {
            table.groups.insert(group, Group { unstarted: members.len(), ..Group::default() });
        }
        members.enumerate().for_each(|(index, claims)| table.claims.request(claims, Owner::Member { group, index }));
        self.pass_grants_on(table);
        group
    }

    /// Keeps a job until its claims are granted.
    pub(in crate::threads) fn park(&self, claims: Vec<Claim>, job: Job<J>) {
        let mut table = self.locks.lock();
        table.claims.request(claims, Owner::Job(job));
        self.pass_grants_on(&mut table);
    }

    fn pass_grants_on(&self, table: &mut Table<Job<J>>) {
        let mut is_news = false;
        while let Some((request, owner)) = table.claims.next_granted() {
            match owner {
                Owner::Job(job) => self.unpark(job, request),
                Owner::Member { group, index } => {
                    let Some(Group { granted, waiter, .. }) = table.groups.get_mut(group) else { continue };
                    is_news |= granted.is_empty() && waiter.is_none();
                    waiter.iter().for_each(|waiter| waiter.notify_one());
                    granted.push(Reverse((index, request)));
                }
            }
        }
        if is_news {
            self.locks.wake(table);
        }
    }
}

impl<T: Send, J: Send> Lock for Pipeline<'_, T, J> {
    fn hold(&self, claims: Vec<Claim>) -> Hold<'_> {
        let mut table = self.locks.lock();
        table.opened += 1;
        let group = table.opened;
        table.claims.request(claims, Owner::Member { group, index: 0 });
        // Every earlier grant has been passed on, so this can only be the new one.
        if let Some((request, _)) = table.claims.next_granted() {
            return Hold(self, request);
        }
        let waiter = Arc::new(Condvar::new());
        table.groups.insert(group, Group { unstarted: 1, waiter: Some(waiter.clone()), ..Group::default() });
        while !self.run.has_panicked() {
            if let Some((_, request)) = self.locks.start(&mut table, group) {
                return Hold(self, request);
            }
            table = unpoisoned(waiter.wait(table));
        }
        drop(table);
        crate::threads::blame::cancel()
    }

    fn release(&self, request: RequestId) {
        let mut table = self.locks.lock();
        table.claims.release(request);
        self.pass_grants_on(&mut table);
    }
}
