//! What the later passes have to know of the nodes that wait: async nodes, and those with a `retry` or a `rate`.

use crate::prelude::*;

/// Where the events of an async flow wait. In any other flow it is empty.
#[derive(Default)]
pub struct Waits {
    pub is_async: bool,
    pub all: IndexVec<WaitId, Wait>,
    /// The waits that an event goes through at each point, in order.
    pub at: HashMap<Point, Vec<WaitId>>,
    /// Each *line* has the waits whose events go on in one order, which is that of their arrival. Each wait is in one.
    pub lines: Vec<Vec<WaitId>>,
    /// The states and the guards that a firing can hold while it waits. All their users are nodes that wait.
    pub held: BTreeSet<StateId>,
    /// The gathers whose items wait on their way from the splay.
    pub spread_gathers: HashSet<GatherId>,
    /// The plain sources that feed one join or window. Those of a group take strict turns.
    pub rivals: Vec<Vec<VertexId>>,
    /// The plain sources whose events meet at a node or a state. Those of a group wait for room together, and so keep their turns.
    pub companions: Vec<Vec<VertexId>>,
    pub exit: Option<StreamedExit>,
}

pub struct Wait {
    pub point: Point,
    /// The index of its line.
    pub line: usize,
    /// The loop that it admits events to.
    pub admits: Option<LoopId>,
    /// Whether one firing of a splay of the user's can bring it any number of events.
    pub follows_splay: bool,
}

/// A place in the graph at which events can wait.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Point {
    /// For a firing of this node.
    Node(VertexId),
    /// For their turn behind earlier firings, or for room in a loop.
    Edge(EdgeId),
    /// The same for a mark that tells this join that the operands of the next event begin.
    Fork(VertexId),
}

/// How the firings of a node that waits are ordered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Waiting {
    /// With all other events, so that the results are those of a sequential run.
    InLine,
    /// Only among themselves, or not at all: it is detached, or in a loop.
    Apart,
}

/// What an async node makes of the loop that it is in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AsyncLoop {
    /// It has a splay, whose outputs wait in a worklist.
    BreadthFirst,
    /// It has none, so a limit admits its events, which go round in no order.
    Independent,
}

/// The `retry` of one vertex.
#[derive(Clone)]
pub struct Retry {
    /// The param that counts them.
    pub state: StateId,
    /// The function of its `if`, and the positions of the input fields that it takes before the error.
    pub test: Option<(TokenStream, Vec<usize>)>,
    pub waits: bool,
}

/// The `limit`, `rate` and `timeout` of one vertex.
#[derive(Clone, Copy)]
pub struct Throttle {
    /// The param that has them.
    pub state: StateId,
    pub has_timeout: bool,
}

/// The `exit` of an async flow.
pub struct StreamedExit {
    /// The method of `Flow` that gives its events, with its docs.
    pub method: Ident,
    pub docs: TokenStream,
    pub state: StateId,
    pub item: TokenStream,
}

impl Waits {
    /// The wait for a firing of `vertex`, if it has one.
    pub fn of_node(&self, vertex: VertexId) -> Option<WaitId> {
        Some(self.at.get(&Point::Node(vertex))?[0])
    }

    pub fn cuts(&self, edge: EdgeId) -> bool {
        self.at.contains_key(&Point::Edge(edge))
    }

    /// Whether the operands of a join of one event wait on their way from the fork.
    pub fn spreads(&self, join: VertexId) -> bool {
        self.at.contains_key(&Point::Fork(join))
    }
}

impl Wait {
    pub fn node(&self) -> Option<VertexId> {
        if let Point::Node(vertex) = self.point { Some(vertex) } else { None }
    }
}
