//! The network thread. It owns timely's worker and runs no node, so it stays responsive whatever the nodes do.

use super::outbox::{Packet, Pointers};
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;
use std::net::Shutdown;
use std::sync::Arc;
use std::time::Instant;
use std::vec::Vec;
use std::{format, io};

use timely::worker::Worker;

use super::channels::{self, Channel};
use super::cipher::Encrypted;
use super::faults::PATIENCE;
use super::hub::{Control, Hub, Order};
use super::socket::Socket;
use crate::core::fault::Fault;
use crate::exec::threads::blame::catch;
use crate::state::wire::{Decoder, Trouble, encode};

/// How often the `Stop` is read. One that is only a static flag cannot wake this thread.
const POLL: Duration = Duration::from_millis(100);

const HEARTBEAT: Duration = Duration::from_millis(500);

/// How long a process that has failed waits for the others to hear why.
const FAREWELL: Duration = Duration::from_secs(1);

struct Network<'h> {
    hub: &'h Hub,
    worker: Worker,
    stages: Vec<Channel>,
    control: Channel,
    /// What the other processes know of this one's `Stop`.
    has_halted: bool,
    has_aborted: bool,
    heartbeat_at: Instant,
}

/// Serves the connections until the job has ended, and then closes them and joins timely's threads.
pub fn serve(hub: &Arc<Hub>, sockets: Vec<Option<Encrypted>>) {
    hub.network.get_or_init(std::thread::current);
    let start = || {
        let streams = sockets.iter().flatten().map(|it| it.stream.try_clone()).collect::<io::Result<Vec<_>>>()?;
        let wrap = |(process, stream): (usize, Option<_>)| {
            stream.map(|stream| Socket::new(stream, process, hub.clone())).transpose()
        };
        let sockets = sockets.into_iter().enumerate().map(wrap).collect::<io::Result<_>>()?;
        io::Result::Ok((streams, channels::start(sockets, hub.cluster.index, hub.lanes.len() + 1)?))
    };
    let (streams, (worker, mut stages, threads)) = match start() {
        Ok(started) => started,
        Err(error) => return hub.fail(&format!("cannot start timely: {error}")),
    };
    let Some(control) = stages.pop() else { unreachable!("one more channel than stages was made") };
    let network =
        Network { hub, worker, stages, control, has_halted: false, has_aborted: false, heartbeat_at: Instant::now() };
    let ended = catch(|| network.run()).unwrap_or_else(|_| Err("timely panicked".into()));
    hub.update(|status| status.is_worker_gone = true);
    if let Err(trouble) = ended {
        hub.fail(&trouble);
        hub.fire_stop();
        hub.wait_at_most(FAREWELL, |status| status.closed.len() == streams.len());
        streams.iter().for_each(|stream| drop(stream.shutdown(Shutdown::Both)));
        hub.wait_at_most(PATIENCE, |status| status.is_closing);
        if !hub.status().is_closing {
            hub.faults.announce_end(&Fault::broken_off(&trouble));
        }
    }
    drop(threads);
}

impl Network<'_> {
    /// The worker is not stepped once its inputs are dropped, since the others would take that for the end of the data.
    fn run(mut self) -> Result<(), Trouble> {
        loop {
            // Read before the orders are taken, so that the last of those go out ahead of the goodbye.
            let is_leaving = self.hub.status().is_leaving;
            self.keep_time();
            self.obey()?;
            self.listen()?;
            let ended = if is_leaving { Ok(()) } else { self.hub.health() };
            if is_leaving || ended.is_err() {
                self.hub.tell_all(&ended.clone().map_or_else(Control::Abort, |()| Control::Bye));
                self.obey()?;
                self.worker.step();
                return ended;
            }
            let flush_at = self.hub.status().flush_at;
            let sleep = flush_at.map_or(POLL, |at| at.saturating_duration_since(Instant::now()));
            self.worker.step_or_park(Some(sleep));
        }
    }

    /// Does what is due: a flush, a heartbeat, passing on a `Stop`, or announcing a fault.
    fn keep_time(&mut self) {
        let (hub, now) = (self.hub, Instant::now());
        if hub.status().flush_at.is_some_and(|at| at <= now) {
            hub.flush();
        }
        if self.heartbeat_at <= now {
            self.heartbeat_at = now + HEARTBEAT;
            hub.tell_all(&Control::Heartbeat);
            // The events of a stage that was too quick to be worth handing over may have become slower.
            hub.is_inline.iter().for_each(|flag| flag.store(hub.threads == 1, Relaxed));
        }
        let is_aborted = hub.stop.is_aborted();
        if !self.has_halted && hub.stop.is_stopped() || !self.has_aborted && is_aborted {
            (self.has_halted, self.has_aborted) = (true, is_aborted);
            hub.tell_all(&Control::Halt { is_aborted });
        }
        hub.faults.announce_overdue();
    }

    fn obey(&mut self) -> Result<(), Trouble> {
        let orders = core::mem::take(&mut self.hub.status().orders);
        for order in orders {
            match order {
                Order::Send(stage, packet) => self.stages[stage].send(packet),
                Order::Reach(stage, round) => self.stages[stage].reach(round),
                Order::Tell(to, message) => {
                    self.control.send(Packet {
                        from: self.hub.cluster.index,
                        to,
                        lane: 0,
                        events: 0,
                        bytes: encode(&message)?,
                        pointers: Pointers::default(),
                    });
                }
            }
        }
        Ok(())
    }

    /// Lets timely work, and hands what has arrived to the hub.
    fn listen(&mut self) -> Result<(), Trouble> {
        // The last words of these processes came before they closed, so this step hears them.
        let closed = self.hub.status().closed.clone();
        self.worker.step();
        let messages = core::iter::from_fn(|| self.control.receive());
        let messages: Vec<(usize, Control)> =
            messages.map(|packet| Ok((packet.from, Decoder(&packet.bytes).get()?))).collect::<Result<_, Trouble>>()?;
        let mut is_halted = false;
        self.hub.update(|status| {
            for (stage, channel) in self.stages.iter().enumerate() {
                core::iter::from_fn(|| channel.receive()).for_each(|packet| status.inboxes[stage].push(packet));
                status.passed[stage] = status.passed[stage].max(channel.passed().unwrap_or(0));
            }
            messages.into_iter().for_each(|(from, message)| status.hear(from, message));
            if let Some((process, cause)) = closed.iter().find(|(process, _)| !status.peers[*process].has_left) {
                status.trouble.get_or_insert_with(|| format!("lost {}: {cause}", self.hub.cluster.describe(*process)));
            }
            is_halted = status.is_halted;
        });
        if is_halted && !core::mem::replace(&mut self.has_halted, true) {
            self.hub.fire_stop();
        }
        Ok(())
    }
}
