//! Compiles the flow.

fn main() -> Result<(), dfc::Error> {
    dfc::Build::new().threads().compile("src/topwords.df")
}
