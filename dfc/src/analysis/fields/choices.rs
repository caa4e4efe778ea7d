//! Checks what stands between the brackets of each choice.

use syn::ext::IdentExt;

use super::event::Event;
use super::{Checked, matching, mismatch};
use crate::diagnostic::count;
use crate::ir::{Condition, Conditions, Field, Kind, Name, Program};
use crate::prelude::*;
use crate::resolve::clashes;
use crate::syntax::Parts;
use crate::syntax::ast::{Expression, Tests, is_damaged};
use crate::types::{Formula, Meaning, Operand, Scope, Usage, dotted_name};

/// Finds the tests of each choice, and adds the conditions that they imply.
pub fn check(checked: &mut Checked, damaged: &HashSet<String>, problems: &mut Problems) {
    let Checked { graph, fields, conditions, tests, .. } = checked;
    let declared_conditions = conditions.iter().len();

    for &vertex in &graph.order {
        let Kind::Choice(lines) = &graph[vertex].kind else { continue };
        let event = fields.arriving(vertex);
        let declared = graph[vertex].declared.iter().flatten().zip(fields.taken(vertex));
        let declared = declared.map(|(input, name)| event.get(name).map_or(input, |carried| &carried.field));
        let (name, Program { scope, parts, .. }) = (&graph[vertex].name, &graph.program);
        let declared = graph[vertex].declared.is_some().then(|| declared.collect());
        let mut choice = Choice { name, event, declared, scope, damaged, conditions, parts, problems };
        tests.insert(vertex, lines.iter().map(|line| choice.line(line)).collect());
    }
    if conditions.iter().len() > declared_conditions {
        clashes::check_methods(&graph.program, conditions, problems);
    }
}

struct Choice<'a> {
    name: &'a Name,
    event: &'a Event,
    /// The arriving field for each declared one.
    declared: Option<Vec<&'a Field>>,
    scope: &'a Scope,
    damaged: &'a HashSet<String>,
    conditions: &'a mut Conditions,
    parts: &'a Parts,
    problems: &'a mut Problems,
}

