//! A run's counts and its first fault in a form that can be stored, and added up over processes.

use std::collections::HashMap;
use std::string::{String, ToString};
use std::vec::Vec;

use serde::{Deserialize, Serialize};

use crate::Count;
use crate::core::cause::Cause;
use crate::core::fault::{Fault, FaultKind};
use crate::core::progress::Progress;

/// A generated flow that persists, or runs on a cluster.
pub trait Counted {
    /// The flow's progress.
    fn progress(&mut self) -> &mut Progress;

    /// `Flow::counts`.
    fn own_counts(&self) -> Vec<Count>;
}

#[derive(Default, Deserialize, Serialize)]
pub struct Tally {
    /// By node and kind, so that the order of a report's lines can change between versions.
    counts: Vec<(String, u8, u64)>,
    /// Its node and its text.
    fault: Option<(FaultKind, String, String)>,
}

impl Tally {
    pub fn of(flow: &mut impl Counted) -> Self {
        let (counts, progress) = (flow.own_counts(), flow.progress());
        let counts = progress
            .whole_counts(&counts)
            .map(|count| (count.node.to_string(), count.kind as u8, count.count))
            .collect();
        Self { counts, fault: progress.fault().map(|fault| (fault.kind, fault.node.to_string(), fault.text())) }
    }

    /// The fault is that of the first process that could not go on, or else of the first that had one.
    pub fn sum(tallies: Vec<Self>) -> Self {
        let add = |mut sum: Self, tally: Self| {
            sum.counts.iter_mut().zip(&tally.counts).for_each(|(sum, count)| sum.2 += count.2);
            if sum.fault.is_none() || !sum.is_incomplete() && tally.is_incomplete() {
                Self { fault: tally.fault, ..sum }
            } else {
                sum
            }
        };
        tallies.into_iter().reduce(add).unwrap_or_default()
    }

    pub fn is_incomplete(&self) -> bool {
        self.fault.as_ref().is_some_and(|fault| fault.0 != FaultKind::Unhandled)
    }

    /// How many failures had no handler.
    #[cfg(feature = "persist")]
    pub fn unhandled(&self) -> u64 {
        self.counts.iter().filter(|count| count.1 == crate::CountKind::Unhandled as u8).map(|count| count.2).sum()
    }

    /// Makes the report of `flow` give these counts now, and count on from them.
    pub fn set_counts(&self, flow: &mut impl Counted) {
        let saved: HashMap<(&str, u8), u64> =
            self.counts.iter().map(|(node, kind, count)| ((&**node, *kind), *count)).collect();
        let offset =
            |own: Count| saved.get(&(own.node, own.kind as u8)).map_or(0, |count| count.wrapping_sub(own.count));
        flow.progress().offsets = flow.own_counts().into_iter().map(offset).collect();
    }

    /// Makes `flow` count on from a checkpoint. What is left in its tables and queues has come back with them.
    #[cfg(feature = "persist")]
    pub fn go_on_in(&self, flow: &mut impl Counted) {
        use crate::CountKind::{Left, Unhandled};
        let counts = self.counts.iter().filter(|count| count.1 != Left as u8).cloned().collect();
        // The node may have been given a handler since.
        let is_still_unhandled =
            |node: &str| flow.own_counts().iter().any(|it| it.node == node && it.kind == Unhandled);
        let fault =
            self.fault.clone().filter(|(kind, node, _)| *kind == FaultKind::Unhandled && is_still_unhandled(node));
        let own = Self { counts, fault };
        own.set_counts(flow);
        own.set_fault(flow);
    }

    /// Gives `flow` this fault. If that is its own, it keeps the error rather than only its text.
    pub fn set_fault(&self, flow: &mut impl Counted) {
        let own = Self::of(flow).fault;
        let Some((kind, node, text)) = self.fault.as_ref().filter(|&fault| own.as_ref() != Some(fault)) else { return };
        let node = flow.progress().known_name(node).unwrap_or("");
        flow.progress().set_fault(Fault { node, kind: *kind, cause: Cause::from_text(format_args!("{text}")) });
    }
}
