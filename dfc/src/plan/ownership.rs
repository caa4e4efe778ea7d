//! Follows who owns and who borrows each variable, as rustc will.

use super::planner::Taker;
use super::{Argument, Bindings, Block, Cloned, Entry, Lender, Loan, Loans, Planner, Reason, Step, Variable};
use crate::analysis::Holder;
use crate::prelude::*;
use crate::types::{Access, Ty};

impl Planner<'_> {
    pub fn variable(&mut self, field: &Rc<str>, ty: &Ty, loans: Loans) -> VariableId {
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
            is_collection: false,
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
    pub fn hold(&mut self, holder: Holder, start: VertexId, event: &Bindings, mut loans: Loans) -> Loans {
        let holds = &self.checked.holds;
        let Some(held) = holds.holders.get(&holder) else { return BTreeSet::new() };
        for (_, &variable) in event.iter().filter(|(name, _)| holds.of(start, name).any(|it| it == holder)) {
            let Variable { ty, is_indirect, .. } = &self.plan.variables[variable];
            let is_lender = !is_indirect && !ty.borrows && !ty.is_reference();
            loans.extend(self.ledger.loans(variable));
            let loan = Loan { lender: Lender::Variable(variable), is_exclusive: false, by: start };
            loans.extend(is_lender.then_some(loan));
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

    /// Passes `variable` by value: moves it if it can, and otherwise clones it for a later user.
    pub fn give(&mut self, variable: VariableId, taker: Taker, live: &[VariableId], block: &mut Block) -> Argument {
        self.touch(variable, live, taker.0, block);
        let reason = self.must_keep(variable, live);
        if reason.is_none() && !self.plan.variables[variable].ty.is_copy {
            self.release(Lender::Variable(variable), live, false, block);
            self.ledger.note_move(variable);
        }
        self.note_clone(taker, variable, reason);
        Argument { variable, access: Access::Value, is_kept: reason.is_some() }
    }

    /// A variable that the node may change: `id` itself, or a copy if others must not see the change.
    pub fn changeable(&mut self, id: VariableId, taker: Taker, live: &[VariableId], block: &mut Block) -> VariableId {
        let (field, ty) = (self.plan.variables[id].field.clone(), self.plan.variables[id].ty.clone());
        let reason = self.must_keep(id, live).filter(|_| !ty.is_reference());
        let changed = if reason.is_some() {
            self.note_clone(taker, id, reason);
            let copy = self.variable(&field, &ty, self.ledger.loans(id).clone());
            self.plan.variables[copy].is_copy_to_change = true;
            block.push(Step::Copy { from: id, to: copy });
            copy
        } else {
            if let Some((borrower, loan)) = self.ledger.borrower(Lender::Variable(id), live, false) {
                self.refuse_use(taker.0, borrower, loan);
            }
            self.release(Lender::Variable(id), live, false, block);
            id
        };
        self.plan.variables[changed].is_mutated |= !ty.is_reference();
        changed
    }

    pub fn note_clone(&mut self, (vertex, span): Taker, variable: VariableId, reason: Option<Reason>) {
        let (field, ty) = (self.plan.variables[variable].field.clone(), self.plan.variables[variable].ty.clone());
        if let Some(reason) = reason.filter(|_| !ty.is_copy) {
            self.plan.clones.push(Cloned { field, ty, vertex, reason, span });
        }
    }

    /// Drops the values that borrow from `lender` and are not needed any more.
    pub fn release(&mut self, lender: Lender, live: &[VariableId], only_exclusive: bool, block: &mut Block) {
        for variable in self.ledger.lingering.clone().into_iter().rev() {
            let mut loans = self.ledger.loans(variable).iter();
            let borrows = loans.any(|loan| loan.lender == lender && (loan.is_exclusive || !only_exclusive));
            let is_idle = !live.contains(&variable) && !self.ledger.moved.contains(&variable);
            if borrows && is_idle && self.must_keep(variable, live).is_none() {
                self.ledger.note_move(variable);
                self.note_use(variable);
                block.push(Step::Release(variable));
            }
        }
    }
}
