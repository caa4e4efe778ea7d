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
    /// The node's other inputs from the same events, and its indexes.
    pub stamps: Vec<Stamp>,
    pub span: Span,
}

/// An input that says something about the window of a stream.
pub struct Stamp {
    /// The input, with the type in which a value waits.
    pub field: Field,
    pub kind: StampKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StampKind {
    /// The value of the event that supplied the window's first element.
    First,
    /// The values of all the events that the firing consumes.
    Tags,
    Index,
}

#[derive(Clone, Copy)]
pub struct Supply {
    pub edge: EdgeId,
    /// How many arrays are around the elements.
    pub depth: usize,
    /// The elements of one event or, if their number varies, of each item.
    pub count: u64,
    pub is_per_item: bool,
    /// Whether the elements are copied out of a slice, a `Vec` or a reference, which stays as it is.
    pub is_copied_out: bool,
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
            queues.all[QueueId::new(first)..].iter().for_each(|queue| check_room_for_tags(graph, queue, problems));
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
            step > window || !lengths.is_empty() && (input.ty.is_reference() || element.is_copy || step < window)
        })
    }

    /// The stamps whose values come from events, each with its number.
    pub fn supplied_stamps(&self) -> impl Iterator<Item = (usize, &Stamp)> {
        self.stamps.iter().enumerate().filter(|(_, stamp)| stamp.kind != StampKind::Index)
    }

    /// The most events that one firing can gather tags from.
    pub fn most_tags(&self) -> u64 {
        self.stream.step.div_ceil(self.supplies.iter().map(|supply| supply.count).min().unwrap_or(1))
    }

    /// Whether each element fires the node at once, so that the queue is empty between two events.
    pub fn is_transparent(&self) -> bool {
        let Stream { window, step, delay, .. } = self.stream;
        (window, step, delay) == (1, 1, 0) && self.stamps.is_empty()
    }

    /// Whether two windows can start in one event, so that its stamps have to be cloned.
    pub fn shares_stamps(&self) -> bool {
        let count = self.supplies[0].count;
        let is_regular = self.supplies.iter().all(|supply| supply.count == count && !supply.is_per_item);
        !(is_regular && self.stream.step.is_multiple_of(count) && self.stream.delay == 0)
    }
}

/// What a field brings to a queue.
pub struct Elements<'f> {
    pub ty: &'f Ty,
    /// The arrays around them.
    lengths: Lengths,
    /// Whether those are the items of a V array, a slice or a `Vec`.
    is_per_item: bool,
    is_copied_out: bool,
}

