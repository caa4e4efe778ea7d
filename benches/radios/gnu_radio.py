"""`gnu_radio.py WORKLOAD FOLDER` runs a workload in GNU Radio, and prints the processor time of its graph."""

import math
import sys
import time
from pathlib import Path

import numpy
from gnuradio import analog, blocks, filter, gr

BUFFER = 1 << 15


def fm(samples: numpy.ndarray, taps: list[float]) -> list[list[gr.basic_block]]:
    return [[
        blocks.vector_source_c(samples.view(numpy.complex64)),
        filter.freq_xlating_fir_filter_ccf(10, taps[:65], 0.1, 1.0),
        analog.quadrature_demod_cf(1.0),
        filter.fir_filter_fff(5, taps[65:]),
        filter.single_pole_iir_filter_ff(1 - math.exp(-1 / 3.6)),
    ]]


def bands(samples: numpy.ndarray, taps: list[float]) -> list[list[gr.basic_block]]:
    source, total = blocks.vector_source_f(samples), blocks.add_ff()
    branches = [[source, filter.fir_filter_fff(1, taps[64 * band:][:64]), (total, band)] for band in range(8)]
    return [*branches, [total]]


def main() -> None:
    workload, folder = {"fm": fm, "bands": bands}[sys.argv[1]], Path(sys.argv[2])
    samples, taps = (numpy.fromfile(folder / name, numpy.float32) for name in ["samples", "taps"])
    chains, graph, sink = workload(samples, taps.tolist()), gr.top_block(), blocks.vector_sink_f(1, len(samples))
    chains[-1].append(sink)
    for chain in chains:
        graph.connect(*chain)
        for block in chain[:-1]:
            block.set_min_output_buffer(BUFFER)
    start = time.process_time()
    graph.run()
    seconds = time.process_time() - start
    numpy.array(sink.data(), numpy.float32).tofile(folder / "out")
    print(seconds)


main()
