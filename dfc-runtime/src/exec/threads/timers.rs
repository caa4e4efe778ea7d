//! The turns of the feeder that has the flow's alarm.

use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;

use super::run::Run;
use crate::core::alarm::Alarm;

/// How often the feeder looks for the end of the run.
const LOOK_AROUND: Duration = Duration::from_millis(20);

impl Run {
    /// One turn of a feeder that has nothing left but `alarm`. `check` fires what is due. `None` once the other feeders
    /// have ended.
    pub fn attend(&self, alarm: &Alarm, check: impl FnOnce()) -> Option<u64> {
        if !self.is_attending.swap(true, Relaxed) {
            self.live_feeders.fetch_sub(1, Relaxed);
        }
        if self.stop().is_stopped() || self.live_feeders.load(Relaxed) == 0 {
            return None;
        }
        alarm.sleep(self.pace.short_wait(LOOK_AROUND));
        self.leave_if_panicked();
        check();
        Some(0)
    }
}
