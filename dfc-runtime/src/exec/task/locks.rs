//! Guards on a task. A firing asks for all its keys when it begins, and waits for them as a future.

use std::sync::Mutex;
use std::vec::Vec;

use tokio::sync::oneshot::{self, Receiver, Sender};

use crate::core::poison::lock;
use crate::ops::guard::claims::{Claim, Claims, RequestId};

/// The claims of all firings.
pub struct TaskLocks(Mutex<Claims<Sender<RequestId>>>);

/// One firing's request. Dropping it releases its keys, whether or not it has got them.
pub struct Request<'l> {
    locks: &'l TaskLocks,
    grant: Receiver<RequestId>,
    granted: Option<RequestId>,
}

impl TaskLocks {
    /// `items` has, for each guard, how many items it has as a pool.
    #[must_use]
    pub fn new<const N: usize>(items: [usize; N]) -> Self {
        Self(Mutex::new(Claims::new(items.into())))
    }

    /// Joins the queue of each of `claims`.
    pub fn ask(&self, claims: Vec<Claim>) -> Request<'_> {
        let (sender, grant) = oneshot::channel();
        self.change(|table| table.request(claims, sender));
        Request { locks: self, grant, granted: None }
    }

    fn change(&self, change: impl FnOnce(&mut Claims<Sender<RequestId>>)) {
        let mut table = lock(&self.0);
        change(&mut table);
        while let Some((id, owner)) = table.next_granted() {
            if owner.send(id).is_err() {
                table.release(id);
            }
        }
    }
}

impl Request<'_> {
    /// Waits for the keys.
    pub async fn granted(mut self) -> Self {
        self.granted = (&mut self.grant).await.ok();
        self
    }
}

impl Drop for Request<'_> {
    fn drop(&mut self) {
        self.grant.close();
        if let Some(id) = self.granted.or_else(|| self.grant.try_recv().ok()) {
            self.locks.change(|table| table.release(id));
        }
    }
}
