//! Constructs with queues.

use super::super::model::{Field, Group, Inlet, Input, Intake, Role, Stream, Type};
use super::{Ends, Generator, Place, Yield};

/// Ends, and how many events they have for how many of those that the construct gets.
struct Branch {
    ends: Ends,
    gives: usize,
    per: usize,
}

/// One input of a queued node, with the ends that feed it.
struct Feed {
    ends: Ends,
    input: Input,
}

impl Generator {
    pub(super) fn multirate(&mut self, ends: Ends, place: Place) -> Ends {
        match self.rng.u32(0..8) {
            0 => {
                let array = self.own_field("a", &[Type::Number, Type::Token], Group::VArray(3));
                let ends = self.giving(ends, place, array);
                let input = self.stream_input(array, 2, 0);
                self.queued(vec![Feed { ends, input }], place)
            }
            1..=3 => {
                let start = self.node(ends, place, |_, _| {});
                let branches = (0..self.rng.usize(2..4)).map(|_| self.branch(start.clone(), 1, place)).collect();
                self.rate_join(branches, place)
            }
            4 | 5 => self.feedback(ends, place),
            _ => self.regroup(Branch { ends, gives: 1, per: 1 }, place).ends,
        }
    }

    pub(super) fn joined_sources(&mut self, place: Place) -> Ends {
        let branches = (0..self.rng.usize(2..4)).map(|_| {
            let (share, count) = (self.rng.usize(1..4), self.rng.u64(8..40));
            let source = self.entry(Role::Source { count, share: Some(share as u64) }, place);
            self.branch(source, share, place)
        });
        let branches = branches.collect();
        self.rate_join(branches, place)
    }

    fn branch(&mut self, ends: Ends, gives: usize, place: Place) -> Branch {
        let mut branch = Branch { ends, gives, per: 1 };
        for _ in 0..self.rng.usize(0..3) {
            if self.rng.bool() {
                branch = self.regroup(branch, place);
            } else {
                branch.ends = self.construct(branch.ends, place.inner(Yield::One));
            }
        }
        branch
    }

    fn regroup(&mut self, branch: Branch, place: Place) -> Branch {
        // A node that fires 16 times or more in a period can fire ahead.
        let produce = if branch.gives == 1 && self.chance(15) { 17 } else { self.rng.usize(1..4) };
        let (consume, delay) = (self.rng.usize(1..5), self.pick(&[0, 0, 0, 1, 5]));
        let feed = self.feed(branch.ends, [produce, consume, delay], place);
        Branch { ends: self.queued(vec![feed], place), gives: branch.gives * produce, per: branch.per * consume }
    }

    fn rate_join(&mut self, branches: Vec<Branch>, place: Place) -> Ends {
        let slower = self.rng.usize(1..3);
        let feeds = branches.into_iter().map(|Branch { ends, gives, per }| {
            let common = (1..=per)
                .rev()
                .find(|&factor| per.is_multiple_of(factor) && (gives * slower).is_multiple_of(factor))
                .unwrap_or(1);
            let delay = self.pick(&[0, 0, 0, 2, 7]);
            self.feed(ends, [per / common, gives * slower / common, delay], place)
        });
        let feeds = feeds.collect();
        self.queued(feeds, place)
    }

    fn feedback(&mut self, ends: Ends, place: Place) -> Ends {
        let (produce, consume, block) = (self.rng.usize(1..3), self.rng.usize(1..3), self.rng.usize(1..4));
        let forward = self.feed(ends, [produce, consume, 0], place);
        let back = self.own_field("f", &[Type::Number], Group::Array(block));
        let mut input = self.stream_input(back, 1, 0);
        let delay = input.field.size() + block + self.rng.usize(0..4);
        input.stream = Some(Stream { step: 1, delay });
        let join = self.model.vertices.len();
        let joined = self.queued(vec![forward, Feed { ends: Ends::default(), input }], place);
        self.model.vertices[join].passes_rest = false;
        let length = self.rng.usize(0..2);
        let mut last = self.sequence(joined, length, place.inner(Yield::One));
        if block > 1 {
            let feed = self.feed(last, [1, block, 0], place);
            last = self.queued(vec![feed], place);
        }
        let last = self.giving(last, place, back);
        if let Intake::Queues(inlets) = &mut self.model.vertices[join].intake {
            inlets[1].from = last.vertices();
        }
        self.connect(last.clone(), join);
        last
    }

    fn feed(&mut self, ends: Ends, [produce, consume, delay]: [usize; 3], place: Place) -> Feed {
        let types: &[Type] = if delay > 0 { &[Type::Number] } else { &[Type::Number, Type::Token] };
        let group = if produce == 1 && self.rng.bool() { Group::One } else { Group::Array(produce) };
        let field = self.own_field("s", types, group);
        let stamp = self.own_field("p", types, Group::One);
        let mut ends = self.node(ends, place, |_, vertex| vertex.outputs.extend([field, stamp]));
        ends.fields = self.chance(30).then_some(stamp).into_iter().collect();
        Feed { ends, input: self.stream_input(field, consume, delay) }
    }

    fn stream_input(&mut self, given: Field, step: usize, delay: usize) -> Input {
        let window = step + self.pick(&[0, 0, 1, 2]);
        let group = if window == 1 && self.rng.bool() { Group::One } else { Group::Array(window) };
        Input { stream: Some(Stream { step, delay }), ..self.input(Field { group, ..given }) }
    }

    fn queued(&mut self, feeds: Vec<Feed>, place: Place) -> Ends {
        let (mut all, mut inlets, mut inputs) = (Ends::default(), Vec::new(), Vec::new());
        for Feed { ends, input } in feeds {
            let stamps: Vec<Field> = ends.fields.iter().copied().filter(|field| field.name.0 == "p").collect();
            let names = std::iter::once(input.field).chain(stamps.iter().copied()).map(|field| field.name).collect();
            inlets.push(Inlet { from: ends.vertices(), names });
            inputs.push(input);
            inputs.extend(stamps.into_iter().map(|stamp| self.input(stamp)));
            all.exits.extend(ends.exits);
        }
        self.node(all, place, |generator, vertex| {
            (vertex.inputs, vertex.intake) = (inputs, Intake::Queues(inlets));
            if !generator.chance(30) {
                vertex.outputs.retain(|output| !output.ty.is_borrowed());
            }
        })
    }
}
