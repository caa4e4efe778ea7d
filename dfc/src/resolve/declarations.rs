//! Resolves structs, conditions and the fields of any declaration.

use petgraph::graph::{DiGraph, NodeIndex};

use super::{Resolver, clashes};
use crate::ir::{Condition, Field, Matching, Record, Requirement, State};
use crate::prelude::*;
use crate::syntax::ast::{self, Name, Role, WrittenType};
use crate::types::{Access, Formula, OPTION, RESULT, Shape, Ty, TypeReader};

const DERIVABLE: [&str; 7] = ["Copy", "Default", "Eq", "Hash", "Ord", "PartialEq", "PartialOrd"];

impl Resolver<'_> {
    pub fn records(&mut self, records: &[ast::Record]) {
        for record in records {
            let Some(fields) = self.fields(&record.fields) else { continue };
            for field in &fields {
                self.must_own(field, "a struct");
                let derived = record.derives.iter().filter_map(|path| path.get_ident().map(Ident::to_string));
                let standard = derived
                    .filter(|name| DERIVABLE.contains(&&**name) && !self.program.scope.defined.contains_key(name));
                for name in ["Clone", "Debug"].map(String::from).into_iter().chain(standard) {
                    let why = format!("struct `{}` derives `{name}` and has the field `{}`", record.name, field.name);
                    let requirement = Requirement::of(&field.ty, &name, field.span, why);
                    self.program.requirements.push(requirement.or("declare the struct in Rust and `use` it"));
                }
                if field.ty.never_clones() {
                    let diagnostic = error!("`{}` cannot be cloned, but a flow's struct derives `Clone`", field.ty);
                    self.problems.push(diagnostic.at(field.span).help("declare the struct in Rust and `use` it"));
                }
            }
            let fields = record.fields.iter().map(|field| field.docs.clone()).zip(fields).collect();
            let (docs, derives, name) = (record.docs.clone(), record.derives.clone(), record.name.clone());
            let attributes = [&record.attributes]
                .into_iter()
                .chain(record.fields.iter().map(|it| &it.attributes))
                .cloned()
                .collect();
            self.program.records.push(Record { docs, derives, attributes, name, fields });
        }
        self.refuse_endless_records();
    }

    pub fn conditions(&mut self, conditions: &[ast::Condition]) {
        for ast::Condition { docs, owner, name, inputs: written } in conditions {
            let Some(inputs) = self.fields(written) else {
                self.damaged.insert(name.to_string());
                continue;
            };
            for input in inputs.iter().filter(|input| input.ty.access() == Access::Mutable) {
                self.problems.push(error!(input.span, "a condition cannot change a field").help("take it by `&`"));
            }
            let pointers = (0..written.len()).filter(|&index| written[index].is_pointer).collect();
            let inferred = Condition::inferred(owner, name.clone(), inputs);
            self.program.conditions.add(Condition { docs: docs.clone(), pointers, ..inferred });
        }
    }

    /// One list of fields. `None` if a type is faulty.
    pub fn fields(&mut self, written: &[ast::Field]) -> Option<Vec<Field>> {
        self.fields_of(written, false)
    }

    /// The same, of a node that `is_instance` or not. A state of an instance may have been given the name of a field, or of
    /// another of its params.
    pub fn fields_of(&mut self, written: &[ast::Field], is_instance: bool) -> Option<Vec<Field>> {
        let mut seen = HashMap::new();
        for (field, name) in written.iter().filter_map(|field| Some((field, field.name.as_ref()?))) {
            let key = if is_instance { (&*name.text, field.is_store()) } else { (name.local(), false) };
            let first = seen.insert(key, (name.span, &field.role));
            if let Some((first, _)) =
                first.filter(|(_, role)| !(is_instance && matches!((role, &field.role), (Role::Param, Role::Param))))
            {
                self.problems.push(name.declared_twice(first));
            }
            clashes::check_usable(name, self.problems);
        }
        let fields: Vec<Option<Field>> = (written.iter().enumerate())
            .map(|(index, field)| {
                let (name, matching) = match &field.name {
                    Some(name) if field.is_type_first => (name.text.clone(), Matching::ByNameOrPosition),
                    Some(name) => (name.text.clone(), Matching::ByName),
                    None => {
                        let mut name = format!("field_{}", index + 1);
                        while seen.contains_key(&(name.as_str(), false)) {
                            name.push('_');
                        }
                        (name.into(), Matching::Unnamed)
                    }
                };
                Some(Field { name, matching, ty: self.ty(&field.ty)?, span: field.span })
            })
            .collect();
        fields.into_iter().collect()
    }

    pub fn ty(&mut self, written: &WrittenType) -> Option<Ty> {
        if let Some(known) = self.types.get(&Rc::as_ptr(&written.value)) {
            return Some(known.clone());
        }
        self.program.scope.mention_type(written);
        let reader = TypeReader::new(&self.program.scope, self.problems, written.span);
        let ty = reader.read(&written.value).and_then(|ty| reader.sized(ty));
        let ty = self.problems.ok(ty)?;
        self.types.insert(Rc::as_ptr(&written.value), ty.clone());
        Some(ty)
    }

    pub fn own_type(&self, syntax: &syn::Type) -> Ty {
        self.program.own_type(syntax)
    }

    /// The state or the param that `field` names, which may have a `first` value. Nodes that use one name share it.
    pub fn state(&mut self, field: &Field, first: Option<&ast::Expression>) -> StateId {
        let states = &mut self.program.states;
        let id = *self.state_by_name.entry(field.name.clone()).or_insert_with(|| {
            let name = Name { text: field.name.clone(), span: field.span };
            let of_user = State::of_user(name, field.ty.syntax.to_token_stream(), vec![field.clone()]);
            states.push(State { value: Some(field.ty.clone()), ..of_user })
        });
        let known = &states[id];
        if let Some(ty) = known.value.as_ref().filter(|ty| !ty.may_be(&field.ty)) {
            let diagnostic =
                error!("state `{}` has two types", field.name).label(field.span, format!("`{}` here", field.ty));
            let diagnostic = diagnostic.label(known.name.span, format!("`{ty}` here"));
            self.problems.push(diagnostic.note("nodes that use one name share one state"));
        }
        first.into_iter().for_each(|first| self.first_value(id, field, first));
        id
    }

    fn first_value(&mut self, state: StateId, Field { name, ty, .. }: &Field, first: &ast::Expression) {
        let text = |it: &ast::Expression| it.syntax.to_token_stream().to_string();
        let earlier = self.first_values.entry(state).or_insert_with(|| first.clone());
        if text(earlier) != text(first) {
            self.problems.push(error!(first.span, "`{name}` has two different first values").at(earlier.span));
        }
        self.program.scope.mention(first.syntax.to_token_stream(), first.span);
        let value = Formula::constant(&first.syntax, ty.is_integer(), &self.program.scope);
        self.program.states[state].initial =
            Some(rust::embedded(first.span.start, &format!("the first value of `{name}`"), value));
    }

    pub fn must_own(&mut self, field: &Field, holder: &str) {
        if field.ty.borrows {
            let help = match &field.ty.shape {
                Shape::Reference { is_mutable: true, to, .. } if holder == "a state" => {
                    format!("write `{to}`; the node gets `&mut {to}`")
                }
                Shape::Reference { to, .. }
                    if holder == "a param" && !matches!(to.shape, Shape::Slice(_)) && to.key != "str" =>
                {
                    format!("write `{to}`; the node gets `&{to}`")
                }
                _ if ["a state", "a param"].contains(&holder) => {
                    "give it an owned type, the lifetime `'static`, or one that `flow<'a>;` declares".to_owned()
                }
                _ => "give it an owned type, or the lifetime `'static`".to_owned(),
            };
            self.problems
                .push(error!(field.span, "`{}` is borrowed, but {holder} owns what it holds", field.name).help(help));
        }
    }

    fn refuse_endless_records(&mut self) {
        let records = &self.program.records;
        let mut holds = DiGraph::<(), ()>::new();
        let index_of: HashMap<&str, NodeIndex> =
            records.iter().map(|record| (&*record.name.text, holds.add_node(()))).collect();
        for (index, record) in records.iter().enumerate() {
            let mut inline: Vec<&Ty> = record.fields.iter().map(|(_, field)| &field.ty).collect();
            while let Some(ty) = inline.pop() {
                match &ty.shape {
                    Shape::Array(item, _) | Shape::VArray(item, _) => inline.push(item),
                    Shape::Tuple(items) => inline.extend(items),
                    Shape::Named(path, items) if [OPTION, RESULT].contains(&path.as_str()) => inline.extend(items),
                    Shape::Named(path, _) => {
                        holds.extend_with_edges(index_of.get(path.as_str()).map(|&held| (NodeIndex::new(index), held)));
                    }
                    _ => {}
                }
            }
        }
        for group in petgraph::algo::kosaraju_scc(&holds) {
            let first = group.iter().copied().min().unwrap_or_default();
            if group.len() > 1 || holds.contains_edge(first, first) {
                let name = &records[first.index()].name;
                let diagnostic = error!(name.span, "struct `{name}` holds itself, so it has no size");
                self.problems.push(diagnostic.help("put the inner one in a `Box` or a `Vec`"));
            }
        }
    }
}
