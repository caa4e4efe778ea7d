//! Finds the least whole numbers of firings with which every queue gets as much as it gives.

use std::fmt::Write;

use super::{Cause, Clocks, gcd};
use crate::analysis::fields::Checked;
use crate::diagnostic::count;
use crate::prelude::*;

#[derive(Clone, Copy)]
pub struct Ratio {
    pub from: ClockId,
    pub to: ClockId,
    pub produce: u64,
    pub consume: u64,
    pub queue: Option<QueueId>,
}

/// For each clock, the first clock that it is linked with, and its firings in their period.
pub type Solution = IndexVec<ClockId, (ClockId, u32)>;

pub fn solve(checked: &Checked, clocks: &Clocks, links: &[Ratio], problems: &mut Problems) -> Option<Solution> {
    let all = clocks.all.len();
    let touching = index_vec![Vec::new(); all];
    let reached_by = index_vec![None; all];
    let mut solver = Solver { checked, clocks, touching, counts: index_vec![0; all], reached_by };
    for link in links {
        solver.touching[link.from].push(*link);
        solver.touching[link.to].push(*link);
    }
    let mut solution = index_vec![Default::default(); all];
    let is_queued = |clock: &ClockId| matches!(clocks.all[*clock].cause, Cause::Queued);
    let roots = clocks.all.indices().filter(|clock| !is_queued(clock));
    for root in roots.chain(clocks.all.indices().filter(is_queued)) {
        if solver.counts[root] == 0 {
            for clock in problems.ok(solver.spread(root))? {
                solution[clock] = (root, u32::try_from(solver.counts[clock]).ok()?);
            }
        }
    }
    Some(solution)
}

struct Solver<'a> {
    checked: &'a Checked,
    clocks: &'a Clocks,
    touching: IndexVec<ClockId, Vec<Ratio>>,
    /// 0 until the clock is reached.
    counts: IndexVec<ClockId, u64>,
    reached_by: IndexVec<ClockId, Option<Ratio>>,
}

impl Solver<'_> {
    /// Counts stay whole: where a rate does not divide, all so far are scaled up. That at least doubles them, so it can
    /// happen only 32 times.
    fn spread(&mut self, root: ClockId) -> Fallible<Vec<ClockId>> {
        self.counts[root] = 1;
        let (mut reached, mut next) = (vec![root], 0);
        while let Some(&known) = reached.get(next) {
            for link in self.touching[known].clone() {
                let Ratio { from, to, produce, consume, .. } = link;
                let (other, give, take) = if from == known { (to, produce, consume) } else { (from, consume, produce) };
                let elements = self.counts[known].checked_mul(give).ok_or_else(|| self.overflow(link))?;
                if self.counts[other] > 0 {
                    if u128::from(elements) != u128::from(self.counts[other]) * u128::from(take) {
                        return Err(self.unbalanced(link));
                    }
                    continue;
                }
                let common = gcd(elements, take);
                let scale = take / common;
                let scaled = reached.iter().filter(|_| scale > 1);
                scaled.for_each(|&clock| self.counts[clock] = self.counts[clock].saturating_mul(scale));
                (self.counts[other], self.reached_by[other]) = (elements / common, Some(link));
                reached.push(other);
                let changed = if scale > 1 { &reached[..] } else { &[other] };
                if changed.iter().any(|&clock| self.counts[clock] > limits::REPETITIONS) {
                    return Err(self.overflow(link));
                }
            }
            next += 1;
        }
        Ok(reached)
    }

    fn error(&self, message: String, link: Ratio) -> Diagnostic {
        let name = &self.checked.graph[self.clocks.all[link.to].vertex].name;
        Diagnostic::error(message).at(link.queue.map_or(name.span, |queue| self.checked.queues[queue].span))
    }

    fn name(&self, clock: ClockId) -> &str {
        &self.checked.graph[self.clocks.all[clock].vertex].name.text
    }

    fn overflow(&self, link: Ratio) -> Diagnostic {
        let (name, limit) = (self.name(link.to), limits::REPETITIONS);
        let message =
            format!("with the rate of `{name}`, a node fires more than the limit of {limit} times in a period");
        self.error(message, link).help("choose rates that have factors in common")
    }

    fn unbalanced(&self, link: Ratio) -> Diagnostic {
        let ancestry = |clock: ClockId| {
            let parent = |&clock: &ClockId| {
                self.reached_by[clock].map(|link| if link.to == clock { link.from } else { link.to })
            };
            let mut path: Vec<ClockId> = std::iter::successors(Some(clock), parent).collect();
            path.reverse();
            path
        };
        let (first, second) = (ancestry(link.to), ancestry(link.from));
        let fork = first.iter().zip(&second).take_while(|(one, other)| one == other).count() - 1;
        let show = |path: &[ClockId]| {
            path[1..].iter().fold(self.name(path[0]).to_owned(), |mut text, &clock| {
                let is_forward = self.reached_by[clock].is_some_and(|link| link.to == clock);
                let _ = write!(text, " {} {}", if is_forward { "->" } else { "<-" }, self.name(clock));
                text
            })
        };
        let (node, start) = (self.name(link.to), first[fork]);
        let ratio = |firings: u64, per: u64| {
            let [times, per] = [firings, per].map(|it| it / gcd(firings, per));
            format!(
                "`{node}` fires {} for every {} of `{}`",
                count(times, "time"),
                count(per, "firing"),
                self.name(start)
            )
        };
        let by_link =
            ratio(self.counts[link.from].saturating_mul(link.produce), self.counts[start].saturating_mul(link.consume));
        let diagnostic = self.error(format!("the rates into `{node}` do not balance"), link);
        let diagnostic = diagnostic.note(format!("by {} -> {node}, {by_link}", show(&second[fork..])));
        let diagnostic = if start == link.to {
            diagnostic.note("round a cycle, the rates must multiply to one")
        } else {
            diagnostic.note(format!("by {}, {}", show(&first[fork..]), ratio(self.counts[link.to], self.counts[start])))
        };
        diagnostic.help("change a window, a step or an array's length, so that neither queue grows without end")
    }
}
