//! Keeps the compiler within its limit of memory.
//!
//! A library cannot catch a failed allocation. So each pass says beforehand about how much it will need, and a flow is
//! refused once the sum is over the limit. The estimates depend only on the flow and the options, and not on the machine.

use std::cell::Cell;

use super::{Diagnostic, Span};
use crate::limits;

#[derive(Clone, Default)]
pub struct Budget {
    spent: Cell<usize>,
    /// The part of that which is for generated code.
    spent_on_code: Cell<usize>,
    /// How many of the options for threads, a cluster and instruments are set. Each about doubles the code.
    pub extra_copies: usize,
    exceeded_at: Cell<Option<Span>>,
}

impl Budget {
    /// Counts `bytes` for the part of the flow at `span`. `None` once the limit has been passed, and the caller must stop.
    pub fn spend(&self, bytes: usize, span: Span) -> Option<()> {
        self.spent.set(self.spent.get().saturating_add(bytes));
        if self.spent.get() <= limits::HEAP_BYTES {
            return Some(());
        }
        self.exceeded_at.set(self.exceeded_at.get().or(Some(span)));
        None
    }

    /// Counts `bytes` of generated code, once more for each of the `extra_copies`.
    pub fn spend_on_code(&self, bytes: usize, span: Span) -> Option<()> {
        let bytes = bytes.saturating_mul(1 + self.extra_copies);
        self.spent_on_code.set(self.spent_on_code.get().saturating_add(bytes));
        self.spend(bytes, span)
    }

    /// Replaces the estimates for generated code, once its size is known.
    pub fn revise_code(&self, bytes: usize, span: Span) -> Option<()> {
        self.spent.set(self.spent.get() - self.spent_on_code.take());
        self.spend(bytes, span)
    }

    pub fn spent(&self) -> usize {
        self.spent.get()
    }

    pub fn is_exceeded(&self) -> bool {
        self.exceeded_at.get().is_some()
    }

    pub fn refusal(&self) -> Option<Diagnostic> {
        let start = self.exceeded_at.get()?.start;
        let diagnostic = Diagnostic::error("this flow is too large to compile within the limit of 1 GiB of memory");
        Some(diagnostic.label((start..start).into(), "the limit is reached here").help("split it into several flows"))
    }
}