/// The elements that `given` brings to `input`.
pub fn element<'f>(given: &'f Field, input: &Field, stream: Option<&Stream>) -> Option<Elements<'f>> {
    let Some(stream) = stream else {
        let whole = Elements { ty: &given.ty, lengths: Vec::new(), is_per_item: false, is_copied_out: false };
        return given.ty.feeds(&input.ty).then_some(whole);
    };
    let fitting = |ty: &'f Ty, is_per_item, is_copied_out: bool| {
        let (ty, lengths) = ty.flattened();
        let takes_one = stream.lengths.is_empty();
        let fits = if takes_one { ty.feeds(&input.ty) } else { ty.fits(input.ty.referent().flattened().0) };
        (fits && (ty.is_copy || !is_copied_out)).then_some(Elements { ty, lengths, is_per_item, is_copied_out })
    };
    fitting(&given.ty, false, false).or_else(|| {
        match (&given.ty.shape, given.ty.contents().map(|it| (it, &it.shape))) {
            (Shape::VArray(item, _), _) => fitting(item, true, false),
            (_, Some((_, Shape::Slice(item)))) => fitting(item, true, true),
            (_, Some((array, Shape::Array(..)))) => fitting(array, false, true),
            _ => None,
        }
    })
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
        let inputs = || self.graph.function(self.vertex).into_iter().flat_map(Function::feeds);
        let (mut streams, mut plain, mut stamps) = (Vec::new(), Vec::new(), Vec::new());
        for (input, feed) in inputs().filter(|(input, _)| self.inlet.provides.contains(&input.name)) {
            match feed {
                Feed::Stream(stream) => streams.extend(problems.ok(self.queue(input, Some(stream), problems))),
                Feed::Tags(item) => {
                    let field = Field { ty: item.clone(), ..input.clone() };
                    match problems.ok(self.queue(&field, None, problems)).and_then(|queue| queue.holds) {
                        Some((_, given)) if !given.is_same(item) => problems.push(wrong_tag(input, &given)),
                        holds => stamps.extend(holds.map(|_| Stamp { field, kind: StampKind::Tags })),
                    }
                }
                _ => plain.extend(problems.ok(self.queue(input, None, problems))),
            }
        }
        if let Some(first) = streams.first_mut() {
            for (input, ty) in plain.into_iter().filter_map(|queue| queue.holds) {
                if first.stream.delay > 0 {
                    let help = "derive `Default`, since no event supplied the delayed elements";
                    problems.ok(self.check_default(&ty, input.span, help));
                }
                stamps.push(Stamp { field: Field { ty, ..input }, kind: StampKind::First });
            }
            let mut all_streams = inputs().filter(|(_, feed)| matches!(feed, Feed::Stream(_)));
            let is_first = all_streams.next().is_some_and(|(input, _)| *input.name == *first.field());
            let indexes = inputs().filter(|(_, feed)| is_first && matches!(feed, Feed::Index));
            stamps.extend(indexes.map(|(input, _)| Stamp { field: input.clone(), kind: StampKind::Index }));
            first.stamps = stamps;
            return streams;
        }
        for Stamp { field, .. } in stamps {
            let diagnostic =
                error!(field.span, "no stream arrives with `{}`, so there is nothing to gather it over", field.name);
            problems.push(diagnostic.help("take a field of the same events as a `stream`"));
        }
        if plain.is_empty() {
            let supplies = self.inlet.edges.iter().map(|&edge| Supply {
                edge,
                depth: 0,
                count: 1,
                is_per_item: false,
                is_copied_out: false,
            });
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
            let fitting = element(given, input, stream).filter(|it| held.is_none_or(|held| held.is_same(it.ty)));
            let is_chunk = stream.is_some() && given.ty.contents().and_then(Ty::item).is_some();
            if fitting.as_ref().map_or(given.ty.borrows && !is_chunk, |it| it.ty.borrows) {
                return Err(error!(given.span, "`{name}` is borrowed, so it cannot wait in a queue")
                    .label(input.span, format!("it waits here until `{taker}` has all its operands"))
                    .help("give the field an owned type"));
            }
            let Some(Elements { ty: element, lengths, is_per_item, is_copied_out }) = fitting else {
                let diagnostic = follows(mismatch::wrong_type(&taker.text, input, given));
                let note = "a stream takes arrays apart, and slices and `Vec`s whose items are known to be `Copy`";
                return Err(if stream.is_some() { diagnostic.note(note) } else { diagnostic });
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
            supplies.push(Supply { edge, depth: lengths.len(), count, is_per_item, is_copied_out });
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

fn wrong_tag(input: &Field, given: &Ty) -> Diagnostic {
    error!(input.span, "`{}` cannot hold the tags, each of which is a `{given}`", input.describe())
}

fn check_room_for_tags(graph: &Graph, queue: &Queue, problems: &mut Problems) {
    let is_gathered =
        |input: &&Field| queue.stamps.iter().any(|it| it.kind == StampKind::Tags && it.field.name == input.name);
    for input in graph.inputs(queue.vertex).filter(is_gathered) {
        if matches!(input.ty.referent().shape, Shape::VArray(_, size) if size.is_none_or(|size| size < queue.most_tags()))
        {
            problems.push(error!(input.span, "`{}` needs room for {} tags", input.name, queue.most_tags()));
        }
    }
}
