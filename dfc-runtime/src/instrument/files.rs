//! The profile and the trace as JSON, and the environment variables that ask for them.

use crate::ops::time::Reading;
use core::sync::atomic::Ordering::Relaxed;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::PathBuf;
use std::sync::Mutex;
use std::vec::Vec;
use std::{env, eprintln, format};

use serde_json::json;

use super::{Firing, Instruments, lock};

/// How each file begins, with the version of its format. No other file is replaced.
const PROFILE: &str = r#"{"dfc_profile":"#;
const TRACE: &str = r#"{"dfc_trace":"#;

type Writer = fn(&Instruments, File) -> io::Result<()>;

fn microseconds(time: core::time::Duration) -> std::string::String {
    format!("{}.{:03}", time.as_micros(), time.subsec_nanos() % 1000)
}

impl Instruments {
    /// Writes the profile collected so far, in the JSON format that `dfc graph --profile` reads.
    ///
    /// # Errors
    ///
    /// Fails if writing to `output` fails.
    pub fn write_profile(&self, mut output: impl Write) -> io::Result<()> {
        let (shared, outline) = (&self.0, self.0.outline);
        let nodes = outline.nodes.iter().zip(&shared.nodes).map(|(name, counts)| {
            let [firings, failures, time, waiting] =
                [&counts.firings, &counts.failures, &counts.nanoseconds, &counts.waiting].map(|count| count.load(Relaxed));
            json!({ "name": name, "firings": firings, "failures": failures, "nanoseconds": time, "waiting_nanoseconds": waiting })
        });
        let edges = outline
            .edges
            .iter()
            .zip(&shared.edges)
            .map(|((from, to), counts)| json!({ "from": from, "to": to, "events": counts.events.load(Relaxed) }));
        let queues = outline.queues.iter().zip(&shared.rooms).map(|((node, field, capacity), room)| {
            json!({ "node": node, "field": field, "capacity": capacity, "peak": capacity - room.load(Relaxed) })
        });
        let all = lock(&shared.watermarks);
        let watermarks = all.iter().flat_map(|(node, readings)| readings.iter().map(move |it| (node, it)));
        let watermarks = watermarks.map(|(node, Reading { origin, watermark, late })| {
            let (source, shard) = (origin.map(|it| it.0), origin.filter(|it| it.1.count > 1).map(|it| it.1.index));
            let watermark = watermark.map(|it| it.clamp(i64::MIN.into(), u64::MAX.into()));
            json!({ "node": node, "source": source, "shard": shard, "watermark": watermark, "late": late })
        });
        let [nodes, edges, queues, watermarks] =
            [nodes.collect::<Vec<_>>(), edges.collect(), queues.collect(), watermarks.collect()]
                .map(serde_json::Value::from);
        drop(all);
        writeln!(
            output,
            "{PROFILE}1,\"flow\":{},\n\"nodes\":{nodes},\n\"edges\":{edges},\n\"queues\":{queues},\n\"watermarks\":{watermarks}}}",
            json!(outline.flow)
        )?;
        output.flush()
    }

    /// Writes the firings recorded since [`start_trace`](Self::start_trace), as a Chrome trace that Perfetto can open.
    ///
    /// # Errors
    ///
    /// Fails if writing to `output` fails.
    pub fn write_trace(&self, output: impl Write) -> io::Result<()> {
        let (trace, outline, mut output) = (lock(&self.0.trace), self.0.outline, BufWriter::new(output));
        let process = json!({ "ph": "M", "pid": 1, "name": "process_name", "args": { "name": outline.flow } });
        write!(
            output,
            "{TRACE}1,\"firings_left_out\":{},\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{process}",
            trace.left_out
        )?;
        let names: Vec<_> = outline.nodes.iter().map(|name| json!(name)).collect();
        for (id, &Firing { node, thread, start, length }) in trace.firings.iter().enumerate() {
            let (name, [start, length, end]) = (&names[node], [start, length, start + length].map(microseconds));
            if let Some(thread) = thread {
                write!(
                    output,
                    ",\n{{\"ph\":\"X\",\"pid\":1,\"tid\":{thread},\"ts\":{start},\"dur\":{length},\"name\":{name}}}"
                )?;
                continue;
            }
            for (phase, time) in [('b', start), ('e', end)] {
                write!(
                    output,
                    ",\n{{\"ph\":\"{phase}\",\"cat\":\"waiting\",\"id\":{id},\"pid\":1,\"tid\":0,\"ts\":{time},\"name\":{name}}}"
                )?;
            }
        }
        writeln!(output, "]}}")?;
        output.flush()
    }

    pub(super) fn obey_environment(&self) {
        if named_by("DFC_TRACE").is_some() {
            self.start_trace();
        }
        let taps = env::var("DFC_TAP").unwrap_or_default();
        let errors = taps.split(',').filter(|edges| !edges.trim().is_empty()).filter_map(|edges| self.tap(edges).err());
        errors.for_each(|error| eprintln!("DFC_TAP: {error}"));
    }

    pub(super) fn write_files(&self, process: usize) {
        let writers: [(_, _, Writer); 2] =
            [("DFC_PROFILE", PROFILE, Self::write_profile), ("DFC_TRACE", TRACE, Self::write_trace)];
        let flow = next_flow_number(process);
        for (variable, start, write) in writers {
            let Some(path) = named_by(variable).map(|path| numbered(path, flow, process)) else { continue };
            let mut old = Vec::new();
            let read = if path.is_file() {
                File::open(&path).and_then(|file| file.take(start.len() as u64).read_to_end(&mut old))
            } else {
                Ok(0)
            };
            let written = read.and_then(|length| {
                if length > 0 && old != start.as_bytes() {
                    return Err(io::Error::other("it is another kind of file, so it is not replaced"));
                }
                write(self, File::create(&path)?)
            });
            written.unwrap_or_else(|error| eprintln!("{variable}: cannot write {}: {error}", path.display()));
        }
    }
}

fn named_by(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// Counts, from 1, the flows that have ended in this program as process number `process`.
fn next_flow_number(process: usize) -> u64 {
    static ENDED: Mutex<BTreeMap<usize, u64>> = Mutex::new(BTreeMap::new());
    *lock(&ENDED).entry(process).and_modify(|count| *count += 1).or_insert(1)
}

/// The flows of a program share the environment, and the processes of a cluster may share a folder. So the second flow
/// writes `profile-2.json`, and process 1 writes `profile.json.1`. A device or a pipe overwrites nothing, and keeps its name.
fn numbered(mut path: PathBuf, flow: u64, process: usize) -> PathBuf {
    if path.exists() && !path.is_file() {
        return path;
    }
    if flow > 1 {
        let mut name = path.file_stem().unwrap_or_default().to_os_string();
        name.push(format!("-{flow}"));
        name.extend(path.extension().into_iter().flat_map(|extension| [".".as_ref(), extension]));
        path.set_file_name(name);
    }
    if process > 0 {
        path.as_mut_os_string().push(format!(".{process}"));
    }
    path
}
