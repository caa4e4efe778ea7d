//! The runtime library for the Rust code that dfc generates from a flow (a `.df` file).
//!
//! | To | Use |
//! |---|---|
//! | include a generated flow in your crate | [`include_flow!`] |
//! | write a node that has many outputs, or that can fail | [`Splay`], [`Error`] |
//! | see how a run went | [`Report`], [`RunError`] |
//! | end a run early | [`Stop`] |
//! | pass a variable amount of data as one value | [`VArray`], [`Region`] |
//! | read an aggregate, or write your own aggregate function | [`Values`], [`Watch`], [`Aggregate`] |
//! | fill or read a guard | [`GuardMap`] |
//! | control the time that timers see, or handle an event that misses its window | [`Clock`], [`Late`] |
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | none | everything that needs only `core` |
//! | `alloc` | [`Error`], buffers, worklists, keyed tables, windows, batches, guards, heap regions, `first_error` |
//! | `std` (default) | `alloc`, [`Watch`], door handles, blocks, and a shared [`Stop`] that can wake sources |
//! | `threads` | `std`, and support for `run_threads`, built on crossbeam |
//! | `tokio` | `std`, and support for `run_async`: `TimedOut` and `ExitStream` |
//! | `instrument` | `std`, and support for instrumented builds: `Instruments` |
//! | `serde` | `std`, and serde's traits for [`VArray`], [`Region`] and [`GuardMap`] |
//! | `persist` | `serde`, and support for checkpoints and persisted shuffles: `Job` |
//! | `cluster` | `serde`, `threads`, and support for `run_cluster`, built on timely: `Cluster` |
#![no_std]
#![allow(clippy::new_without_default, reason = "generated code needs only the const constructors")]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

mod core;
mod exec;
#[cfg(feature = "instrument")]
mod instrument;
mod ops;
#[cfg(target_has_atomic = "ptr")]
mod region;
mod state;

pub use crate::core::clock::Clock;
pub use crate::core::divisible::Divisible;
#[cfg(feature = "alloc")]
pub use crate::core::error::Error;
pub use crate::core::report::{Count, CountKind, Report};
pub use crate::core::run_error::RunError;
pub use crate::core::splay::{Splay, SplayFn, splay_fn};
pub use crate::core::stop::{Stop, StopFlag};
pub use crate::core::varray::{Full, VArray};
#[cfg(feature = "cluster")]
pub use crate::exec::cluster::Cluster;
#[cfg(feature = "tokio")]
pub use crate::exec::task::{ExitStream, TimedOut};
#[cfg(feature = "threads")]
pub use crate::exec::threads::Threads;
#[cfg(feature = "instrument")]
pub use crate::instrument::{Instruments, NoSuchEdge};
#[cfg(feature = "alloc")]
pub use crate::ops::aggregate::Values;
#[cfg(feature = "std")]
pub use crate::ops::aggregate::Watch;
pub use crate::ops::aggregate::{Aggregate, Overflow, Summary};
#[cfg(feature = "alloc")]
pub use crate::ops::exit::Outputs;
#[cfg(feature = "alloc")]
pub use crate::ops::guard::{GuardError, GuardMap};
#[cfg(feature = "alloc")]
pub use crate::ops::keyed::{Key, TableFull};
pub use crate::ops::shuffle::{Shard, partition_of};
#[cfg(feature = "alloc")]
pub use crate::ops::time::{Late, OverLimit};
#[cfg(target_has_atomic = "ptr")]
pub use crate::region::{Handle, Region, RegionError};
#[cfg(feature = "persist")]
pub use crate::state::job::Job;
#[cfg(feature = "std")]
pub use crate::{core::heap_size::HeapSize, exec::doors::Closed};

/// For generated code only. It changes with every version of the compiler.
#[doc(hidden)]
pub mod internal {
    pub use ::core::cell::LazyCell;
    #[cfg(feature = "alloc")]
    pub use alloc::{borrow::ToOwned, boxed::Box, collections::VecDeque, string::String, vec::Vec};

