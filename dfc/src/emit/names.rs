//! Every private name in generated code. None is a name that the flow itself uses.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;

use crate::analysis::Checked;
use crate::ir::{Field, FunctionId, Kind, VertexId};
use crate::plan::{Crossing, Plan, Role, Store, VariableId};
use crate::resolve::names;
use crate::rust;
use crate::syntax::ast::EntryKind;

/// Locals that generated code binds besides fields.
const OWN_LOCALS: [&str; 14] = [
    "copies", "cut_off", "delivery", "rounds", "element", "failure", "fired", "held", "items", "lead", "meter",
    "nodes", "out", "outcome",
];

/// Locals of the built-in functions, which routines are free to use.
const BUILTIN_LOCALS: [&str; 6] = ["claims", "closes", "keys", "queue", "table", "values"];

pub struct Names {
    /// The type parameter for the user's `impl Nodes`.
    pub app: Ident,
    pub events: Ident,
    pub lent: Ident,
    pub memory: Ident,
    pub windows: Ident,
    pub tables: Ident,
    /// For each function that takes guards, the type whose functions do that.
    pub guarded: BTreeMap<FunctionId, Ident>,
    /// For each shuffled node, the type whose functions partition and store its events.
    pub shuffles: BTreeMap<VertexId, Ident>,
    /// For each keyed join, the enum of its operands.
    pub operands: Vec<Ident>,
    /// For each loop, the enum of what it puts aside.
    pub work: Vec<Ident>,
    /// For each `Resume` vertex and each door, its variant.
    pub variants: HashMap<VertexId, Ident>,
    /// For each crossing, its variant.
    pub crossings: Vec<Ident>,
    pub routines: Vec<Ident>,
    pub variables: Vec<Ident>,
    /// A store as a parameter, and as a field of the structs that hold it during a run.
    pub stores: BTreeMap<Store, Ident>,
    /// What the names of a vertex's counters and buffers begin with.
    stems: Vec<String>,
    own: HashMap<&'static str, Ident>,
    taken_by_flow: HashSet<String>,
    locals: HashSet<String>,
    builtin_locals: HashSet<String>,
    imported: Rc<RefCell<BTreeSet<&'static str>>>,
}

impl Names {
    /// Plans that are given the same `sequential` one agree on the names of types, states and queues.
    pub fn new(checked: &Checked, plan: &Plan, sequential: &Plan) -> Self {
        let graph = &checked.graph;
        let scope = &graph.program.scope;
        let mut taken_by_flow: HashSet<String> = scope.defined.keys().chain(scope.mentioned.keys()).cloned().collect();
        taken_by_flow.extend(names::types(&graph.program).map(|(name, _)| name));
        let mut types = Namer::avoiding(taken_by_flow.iter().cloned());
        let mut type_name = |name: &str| rust::identifier(&types.fresh(name, ""));

        let mut stem_namer = Namer::default();
        let stem = |vertex: VertexId| stem_namer.fresh(&local(&graph[vertex].name.text, "node"), "_");
        let stems: Vec<String> = graph.net.node_indices().map(stem).collect();
        let routines = plan.routines.iter().map(|routine| {
            let stem = &stems[routine.vertex.index()];
            rust::identifier(&match routine.role {
                Role::Fires => format!("fire_{stem}"),
                Role::Continues => format!("go_on_to_{stem}"),
                Role::Wakes(_) => format!("wake_{stem}"),
                Role::Round(id, _) => format!("round_{}", id + 1),
                Role::Receives(id) => format!("receive_{}_at_{stem}", id + 1),
            })
        });

        let views = graph.program.functions.iter().flat_map(|function| &function.guards).map(|it| &*it.view.name);
        let fields: HashSet<&str> = sequential.variables.iter().map(|variable| &*variable.field).chain(views).collect();
        let is_item = |name: &&String| scope.defined.contains_key(*name) || !fields.contains(name.as_str());
        let mut local_namer = Namer::avoiding(taken_by_flow.iter().filter(is_item).cloned());
        let fresh = |namer: &mut Namer, name| (name, rust::identifier(&namer.fresh(name, "_")));
        let mut own: HashMap<_, _> = OWN_LOCALS.map(|name| fresh(&mut local_namer, name)).into();
        let mut reserved = local_namer.taken.clone();
        own.extend(BUILTIN_LOCALS.map(|name| fresh(&mut local_namer, name)));
        let stores = stores(checked, plan, &stems, &reserved);
        reserved.extend(
            stores
                .iter()
                .filter(|(store, _)| store.is_local() || plan.lent.contains(store))
                .map(|(_, name)| name.clone()),
        );
        let variables = variables(plan, &reserved);
        let mut variant_namer = Namer::default();
        let variant = |resume: VertexId| {
            (resume, rust::identifier(&variant_namer.fresh(&format!("At{}", camel_case(&graph[resume].name.text)), "")))
        };

        let mut crossing_namer = Namer::default();
        let crossing = |crossing: &Crossing| {
            let name = camel_case(&graph[plan.routines[crossing.routine].vertex].name.text);
            rust::identifier(&crossing_namer.fresh(&format!("To{name}"), ""))
        };

        Self {
            app: type_name(if scope.is_free("N") { "N" } else { "App" }),
            events: type_name("Events"),
            lent: type_name("Lent"),
            memory: type_name("Memory"),
            windows: type_name("Windows"),
            tables: type_name("Tables"),
            operands: (graph.program.matchers.iter())
                .map(|matcher| {
                    type_name(&format!("{}Operand", camel_case(&graph.program.states[matcher.state].name.text)))
                })
                .collect(),
            guarded: (graph
                .live()
                .iter()
                .filter_map(|&vertex| if let Kind::Node(id) = graph[vertex].kind { Some(id) } else { None }))
            .filter(|&id| !graph.program.functions[id].guards.is_empty())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .map(|id| (id, type_name(&format!("{}Guards", camel_case(&graph.program.functions[id].name.text)))))
            .collect(),
            shuffles: (graph.live().iter().filter(|&&vertex| graph.shuffle(vertex).is_some()))
                .map(|&vertex| (vertex, type_name(&format!("{}Shuffle", camel_case(&graph[vertex].name.text)))))
                .collect(),
            builtin_locals: local_namer.taken,
            work: graph
                .loops
                .iter()
                .map(|found| type_name(&format!("{}Work", camel_case(&stems[found.members[0].index()]))))
                .collect(),
            variants: graph
                .loops
                .iter()
                .flat_map(|found| found.resumes.clone())
                .chain(graph.entries_of(EntryKind::Door))
                .map(variant)
                .collect(),
            crossings: plan.crossings.iter().map(crossing).collect(),
            routines: routines.collect(),
            locals: variables.iter().map(Ident::to_string).chain(reserved).collect(),
            variables,
            stores: stores.into_iter().map(|(store, name)| (store, rust::identifier(&name))).collect(),
            stems,
            own,
            taken_by_flow,
            imported: Rc::default(),
        }
    }

