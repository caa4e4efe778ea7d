//! A keyed join that has a time, an operand that stays, or a final exit.

use core::hash::Hash;

use super::keyed::{Age, Form, Lead, Matcher, Pacing, TableFull};
use super::time::{EARLIEST, Keeper, Late, Linked, NEVER, Output, Time, Timed};
use crate::core::alarm::Alarm;
#[cfg(feature = "persist")]
use crate::state::{
    checkpoint::{Loader, Part, Saver, Stored},
    wire::Trouble,
};

/// The generated enum of the operands of a join with `N` inputs.
pub trait Operands<const N: usize>: Linked + Sized {
    /// The owned key.
    type Key: Clone + Eq + Hash;
    /// How the table holds it.
    type Form: Form<Self::Key>;
    /// The fields that the node gets.
    type Matched;
    /// The fields for an operand that leaves with no match.
    type Unmatched;

    /// For each input, whether its operand stays.
    const KEPT: [bool; N];
    /// How long an operand waits, in the unit of its [`Time`].
    const WITHIN: Option<u64>;
    /// Whether the join has a final exit.
    const HAS_FINAL_EXIT: bool;

    /// A copy of an operand that stays.
    fn share(&self) -> Option<Self>;

    /// The fields for a whole set, which has one operand of each input.
    fn matched(key: Self::Key, time: Time, operands: [Option<Self>; N]) -> Option<Self::Matched>;

    /// The fields for this operand alone. `full` is its error, if it has no final exit to take.
    fn unmatched(self, key: Self::Key, time: Time, full: TableFull) -> Self::Unmatched;
}

/// The operands that wait.
pub struct Meeting<T: Operands<N>, const N: usize> {
    matcher: Matcher<T::Key, T::Form, Waiting<T>, N>,
    /// The key and the time of the last operand, if that stays and so may complete more sets.
    active: Option<(T::Key, Time)>,
    /// The set that the last operand has completed, if that has not had to wait for its turn.
    ready: Option<T::Matched>,
    /// No operand that waits is older than this.
    oldest: Time,
    /// The operands that have left with no match and no exit to take.
    left: u64,
}

#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
struct Waiting<T> {
    operand: T,
    time: Packed,
    has_matched: bool,
}

/// A time with no alignment, so that it adds no padding to an entry.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
#[repr(Rust, packed)]
struct Packed(Time);

impl<T: Operands<N>, const N: usize> Meeting<T, N> {
    #[inline]
    fn meet(&mut self, key: T::Key, time: Time, operand: Option<(usize, Waiting<T>)>) -> Option<T::Matched> {
        let stays = operand.as_ref().is_none_or(|&(input, _)| T::KEPT[input]);
        let share = |input: usize, waiting: &mut Waiting<T>| {
            waiting.has_matched = true;
            let operand = if T::KEPT[input] { waiting.operand.share() } else { None }?;
            Some(Waiting { operand, ..*waiting })
        };
        let set = self.matcher.meet(T::Form::probe(&key), operand, share)?;
        self.active = stays.then(|| (key.clone(), time));
        T::matched(key, time, set.map(|waiting| Some(waiting?.operand)))
    }

    /// Takes out the operand that has waited longest. One that has stayed for its matches is not missed, unless the table `is_full`.
    fn lose_oldest(&mut self, is_full: bool) -> Output<Self> {
        let age = if is_full { Age::ByRound } else { Age::ByArrival };
        let oldest = self.matcher.take_oldest(age).filter(|(_, oldest)| is_full || !oldest.has_matched);
        let leaves = is_full || T::HAS_FINAL_EXIT;
        self.left += u64::from(oldest.is_some() && !leaves);
        let full = self.matcher.full();
        (None, oldest.filter(|_| leaves).map(|(key, oldest)| oldest.operand.unmatched(key, oldest.time.0, full)))
    }
}

impl<T: Operands<N>, const N: usize> Keeper for Meeting<T, N> {
    type Node = T;
    type Event = (Time, T::Key, usize, T);
    type Running = T::Matched;
    type Closed = T::Unmatched;

