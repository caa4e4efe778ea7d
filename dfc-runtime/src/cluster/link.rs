//! One process's end of a job: what it sends and has received, and what it knows of the others.

use core::cell::{Cell, RefCell};
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;
use std::collections::VecDeque;
use std::net::{Shutdown, TcpStream};
use std::string::String;
use std::sync::Arc;
use std::time::Instant;
use std::vec::Vec;
use std::{format, vec};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use timely::worker::Worker;

use super::Cluster;
use super::channels::{self, Channel, Packet};
use super::socket::{FAREWELL, Health, Socket};
use crate::fault::Fault;
use crate::threads::blame::cancel;
use crate::wire::{Decoder, Peers, Trouble, encode};
use crate::{Shard, Stop};

/// The longest sleep, after which a worker looks for a `Stop`.
const LOOK_AROUND: Duration = Duration::from_millis(50);

#[derive(Deserialize, Serialize)]
pub enum Control {
    /// This many bytes for this stage have been dealt with.
    Done(usize, usize),
    Gathered(#[serde(with = "serde_bytes")] Vec<u8>),
    /// All sources are to end.
    Halt,
    /// The job has failed, and why.
    Abort(String),
    /// The sender needs nothing more, so its connection may close.
    Bye,
}

/// One process's end of a job.
pub struct Link {
    cluster: Cluster,
    pub(super) health: Arc<Health>,
    streams: Vec<TcpStream>,
    worker: RefCell<Worker>,
    /// One for each stage, and then the one for control.
    pub(super) channels: RefCell<Vec<Channel>>,
    /// For each stage and process: the bytes that have been sent there and not yet dealt with.
    pub(super) under_way: RefCell<Vec<Vec<usize>>>,
    /// For each process.
    gathered: RefCell<Vec<VecDeque<Vec<u8>>>>,
    has_left: RefCell<Vec<bool>>,
    is_closing: Cell<bool>,
    pub(super) rounds: Cell<u64>,
    pub(super) is_halted: Cell<bool>,
    /// Set once a task has ended with a failure in any process, so that no later one counts as the first.
    pub(super) has_failed: Cell<bool>,
    pub(super) faults: RefCell<Vec<Fault>>,
    /// Whether one of those ends the run.
    pub(super) has_halting_fault: Cell<bool>,
    pub(super) announcer: RefCell<crate::announcer::Announcer>,
    pub(super) trouble: RefCell<Option<Trouble>>,
}

impl Link {
    pub(super) fn open(
        cluster: &Cluster,
        fingerprint: u128,
        stages: usize,
        stop: Option<&Stop>,
    ) -> Result<Self, Trouble> {
        let (sockets, health, count) =
            (super::connect::connect(cluster, fingerprint, stop)?, Arc::new(Health::new()), cluster.hosts.len());
        let started =
            sockets.iter().flatten().map(TcpStream::try_clone).collect::<Result<_, _>>().and_then(|streams| {
                let wrap = |(process, stream): (usize, Option<_>)| {
                    stream.map(|stream| Socket { stream, process, health: health.clone() })
                };
                Ok((
                    streams,
                    channels::start(sockets.into_iter().enumerate().map(wrap).collect(), cluster.index, stages + 1)?,
                ))
            });
        let (streams, (worker, channels)) = started.map_err(|error| format!("cannot start timely: {error}"))?;
        Ok(Self {
            cluster: cluster.clone(),
            health,
            streams,
            worker: worker.into(),
            channels: channels.into(),
            under_way: vec![vec![0; count]; stages].into(),
            gathered: vec![VecDeque::new(); count].into(),
            has_left: vec![false; count].into(),
            is_closing: Cell::new(false),
            rounds: Cell::new(0),
            is_halted: Cell::new(false),
            has_failed: Cell::new(false),
            faults: RefCell::default(),
            has_halting_fault: Cell::new(false),
            announcer: RefCell::default(),
            trouble: RefCell::default(),
        })
    }

    /// Whether this is process 0.
    #[must_use]
    pub fn is_home(&self) -> bool {
        self.cluster.index == 0
    }

