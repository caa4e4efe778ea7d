//! Compiles the flow once for each number of channels.

fn main() -> Result<(), dfc::Error> {
    dfc::Build::new().threads().name("mono").compile("src/equaliser.df")?;
    dfc::Build::new().threads().name("stereo").define("CHANNELS", 2).compile("src/equaliser.df")
}
