//! `dfc new`.

use std::fs;
use std::path::Path;

use dfc::Error;

use crate::origin::Origin;

/// Cargo refuses these, or the new crate has another use for them.
const TAKEN: [&str; 14] = [
    "alloc",
    "build",
    "core",
    "deps",
    "dfc",
    "dfc_compiler",
    "dfc_grammar",
    "dfc_runtime",
    "dfc_std",
    "examples",
    "incremental",
    "proc_macro",
    "std",
    "test",
];

pub fn run(folder: &Path, origin: &Origin) -> Result<(), Error> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let as_crate = name.replace('-', "_");
    if !name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        || syn::parse_str::<syn::Ident>(&as_crate).is_err()
        || name.contains(|c: char| c.is_whitespace() || c == '#')
        || TAKEN.contains(&&*as_crate)
    {
        return Err(Error::Call(format!(
            "`{name}` cannot name a crate: use letters, digits, `-` and `_`, and no name that Rust or Cargo has"
        )));
    }
    // With this table, `cargo add` fails on a dependency whose path begins with `..`, so it is there only where it is needed.
    let is_nested =
        std::path::absolute(folder).is_ok_and(|it| it.ancestors().any(|it| it.join("Cargo.toml").is_file()));
    let workspace = if is_nested {
        "# This keeps it out of the workspace around it. Remove this and the profile to make it a member.\n[workspace]\n\n"
    } else {
        ""
    };
    let manifest = format!(
        "[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n\n\
        {workspace}[dependencies]\ndfc-runtime = {{ {} }}\n\
        # Each module of dfc-std is a feature: io, csv, json, events, dsp, fft and wav.\n\
        dfc-std = {{ {}, default-features = false, features = [\"io\"] }}\n\n\
        [build-dependencies]\ndfc-compiler = {{ {}, default-features = false }}\n\n\
        # dfc is built once, so it need not keep what would speed up a second build. It also builds and runs faster without assertions.\n\
        [profile.dev.build-override]\nincremental = false\ndebug-assertions = false\n",
        origin.dependency("dfc-runtime")?,
        origin.dependency("dfc-std")?,
        origin.dependency("dfc")?,
    );
    let files = [
        ("Cargo.toml", &*manifest),
        (".gitignore", "/target\n"),
        ("build.rs", include_str!("template/build.rs.in")),
        ("src/flow.df", include_str!("template/flow.df")),
        ("src/main.rs", include_str!("template/main.rs.in")),
    ];
    // This fails if anything is there, so nothing is ever overwritten.
    let failed = |error| Error::Call(format!("cannot make {}: {error}", folder.display()));
    fs::create_dir(folder).and_then(|()| fs::create_dir(folder.join("src"))).map_err(failed)?;
    files.into_iter().try_for_each(|(file, text)| fs::write(folder.join(file), text)).map_err(failed)?;
    crate::tell(format_args!("Made {}. In it, `cargo run` runs the flow in src/flow.df.", folder.display()));
    Ok(())
}
