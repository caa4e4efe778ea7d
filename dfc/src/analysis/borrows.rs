//! Follows each borrowed field that waits in a loop or a gather back to what it borrows from, which has to outlast the wait.

use super::fields::{Carried, Checked, Holder, Holds, Origin};
use super::needs::{Need, Needs};
use crate::ir::{Field, Function, Gather, Kind, Lending, NEXT, Signature};
use crate::prelude::*;

struct Tracer<'a> {
    checked: &'a Checked,
    needs: Needs<'a>,
    holds: Holds,
    /// The splays whose items have to last, by the place of their declaration.
    lengthened_at: HashSet<Span>,
}

/// Fields, each with the vertex that it reaches.
type Lenders = Vec<(VertexId, Rc<str>)>;

/// Why a field does not last.
type Obstacle = String;

/// Finds the [`Holds`]. The items of a splay usually live for one `push`. If they wait, they borrow as any other output does.
pub fn hold_borrows(mut checked: Checked, problems: &mut Problems) -> Option<Checked> {
    if checked.graph.loops.is_empty() && checked.graph.gathers.is_empty() {
        return Some(checked);
    }
    let mut tracer = Tracer {
        checked: &checked,
        needs: Needs::new(&checked),
        holds: Holds::default(),
        lengthened_at: HashSet::new(),
    };
    for (holder, vertex, field) in tracer.waiting() {
        let place = if let Holder::Loop(_) = holder { "for the next round of a loop" } else { "in a gather" };
        tracer.holds.holders.insert(holder, field.clone());
        if !field.ty.borrows && !field.ty.is_reference() {
            let diagnostic = error!(field.span, "`{}` is gathered as a reference, but each event owns it", field.name);
            problems.push(diagnostic.help(format!("gather items of type `{}`", field.ty)));
        } else if let Err(why) = tracer.trace(holder, vertex, &field.name) {
            problems.push(cannot_wait(&field.name, field.span, place, why));
        }
    }
    let Tracer { holds, lengthened_at, .. } = tracer;
    for function in checked.graph.program.functions.iter_mut().filter(|it| it.is_written()) {
        if lengthened_at.contains(&function.declared_name().span) {
            function.signature = lengthened(function).unwrap_or_else(|_| function.signature.clone());
        }
    }
    (!problems.has_errors()).then_some(Checked { holds, ..checked })
}

/// The signature of a splay whose items last as long as what they borrow from.
fn lengthened(function: &Function) -> Fallible<Signature> {
    let signature = Signature::new(&function.inputs, &function.outputs, function.error.as_ref(), false)?;
    Ok(Signature { is_lengthened: true, ..signature })
}

pub fn cannot_wait(field: &str, span: Span, place: &str, why: impl Into<String>) -> Diagnostic {
    error!(span, "`{field}` is borrowed, so it cannot wait {place}").note(why).help("give the field an owned type")
}

impl<'a> Tracer<'a> {
    /// Each borrowed field that waits, with the vertex that puts it into its holder.
    fn waiting(&self) -> Vec<(Holder, VertexId, &'a Field)> {
        let Checked { graph, fields, .. } = self.checked;
        let mut waiting = Vec::new();
        let loops = graph.loops.iter_enumerated().filter(|(_, found)| found.asynchronous.is_none());
        for (id, &resume) in loops.flat_map(|(id, it)| it.resumes.iter().map(move |it| (id, it))) {
            let names = self.needs.arriving(resume).keys().filter(|&name| !self.needs.stays_outside[id].contains(name));
            let kept = names.filter_map(|name| fields.arriving(resume).get(name)).filter(|it| it.field.ty.borrows);
            waiting.extend(kept.map(|it| (Holder::Loop(id), resume, &it.field)));
        }
        for (id, &Gather { collect, .. }) in graph.gathers.iter_enumerated() {
            let items =
                graph[collect].declared.iter().flatten().zip(fields.taken(collect)).filter(|(item, _)| item.ty.borrows);
            let kept = items.filter_map(|(_, name)| fields.arriving(collect).get(name));
            waiting.extend(kept.map(|it| (Holder::Gather(id), collect, &it.field)));
        }
        waiting
    }

    fn trace(&mut self, holder: Holder, vertex: VertexId, name: &Rc<str>) -> Result<(), Obstacle> {
        let graph = &self.checked.graph;
        let mut pending = vec![(vertex, name.clone())];

        while let Some((vertex, name)) = pending.pop() {
            let is_new = self.holds.arriving.entry((vertex, name.clone())).or_default().insert(holder);
            if !is_new || self.starts(holder, vertex) {
                continue;
            }
            let is_taken =
                self.needs.arriving(vertex).get(&name) == Some(&Need::Own) || graph.joins.contains_key(&vertex);
            for (edge, Carried { field, origin, .. }) in self.checked.suppliers(vertex, &name) {
                let source = graph.source(edge);
                // An owned value keeps its address only if no node on the way takes it by value.
                let is_lent = field.ty.borrows || !is_taken && !field.ty.is_scalar();
                match *origin {
                    Origin::Made(maker) if maker == source && field.ty.borrows => {
                        pending.extend(self.lenders(holder, edge, field)?);
                    }
                    Origin::Changed(maker) if maker == source && field.ty.borrows && !field.ty.is_reference() => {
                        pending.extend(self.stored_in(holder, source, &field.name)?);
                    }
                    Origin::Made(maker) | Origin::Changed(maker) if maker == source => {
                        let (lender, maker) = (&field.name, &graph[source].name);
                        return Err(format!("it borrows from `{lender}`, which `{maker}` makes or changes each time"));
                    }
                    _ if is_lent => pending.push((source, field.name.clone())),
                    _ => return Err(format!("it borrows from `{}`, which is passed on by value", field.name)),
                }
            }
        }
        Ok(())
    }

