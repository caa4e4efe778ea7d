//! Compiles every flow in `flows/`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=flows");
    for entry in std::fs::read_dir("flows")? {
        let path = entry?.path();
        let rust = dfc::Compiler::new().to_rust(&dfc::Source::read(&path)?)?.value;
        let name = path.with_extension("rs");
        dfc::write_generated(
            std::path::Path::new(&std::env::var("OUT_DIR")?).join(name.file_name().ok_or("no name")?),
            &rust,
        )?;
    }
    Ok(())
}
