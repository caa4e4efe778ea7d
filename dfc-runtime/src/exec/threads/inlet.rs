//! What the code of a feeder or a detached node sends its items and its faults to.

use core::mem;
use std::time::Instant;

use rtrb::Producer;

use super::batch::Batch;
use super::board::{Carry, Inbox, Locked};
use super::copies::Copies;
use super::halt::Position;
use super::origins::Origin;
use super::rings::RingEntry;
use super::run::Run;
use super::sync::MutexGuard;
use crate::core::cause::Cause;
use crate::core::fault::Fault;
use crate::core::streak::{Streak, Verdict};

/// Where a feeder or a detached node puts its items.
pub struct Inlet<'s, T> {
    run: &'s Run,
    inbox: &'s Inbox<T>,
    lane: usize,
    sender: Sender<'s, T>,
    /// A feeder's ring, and how many more items may go into it.
    ring: Option<(MutexGuard<'s, Producer<T>>, &'s RingEntry<T>)>,
    room: usize,
    /// The items of a block, which go on together, and how many fill a batch.
    held: Option<(Batch<T>, usize)>,
    /// The periods of this turn before the current one, if the feeder counts them, and whether the turn ends after that one.
    done: Option<u64>,
    is_turn_over: bool,
    origin: Option<&'s Origin>,
}

/// Who sends, which decides what becomes of a full batch.
pub(super) enum Sender<'s, T> {
    /// The feeder with this number, which carries the batch itself.
    Feeder(usize, Carry<'s, T>),
    /// It waits for room, except with its first item, for which there was room when it began.
    Job { has_sent: bool },
    /// A carrier may be waiting for its guards, so it cannot wait for a carrier.
    JobWithGuards,
}

impl<'s, T> Inlet<'s, T> {
    pub(super) fn new(run: &'s Run, inbox: &'s Inbox<T>, lane: usize, sender: Sender<'s, T>) -> Self {
        let entry = if let Sender::Feeder(feeder, _) = sender { Some(&inbox.rings[feeder]) } else { None };
        let ring = entry.map(|it| (it.producer.get(), it));
        Self { run, inbox, lane, sender, ring, room: 0, held: None, done: None, is_turn_over: false, origin: None }
    }

    pub(super) fn for_job(self, origin: Option<&'s Origin>) -> Self {
        Self { origin, ..self }
    }

    /// Adds an item.
    #[inline]
    pub fn send(&mut self, item: impl FnOnce(&mut Copies) -> T) {
        let Some((held, limit)) = &mut self.held else { return self.add(|batch| batch.push(item)) };
        held.push(item);
        if held.is_full(*limit) {
            self.release();
            self.hold();
        }
    }

    /// The same for an item that owns nothing and needs no copies.
    #[inline]
    pub fn send_plain(&mut self, item: T) {
        let (Some((producer, entry)), 1..) = (&mut self.ring, self.room) else { return self.send_and_open(item) };
        // The ring has had this much room since it was last emptied.
        _ = producer.push(item);
        self.room -= 1;
        if entry.is_shut() {
            self.add_nothing();
        }
    }

    #[inline(never)]
    fn send_and_open(&mut self, item: T) {
        let (&Sender::Feeder(feeder, _), None) = (&self.sender, &self.held) else { return self.send(|_| item) };
        let mut board = self.add_and_lock(|batch| batch.push(|_| item));
        let lane = &board.lanes[0];
        self.room = lane.batch.room(lane.limit).min(board.rings[feeder].open(&self.inbox.rings[feeder]));
    }

    /// Empties the ring, and wakes a worker for its items.
    #[cold]
    fn add_nothing(&mut self) {
        self.add(|_| {});
    }

    /// Keeps the next items until [`release`](Self::release). Nothing may block between the first of them and that call.
    pub fn hold(&mut self) {
        let (mut batch, lane) = (Batch::with_capacity(0), &mut self.inbox.lock().lanes[0]);
        // An empty batch has the room that the last one needed.
        if lane.batch.is_empty() {
            mem::swap(&mut batch, &mut lane.batch);
        }
        self.held = Some((batch, lane.limit));
    }

    /// Sends the items that have been held.
    pub fn release(&mut self) {
        if let Some((held, _)) = self.held.take().filter(|(held, _)| !held.is_empty()) {
            self.add(|batch| if batch.is_empty() { *batch = held } else { batch.append(held) });
        }
    }

    /// Whether the run has ended, so that nothing more may fire.
    #[inline]
    #[must_use]
    pub fn is_halted(&self) -> bool {
        self.run.drops(Position::entering(self.lane))
    }

    /// Whether a feeder that has `done` so many periods runs another. It ends its turn for a checkpoint or for a join.
    #[inline]
    pub fn goes_on(&mut self, done: u64) -> bool {
        self.done = Some(done);
        done == 0 || !(self.is_turn_over || self.run.due.holds_up())
    }

