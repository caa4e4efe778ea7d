//! What the compiler generates for an aggregate that closes with time.

use alloc::borrow::ToOwned;
use alloc::vec::Vec;
use core::cmp::Ordering;

use crate::ops::aggregate::{Aggregate, Summary, Top};
use crate::ops::keyed::Form;
use crate::ops::time::{Linked, NEVER, Time, TimeType};

/// What such an aggregate keeps for one key. Lengths of time are in the unit of its [`Time`], and 0 stands for none.
pub trait OverTime: Summary + Linked {
    /// How its tables hold the keys.
    type Form: Form<Self::Key>;
    /// The public type by which the program reads it. This one is private, so that it can name private types.
    type Shown: Summary<Key = Self::Key, Values = Self::Values>;
    /// The type of `start` and `end`.
    type Time: TimeType;
    /// The arguments of all its functions for one event.
    type Entry;
    /// The inputs that `..` passes on.
    type Rest;
    /// The fields of the running exit.
    type Running;
    /// The fields that the final exit has for one key.
    type Row;

    /// The step from one window to the next.
    const EVERY: u64 = 0;
    /// For how long an entry counts.
    const LAST: u64 = 0;
    /// After how long with no event a key closes.
    const IDLE: u64 = 0;
    /// How many of the keys that close together leave, or 0 for all.
    const TOP: usize = 0;
    /// Whether it has a running exit.
    const GIVES_RUNNING: bool = false;
    /// Whether it has a final exit.
    const GIVES_FINAL: bool = false;
    /// Whether its values are the same in any order of its entries.
    const COMMUTES: bool = false;
    /// Whether it has an `until` with a test.
    const HAS_TEST: bool = false;
    /// Whether it has an `until at`.
    const HAS_DEADLINE: bool = false;

    /// Takes in an entry.
    fn enter(&mut self, entry: Self::Entry);

    /// The fields of the running exit.
    fn running(key: Self::Key, values: Self::Values, rest: Self::Rest) -> Self::Running;

    /// The fields of the final exit.
    fn row(key: Self::Key, start: Self::Time, values: Self::Values) -> Self::Row;

    /// Whether every sum is in the range of its type.
    #[inline]
    fn fits(&self) -> bool {
        true
    }

    /// Takes in the entries of a later pane. Only windows that overlap need it.
    fn absorb(&mut self, _later: &Self) {}

    /// Lets the oldest entry go. Only `last` without `every` needs it.
    fn evict(&mut self) {}

    /// Whether the test of `until` holds.
    #[inline]
    fn is_done(&self, _key: &Self::Key) -> bool {
        false
    }

    /// The time of `until at`.
    #[inline]
    fn deadline(&self, _key: &Self::Key) -> Time {
        NEVER
    }

    /// How two keys compare for `top`.
    #[inline]
    fn rank(_one: &Self::Values, _other: &Self::Values) -> Ordering {
        Ordering::Equal
    }
}

/// An event while it waits.
pub type Event<Q> = (Time, <Q as Summary>::Key, <Q as OverTime>::Entry, <Q as OverTime>::Rest);

/// The keys that close together, after their earliest start and their end.
pub type Closed<Q> = (<Q as OverTime>::Time, <Q as OverTime>::Time, Vec<<Q as OverTime>::Row>);

/// A key's values, after its start.
type Started<Q> = (<Q as OverTime>::Time, <Q as Summary>::Values);

type Closing<Q, R> = Top<<Q as Summary>::Key, Started<Q>, R>;

/// Collects the keys that close together.
pub fn closing<Q: OverTime>() -> Closing<Q, impl Fn(&Started<Q>, &Started<Q>) -> Ordering> {
    Top::new(Q::TOP, |one: &Started<Q>, other: &Started<Q>| Q::rank(&one.1, &other.1))
}

/// What the final exit gives for `rows`, unless there are none.
pub fn closed<Q: OverTime>(start: Time, end: Time, rows: Vec<(Q::Key, Started<Q>)>) -> Option<Closed<Q>> {
    let rows: Vec<Q::Row> = rows.into_iter().map(|(key, (start, values))| Q::row(key, start, values)).collect();
    (!rows.is_empty()).then(|| (Q::Time::from_time(start), Q::Time::from_time(end), rows))
}

/// A copy of the argument of a function of the user's, which can wait for a watermark.
pub fn owned_input<A: Aggregate<Input: ToOwned>>(input: &A::Input) -> <A::Input as ToOwned>::Owned {
    input.to_owned()
}
