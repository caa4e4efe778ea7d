//! `radios PEER WORKLOAD FOLDER` runs a workload on the files of a folder, and prints the processor time of its graph.

mod futures;
mod rust_radio;

use std::error::Error;
use std::path::Path;
use std::time::Duration;

/// The output, and the time that it took.
type Outcome = Result<(Vec<f32>, Duration), Box<dyn Error>>;

/// The weight of the last output in the de-emphasis.
fn decay() -> f32 {
    (-1.0_f32 / 3.6).exp()
}

fn main() -> Result<(), Box<dyn Error>> {
    let [peer, workload, folder] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: radios futuresdr|rustradio fm|bands FOLDER".into());
    };
    let read = |name| std::fs::read(Path::new(folder).join(name)).map(|bytes| bytemuck::pod_collect_to_vec(&bytes));
    let run: fn(Vec<f32>, &[f32]) -> Outcome = match (peer.as_str(), workload.as_str()) {
        ("futuresdr", "fm") => futures::fm,
        ("futuresdr", "bands") => futures::bands,
        ("rustradio", "fm") => rust_radio::fm,
        ("rustradio", "bands") => rust_radio::bands,
        _ => return Err("no such peer or workload".into()),
    };
    let (out, time) = run(read("samples")?, &read("taps")?)?;
    std::fs::write(Path::new(folder).join("out"), bytemuck::cast_slice(&out))?;
    println!("{}", time.as_secs_f64());
    Ok(())
}