    /// Whether `holder` is set up at `vertex`, so that all that reaches `vertex` outlasts it.
    fn starts(&self, holder: Holder, vertex: VertexId) -> bool {
        let graph = &self.checked.graph;
        match holder {
            Holder::Loop(id) => graph.loops[id].enters.contains(&vertex),
            Holder::Gather(id) => graph.gathers[id].splay == vertex,
        }
    }

    /// The input fields that `result` borrows from. The source of `edge` has made it.
    fn lenders(&mut self, holder: Holder, edge: EdgeId, result: &Field) -> Result<Lenders, Obstacle> {
        let graph = &self.checked.graph;
        let vertex = graph.source(edge);
        let (maker, is_start) = (&graph[vertex].name, self.starts(holder, vertex));
        match graph[vertex].kind {
            Kind::Gathered(id) if !result.ty.is_reference() => {
                return Ok(vec![(graph.gathers[id].collect, result.name.clone())]);
            }
            Kind::Unpack { .. } if result.ty.is_scalar() => return Ok(vec![(vertex, result.name.clone())]),
            _ => {}
        }
        let function = graph.function(vertex).filter(|it| it.is_written() && (is_start || !graph[vertex].is_queued));
        let function = function.ok_or_else(|| format!("`{maker}` has `{}` for only one firing", result.name))?;
        let output = function.outputs.iter().position(|it| it.name == result.name).filter(|_| graph[edge].exit == NEXT);
        if function.splay.is_some() && output.is_some() {
            lengthened(function)
                .map_err(|_| format!("`{}` needs a written lifetime, to say what it borrows from", result.name))?;
            self.lengthened_at.extend(function.signature.per_push.is_some().then_some(function.declared_name().span));
            self.holds.splays.insert(vertex);
        }
        let longer =
            self.lengthened_at.contains(&function.declared_name().span).then(|| lengthened(function).ok()).flatten();
        let signature = longer.as_ref().unwrap_or(&function.signature);
        let Some(ty) = output.map(|index| &signature.outputs[index]).or(signature.error.as_ref()) else {
            return Ok(Vec::new());
        };
        self.lenders_of(holder, vertex, signature, ty)
    }

    /// The input fields that `vertex` can store in its input `name`, which it changes. That is one of them.
    fn stored_in(&self, holder: Holder, vertex: VertexId, name: &Rc<str>) -> Result<Lenders, Obstacle> {
        let Checked { graph, fields, .. } = self.checked;
        let signature = graph.function(vertex).filter(|_| !graph[vertex].is_queued).map(|it| &it.signature);
        let index = fields.taken(vertex).iter().position(|it| it == name);
        match signature.zip(index).map(|(signature, index)| (signature, &signature.fields[index])) {
            Some((signature, syn::Type::Reference(it))) => {
                Ok([self.lenders_of(holder, vertex, signature, &it.elem)?, vec![(vertex, name.clone())]].concat())
            }
            _ => Err(format!("`{}` has `{name}` for only one firing", graph[vertex].name)),
        }
    }

    /// The input fields of `vertex` that share a lifetime with `ty`, which is part of its `signature`.
    fn lenders_of(
        &self,
        holder: Holder,
        vertex: VertexId,
        signature: &Signature,
        ty: &syn::Type,
    ) -> Result<Lenders, Obstacle> {
        let (Checked { graph, fields, .. }, is_start) = (self.checked, self.starts(holder, vertex));
        if signature.borrows_state(ty) && graph.function(vertex).is_some_and(Function::has_state) && !is_start {
            return Err(format!(
                "it borrows from the state of `{}`, which fires again in the meantime",
                graph[vertex].name
            ));
        }
        let mut lenders = Vec::new();
        for (index, name) in fields.taken(vertex).iter().enumerate() {
            let Some(Carried { field: Field { ty: given, .. }, origin, .. }) = fields.arriving(vertex).get(name) else {
                continue;
            };
            match (signature.lending(index, ty), *origin) {
                (Lending::Itself, _) if given.borrows && !given.is_reference() && !is_start => {
                    return Err(format!("it borrows from `{name}` itself, which is passed on by value"));
                }
                (Lending::Contents, _) if !given.borrows => {}
                (Lending::Contents, Origin::Made(maker)) => {
                    let lender =
                        if let Kind::Gathered(id) = graph[maker].kind { graph.gathers[id].collect } else { vertex };
                    lenders.push((lender, name.clone()));
                }
                (Lending::Nothing, _) => {}
                _ => lenders.push((vertex, name.clone())),
            }
        }
        Ok(lenders)
    }
}
