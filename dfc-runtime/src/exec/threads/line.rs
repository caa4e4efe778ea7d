//! Links stages into a line. Each takes a batch through itself and then calls the rest of the line, so what it keeps for
//! later stages to borrow is still in scope while they run.

use std::boxed::Box;
use std::vec::Vec;

use super::batch::Batch;
use super::copies::Copies;
use super::exclusive::Exclusive;
use super::guards::Claim;
use super::outlet::Outlet;
use super::pipeline::Pipeline;
use super::stage::{Cargo, ItemIn, ItemOut, Stage};
use super::ticket::Ticket;

/// The stages from some point to the end. `C` is what goes into the first of them.
pub struct Line<'l, C: Cargo>(Box<Carry<'l, C>>);

type Carry<'l, C> = dyn Fn(Ticket<'_>, Batch<<C as Cargo>::Item<'_>>) + Sync + 'l;

impl<'l, C: Cargo> Line<'l, C> {
    fn new(carry: impl Fn(Ticket<'_>, Batch<C::Item<'_>>) + Sync + 'l) -> Self {
        Self(Box::new(carry))
    }

    /// Takes `batch` through all the stages.
    pub fn carry(&self, ticket: Ticket<'_>, batch: Batch<C::Item<'_>>) {
        self.0(ticket, batch);
    }
}

/// How a worker gets at a parallel or an ordered stage.
trait Access<S: Stage>: Sync {
    fn fire<'item: 'batch, 'batch>(
        &self,
        items: Vec<ItemIn<'item, S>>,
        kept: (&'batch Copies, &'batch S::Arenas),
        out: Outlet<'_, ItemOut<'batch, S>>,
    ) where
        S: 'batch;
}

/// Each worker makes its own.
struct Stateless<F>(F);

impl<S: Stage, F: Fn() -> S + Sync> Access<S> for Stateless<F> {
    fn fire<'item: 'batch, 'batch>(
        &self,
        items: Vec<ItemIn<'item, S>>,
        kept: (&'batch Copies, &'batch S::Arenas),
        out: Outlet<'_, ItemOut<'batch, S>>,
    ) where
        S: 'batch,
    {
        self.0().fire(items, kept, out);
    }
}

/// The workers take turns at one.
struct Stateful<'p, T, J, S>(&'p Pipeline<'p, T, J>, Exclusive<S>);

impl<T: Send, J: Send, S: Stage + Send> Access<S> for Stateful<'_, T, J, S> {
    fn fire<'item: 'batch, 'batch>(
        &self,
        items: Vec<ItemIn<'item, S>>,
        kept: (&'batch Copies, &'batch S::Arenas),
        mut out: Outlet<'_, ItemOut<'batch, S>>,
    ) where
        S: 'batch,
    {
        // The results of detached nodes must get past the stage while a splay that waits for them occupies it.
        if S::LETS_PASS && items.iter().all(S::passes) {
            for item in items {
                S::pass(item, kept.0, &mut out);
            }
            return;
        }
        self.0.enter(&self.1, &out).fire(items, kept, out);
    }
}

impl<T: Send, J: Send> Pipeline<'_, T, J> {
    /// Puts a stage that keeps nothing between batches in front of `next`. `make` gives each worker its own.
    pub fn stateless<'l, S: Stage<Arenas: Sync> + 'l>(
        &'l self,
        index: usize,
        make: impl Fn() -> S + Sync + 'l,
        next: Line<'l, S::Out>,
    ) -> Line<'l, S::In>
    where
        for<'any> ItemIn<'any, S>: Send,
        for<'any> ItemOut<'any, S>: Send,
    {
        let access = Stateless(make);
        Line::new(move |ticket, batch| self.carry(index, &access, ticket, batch, &next))
    }

    /// Puts an ordered stage with states or queues in front of `next`.
    pub fn stateful<'l, S: Stage<Arenas: Sync> + Send + 'l>(
        &'l self,
        index: usize,
        stage: S,
        next: Line<'l, S::Out>,
    ) -> Line<'l, S::In>
    where
        for<'any> ItemIn<'any, S>: Send,
        for<'any> ItemOut<'any, S>: Send,
    {
        let access = Stateful(self, Exclusive::new(stage));
        Line::new(move |ticket, batch| self.carry(index, &access, ticket, batch, &next))
    }

    /// Puts a stage that exists once for each partition of its states in front of `next`.
    pub fn keyed<'l, S: Stage + Send + 'l>(
        &'l self,
        index: usize,
        partitions: impl IntoIterator<Item = S>,
        next: Line<'l, S::Out>,
    ) -> Line<'l, S::In> {
        let partitions: Vec<Exclusive<S>> = partitions.into_iter().map(Exclusive::new).collect();
        Line::new(move |ticket, batch| {
            let (mut copies, arenas) = (Vec::new(), S::Arenas::default());
            let sent = self.keyed_stage(
                index,
                ticket,
                batch.open(&mut copies),
                &partitions,
                S::partition,
                |item, copies, stage, out| {
                    stage.fire([item], (copies, &arenas), out);
                },
            );
            next.carry(ticket, sent);
        })
    }

    /// Puts a stage whose node takes guards in front of `next`.
    pub fn guarded<'l, S: Stage<Arenas: Sync> + 'l>(
        &'l self,
        index: usize,
        make: impl Fn() -> S + Sync + 'l,
        next: Line<'l, S::Out>,
    ) -> Line<'l, S::In>
    where
        for<'any> ItemIn<'any, S>: Send,
        for<'any> ItemOut<'any, S>: Send,
    {
        Line::new(move |ticket, batch| {
            let (mut copies, arenas) = (Vec::new(), S::Arenas::default());
            let sent = self.guarded_stage(index, ticket, batch.open(&mut copies), S::claims, |item, copies, out| {
                make().fire([item], (copies, &arenas), out);
            });
            next.carry(ticket, sent);
        })
    }

    /// The end of a line. What is left there are jobs for detached nodes, and `claims_of` gives the keys of their guards.
    pub fn end_of_line(&self, claims_of: fn(&J) -> Option<Vec<Claim>>) -> Line<'_, J>
    where
        J: for<'any> Cargo<Item<'any> = J>,
    {
        Line::new(move |ticket, batch| self.end(ticket, batch, claims_of))
    }

    /// A stage stops early once its arenas hold too much. They are then emptied, and it goes on with the rest of the batch.
    fn carry<S: Stage<Arenas: Sync>>(
        &self,
        index: usize,
        access: &impl Access<S>,
        ticket: Ticket<'_>,
        batch: Batch<ItemIn<'_, S>>,
        next: &Line<'_, S::Out>,
    ) where
        for<'any> ItemIn<'any, S>: Send,
        for<'any> ItemOut<'any, S>: Send,
    {
        let mut copies = Vec::new();
        let mut pieces = batch.open(&mut copies);
        loop {
            let arenas = S::Arenas::default();
            self.stage(
                index,
                ticket,
                &mut pieces,
                |items, copies, out| access.fire(items, (copies, &arenas), out),
                |ticket, sent| next.carry(ticket, sent),
            );
            if pieces.is_empty() {
                return;
            }
        }
    }
}
