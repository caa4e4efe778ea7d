//! Runs the code that is generated for each flow in `flows/`.
#![allow(clippy::module_inception, reason = "each module is named after the flow that it includes")]

mod aggregates;
mod choices;
mod coercions;
mod entries;
mod errors;
mod fields;
mod guards;
mod held;
mod joins;
mod keyed_joins;
mod loops;
mod nested;
mod parts;
mod rates;
mod regions;
mod rescan;
mod spellings;
mod splays;
mod types;
mod vectors;
mod waiting;
