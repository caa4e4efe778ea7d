//! How a pipeline asks for claims and passes them on.

use super::locks::{Group, Hold, Lock, Owner, Table};
use crate::exec::threads::job_queue::Job;
use crate::exec::threads::pipeline::Pipeline;
use crate::exec::threads::sync::{Condvar, unpoisoned};
use crate::ops::guard::claims::{Claim, RequestId};
use core::cmp::Reverse;
use std::sync::Arc;
use std::vec::Vec;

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
    pub(in crate::exec::threads) fn park(&self, claims: Vec<Claim>, job: Job<J>) {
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
        crate::exec::threads::blame::cancel()
    }

    fn release(&self, request: RequestId) {
        let mut table = self.locks.lock();
        table.claims.release(request);
        self.pass_grants_on(&mut table);
    }
}
