//! The names of one plan's routines and variables.

use syn::ext::IdentExt;

use crate::ir::{EntryKind, Graph};
use crate::plan::{Plan, Role, Routine, Slots};
use crate::prelude::*;
use crate::rust::{Namer, camel_case, local_name};

pub struct Names {
    pub routines: IndexVec<RoutineId, Ident>,
    pub variables: IndexVec<VariableId, Ident>,
    /// The variant of an enum for each `Resume` vertex and each door, and for each crossing.
    pub variants: HashMap<VertexId, Ident>,
    pub crossings: IndexVec<CrossingId, Ident>,
}

impl Names {
    pub fn new(graph: &Graph, slots: &Slots, plan: &Plan) -> Self {
        let (mut methods, mut variants) = (Namer::default(), Namer::default());
        let routines = plan.routines.iter().map(|Routine { vertex, role, .. }| {
            let stem = slots.stem(*vertex);
            methods.fresh(&match role {
                Role::Fires => format!("fire_{stem}"),
                Role::Continues => format!("go_on_to_{stem}"),
                Role::Wakes(_) => format!("wake_{stem}"),
                Role::Round(id, _) => format!("round_{}", id + 1),
                Role::Leaves(_) => format!("leave_path_for_{stem}"),
                Role::Resumes(_) => format!("resume_at_{stem}"),
                Role::Receives(_) => format!("receive_at_{stem}"),
            })
        });
        let mut variant =
            |start: &str, vertex: VertexId| variants.fresh(&format!("{start}{}", camel_case(&graph[vertex].name.text)));
        let named = graph.loops.iter().flat_map(|found| found.resumes.clone()).chain(graph.entries_of(EntryKind::Door));
        let variants = named.map(|vertex| (vertex, variant("At", vertex))).collect();
        let crossings = plan.crossings.iter().map(|it| variant("To", plan.routines[it.routine].vertex)).collect();
        Self { routines: routines.collect(), variables: variables(graph, slots, plan), variants, crossings }
    }
}

/// A variable shadows its namesake, as people write it, unless that is still used later.
fn variables(graph: &Graph, slots: &Slots, plan: &Plan) -> IndexVec<VariableId, Ident> {
    let parameters = slots
        .rows
        .iter()
        .filter(|(id, _)| id.is_local(graph) || plan.lent.contains(id) || id.is_param(graph) || id.is_held(graph));
    let parameters: HashSet<String> = parameters.map(|(_, slot)| slot.name.unraw().to_string()).collect();
    let mut busy_until: HashMap<(RoutineId, String), usize> = HashMap::new();
    let names = plan.variables.iter().map(|variable| {
        let base = local_name(&variable.field, "field");
        let mut candidates = (1..).map(|number| if number == 1 { base.clone() } else { format!("{base}_{number}") });
        let is_free = |name: &String| {
            let is_idle = busy_until.get(&(variable.routine, name.clone())).is_none_or(|&until| until < variable.born);
            is_idle && !parameters.contains(name) && !graph.program.words.is_reserved(name)
        };
        let name = candidates.find(is_free).unwrap_or_default();
        busy_until.insert((variable.routine, name.clone()), variable.last_used);
        identifier(&name)
    });
    names.collect()
}

/// One of several of dfc's own locals that have the same job.
pub fn numbered_local(what: &str, index: usize) -> TokenStream {
    let name = if index == 0 { identifier(what) } else { format_ident!("{what}_{}", index + 1) };
    quote!(@#name)
}

/// The lifetime of what lasts as long as a batch.
pub const BATCH: &str = "batch";
