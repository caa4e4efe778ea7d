//! The queues of `stream` inputs and of joins, and what each edge puts into them.

use std::ops::Range;

use super::{Fields, Inlet, mismatch};
use crate::ir::{Feed, Field, Function, Graph, Shape, Stream, Ty, known_lengths};
use crate::prelude::*;
use crate::types::ty::Lengths;

#[derive(Default)]
pub struct Queues {
    pub all: IndexVec<QueueId, Queue>,
    of_vertex: HashMap<VertexId, Range<usize>>,
}

pub struct Queue {
    pub vertex: VertexId,
    pub inlet: usize,
    /// The input that it feeds, and the type of its elements. `None` if it only counts an inlet's arrivals.
    pub holds: Option<(Field, Ty)>,
    pub stream: Stream,
    /// The elements that each edge of the inlet puts into the queue.
    pub supplies: Vec<Supply>,
    /// The plain fields that ride along with it, with the types that they wait in.
    pub stamps: Vec<Field>,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub struct Supply {
    pub edge: EdgeId,
    /// How many arrays are around the elements.
    pub depth: usize,
    /// The elements of one event or, if it comes as a V array, of each item.
    pub count: u64,
    pub is_per_item: bool,
}

impl Queues {
    pub fn new(graph: &Graph, fields: &Fields, problems: &mut Problems) -> Self {
        let mut queues = Self::default();
        for vertex in graph.vertices().filter(|&vertex| graph[vertex].is_queued) {
            let first = queues.all.len();
            for (number, inlet) in fields.inlets(vertex).iter().enumerate() {
                let builder = Builder { graph, fields, vertex, number, inlet };
                queues.all.extend(builder.queues(problems));
            }
            queues.of_vertex.insert(vertex, first..queues.all.len());
        }
        queues
    }

    pub fn of(&self, vertex: VertexId) -> impl Iterator<Item = QueueId> + Clone + use<> {
        self.of_vertex.get(&vertex).cloned().unwrap_or_default().map(QueueId::new)
    }

    /// The queues that an event on `edge` goes into.
    pub fn supplied_by(&self, graph: &Graph, edge: EdgeId) -> impl Iterator<Item = (QueueId, Supply)> {
        self.of(graph.target(edge))
            .filter_map(move |id| Some((id, *self[id].supplies.iter().find(|supply| supply.edge == edge)?)))
    }
}

index_as!(Queues, all: QueueId => Queue);

impl Queue {
    /// The name of its input.
    pub fn field(&self) -> &str {
        self.holds.as_ref().map_or("()", |(input, _)| &input.name)
    }

    /// Whether the node reads its elements in place, rather than having them moved out.
    pub fn is_window(&self) -> bool {
        let Stream { lengths, window, step, .. } = &self.stream;
        self.holds.as_ref().is_some_and(|(input, element)| {
            !lengths.is_empty() && (input.ty.is_reference() || element.is_copy || step < window)
        })
    }

    /// Whether two windows can start in one event, so that its stamps have to be cloned.
    pub fn shares_stamps(&self) -> bool {
        let count = self.supplies[0].count;
        let is_regular = self.supplies.iter().all(|supply| supply.count == count && !supply.is_per_item);
        !(is_regular && self.stream.step.is_multiple_of(count) && self.stream.delay == 0)
    }
}

/// The elements that `given` brings to `input`, the arrays around them, and whether those are the items of a V array.
pub fn element<'f>(given: &'f Field, input: &Field, stream: Option<&Stream>) -> Option<(&'f Ty, Lengths, bool)> {
    let Some(stream) = stream else { return given.ty.feeds(&input.ty).then(|| (&given.ty, Vec::new(), false)) };
    let fitting = |ty: &'f Ty, is_per_item| {
        let (element, lengths) = ty.flattened();
        let takes_one = stream.lengths.is_empty();
        let fits = if takes_one { element.feeds(&input.ty) } else { element.fits(input.ty.referent().flattened().0) };
        fits.then_some((element, lengths, is_per_item))
    };
    fitting(&given.ty, false)
        .or_else(|| if let Shape::VArray(item, _) = &given.ty.shape { fitting(item, true) } else { None })
}

#[derive(Clone, Copy)]
struct Builder<'a> {
    graph: &'a Graph,
    fields: &'a Fields,
    vertex: VertexId,
    number: usize,
    inlet: &'a Inlet,
}

