use std::fmt;

pub const NEXT: usize = 0;
pub const FAILURE: usize = 1;
pub const FINAL: usize = 1;
/// How many keys a guard, a shuffle or an aggregate has.
pub const KEYS: u64 = 3;
pub const CLOSING: u64 = 70;

/// A flow, as the tests understand it.
#[derive(Default)]
pub struct Model {
    pub(super) vertices: Vec<Vertex>,
    pub(super) states: usize,
    /// Whether the whole flow is the one instance of a module.
    pub(super) is_module: bool,
    /// Whether a plugin has the first line of each choice.
    pub(super) has_plugin: bool,
    /// Whether no node's inputs depend on the order of events, so that every executor must show it the same ones.
    pub is_order_blind: bool,
}

#[derive(Default)]
pub struct Vertex {
    pub role: Role,
    pub inputs: Vec<Input>,
    pub state: Option<usize>,
    pub keyed: Option<Keyed>,
    pub is_detached: bool,
    /// For an async node: the clauses before its `!`.
    pub waits: Option<&'static str>,
    pub outputs: Vec<Field>,
    pub passes_rest: bool,
    pub splay: Option<Splay>,
    pub failure: Option<Failure>,
    pub intake: Intake,
    /// The successors of each exit: outputs and failures for a node, and each line for a choice.
    pub exits: Vec<Vec<usize>>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    #[default]
    Node,
    /// Fires `count` times. Joined sources fire in the ratio of their shares.
    Source {
        count: u64,
        share: Option<u64>,
    },
    /// Has no method. The test pushes `count` events before the sources fire.
    Door {
        count: u64,
    },
    Initial,
    Final,
    /// Takes the line that the remainder of its one input picks.
    Choice,
    /// Takes its first line if its one input is zero.
    Until,
    /// Has the greatest of the `last` entries for each remainder of its one input. Its outputs are the key and that, and
    /// its second exit is the final one. If it `closes`, a key takes that exit once its value is above [`CLOSING`].
    Aggregate {
        last: Option<usize>,
        closes: bool,
    },
}

/// A token of the node's own for each remainder of its input number `by`.
#[derive(Clone, Copy)]
pub struct Keyed {
    pub by: usize,
    /// If not, it is a shuffled state.
    pub is_guard: bool,
    pub persists: bool,
}

/// When a vertex fires.
#[derive(Default)]
pub enum Intake {
    /// For each arrival.
    #[default]
    Each,
    /// For each item of the V array that is its first input.
    Items,
    /// After each firing of this splay, or each V array that reaches it. Its first input collects.
    Gather(usize),
    /// When each inlet has an event of one firing of the fork.
    Join { fork: usize, inlets: Vec<Inlet> },
    /// When each inlet's queue has enough.
    Queues(Vec<Inlet>),
    /// When each inlet has an event with the same value of the vertex's first input.
    Matched(Vec<Inlet>),
}

pub struct Inlet {
    pub from: Vec<usize>,
    /// The fields that only this inlet makes. For a queue, the stream is the first.
    pub names: Vec<Name>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Splay {
    Whole,
    Eager,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Failure {
    Handled,
    Unhandled,
}

/// Many nodes reuse the names without a number. One with a number belongs to one construct.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Name(pub &'static str, pub Option<usize>);

pub const ERROR: Name = Name("error", None);

#[derive(Clone, Copy, PartialEq)]
pub struct Field {
    pub name: Name,
    pub ty: Type,
    pub group: Group,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Number,
    /// A number below 4, or one less than the input of its name.
    Countdown,
    Token,
    Reference,
    View,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    One,
    Array(usize),
    VArray(usize),
    Vec,
    Slice,
}

#[derive(Clone, Copy)]
pub struct Input {
    pub field: Field,
    pub mode: Mode,
    pub stream: Option<Stream>,
}

#[derive(Clone, Copy)]
pub struct Stream {
    pub step: usize,
    pub delay: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Value,
    Shared,
    Mutable,
}

impl Type {
    pub fn is_borrowed(self) -> bool {
        matches!(self, Self::Reference | Self::View)
    }
}

impl Field {
    pub fn one(name: Name, ty: Type) -> Self {
        Self { name, ty, group: Group::One }
    }

    /// How many elements it always has.
    pub fn size(self) -> usize {
        if let Group::Array(size) = self.group { size } else { 1 }
    }
}

impl Vertex {
    pub fn is_choice(&self) -> bool {
        matches!(self.role, Role::Choice | Role::Until)
    }

    pub fn is_plain_node(&self) -> bool {
        self.role == Role::Node && self.keyed.is_none()
    }

    pub fn has_method(&self) -> bool {
        !self.is_choice() && !matches!(self.role, Role::Aggregate { .. } | Role::Door { .. })
    }

    /// Whether borrowed outputs borrow from the inputs, rather than from the state.
    pub fn has_borrowed_input(&self) -> bool {
        self.inputs.iter().any(|input| input.mode != Mode::Value || input.field.ty.is_borrowed())
    }

    /// The input whose first token the borrowed outputs point to.
    pub fn lender(&self) -> Option<&Input> {
        self.inputs
            .iter()
            .filter(|input| matches!(input.field.group, Group::One | Group::Array(_)))
            .find(|input| input.field.ty.is_borrowed() || input.field.ty == Type::Token && input.mode != Mode::Value)
    }
}

impl Model {
    /// Whether a schedule is free to order any of its firings.
    #[must_use]
    pub fn has_queues(&self) -> bool {
        self.vertices.iter().any(|vertex| matches!(vertex.intake, Intake::Queues(_)))
    }

    /// Whether threads may change the order of its events.
    #[must_use]
    pub fn has_detached_node(&self) -> bool {
        self.vertices.iter().any(|vertex| vertex.is_detached)
    }

    /// Whether it has phases, which the interpreter does not.
    #[must_use]
    pub fn persists(&self) -> bool {
        self.vertices.iter().filter_map(|vertex| vertex.keyed).any(|keyed| keyed.persists)
    }

    /// Whether it has a door.
    #[must_use]
    pub fn has_door(&self) -> bool {
        self.vertices.iter().any(|vertex| matches!(vertex.role, Role::Door { .. }))
    }

    /// An aggregate's entries are its input modulo this.
    pub(super) fn entry_modulus(&self) -> u64 {
        if self.is_order_blind { KEYS } else { 100 }
    }

    /// Whether it has a type that serde cannot read.
    #[must_use]
    pub fn has_view(&self) -> bool {
        self.vertices.iter().flat_map(|vertex| &vertex.outputs).any(|output| output.ty == Type::View)
    }

    /// Whether a node is a sink or a handler with no state. Those keep their order among one another.
    #[must_use]
    pub fn prints(&self, id: usize) -> bool {
        let vertex = &self.vertices[id];
        let is_handler =
            self.vertices.iter().any(|other| other.failure.is_some() && other.exits[FAILURE].contains(&id));
        let is_sink = vertex.outputs.is_empty() && !vertex.passes_rest && vertex.splay.is_none();
        vertex.state.is_none()
            && vertex.keyed.is_none()
            && !matches!(vertex.role, Role::Source { .. } | Role::Door { .. })
            && (is_sink || is_handler)
    }

    /// Every node that [prints](Self::prints).
    #[must_use]
    pub fn printers(&self) -> Vec<usize> {
        (0..self.vertices.len()).filter(|&id| self.prints(id)).collect()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)?;
        self.1.map_or(Ok(()), |number| write!(f, "{number}"))
    }
}
