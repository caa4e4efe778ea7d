//! Nodes for dfc flows. Each module has a flow file of its name, and is behind a feature of its name.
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
//! The items here are what those nodes keep in a flow's `State`, such as an [`io::Input`] and an [`io::Output`].

#[cfg(feature = "csv")]
pub mod csv;
#[cfg(feature = "events")]
pub mod events;
#[cfg(feature = "io")]
pub mod io;
#[cfg(feature = "json")]
pub mod json;

/// The flow files reach serde's traits here, since the crate that imports them need not depend on serde.
#[cfg(any(feature = "csv", feature = "json"))]
#[doc(hidden)]
pub use serde;

/// The name and the text of each flow file, for the `dfc` command.
#[doc(hidden)]
pub const FLOWS: [(&str, &str); 4] = [
    ("csv.df", include_str!("csv.df")),
    ("events.df", include_str!("events.df")),
    ("io.df", include_str!("io.df")),
    ("json.df", include_str!("json.df")),
];
