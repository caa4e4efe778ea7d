//! Replaces names in the Rust of a flow: generic parameters by their arguments, and a library's names by whole paths.

use proc_macro2::{Delimiter, Group, Spacing, TokenTree};
use syn::ext::IdentExt;
use syn::parse::Parse;
use syn::visit_mut::VisitMut;

use crate::prelude::*;
use crate::syntax::ast::{
    Argument, Expression, External, Failure, Field, File, Guard, Instance, Node, Parameter, Role, TypeBounds,
};

#[derive(Clone, Default)]
pub struct Substitution {
    /// By the first word of a path, or by its first two words with `::` between them.
    pub names: HashMap<String, Replacement>,
    /// The lifetimes, without their ticks, that get the mark of those of the flow.
    pub lifetimes: HashSet<String>,
}

#[derive(Clone)]
pub struct Replacement {
    pub tokens: TokenStream,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A constant, a type or a field.
    Item,
    /// A library's own constant or type. A body has it in scope under its old name.
    Own,
    /// It is replaced only before `::`.
    Module,
    /// What a `use` line names. A body has that line in scope, and a name in lower case may be that of a field instead.
    Import,
    /// What a generic parameter stands for. A body is generic itself.
    Argument,
}

impl Substitution {
    pub fn of_arguments(arguments: &[(Parameter, Argument)]) -> Self {
        let mut substitution = Self::default();
        for (Parameter { name, .. }, argument) in arguments {
            let tokens = match argument {
                Argument::Number(value) => number(*value).into_token_stream(),
                Argument::Type(ty) => match &*ty.value {
                    syn::Type::TraitObject(object) if object.bounds.len() > 1 => quote!((#object)),
                    other => other.to_token_stream(),
                },
            };
            substitution.add(&name.text, tokens, Kind::Argument);
        }
        substitution
    }

    pub fn add(&mut self, name: &str, tokens: impl ToTokens, kind: Kind) {
        self.names.insert(name.to_owned(), Replacement { tokens: tokens.into_token_stream(), kind });
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty() && self.lifetimes.is_empty()
    }

    /// Every statement of `body`.
    pub fn file(&self, body: &mut File) {
        if self.is_empty() {
            return;
        }
        self.items(body);
        self.statements(body);
    }

    /// Its constants and its types.
    fn items(&self, body: &mut File) {
        for constant in &mut body.constants {
            constant.ty.iter_mut().for_each(|ty| self.shared(&mut ty.value));
            self.expression(&mut constant.value);
        }
        body.type_aliases.iter_mut().for_each(|alias| self.shared(&mut alias.ty.value));
        for TypeBounds { ty, bounds, .. } in &mut body.type_bounds {
            self.shared(&mut ty.value);
            bounds.value.iter_mut().for_each(|path| self.bound(path));
        }
        for record in &mut body.records {
            self.fields(&mut record.fields);
            record.derives.iter_mut().for_each(|path| self.syntax(path, false));
        }
    }

    /// All but its constants and its types.
    pub fn statements(&self, body: &mut File) {
        body.nodes.iter_mut().for_each(|node| self.node(node));
        body.conditions.iter_mut().for_each(|condition| self.fields(&mut condition.inputs));
        body.guards.iter_mut().for_each(|guard| self.guard(guard));
        body.instances.iter_mut().for_each(|instance| self.instance(instance));
        body.generics.iter_mut().for_each(|it| self.parameters(&mut it.value));
        for aggregate in &mut body.aggregates {
            self.fields(&mut aggregate.inputs);
            self.failure(&mut aggregate.failure);
            aggregate.expressions().for_each(|it| self.expression(it));
            let types = aggregate.keys.iter_mut().chain(&mut aggregate.values).flat_map(|it| &mut it.ty);
            types.for_each(|ty| self.shared(&mut ty.value));
        }
        body.timers.iter_mut().for_each(|timer| self.expression(&mut timer.period));
        body.retries.iter_mut().flat_map(super::super::ast::Retry::expressions).for_each(|it| self.expression(it));
        for shuffle in &mut body.shuffles {
            shuffle.arguments.iter_mut().chain(&mut shuffle.partitions).for_each(|it| self.expression(it));
        }
        for external in &mut body.externals {
            match external {
                External::Node(node) => self.node(node),
                External::Condition(condition) => self.fields(&mut condition.inputs),
                External::Guard(guard) => self.guard(guard),
                External::Instance(_) => {}
            }
        }
        body.wiring.iter_mut().flat_map(super::super::ast::Wiring::tests).for_each(|test| self.expression(test));
    }

    pub fn node(&self, node: &mut Node) {
        self.parameters(&mut node.generics);
        self.fields(&mut node.inputs);
        self.fields(&mut node.outputs);
        self.failure(&mut node.failure);
        node.guard_expressions().for_each(|expression| self.expression(expression));
        node.time_expressions().for_each(|expression| self.expression(expression));
        let reaches_bodies = self.names.values().any(|it| it.kind != Kind::Argument) || !self.lifetimes.is_empty();
        if let Some(body) = node.body.as_mut().filter(|_| reaches_bodies) {
            let block = Rc::make_mut(&mut body.block.value);
            Captures(self, true).visit_block_mut(block);
            self.syntax(block, true);
        }
    }

    /// `Fn(T)` parses as a bound, but not as a path.
    pub fn bound(&self, path: &mut syn::Path) {
        let mut bound: syn::TraitBound = syn::parse_quote!(#path);
        self.syntax(&mut bound, false);
        *path = bound.path;
    }

    pub fn parameters(&self, parameters: &mut [Parameter]) {
        parameters.iter_mut().for_each(|parameter| self.shared(&mut parameter.syntax));
    }

    fn instance(&self, Instance { length, arguments, bindings, .. }: &mut Instance) {
        arguments.iter_mut().for_each(|argument| self.syntax(&mut argument.value, false));
        length.iter_mut().for_each(|length| self.expression(length));
        for binding in bindings {
            // A name that is replaced is no field and no state.
            let first = |name: &str| name.split('.').next().and_then(|first| self.names.get(first));
            binding.target.take_if(|(name, _)| first(&name.text).is_some_and(|it| it.applies(&name.text, ' ', false)));
            binding.value.iter_mut().for_each(|value| self.expression(value));
        }
    }

    fn guard(&self, guard: &mut Guard) {
        self.fields(&mut guard.key);
        self.shared(&mut guard.value.value);
    }

    fn failure(&self, failure: &mut Option<Failure>) {
        failure.iter_mut().flat_map(|failure| &mut failure.ty).for_each(|ty| self.shared(&mut ty.value));
    }

    fn fields(&self, fields: &mut [Field]) {
        for field in fields {
            self.shared(&mut field.ty.value);
            field.first.iter_mut().for_each(|first| self.expression(first));
            if let Role::Batch(batch) = &mut field.role {
                batch.upto.iter_mut().chain(&mut batch.within).for_each(|it| self.expression(it));
            }
            if let Role::Stream(stream) = &mut field.role {
                let parts = [&mut stream.step, &mut stream.delay, &mut stream.initial];
                parts.into_iter().flatten().for_each(|it| self.expression(it));
            }
        }
    }

    pub fn expression(&self, expression: &mut Expression) {
        let syntax = Rc::make_mut(&mut expression.syntax);
        Captures(self, false).visit_expr_mut(syntax);
        self.syntax(syntax, false);
    }

    /// Syntax that equal spellings share is copied only if it changes.
    fn shared<T: Parse + ToTokens>(&self, syntax: &mut Rc<T>) {
        self.changed(&**syntax, false).into_iter().for_each(|new| *syntax = Rc::new(new));
    }

    pub fn syntax<T: Parse + ToTokens>(&self, syntax: &mut T, is_body: bool) {
        self.changed(syntax, is_body).into_iter().for_each(|new| *syntax = new);
    }

    /// `None` also if a replacement makes no sense in its place. rustc then names the word that is left there.
    fn changed<T: Parse + ToTokens>(&self, syntax: &T, is_body: bool) -> Option<T> {
        let mut has_changed = !self.lifetimes.is_empty();
        let mark = |name: &str| self.lifetimes.contains(name).then(|| format!("{name}{}", rust::LASTING));
        let tokens = self.replace(rust::rename_lifetimes(syntax.to_token_stream(), &mark), is_body, &mut has_changed);
        has_changed.then(|| syn::parse2(tokens).ok()).flatten()
    }

    fn replace(&self, tokens: TokenStream, is_body: bool, has_changed: &mut bool) -> TokenStream {
        let (tokens, mut replaced, mut index) = (Vec::from_iter(tokens), TokenStream::new(), 0);
        while let Some(token) = tokens.get(index) {
            let found = self.at(&tokens, index, is_body);
            *has_changed |= found.is_some();
            index += found.as_ref().map_or(1, |found| found.1);
            replaced.extend(match (found, token) {
                (Some((new, _)), _) => placed(new, token.span()),
                (_, TokenTree::Group(old)) => {
                    let mut group = Group::new(old.delimiter(), self.replace(old.stream(), is_body, has_changed));
                    group.set_span(old.span());
                    group.into_token_stream()
                }
                _ => token.to_token_stream(),
            });
        }
        replaced
    }

    /// What replaces the path that starts at `index`, if one does, and how many tokens that takes the place of.
    fn at(&self, tokens: &[TokenTree], index: usize, is_body: bool) -> Option<(TokenStream, usize)> {
        let TokenTree::Ident(word) = &tokens[index] else { return None };
        // A mark of punctuation, and whether another is joined to it.
        let mark = |offset: isize| match index.checked_add_signed(offset).and_then(|index| tokens.get(index)) {
            Some(TokenTree::Punct(it)) => (it.as_char(), it.spacing() == Spacing::Joint),
            Some(TokenTree::Group(it)) if it.delimiter() == Delimiter::Parenthesis => ('(', false),
            _ => (' ', false),
        };
        let (before, after) = (mark(-1).0, mark(1));
        let is_member =
            before == '\'' || before == '.' && mark(-2) != ('.', true) || before == ':' && mark(-2) == (':', true);
        let goes_on = after == (':', true) && mark(2).0 == ':';
        let is_label = after.0 == ':' && !goes_on || after == ('=', false) && "<,".contains(before);
        if is_member || is_label || after.0 == '!' && mark(2).0 != '=' {
            return None;
        }
        let name = word.unraw().to_string();
        if let Some(TokenTree::Ident(next)) = tokens.get(index + 3).filter(|_| goes_on)
            && let Some(found) = self.names.get(&format!("{name}::{}", next.unraw()))
        {
            return Some((found.tokens.clone(), 4));
        }
        let Replacement { tokens, kind } = self.names.get(&name).filter(|it| it.applies(&name, after.0, is_body))?;
        Some((if goes_on && *kind == Kind::Argument { quote!(<#tokens>) } else { tokens.clone() }, 1))
    }
}

impl Replacement {
    /// Whether it replaces `name` before the mark `next`.
    fn applies(&self, name: &str, next: char, is_body: bool) -> bool {
        match self.kind {
            Kind::Item => true,
            Kind::Module => next == ':',
            Kind::Import => !is_body && (name.starts_with(char::is_uppercase) || ":(".contains(next)),
            Kind::Own | Kind::Argument => !is_body,
        }
    }
}

/// `tokens` at the place of the word that they replace, so that a message about them points there.
fn placed(tokens: TokenStream, span: proc_macro2::Span) -> TokenStream {
    let place = |mut token| {
        if let TokenTree::Group(group) = &token {
            token = Group::new(group.delimiter(), placed(group.stream(), span)).into();
        }
        token.set_span(span);
        token
    };
    tokens.into_iter().map(place).collect()
}

/// Replaces the names that format strings capture. It is told whether they are in a body.
struct Captures<'s>(&'s Substitution, bool);

impl VisitMut for Captures<'_> {
    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        rust::replace_in_macro(call, |word, is_captured| {
            let name = word.unraw().to_string();
            let found = self.0.names.get(&name).filter(|it| is_captured && it.applies(&name, ' ', self.1))?;
            Some(found.tokens.clone())
        });
    }
}
