//! The filters of the resampler, which the benchmarks use too.

pub mod filter;
