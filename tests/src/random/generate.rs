//! Grows a random flow, one construct at a time.

use fastrand::Rng;

use super::model::{Failure, Field, Input, Mode, Model, Role, Splay, Type, Vertex};

const NEXT: usize = 0;
const FAILURE: usize = 1;

/// The exits that the next vertex will follow, and the fields that all of them supply.
#[derive(Clone, Default)]
struct Ends {
    exits: Vec<(usize, usize)>,
    fields: Vec<Field>,
}

impl Ends {
    fn merge(mut self, other: Self) -> Self {
        self.fields.retain_mut(|field| {
            let Some(namesake) = other.fields.iter().find(|other| other.name == field.name) else { return false };
            if namesake.ty != field.ty {
                field.ty = Type::Reference;
            }
            true
        });
        self.exits.extend(other.exits);
        self
    }

    fn with(mut self, added: &[Field]) -> Self {
        self.fields.retain(|field| added.iter().all(|new| new.name != field.name));
        self.fields.extend(added);
        self
    }
}

struct Generator {
    rng: Rng,
    model: Model,
    /// Ends that nothing follows yet. A later vertex may take one as a further predecessor.
    loose: Vec<Ends>,
    /// How often a field is borrowed, and a node has state, in percent.
    borrowing: u32,
    stateful: u32,
}

impl Model {
    /// The flow for a seed.
    #[must_use]
    pub fn random(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (borrowing, stateful) = (rng.u32(0..3) * 20, rng.u32(0..3) * 20);
        let length = if rng.u32(0..8) == 0 { 30 } else { rng.usize(1..7) };
        let model = Self { states: rng.usize(1..6), ..Self::default() };
        let mut generator = Generator { rng, model, loose: Vec::new(), borrowing, stateful };
        for role in [Role::Initial, Role::Source(5), Role::Final] {
            if generator.chance(20) {
                let ends = generator.node(Ends::default(), role, |_, _| {});
                generator.loose.push(ends);
            }
        }
        let ends = generator.node(Ends::default(), Role::Source(12), |_, _| {});
        let ends = generator.sequence(ends, length, 3);
        generator.node(ends, Role::Node, |_, _| {});
        generator.model
    }
}

