//! The reference interpreter. Every event is a table of numbers, copied wherever it goes.

use std::collections::HashMap;

use super::behaviour::{CONSTANT, fails, hash, mix, output, pushes};
use super::model::{Failure, Mode, Model, Role, Splay};

type Event = HashMap<&'static str, u64>;

struct Run<'m> {
    model: &'m Model,
    states: Vec<u64>,
    fired: Vec<u64>,
    log: Vec<(usize, u64)>,
    is_ok: bool,
    failures: u64,
    dropped: u64,
}

impl Model {
    /// Whether the run succeeds, its failures and drops, and each firing with the hash of what it saw.
    #[must_use]
    pub fn interpret(&self) -> String {
        let (states, fired) = (vec![0; self.states], vec![0; self.vertices.len()]);
        let mut run = Run { model: self, states, fired, log: Vec::new(), is_ok: true, failures: 0, dropped: 0 };
        run.fire_all(|role, _| role == Role::Initial);
        while run.fire_all(|role, fired| matches!(role, Role::Source(count) if fired < count)) {}
        run.fire_all(|role, _| role == Role::Final);
        format!("{:?} {:?}", (run.is_ok, run.failures, run.dropped), run.log)
    }
}

impl Run<'_> {
    fn fire_all(&mut self, is_due: impl Fn(Role, u64) -> bool) -> bool {
        let due: Vec<usize> =
            (0..self.fired.len()).filter(|&id| is_due(self.model.vertices[id].role, self.fired[id])).collect();
        for &id in &due {
            self.fired[id] += 1;
            self.fire(id, Event::new());
        }
        !due.is_empty()
    }

    fn send(&mut self, from: usize, exit: usize, event: &Event) {
        for &target in &self.model.vertices[from].exits[exit] {
            self.fire(target, event.clone());
        }
    }

    fn fire(&mut self, id: usize, mut event: Event) {
        let vertex = &self.model.vertices[id];
        let mut seen: Vec<u64> = vertex.inputs.iter().map(|input| event[input.field.name]).collect();
        if vertex.role == Role::Choice {
            let exit = usize::try_from(seen[0] % vertex.exits.len() as u64).unwrap();
            self.dropped += u64::from(vertex.exits[exit].is_empty());
            return self.send(id, exit, &event);
        }
        seen.extend(vertex.state.map(|state| self.states[state]));
        seen.extend(matches!(vertex.role, Role::Source(_)).then_some(self.fired[id]));
        let hash = hash(id, &seen);
        self.log.push((id, hash));
        for input in vertex.inputs.iter().filter(|input| input.mode == Mode::Mutable) {
            event.insert(input.field.name, mix(event[input.field.name], hash));
        }
        if let Some(state) = vertex.state {
            self.states[state] = mix(self.states[state], hash);
        }

        let has_failed = vertex.failure.is_some() && fails(hash);
        let count = match vertex.splay {
            Some(Splay::Eager) => pushes(hash),
            _ if has_failed => 0,
            Some(Splay::Whole) => pushes(hash),
            None => 1,
        };
        let of_state = vertex.state.filter(|_| !vertex.has_borrowed_input()).map(|state| self.states[state]);
        let lent = vertex.lender().map(|input| event[input.field.name]).or(of_state).unwrap_or(CONSTANT);
        for push in 0..count {
            let mut next = if vertex.passes_rest { event.clone() } else { Event::new() };
            for (index, field) in vertex.outputs.iter().enumerate() {
                next.insert(field.name, if field.ty.is_borrowed() { lent } else { output(hash, push, index) });
            }
            self.send(id, 0, &next);
        }
        if has_failed {
            self.failures += 1;
            self.is_ok &= vertex.failure == Some(Failure::Handled);
            event.insert("error", hash);
            self.send(id, 1, &event);
        }
    }
}
