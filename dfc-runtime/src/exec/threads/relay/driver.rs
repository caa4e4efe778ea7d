//! Alternates between the calling thread and the workers, and stays with whichever is faster. No result depends on it.

use core::time::Duration;
use std::time::Instant;

use super::stretch::Relay;
use super::trial::{LAP_TIME, per_second};
use crate::core::fault::Fault;
use crate::core::progress::Progress;
use crate::exec::threads::blame::catch;
use crate::{Report, RunError, Stop, Threads};

/// The shortest and the longest stretch on one thread. It grows each time that the workers were no faster, so that all
/// those tries together cost less than a tenth.
const FIRST_STRETCH: Duration = Duration::from_millis(2);
const LONGEST_STRETCH: Duration = Duration::from_secs(2);
/// Handing on the turns of a block takes about this long, so quicker blocks stay on one thread.
const CHEAP_BLOCK: Duration = Duration::from_nanos(1500);

/// What [`run_relay`] needs of a generated flow.
pub trait Relayed {
    /// Fires what fires at the start.
    fn begin(&mut self);

    /// Serves the doors, carries at most `count` blocks on this thread, and gives their events. `None` if no more can follow.
    fn run_blocks(&mut self, count: u32) -> Option<u64>;

    /// Carries blocks on the workers until `relay` is closed. A flow that is run with one worker needs none.
    fn relay(&mut self, _relay: &Relay<'_>) {}

    /// Serves the doors until no handle is left.
    fn serve_doors(&mut self, _stop: &Stop) {}

    /// Finishes the flow.
    ///
    /// # Errors
    ///
    /// As `Flow::finish`.
    fn end(&mut self) -> Result<Report, RunError>;

    /// The flow's progress.
    fn progress(&mut self) -> &mut Progress;
}

/// Runs `flow` to its end. A worker may have `field_bytes` of fields on its stack.
///
/// # Errors
///
/// As `Flow::run`, or if a node panics.
pub fn run_relay(
    flow: &mut dyn Relayed,
    field_bytes: usize,
    stop: Option<Stop>,
    threads: Threads,
) -> Result<Report, RunError> {
    let (has_stop, stop) = (stop.is_some(), stop.unwrap_or_default());
    let trigger_stop = || drop(catch(|| stop.stop()));
    let outcome = catch(|| {
        flow.begin();
        carry_all(flow, threads, threads.stack_bytes(field_bytes), (&stop, has_stop))?;
        flow.serve_doors(&stop);
        if flow.progress().is_halted() {
            trigger_stop();
        }
        Ok(flow.end())
    });
    outcome.and_then(|it| it.map_err(Some)).unwrap_or_else(|panic| {
        panic.into_iter().for_each(|panic| flow.progress().fail(panic));
        trigger_stop();
        flow.end()
    })
}

/// `stop` comes with whether the user has it. The error is a panic on a worker.
fn carry_all(flow: &mut dyn Relayed, threads: Threads, stack_bytes: usize, stop: (&Stop, bool)) -> Result<(), Fault> {
    let mut stretch = if threads.batch.is_some() { Duration::ZERO } else { FIRST_STRETCH };
    while let Some((rate, block_time)) = run_alone(flow, stretch) {
        // A worker that waits for its turn keeps its core, so more workers than cores would only be in the way.
        let workers =
            || if threads.batch.is_some() { threads.workers } else { threads.workers.min(Threads::new(0).workers) };
        let is_promising = threads.batch.is_some() || threads.workers > 1 && block_time > CHEAP_BLOCK;
        let mut has_paid = false;
        if is_promising {
            let relay = Relay::new(Threads { workers: workers(), ..threads }, stack_bytes, stop, rate);
            flow.relay(&relay);
            has_paid = relay.end()?;
        }
        stretch = if has_paid { stretch.min(FIRST_STRETCH) } else { LONGEST_STRETCH.min(8 * stretch) };
    }
    Ok(())
}

/// Carries blocks on this thread for about `stretch`. It gives the rate in events a second and the time of a block, or
/// `None` at the end.
fn run_alone(flow: &mut dyn Relayed, stretch: Duration) -> Option<(f64, Duration)> {
    let (started, mut count) = (Instant::now(), 1);
    let (mut lap, mut events, mut rate) = (started, 0, 0.0);
    loop {
        let before = Instant::now();
        events += flow.run_blocks(count)?;
        let now = Instant::now();
        let block_time = (now - before) / count;
        // The first blocks are slow, since their lanes have to grow. So only the last lap counts.
        if now - lap >= LAP_TIME {
            (rate, lap, events) = (per_second(events, now - lap), now, 0);
        }
        if now - started >= stretch {
            return Some((rate, block_time));
        }
        let fitting = LAP_TIME.as_nanos() / 2 / block_time.as_nanos().max(1);
        count = u32::try_from(fitting).unwrap_or(u32::MAX).clamp(1, 2 * count);
    }
}
