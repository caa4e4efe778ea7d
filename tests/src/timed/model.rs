//! A flow with one timed node, and its input. All times are in milliseconds.

/// A flow and its input, as the tests understand them.
pub struct Model {
    pub(super) node: Node,
    /// With `None` it goes by the clock, and its sources are doors.
    pub(super) at: Option<At>,
    pub(super) sources: Vec<Vec<Event>>,
    pub(super) top: Option<usize>,
    pub(super) has_running_exit: bool,
    /// Whether it has a value that shows the order of its entries.
    pub(super) shows_order: bool,
    /// The step of a second window, which takes the rows of the first by their start.
    pub(super) later_step: Option<i64>,
}

pub enum Node {
    Windows {
        length: i64,
        step: i64,
    },
    /// With a `term`, a key's deadline is that long after its first event. With a `count`, it closes at so many entries.
    Keys {
        last: Option<i64>,
        idle: Option<i64>,
        term: Option<i64>,
        count: Option<usize>,
    },
    /// The operand of the first source `stays`.
    Join {
        within: Option<i64>,
        stays: bool,
    },
    /// It has a timer beside it.
    Batch {
        upto: Option<usize>,
        within: Option<i64>,
        period: i64,
    },
}

#[derive(Clone, Copy)]
pub struct At {
    pub late: i64,
    pub ahead: Option<i64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub time: i64,
    pub key: u8,
    pub x: u64,
}

impl Model {
    /// The same flow and input for the same seed.
    #[must_use]
    pub fn random(seed: u64) -> Self {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let mut maybe = |most: i64| rng.bool().then(|| rng.i64(1..=most));
        let [first, second, third, fourth, ahead, later_step] = [30, 20, 40, 5, 30, 40].map(&mut maybe);
        let (step, count) = (rng.i64(1..12), fourth.and_then(|it| usize::try_from(it).ok()));
        let node = match seed % 8 {
            0..3 => Node::Windows { length: first.unwrap_or(step), step },
            3..6 => Node::Keys { last: first, idle: second, term: third, count },
            6 => Node::Join { within: first, stays: rng.bool() },
            _ => Node::Batch { upto: count, within: second, period: step },
        };
        let needs_at = matches!(node, Node::Keys { term: Some(_), .. } | Node::Keys { last: None, idle: None, .. });
        let (has_at, late) = (needs_at || seed % 8 != 7 && rng.u8(..4) > 0, rng.i64(-4..12).max(0));
        let at = has_at.then(|| At { late, ahead: ahead.map(|ahead| late + 20 + ahead) });
        let count = if matches!(node, Node::Join { .. }) { 2 } else { rng.usize(1..=if has_at { 3 } else { 1 }) };
        let overlaps = matches!(node, Node::Windows { length, step } if length > step);
        Self {
            sources: (0..count).map(|_| events(rng, has_at)).collect(),
            top: (rng.u8(..3) == 0).then(|| rng.usize(1..3)),
            has_running_exit: rng.bool() && !overlaps,
            shows_order: rng.bool() && !overlaps,
            later_step: later_step.filter(|_| has_at && matches!(node, Node::Windows { .. } | Node::Keys { .. })),
            node,
            at,
        }
    }

    /// Whether it goes by the time of its events, so that every executor has to give the same results.
    #[must_use]
    pub fn has_event_time(&self) -> bool {
        self.at.is_some()
    }
}

fn events(rng: &mut fastrand::Rng, has_at: bool) -> Vec<Event> {
    let (mut time, count) = (if has_at { rng.i64(-100..20) } else { 0 }, rng.usize(..150));
    let event = |_| {
        time += if rng.u8(..30) == 0 { rng.i64(0..20) } else { rng.i64(0..3) };
        let jitter = match rng.u8(..40) {
            _ if !has_at => 0,
            0 => rng.i64(0..25),
            1..15 => -rng.i64(0..12),
            _ => 0,
        };
        Event { time: time + jitter, key: rng.u8(..4), x: rng.u64(..10) }
    };
    (0..count).map(event).collect()
}
