//! The driver: runs the passes in order.

use super::executors::{Analysis, Executors};
use super::{Explanation, cost};
use crate::analysis::{self, Checked, Schedule};
use crate::diagnostic::{Diagnostics, Error};
use crate::ir::{Graph, Program};
use crate::prelude::*;
use crate::resolve::{self, clashes};
use crate::syntax::{Expanded, ast, expand, parse};
use crate::types::Scope;
use crate::types::constants::{Defines, sizes};
use crate::{emit, lower, ops};

/// A compiler for flows that are already loaded into a [`Source`]. It performs no I/O.
///
/// ```
/// let flow = "const N = 4; node Hello () => (block: [u8; N]); initial Hello -> drop;";
/// let output = dfc::Compiler::new().define("N", 8).to_rust(&dfc::Source::new("hello.df", flow))?;
/// assert!(output.value.contains("pub const N: usize = 8;"));
/// assert!(output.warnings.is_empty());
/// # Ok::<(), dfc::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Compiler {
    defines: Defines,
    denies_warnings: bool,
    executors: Executors,
    is_instrumented: bool,
}

/// The result of a successful [`Compiler`] call, together with the flow's warnings.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output<T> {
    /// The requested result, such as the generated Rust.
    pub value: T,
    /// The warnings that the compiler found in the flow.
    pub warnings: Diagnostics,
}

