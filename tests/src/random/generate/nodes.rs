//! Single nodes.

use super::super::model::{Field, Group, Input, Mode, NEXT, Name, Role, Splay, Type, Vertex};
use super::{Ends, Generator, Place};

impl Generator {
    pub(super) fn entry(&mut self, role: Role, place: Place) -> Ends {
        self.node(Ends::default(), place, |_, vertex| {
            vertex.role = role;
            if let Role::Door { .. } = role {
                vertex.outputs.retain(|output| output.ty != Type::View);
                (vertex.state, vertex.passes_rest) = (None, false);
            }
        })
    }

    /// A node that takes some of the fields at `ends`.
    pub(super) fn node(&mut self, ends: Ends, place: Place, adjust: impl FnOnce(&mut Self, &mut Vertex)) -> Ends {
        let passes_rest = place.is_in_loop || self.chance(if self.is_quiet { 95 } else { 60 });
        let mut vertex = Vertex { passes_rest, exits: vec![Vec::new(); 2], ..Vertex::default() };
        for &field in &ends.fields {
            if self.chance(55) {
                vertex.inputs.push(self.input(field));
            }
        }
        let (stateful, borrowing) = (self.stateful, self.borrowing);
        vertex.state = self.chance(stateful).then(|| self.rng.usize(..self.model.states));
        for (name, owned, borrowed) in [
            ("n", Some(Type::Number), None),
            ("t", Some(Type::Token), None),
            ("m", Some(Type::Token), Some(Type::Reference)),
            ("v", None, Some(Type::View)),
        ] {
            let ty = if self.chance(borrowing) { borrowed.or(owned) } else { owned };
            let is_made = self.chance(if ends.exits.is_empty() { 80 } else { 35 });
            vertex.outputs.extend(ty.filter(|_| is_made).map(|ty| Field::one(Name(name, None), ty)));
        }
        adjust(self, &mut vertex);
        // What a node lends from its state tells of the order.
        if self.model.is_order_blind && vertex.outputs.iter().any(|output| output.ty.is_borrowed()) {
            vertex.state = None;
        }
        let fields = if vertex.passes_rest { ends.fields.clone() } else { Vec::new() };
        let next = Ends { exits: vec![(self.model.vertices.len(), NEXT)], fields }.with(&vertex.outputs);
        self.add(ends, vertex);
        next
    }

    /// A node with `field` among its outputs.
    pub(super) fn giving(&mut self, ends: Ends, place: Place, field: Field) -> Ends {
        self.node(ends, place, |_, vertex| vertex.outputs.push(field))
    }

    pub(super) fn input(&mut self, field: Field) -> Input {
        let modes: &[Mode] = match field.ty {
            Type::Countdown | Type::Reference => &[Mode::Value],
            // What belongs to a construct has to get through it unchanged.
            _ if field.name.1.is_some() => &[Mode::Value, Mode::Shared, Mode::Shared],
            Type::Number => &[Mode::Value, Mode::Value, Mode::Shared, Mode::Mutable],
            Type::Token => &[Mode::Value, Mode::Shared, Mode::Shared, Mode::Mutable],
            Type::View => &[Mode::Value, Mode::Shared],
        };
        Input { field, mode: if field.group == Group::Slice { Mode::Shared } else { self.pick(modes) }, stream: None }
    }

    /// A field with a name that no other construct has.
    pub(super) fn own_field(&mut self, prefix: &'static str, types: &[Type], group: Group) -> Field {
        Field { name: Name(prefix, Some(self.model.vertices.len())), ty: self.pick(types), group }
    }

    pub(super) fn make_splay(&mut self, vertex: &mut Vertex) {
        vertex.splay = Some(self.pick(&[Splay::Whole, Splay::Eager]));
    }

    pub(super) fn add(&mut self, after: Ends, vertex: Vertex) -> usize {
        self.model.vertices.push(vertex);
        self.connect(after, self.model.vertices.len() - 1);
        self.model.vertices.len() - 1
    }

    pub(super) fn connect(&mut self, ends: Ends, target: usize) {
        for (from, exit) in ends.exits {
            self.model.vertices[from].exits[exit].push(target);
        }
    }
}

impl Vertex {
    /// Makes `input` the first input, in place of any of its name.
    pub(super) fn take_first(&mut self, input: Input) {
        self.inputs.retain(|other| other.field.name != input.field.name);
        self.inputs.insert(0, input);
    }
}
