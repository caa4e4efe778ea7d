//! The limits on a flow. Each is well above what real flows need; `docs/reference/limits.md` states them.

/// Bytes in a flow file.
pub const FILE_BYTES: usize = 8 << 20;
/// Brackets of any kind inside one another.
pub const NESTING: usize = 64;
/// Bytes in one type or expression. It bounds syn's recursion where there are no brackets, as in `&&&T`.
pub const RUST_BYTES: usize = 4096;
/// Bytes in one `use` line.
pub const IMPORT_BYTES: usize = 16 * RUST_BYTES;
/// Fields in one list or one event.
pub const FIELDS: usize = 256;
/// Lines in one choice.
pub const CHOICE_LINES: usize = 1024;
/// Arrows in a flow, once `&` and named pieces are written out.
pub const EDGES: usize = 200_000;
/// Splays inside one another. rustc instantiates a function inside itself at most 128 times.
pub const OPEN_SPLAYS: usize = 32;
/// Predecessors of one join.
pub const JOIN_EDGES: usize = 256;
/// Elements in one queue.
pub const QUEUE_ELEMENTS: u64 = 1 << 24;
/// Firings of one node in a period. Generated code counts them in 32 bits.
pub const REPETITIONS: u64 = u32::MAX as u64;
/// Firings and pushes that the compiler replays to prove a flow with joins or feedback.
pub const REPLAY_STEPS: u64 = 50_000_000;
/// Syntax errors, after which a file is taken not to be a flow.
pub const SYNTAX_ERRORS: usize = 100;
/// Diagnostics that are shown.
pub const DIAGNOSTICS: usize = 500;
/// Bytes of the flow that the diagnostics shown may quote in all. Each renders whole lines, however long.
pub const QUOTED_BYTES: usize = FILE_BYTES;
/// The compiler's stack. The limits above keep its recursion within this, also in a debug build.
pub const STACK_BYTES: usize = 256 << 20;
/// The heap that compiling a flow is estimated to need. With the stack and the program, that fits in 1 GiB of address space.
pub const HEAP_BYTES: usize = 600 << 20;
/// With threads, the sources, each of which can take a thread, and the detached nodes.
pub const BLOCKING_NODES: usize = 256;

/// Parts of the key of an aggregate or a join.
pub const KEY_PARTS: usize = 8;

/// Entries in the window of an aggregate.
pub const WINDOW_ENTRIES: u64 = (1 << 31) - 1;

/// Files of one flow. Together they have at most [`FILE_BYTES`].
pub const FILES: usize = 1024;

/// Instances in a flow, nested ones included. The text of their modules, once for each, has at most [`FILE_BYTES`].
pub const INSTANCES: usize = 10_000;

/// Bytes in the dotted name of an instance, which each of its names repeats.
pub const NAME_BYTES: usize = 256;

/// Guards that one node takes.
pub const GUARD_USES: usize = 32;

/// Partitions of one shuffle.
pub const PARTITIONS: u64 = 1024;

/// Shuffles with `persist` in a flow.
pub const PERSISTED: usize = 64;

/// Boxes and arrows in a picture that dfc lays out.
pub const DRAWN: [usize; 2] = [600, 1200];

/// Bytes in the body of a node. Like [`RUST_BYTES`], it bounds syn's recursion.
pub const BODY_BYTES: usize = 2 * RUST_BYTES;

/// Instances in one array.
pub const ARRAY_INSTANCES: usize = 256;

/// Days in a duration. Two such lengths in nanoseconds still fit in 63 bits.
pub const DURATION_DAYS: u64 = 36_500;

/// Windows that hold one event. Each of them gives an output for that event.
pub const OVERLAPPING_WINDOWS: u64 = 1_000_000;

/// The `N` of `top N` and of `upto N`.
pub const ITEMS_TOGETHER: u64 = 16_000_000;
