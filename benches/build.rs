//! Compiles the flows, as a user would.

fn main() -> Result<(), dfc::Error> {
    dfc::Build::new().schedule(dfc::Schedule::Small).name("resample_small").compile("src/flows/resample.df")?;
    ["chain", "resample", "splay"]
        .iter()
        .try_for_each(|name| dfc::Build::new().deny_warnings().compile(format!("src/flows/{name}.df")))
}
