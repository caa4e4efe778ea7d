//! Formatting is idempotent, and never trips its own check of the meaning.
#![no_main]

use dfc::tools::format;

libfuzzer_sys::fuzz_target!(|text: &str| match format("flow.df", text) {
    Ok(once) => assert_eq!(format("flow.df", &once).unwrap(), once),
    Err(error) => assert!(!error.to_string().contains("fault of dfc"), "{error}"),
});