    #[cfg(feature = "threads")]
    pub use std::time::Instant;

    pub use crate::core::cause::{ByDebug, ByDisplay, ByError, ByName, Cause, Probe};
    pub use crate::core::cut_off::CutOff;
    pub use crate::core::fault::Fault;
    pub use crate::core::lane::{HAS_LANES, Lane};
    pub use crate::core::macros::{Is, is_this_version};
    pub use crate::core::period::{Ending, Join, Turns};
    pub use crate::core::progress::Progress;
    pub use crate::core::queue::{Backlog, Fifo, Queue, Window, rows, window_at};
    pub use crate::core::source::Source;
    pub use crate::core::splay::{Halting, Pushes};
    pub use crate::core::stamps::{Rider, Rides, Stamps, Tags, WindowIndex, bounded};
    #[cfg(feature = "alloc")]
    pub use crate::core::{buffer::Buffer, pushed::Pushed};
    pub use crate::exec::vectors::passes::{Rows, Supply, fill, fire_each};
    pub use crate::exec::vectors::stride::{Stride, block_length};
    #[cfg(feature = "std")]
    pub use crate::{
        core::heap_size::{Scales, WeighByGuess, WeighExactly, WeighOutermost},
        core::{
            due::{Due, Leg},
            position::{Position, Resumable},
        },
        exec::doors::{Doorway, Gate, OverfullFlag},
    };

    pub use crate::core::streak::Streak;
    #[cfg(feature = "alloc")]
    pub use crate::core::worklist::Worklist;
    pub use crate::core::{
        alarm::{Alarm, ring},
        stop::Rivals,
    };
    #[cfg(feature = "cluster")]
    pub use crate::exec::cluster::internal::*;
    #[cfg(feature = "tokio")]
    pub use crate::exec::task::internal::*;
    #[cfg(feature = "threads")]
    pub use crate::exec::threads::internal::*;
    pub use crate::exec::vectors::ahead::Ahead;
    pub use crate::exec::vectors::lanes::{AsFilled, AsOptional, Blank, primitive_lanes, room_for};
    pub use crate::exec::vectors::local::{Home, InPlace, on_stack};
    pub use crate::exec::vectors::wide::at_full_width;
    #[cfg(feature = "instrument")]
    pub use crate::instrument::internal::*;
    pub use crate::ops::aggregate::internal::*;
    #[cfg(feature = "alloc")]
    pub use crate::ops::exit::{ExitQueue, Outflow};
    #[cfg(feature = "alloc")]
    pub use crate::ops::guard::internal::*;
    #[cfg(feature = "alloc")]
    pub use crate::ops::keyed::{AsInteger, AsPrimitives, AsShortText, Form, Lead, Matcher, OnHeap, PARTITIONS, Text};
    pub use crate::ops::retry::Retries;
    pub use crate::ops::shuffle::partition_in;
    #[cfg(feature = "std")]
    pub use crate::ops::throttle::Throttle;
    pub use crate::ops::timer::Timer;
    #[cfg(feature = "alloc")]
    pub use crate::ops::{
        batch::{Batched, Collected},
        time::{
            Basis, Follows, Linked, Links, Origin, Signal, Time, TimeType, Timed, each, ending, fault, tag, time_of,
            when,
        },
        timed_join::{Meeting, Operands},
        window::{LiveKeys, OverTime, Panes, Recent, RecentCount, owned_input},
    };
    #[cfg(feature = "persist")]
    pub use crate::state::wire::Alone;
    #[cfg(feature = "persist")]
    pub use crate::state::{checkpoint::internal::*, persist::internal::*};
    pub use crate::*;
    #[cfg(any(feature = "cluster", feature = "persist"))]
    pub use crate::{
        core::tally::Counted,
        state::wire::{JobIdentity, Peers},
    };
    #[cfg(feature = "serde")]
    pub use {
        crate::state::wire::{AsBytes, AsText, Decoder, Encoder, Trouble},
        serde,
        serde_with::{As, Same},
    };
}
