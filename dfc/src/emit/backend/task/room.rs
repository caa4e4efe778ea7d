//! Back pressure: a source or a result takes its turn only if each wait that it can reach has room.

use super::firing::firings;
use crate::emit::emitter::Emitter;
use crate::ir::AsyncLoop;
use crate::plan::{Role, Step};
use crate::prelude::*;

/// The waits that a turn can leave events at, each with whether a splay lies on the way there.
type Fed = BTreeMap<WaitId, bool>;

pub struct Room<'a> {
    emitter: Emitter<'a>,
    /// What the routine after each wait feeds.
    fed: IndexVec<WaitId, Fed>,
}

impl<'a> Room<'a> {
    pub fn new(emitter: Emitter<'a>) -> Self {
        let fed = emitter.graph.waits.all.indices().map(|wait| fed_by(emitter, &[emitter.plan.waiters[&wait].routine]));
        Self { emitter, fed: fed.collect() }
    }

    /// The waits that the events of `routines` can get to, in any number of turns.
    pub fn downstream(&self, routines: &[RoutineId]) -> BTreeSet<WaitId> {
        self.spread(fed_by(self.emitter, routines).into_keys(), |_| true)
    }

    fn spread(&self, start: impl Iterator<Item = WaitId>, goes_on: impl Fn(bool) -> bool) -> BTreeSet<WaitId> {
        let (mut all, mut pending) = (BTreeSet::new(), start.collect_vec());
        while let Some(wait) = pending.pop() {
            if all.insert(wait) {
                pending.extend(self.fed[wait].iter().filter(|it| goes_on(*it.1)).map(|it| *it.0));
            }
        }
        all
    }

    /// The tests for a turn of `routines`, which start events.
    pub fn for_entry(&self, routines: &[RoutineId]) -> Vec<TokenStream> {
        let fed = fed_by(self.emitter, routines);
        // A source that waits has a result to deliver too.
        let sources =
            fed.keys().copied().filter(|&it| self.node(it).is_some_and(|node| self.emitter.graph.is_source(node)));
        sources.flat_map(|wait| self.after(wait)).chain(fed.keys().map(|&wait| self.to_enter(wait))).collect()
    }

    /// The tests for taking an event up after `wait`. A loop never waits for itself.
    pub fn after(&self, wait: WaitId) -> Vec<TokenStream> {
        let graph = self.emitter.graph;
        if let Some(id) = graph.waits.all[wait].admits {
            let others = self.fed[wait].keys().filter(|&&next| self.async_loop(next).is_none_or(|it| it.0 != id));
            return others.map(|&next| self.to_enter(next)).chain([self.admits(id)]).collect();
        }
        let tests = self.fed[wait].iter().filter_map(|(&next, &is_after_splay)| match self.async_loop(wait) {
            own if own.is_none() || own != self.async_loop(next) => Some(self.to_enter(next)),
            Some((_, AsyncLoop::BreadthFirst)) if !is_after_splay && !self.closes_round(wait, next) => {
                Some(self.has_room(next))
            }
            _ => None,
        });
        tests.collect()
    }

    /// Whether the step from `wait` to `next` goes back, on a way round that has no splay.
    fn closes_round(&self, wait: WaitId, next: WaitId) -> bool {
        let position = |wait| self.node(wait).map(|vertex| self.emitter.graph.position(vertex));
        position(next) <= position(wait)
            && self.spread([next].into_iter(), |is_after_splay| !is_after_splay).contains(&wait)
    }

    fn node(&self, wait: WaitId) -> Option<VertexId> {
        self.emitter.graph.waits.all[wait].node()
    }

    fn async_loop(&self, wait: WaitId) -> Option<(LoopId, AsyncLoop)> {
        self.emitter.graph.async_loop(self.node(wait)?)
    }

    fn members(&self, id: LoopId) -> Vec<WaitId> {
        let graph = self.emitter.graph;
        graph.loops[id].members.iter().filter_map(|&member| graph.waits.of_node(member)).collect()
    }

