//! What nearly every pass uses. Nothing here belongs to a pass, so importing it cannot break the layers.

pub use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
pub use std::rc::Rc;

pub use index_vec::{IndexVec, index_vec};
pub use itertools::Itertools;
pub use proc_macro2::{Ident, TokenStream};
pub use quote::{ToTokens, format_ident, quote};

pub use crate::diagnostic::{Diagnostic, Fallible, Problems, Source, Span};
pub(crate) use crate::diagnostic::{bail, error};
pub use crate::ids::*;
pub(crate) use crate::limits;
pub(crate) use crate::rust::{self, docs, identifier, number, or_unit, whole};
