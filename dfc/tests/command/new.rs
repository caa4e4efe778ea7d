use std::path::Path;
use std::process::Command;

use crate::{Folder, workspace};

#[test]
fn a_new_crate_runs_at_once() {
    let folder = Folder::with_flow("");
    let dfc = Command::new(env!("CARGO_BIN_EXE_dfc")).args(["new", "my-flow"]).current_dir(&folder.0).output().unwrap();
    assert!(dfc.status.success());
    // With the project's own versions, nothing has to be fetched.
    folder.write("my-flow/Cargo.lock", std::fs::read(workspace().join("Cargo.lock")).unwrap());
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["run", "--offline", "--config", "profile.dev.debug=false", "--config", "profile.dev.incremental=false"])
        // With the profile of the other tests' crates, the compiler need not be built again.
        .args(["--config", "profile.dev.build-override.debug-assertions=true"])
        .current_dir(folder.0.path().join("my-flow"));
    let output = cargo.env("CARGO_TARGET_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/target")).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.stdout, b"skipped three: invalid digit found in string\nsum: 7\n", "{stderr}");
    assert!(
        !["warning", "clap", "graphlay", "lsp-server", "serde"].iter().any(|word| stderr.contains(word)),
        "{stderr}"
    );
}

#[test]
fn nothing_is_overwritten_and_a_url_stays_text() {
    let folder = Folder::with_flow("mine");
    folder.dfc(r#"new app --git https://example.com/a"b\c"#, 0);
    assert!(folder.read("app/Cargo.toml").contains(r#"dfc-runtime = { git = "https://example.com/a\"b\\c" }"#));
    folder.write("app/src/main.rs", "mine");
    for call in [
        "app --git https://example.com",
        "flow.df --git https://example.com",
        "other --git file:/// --path .",
        "other --path .",
        "other --git nowhere",
        "fn --git file:///",
        "1st --git file:///",
        "a\"b --git file:///",
    ] {
        folder.dfc(&format!("new {call}"), 2);
    }
    assert_eq!(
        (folder.read("app/src/main.rs"), folder.read("flow.df"), folder.files()),
        ("mine".into(), "mine".into(), 2)
    );
}

#[test]
fn a_new_crate_takes_dfc_from_where_the_command_was_installed_from() {
    let folder = Folder::with_flow("");
    let installed = folder.0.path().join("bin").join(Path::new(env!("CARGO_BIN_EXE_dfc")).file_name().unwrap());
    std::fs::create_dir(installed.parent().unwrap()).unwrap();
    // Another process copies it, since a file that this one has open for writing could not be run.
    assert!(Command::new("cp").arg(env!("CARGO_BIN_EXE_dfc")).arg(&installed).status().unwrap().success());
    for (name, source, wanted) in [
        ("a", "git+file:///srv/dfc?branch=next#0123abc", r#"{ git = "file:///srv/dfc", rev = "0123abc" }"#),
        ("b", "registry+https://github.com/rust-lang/crates.io-index", r#"{ version = "0.1.0" }"#),
        (
            "c",
            "sparse+https://example.com/",
            r#"{ version = "0.1.0", registry-index = "sparse+https://example.com/" }"#,
        ),
    ] {
        let others = r#""other 0.1.0 (git+file:///other#1)": {}"#;
        folder
            .write(".crates2.json", format!(r#"{{"installs": {{{others}, "dfc-compiler 0.1.0 ({source})": {{}}}}}}"#));
        assert!(Command::new(&installed).args(["new", name]).current_dir(&folder.0).output().unwrap().status.success());
        assert!(folder.read(&format!("{name}/Cargo.toml")).contains(&format!("dfc-runtime = {wanted}")), "{source}");
    }
}

#[test]
fn cargo_can_add_features_to_a_new_crate_and_read_one_inside_a_workspace() {
    let folder = Folder::with_flow("");
    let cargo = |inside: &str, arguments: &str| {
        let mut cargo = Command::new(env!("CARGO"));
        let output = cargo.args(arguments.split(' ')).current_dir(folder.0.path().join(inside)).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    };
    folder.dfc("new alone", 0);
    folder.write("alone/Cargo.lock", std::fs::read(workspace().join("Cargo.lock")).unwrap());
    cargo("alone", "add --offline dfc-runtime --features threads");
    cargo("alone", "add --offline dfc-runtime --features persist");
    folder.write("outer/Cargo.toml", "[workspace]");
    folder.dfc("new outer/inner", 0);
    cargo("outer/inner", "metadata --offline --no-deps --format-version 1");
}
