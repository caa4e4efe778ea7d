//! Compiles the flow.

fn main() -> Result<(), dfc::Error> {
    dfc::Build::new().threads().cluster().compile("src/wordcount.df")
}
