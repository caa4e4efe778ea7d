//! What a timed flow must give, by the plain definition.

use std::collections::BTreeMap;

use super::model::{Event, Model, Node};

/// An event that counts, with its source and that source's watermark after it.
#[derive(Clone, Copy)]
struct Counted {
    event: Event,
    source: usize,
    watermark: i64,
}

/// The lines of each sink.
#[derive(Default)]
struct Logs {
    running: Vec<String>,
    closed: Vec<String>,
    late: Vec<String>,
    /// The start and the count of each row that has closed.
    rows: Vec<(i64, usize)>,
}

/// A key that is open.
struct Open {
    start: i64,
    newest: i64,
    entries: Vec<Event>,
}

impl Model {
    /// What its program must print for each run.
    #[must_use]
    pub fn interpret(&self) -> String {
        let mut logs = Logs::default();
        let mut events = self.judge(&mut logs);
        match self.node {
            Node::Windows { length, step } => {
                events.sort_by_key(|it| (it.watermark, it.source));
                self.windows(&events, length, step, &mut logs);
            }
            Node::Keys { .. } => self.keys(&events, &mut logs),
            Node::Join { within, stays } => join(&events, within, stays, &mut logs),
            Node::Batch { upto, within, period } => batch(&events, upto, within, period, &mut logs),
        }
        let mut later = BTreeMap::<i64, usize>::new();
        for (step, &(start, count)) in self.later_step.iter().cycle().zip(&logs.rows) {
            *later.entry(start.div_euclid(*step) * step).or_default() += count;
        }
        let later: Vec<String> = later.iter().map(|(start, count)| format!("{start} {count}")).collect();
        logs.late.sort();
        format!("{:?}", [logs.running, logs.closed, logs.late, later])
    }

    /// The events that are neither late nor too far ahead, in order of time, then of source, and then of arrival.
    fn judge(&self, logs: &mut Logs) -> Vec<Counted> {
        let mut counted = Vec::new();
        for (source, events) in self.sources.iter().enumerate() {
            let mut watermark = None::<i64>;
            for &event @ Event { time, .. } in events {
                let is_late = |watermark: i64| match self.node {
                    Node::Windows { length, step } => {
                        (time + 1..=time + length).any(|end| end % step == 0 && end <= watermark)
                    }
                    _ => watermark > time,
                };
                let is_ahead =
                    |watermark| self.at.and_then(|at| at.ahead).is_some_and(|ahead| time > watermark + ahead);
                if let Some(watermark) = watermark.filter(|&it| is_late(it) || is_ahead(it)) {
                    logs.late.push(format!("{time} {watermark}"));
                    continue;
                }
                watermark = watermark.max(Some(time - self.at.map_or(0, |at| at.late)));
                counted.extend(watermark.map(|watermark| Counted { event, source, watermark }));
            }
        }
        if !matches!(self.node, Node::Windows { .. }) {
            counted.sort_by_key(|it| (it.event.time, it.source));
        }
        counted
    }

    fn values(&self, entries: &[Event]) -> String {
        let xs: Vec<u64> = entries.iter().map(|entry| entry.x).collect();
        let mut sorted = xs.clone();
        sorted.sort_unstable();
        let trail = if self.shows_order { format!(" {xs:?}") } else { String::new() };
        format!(
            "{} {} {} {}{trail}",
            xs.len(),
            xs.iter().sum::<u64>(),
            sorted[xs.len() - 1],
            sorted[(xs.len() - 1) / 2]
        )
    }

    /// `keys` close together, and are in key order.
    fn close(&self, end: i64, mut keys: Vec<(u8, i64, Vec<Event>)>, logs: &mut Logs) {
        if let Some(top) = self.top {
            keys.sort_by_key(|it| std::cmp::Reverse(it.2.len()));
            let least = keys.get(top - 1).map_or(0, |last| last.2.len());
            keys.retain(|it| it.2.len() >= least);
        }
        for (key, start, entries) in keys {
            logs.closed.push(format!("{start} {end} {key} {}", self.values(&entries)));
            logs.rows.push((start, entries.len()));
        }
    }

    fn windows(&self, events: &[Counted], length: i64, step: i64, logs: &mut Logs) {
        let held = |events: &[Counted], end: i64, key: u8| -> Vec<Event> {
            events
                .iter()
                .map(|it| it.event)
                .filter(|it| it.key == key && (end - length..end).contains(&it.time))
                .collect()
        };
        for (index, Counted { event, .. }) in events.iter().enumerate().filter(|_| self.has_running_exit) {
            for end in (event.time + 1..=event.time + length).filter(|end| end % step == 0) {
                logs.running.push(format!("{} {}", event.key, self.values(&held(&events[..=index], end, event.key))));
            }
        }
        for end in times(events).filter(|end| end % step == 0) {
            let keys = (0..4).map(|key| (key, end - length, held(events, end, key)));
            self.close(end, keys.filter(|it| !it.2.is_empty()).collect(), logs);
        }
    }

