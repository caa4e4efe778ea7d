//! Compiles the flow whose blocks are fuzzed.

fn main() -> Result<(), dfc::Error> {
    dfc::Build::new().compile("src/job.df")
}
