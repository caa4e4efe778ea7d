//! The standard library of nodes for dfc flows: text lines, CSV, JSON Lines, signal processing and WAV files.
//!
//! Each module has a flow file of the same name that a flow can import, and is enabled by the Cargo feature of that
//! name.
//!
//! ```text
//! import dfc_std::io;
//!
//! node Read = io::TextLines;
//! node Write = io::WriteLines;
//!
//! source Read -> Write;
//! ```
//!
//! This page documents the Rust side of those nodes, such as the [`io::Input`] and [`io::Output`] that they keep in a
//! flow's `State`.
#![cfg_attr(not(any(feature = "std", test)), no_std)]

#[cfg(feature = "csv")]
pub mod csv;
#[cfg(feature = "dsp")]
pub mod dsp;
#[cfg(feature = "events")]
pub mod events;
#[cfg(feature = "io")]
pub mod io;
#[cfg(feature = "json")]
pub mod json;
#[cfg(feature = "wav")]
pub mod wav;

/// The flow files reach serde's traits here, since the crate that imports them need not depend on serde.
#[cfg(any(feature = "csv", feature = "json"))]
#[doc(hidden)]
pub use serde;

/// The name and the text of each flow file, for the `dfc` command.
#[doc(hidden)]
pub const FLOWS: [(&str, &str); 6] = [
    ("csv.df", include_str!("csv.df")),
    ("dsp.df", include_str!("dsp.df")),
    ("events.df", include_str!("events.df")),
    ("io.df", include_str!("io.df")),
    ("json.df", include_str!("json.df")),
    ("wav.df", include_str!("wav.df")),
];
