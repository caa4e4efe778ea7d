//! What the command line accepts.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

/// Compiles a dataflow graph to Rust.
#[derive(Parser)]
#[command(name = "dfc", version, after_help = "Exit status: 0 on success, 1 for a faulty flow, 2 for a wrong call.")]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Write the Rust for a flow
    Build {
        #[command(flatten)]
        flow: Flow,
        /// Where to write it, or `-` for standard output [default: FLOW with the extension .rs]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
        /// How to report errors and warnings
        #[arg(long, value_enum, default_value_t)]
        message_format: MessageFormat,
    },
    /// Report a flow's errors and warnings, and write nothing
    Check {
        #[command(flatten)]
        flow: Flow,
        /// How to report them
        #[arg(long, value_enum, default_value_t)]
        message_format: MessageFormat,
    },
    /// Show a flow's firing order, repetitions, queues, clones, vector loops and stages
    Explain {
        #[command(flatten)]
        flow: Flow,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print an `impl Nodes` to paste beside the flow's module
    Stubs {
        #[command(flatten)]
        flow: Flow,
        /// The path of the flow's module [default: FLOW's name]
        #[arg(long, value_name = "PATH")]
        module: Option<String>,
    },
    /// Draw a flow, even a faulty one, or show a profile of it
    Graph {
        #[command(flatten)]
        flow: Flow,
        /// Where to write it [default: standard output]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
        /// What to write [default: by the extension of FILE, or else svg]
        #[arg(long, value_enum)]
        format: Option<dfc::tools::Format>,
        /// What a run of an instrumented build has written
        #[arg(long, value_name = "FILE")]
        profile: Option<PathBuf>,
    },
    /// Print what each of the compiler's passes makes of a flow. The text can change with any version
    #[command(hide = true)]
    Dump {
        #[command(flatten)]
        flow: Flow,
    },
    /// Lay flows out in one style
    Fmt {
        /// Files, folders to search for .df files, or `-` for standard input
        #[arg(default_value = ".")]
        paths: Vec<PathBuf>,
        /// Change nothing, and name each file that is not in the style
        #[arg(long)]
        check: bool,
    },
    /// Show what a job has saved: its age, the positions of its sources, and the size of each part
    Job {
        /// The folder that `Job::new` was given, or that of one job in it
        folder: PathBuf,
    },
    /// Make a crate with a flow that runs at once
    New {
        /// The folder to make, which also names the crate
        name: PathBuf,
        /// Take dfc from this repository, and not from where this command was installed from
        #[arg(long, value_name = "URL", conflicts_with = "path")]
        git: Option<String>,
        /// Take dfc from this clone
        #[arg(long, value_name = "DIR")]
        path: Option<PathBuf>,
    },
    /// Serve an editor by the Language Server Protocol, on standard input and output
    Lsp {
        /// Some editors pass this. It changes nothing
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Print the completions for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum MessageFormat {
    /// On standard error
    #[default]
    Human,
    /// One object for each, on a line of standard output
    Json,
}

#[derive(Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Flow {
    /// The flow file
    #[arg(value_name = "FLOW")]
    pub path: PathBuf,
    /// Give one of the flow's constants another value
    #[arg(short = 'D', long = "define", value_name = "NAME=VALUE", value_parser = definition)]
    defines: Vec<(String, u64)>,
    /// Also look for included files in this folder
    #[arg(short = 'I', long = "include", value_name = "FOLDER")]
    folders: Vec<PathBuf>,
    /// Extend the flow with the plugin in this file
    #[arg(long = "plugin", value_name = "FILE")]
    plugins: Vec<PathBuf>,
    /// Make every warning an error
    #[arg(long)]
    deny_warnings: bool,
    /// How to order the firings
    #[arg(long, value_enum, default_value_t)]
    schedule: dfc::Schedule,
    /// Refuse a flow that would need a heap
    #[arg(long)]
    no_alloc: bool,
    /// Also generate `run_threads`
    #[arg(long)]
    threads: bool,
    /// Also generate `run_cluster`
    #[arg(long)]
    cluster: bool,
    /// Give the flow checkpoints, from which a job goes on after a restart
    #[arg(long)]
    checkpoints: bool,
    /// Make the flow measure itself: a profile, a trace and taps
    #[arg(long)]
    instrument: bool,
}

impl Flow {
    pub fn read(&self) -> Result<dfc::Source, dfc::Error> {
        let mut loader = dfc::tools::loader();
        self.folders.iter().for_each(|folder| _ = loader.include(folder));
        self.plugins.iter().for_each(|plugin| _ = loader.plugin(plugin));
        loader.read(&self.path)
    }

    pub fn compiler(&self) -> dfc::Compiler {
        let mut compiler = dfc::Compiler::new();
        for (name, value) in &self.defines {
            compiler.define(name, *value);
        }
        compiler.schedule(self.schedule);
        self.no_alloc.then(|| compiler.no_alloc());
        self.threads.then(|| compiler.threads());
        self.cluster.then(|| compiler.cluster());
        self.checkpoints.then(|| compiler.checkpoints());
        self.instrument.then(|| compiler.instrument());
        self.deny_warnings.then(|| compiler.deny_warnings());
        compiler
    }
}

fn definition(text: &str) -> Result<(String, u64), String> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    let number =
        value.trim().replace('_', "").parse().map_err(|_| format!("`{value}` is not a whole number of 64 bits"))?;
    Ok((name.trim().to_owned(), number))
}
