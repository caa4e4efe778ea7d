//! Constructs that stay within one event.

use super::super::model::{
    ERROR, FAILURE, Failure, Field, Group, Inlet, Input, Intake, Mode, Role, Stream, Type, Vertex,
};
use super::{Ends, Generator, Place, Yield};

const OWNED: [Type; 2] = [Type::Number, Type::Token];

impl Generator {
    pub(super) fn failure(&mut self, ends: Ends, place: Place) -> Ends {
        let (id, fields, must_recover) = (self.model.vertices.len(), ends.fields.clone(), place.gives == Yield::One);
        let next = self.node(ends, place, |generator, vertex| {
            vertex.failure =
                Some(if must_recover || generator.chance(85) { Failure::Handled } else { Failure::Unhandled });
            if place.gives == Yield::Any && generator.may_multiply() && generator.chance(25) {
                generator.make_splay(vertex);
                vertex.outputs.retain(|output| !output.ty.is_borrowed());
            }
        });
        if self.model.vertices[id].failure == Some(Failure::Unhandled) || !must_recover && self.chance(15) {
            return next;
        }
        let failed = Ends { exits: vec![(id, FAILURE)], fields }.with(&[Field::one(ERROR, Type::Token)]);
        let handled = self.short_sequence(failed, place.inner(Yield::Any));
        if must_recover || self.chance(60) {
            return next.merge(handled);
        }
        self.let_loose(handled, place);
        next
    }

    pub(super) fn failing_source(&mut self, role: Role, place: Place) -> Ends {
        let failed =
            Ends { exits: vec![(self.model.vertices.len(), FAILURE)], fields: vec![Field::one(ERROR, Type::Token)] };
        let next = self
            .node(Ends::default(), place, |_, vertex| (vertex.role, vertex.failure) = (role, Some(Failure::Handled)));
        let handled = self.node(failed, place, |_, _| {});
        if self.rng.bool() { next.merge(handled) } else { next }
    }

    /// A node with no state, whose handler does not read the error and leads nowhere.
    pub(super) fn check(&mut self, ends: Ends, place: Place) -> Ends {
        let failed = Ends { exits: vec![(self.model.vertices.len(), FAILURE)], fields: ends.fields.clone() };
        let next = self.node(ends, place, |_, vertex| (vertex.failure, vertex.state) = (Some(Failure::Handled), None));
        self.node(failed, place, |generator, vertex| vertex.state = Some(generator.model.states));
        next
    }

    pub(super) fn choice(&mut self, ends: Ends, place: Place) -> Ends {
        let mut lines = self.lines(ends, place).into_iter();
        let first = lines.next().unwrap_or_default();
        let mut merged = self.short_sequence(first, place.inner(Yield::Any));
        for line in lines {
            match self.rng.u32(0..10) {
                0 if place.gives > Yield::One => self.let_loose(line, place),
                1 | 2 => merged = merged.merge(line),
                _ => merged = merged.merge(self.short_sequence(line, place.inner(Yield::Any))),
            }
        }
        merged
    }

    /// A field that is no array, with further nodes if it takes those to get one.
    pub(super) fn single_field(&mut self, mut ends: Ends, place: Place) -> (Ends, Field) {
        loop {
            let single: Vec<Field> = ends.fields.iter().copied().filter(|field| field.group == Group::One).collect();
            if !single.is_empty() {
                return (ends, self.pick(&single));
            }
            ends = self.node(ends, place, |_, _| {});
        }
    }

    fn lines(&mut self, ends: Ends, place: Place) -> Vec<Ends> {
        let (ends, field) = self.single_field(ends, place);
        let lines = self.rng.usize(2..4);
        self.choose(&ends, Role::Choice, field, lines)
    }

    fn choose(&mut self, ends: &Ends, role: Role, field: Field, lines: usize) -> Vec<Ends> {
        let inputs = vec![Input { field, mode: Mode::Shared, stream: None }];
        let id = self.add(ends.clone(), Vertex { role, inputs, exits: vec![Vec::new(); lines], ..Vertex::default() });
        (0..lines).map(|exit| Ends { exits: vec![(id, exit)], fields: ends.fields.clone() }).collect()
    }

    pub(super) fn fan_out(&mut self, ends: Ends, place: Place) -> Ends {
        let inner = place.inner(Yield::Any);
        let (first, second) = (self.short_sequence(ends.clone(), inner), self.short_sequence(ends, inner));
        let (kept, other) = if self.rng.bool() { (first, second) } else { (second, first) };
        if place.gives >= Yield::Many && self.may_multiply() && self.chance(30) {
            return kept.merge(other);
        }
        self.let_loose(other, place);
        kept
    }

