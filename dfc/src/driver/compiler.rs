//! The driver: runs the passes in order.

use std::collections::BTreeMap;

use super::cost;
use super::explain::Explanation;
use crate::analysis::{Checked, Schedule, Strategy};
use crate::diagnostic::{Diagnostics, Error, Problems, Source};
use crate::ir::Graph;
use crate::plan::Analysis;
use crate::resolve::names;
use crate::syntax::ast;
use crate::syntax::{Expanded, expand, parse};
use crate::types::Scope;
use crate::{analysis, emit, limits, lower, plan, resolve};

/// Compiles flows that are already in memory. It does no I/O.
///
/// ```
/// let flow = "const N = 4; node Hello () => (block: [u8; N]); initial Hello -> drop;";
/// let output = dfc::Compiler::new().define("N", 8).to_rust(&dfc::Source::new("hello.df", flow))?;
/// assert!(output.value.contains("pub const N: usize = 8;"));
/// assert!(output.warnings.is_empty());
/// # Ok::<(), dfc::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is an option of its own")]
pub struct Compiler {
    defines: BTreeMap<String, u64>,
    denies_warnings: bool,
    strategy: Strategy,
    has_no_heap: bool,
    has_threads: bool,
    has_cluster: bool,
    is_instrumented: bool,
}

/// What a [`Compiler`] made of a flow that has no errors.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output<T> {
    /// What was asked for.
    pub value: T,
    /// The flow's warnings.
    pub warnings: Diagnostics,
}

