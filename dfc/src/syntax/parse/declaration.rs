//! Statements that declare something. Each method gives `None` if it reported an error and added nothing.

use super::time;
use dfc_grammar::Rule;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;

use super::{Reader, Tree, embedded, tree};
use crate::prelude::*;
use crate::syntax::ast::{self, Docs, Role, Spanned};
use crate::syntax::oflux::Position;

const MODIFIERS: [&str; 8] = ["abstract", "async", "block", "divisible", "detached", "join", "sharded", "source"];

/// Which list a field is in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum List {
    NodeInputs,
    NodeOutputs,
    /// The inputs of a condition or an aggregate, or the key of a guard.
    PlainInputs,
    RecordFields,
}

impl Reader<'_> {
    pub fn import(&mut self, tree: &Tree<'_>) -> Option<()> {
        let span = tree.span();
        let item = embedded::parse(syn::ItemUse::parse, tree.text(), span, "`use` line", limits::IMPORT_BYTES);
        self.file.imports.push(Spanned { value: self.problems.ok(item)?, span });
        Some(())
    }

    pub fn constant(&mut self, tree: &Tree<'_>, docs: Docs) -> Option<()> {
        let ty = tree.find(Rule::rust_type).map(|ty| self.types.rust_type(&ty)).transpose();
        let ty = self.problems.ok(ty)?;
        let value = self.problems.ok(embedded::expression(&tree.get(Rule::expression)))?;
        self.file.constants.push(ast::Constant { docs, name: tree.get(Rule::name).to_name(), ty, value });
        Some(())
    }

    pub fn type_alias(&mut self, tree: &Tree<'_>, docs: Docs) -> Option<()> {
        let generics =
            tree.find(Rule::generics).map(|it| embedded::parse_tree(plain_generics, &it, "list of parameters"));
        let generics = self.problems.ok(generics.transpose())?.unwrap_or_default();
        let ty = self.problems.ok(self.types.rust_type(&tree.get(Rule::rust_type)))?;
        self.file.type_aliases.push(ast::TypeAlias { docs, name: tree.get(Rule::name).to_name(), generics, ty });
        Some(())
    }

    pub fn type_bounds(&mut self, tree: &Tree<'_>) -> Option<()> {
        let ty = self.problems.ok(self.types.rust_type(&tree.get(Rule::rust_type)))?;
        let list = tree.all(Rule::rust_type).last()?;
        let parser = Punctuated::<syn::Path, syn::Token![+]>::parse_separated_nonempty;
        let bounds = embedded::parse_tree(parser, &list, "list of traits");
        let bounds = Spanned { value: self.problems.ok(bounds)?.into_iter().collect(), span: list.span() };
        self.file.type_bounds.push(ast::TypeBounds { ty, bounds, demanded_by: None });
        Some(())
    }

    pub fn record(&mut self, tree: &Tree<'_>, mut docs: Docs) -> Option<()> {
        let (derives, attributes) = self.attributes(tree, &mut docs);
        let fields = self.fields(tree, List::RecordFields)?;
        self.file.records.push(ast::Record { docs, derives, attributes, name: tree.get(Rule::name).to_name(), fields });
        Some(())
    }

    /// The derived traits and the other attributes of a struct or a field. The comments among them join `docs`.
    fn attributes(&mut self, tree: &Tree<'_>, docs: &mut Docs) -> (Vec<syn::Path>, ast::Attributes) {
        let (mut derives, mut others) = (Vec::new(), Vec::new());
        for attribute in tree.all(Rule::attribute) {
            let parser = |input: ParseStream<'_>| read_attribute(input, tree.rule() == Rule::record);
            let (paths, other) =
                self.problems.ok(embedded::parse_tree(parser, &attribute, "attribute")).unwrap_or_default();
            derives.extend(paths);
            others.extend(other.map(|value| Spanned { value, span: attribute.span() }));
            docs.extend(tree::leading(self.text, attribute.span().end).0);
        }
        (derives, others)
    }

    pub fn exit(&mut self, tree: &Tree<'_>, docs: Docs) -> Option<()> {
        let inputs = self.fields(&tree.get(Rule::inputs), List::PlainInputs)?;
        self.file.nodes.push(ast::Node {
            docs,
            is_exit: true,
            inputs,
            ..ast::Node::new(tree.get(Rule::name).to_name())
        });
        Some(())
    }

    /// The modifiers of a node or an instance, and whether `abstract` is among them.
    pub fn modifiers(&mut self, tree: &Tree<'_>) -> (ast::Modifiers, bool) {
        let (mut modifiers, mut is_abstract) = (ast::Modifiers::default(), false);
        for word in tree.all(Rule::modifier) {
            match word.text() {
                "abstract" if tree.rule() == Rule::node => is_abstract = true,
                "join" => modifiers.join = Some(word.span()),
                "async" => modifiers.asynchronous = Some(word.span()),
                "detached" => modifiers.detached = Some(word.span()),
                "block" => modifiers.block = Some(word.span()),
                "divisible" => modifiers.divisible = Some(word.span()),
                "mutable" => {}
                "sharded" => modifiers.sharded = Some(word.span()),
                "source" => modifiers.source = Some(word.span()),
                _ if tree.rule() == Rule::alias => {
                    self.unknown_word(&word, "a modifier of an instance", &MODIFIERS[4..]);
                }
                _ => self.unknown_word(&word, "a modifier of a node", &MODIFIERS),
            }
        }
        (modifiers, is_abstract)
    }

    pub fn condition(&mut self, tree: &Tree<'_>, docs: Docs) -> Option<ast::Condition> {
        let inputs = self.fields(&tree.get(Rule::inputs), List::PlainInputs)?;
        Some(ast::Condition { docs, owner: None, name: tree.get(Rule::path).to_name(), inputs })
    }

    pub fn node(&mut self, tree: &Tree<'_>, docs: Docs) -> Option<ast::Node> {
        let ((mut modifiers, is_abstract), keyed) = (self.modifiers(tree), tree.find(Rule::keyed));
        modifiers.join = modifiers.join.or(keyed.as_ref().map(Tree::span));
        let (generics, body) = (self.generics(tree), tree.find(Rule::body).as_ref().map(embedded::body).transpose());
        let body = self.problems.ok(body);
        let list = tree.find(Rule::outputs);
        let inputs = self.fields(&tree.get(Rule::inputs), List::NodeInputs);
        let outputs = list.as_ref().map_or(Some(Vec::new()), |list| self.fields(list, List::NodeOutputs));
        let failure = self.failure(tree);
        let failure = self.problems.ok(failure)?;
        let in_list = |rule| list.as_ref().and_then(|list| list.find(rule));
        let splay = in_list(Rule::splay_keyword).or_else(|| tree.get(Rule::yields).find(Rule::splay_comment));
        let eager = in_list(Rule::eager_keyword);
        if let (None, Some(eager)) = (&splay, &eager) {
            self.problems.push(error!(eager.span(), "only a splay can be `eager`").help("write `splay eager`"));
        }
        let (at, within) =
            (self.problems.ok(time::event_time(tree)), self.problems.ok(time::duration(tree, Rule::within)));
        let pace = self.problems.ok(super::waiting::pace(tree));
        let guards = self.guard_uses(&tree.get(Rule::inputs));
        Some(ast::Node {
            docs,
            owner: None,
            is_abstract: is_abstract || list.is_none(),
            is_exit: false,
            modifiers,
            keys: keyed.iter().flat_map(|keyed| keyed.all(Rule::name)).map(|name| name.to_name()).collect(),
            at: at?,
            within: within?,
            pace: pace?,
            name: tree.get(Rule::path).to_name(),
            generics: generics?,
            inputs: inputs?,
            guards: guards?,
            outputs: outputs?,
            rest: in_list(Rule::rest).map(|rest| rest.span()),
            splay: splay.map(|splay| ast::Splay { is_eager: eager.is_some(), span: splay.span() }),
            failure,
            body: body?.map(|block| ast::Body { block, library: None }),
            origin: None,
        })
    }

    pub fn failure(&mut self, declaration: &Tree<'_>) -> Fallible<Option<ast::Failure>> {
        let Some(failure) = declaration.find(Rule::failure) else { return Ok(None) };
        if let Some(clause) = failure.find(Rule::misplaced) {
            bail!(clause.span(), "this comes before the `!`");
        }
        let ty = failure.find(Rule::rust_type).map(|ty| self.types.rust_type(&ty)).transpose()?;
        Ok(Some(ast::Failure { ty, span: failure.span() }))
    }

    pub fn fields(&mut self, tree: &Tree<'_>, list: List) -> Option<Vec<ast::Field>> {
        let mut fields = Vec::new();
        let mut previous_end = tree.span().start;
        for child in tree.children() {
            match child.rule() {
                Rule::rest if list != List::NodeOutputs => {
                    self.problems.push(error!(child.span(), "`..` belongs among a node's outputs"));
                }
                Rule::guard_use if list != List::NodeInputs => {
                    self.problems.push(error!(child.span(), "a guard belongs among a node's inputs"));
                }
                Rule::c_field if child.text().trim() == "void" => {}
                Rule::named_field | Rule::c_field => {
                    let docs =
                        if list == List::RecordFields { tree::leading(self.text, previous_end).0 } else { Docs::new() };
                    fields.push(self.field(&child, list, docs));
                }
                _ => {}
            }
            previous_end = child.span().end;
        }
        if fields.len() > limits::FIELDS {
            let start = Span { end: tree.span().start, ..tree.span() };
            self.problems.push(error!(start, "this list is longer than the limit of {} fields", limits::FIELDS));
            return None;
        }
        fields.into_iter().collect()
    }

    fn field(&mut self, tree: &Tree<'_>, list: List, mut docs: Docs) -> Option<ast::Field> {
        if let Some(attribute) = tree.find(Rule::attribute).filter(|_| list != List::RecordFields) {
            return self.problems.refuse(error!(attribute.span(), "only a struct and its fields take attributes"));
        }
        let attributes = self.attributes(tree, &mut docs).1;
        let name = tree.find(Rule::name).map(|name| name.to_name());
        let is_type_first = tree.rule() == Rule::c_field;
        let ty = if is_type_first {
            let is_input = matches!(list, List::NodeInputs | List::PlainInputs);
            missing_colon(tree)
                .and_then(|()| embedded::c_type(tree, if is_input { Position::Input } else { Position::Output }))
        } else {
            self.types.rust_type(&tree.get(Rule::rust_type))
        };
        let role = self.role(tree, list);
        let is_pointer = tree.find(Rule::c_type).is_some_and(|ty| ty.text().contains('*'));
        let ty = self.problems.ok(ty)?;
        let first = tree.find(Rule::first_value).map(|it| embedded::expression(&it.get(Rule::expression)));
        let (first, span) = (self.problems.ok(first.transpose())?, tree.span());
        let field = ast::Field { docs, attributes, name, ty, first, role: role?, is_type_first, is_pointer, span };
        if let Some(first) = field.first.as_ref().filter(|_| !field.is_store()) {
            return self.problems.refuse(error!(first.span, "only a `state` or a `param` has a first value"));
        }
        Some(field)
    }

    fn role(&mut self, field: &Tree<'_>, list: List) -> Option<Role> {
        const ROLES: [&str; 7] = ["state", "param", "stream", "gather", "index", "batch", "keep"];
        let word = field.find(Rule::role);
        let (step, delay) = (field.find(Rule::step), field.find(Rule::delay));
        let first = step.as_ref().or(delay.as_ref());
        if let Some(option) = first.filter(|_| word.as_ref().is_none_or(|word| word.text() != "stream")) {
            return self.problems.refuse(error!(option.span(), "only a `stream` input has a `step` or a `delay`"));
        }
        let first = field.find(Rule::upto).or_else(|| field.find(Rule::within));
        if let Some(option) = first.filter(|_| word.as_ref().is_none_or(|word| word.text() != "batch")) {
            return self.problems.refuse(error!(option.span(), "only a `batch` input has an `upto` or a `within`"));
        }
        let transient = field.find(Rule::transient);
        if let Some(option) = transient.as_ref().filter(|_| word.as_ref().is_none_or(|word| word.text() != "state")) {
            return self.problems.refuse(error!(option.span(), "only a `state` can be `transient`"));
        }
        let Some(word) = word else { return Some(Role::Plain) };
        match word.text() {
            role if ROLES.contains(&role) && list != List::NodeInputs => {
                self.problems.push(error!(word.span(), "`{role}` belongs among the inputs of a `node`"));
            }
            "state" => return Some(Role::State { is_transient: transient.is_some() }),
            "param" => return Some(Role::Param),
            "gather" => return Some(Role::Gather),
            "index" => return Some(Role::Index),
            "keep" => return Some(Role::Keep),
            "batch" => {
                let upto = field.find(Rule::upto).map(|upto| embedded::expression(&upto.get(Rule::size))).transpose();
                let (upto, within) = (self.problems.ok(upto)?, self.problems.ok(time::duration(field, Rule::within))?);
                return Some(Role::Batch(Box::new(ast::Batch { upto, within })));
            }
            "stream" => {
                let mut part = |option: &Option<Tree<'_>>, rule| {
                    let tree = option.as_ref().and_then(|option| option.find(rule));
                    self.problems.ok(tree.as_ref().map(embedded::expression).transpose())
                };
                let (step, initial) = (part(&step, Rule::size)?, part(&delay, Rule::initial)?);
                let delay = part(&delay, Rule::size)?;
                return Some(Role::Stream(Box::new(ast::Stream { step, delay, initial })));
            }
            "guard" => self
                .problems
                .push(error!(field.span(), "a guard is used by its key").help("write `guard name(key) as value`")),
            _ => self.unknown_word(&word, "a kind of field", &ROLES),
        }
        None
    }

    pub fn unknown_word(&mut self, word: &Tree<'_>, what: &str, known: &[&str]) {
        let suggestion = self.problems.closest(word.text(), known.iter().copied());
        self.problems.push(error!(word.span(), "`{}` is not {what}", word.text()).did_you_mean(suggestion));
    }
}

