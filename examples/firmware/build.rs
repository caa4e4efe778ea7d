//! Compiles the flow, and tells the linker of the memory.

fn main() -> Result<(), dfc::Error> {
    println!("cargo::rustc-link-search={}", env!("CARGO_MANIFEST_DIR"));
    println!("cargo::rustc-link-arg=-Tlink.x");
    dfc::Build::new().no_alloc().compile("src/knock.df")
}