impl Builder<'_> {
    fn queues(self, problems: &mut Problems) -> Vec<Queue> {
        let inputs = self.graph.function(self.vertex).into_iter().flat_map(Function::feeds);
        let (mut streams, mut plain) = (Vec::new(), Vec::new());
        for (input, feed) in inputs.filter(|(input, _)| self.inlet.provides.contains(&input.name)) {
            let (list, stream) =
                if let Feed::Stream(stream) = feed { (&mut streams, Some(stream)) } else { (&mut plain, None) };
            let queue = self.queue(input, stream, problems);
            list.extend(problems.ok(queue));
        }
        if let Some(first) = streams.first_mut() {
            first.stamps =
                plain.into_iter().filter_map(|queue| queue.holds).map(|(input, ty)| Field { ty, ..input }).collect();
            for stamp in first.stamps.iter().filter(|_| first.stream.delay > 0) {
                let help = "derive `Default`, since no event supplied the delayed elements";
                problems.ok(self.check_default(&stamp.ty, stamp.span, help));
            }
            return streams;
        }
        if plain.is_empty() {
            let supplies = self.inlet.edges.iter().map(|&edge| Supply { edge, depth: 0, count: 1, is_per_item: false });
            plain.push(self.with(None, None, supplies.collect()));
        }
        plain
    }

    fn with(self, holds: Option<(Field, Ty)>, stream: Option<&Stream>, supplies: Vec<Supply>) -> Queue {
        let stream =
            stream.cloned().unwrap_or(Stream { lengths: Vec::new(), window: 1, step: 1, delay: 0, initial: None });
        let span = holds.as_ref().map_or(self.graph[self.inlet.edges[0]].span, |(input, _)| input.span);
        Queue { vertex: self.vertex, inlet: self.number, holds, stream, supplies, stamps: Vec::new(), span }
    }

    fn queue(self, input: &Field, stream: Option<&Stream>, problems: &Problems) -> Fallible<Queue> {
        let (graph, name) = (self.graph, &input.name);
        let taker = &graph[self.vertex].name;
        let (mut held, mut supplies): (Option<&Ty>, _) = (None, Vec::new());
        for &edge in &self.inlet.edges {
            let event = self.fields.on(graph, edge);
            let follows = |it: Diagnostic| {
                it.label(graph[edge].span, format!("`{taker}` follows {} here", mismatch::giver(graph, edge)))
            };
            let Some(given) = event.get(name).map(|carried| &carried.field) else {
                let diagnostic = follows(mismatch::missing(&taker.text, input, event, problems));
                return Err(mismatch::suggest_join(diagnostic, graph, self.fields, self.vertex, name));
            };
            if given.ty.borrows {
                return Err(error!(given.span, "`{name}` is borrowed, so it cannot wait in a queue")
                    .label(input.span, format!("it waits here until `{taker}` has all its operands"))
                    .help("give the field an owned type"));
            }
            let fitting =
                element(given, input, stream).filter(|(element, ..)| held.is_none_or(|held| held.is_same(element)));
            let Some((element, lengths, is_per_item)) = fitting else {
                let diagnostic = mismatch::wrong_type(&taker.text, input, given);
                return Err(follows(diagnostic).note("a stream regroups arrays, but not aliases, structs or `Vec`s"));
            };
            let lengths = known_lengths(given, lengths)?;
            let count = lengths.iter().fold(1, |count: u64, &length| count.saturating_mul(length));
            if count == 0 {
                bail!(given.span, "`{name}` has no elements, so `{taker}` would never fire");
            }
            if count > limits::QUEUE_ELEMENTS {
                return Err(too_large(name, given.span));
            }
            held = Some(element);
            supplies.push(Supply { edge, depth: lengths.len(), count, is_per_item });
        }
        if let Some((stream, element)) = stream.zip(held).filter(|(stream, _)| stream.delay > 0) {
            match &stream.initial {
                Some(initial) => check_literal(&initial.syntax, element, initial.span)?,
                None => {
                    self.check_default(element, input.span, "derive `Default`, or give the value: `delay 1 = ...`")?;
                }
            }
        }
        Ok(self.with(held.map(|element| (input.clone(), element.clone())), stream, supplies))
    }

    fn check_default(self, ty: &Ty, span: Span, help: &str) -> Fallible<()> {
        match self.graph.program.record(ty).filter(|record| !record.derives("Default")) {
            Some(record) => Err(error!(span, "a delay starts with the default of `{ty}`, which has none")
                .at(record.name.span)
                .help(help)),
            None => Ok(()),
        }
    }
}

pub fn too_large(field: &str, span: Span) -> Diagnostic {
    error!(span, "the queue of `{field}` is larger than the limit of {} elements", limits::QUEUE_ELEMENTS)
}

fn check_literal(value: &syn::Expr, element: &Ty, span: Span) -> Fallible<()> {
    let is_float = element.is_float();
    let is_primitive = element.is_primitive();
    let is_wrong = match value {
        syn::Expr::Unary(negated) => return check_literal(&negated.expr, element, span),
        syn::Expr::Array(_) | syn::Expr::Repeat(_) => is_primitive,
        syn::Expr::Lit(literal) => match &literal.lit {
            syn::Lit::Int(number) => is_float && number.suffix().is_empty(),
            syn::Lit::Float(_) => is_primitive && !is_float,
            syn::Lit::Str(_) => !element.is_reference() && (is_primitive || element.uses_heap()),
            _ => false,
        },
        _ => false,
    };
    if is_wrong {
        Err(error!("each element of this queue is one `{element}`").label(span, "this is not"))
    } else {
        Ok(())
    }
}
