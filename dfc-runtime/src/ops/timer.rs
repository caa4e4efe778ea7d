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

/// A timer whose period has changed starts afresh.
#[cfg(feature = "persist")]
impl<const PERIOD: u64> crate::state::checkpoint::Part for Timer<PERIOD> {
    fn save(&mut self, out: &mut crate::state::checkpoint::Saver) {
        out.value(&(PERIOD, self.0));
    }

    fn restore(&mut self, saved: &mut crate::state::checkpoint::Loader<'_>) -> Result<(), crate::state::wire::Trouble> {
        saved.value().map(|(period, due): (u64, Option<u64>)| self.0 = due.filter(|_| period == PERIOD))
    }
}
