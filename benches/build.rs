//! Compiles the flows, as a user would.

fn main() -> Result<(), dfc::Error> {
    dfc::Build::new().schedule(dfc::Schedule::Small).name("resample_small").compile("src/flows/resample.df")?;
    for name in ["bounded", "chain"] {
        dfc::Build::new()
            .schedule(dfc::Schedule::Blocks)
            .name(&format!("{name}_blocks"))
            .compile(format!("src/flows/{name}.df"))?;
    }
    dfc::Build::new().threads().name("chain_threads").compile("src/flows/chain.df")?;
    for name in
        ["bands", "fm", "fm_file", "heavy", "heavy_splay", "one_splay", "serial", "two_sources", "two_unknown", "waits"]
    {
        dfc::Build::new().deny_warnings().threads().compile(format!("src/flows/{name}.df"))?;
    }
    for name in ["cores", "flood", "spread_keyed", "spread_persisted", "spread_pipelined"] {
        dfc::Build::new().deny_warnings().cluster().compile(format!("src/flows/{name}.df"))?;
    }
    dfc::Build::new().threads().name("endless_plain").compile("src/flows/endless.df")?;
    dfc::Build::new().threads().checkpoints().compile("src/flows/endless.df")?;
    dfc::Build::new().compile("../examples/crawler/src/crawler.df")?;
    dfc::Build::new().compile("../examples/orders/src/orders.df")?;
    dfc::Build::new().threads().compile("../examples/stations/src/stations.df")?;
    dfc::Build::new().threads().compile("../examples/wordcount/src/wordcount.df")?;
    dfc::Build::new().define("LAST", 1_000_000).name("window_long").compile("src/flows/window.df")?;
    dfc::Build::new().define("SECONDS", 1000).name("overlap_long").compile("src/flows/overlap.df")?;
    for query in 0..=8 {
        dfc::Build::new().deny_warnings().threads().compile(format!("src/flows/nexmark/q{query}.df"))?;
    }
    ["bounded", "chain", "fm_door", "keyed", "keyed_text", "overlap", "resample", "splay", "window", "yields"]
        .iter()
        .try_for_each(|name| dfc::Build::new().deny_warnings().compile(format!("src/flows/{name}.df")))
}