    /// Makes `other` import what these names use.
    pub fn importing_with(self, other: &Self) -> Self {
        Self { imported: other.imported.clone(), ..self }
    }

    /// `name`, changed if the flow has its own use for it.
    pub fn free_type(&self, mut name: String) -> Ident {
        while self.taken_by_flow.contains(&name) {
            name.push('_');
        }
        rust::identifier(&name)
    }

    /// A field of the flow's memory, or a label, that belongs to `vertex`.
    pub fn of(&self, vertex: VertexId, what: &str) -> Ident {
        rust::identifier(&format!("{}_{what}", self.stems[vertex.index()]))
    }

    /// The parameters of a door's method.
    pub fn door_parameters(fields: &[&Field]) -> Vec<Ident> {
        let mut namer = Namer::avoiding(["events", "lent"].map(String::from).into_iter());
        fields.iter().map(|field| rust::identifier(&namer.fresh(&local(&field.name, "field"), "_"))).collect()
    }

    /// Locals of a built-in function. The same start of a list gives the same names.
    pub fn locals<'n>(&self, wanted: impl Iterator<Item = &'n str>) -> Vec<Ident> {
        let mut namer = Namer::avoiding(self.builtin_locals.iter().cloned());
        wanted.map(|name| rust::identifier(&namer.fresh(&local(name, "field"), "_"))).collect()
    }

    /// One of [`OWN_LOCALS`] or [`BUILTIN_LOCALS`].
    pub fn own(&self, local: &str) -> Ident {
        self.own[local].clone()
    }

    /// A library item, by its last name unless the flow has its own use for that name.
    pub fn item(&self, path: &'static str) -> TokenStream {
        let name = path.rsplit("::").next().unwrap_or(path);
        if self.taken_by_flow.contains(name) {
            return absolute(path);
        }
        self.imported.borrow_mut().insert(path);
        rust::identifier(name).into_token_stream()
    }

    /// The imports for [`Self::item`]. They win over anything that the enclosing module shadows.
    pub fn imports(&self) -> TokenStream {
        let imported = self.imported.borrow();
        let mut by_module: BTreeMap<&str, Vec<Ident>> = BTreeMap::new();
        for (module, name) in imported.iter().filter_map(|path| path.rsplit_once("::")) {
            by_module.entry(module).or_default().push(rust::identifier(name));
        }
        let lines = by_module.into_iter().map(|(module, names)| {
            let module = absolute(module);
            quote!(use #module::{#(#names),*};)
        });
        lines.collect()
    }

    /// A local beside the variables of a routine. No two calls with different arguments give the same.
    pub fn numbered(&self, what: &str, number: usize) -> Ident {
        let mut name = if number == 1 { what.to_owned() } else { format!("{what}_{number}") };
        while self.locals.contains(&name) || self.taken_by_flow.contains(&name) {
            name.push('_');
        }
        rust::identifier(&name)
    }

    /// The array that holds a variable for each event of a block.
    pub fn lanes(&self, variable: VariableId) -> Ident {
        self.numbered(&format!("{}_lanes", self.variables[variable].unraw()), variable + 1)
    }
}

