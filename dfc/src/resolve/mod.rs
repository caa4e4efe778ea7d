//! [`Expanded`] to [`Program`]: what each name and type means, and the signature of each node.

mod aggregates;
mod conditions;
mod declarations;
mod externals;
mod feeds;
mod guards;
mod inference;
mod keys;
pub mod names;
mod nodes;
mod roles;
mod shuffles;

pub use aggregates::{Aggregate, Part, PartKind};
pub use feeds::known_lengths;
pub use guards::{Guard, GuardId, GuardUse, Taking};
pub use keys::{KeyPart, KeyedJoin};
pub use names::nodes_trait;
pub use shuffles::{Bound, Partitioner, Shuffle};

use std::collections::{BTreeMap, HashMap, HashSet};

use quote::ToTokens;

use crate::diagnostic::Problems;
use crate::ir::{Conditions, Program, StateId};
use crate::syntax::Expanded;
use crate::syntax::ast;
use crate::types::{Item, Scope, Ty, constants};

/// Also gives the names about which nothing more should be said, because their statement has an error.
pub fn resolve(
    Expanded { mut file, parts, shares }: Expanded,
    defines: &BTreeMap<String, u64>,
    problems: &mut Problems,
) -> (Program, HashSet<String>) {
    aggregates::name_final_exits(&mut file);
    let mut scope = Scope { lost_items: std::mem::take(&mut file.lost_items), ..Scope::default() };
    for import in &file.imports {
        scope.import(import, problems);
    }
    constants::declare(&file.constants, defines, &mut scope, problems);
    for record in &file.records {
        scope.define(&record.name, Item::Record, problems);
        if record.derives.iter().any(|path| path.is_ident("Copy")) {
            scope.copy_records.insert(record.name.to_string());
        }
    }
    for wiring in &file.wiring {
        if let ast::Wiring::Rule(_, Some(tests), _) = wiring {
            for test in tests.value.iter().flatten() {
                scope.mention(test.syntax.to_token_stream(), test.span);
            }
        }
    }

    let program = Program {
        scope,
        records: Vec::new(),
        states: Vec::new(),
        functions: Vec::new(),
        aggregates: Vec::new(),
        matchers: Vec::new(),
        shuffles: BTreeMap::new(),
        conditions: Conditions::default(),
        guards: Vec::new(),
        parts,
        nodes: Vec::new(),
        node_by_name: HashMap::new(),
        wiring: Vec::new(),
    };
    let mut resolver = Resolver {
        program,
        problems,
        damaged: file.damaged.clone(),
        types: HashMap::new(),
        state_by_name: HashMap::new(),
        guard_by_name: HashMap::new(),
        precedences: Vec::new(),
    };
    resolver.records(&file.records);
    resolver.conditions(&file.conditions);
    resolver.guards(&file.guards, &shares);
    resolver.externals(&file.externals, false);
    resolver.give_guards_to_pointers(&file.nodes);
    resolver.nodes(&file);
    resolver.shuffles(&file.shuffles, &file.wiring);
    resolver.externals(&file.externals, true);
    resolver.rank_guards(&file.precedences);
    names::check(&resolver.program, resolver.problems);
    (Program { wiring: file.wiring, ..resolver.program }, resolver.damaged)
}

struct Resolver<'a> {
    program: Program,
    problems: &'a mut Problems,
    damaged: HashSet<String>,
    /// By address: the parser shares one syntax tree among equal spellings, and the file outlives this.
    types: HashMap<*const syn::Type, Ty>,
    state_by_name: HashMap<std::rc::Rc<str>, StateId>,
    guard_by_name: HashMap<std::rc::Rc<str>, GuardId>,
    /// What the nodes' expressions say about the order of guards.
    precedences: Vec<guards::Precedence>,
}
