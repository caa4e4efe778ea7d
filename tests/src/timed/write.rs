//! A timed model as a flow file, and as the Rust that runs it.

use std::fmt::Write;

use super::model::{Model, Node};

const LOGS: &str = "state logs: [Vec<String>; 4]";

impl Model {
    /// What the modules from [`Self::module`] need beside them.
    pub const SUPPORT: &str = "
        #[derive(Default, serde::Deserialize, serde::Serialize)]
        pub struct Trail(Vec<u64>);
        impl dfc_runtime::Aggregate for Trail {
            type Input = u64;
            type Output = Vec<u64>;
            fn add(&mut self, x: &u64) { self.0.push(*x) }
            fn merge(&mut self, later: &Self) { self.0.extend(&later.0) }
            fn value(&self) -> Vec<u64> { self.0.clone() }
        }
        pub fn ms(time: std::time::SystemTime) -> i128 {
            let signed = |length: std::time::Duration| length.as_millis().cast_signed();
            time.duration_since(std::time::UNIX_EPOCH).map_or_else(|early| -signed(early.duration()), signed)
        }
        pub fn show(mut logs: [Vec<String>; 4]) { logs[2].sort(); println!(\"{logs:?}\") }
    ";

    /// The text of the flow.
    #[must_use]
    pub fn flow(&self) -> String {
        let mut text = "use crate::{Trail, ms};\n".to_owned();
        for source in 0..self.sources.len() {
            let x = if source == 1 && matches!(self.node, Node::Join { .. }) { "y" } else { "x" };
            let state = format!("state events_{source}: std::collections::VecDeque<(i64, u8, u64)>");
            let lines = match self.at {
                Some(_) => format!(
                    "node S{source} ({state}) => (ts: i64, key: u8, {x}: u64) {{ events_{source}.pop_front() }}\nsource S{source} -> N;\n"
                ),
                None => format!("node S{source} () => (key: u8, {x}: u64);\ndoor S{source} -> N;\n"),
            };
            text += &lines;
        }
        let clause = |word, length: Option<i64>| length.map(|it| format!(" {word} {it}ms")).unwrap_or_default();
        let at = self
            .at
            .map(|at| format!(" at ts in ms late {}ms{}", at.late, clause("ahead", at.ahead)))
            .unwrap_or_default();
        text += &match self.node {
            Node::Windows { length, step } => {
                self.aggregate(&format!("{at}{} every {step}ms", clause("last", (length != step).then_some(length))))
            }
            Node::Keys { last, idle, term, count } => {
                let until = term
                    .map(|term| format!(" until at min(ts) + {term}"))
                    .or(count.map(|count| format!(" until n == {count}")));
                self.aggregate(&format!(
                    "{at}{}{}{}",
                    clause("last", last),
                    clause("idle", idle),
                    until.unwrap_or_default()
                ))
            }
            Node::Join { within, stays } => {
                let (keep, ts) = (if stays { "keep " } else { "" }, if self.at.is_some() { "ts: i64, " } else { "" });
                let body = if self.at.is_some() { "! { Ok(()) }" } else { "{}" };
                format!(
                    "node join(key) N (key: u8, {keep}x: u64, y: u64, {ts}) => (..){at}{} {body}\n",
                    clause("within", within)
                ) + &sink("N", "Run", "key: u8, x: u64, y: u64", 0, r#""{key} {x} {y}""#)
                    + &sink("final N", "Close", "key: u8, x: Option<u64>, y: Option<u64>", 1, r#""{key} {x:?} {y:?}""#)
            }
            Node::Batch { upto, within, period } => {
                let upto = upto.map(|it| format!(" upto {it}")).unwrap_or_default();
                format!(
                    "node N (batch x: Vec<u64>{upto}{}, {LOGS}) => () {{ logs[0].push(format!(\"{{x:?}}\")) }}\n",
                    clause("within", within)
                ) + &format!("node Tick ({LOGS}) => () {{ logs[0].push(\"tick\".into()) }}\nevery {period}ms Tick;\n")
            }
        };
        let late = r#""{}", error.downcast_ref::<dfc_runtime::Late>().map(|it| format!("{} {}", it.time, it.watermark)).unwrap()"#;
        text.extend(self.at.map(|_| sink("handle error N", "TooLate", "error: dfc_runtime::Error", 2, late)));
        text
    }

    fn aggregate(&self, clauses: &str) -> String {
        let (ts, time) = if self.at.is_some() { ("ts: i64, ", "i64") } else { ("", "std::time::SystemTime") };
        let trail = |text| if self.shows_order { text } else { "" };
        let top = self.top.map(|top| format!(" top {top} by n")).unwrap_or_default();
        let values = format!(
            "n = count(), total = sum(x), most = max(x), middle = quantile(x, 0.5){}",
            trail(", trail = Trail(x)")
        );
        let mut text = format!("aggregate N ({ts}key: u8, x: u64) by key{clauses} => ({values}){top};\n");
        let fields = format!("key: u8, n: u64, total: u64, most: u64, middle: f64{}", trail(", trail: Vec<u64>"));
        let shown = format!("{{key}} {{n}} {{total}} {{most}} {{middle}}{}", trail(" {trail:?}"));
        text.extend(self.has_running_exit.then(|| sink("N", "Run", &fields, 0, &format!("\"{shown}\""))));
        let bounds = if self.at.is_some() { "start, end" } else { "ms(start), ms(end)" };
        let close = sink(
            "final N",
            "Close",
            &format!("start: {time}, end: {time}, {fields}"),
            1,
            &format!("\"{{}} {{}} {shown}\", {bounds}"),
        );
        let Some(step) = self.later_step else { return text + &close };
        _ = writeln!(text, "aggregate Later (start: i64, n: u64) at start in ms every {step}ms => (all = sum(n));");
        text + &close.replace("-> Close", "-> Close & Later")
            + &sink("final Later", "Sum", "start: i64, all: u64", 3, r#""{start} {all}""#)
    }

    /// A module that includes `generated`. Its `new()` makes a flow with the input, which has gone through the doors if it has any.
    #[must_use]
    pub fn module(&self, generated: &str) -> String {
        let rows = |source: usize| self.sources[source].iter().map(move |it| (it.time, source, it.key, it.x));
        let body = if self.at.is_some() {
            let events = |source| {
                format!(
                    "events_{source}: vec!{:?}.into(),",
                    rows(source).map(|it| (it.0, it.2, it.3)).collect::<Vec<_>>()
                )
            };
            format!(
                "Flow::new((), State {{ {} logs: Default::default() }})",
                (0..self.sources.len()).map(events).collect::<String>()
            )
        } else {
            let mut all: Vec<_> = (0..self.sources.len()).flat_map(rows).collect();
            all.sort_by_key(|it| (it.0, it.1));
            let has_clock = !matches!(self.node, Node::Join { within: None, .. });
            let set_clock = if has_clock { "flow.set_clock(clock.clone());" } else { "" };
            let push = if self.sources.len() == 1 {
                "flow.push_s0(key, x)"
            } else {
                "if source == 0 { flow.push_s0(key, x) } else { flow.push_s1(key, x) }"
            };
            format!(
                "let (mut flow, clock) = (Flow::new((), State {{ logs: Default::default() }}), dfc_runtime::Clock::manual()); {set_clock}
                let events: &[(u128, usize, u8, u64)] = &{all:?};
                for &(time, source, key, x) in events {{
                    while clock.since_epoch().as_millis() < time {{ clock.advance(std::time::Duration::from_millis(1)); flow.step().unwrap(); }}
                    let _ = source;
                    {push};
                }}
                flow"
            )
        };
        format!("include!({generated:?});\npub fn new() -> Flow<()> {{ {body} }}")
    }
}

/// A node that adds a line to one of the logs, and the statement that leads `from` to it.
fn sink(from: &str, name: &str, fields: &str, log: usize, format: &str) -> String {
    format!("node {name} ({fields}, {LOGS}) => () {{ logs[{log}].push(format!({format})) }}\n{from} -> {name};\n")
}
