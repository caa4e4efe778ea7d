//! Any text is refused or compiled, with no panic. Its length chooses the executor.
#![no_main]

use dfc::{Compiler, Schedule, Source};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut compiler = Compiler::new();
    match text.len() % 4 {
        0 => compiler.schedule(Schedule::Small),
        1 => compiler.threads(),
        2 => compiler.cluster().instrument(),
        _ => &mut compiler,
    };
    if let Err(error) = compiler.to_rust(&Source::new("flow.df", text)) {
        assert!(error.to_string().contains("error"), "{error}");
    }
});
