//! Compiles the flow.

fn main() -> Result<(), dfc::Error> {
    dfc::Build::new().checkpoints().compile("src/monitor.df")
}
