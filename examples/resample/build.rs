//! Compiles the flow once for each number of channels.

fn main() -> Result<(), dfc::Error> {
    dfc::Build::new().name("mono").compile("src/resample.df")?;
    dfc::Build::new().name("stereo").define("CHANNELS", 2).compile("src/resample.df")
}