    const NEW: Self = Self { matcher: Matcher::new(), active: None, ready: None, oldest: NEVER, left: 0 };

    #[inline]
    fn count(&mut self, (time, key, input, operand): Self::Event) -> Output<Self> {
        if T::KEPT[input] {
            self.matcher.take_first(T::Form::probe(&key), input);
        }
        self.oldest = self.oldest.min(time);
        (self.meet(key, time, Some((input, Waiting { operand, time: Packed(time), has_matched: false }))), None)
    }

    #[inline]
    fn deadline(&self) -> Time {
        if self.ready.is_some() || self.active.is_some() || self.matcher.is_over_limit() {
            return EARLIEST;
        }
        T::WITHIN.map_or(NEVER, |within| self.oldest.saturating_add(within.into()))
    }

    fn close(&mut self) -> Output<Self> {
        if self.ready.is_some() {
            return (self.ready.take(), None);
        }
        if let Some((key, time)) = self.active.take() {
            return (self.meet(key, time, None), None);
        }
        if self.matcher.is_over_limit() {
            return self.lose_oldest(true);
        }
        let oldest = self.matcher.oldest().map_or(NEVER, |oldest| oldest.time.0);
        if core::mem::replace(&mut self.oldest, oldest) == oldest { self.lose_oldest(false) } else { (None, None) }
    }

    fn close_rest(&mut self, _: Time) -> Option<Output<Self>> {
        if !T::HAS_FINAL_EXIT {
            self.left += self.matcher.clear(|waiting| !waiting.has_matched);
        }
        (self.matcher.left() > 0).then(|| self.lose_oldest(false))
    }

    /// The operands have a limit of their own.
    #[inline]
    fn held(&self) -> usize {
        0
    }

    fn to_come(&self, watermark: Time) -> (Time, Time) {
        (self.oldest.min(watermark), watermark)
    }

    fn lead(&self, input: usize) -> Lead {
        self.matcher.lead(input)
    }

    fn pace(&mut self, input: usize, pacing: Pacing) {
        self.matcher.pace_beside_kept(input, pacing, (0..N).any(|other| other != input && T::KEPT[other]));
    }
}

impl<T: Operands<N>, const N: usize> Timed<Meeting<T, N>> {
    /// Takes in an operand of input number `input`, and says whether anything is due.
    ///
    /// # Errors
    ///
    /// If it is late, or too far ahead.
    #[inline]
    pub fn offer(
        &mut self,
        (tag, time): (u64, Time),
        key: T::Key,
        (input, operand): (usize, T),
        alarm: Option<&Alarm>,
    ) -> Result<bool, Late> {
        self.judge(tag, time, time + 1, alarm)?;
        if self.is_next((time, tag)) {
            self.keeper.ready = self.keeper.count((time, key, input, operand)).0;
        } else {
            self.hold((time, tag), (time, key, input, operand));
        }
        Ok(self.is_due())
    }

    /// Sets how many operands can wait for a match. At least as many can wait for the watermark.
    pub fn set_operand_limit(&mut self, limit: usize) {
        self.keeper.matcher.set_limit(limit);
        self.limit = self.limit.max(limit);
    }

    /// How many operands are waiting, or have left with no match and no exit to take.
    #[must_use]
    pub fn left(&self) -> u64 {
        self.keeper.left + self.keeper.matcher.left() + self.held()
    }
}

/// No operand is active and no set is ready between two events.
#[cfg(feature = "persist")]
impl<T: Operands<N, Key: Stored> + Stored, const N: usize> Part for Meeting<T, N> {
    fn save(&mut self, out: &mut Saver) {
        out.value(&(self.oldest, self.left));
        self.matcher.save(out);
    }

    fn restore(&mut self, saved: &mut Loader<'_>) -> Result<(), Trouble> {
        (self.oldest, self.left) = saved.value()?;
        self.matcher.restore(saved)
    }
}