    /// Gives process 0 the entries of all processes, in key order. The others get none.
    pub fn collect<K: Ord + Serialize + DeserializeOwned, V: Serialize + DeserializeOwned>(
        &self,
        entries: &[(K, V)],
    ) -> Vec<(K, V)> {
        self.tell(0, &Control::Gathered(self.check(encode(entries))));
        let parts = (0..self.shard().count).filter(|_| self.is_home()).map(|process| self.next_gathered(process));
        let mut all: Vec<(K, V)> = parts.flat_map(|bytes| self.check(Decoder(&bytes).get::<Vec<_>>())).collect();
        all.sort_by(|one, other| one.0.cmp(&other.0));
        all
    }

    /// The value, unless there is trouble, which ends the job.
    #[inline]
    pub fn check<T>(&self, result: Result<T, Trouble>) -> T {
        result.unwrap_or_else(|trouble| self.fail(format!("in {}: {trouble}", self.describe())))
    }

    /// Unwinds to the start of the run.
    #[cold]
    fn fail(&self, trouble: Trouble) -> ! {
        self.trouble.borrow_mut().get_or_insert(trouble);
        cancel()
    }

    pub(super) fn tell(&self, to: usize, message: &Control) {
        let packet = Packet { from: self.cluster.index, to, bytes: self.check(encode(message)) };
        self.channels
            .borrow_mut()
            .last_mut()
            .into_iter()
            .zip([packet])
            .for_each(|(control, packet)| control.send(packet));
    }

    pub(super) fn tell_all(&self, message: &Control) {
        (0..self.shard().count).for_each(|process| self.tell(process, message));
    }

    /// Lets timely work, and takes in the control messages. With `waits`, it first sleeps until there is something to do.
    pub(super) fn step(&self, waits: bool) {
        let closed =
            if self.health.has_closed.load(Relaxed) { self.health.status().closed.clone() } else { Vec::new() };
        let is_news = |(process, _): &&(usize, String)| !self.has_left.borrow()[*process];
        let sleeps = waits && !closed.iter().any(|closed| is_news(&closed));
        self.worker.borrow_mut().step_or_park(Some(if sleeps { LOOK_AROUND } else { Duration::ZERO }));
        while let Some(Packet { from, bytes, .. }) = { self.channels.borrow().last().and_then(Channel::receive) } {
            match self.check(Decoder(&bytes).get()) {
                Control::Done(stage, bytes) => self.under_way.borrow_mut()[stage][from] -= bytes,
                Control::Gathered(bytes) => self.gathered.borrow_mut()[from].push_back(bytes),
                Control::Halt => self.is_halted.set(true),
                Control::Abort(trouble) => self.lose(from, trouble),
                Control::Bye => self.has_left.borrow_mut()[from] = true,
            }
        }
        // Its last words came before it closed, so they have been heard by now.
        for (process, cause) in closed.iter().filter(is_news) {
            self.lose(*process, format!("lost {}: {cause}", self.cluster.describe(*process)));
        }
    }

    fn lose(&self, process: usize, trouble: Trouble) {
        self.has_left.borrow_mut()[process] = true;
        if !self.is_closing.get() {
            self.fail(trouble);
        }
    }

    fn next_gathered(&self, process: usize) -> Vec<u8> {
        self.step(false);
        loop {
            if let Some(bytes) = self.gathered.borrow_mut()[process].pop_front() {
                return bytes;
            }
            self.step(true);
        }
    }

    /// Timely is not stepped once its inputs are dropped, since the others would take that for the end of the data.
    pub(super) fn close(self, last_words: &Control) {
        self.tell_all(last_words);
        // Timely holds back what it reads together with the end of a stream, so all have their say before any closes.
        let (started, is_good) = (Instant::now(), matches!(last_words, Control::Bye));
        self.is_closing.set(true);
        self.step(false);
        while self.has_left.borrow().contains(&false) && (is_good || started.elapsed() < FAREWELL) {
            self.step(true);
        }
        drop((self.channels, self.worker));
        self.health.conclude(self.streams.len());
        // After a good end the others close soon, and closing first could cost them what they have not read.
        if !is_good {
            self.streams.iter().for_each(|stream| drop(stream.shutdown(Shutdown::Both)));
        }
    }

    pub(super) fn describe(&self) -> String {
        self.cluster.describe(self.cluster.index)
    }
}

impl Peers for Link {
    fn shard(&self) -> Shard {
        self.cluster.shard()
    }

    fn all_gather(&self, bytes: Vec<u8>) -> Vec<Vec<u8>> {
        self.tell_all(&Control::Gathered(bytes));
        (0..self.shard().count).map(|process| self.next_gathered(process)).collect()
    }
}
