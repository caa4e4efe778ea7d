//! A choice, as `if` and `else`.

use std::collections::HashMap;

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::Emitter;
use super::names::NONE;
use super::steps::Context;
use crate::ir::VertexId;
use crate::plan::{Arm, Operand};
use crate::types::whole;

/// What a choice asks more than once, with the local that keeps the answer.
type Answers = HashMap<String, Ident>;

impl Emitter<'_> {
    pub fn choose(self, vertex: VertexId, arms: &[Arm], context: Context<'_>) -> TokenStream {
        let answers = self.answers(vertex, arms);
        let mut locals: Vec<&Ident> = answers.values().collect();
        locals.sort();
        let none = locals.first().map(|_| self.names.item(NONE));
        let mut code = quote!(#(let mut #locals = #none;)*);
        for (line, arm) in arms.iter().enumerate() {
            let body = self.block(&arm.body, context);
            let tests = self.tests(vertex, line, arm, &mut |question| match answers.get(&question.to_string()) {
                Some(answer) => quote!(*#answer.get_or_insert_with(|| #question)),
                None => question,
            });
            let otherwise = (line > 0).then(|| quote!(else));
            if !tests.is_empty() {
                code.extend(quote!(#otherwise if #(#tests)&&* { #body }));
            } else if !body.is_empty() {
                code.extend(quote!(else { #body }));
            }
        }
        code
    }

    /// Whether the choice begins with locals for its answers.
    pub fn remembers(self, vertex: VertexId, arms: &[Arm]) -> bool {
        !self.answers(vertex, arms).is_empty()
    }

    fn answers(self, vertex: VertexId, arms: &[Arm]) -> Answers {
        let (mut asked, mut answers) = (std::collections::HashSet::new(), Answers::new());
        for (line, arm) in arms.iter().enumerate() {
            self.tests(vertex, line, arm, &mut |question| {
                let (text, number) = (question.to_string(), answers.len() + 1);
                if !asked.insert(text.clone()) {
                    answers.entry(text).or_insert_with(|| self.names.numbered("answer", number));
                }
                question
            });
        }
        answers
    }

    /// The tests of one line. Each call of a condition, and each test that calls none, goes through `ask`.
    fn tests(
        self,
        vertex: VertexId,
        line: usize,
        arm: &Arm,
        ask: &mut dyn FnMut(TokenStream) -> TokenStream,
    ) -> Vec<TokenStream> {
        let written = self.checked.tests[&vertex].get(line).into_iter().flatten();
        let tests = written.zip(&arm.tests).map(|(test, operands)| {
            let calls = operands.iter().any(|operand| matches!(operand, Operand::Condition(..)));
            let operands: Vec<TokenStream> = (operands.iter())
                .map(|operand| match operand {
                    Operand::Field(_) => self.operand(operand),
                    Operand::Condition(..) => whole(ask(self.operand(operand))),
                })
                .collect();
            let test = test.fill(&operands);
            whole(if calls { test } else { ask(test) })
        });
        tests.collect()
    }

    fn operand(self, operand: &Operand) -> TokenStream {
        match operand {
            Operand::Field(variable) => {
                let name = &self.names.variables[*variable];
                if self.plan.variables[*variable].is_indirect { quote!((*#name)) } else { quote!(#name) }
            }
            Operand::Condition(id, arguments) => {
                let condition = &self.graph.program.conditions[*id];

                let arguments = arguments
                    .iter()
                    .zip(&condition.inputs)
                    .map(|(&argument, input)| self.argument(argument, &input.ty));
                self.blamed(&condition.name.text, self.call_method(&condition.owner, &condition.name.text, arguments))
            }
        }
    }
}
