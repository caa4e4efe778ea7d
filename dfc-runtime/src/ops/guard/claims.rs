//! Who holds what, and who is next.

use core::hash::{BuildHasher, Hash};
use std::collections::VecDeque;
use std::vec::Vec;

use foldhash::SharedSeed;
use foldhash::fast::SeedableRandomState;

use crate::ops::keyed::Hashed;

/// How something is held.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    /// A whole guard, by a firing that reads some of its keys.
    ReadSome,
    /// The same for one that writes.
    WriteSome,
    /// With other readers.
    Read,
    /// Alone.
    Write,
    /// One item of a pool.
    Item,
}

/// One thing that a firing needs. A key is known by its hash, so two that collide merely take turns.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Claim {
    resource: u64,
    mode: Mode,
}

impl Claim {
    /// One key of guard number `guard`.
    #[inline]
    pub fn key(guard: u64, key: &impl Hash, mode: Mode) -> Self {
        let hash = SeedableRandomState::with_seed(guard, SharedSeed::global_random()).hash_one(key);
        Self { resource: hash | 1 << 63, mode }
    }

    /// All of guard number `guard`, or an item of it.
    #[must_use]
    pub fn whole(guard: u64, mode: Mode) -> Self {
        Self { resource: guard, mode }
    }
}

pub type RequestId = u64;

/// `O` is what is told when a request has all that it needs.
pub struct Claims<O> {
    resources: Hashed<u64, Resource>,
    requests: Hashed<RequestId, Request<O>>,
    issued: RequestId,
    /// For each guard, how many items it has as a pool.
    items: Vec<usize>,
    /// Requests that have got the last of what they have asked for so far.
    advanced: VecDeque<RequestId>,
}

#[derive(Default)]
struct Resource {
    /// For each mode.
    holders: [usize; 5],
    waiting: VecDeque<(RequestId, Mode)>,
}

struct Request<O> {
    claims: Vec<Claim>,
    missing: usize,
    /// Pools come after keys, so that no item lies idle behind a busy key.
    has_asked_pools: bool,
    owner: Option<O>,
}

impl<O> Claims<O> {
    pub fn new(items: Vec<usize>) -> Self {
        Self { resources: Hashed::new(), requests: Hashed::new(), issued: 0, items, advanced: VecDeque::new() }
    }

    pub fn request(&mut self, mut claims: Vec<Claim>, owner: O) {
        claims.sort_unstable();
        claims.dedup_by(|later, earlier| {
            let is_same = later.resource == earlier.resource;
            if is_same {
                let is_mixed = (earlier.mode, later.mode) == (Mode::WriteSome, Mode::Read);
                earlier.mode = if is_mixed { Mode::Write } else { earlier.mode.max(later.mode) };
            }
            is_same
        });
        self.issued += 1;
        self.requests.insert(self.issued, Request { claims, missing: 0, has_asked_pools: false, owner: Some(owner) });
        self.ask(self.issued);
    }

    pub fn release(&mut self, id: RequestId) {
        for Claim { resource: number, mode } in self.requests.remove(id).into_iter().flat_map(|request| request.claims)
        {
            let Some(resource) = self.resources.get_mut(number) else { continue };
            resource.holders[mode as usize] -= 1;
            while let Some(&(next, mode)) = resource.waiting.front()
                && resource.admit(mode, &self.items, number)
                && let Some(request) = self.requests.get_mut(next)
            {
                resource.waiting.pop_front();
                request.missing -= 1;
                self.advanced.extend((request.missing == 0).then_some(next));
            }
            if resource.holders == [0; 5] {
                self.resources.remove(number);
            }
        }
    }

    /// A request that now has all that it needs.
    pub fn next_granted(&mut self) -> Option<(RequestId, O)> {
        loop {
            let id = self.advanced.pop_front()?;
            let request = self.requests.get_mut(id)?;
            if core::mem::replace(&mut request.has_asked_pools, true) {
                return Some((id, request.owner.take()?));
            }
            self.ask(id);
        }
    }

