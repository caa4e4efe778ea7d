//! Who borrows from what at the current step, and what has been moved.

use super::{Reason, SlotId};
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lender {
    Variable(VariableId),
    Slot(SlotId),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Loan {
    pub lender: Lender,
    pub is_exclusive: bool,
    /// The node whose output first took the loan.
    pub by: VertexId,
}

pub type Loans = BTreeSet<Loan>;

#[derive(Default)]
pub struct Ledger {
    /// What is known of each variable.
    pub entries: IndexVec<VariableId, Entry>,
    /// The variables that code around the current step will use after it.
    pub pending: Vec<VariableId>,
    /// The stores that a splay around the current step is using.
    pub held: Vec<SlotId>,
    /// How many splays of this routine are around the current step.
    pub repeats: usize,
    /// The variables in scope that have loans and may have a destructor.
    pub lingering: Vec<VariableId>,
    /// The variables that are moved on the current path, and those moved on any path so far.
    pub moved: Vec<VariableId>,
    pub ever_moved: Vec<VariableId>,
    pub clock: usize,
}

pub struct Entry {
    /// The loans of the variable, which include those of whatever it borrows from.
    pub loans: Loans,
    pub repeats: usize,
    /// For a parameter that is only lent: why its caller kept it.
    pub kept_by_caller: Option<Reason>,
}

/// The ledger's lengths at the start of a block.
pub struct Checkpoint {
    pending: usize,
    held: usize,
    lingering: usize,
    moved: usize,
    ever_moved: usize,
}

impl Ledger {
    pub fn loans(&self, variable: VariableId) -> &Loans {
        &self.entries[variable].loans
    }

    pub fn set_loans(&mut self, variable: VariableId, loans: Loans) {
        self.entries[variable].loans = loans;
    }

    pub fn mark(&self) -> Checkpoint {
        let Self { pending, lingering, moved, ever_moved, .. } = self;
        let [pending, lingering, moved, ever_moved] = [pending, lingering, moved, ever_moved].map(Vec::len);
        Checkpoint { pending, held: self.held.len(), lingering, moved, ever_moved }
    }

    /// Ends a block. What it moved stays moved only if the code after it can be reached from it.
    pub fn restore(&mut self, mark: &Checkpoint, rejoins: bool) {
        self.pending.truncate(mark.pending);
        self.held.truncate(mark.held);
        self.lingering.truncate(mark.lingering);
        self.moved.truncate(mark.moved);
        if rejoins {
            self.moved.extend(&self.ever_moved[mark.ever_moved..]);
        }
    }

    pub fn note_move(&mut self, variable: VariableId) {
        if !self.loans(variable).is_empty() {
            self.moved.push(variable);
            self.ever_moved.push(variable);
        }
    }

    /// The first of `live` that borrows from `lender`, and its loan.
    pub fn borrower(&self, lender: Lender, live: &[VariableId], only_exclusive: bool) -> Option<(VariableId, Loan)> {
        live.iter().chain(&self.pending).find_map(|&variable| {
            let mut loans = self.loans(variable).iter();
            Some((variable, *loans.find(|loan| loan.lender == lender && (loan.is_exclusive || !only_exclusive))?))
        })
    }

    /// The stores that are in use while `live` is.
    pub fn stores_in_use(&self, live: &[VariableId]) -> Vec<SlotId> {
        let unmoved = self.lingering.iter().filter(|variable| !self.moved.contains(variable));
        let loans = live.iter().chain(&self.pending).chain(unmoved).flat_map(|&variable| self.loans(variable));
        let stores = loans.filter_map(|loan| if let Lender::Slot(store) = loan.lender { Some(store) } else { None });
        stores.chain(self.held.iter().copied()).collect()
    }
}
