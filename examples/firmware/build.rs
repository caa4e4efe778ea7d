//! Compiles the flow.

fn main() -> Result<(), dfc::Error> {
    dfc::Build::new().schedule(dfc::Schedule::Small).no_alloc().compile("src/knock.df")
}
