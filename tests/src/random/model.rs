/// A flow, as the tests understand it.
#[derive(Default)]
pub struct Model {
    pub(super) vertices: Vec<Vertex>,
    pub(super) states: usize,
}

#[derive(Default)]
pub struct Vertex {
    pub role: Role,
    pub inputs: Vec<Input>,
    pub state: Option<usize>,
    pub outputs: Vec<Field>,
    pub passes_rest: bool,
    pub splay: Option<Splay>,
    pub failure: Option<Failure>,
    /// The successors of each exit: outputs and failures for a node, and each line for a choice.
    pub exits: Vec<Vec<usize>>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    #[default]
    Node,
    /// Fires this many times.
    Source(u64),
    Initial,
    Final,
    /// Takes the line that the remainder of its one input picks.
    Choice,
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

#[derive(Clone, Copy, PartialEq)]
pub struct Field {
    pub name: &'static str,
    pub ty: Type,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Number,
    Token,
    Reference,
    View,
}

#[derive(Clone, Copy)]
pub struct Input {
    pub field: Field,
    pub mode: Mode,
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

impl Vertex {
    /// Whether borrowed outputs borrow from the inputs, rather than from the state.
    pub fn has_borrowed_input(&self) -> bool {
        self.inputs.iter().any(|input| input.mode != Mode::Value || input.field.ty.is_borrowed())
    }

    /// The input whose token the borrowed outputs point to.
    pub fn lender(&self) -> Option<&Input> {
        self.inputs
            .iter()
            .find(|input| input.field.ty.is_borrowed() || input.field.ty == Type::Token && input.mode != Mode::Value)
    }
}