/// What is known after some of the passes, even of a faulty flow.
#[derive(Clone, Copy)]
pub enum Milestone<'a> {
    Parsed(&'a ast::File),
    Expanded(&'a Expanded),
    Resolved(&'a Program),
    Wired(&'a Graph),
    Scheduled(&'a Checked, &'a Schedule),
}

type Watcher<'w> = &'w mut dyn FnMut(Milestone<'_>);

/// `None` if the flow is faulty. An error is about the call.
type Outcome = Result<Option<Analysis>, Error>;

/// Runs `work` on a thread whose stack is known to be large enough.
pub fn on_large_stack<T: Send>(work: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().name("dfc".to_owned()).stack_size(limits::STACK_BYTES);
        let thread =
            thread.spawn_scoped(scope, work).map_err(|error| Error::call(format!("cannot start a thread: {error}")))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

impl Compiler {
    /// Creates a compiler with the default options.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Overrides the value of the flow's constant `name`.
    pub fn define(&mut self, name: &str, value: u64) -> &mut Self {
        self.defines.insert(name.to_owned(), value);
        self
    }

    /// Treats every warning as an error.
    pub fn deny_warnings(&mut self) -> &mut Self {
        self.denies_warnings = true;
        self
    }

    /// Sets the strategy for ordering the firings of nodes.
    pub fn schedule(&mut self, schedule: crate::Schedule) -> &mut Self {
        self.executors.strategy = schedule;
        self
    }

    /// Rejects a flow that would need heap allocation.
    pub fn no_alloc(&mut self) -> &mut Self {
        self.executors.has_no_heap = true;
        self
    }

    /// Also generates `Flow::run_threads`, which needs the `threads` feature of `dfc-runtime`.
    pub fn threads(&mut self) -> &mut Self {
        self.executors.has_threads = true;
        self
    }

    /// Also generates `Flow::run_cluster`, which needs the `cluster` feature of `dfc-runtime`.
    pub fn cluster(&mut self) -> &mut Self {
        self.executors.has_cluster = true;
        self
    }

    /// Adds checkpoints and `Flow::set_job` to the flow, which need the `persist` feature of `dfc-runtime`.
    pub fn checkpoints(&mut self) -> &mut Self {
        self.executors.has_checkpoints = true;
        self
    }

    /// Adds profiling, tracing and taps to the flow, which need the `instrument` feature of `dfc-runtime`.
    pub fn instrument(&mut self) -> &mut Self {
        self.is_instrumented = true;
        self
    }

    /// Checks a flow for errors and warnings, without generating code.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Flow`] if the flow has errors, and [`Error::Call`] if an option is invalid for this flow.
    pub fn check(&self, source: &Source) -> Result<Output<()>, Error> {
        self.run(source, |_, _| Ok(()))
    }

    /// Compiles a flow to formatted Rust source code.
    ///
    /// The output depends only on the flow's text, its file name and the compiler's options.
    ///
    /// # Errors
    ///
    /// Fails in the same cases as [`check`](Self::check).
    pub fn to_rust(&self, source: &Source) -> Result<Output<String>, Error> {
        self.run(source, |flow, problems| {
            let code = flow.code(source);
            let fits = cost::of_code(&flow.checked.graph, &code, problems).is_some();
            Ok(if fits { emit::file(source, &flow.checked.graph.program, code) } else { String::new() })
        })
    }

    /// Analyses a flow, and returns its firing order, queue sizes, clones and stages.
    ///
    /// # Errors
    ///
    /// Fails in the same cases as [`check`](Self::check).
    pub fn explain(&self, source: &Source) -> Result<Output<Explanation>, Error> {
        self.run(source, |flow, _| Ok(Explanation::new(source, flow)))
    }

    /// Generates a skeleton `impl Nodes` for a flow, with `todo!()` as the body of every method.
    ///
    /// `module` is the Rust path by which the skeleton refers to the flow's generated module.
    ///
    /// # Errors
    ///
    /// Fails in the same cases as [`check`](Self::check), or if `module` is not a Rust path.
    pub fn stubs(&self, source: &Source, module: &str) -> Result<Output<String>, Error> {
        self.run(source, |flow, _| {
            let path = syn::parse::Parser::parse_str(syn::Path::parse_mod_style, module);
            let path = path.map_err(|_| Error::call(format!("`{module}` is not the path of a Rust module")))?;
            Ok(emit::stubs(&flow.checked, &path))
        })
    }

    fn run<T: Send>(
        &self,
        source: &Source,
        finish: impl FnOnce(&Analysis, &Problems) -> Result<T, Error> + Send,
    ) -> Result<Output<T>, Error> {
        on_large_stack(|| {
            let mut problems = Problems::default();
            let analysis = self.analyse(source, &mut problems, &mut |_| ())?;
            let value = analysis.map(|analysis| finish(&analysis, &problems)).transpose()?;
            match value.filter(|_| !problems.has_errors()) {
                Some(value) => Ok(Output { value, warnings: problems.finish(source) }),
                None => Err(problems.finish(source).into()),
            }
        })
    }

    /// `watch` is shown each milestone that is reached.
    pub(crate) fn analyse(&self, source: &Source, problems: &mut Problems, watch: Watcher<'_>) -> Outcome {
        let analysis = self.passes(source, problems, watch)?;
        if self.denies_warnings {
            problems.deny_warnings();
        }
        Ok(analysis.filter(|_| !problems.has_errors()))
    }

    /// `None` if a pass found errors that the next cannot work past.
    fn passes(&self, source: &Source, problems: &mut Problems, watch: Watcher<'_>) -> Outcome {
        let threads = ("threads", self.executors.has_threads);
        let with_heap = [threads, ("cluster", self.executors.has_cluster), ("instrument", self.is_instrumented)];
        let checkpoints = ("checkpoints", self.executors.has_checkpoints);
        if let Some((option, _)) =
            with_heap.into_iter().chain([checkpoints]).find(|&(_, is_set)| is_set && self.executors.has_no_heap)
        {
            return Err(Error::call(format!("`{option}` needs a heap, so it and `no-alloc` exclude one another")));
        }
        problems.budget.extra_copies =
            with_heap.into_iter().filter(|&(_, is_set)| is_set).count() + usize::from(self.executors.has_threads);
        // Every statement that parses is in the file, and its Rust and C parse too.
        let Some(file) = parse::parse(source, problems) else { return Ok(None) };
        watch(Milestone::Parsed(&file));
        // Each instance and each plugin has been copied in under its own name.
        let Some(mut flow) =
            expand::expand(file, source, |file, problems| sizes(file, &self.defines, problems), problems)
        else {
            return Ok(None);
        };
        watch(Milestone::Expanded(&flow));
        // Every node has a signature that Rust accepts, and no two names clash.
        let mut ops = ops::all();
        let program = resolve::resolve(&mut flow, &self.defines, &mut ops, problems);
        if problems.budget.is_exceeded() {
            return Ok(None);
        }
        watch(Milestone::Resolved(&program));
        self.check_defines(&program.scope, problems)?;
        if self.executors.has_threads || self.executors.has_cluster {
            clashes::check_for_workers(&program, problems);
        } else if self.executors.has_own_handles(&program) {
            clashes::check_for_handles(&program, problems);
        }
        let passes = || {
            // Every vertex has its successors and a place in the order, and every cycle within an event has a way out.
            let mut graph = lower::lower(program, &mut flow.file, &mut ops, problems)?;
            (graph.is_instrumented, graph.has_checkpoints) = (self.is_instrumented, self.executors.has_checkpoints);
            watch(Milestone::Wired(&graph));
            // Every input has a field that feeds it. From here on, nothing is damaged.
            let checked = analysis::check_fields(graph, &flow.file.damaged, problems)?;
            cost::of_graph(&checked, problems)?;
            // What waits in a loop or a gather borrows only from what outlasts that. Nothing changes the graph from here on.
            let checked = analysis::hold_borrows(checked, problems)?;
            // The rates balance, no cycle starves, and every queue has a size that is enough.
            let graph = &checked.graph;
            let is_cut = graph.persists() || graph.has_checkpoints || graph.timing.is_active() || graph.waits.is_async;
            let schedule = analysis::schedule(&checked, self.executors.strategy, is_cut, problems)?;
            watch(Milestone::Scheduled(&checked, &schedule));
            self.executors.plan(checked, Rc::new(schedule), problems)
        };
        Ok(passes())
    }

    fn check_defines(&self, scope: &Scope, problems: &Problems) -> Result<(), Error> {
        let unknown =
            self.defines.keys().find(|name| !scope.constant(name).is_some_and(|it| rust::is_number(&it.type_name)));
        let Some(name) = unknown.filter(|_| !problems.has_errors()) else { return Ok(()) };
        if scope.constant(name).is_some() {
            return Err(Error::call(format!("cannot define `{name}`: it is not a number")));
        }
        let suggestion = problems.closest(name, scope.constants.iter().map(|constant| &*constant.written.name.text));
        let suggestion = suggestion.map(|known| format!("; did you mean `{known}`?")).unwrap_or_default();
        Err(Error::call(format!("cannot define `{name}`: the flow has no such `const`{suggestion}")))
    }
}
