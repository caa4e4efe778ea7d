//! Compiles the flow.

fn main() -> Result<(), dfc::Error> {
    dfc::Build::new().compile("src/fileserver.df")
}
