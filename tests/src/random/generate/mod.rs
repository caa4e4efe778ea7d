//! Grows a random flow, one construct at a time.

mod events;
mod keyed;
mod nodes;
mod rates;

use fastrand::Rng;

use super::model::{ERROR, Field, Model, Role, Type};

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

    fn vertices(&self) -> Vec<usize> {
        self.exits.iter().map(|&(vertex, _)| vertex).collect()
    }
}

/// How many events a part of the flow may give for each that it gets.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Yield {
    One,
    AtMostOne,
    /// But all within the event, with no splay left open.
    Many,
    Any,
}

#[derive(Clone, Copy)]
struct Place {
    gives: Yield,
    /// How many more constructs may be nested here.
    depth: usize,
    /// Inside a loop every node passes the loop's fields on.
    is_in_loop: bool,
}

impl Place {
    fn inner(self, most: Yield) -> Self {
        Self { gives: if most < self.gives { most } else { self.gives }, depth: self.depth.saturating_sub(1), ..self }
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
    has_streams: bool,
    /// A flow with few sinks and states leaves the schedules free to differ.
    is_quiet: bool,
}

impl Model {
    /// The flow for a seed.
    #[must_use]
    pub fn random(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let has_streams = rng.bool();
        let is_quiet = has_streams && rng.bool();
        // Only numbers are kept in blocks, and only long runs fill one.
        let (is_numeric, is_order_blind) = (rng.u32(0..4) == 0, !has_streams && rng.bool());
        let borrowing = if is_numeric { 0 } else { rng.u32(0..3) * 15 };
        let stateful = if is_quiet { 0 } else { rng.u32(0..3) * 20 };
        let length = if rng.u32(0..10) == 0 { 25 } else { rng.usize(1..6) };
        let model = Self { states: rng.usize(1..6), is_order_blind, ..Self::default() };
        let mut generator = Generator { rng, model, loose: Vec::new(), borrowing, stateful, has_streams, is_quiet };
        let place = Place { gives: Yield::Any, depth: if is_quiet { 1 } else { 3 }, is_in_loop: false };
        // The interpreter does not work out periods, by which independent sources take turns.
        let second = if has_streams { Role::Final } else { Role::Source { count: 5, share: None } };
        for role in [Role::Initial, second, Role::Door { count: 4 }, Role::Final] {
            if generator.chance(if is_numeric { 5 } else { 12 }) {
                let ends = generator.entry(role, place);
                generator.loose.push(ends);
            }
        }
        let ends = if has_streams && generator.chance(40) {
            generator.joined_sources(place)
        } else {
            let count = generator.rng.u64(if is_numeric && length < 25 { 60..140 } else { 8..30 });
            let role = if generator.chance(12) { Role::Door { count } } else { Role::Source { count, share: None } };
            let may_fail = !has_streams && role != Role::Door { count } && generator.chance(25);
            if may_fail { generator.failing_source(role, place) } else { generator.entry(role, place) }
        };
        let ends = if is_numeric && generator.rng.bool() { generator.check(ends, place) } else { ends };
        let ends = generator.sequence(ends, length, place);
        generator.node(ends, place, |_, _| {});
        generator.adorn();
        if is_numeric {
            generator.model.use_numbers();
        }
        let is_module = generator.chance(15);
        Self { is_module, has_plugin: !is_module && generator.chance(30), ..generator.model }
    }

    fn use_numbers(&mut self) {
        for vertex in &mut self.vertices {
            let fields = vertex.inputs.iter_mut().map(|input| &mut input.field).chain(&mut vertex.outputs);
            fields
                .filter(|field| field.ty == Type::Token && field.name != ERROR)
                .for_each(|field| field.ty = Type::Number);
        }
    }
}

impl Generator {
    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(0..100) < percent
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// Splays, loops and merged branches multiply the events, so only the start of a flow has them.
    fn may_multiply(&self) -> bool {
        self.model.vertices.len() < 16
    }

    fn sequence(&mut self, ends: Ends, length: usize, place: Place) -> Ends {
        (0..length).fold(ends, |ends, _| self.construct(ends, place))
    }

    fn short_sequence(&mut self, ends: Ends, place: Place) -> Ends {
        let length = self.rng.usize(1..3);
        self.sequence(ends, length, place)
    }

    fn construct(&mut self, mut ends: Ends, place: Place) -> Ends {
        let is_free = place.gives == Yield::Any;
        if is_free && !self.loose.is_empty() && self.chance(12) {
            ends = ends.merge(self.loose.swap_remove(self.rng.usize(..self.loose.len())));
        }
        if is_free
            && self.has_streams
            && self.model.vertices.len() < 30
            && self.chance(if self.is_quiet { 80 } else { 35 })
        {
            return self.multirate(ends, place);
        }
        match self.rng.u32(0..if place.depth == 0 { 5 } else { 17 }) {
            0 if is_free && self.may_multiply() => self.node(ends, place, Self::make_splay),
            1 if is_free && self.may_multiply() && self.rng.bool() => self.bounded_splay(ends, place),
            5 | 6 => self.failure(ends, place),
            7 | 8 => self.choice(ends, place),
            9 | 10 => self.fan_out(ends, place),
            11 | 12 => self.join(ends, place),
            13 if self.may_multiply() => self.gather(ends, place),
            14 if self.may_multiply() => self.repeat(ends, place),
            15 => self.aggregate(ends, place),
            16 if is_free => self.keyed_join(ends, place),
            _ => self.node(ends, place, |_, _| {}),
        }
    }

    /// Leaves `ends` for a later vertex to follow, where that cannot upset a count.
    fn let_loose(&mut self, ends: Ends, place: Place) {
        if place.gives == Yield::Any && self.may_multiply() {
            self.loose.push(ends);
        }
    }
}
