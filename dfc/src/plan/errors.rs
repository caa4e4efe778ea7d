//! The diagnostics about borrows and clones.

use super::{Cloned, Lender, Loan, Planner, Reason, SlotId};
use crate::analysis::cannot_wait;
use crate::ir::{Field, Function, Graph, Yield};
use crate::prelude::*;

impl Planner<'_> {
    pub fn refuse_use(&mut self, user: VertexId, borrower: VariableId, loan: Loan) {
        let diagnostic = self.overlap(user, borrower, loan);
        self.problems.push(diagnostic);
    }

    /// `user` comes after `merge`, which is a routine.
    pub fn refuse_call(&mut self, merge: VertexId, user: VertexId, borrower: VariableId, loan: Loan) {
        let (field, merge) = (&self.plan.variables[borrower].field, &self.graph[merge].name);
        let note = format!(
            "`{merge}` runs in a function of its own, so `{field}` stays borrowed until all that follows it is done"
        );
        let diagnostic = self.overlap(user, borrower, loan).note(note);
        self.problems.push(diagnostic);
    }

    pub fn refuse_buffering(&mut self, output: &Field, why: &str, eager_would_do: bool) {
        let note = format!("{why}, so its outputs wait until it returns");
        let diagnostic = cannot_wait(&output.name, output.span, "in a buffer", note);
        let help = "or write `splay eager`, if what was pushed before a failure may stand";
        self.problems.push(diagnostic.help_if(eager_would_do, help));
    }

    fn overlap(&self, user: VertexId, borrower: VariableId, loan: Loan) -> Diagnostic {
        let graph = self.graph;
        let field = &self.plan.variables[borrower].field;
        let (user_name, lender_name) = (&graph[user].name, &graph[loan.by].name);
        let what = match loan.lender {
            Lender::Slot(SlotId::State(state)) => format!("state `{}`", graph.program.states[state].name),
            Lender::Slot(SlotId::Queue(queue)) => format!("the queue of `{}`", self.checked.queues[queue].field()),
            Lender::Slot(_) => unreachable!("nothing borrows from a local store"),
            Lender::Variable(variable) => format!("field `{}`", self.plan.variables[variable].field),
        };
        let place = |vertex| graph.function(vertex).and_then(|function| self.mention(function, loan.lender));
        error!("`{user_name}` uses {what} while `{field}`, which borrows from it, is still needed")
            .label(place(user).unwrap_or(user_name.span), format!("`{user_name}` uses it here"))
            .label(place(loan.by).unwrap_or(lender_name.span), format!("`{lender_name}` lends it to an output here"))
            .help(format!("have `{lender_name}` give an owned value, or split what the two nodes use"))
    }

    fn mention(&self, function: &Function, lender: Lender) -> Option<Span> {
        match lender {
            Lender::Slot(SlotId::State(wanted)) => function.states().find(|it| it.0 == wanted).map(|it| it.1),
            Lender::Slot(_) => None,
            Lender::Variable(id) => {
                function.fields().find(|it| it.name == self.plan.variables[id].field).map(|it| it.span)
            }
        }
    }
}

/// A clone for another branch is asked for by the wiring. One for a handler or for `..` is easy to overlook.
pub fn check_clones(graph: &Graph, clones: &[Cloned], problems: &mut Problems) {
    for Cloned { field, ty, vertex, reason, span } in clones {
        let borrowed = ty.describe_borrowed();
        if ty.never_clones() {
            let diagnostic = error!("`{}` needs a copy of `{field}`, but `{ty}` cannot be cloned", graph[*vertex].name);
            problems.push(diagnostic.label(*span, reason.explain()).help(format!("take `{borrowed}` instead")));
            continue;
        }
        let diagnostic = Diagnostic::warning(format!("`{field}` is cloned for `{}`", graph[*vertex].name))
            .label(*span, reason.explain());
        match reason {
            // A block form has no borrowed fields.
            Reason::Rest if graph.function(*vertex).is_some_and(|it| it.yields == Yield::Slices) => {
                problems.push(diagnostic);
            }
            Reason::Handler | Reason::Rest | Reason::Condition | Reason::Retry => {
                problems.push(diagnostic.help(format!("take `{borrowed}` instead")));
            }
            Reason::EachOutput => {
                problems.push(diagnostic.help(format!("take `{borrowed}` instead, or have the splay push it")));
            }
            Reason::LaterBranch | Reason::Borrowed | Reason::Gather | Reason::Windows => {}
        }
    }
}

impl Reason {
    pub fn explain(self) -> &'static str {
        match self {
            Self::Handler => "the handler needs it too",
            Self::Rest => "`..` passes it on",
            Self::LaterBranch => "a later branch needs it too",
            Self::EachOutput => "`..` passes it to each output of a splay",
            Self::Borrowed => "another field borrows from it",
            Self::Gather => "a gather needs it after the splay",
            Self::Windows => "more than one window can need it",
            Self::Retry => "a retry needs it again",
            Self::Condition => "a condition takes it by value",
        }
    }
}
