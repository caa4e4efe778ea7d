//! `every`, as an entry.

use crate::core::alarm::Alarm;
use crate::core::splay::Splay;

/// When a timer fires next. `PERIOD` is in nanoseconds.
pub struct Timer<const PERIOD: u64>(Option<u64>);

impl<const PERIOD: u64> Timer<PERIOD> {
    /// One whose first turn is a period after the flow's start.
    #[must_use]
    pub const fn new() -> Self {
        Self(None)
    }

    /// Fires once if any turn is due. The later turns keep their times.
    pub fn take_turn(&mut self, alarm: &Alarm, out: &mut impl Splay<()>) {
        let due = self.0.get_or_insert_with(|| alarm.started().saturating_add(PERIOD));
        let overdue = alarm.now().checked_sub(*due);
        if let Some(overdue) = overdue {
            *due = (*due + overdue / PERIOD * PERIOD).saturating_add(PERIOD);
        }
        alarm.set(*due);
        out.extend(overdue.map(drop));
    }
}
