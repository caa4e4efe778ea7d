//! Compiles the flows whose files are fuzzed.

fn main() -> Result<(), dfc::Error> {
    dfc::Build::new().compile("src/job.df")?;
    dfc::Build::new().checkpoints().compile("src/endless.df")
}
