//! Compiles the flows, as a user would.

fn main() -> Result<(), dfc::Error> {
    ["chain", "splay"]
        .iter()
        .try_for_each(|name| dfc::Build::new().deny_warnings().compile(format!("src/flows/{name}.df")))
}