/// `x u32` and `line &str` parse as type-first fields, but nobody means them so.
fn missing_colon(field: &Tree<'_>) -> Fallible<()> {
    let ty = field.get(Rule::c_type);
    let word = ty.text().trim_end_matches(['&', ' ']);
    let Some(name) = field.find(Rule::name) else { return Ok(()) };
    let is_rust_type = matches!(name.text(), "str" | "String") || crate::rust::is_primitive(name.text());
    let could_be_name = word.chars().all(|c| c.is_lowercase() || c == '_') && !word.ends_with("_t");
    if is_rust_type && could_be_name && !matches!(word, "int" | "char" | "long" | "float" | "double" | "unsigned") {
        let end = ty.span().start + word.len();
        return Err(error!("expected `:` between `{word}` and its type").label((end..end).into(), "add `:` here"));
    }
    Ok(())
}

/// The traits of a `derive`, or else the attribute as it is.
fn read_attribute(input: ParseStream<'_>, can_derive: bool) -> syn::Result<(Vec<syn::Path>, Option<TokenStream>)> {
    let attribute = input.call(syn::Attribute::parse_outer)?.pop().ok_or_else(|| input.error("expected `#[`"))?;
    if attribute.path().is_ident("cfg") {
        return Err(syn::Error::new_spanned(attribute.path(), "dfc has to know the fields, so it takes no `cfg`"));
    }
    if !(can_derive && attribute.path().is_ident("derive")) {
        return Ok((Vec::new(), Some(attribute.into_token_stream())));
    }
    let paths_in = |list: ParseStream<'_>| list.parse_terminated(syn::Path::parse_mod_style, syn::Token![,]);
    Ok((attribute.parse_args_with(paths_in)?.into_iter().collect(), None))
}

/// Rust does not enforce bounds on the parameters of an alias.
fn plain_generics(input: ParseStream<'_>) -> syn::Result<syn::Generics> {
    let generics: syn::Generics = input.parse()?;
    let is_plain = generics.type_params().all(|it| it.bounds.is_empty() && it.default.is_none())
        && generics.const_params().all(|it| it.default.is_none());
    if is_plain {
        Ok(generics)
    } else {
        Err(syn::Error::new_spanned(generics, "leave out the bounds and the defaults"))
    }
}
