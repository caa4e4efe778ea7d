//! FutureSDR.

use cpu_time::ProcessTime;
use futuresdr::blocks::{Apply, Combine, FirBuilder, StreamDuplicator, VectorSink, VectorSource, XlatingFir};
use futuresdr::prelude::*;

use crate::{Outcome, decay};

fn graph() -> Flowgraph {
    // Of the sizes from 16 KiB to 4 MiB, this is the fastest for both workloads.
    futuresdr::runtime::config::set("buffer_size", 128_u64 << 10);
    Flowgraph::new()
}

fn run(graph: Flowgraph, sink: &BlockRef<VectorSink<f32>>) -> Outcome {
    let (runtime, start) = (Runtime::new(), ProcessTime::now());
    let ended = runtime.run(graph)?;
    let time = start.elapsed();
    Ok((ended.block(sink)?.items().clone(), time))
}

pub fn fm(samples: Vec<f32>, taps: &[f32]) -> Outcome {
    let (mut graph, mut last, mut level, decay) = (graph(), Complex32::default(), 0.0, decay());
    let source = VectorSource::<Complex32>::new(samples.chunks(2).map(|it| Complex32::new(it[0], it[1])).collect());
    let channel = XlatingFir::with_taps(taps[..65].to_vec(), 10, 0.1, 1.0);
    let angle = Apply::new(move |x: &Complex32| (x * std::mem::replace(&mut last, *x).conj()).arg());
    let audio = FirBuilder::decimating_with_taps::<f32, f32, _>(5, taps[65..].to_vec());
    let soften = Apply::new(move |x: &f32| {
        level = decay * level + (1.0 - decay) * x;
        level
    });
    let sink = VectorSink::<f32>::new(samples.len() / 100);
    connect!(graph, source > channel > angle > audio > soften > sink);
    run(graph, &sink)
}

pub fn bands(samples: Vec<f32>, taps: &[f32]) -> Outcome {
    let mut graph = graph();
    let (sink, source) = (VectorSink::<f32>::new(samples.len()), VectorSource::<f32>::new(samples));
    let copies = StreamDuplicator::<f32, 8>::new();
    connect!(graph, source > copies);
    let (sink, mut total) = (graph.add(sink)?, None);
    for (index, taps) in taps.chunks(64).enumerate() {
        let band = graph.add(FirBuilder::fir::<f32, f32, _>(taps.to_vec()))?.id();
        graph.stream_dyn(copies.id(), format!("outputs[{index}]"), band, "input")?;
        total = Some(match total {
            None => band,
            Some(earlier) => {
                let add = graph.add(Combine::new(|one: &f32, other: &f32| one + other))?.id();
                graph.stream_dyn(earlier, "output", add, "in0")?;
                graph.stream_dyn(band, "output", add, "in1")?;
                add
            }
        });
    }
    graph.stream_dyn(total.ok_or("no bands")?, "output", sink.id(), "input")?;
    run(graph, &sink)
}