impl Generator {
    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(0..100) < percent
    }

    fn sequence(&mut self, ends: Ends, length: usize, depth: usize) -> Ends {
        (0..length).fold(ends, |ends, _| self.construct(ends, depth))
    }

    fn short_sequence(&mut self, ends: Ends, depth: usize) -> Ends {
        let length = self.rng.usize(1..3);
        self.sequence(ends, length, depth - 1)
    }

    fn construct(&mut self, mut ends: Ends, depth: usize) -> Ends {
        if !self.loose.is_empty() && self.chance(10) {
            ends = ends.merge(self.loose.swap_remove(self.rng.usize(..self.loose.len())));
        }
        // Splays and merged branches multiply the events, so a flow has few of them.
        let may_multiply = self.model.vertices.len() < 14;
        match self.rng.u32(0..if depth == 0 { 4 } else { 10 }) {
            0 if may_multiply => self.node(ends, Role::Node, Self::make_splay),
            4 | 5 => self.failure(ends, depth, may_multiply),
            6 | 7 => self.choice(ends, depth),
            8 | 9 => {
                let (first, second) = (self.short_sequence(ends.clone(), depth), self.short_sequence(ends, depth));
                let (kept, other) = if self.rng.bool() { (first, second) } else { (second, first) };
                if may_multiply && self.chance(30) {
                    return kept.merge(other);
                }
                self.loose.extend(may_multiply.then_some(other));
                kept
            }
            _ => self.node(ends, Role::Node, |_, _| {}),
        }
    }

    fn make_splay(&mut self, vertex: &mut Vertex) {
        vertex.splay = Some(if self.rng.bool() { Splay::Whole } else { Splay::Eager });
    }

    fn failure(&mut self, ends: Ends, depth: usize, may_splay: bool) -> Ends {
        let (id, fields) = (self.model.vertices.len(), ends.fields.clone());
        let next = self.node(ends, Role::Node, |generator, vertex| {
            vertex.failure = Some(if generator.chance(85) { Failure::Handled } else { Failure::Unhandled });
            if may_splay && generator.chance(25) {
                generator.make_splay(vertex);
                vertex.outputs.retain(|output| !output.ty.is_borrowed());
            }
        });
        if self.model.vertices[id].failure == Some(Failure::Unhandled) || self.chance(15) {
            return next;
        }
        let failed = Ends { exits: vec![(id, FAILURE)], fields }.with(&[Field { name: "error", ty: Type::Token }]);
        let handled = self.short_sequence(failed, depth);
        if self.chance(60) {
            return next.merge(handled);
        }
        self.loose.push(handled);
        next
    }

    fn choice(&mut self, mut ends: Ends, depth: usize) -> Ends {
        while ends.fields.is_empty() {
            ends = self.node(ends, Role::Node, |_, _| {});
        }
        let field = ends.fields[self.rng.usize(..ends.fields.len())];
        let inputs = vec![Input { field, mode: Mode::Shared }];
        let lines = self.rng.usize(2..4);
        let id = self.add(
            ends.clone(),
            Vertex { role: Role::Choice, inputs, exits: vec![Vec::new(); lines], ..Vertex::default() },
        );
        let line = |exit| Ends { exits: vec![(id, exit)], fields: ends.fields.clone() };
        let mut merged = self.short_sequence(line(0), depth);
        for exit in 1..lines {
            match self.rng.u32(0..10) {
                0 => self.loose.push(line(exit)),
                1 | 2 => merged = merged.merge(line(exit)),
                _ => merged = merged.merge(self.short_sequence(line(exit), depth)),
            }
        }
        merged
    }

    fn node(&mut self, ends: Ends, role: Role, adjust: impl FnOnce(&mut Self, &mut Vertex)) -> Ends {
        let mut vertex = Vertex { role, passes_rest: self.chance(60), exits: vec![Vec::new(); 2], ..Vertex::default() };
        for &field in &ends.fields {
            let modes: &[Mode] = match field.ty {
                Type::Number => &[Mode::Value, Mode::Value, Mode::Shared, Mode::Mutable],
                Type::Token => &[Mode::Value, Mode::Shared, Mode::Shared, Mode::Mutable],
                Type::Reference => &[Mode::Value],
                Type::View => &[Mode::Value, Mode::Shared],
            };
            if self.chance(55) {
                vertex.inputs.push(Input { field, mode: modes[self.rng.usize(..modes.len())] });
            }
        }
        let stateful = self.stateful;
        vertex.state = self.chance(stateful).then(|| self.rng.usize(..self.model.states));
        for (name, owned, borrowed) in [
            ("n", Some(Type::Number), None),
            ("t", Some(Type::Token), None),
            ("m", Some(Type::Token), Some(Type::Reference)),
            ("v", None, Some(Type::View)),
        ] {
            let borrowing = self.borrowing;
            let ty = if self.chance(borrowing) { borrowed.or(owned) } else { owned };
            let is_made = self.chance(if role == Role::Node { 35 } else { 80 });
            vertex.outputs.extend(ty.filter(|_| is_made).map(|ty| Field { name, ty }));
        }
        adjust(self, &mut vertex);
        let fields = if vertex.passes_rest { ends.fields.clone() } else { Vec::new() };
        let next = Ends { exits: vec![(self.model.vertices.len(), NEXT)], fields }.with(&vertex.outputs);
        self.add(ends, vertex);
        next
    }

    fn add(&mut self, after: Ends, vertex: Vertex) -> usize {
        let id = self.model.vertices.len();
        for (from, exit) in after.exits {
            self.model.vertices[from].exits[exit].push(id);
        }
        self.model.vertices.push(vertex);
        id
    }
}