    /// Notes that the sources of a feeder have had only so many `rounds` of its turn. Events of its doors took the rest.
    pub fn note_rounds(&self, rounds: u64) {
        if let Sender::Feeder(feeder, _) = self.sender {
            self.inbox.lock().feeders.shorten_turn(feeder, rounds);
        }
    }

    /// Notes that a feeder goes on only for its doors or timers.
    pub fn note_sources_ended(&self) {
        if let Sender::Feeder(feeder, _) = self.sender {
            self.inbox.lock().feeders.note_sources_ended(feeder);
        }
    }

    /// Notes a failure with no handler.
    #[cold]
    pub fn unhandled(&mut self, node: &'static str, streak: &mut Streak, cause: impl FnOnce() -> Cause) {
        match streak.fail() {
            Verdict::First => {
                let fault = self.run.first_failure(node, cause());
                self.release();
                self.add(|batch| batch.fault(fault));
            }
            Verdict::Another => {}
            Verdict::TooMany => self.fail(Fault::unhandled(node, true, cause())),
        }
    }

    /// Notes a fault that makes the run incomplete. The items that have been sent still go on.
    #[cold]
    pub fn fail(&mut self, fault: Fault) {
        let run = self.run;
        if fault.kind.halts() { run.halt(self.close(), fault) } else { run.note(0, fault) }
    }

    /// The same for the fault of a source, where other entries may keep the run going for long.
    #[cold]
    pub fn fail_aloud(&mut self, fault: Fault) {
        self.run.announce(&fault, crate::core::announcer::OTHERS_GO_ON);
        self.fail(fault);
    }

    /// Notes what the detached node with this number, which has no handler, has done. Its order is that of finishing.
    pub fn add_streak(&mut self, node: usize, streak: Streak) {
        let too_many = self.inbox.lock().lanes[0].ledger.settled().extend([(node, streak)]);
        let run = self.run;
        too_many.into_iter().for_each(|node| run.halt_for_streak(self.close(), node));
    }

    /// Takes no more items into the lane, and gives the position just after those that it has.
    fn close(&mut self) -> Position {
        self.release();
        if self.ring.is_some() {
            self.add_nothing();
        }
        let lane = &mut self.inbox.lock().lanes[self.lane];
        lane.is_closed = true;
        Position::before(self.lane, lane.tickets + 1)
    }

    #[inline]
    fn add(&mut self, add: impl FnOnce(&mut Batch<T>)) {
        drop(self.add_and_lock(add));
    }

    /// It adds the items in the ring first, and gives the board while it is still locked.
    #[inline]
    fn add_and_lock(&mut self, add: impl FnOnce(&mut Batch<T>)) -> Locked<'s, T> {
        let mut board = self.inbox.lock();
        let lane = &board.lanes[self.lane];
        if lane.batch.is_empty() || lane.is_full() {
            board = self.make_room(board);
        }
        match &mut self.sender {
            &mut Sender::Feeder(feeder, _) => {
                let batches = board.lanes[0].tickets + 1;
                board.empty_ring(feeder);
                board.feeders.note_sent(feeder, batches);
            }
            Sender::Job { has_sent } => *has_sent = true,
            Sender::JobWithGuards => {}
        }
        self.room = 0;
        let lane = &mut board.lanes[self.lane];
        if !lane.is_closed {
            add(&mut lane.batch);
            self.origin.inspect(|origin| origin.add_to(&mut lane.origins));
        }
        board
    }

    #[cold]
    fn make_room(&mut self, mut board: Locked<'s, T>) -> Locked<'s, T> {
        let Self { run, inbox, lane, .. } = *self;
        match self.sender {
            Sender::Feeder(feeder, carry) => {
                // Its periods may have begun to give far more operands, so a join gets to see these before it has more.
                if let Some(done) = self.done.filter(|_| board.lanes[0].is_full() && !run.shape.join_inputs.is_empty())
                {
                    self.is_turn_over = true;
                    board.feeders.shorten_turn(feeder, done + 1);
                }
                let done = self.done.unwrap_or(0);
                // A source that splays has to wait here for detached nodes and other sources, since its turn may never end.
                while (board.hold(feeder, done, inbox) || board.lanes[0].is_full() || board.has_backlog(run))
                    && !run.has_panicked()
                {
                    let carries = board.lanes[0].is_full() && board.lanes[0].can_carry(run);
                    board = if carries { inbox.carry(board, 0, run, carry) } else { inbox.sleep(board, 0, None) };
                }
            }
            Sender::Job { has_sent: true } if board.lanes[lane].is_full() => {
                // The jobs that make room may need its place among those that fire.
                board.firing -= 1;
                inbox.wake_lanes(&board);
                board = inbox.admit_job(board, lane, run);
            }
            Sender::Job { .. } | Sender::JobWithGuards => {}
        }
        run.leave_if_panicked();
        if board.lanes[lane].batch.is_empty() {
            board.lanes[lane].since = Instant::now();
            inbox.wake(&board, lane);
        }
        board
    }
}