/// What is known after some of the passes, even of a faulty flow.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only the tools look"))]
pub enum Milestone<'a> {
    Parsed(&'a ast::File),
    Expanded(&'a Expanded),
    Wired(&'a Graph),
    Scheduled(&'a Checked, &'a Schedule),
}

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
    /// A compiler with the default options.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives the flow's `const name` another value.
    pub fn define(&mut self, name: &str, value: u64) -> &mut Self {
        self.defines.insert(name.to_owned(), value);
        self
    }

    /// Makes every warning an error.
    pub fn deny_warnings(&mut self) -> &mut Self {
        self.denies_warnings = true;
        self
    }

    /// Chooses how the firings are ordered.
    pub fn schedule(&mut self, schedule: crate::Schedule) -> &mut Self {
        self.strategy = schedule;
        self
    }

    /// Refuses a flow that would need a heap.
    pub fn no_alloc(&mut self) -> &mut Self {
        self.has_no_heap = true;
        self
    }

    /// Also generates `Flow::run_threads`, which needs the runtime's feature `threads`.
    pub fn threads(&mut self) -> &mut Self {
        self.has_threads = true;
        self
    }

    /// Also generates `Flow::run_cluster`, which needs the runtime's feature `cluster`.
    pub fn cluster(&mut self) -> &mut Self {
        self.has_cluster = true;
        self
    }

    /// Makes the flow measure itself, which needs the runtime's feature `instrument`.
    pub fn instrument(&mut self) -> &mut Self {
        self.is_instrumented = true;
        self
    }

    /// Checks a flow.
    ///
    /// # Errors
    ///
    /// [`Error::Flow`] if the flow is faulty, and [`Error::Call`] if an option does not fit it.
    pub fn check(&self, source: &Source) -> Result<Output<()>, Error> {
        self.run(source, |_, _| Ok(()))
    }

    /// The Rust for a flow, formatted. It depends only on the text, the options and the file's name.
    ///
    /// # Errors
    ///
    /// As [`check`](Self::check).
    pub fn to_rust(&self, source: &Source) -> Result<Output<String>, Error> {
        self.run(source, |flow, problems| {
            let code = emit::emit(source, flow);
            let fits = cost::of_code(&flow.checked.graph, &code, problems).is_some();
            Ok(if fits { emit::file(source.file_name(), code) } else { String::new() })
        })
    }

    /// What the compiler proves about a flow.
    ///
    /// # Errors
    ///
    /// As [`check`](Self::check).
    pub fn explain(&self, source: &Source) -> Result<Output<Explanation>, Error> {
        self.run(source, |flow, _| Ok(Explanation::new(source, flow)))
    }

    /// An `impl Nodes` whose methods are all `todo!()`, for code that reaches the flow's module by the path `module`.
    ///
    /// # Errors
    ///
    /// As [`check`](Self::check), or if `module` is not a path.
    pub fn stubs(&self, source: &Source, module: &str) -> Result<Output<String>, Error> {
        self.run(source, |flow, _| {
            let path = syn::parse::Parser::parse_str(syn::Path::parse_mod_style, module);
            let path = path.map_err(|_| Error::call(format!("`{module}` is not the path of a Rust module")))?;
            Ok(emit::stubs(&flow.checked.graph.program, &path))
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

    /// `None` if the flow is faulty. `watch` is shown each milestone that is reached.
    pub(crate) fn analyse(
        &self,
        source: &Source,
        problems: &mut Problems,
        watch: &mut dyn FnMut(Milestone<'_>),
    ) -> Result<Option<Analysis>, Error> {
        let analysis = self.passes(source, problems, watch)?;
        if self.denies_warnings {
            problems.deny_warnings();
        }
        Ok(analysis.filter(|_| !problems.has_errors()))
    }

    /// `None` if a pass found errors that the next cannot work past.
    fn passes(
        &self,
        source: &Source,
        problems: &mut Problems,
        watch: &mut dyn FnMut(Milestone<'_>),
    ) -> Result<Option<Analysis>, Error> {
        let with_heap =
            [("threads", self.has_threads), ("cluster", self.has_cluster), ("instrument", self.is_instrumented)];
        if let Some((option, _)) = with_heap.into_iter().find(|&(_, is_set)| is_set && self.has_no_heap) {
            return Err(Error::call(format!("`{option}` needs a heap, so it and `no-alloc` exclude one another")));
        }
        problems.budget.extra_copies = with_heap.into_iter().filter(|&(_, is_set)| is_set).count();
        // Every statement that parses is in the file, and its Rust and C parse too.
        let Some(file) = parse::parse(source, problems) else { return Ok(None) };
        watch(Milestone::Parsed(&file));
        // Each instance and each plugin has been copied in under its own name.
        let Some(file) = expand::expand(file, problems) else { return Ok(None) };
        watch(Milestone::Expanded(&file));
        // Every node has a signature that Rust accepts, and no two names clash.
        let (program, damaged) = resolve::resolve(file, &self.defines, problems);
        if problems.budget.is_exceeded() {
            return Ok(None);
        }
        self.check_defines(&program.scope, problems)?;
        if self.has_threads || self.has_cluster {
            names::check_for_workers(&program, problems);
        }
        let passes = || {
            // Every vertex has its successors and a place in the order, and every cycle within an event has a way out.
            let graph = lower::lower(program, &damaged, self.has_threads, self.is_instrumented, problems)?;
            watch(Milestone::Wired(&graph));
            // Every input has a field that feeds it. From here on, nothing is damaged.
            let checked = analysis::check_fields(graph, &damaged, problems)?;
            cost::of_graph(&checked, problems)?;
            // The rates balance, no cycle starves, and every queue has a size that is enough.
            let is_cut = self.has_threads || self.has_cluster || checked.graph.persists();
            let schedule = analysis::schedule(&checked, self.strategy, is_cut, problems)?;
            watch(Milestone::Scheduled(&checked, &schedule));
            // Every value is moved, borrowed or cloned in a way that rustc accepts.
            let plan = plan::plan(&checked, &schedule, problems)?;
            cost::of_plan(&checked.graph, &plan, problems)?;
            if self.has_no_heap {
                plan::refuse_heap(&checked.graph, &plan, problems);
            }
            // No node that runs a block ahead of another shares anything with it.
            let vectors = plan::find_vectors(&checked, &schedule, &plan, self.strategy, !self.has_no_heap);
            // Each node has a stage, and each field that goes to another stage lasts until that is done.
            let threaded =
                if self.has_threads { Some(plan::plan_threads(&checked, &schedule, &plan, problems)?) } else { None };
            // Each node has a process, and each field that goes to another can be written as bytes.
            let clustered =
                if self.has_cluster { Some(plan::plan_cluster(&checked, &schedule, &plan, problems)?) } else { None };
            Some(Analysis { checked, schedule, plan, vectors, threaded, clustered })
        };
        Ok(passes())
    }

    fn check_defines(&self, scope: &Scope, problems: &Problems) -> Result<(), Error> {
        let unknown = self.defines.keys().find(|name| scope.constant(name).is_none());
        let Some(name) = unknown.filter(|_| !problems.has_errors()) else { return Ok(()) };
        let suggestion = problems.closest(name, scope.constants.iter().map(|constant| &*constant.name.text));
        let suggestion = suggestion.map(|known| format!("; did you mean `{known}`?")).unwrap_or_default();
        Err(Error::call(format!("cannot define `{name}`: the flow has no such `const`{suggestion}")))
    }
}
