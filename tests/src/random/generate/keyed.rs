//! Constructs with keys.

use super::super::model::{FINAL, Field, Group, Inlet, Input, Intake, Keyed, Mode, NEXT, Name, Role, Type, Vertex};
use super::{Ends, Generator, Place, Yield};

impl Generator {
    pub(super) fn aggregate(&mut self, ends: Ends, place: Place) -> Ends {
        let (ends, field) = self.single_field(ends, place);
        let (id, last) = (self.model.vertices.len(), self.pick(&[None, Some(1), Some(3)]));
        let outputs = ["key", "most"].map(|name| Field::one(Name(name, Some(id)), Type::Number)).to_vec();
        let next = Ends { exits: vec![(id, NEXT)], fields: ends.fields.clone() }.with(&outputs);
        let closed = Ends { exits: vec![(id, FINAL)], fields: outputs.clone() };
        let inputs = vec![Input {
            field,
            mode: if field.ty == Type::Reference { Mode::Value } else { Mode::Shared },
            stream: None,
        }];
        let (role, exits) =
            (Role::Aggregate { last, closes: !self.model.is_order_blind && self.chance(30) }, vec![Vec::new(); 2]);
        self.add(ends, Vertex { role, inputs, outputs, passes_rest: true, exits, ..Vertex::default() });
        if self.rng.bool() {
            self.node(closed, place, |_, _| {});
        }
        next
    }

    pub(super) fn keyed_join(&mut self, ends: Ends, place: Place) -> Ends {
        let (key, inner) = (self.own_field("id", &[Type::Countdown], Group::One), place.inner(Yield::AtMostOne));
        let (mut all, mut inlets, mut fields) = (Ends::default(), Vec::new(), vec![key]);
        let start = self.node(ends, place, |_, _| {});
        for _ in 0..self.rng.usize(2..4) {
            let length = self.rng.usize(0..2);
            let branch = self.sequence(start.clone(), length, inner);
            let own = self.own_field("o", &[Type::Number, Type::Token], Group::One);
            let tail = self.node(branch, inner, |_, vertex| vertex.outputs.extend([key, own]));
            inlets.push(Inlet { from: tail.vertices(), names: vec![own.name] });
            all.exits.extend(tail.exits);
            fields.extend((!self.model.is_order_blind).then_some(own));
        }
        self.node(all, place, |generator, vertex| {
            vertex.inputs = fields.into_iter().map(|field| generator.input(field)).collect();
            vertex.intake = Intake::Matched(inlets);
        })
    }

    /// Gives some nodes a guard or a shuffle, and detaches some.
    pub(super) fn adorn(&mut self) {
        let (keyed, detached) =
            (self.pick(&[if self.model.is_order_blind { 40 } else { 0 }, 10, 30]), self.pick(&[0, 0, 0, 0, 0, 15]));
        let persisted =
            if self.model.is_order_blind && !self.model.has_door() && !self.model.has_view() { 70 } else { 0 };
        for id in 0..self.model.vertices.len() {
            let [has_key, is_guard, is_detached, persists] =
                [keyed, 50, detached, persisted].map(|percent| self.chance(percent));
            let vertex = &mut self.model.vertices[id];
            if vertex.role != Role::Node {
                continue;
            }
            // A persisted node passes on only what it takes.
            let persists =
                persists && !is_guard && !vertex.passes_rest && vertex.failure.is_none() && vertex.splay.is_none();
            let by =
                vertex.inputs.iter().position(|input| input.field.group == Group::One && input.mode != Mode::Mutable);
            vertex.keyed = by.filter(|_| has_key && (is_guard || vertex.state.is_none())).map(|by| Keyed {
                by,
                is_guard,
                persists,
            });
            vertex.is_detached = is_detached && vertex.state.is_none() && (vertex.keyed.is_none() || is_guard);
        }
    }
}
