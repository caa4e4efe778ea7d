//! rustradio.

use cpu_time::ProcessTime;
use rustradio::Complex;
use rustradio::block::Block;
use rustradio::blocks::{Add, FirFilter, QuadratureDemod, SinglePoleIirFilter, Tee, VectorSink, VectorSource};
use rustradio::graph::{Graph, GraphRunner};
use rustradio::stream::ReadStream;

use crate::{Outcome, decay};

fn add<Out>(graph: &mut Graph, (block, out): (impl Block + 'static, Out)) -> Out {
    graph.add(Box::new(block));
    out
}

fn run(mut graph: Graph, last: ReadStream<f32>) -> Outcome {
    let sink = VectorSink::new(last, usize::MAX);
    let hook = sink.hook();
    graph.add(Box::new(sink));
    let start = ProcessTime::now();
    graph.run()?;
    let time = start.elapsed();
    Ok((hook.data().samples().to_vec(), time))
}

pub fn fm(samples: Vec<f32>, taps: &[f32]) -> Outcome {
    let mut graph = Graph::new();
    let x = add(&mut graph, VectorSource::new(samples.chunks(2).map(|it| Complex::new(it[0], it[1])).collect()));
    let channel: Vec<Complex> = taps[..65].iter().map(|&tap| tap.into()).collect();
    let x = add(&mut graph, FirFilter::builder(channel).deci(10).translate(1.0, 0.1).build(x));
    let x = add(&mut graph, QuadratureDemod::new(x, 1.0));
    let x = add(&mut graph, FirFilter::builder(&taps[65..]).deci(5).build(x));
    let x = add(&mut graph, SinglePoleIirFilter::new(x, 1.0 - decay()).ok_or("no such filter")?);
    run(graph, x)
}

pub fn bands(samples: Vec<f32>, taps: &[f32]) -> Outcome {
    let mut graph = Graph::new();
    let (mut x, mut bands) = (add(&mut graph, VectorSource::new(samples)), Vec::new());
    for taps in taps[64..].chunks(64) {
        let (tee, own, rest) = Tee::new(x);
        x = add(&mut graph, (tee, rest));
        bands.push(add(&mut graph, FirFilter::new(own, taps)));
    }
    let first = add(&mut graph, FirFilter::new(x, &taps[..64]));
    let total = bands.into_iter().fold(first, |total, band| add(&mut graph, Add::new(total, band)));
    run(graph, total)
}
