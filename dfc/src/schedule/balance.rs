//! Finds the least whole numbers of firings with which every queue gets as much as it gives.

use std::fmt::Write;

use super::clocks::{AnchorId, Cause, Clocks};
use super::domain::gcd;
use crate::check::{Checked, QueueId};
use crate::diagnostic::{Diagnostic, Problems, count};
use crate::limits;

#[derive(Clone, Copy)]
pub struct Link {
    pub from: AnchorId,
    pub to: AnchorId,
    pub produce: u64,
    pub consume: u64,
    pub queue: Option<QueueId>,
}

/// For each anchor, the first anchor that it is linked with, and its firings in their period.
pub fn solve(
    checked: &Checked,
    clocks: &Clocks,
    links: &[Link],
    problems: &mut Problems,
) -> Option<Vec<(AnchorId, u32)>> {
    let anchors = clocks.anchors.len();
    let mut solver = Solver {
        checked,
        clocks,
        touching: vec![Vec::new(); anchors],
        counts: vec![0; anchors],
        reached_by: vec![None; anchors],
    };
    for link in links {
        solver.touching[link.from].push(*link);
        solver.touching[link.to].push(*link);
    }
    let mut solution = vec![(0, 0); anchors];
    let is_queued = |anchor: &AnchorId| matches!(clocks.anchors[*anchor].cause, Cause::Queued);
    for root in (0..anchors).filter(|anchor| !is_queued(anchor)).chain((0..anchors).filter(is_queued)) {
        if solver.counts[root] == 0 {
            for anchor in problems.ok(solver.spread(root))? {
                solution[anchor] = (root, u32::try_from(solver.counts[anchor]).ok()?);
            }
        }
    }
    Some(solution)
}

struct Solver<'a> {
    checked: &'a Checked,
    clocks: &'a Clocks,
    touching: Vec<Vec<Link>>,
    /// 0 until the anchor is reached.
    counts: Vec<u64>,
    reached_by: Vec<Option<Link>>,
}

impl Solver<'_> {
    /// Counts stay whole: where a rate does not divide, all so far are scaled up. That at least doubles them, so it can
    /// happen only 32 times.
    fn spread(&mut self, root: AnchorId) -> Result<Vec<AnchorId>, Diagnostic> {
        self.counts[root] = 1;
        let (mut reached, mut next) = (vec![root], 0);
        while let Some(&known) = reached.get(next) {
            for link in self.touching[known].clone() {
                let (other, give, take) = if link.from == known {
                    (link.to, link.produce, link.consume)
                } else {
                    (link.from, link.consume, link.produce)
                };
                let elements = self.counts[known].checked_mul(give).ok_or_else(|| self.overflow(link))?;
                if self.counts[other] > 0 {
                    if u128::from(elements) != u128::from(self.counts[other]) * u128::from(take) {
                        return Err(self.unbalanced(link));
                    }
                    continue;
                }
                let common = gcd(elements, take);
                let scale = take / common;
                reached
                    .iter()
                    .filter(|_| scale > 1)
                    .for_each(|&anchor| self.counts[anchor] = self.counts[anchor].saturating_mul(scale));
                (self.counts[other], self.reached_by[other]) = (elements / common, Some(link));
                reached.push(other);
                let changed = if scale > 1 { &reached[..] } else { &[other] };
                if changed.iter().any(|&anchor| self.counts[anchor] > limits::REPETITIONS) {
                    return Err(self.overflow(link));
                }
            }
            next += 1;
        }
        Ok(reached)
    }

    fn error(&self, message: String, link: Link) -> Diagnostic {
        let name = &self.checked.graph[self.clocks.anchors[link.to].vertex].name;
        Diagnostic::error(message).at(link.queue.map_or(name.span, |queue| self.checked.queues[queue].span))
    }

    fn name(&self, anchor: AnchorId) -> &str {
        &self.checked.graph[self.clocks.anchors[anchor].vertex].name.text
    }

    fn overflow(&self, link: Link) -> Diagnostic {
        let message = format!(
            "with the rate of `{}`, a node fires more than the limit of {} times in a period",
            self.name(link.to),
            limits::REPETITIONS
        );
        self.error(message, link).help("choose rates that have factors in common")
    }

    fn unbalanced(&self, link: Link) -> Diagnostic {
        let ancestry = |anchor: AnchorId| {
            let parent = |&anchor: &AnchorId| {
                self.reached_by[anchor].map(|link| if link.to == anchor { link.from } else { link.to })
            };
            let mut path: Vec<AnchorId> = std::iter::successors(Some(anchor), parent).collect();
            path.reverse();
            path
        };
        let (first, second) = (ancestry(link.to), ancestry(link.from));
        let fork = first.iter().zip(&second).take_while(|(one, other)| one == other).count() - 1;
        let show = |path: &[AnchorId]| {
            path[1..].iter().fold(self.name(path[0]).to_owned(), |mut text, &anchor| {
                let is_forward = self.reached_by[anchor].is_some_and(|link| link.to == anchor);
                let _ = write!(text, " {} {}", if is_forward { "->" } else { "<-" }, self.name(anchor));
                text
            })
        };
        let (node, start) = (self.name(link.to), first[fork]);
        let ratio = |firings: u64, per: u64| {
            let common = gcd(firings, per);
            format!(
                "`{node}` fires {} for every {} of `{}`",
                count(firings / common, "time"),
                count(per / common, "firing"),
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