impl Choice<'_> {
    fn line(&mut self, tests: &Tests) -> Vec<Formula> {
        let declared = self.declared.clone().unwrap_or_default();
        let is_list = tests.value.len() > 1;
        if is_list && self.declared.is_none() && self.damaged.contains(self.name.local()) {
            return Vec::new();
        }
        if is_list && declared.len() != tests.value.len() {
            let (name, wanted) = (self.name, count(declared.len(), "field"));
            self.problems.push(
                error!(tests.span, "this line has {} tests, but `{name}` declares {wanted}", tests.value.len())
                    .note(format!("a list has one test for each field of `node abstract {name} (...) => ...;`"))
                    .help("to ask for several things at once, join them with `&&`"),
            );
            return Vec::new();
        }
        let own_field = |index: usize| declared.get(index).copied().filter(|_| declared.len() == tests.value.len());
        let written =
            tests.value.iter().enumerate().filter_map(|(index, test)| Some((test.as_ref()?, own_field(index))));
        written.filter_map(|(test, field)| self.test(test, field, is_list)).collect()
    }

    /// `own` is the declared field at the test's position.
    fn test(&mut self, test: &Expression, own: Option<&Field>, is_list: bool) -> Option<Formula> {
        let find = |name: &str| self.conditions.find(&test.owner, name, self.parts);
        let is_lost = |name: &str| name.contains('.') && find(name).is_none() && is_damaged(name, self.damaged);
        if dotted_name(&test.syntax).is_some_and(|name| is_lost(&name)) {
            return None;
        }
        if let syn::Expr::Unary(syn::ExprUnary { op: syn::UnOp::Not(_), expr, .. }) = &*test.syntax
            && dotted_name(expr)
                .is_some_and(|name| is_lost(&name) || self.event.find(&name).is_none() && find(&name).is_some())
        {
            let inner = Expression { syntax: Rc::new(syn::Expr::clone(expr)), ..test.clone() };
            return self.test(&inner, own, is_list).map(Formula::negated);
        }
        let is_constant = |name: &str| {
            self.scope.constant(name).is_some_and(|it| it.written.ty.is_some()) && self.event.find(name).is_none()
        };
        let word = dotted_name(&test.syntax);
        let Some(name) = word.filter(|name| !name.contains('.') && !is_constant(name) || find(name).is_some()) else {
            let (what, scope) = (format!("a test of `{}`", self.name), self.scope);
            let meaning = |name: &Ident, usage| Ok(self.meaning(name, usage, test));
            return Formula::new(&test.syntax, (test.span, &what), scope, meaning).ok();
        };
        if let Some(field) = self.event.find(&name) {
            if field.ty.referent().key != "bool" {
                let diagnostic = error!(test.span, "a test must be a `bool`, but `{name}` is `{}`", field.ty);
                self.problems.push(diagnostic.label(field.span, "declared here"));
            }
            let value = Formula::of(Operand::Field(field.name.clone()));
            return Some(if field.ty.is_reference() { value.map(|code| quote!(*#code)) } else { value });
        }
        let id = match find(&name) {
            Some(id) => id,
            None if self.event.is_open || self.damaged.contains(&name) => return None,
            None => self.infer(&name, test, own),
        };
        let is_named = |input: &Field| self.event.find(&input.name).is_some();
        let by_position = match self.conditions[id].inputs.as_slice() {
            [input] if !is_list && is_named(input) => None,
            [_] => own.map(|field| vec![Some(field)]),
            _ if is_list => Some(vec![own]),
            _ => None,
        };
        self.call(id, by_position, test.span).map(Formula::of)
    }

    fn meaning(&mut self, name: &Ident, usage: Usage, test: &Expression) -> Option<Meaning> {
        let (span, name) = (test.locate(name.span()), name.unraw().to_string());
        let condition = self.conditions.find(&test.owner, &name, self.parts);
        if let Usage::Call(arguments) = usage {
            let (id, event) = (condition?, self.event);
            let Some(arguments) = arguments else {
                return self.problems.refuse(error!(span, "the arguments of condition `{name}` must be fields"));
            };
            let fields = arguments.iter().map(|argument| event.find(&argument.unraw().to_string())).collect();
            return self.call(id, Some(fields), span).map(Meaning::Operand);
        }
        if let Some(field) = self.event.find(&name) {
            return Some(Meaning::Operand(Operand::Field(field.name.clone())));
        }
        let (Usage::Value, None) = (usage, self.scope.constant(&name)) else { return None };
        if let Some(id) = condition {
            return self.call(id, None, span).map(Meaning::Operand);
        }
        let is_no_item = !self.scope.may_have(&name) || name == "NULL" && self.scope.imported(&name).is_none();
        if (is_no_item) && !self.event.is_open && !self.damaged.contains(&name) {
            let diagnostic = error!(span, "no field `{name}` reaches `{}`", self.name);
            let gets = format!("`{}` gets {}", self.name, self.event.describe());
            self.problems.push(diagnostic.note(gets).did_you_mean(self.problems.closest(&name, self.event.names())));
        }
        None
    }

    /// Gives a condition the fields in `given`, or else those that match its inputs.
    fn call(&mut self, id: ConditionId, given: Option<Vec<Option<&Field>>>, span: Span) -> Option<Operand> {
        let Condition { name, inputs, .. } = &self.conditions[id];
        let inputs: Vec<&Field> = inputs.iter().collect();
        let bound = given.unwrap_or_else(|| matching::bind(&inputs, self.event));
        if bound.len() != inputs.len() {
            let (wanted, given) = (count(inputs.len(), "field"), bound.len());
            let diagnostic = error!(span, "condition `{name}` takes {wanted}, but gets {given} here");
            self.problems.push(diagnostic.label(name.span, "declared here"));
            return None;
        }
        for (input, field) in inputs.iter().zip(&bound) {
            if let Some(diagnostic) = mismatch::explain(&name.text, input, *field, self.event, self.problems) {
                let gets = format!("`{}` gets {}", self.name, self.event.describe());
                self.problems.push(diagnostic.label(span, "tested here").note(gets));
            }
        }
        let names = bound.iter().map(|field| field.map(|field| field.name.clone()));
        Some(Operand::Condition(id, names.collect::<Option<_>>()?))
    }

    fn infer(&mut self, name: &str, test: &Expression, own: Option<&Field>) -> ConditionId {
        let all = || self.event.fields.iter().map(|carried| &carried.field).collect();
        let fields: Vec<&Field> = own.map(|field| vec![field]).or_else(|| self.declared.clone()).unwrap_or_else(all);
        let inputs = fields.into_iter().map(|field| Field { ty: field.ty.shared(), ..field.clone() }).collect_vec();
        let condition = Condition::inferred(&test.owner, Name { text: name.into(), span: test.span }, inputs);
        let known = self.event.names().chain(self.conditions.iter().map(|condition| &*condition.name.text));
        self.problems.push(condition.warning().did_you_mean(self.problems.closest(name, known)));
        self.conditions.add(condition)
    }
}
