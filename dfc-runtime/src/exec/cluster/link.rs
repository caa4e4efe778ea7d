//! One process's end of a job, from the moment that all are connected until the network thread has ended.

use super::outbox::Block;
use core::sync::atomic::AtomicBool;
use std::collections::BTreeMap;
use std::format;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::vec::Vec;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::connect::connect;
use super::handshake::Identity;
use super::hosts::SYSTEM_RESOLVER;
use super::hub::{Control, Hub};
use super::lanes::Division;
use super::pace::Pace;
use super::{Cluster, network};
use crate::core::due::Due;
use crate::exec::threads::blame::catch;
use crate::state::wire::{Decoder, Peers, Trouble, encode};
use crate::{Shard, Stop};

/// One process's end of a job.
pub struct Link {
    pub(super) hub: Arc<Hub>,
    network: JoinHandle<()>,
    pub(super) combining: Mutex<Combining>,
    pub(super) can_unwind: bool,
    pub(super) due: Due,
    /// Set by a barrier at which all processes have paused for a checkpoint, and then the pace with which the sources go on.
    pub(super) is_paused: AtomicBool,
    pub(super) pace: Mutex<Option<Pace>>,
}

impl Link {
    pub(super) fn open(
        cluster: &Cluster,
        identity: Identity,
        layout: Layout,
        stop: &Stop,
        due: Due,
    ) -> Result<Self, Trouble> {
        // The number of cores can change, and the others are told it.
        let cluster = &cluster.clone().threads(cluster.thread_count());
        let peers = connect(cluster, identity, stop, SYSTEM_RESOLVER)?;
        let most_threads = peers.iter().flatten().map(|peer| peer.threads).max().unwrap_or(1);
        let sockets = peers.into_iter().map(|peer| peer.map(|peer| peer.stream)).collect();
        let hub = Arc::new(Hub::new(cluster.clone(), stop.clone(), layout.stages, most_threads));
        let shared = hub.clone();
        let network = thread::Builder::new().name("dfc network".into()).spawn(move || network::serve(&shared, sockets));
        let network = network.map_err(|error| format!("cannot start a thread: {error}"))?;
        let (combining, is_paused, pace) = Default::default();
        Ok(Self { hub, network, combining, can_unwind: layout.can_unwind, due, is_paused, pace })
    }

    /// Whether this is process 0.
    #[must_use]
    pub fn is_home(&self) -> bool {
        self.shard().index == 0
    }

    /// How many lanes a stage has, and how many partitions each of them has.
    #[must_use]
    pub fn lanes(&self, stage: usize) -> (usize, usize) {
        (self.hub.lanes[stage].count, self.hub.lanes[stage].width)
    }

    /// Gives process 0 the entries of all processes, in key order. The others get none, and so do all if the job fails.
    pub fn collect<K: Ord + Serialize + DeserializeOwned, V: Serialize + DeserializeOwned>(
        &self,
        entries: &[(K, V)],
    ) -> Vec<(K, V)> {
        let collected = self.guard(|| {
            let mut all = Vec::new();
            for bytes in self.gather(encode(entries)?)? {
                all.extend(Decoder(&bytes).get::<Vec<(K, V)>>()?);
            }
            all.sort_by(|one, other| one.0.cmp(&other.0));
            Ok(all)
        });
        collected.unwrap_or_default()
    }

    /// Runs `work`, and ends the job if that fails or panics.
    pub(super) fn guard<T>(&self, work: impl FnOnce() -> Result<T, Trouble>) -> Option<T> {
        match catch(work) {
            Ok(Ok(value)) => return Some(value),
            Ok(Err(trouble)) => self.hub.fail(&trouble),
            Err(Some(panic)) => {
                self.hub.fail(&format!("node {} panicked: {}", panic.node, panic.text()));
                self.hub.faults.note(panic);
            }
            // It was cancelled because the job had failed.
            Err(None) => {}
        }
        None
    }

    fn next_gathered(&self, process: usize) -> Result<Vec<u8>, Trouble> {
        let mut status = self.hub.wait(|status| !status.peers[process].gathered.is_empty())?;
        Ok(status.peers[process].gathered.pop_front().unwrap_or_default())
    }

    /// Says goodbye if the job has ended well, and waits until every connection is closed.
    pub(super) fn close(self, has_ended_well: bool) {
        self.hub.update(|status| (status.is_closing, status.is_leaving) = (true, has_ended_well));
        self.hub.wake_network();
        drop(self.network.join());
    }
}

impl Peers for Link {
    fn shard(&self) -> Shard {
        self.hub.cluster.shard()
    }

    fn all_gather(&self, bytes: Vec<u8>) -> Result<Vec<Vec<u8>>, Trouble> {
        self.hub.health()?;
        self.hub.tell_all(&Control::Gathered(bytes));
        (0..self.shard().count).map(|process| self.next_gathered(process)).collect()
    }

    fn gather(&self, bytes: Vec<u8>) -> Result<Vec<Vec<u8>>, Trouble> {
        self.hub.tell(0, Control::Gathered(bytes));
        (0..self.shard().count).filter(|_| self.is_home()).map(|process| self.next_gathered(process)).collect()
    }
}

/// Whether a job still combines events.
#[derive(Default)]
pub enum Combining {
    #[default]
    On,
    /// Some process may still have combined sums. These events wait for them, by the number of their block.
    Ending(BTreeMap<usize, Block>),
    Off,
}

/// What the compiler made of a flow.
#[derive(Clone, Copy)]
pub struct Layout {
    /// It differs between builds that could misread one another.
    pub fingerprint: u128,
    /// How each can be divided.
    pub stages: &'static [Division],
    /// Whether the flow's crate unwinds on a panic. It can be built to abort even though this crate is not.
    pub can_unwind: bool,
}
