//! What the code of a feeder or a detached node sends its items and its faults to.

use std::time::Instant;

use super::batch::{Batch, Copies};
use super::board::{Carry, Inbox, Locked};
use super::halt::Position;
use super::run::Run;
use crate::core::cause::Cause;
use crate::core::fault::Fault;
use crate::core::streak::{Streak, Verdict};

/// Where a feeder or a detached node puts its items.
pub struct Inlet<'s, T> {
    run: &'s Run,
    inbox: &'s Inbox<T>,
    lane: usize,
    sender: Sender<'s, T>,
}

/// Who sends, which decides what becomes of a full batch.
pub(super) enum Sender<'s, T> {
    /// It carries the batch itself.
    Feeder(Carry<'s, T>),
    /// It waits for room, except with its first item, for which there was room when it began.
    Job { has_sent: bool },
    /// A carrier may be waiting for its guards, so it cannot wait for a carrier.
    JobWithGuards,
}

impl<'s, T> Inlet<'s, T> {
    pub(super) fn new(run: &'s Run, inbox: &'s Inbox<T>, lane: usize, sender: Sender<'s, T>) -> Self {
        Self { run, inbox, lane, sender }
    }

    /// Adds an item.
    #[inline]
    pub fn send(&mut self, item: impl FnOnce(&mut Copies) -> T) {
        self.add(|batch| batch.push(item));
    }

    /// Whether the run has ended, so that nothing more may fire.
    #[inline]
    #[must_use]
    pub fn is_halted(&self) -> bool {
        self.run.drops(Position::entering(self.lane))
    }

    /// Notes a failure with no handler.
    #[cold]
    pub fn unhandled(&mut self, node: &'static str, streak: &mut Streak, cause: impl FnOnce() -> Cause) {
        match streak.fail() {
            Verdict::First => {
                let fault = self.run.first_failure(node, cause());
                self.add(|batch| batch.fault(fault));
            }
            Verdict::Another => {}
            Verdict::TooMany => self.fail(Fault::unhandled(node, true, cause())),
        }
    }

    /// Notes a fault that makes the run incomplete. The items that have been sent still go on.
    #[cold]
    pub fn fail(&mut self, fault: Fault) {
        if fault.kind.halts() { self.run.halt(self.close(), fault) } else { self.run.note(0, fault) }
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
        too_many.into_iter().for_each(|node| self.run.halt_for_streak(self.close(), node));
    }

    /// Takes no more items into the lane, and gives the position just after those that it has.
    fn close(&self) -> Position {
        let lane = &mut self.inbox.lock().lanes[self.lane];
        lane.is_closed = true;
        Position::before(self.lane, lane.tickets + 1)
    }

    #[inline]
    fn add(&mut self, add: impl FnOnce(&mut Batch<T>)) {
        let mut board = self.inbox.lock();
        let lane = &board.lanes[self.lane];
        if lane.batch.is_empty() || lane.is_full() {
            board = self.make_room(board);
        }
        let lane = &mut board.lanes[self.lane];
        if !lane.is_closed {
            add(&mut lane.batch);
        }
        drop(board);
        if let Sender::Job { has_sent } = &mut self.sender {
            *has_sent = true;
        }
    }

    #[cold]
    fn make_room<'g>(&'g self, mut board: Locked<'g, T>) -> Locked<'g, T> {
        let Self { run, inbox, lane, .. } = *self;
        match self.sender {
            Sender::Feeder(carry) => {
                // A source that splays has to wait here for the detached nodes, since its turn may never end.
                while (board.lanes[0].is_full() || board.has_backlog(run)) && !run.has_panicked() {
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
