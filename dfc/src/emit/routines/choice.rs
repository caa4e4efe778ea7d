//! A choice, as `if` and `else`.

use super::context::Context;
use crate::emit::emitter::Emitter;
use crate::emit::names::numbered_local;
use crate::plan::{Arm, Tested};
use crate::prelude::*;
use crate::rust::spell_marks;

/// What a choice asks more than once, with the number of the local that keeps the answer.
type Answers = HashMap<String, usize>;

/// Gives the code that answers a question.
type Ask<'a> = &'a mut dyn FnMut(TokenStream) -> TokenStream;

/// Two tests ask the same if they differ only in where they are written.
fn text_of(question: &TokenStream) -> String {
    spell_marks(question.clone(), |name| quote!(@#name)).to_string()
}

impl Emitter<'_> {
    pub fn choose(self, vertex: VertexId, arms: &[Arm], context: Context<'_>) -> TokenStream {
        let answers = self.answers(vertex, arms);
        let locals: Vec<TokenStream> = (0..answers.len()).map(|index| numbered_local("answer", index)).collect();
        let mut code = quote!(#(let mut #locals = @None;)*);
        for (line, arm) in arms.iter().enumerate() {
            let body = self.block(&arm.body, context);
            let tests = self.tests(vertex, line, arm, &mut |question| {
                let answer = answers.get(&text_of(&question)).map(|&index| &locals[index]);
                answer.map_or(question.clone(), |answer| quote!(*#answer.get_or_insert_with(|| #question)))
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
        let (mut asked, mut answers) = (HashSet::new(), Answers::new());
        for (line, arm) in arms.iter().enumerate() {
            self.tests(vertex, line, arm, &mut |question| {
                let (text, number) = (text_of(&question), answers.len());
                if !asked.insert(text.clone()) {
                    answers.entry(text).or_insert(number);
                }
                question
            });
        }
        answers
    }

    /// The tests of one line. Each call of a condition, and each test that calls none, goes through `ask`.
    fn tests(self, vertex: VertexId, line: usize, arm: &Arm, ask: Ask<'_>) -> Vec<TokenStream> {
        let written = self.checked.tests[&vertex].get(line).into_iter().flatten();
        let tests = written.zip(&arm.tests).map(|(test, operands)| {
            let calls = operands.iter().any(|operand| matches!(operand, Tested::Condition(..)));
            let operands: Vec<TokenStream> = (operands.iter())
                .map(|operand| match operand {
                    Tested::Field(_) => self.operand(operand),
                    Tested::Condition(..) => whole(ask(self.operand(operand))),
                })
                .collect();
            let test = test.fill(&operands);
            whole(if calls { test } else { ask(test) })
        });
        tests.collect()
    }

    fn operand(self, operand: &Tested) -> TokenStream {
        match operand {
            Tested::Field(variable) => {
                let name = &self.names.variables[*variable];
                if self.plan.variables[*variable].is_indirect { quote!((*#name)) } else { quote!(#name) }
            }
            Tested::Condition(id, arguments) => {
                let condition = &self.checked.conditions[*id];

                let arguments = arguments.iter().zip(&condition.inputs);
                let arguments = arguments.map(|(&argument, input)| self.argument(argument, &input.ty));
                let call = self.graph.program.call_method(&condition.owner, &condition.name.text, None, arguments);
                self.blamed(&condition.name.text, call)
            }
        }
    }
}
