//! Errors and warnings that point into a flow file.

mod budget;
mod diagnostics;
mod error;
mod location;
mod message;
mod problems;
mod render;
mod report;
mod source;
mod span;
mod wording;

pub use diagnostics::Diagnostics;
pub use error::Error;
pub use location::{Location, Position};
pub use message::{Label, Message};
pub use problems::Problems;
pub use report::{Diagnostic, Fallible};
pub(crate) use report::{bail, error};
pub(crate) use source::Library;
pub use source::{Source, file_too_large};
pub use span::Span;
pub use wording::{count, list};

use self::report::{Footer, Severity};
