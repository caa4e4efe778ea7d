//! Compiles the flow.

fn main() -> Result<(), dfc::Error> {
    dfc::Build::new().deny_warnings().compile("src/crawler.df")
}
