//! Follows who owns and who borrows each variable, as rustc will.

use std::collections::BTreeSet;
use std::rc::Rc;

use index_vec::IndexVec;

use super::ir::{Argument, Block, Cloned, Reason, Step, Variable};
use super::planner::{Bindings, Planner};
use super::slots::SlotId;
use crate::analysis::Holder;
use crate::diagnostic::Span;
use crate::ids::{VariableId, VertexId};
use crate::types::{Access, Ty};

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

#[derive(Default)]
pub struct Ledger {
    /// For each variable.
    entries: IndexVec<VariableId, Entry>,
    /// The variables that code around the current step will use after it.
    pub pending: Vec<VariableId>,
    /// The stores that a splay around the current step is using.
    pub held: Vec<SlotId>,
    /// How many splays of this routine are around the current step.
    pub repeats: usize,
    /// The variables in scope that have loans and may have a destructor.
    lingering: Vec<VariableId>,
    /// The variables that are moved on the current path, and those moved on any path so far.
    moved: Vec<VariableId>,
    ever_moved: Vec<VariableId>,
    clock: usize,
}

struct Entry {
    /// Including the loans of what it borrows from.
    loans: BTreeSet<Loan>,
    repeats: usize,
    /// For a parameter that is only lent: why its caller kept it.
    kept_by_caller: Option<Reason>,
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
    pub fn loans(&self, variable: VariableId) -> &BTreeSet<Loan> {
        &self.entries[variable].loans
    }

    pub fn set_loans(&mut self, variable: VariableId, loans: BTreeSet<Loan>) {
        self.entries[variable].loans = loans;
    }

    pub fn mark(&self) -> Checkpoint {
        Checkpoint {
            pending: self.pending.len(),
            held: self.held.len(),
            lingering: self.lingering.len(),
            moved: self.moved.len(),
            ever_moved: self.ever_moved.len(),
        }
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

impl Planner<'_> {
    pub fn variable(&mut self, field: &Rc<str>, ty: &Ty, loans: BTreeSet<Loan>) -> VariableId {
        let (id, ledger) = (self.plan.variables.next_idx(), &mut self.ledger);
        if !loans.is_empty() && !ty.is_reference() && !ty.is_copy {
            ledger.lingering.push(id);
        }
        ledger.clock += 1;
        ledger.entries.push(Entry { loans, repeats: ledger.repeats, kept_by_caller: None });
        self.plan.variables.push(Variable {
            field: field.clone(),
            ty: ty.clone(),
            is_indirect: false,
            is_mutated: false,
            born: ledger.clock,
            last_used: ledger.clock,
            lasts: false,
            is_copy_to_change: false,
            routine: self.calls.current,
        });
        id
    }

    pub fn make_indirect(&mut self, variable: VariableId, reason: Option<Reason>) {
        self.plan.variables[variable].is_indirect = true;

        self.ledger.entries[variable].kept_by_caller = reason;
    }

    /// Notes a use of `variable` by `user`, which no exclusive borrower among `live` may outlast.
    pub fn touch(&mut self, variable: VariableId, live: &[VariableId], user: VertexId, block: &mut Block) {
        if let Some((borrower, loan)) = self.ledger.borrower(Lender::Variable(variable), live, true) {
            self.refuse_use(user, borrower, loan);
        }
        self.release(Lender::Variable(variable), live, true, block);
        self.note_use(variable);
    }

    /// Keeps all that `holder` borrows from in use until the current block ends, and gives those loans. It borrows through the
    /// fields of `event`, which reach `start`, and has `loans` besides.
    pub fn hold(
        &mut self,
        holder: Holder,
        start: VertexId,
        event: &Bindings,
        mut loans: BTreeSet<Loan>,
    ) -> BTreeSet<Loan> {
        let holds = &self.checked.holds;
        let Some(held) = holds.holders.get(&holder) else { return BTreeSet::new() };
        for (_, &variable) in event.iter().filter(|(name, _)| holds.of(start, name).any(|it| it == holder)) {
            let Variable { ty, is_indirect, .. } = &self.plan.variables[variable];
            let is_lender = !is_indirect && !ty.borrows && !ty.is_reference();
            loans.extend(self.ledger.loans(variable));
            loans.extend(is_lender.then_some(Loan {
                lender: Lender::Variable(variable),
                is_exclusive: false,
                by: start,
            }));
        }
        let borrower = self.variable(&held.name, &held.ty.shared(), loans.clone());
        self.ledger.pending.push(borrower);
        loans
    }

    pub fn note_use(&mut self, variable: VariableId) {
        self.ledger.clock += 1;
        self.plan.variables[variable].last_used = self.ledger.clock;
    }

    /// Why the current step cannot move or change `variable`, while `live` is in use.
    pub fn must_keep(&self, variable: VariableId, live: &[VariableId]) -> Option<Reason> {
        let entry = &self.ledger.entries[variable];
        if self.plan.variables[variable].is_indirect {
            entry.kept_by_caller.or(Some(Reason::LaterBranch))
        } else if entry.repeats < self.ledger.repeats {
            Some(Reason::EachOutput)
        } else if self.ledger.pending.contains(&variable) {
            Some(Reason::LaterBranch)
        } else {
            self.ledger.borrower(Lender::Variable(variable), live, false).map(|_| Reason::Borrowed)
        }
    }

    /// Passes `variable` by value to `taker`: moves it if it can, and otherwise clones it for `reason` or a later user.
    pub fn give(
        &mut self,
        variable: VariableId,
        taker: (VertexId, Span),
        reason: Option<Reason>,
        live: &[VariableId],
        block: &mut Block,
    ) -> Argument {
        self.touch(variable, live, taker.0, block);
        let reason = reason.or(self.must_keep(variable, live));
        if reason.is_none() && !self.plan.variables[variable].ty.is_copy {
            self.release(Lender::Variable(variable), live, false, block);
            self.ledger.note_move(variable);
        }
        self.note_clone(taker.0, taker.1, variable, reason);
        Argument { variable, access: Access::Value, is_kept: reason.is_some() }
    }

    pub fn note_clone(&mut self, vertex: VertexId, span: Span, variable: VariableId, reason: Option<Reason>) {
        let (field, ty) = (self.plan.variables[variable].field.clone(), self.plan.variables[variable].ty.clone());
        if let Some(reason) = reason.filter(|_| !ty.is_copy) {
            self.plan.clones.push(Cloned { field, ty, vertex, reason, span });
        }
    }

    /// Drops the values that borrow from `lender` and are not needed any more.
    pub fn release(&mut self, lender: Lender, live: &[VariableId], only_exclusive: bool, block: &mut Block) {
        for variable in self.ledger.lingering.clone().into_iter().rev() {
            let borrows = self
                .ledger
                .loans(variable)
                .iter()
                .any(|loan| loan.lender == lender && (loan.is_exclusive || !only_exclusive));
            let is_idle = !live.contains(&variable) && !self.ledger.moved.contains(&variable);
            if borrows && is_idle && self.must_keep(variable, live).is_none() {
                self.ledger.note_move(variable);
                self.note_use(variable);
                block.push(Step::Release(variable));
            }
        }
    }
}
