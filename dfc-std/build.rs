//! Tells the build scripts of this crate's users where its flow files are, so that they need not ask Cargo.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::metadata=dfc_flows={}/src", env!("CARGO_MANIFEST_DIR"));
}