    fn ask(&mut self, id: RequestId) {
        let Some(request) = self.requests.get_mut(id) else { return };
        let is_due = |claim: &&Claim| (claim.mode == Mode::Item) == request.has_asked_pools;
        for &Claim { resource: number, mode } in request.claims.iter().filter(is_due) {
            let resource = match self.resources.get_mut(number) {
                Some(resource) => resource,
                None => self.resources.insert(number, Resource::default()),
            };
            if !(resource.waiting.is_empty() && resource.admit(mode, &self.items, number)) {
                resource.waiting.push_back((id, mode));
                request.missing += 1;
            }
        }
        self.advanced.extend((request.missing == 0).then_some(id));
    }
}

impl Resource {
    /// Adds a holder, if those that it has allow that.
    fn admit(&mut self, mode: Mode, items: &[usize], number: u64) -> bool {
        let [_, write_some, read, write, taken] = self.holders;
        let is_free = match mode {
            Mode::ReadSome => write == 0,
            Mode::WriteSome => write + read == 0,
            Mode::Read => write + write_some == 0,
            Mode::Write => self.holders == [0; 5],
            Mode::Item => usize::try_from(number).is_ok_and(|pool| taken < items[pool]),
        };
        self.holders[mode as usize] += usize::from(is_free);
        is_free
    }
}

#[cfg(test)]
mod tests {
    use std::vec;
    use std::vec::Vec;

    use super::{Claim, Claims, Mode};

    /// A claim as the model sees it: a key of guard 0, all of that guard, or an item of the pool, which is guard 1.
    #[derive(Clone, Copy, Debug)]
    enum Want {
        Key(u8, bool),
        Whole(bool),
        Item,
    }

    fn claims(want: Want) -> Vec<Claim> {
        let mode = |writes| if writes { Mode::Write } else { Mode::Read };
        match want {
            Want::Key(key, true) => vec![Claim::key(0, &key, Mode::Write), Claim::whole(0, Mode::WriteSome)],
            Want::Key(key, false) => vec![Claim::key(0, &key, Mode::Read), Claim::whole(0, Mode::ReadSome)],
            Want::Whole(writes) => vec![Claim::whole(0, mode(writes))],
            Want::Item => vec![Claim::whole(1, Mode::Item)],
        }
    }

    fn conflict(one: &[Want], other: &[Want]) -> bool {
        one.iter().any(|&one| {
            other.iter().any(|&other| match (one, other) {
                (Want::Key(a, x), Want::Key(b, y)) => a == b && (x || y),
                (Want::Key(_, x) | Want::Whole(x), Want::Key(_, y) | Want::Whole(y)) => x || y,
                _ => false,
            })
        })
    }

    #[test]
    fn conflicting_requests_are_granted_in_order_and_all_in_the_end() {
        for seed in 0..300 {
            let (mut rng, mut table) = (fastrand::Rng::with_seed(seed), Claims::new(vec![0, 2]));
            let (mut open, mut running, mut asked): (Vec<(usize, Vec<Want>)>, Vec<_>, _) = (Vec::new(), Vec::new(), 0);
            while asked < 40 || !open.is_empty() {
                if asked < 40 && (running.is_empty() || rng.bool()) {
                    let key =
                        |_| if rng.u8(..9) == 0 { Want::Whole(rng.bool()) } else { Want::Key(rng.u8(..4), rng.bool()) };
                    let mut wants: Vec<Want> = (0..asked % 3).map(key).collect();
                    wants.extend(rng.bool().then_some(Want::Item));
                    table.request(wants.iter().flat_map(|&want| claims(want)).collect(), asked);
                    open.push((asked, wants));
                    asked += 1;
                } else {
                    assert!(!running.is_empty(), "deadlock with seed {seed}");
                    let (id, number, _) = running.swap_remove(rng.usize(..running.len()));
                    open.retain(|request| request.0 != number);
                    table.release(id);
                }
                while let Some((id, number)) = table.next_granted() {
                    let at = open.iter().position(|request| request.0 == number).unwrap();
                    assert!(open[..at].iter().all(|earlier| !conflict(&earlier.1, &open[at].1)), "seed {seed}");
                    running.push((id, number, matches!(open[at].1.last(), Some(Want::Item))));
                    assert!(running.iter().filter(|request| request.2).count() <= 2);
                }
            }
            assert_eq!(table.resources.len() + table.requests.len(), 0);
        }
    }
}