    pub(super) fn join(&mut self, ends: Ends, place: Place) -> Ends {
        let (fork, inner) = (self.model.vertices.len(), place.inner(Yield::AtMostOne));
        let shared = self.own_field("k", &[Type::Number, Type::Token, Type::Token], Group::One);
        let start = self.giving(ends, place, shared);
        let (mut all, mut inlets, mut is_shared_whole) = (Ends::default(), Vec::new(), true);
        let mut fields: Vec<Field> = Vec::new();
        for _ in 0..self.rng.usize(2..4) {
            let length = self.rng.usize(0..2);
            let branch = self.sequence(start.clone(), length, inner);
            let types: &[Type] = if self.chance(self.borrowing) { &[Type::Reference, Type::View] } else { &OWNED };
            let own = self.own_field("j", types, Group::One);
            let lines = if self.chance(20) { self.lines(branch, inner) } else { vec![branch] };
            let tails: Vec<Ends> = lines.into_iter().map(|line| self.giving(line, inner, own)).collect();
            let passing = tails.iter().filter(|tail| tail.fields.contains(&shared)).count();
            is_shared_whole &= passing == 0 || passing == tails.len();
            fields.extend((passing > 0 && !fields.contains(&shared)).then_some(shared));
            fields.push(own);
            inlets.push(Inlet { from: tails.iter().flat_map(Ends::vertices).collect(), names: vec![own.name] });
            all.exits.extend(tails.into_iter().flat_map(|tail| tail.exits));
        }
        fields.retain(|field| is_shared_whole || *field != shared);
        if place.is_in_loop {
            fields.extend(start.fields.iter().filter(|field| field.name.1.is_some() && **field != shared));
        }
        let (late, tapped) = (all.exits[self.rng.usize(..all.exits.len())], self.chance(25));
        let owns: Vec<Field> =
            fields.iter().copied().filter(|field| field.name.0 == "j" && field.name.1 > Some(fork)).collect();
        let next = self.node(Ends { fields, ..all }, place, |generator, vertex| {
            owns.into_iter().for_each(|own| vertex.take_first(generator.input(own)));
            vertex.intake = Intake::Join { fork, inlets };
        });
        if tapped && !place.is_in_loop {
            self.node(Ends { exits: vec![late], fields: Vec::new() }, place, |_, _| {});
        }
        next
    }

    pub(super) fn gather(&mut self, ends: Ends, place: Place) -> Ends {
        let is_bounded = self.rng.bool();
        let (before, splay, inside);
        if is_bounded {
            let array = self.own_field("a", &OWNED, Group::VArray(3));
            before = self.giving(ends, place, array);
            splay = self.model.vertices.len();
            inside = self.items(before.clone(), array, place);
        } else {
            (before, splay) = (ends.clone(), self.model.vertices.len());
            inside = self.node(ends, place, Self::make_splay);
        }
        let gives = if is_bounded { Yield::AtMostOne } else { Yield::Many };
        let length = self.rng.usize(0..3);
        let body = self.sequence(inside, length, Place { gives, is_in_loop: false, ..place.inner(gives) });
        let group = if is_bounded {
            self.pick(&[Group::VArray(3), Group::Slice])
        } else {
            self.pick(&[Group::Vec, Group::Slice])
        };
        let gathered = self.own_field("g", &OWNED, group);
        let last = self.giving(body, place, Field { group: Group::One, ..gathered });
        self.node(Ends { fields: before.fields, ..last }.with(&[gathered]), place, |generator, vertex| {
            vertex.take_first(generator.input(gathered));
            vertex.intake = Intake::Gather(splay);
        })
    }

    pub(super) fn bounded_splay(&mut self, ends: Ends, place: Place) -> Ends {
        let array = self.own_field("a", &OWNED, Group::VArray(3));
        let ends = self.giving(ends, place, array);
        self.items(ends, array, place)
    }

    /// A node that fires for each item of `array`.
    pub(super) fn items(&mut self, ends: Ends, array: Field, place: Place) -> Ends {
        let mut next = self.node(ends, place, |generator, vertex| {
            let item = generator.input(Field { group: Group::One, ..array });
            vertex.take_first(Input { stream: Some(Stream { step: 1, delay: 0 }), ..item });
            vertex.intake = Intake::Items;
        });
        next.fields = self.model.vertices[next.exits[0].0].outputs.clone();
        next
    }

    pub(super) fn repeat(&mut self, ends: Ends, place: Place) -> Ends {
        let count = self.own_field("c", &[Type::Countdown], Group::One);
        let types: &[Type] = if self.chance(self.borrowing) { &[Type::Reference] } else { &[Type::Token] };
        let carried = self.own_field("w", types, Group::One);
        let mut start = self.node(ends, place, |_, vertex| vertex.outputs.extend([count, carried]));
        start.fields.retain(|field| field.name.1.is_some());

        let header = self.model.vertices.len();
        let [done, again]: [Ends; 2] = self.choose(&start, Role::Until, count, 2).try_into().unwrap_or_default();
        let branches = place.gives >= Yield::Many && self.rng.bool();
        let inner = Place { is_in_loop: true, ..place.inner(Yield::AtMostOne) };
        let length = self.rng.usize(0..3);
        let body = self.sequence(again, length, inner);
        let last = self.node(body, inner, |generator, vertex| {
            vertex.take_first(generator.input(count));
            vertex.outputs.push(count);
            vertex.outputs.extend((carried.ty == Type::Token && generator.rng.bool()).then_some(carried));
            if branches && generator.chance(70) {
                generator.make_splay(vertex);
            }
        });
        self.connect(last.clone(), header);
        if branches && self.rng.bool() {
            let side = self.node(last, inner, |_, _| {});
            if self.chance(30) {
                self.connect(side, header);
            }
        }
        done
    }
}
