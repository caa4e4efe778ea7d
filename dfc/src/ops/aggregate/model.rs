//! An aggregate, with its names and types understood.

use super::summary::{Part, PartKind, Summary};
use crate::ir::{Combining, Division, Merge, Program, Snapshot, Split, State};
use crate::ops::parameters::key_type;
use crate::prelude::*;

/// An event passes through the functions `keys`, `update` and `close`, and `drain` fires at the end.
pub struct Aggregate {
    pub summary: Summary,
    pub state: StateId,
    pub keys: Option<FunctionId>,
    pub update: FunctionId,
    /// Set if there is an `until` and a final exit. It takes the last output of `update`.
    pub close: Option<FunctionId>,
    pub drain: Option<FunctionId>,
}

impl std::ops::Deref for Aggregate {
    type Target = Summary;

    fn deref(&self) -> &Summary {
        &self.summary
    }
}

/// A longer window of an aggregate with no key is kept on the heap.
const LONGEST_FIXED_WINDOW: u64 = 256;

impl Aggregate {
    /// Whether its windows are part of the flow, rather than on the heap.
    pub fn has_windows_in_place(&self) -> bool {
        self.key.is_empty() && self.last.is_none_or(|entries| entries <= LONGEST_FIXED_WINDOW)
    }

    /// Whether its values depend on which entries are the last. A key may keep merging branches apart, so there must be none.
    pub fn is_windowed(&self) -> bool {
        let only_counts = self.parts.iter().all(|part| matches!(part.kind, PartKind::Count | PartKind::Converged));
        self.key.is_empty() && self.last.is_some_and(|entries| entries > 1) && !only_counts
    }

    /// Whether it has a `by`, and all that an event brings to it is a few numbers, which can wait for a block to fill.
    pub fn defers(&self) -> bool {
        let takes_numbers = |part: &Part| match &part.kind {
            PartKind::Count | PartKind::Sum { .. } | PartKind::Mean | PartKind::Variance | PartKind::Ewma => true,
            PartKind::Extreme { ty, .. } => ty.is_primitive(),
            PartKind::Quantile | PartKind::Converged | PartKind::Own(_) => false,
        };
        !self.key.is_empty() && self.last.is_none() && self.until.is_none() && self.parts.iter().all(takes_numbers)
    }

    /// The state that holds its queues.
    pub fn table(&self, program: &Program) -> State {
        let (queue, values, key) = (self.queue_type(), self.values_type(), key_type(&self.key));
        let contents = self.contents();
        let new_table = |ty, initial| State::table(self.name.clone(), ty, initial, "updates its queues in order");
        let table = |ty, initial| State {
            snapshot: Snapshot::Methods,
            part: Some(self.describe_part()),
            ..new_table(ty, initial)
        };
        let combined = |shared, local| self.commutes(true).then(|| Combining { shared, local, value: quote!(#queue) });
        if self.key.is_empty() {
            let has_quantile = self.parts.iter().any(|part| matches!(part.kind, PartKind::Quantile));
            let of_window = (!self.has_windows_in_place()).then_some("has a long window");
            let heap =
                has_quantile.then_some("has a quantile").or(of_window).or(self.top.as_ref().map(|_| "has a `top`"));
            let combined = combined(quote!(@CombinedSingle), quote!(@LocalSingle));
            return State { contents, combined, heap, ..table(quote!(@Single<#queue>), quote!(@Single::new())) };
        }

        let split = Split {
            table: quote!(@Splittable<#queue>),
            initial: quote!(@Splittable::new()),
            parts: quote!(@Keyed<#queue, @PARTITIONS>),
            part: quote!(@Partition<#queue, @PARTITIONS>),
            entry: quote!((#key, #values)),
        };
        // On a cluster, the keys and the values of the table are sent to process 0 at the end.
        let is_portable =
            contents.iter().all(|field| program.without_serde(&field.ty).is_none() && !field.ty.needs_adapter())
                && self.values.iter().all(|(value, _)| program.without_serde(&value.ty).is_none());
        State {
            contents,
            scope: Division::ByKey { is_portable, split: Some(split) },
            merge: self.commutes(false).then(|| Merge { value: quote!(#queue) }),
            combined: combined(quote!(@Combined), quote!(@Local)),
            defers: self.defers(),
            heap: Some("keeps a queue for each key"),
            ..table(quote!(@Keyed<#queue>), quote!(@Keyed::new()))
        }
    }

    /// Whether queues that have seen different events merge into what one queue would hold, whatever their order.
    ///
    /// A signed sum can overflow in one order and not in another. `has_signed_sums` allows those for which that is remote.
    fn commutes(&self, has_signed_sums: bool) -> bool {
        let commutes = |part: &Part| match &part.kind {
            PartKind::Count => true,
            PartKind::Sum { ty, is_narrow } => ty.key == "u64" || has_signed_sums && *is_narrow,
            PartKind::Extreme { ty, .. } => ty.is_integer(),
            _ => false,
        };
        self.last.is_none() && self.until.is_none() && self.parts.iter().all(commutes)
    }
}

/// Each built-in function, with its parameters.
pub const FUNCTIONS: [(&str, &[&str]); 9] = [
    ("count", &[]),
    ("sum", &["x"]),
    ("min", &["x"]),
    ("max", &["x"]),
    ("mean", &["x"]),
    ("variance", &["x"]),
    ("ewma", &["x", "alpha"]),
    ("quantile", &["x", "q"]),
    ("converged", &["a", "epsilon"]),
];

pub fn is_builtin(name: &str) -> bool {
    FUNCTIONS.iter().any(|function| function.0 == name)
}