    fn keys(&self, events: &[Counted], logs: &mut Logs) {
        let Node::Keys { last, idle, term, count } = self.node else { return };
        let mut open = BTreeMap::<u8, Open>::new();
        let close = |open: &mut BTreeMap<u8, Open>, now, is_due: &dyn Fn(u8, &Open) -> bool, logs: &mut Logs| {
            let due = open.extract_if(.., |&key, it| is_due(key, it));
            self.close(now, due.map(|(key, it)| (key, it.start, it.entries)).collect(), logs);
        };
        let end = events.last().map_or(0, |it| it.event.time);
        // The deadline is worked out from the values at each event, and entries that expire later do not move it.
        let mut deadlines = BTreeMap::<u8, i64>::new();
        for now in times(events).take_while(|&now| now <= end || idle.is_some() || term.is_some()) {
            let is_due =
                |key, it: &Open| idle.is_some_and(|idle| it.newest + idle == now) || deadlines.get(&key) == Some(&now);
            close(&mut open, now, &is_due, logs);
            open.values_mut().for_each(|it| it.entries.retain(|entry| last.is_none_or(|last| entry.time + last > now)));
            open.retain(|_, it| !it.entries.is_empty());
            for event in events.iter().map(|it| it.event).filter(|it| it.time == now) {
                let own = open.entry(event.key).or_insert(Open { start: now, newest: now, entries: Vec::new() });
                own.newest = now;
                own.entries.push(event);
                deadlines.extend(term.map(|term| (event.key, own.entries[0].time + term)));
                logs.running
                    .extend(self.has_running_exit.then(|| format!("{} {}", event.key, self.values(&own.entries))));
                let is_done = term.is_none() && count == Some(own.entries.len())
                    || deadlines.get(&event.key).is_some_and(|&it| it <= now);
                close(&mut open, now, &|key, _| key == event.key && is_done, logs);
            }
        }
        close(&mut open, end, &|_, _| true, logs);
    }
}

/// Every millisecond from the first event until well after the last.
fn times(events: &[Counted]) -> std::ops::Range<i64> {
    let times = events.iter().map(|it| it.event.time);
    times.clone().min().unwrap_or(0)..times.max().unwrap_or(0) + 100
}

fn join(events: &[Counted], within: Option<i64>, stays: bool, logs: &mut Logs) {
    // Oldest first, each with whether it has been matched.
    let mut waiting: Vec<(Counted, bool)> = Vec::new();
    let mut lose = |(Counted { event, source, .. }, has_matched): (Counted, bool)| {
        let [x, y] = [0, 1].map(|side| (side == source).then_some(event.x));
        logs.closed.extend((!has_matched).then(|| format!("{} {x:?} {y:?}", event.key)));
    };
    for &new in events {
        waiting
            .extract_if(.., |it| within.is_some_and(|within| it.0.event.time + within <= new.event.time))
            .for_each(&mut lose);
        let is = |it: &(Counted, bool), source| it.0.event.key == new.event.key && it.0.source == source;
        waiting.retain(|it| !(stays && new.source == 0 && is(it, 0)));
        waiting.push((new, false));
        while let [Some(left), Some(right)] = [0, 1].map(|source| waiting.iter().position(|it| is(it, source))) {
            logs.running.push(format!("{} {} {}", new.event.key, waiting[left].0.event.x, waiting[right].0.event.x));
            waiting[left].1 = true;
            let mut taken = if stays { vec![right] } else { vec![left, right] };
            taken.sort_unstable();
            taken.into_iter().rev().for_each(|index| _ = waiting.remove(index));
        }
    }
    waiting.into_iter().for_each(lose);
}

fn batch(events: &[Counted], upto: Option<usize>, within: Option<i64>, period: i64, logs: &mut Logs) {
    let mut items: Vec<Event> = Vec::new();
    let flush = |items: &mut Vec<Event>, logs: &mut Logs| {
        logs.running
            .extend((!items.is_empty()).then(|| format!("{:?}", items.drain(..).map(|it| it.x).collect::<Vec<_>>())));
    };
    for now in 0..=events.last().map_or(0, |it| it.event.time) {
        if items.first().zip(within).is_some_and(|(oldest, within)| oldest.time + within == now) {
            flush(&mut items, logs);
        }
        logs.running.extend((now > 0 && now % period == 0).then(|| "tick".to_owned()));
        for event in events.iter().map(|it| it.event).filter(|it| it.time == now) {
            items.push(event);
            if upto == Some(items.len()) {
                flush(&mut items, logs);
            }
        }
    }
    flush(&mut items, logs);
}
