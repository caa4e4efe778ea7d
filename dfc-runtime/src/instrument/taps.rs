//! Prints the events on chosen edges.

use core::any::type_name;
use core::fmt::{self, Debug};
use core::sync::atomic::Ordering::Relaxed;
use std::boxed::Box;
use std::format;
use std::io::Write;
use std::string::String;
use std::vec::Vec;

use super::{Instruments, lock};

/// The error returned when a tap names an edge that the flow does not have. Its message lists the flow's edges.
#[derive(Clone, Debug)]
pub struct NoSuchEdge(String);

impl fmt::Display for NoSuchEdge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl core::error::Error for NoSuchEdge {}

impl Instruments {
    /// Starts printing every event that passes along the given edges.
    ///
    /// `edges` is `"A -> B"` for one edge, `"A"` for all edges out of `A`, or `"* -> B"` for all edges into `B`.
    ///
    /// # Errors
    ///
    /// Fails if `edges` matches no edge of the flow.
    pub fn tap(&self, edges: &str) -> Result<(), NoSuchEdge> {
        self.set_taps(edges, true)
    }

    /// Stops printing the events on the given edges, which are written as for [`tap`](Self::tap).
    ///
    /// # Errors
    ///
    /// Fails if `edges` matches no edge of the flow.
    pub fn untap(&self, edges: &str) -> Result<(), NoSuchEdge> {
        self.set_taps(edges, false)
    }

    /// Sends the output of all taps to `output` instead of standard error.
    pub fn tap_into(&self, output: impl Write + Send + 'static) {
        *lock(&self.0.tap_output) = Box::new(output);
    }

    fn set_taps(&self, pattern: &str, is_tapped: bool) -> Result<(), NoSuchEdge> {
        let ((from, to), all) = (pattern.split_once("->").unwrap_or((pattern, "*")), self.0.outline.edges);
        let fits = |wanted: &str, name: &str| ["*", name].contains(&wanted.trim());
        let chosen = all.iter().zip(&self.0.edges).filter(|(edge, _)| fits(from, edge.0) && fits(to, edge.1));
        if chosen.map(|(_, edge)| edge.is_tapped.store(is_tapped, Relaxed)).count() > 0 {
            return Ok(());
        }
        let known: Vec<String> = all.iter().map(|(from, to)| format!("{from} -> {to}")).collect();
        Err(NoSuchEdge(format!(
            "{} has no edge `{}`. It has: {}",
            self.0.outline.flow,
            pattern.trim(),
            known.join(", ")
        )))
    }

    /// Counts an event, and says whether its edge is tapped.
    #[doc(hidden)]
    #[inline]
    #[must_use]
    pub fn passes(&self, edge: usize) -> bool {
        self.0.edges[edge].events.fetch_add(1, Relaxed);
        self.0.edges[edge].is_tapped.load(Relaxed)
    }

    #[doc(hidden)]
    #[cold]
    pub fn show(&self, edge: usize, fields: &[(&str, String)]) {
        let ((from, to), fields) =
            (self.0.outline.edges[edge], fields.iter().map(|(name, value)| format!(" {name} = {value}")));
        let line = format!("{from} -> {to}:{}\n", fields.collect::<Vec<_>>().join(","));
        // A tap must not change how the flow ends.
        drop(lock(&self.0.tap_output).write_all(line.as_bytes()));
    }
}

/// A field. The trait that takes it by value is tried first, so `Debug` wins where the type has it.
pub struct Shown<'v, T>(pub &'v T);

/// For a type that has `Debug`.
pub trait ShownByDebug {
    /// What `Debug` gives.
    fn text(self) -> String;
}

impl<T: Debug> ShownByDebug for Shown<'_, T> {
    fn text(self) -> String {
        format!("{:?}", self.0)
    }
}

/// For any other type.
pub trait ShownByName {
    /// The name of the type.
    fn text(self) -> String;
}

impl<T> ShownByName for &Shown<'_, T> {
    fn text(self) -> String {
        format!("<{}>", type_name::<T>().trim_start_matches('&'))
    }
}