    /// An event enters a loop with a splay only while all its worklists are empty.
    fn to_enter(&self, wait: WaitId) -> TokenStream {
        let all = self.async_loop(wait).map_or(vec![wait], |(id, _)| self.members(id));
        let tests = all.into_iter().map(|wait| self.has_room(wait));
        quote!(#(#tests)&&*)
    }

    fn has_room(&self, wait: WaitId) -> TokenStream {
        let (waits, own, field) = (&self.emitter.graph.waits, firings(wait), self.emitter.wait_field(wait));
        if self.node(wait).is_some() {
            return self.or_pausing(wait, quote!(#own.has_room(&events.waits.#field)));
        }
        if let Some(admits) = waits.all[wait].admits.map(|id| self.admits(id)) {
            return quote!(events.waits.#field.is_empty() && #admits);
        }
        let nodes =
            waits.lines[waits.all[wait].line].iter().filter(|&&it| self.node(it).is_some()).map(|&it| firings(it));
        quote!(events.waits.#field.has_room_beside([#(#nodes.limit()),*]))
    }

    /// Whether a loop with no splay has fewer events than its limit, which all its nodes have.
    fn admits(&self, id: LoopId) -> TokenStream {
        let members = self.members(id);
        let (first, loads) = (firings(members[0]), members.iter().map(|&wait| self.load(wait)));
        let saved = members.iter().find(|wait| self.emitter.uses.saved_waits.contains(wait));
        self.or_pausing(*saved.unwrap_or(&members[0]), quote!(#(#loads)+* < #first.limit()))
    }

    /// The events that a checkpoint saves do not go on during its pause, so what is under way cannot wait for them to make room.
    fn or_pausing(&self, wait: WaitId, test: TokenStream) -> TokenStream {
        let field = self.emitter.wait_field(wait);
        if self.emitter.uses.saved_waits.contains(&wait) {
            quote!((#test || @task.is_pausing() && events.waits.#field.is_saved()))
        } else {
            test
        }
    }

    fn load(&self, wait: WaitId) -> TokenStream {
        let (own, field) = (firings(wait), self.emitter.wait_field(wait));
        quote!(#own.load(&events.waits.#field))
    }

    /// Whether any event is at `wait`.
    pub fn is_in_use(&self, wait: WaitId) -> TokenStream {
        let (load, field) = (self.load(wait), self.emitter.wait_field(wait));
        if self.emitter.uses.saved_waits.contains(&wait) {
            let own = firings(wait);
            return quote!(#own.is_in_use(&@task, &events.waits.#field));
        }
        if self.node(wait).is_some() { quote!(#load > 0) } else { quote!(!events.waits.#field.is_empty()) }
    }
}

fn fed_by(emitter: Emitter<'_>, routines: &[RoutineId]) -> Fed {
    let (mut fed, mut seen, mut pending) =
        (Fed::new(), HashSet::new(), routines.iter().map(|&it| (it, false)).collect_vec());
    while let Some((routine, is_after_splay)) = pending.pop() {
        if !seen.insert((routine, is_after_splay)) {
            continue;
        }
        let routine = &emitter.plan.routines[routine];
        match &routine.role {
            Role::Wakes(fire) => pending.push((*fire, is_after_splay)),
            Role::Round(_, members) => pending.extend(members.iter().map(|&it| (it, is_after_splay))),
            _ => {}
        }
        let mut steps = routine.body.iter().map(|step| (step, is_after_splay)).collect_vec();
        while let Some((step, is_after_splay)) = steps.pop() {
            match step {
                Step::Await { wait, .. } => *fed.entry(*wait).or_default() |= is_after_splay,
                Step::Call { routine, .. } => pending.push((*routine, is_after_splay)),
                Step::Enqueue(enqueue) => pending.extend(enqueue.wake.map(|wake| (wake, is_after_splay))),
                _ => {}
            }
            let splays =
                matches!(step, Step::Unpack { .. }) || matches!(step, Step::Fire(fire) if fire.splay.is_some());
            steps.extend(step.bodies().into_iter().flatten().map(|inner| (inner, is_after_splay || splays)));
        }
    }
    fed
}