pub const OPTION: &str = "core::option::Option";
pub const SOME: &str = "core::option::Option::Some";
pub const NONE: &str = "core::option::Option::None";
pub const RESULT: &str = "core::result::Result";
pub const OK: &str = "core::result::Result::Ok";
pub const ERR: &str = "core::result::Result::Err";

pub fn absolute(path: &str) -> TokenStream {
    let segments = path.split("::").map(rust::identifier);
    quote!(#(::#segments)*)
}

fn stores(checked: &Checked, plan: &Plan, stems: &[String], reserved: &HashSet<String>) -> BTreeMap<Store, String> {
    let graph = &checked.graph;
    let mut store_namer = Namer::avoiding(
        reserved
            .iter()
            .cloned()
            .chain(["nodes", "stop", "progress", "memory", "state", "locks", "out", "meter"].map(String::from)),
    );
    let states =
        graph.program.states.iter().enumerate().map(|(id, state)| (Store::State(id), local(&state.name.text, "state")));
    let stem = |vertex: VertexId| &stems[vertex.index()];
    let queues = (checked.queues.all.iter().enumerate()).map(|(id, queue)| {
        (Store::Queue(id), format!("{}_{}_queue", stem(queue.vertex), local(queue.field(), "token")))
    });
    let slots = plan.slots.keys().filter_map(|&slot| {
        if let Store::Slot(join, _) = slot { Some((slot, format!("{}_slot", stem(join)))) } else { None }
    });
    let work =
        graph.loops.iter().enumerate().map(|(id, found)| (Store::Work(id), format!("{}_work", stem(found.members[0]))));
    states.chain(queues).chain(slots).chain(work).map(|(store, name)| (store, store_namer.fresh(&name, "_"))).collect()
}

/// A variable shadows its namesake, as people write it, unless that is still used later.
fn variables(plan: &Plan, reserved: &HashSet<String>) -> Vec<Ident> {
    let mut busy_until: HashMap<(usize, String), usize> = HashMap::new();
    let names = plan.variables.iter().map(|variable| {
        let base = local(&variable.field, "field");
        let mut candidates = (1..).map(|number| if number == 1 { base.clone() } else { format!("{base}_{number}") });
        let is_free = |name: &String| {
            !reserved.contains(name)
                && busy_until.get(&(variable.routine, name.clone())).is_none_or(|&until| until < variable.born)
        };
        let name = candidates.find(is_free).unwrap_or_default();
        let identifier = rust::identifier(&name);
        busy_until.insert((variable.routine, name), variable.last_used);
        identifier
    });
    names.collect()
}

/// `name` as a local. None begins with `_`, which would mark it unused.
fn local(name: &str, otherwise: &str) -> String {
    let name = rust::snake_case(name);
    let name = name.trim_start_matches('_');
    if rust::is_usable(name) { name } else { otherwise }.to_owned()
}

/// Only ever part of a name, so it may be empty.
fn camel_case(name: &str) -> String {
    Some(heck::AsUpperCamelCase(name).to_string()).filter(|name| rust::is_usable(name)).unwrap_or_default()
}

#[derive(Default)]
struct Namer {
    taken: HashSet<String>,
    /// The last number tried for each name, so that many requests for one name stay cheap.
    numbers: HashMap<String, usize>,
}

impl Namer {
    fn avoiding(taken: impl Iterator<Item = String>) -> Self {
        Self { taken: taken.collect(), numbers: HashMap::new() }
    }

    fn fresh(&mut self, wanted: &str, separator: &str) -> String {
        let mut name = wanted.to_owned();
        while !self.taken.insert(name.clone()) {
            let number = self.numbers.entry(wanted.to_owned()).or_insert(1);
            *number += 1;
            name = format!("{wanted}{separator}{number}");
        }
        name
    }
}
