//! What dfc knows about writing a type as bytes, for a disk or for another process.

use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote};

use super::ty::{BOX, ERROR, OPTION, REGION, RESULT, Shape, Ty, VEC};
use crate::ir::{Holds, Program, StateId};
use crate::resolve::{Aggregate, PartKind};

/// The standard types that have serde, by their last name. The iterators and guards in the same modules have none.
const STANDARD: [&str; 42] = [
    "Arc",
    "BTreeMap",
    "BTreeSet",
    "BinaryHeap",
    "Bound",
    "Box",
    "CStr",
    "CString",
    "Cell",
    "Cow",
    "Duration",
    "HashMap",
    "HashSet",
    "IpAddr",
    "Ipv4Addr",
    "Ipv6Addr",
    "LinkedList",
    "Mutex",
    "Option",
    "OsString",
    "Path",
    "PathBuf",
    "PhantomData",
    "Range",
    "RangeFrom",
    "RangeInclusive",
    "RangeTo",
    "Rc",
    "RefCell",
    "Result",
    "Reverse",
    "RwLock",
    "Saturating",
    "SocketAddr",
    "SocketAddrV4",
    "SocketAddrV6",
    "String",
    "SystemTime",
    "Vec",
    "VecDeque",
    "Weak",
    "Wrapping",
];

/// serde knows no longer one.
const LONGEST_ARRAY: u64 = 32;

/// What serde needs to be told about a type that it cannot write by itself, or only slowly.
pub enum Adapter {
    Same,
    /// An error, as its message.
    Text,
    Bytes,
    /// Stands for a map's hasher, which is not written.
    Hasher,
    /// With its length.
    Array(Box<Adapter>, TokenStream),
    Slice(Box<Adapter>),
    Tuple(Vec<Adapter>),
    /// The path of a standard container, and an adapter for each argument.
    Container(String, Vec<Adapter>),
}

impl Ty {
    /// Whether it is a reference that can point straight into the bytes.
    pub fn is_text_or_bytes(&self) -> bool {
        self.is_scalar() && self.is_reference() && ["str", "[u8]"].contains(&&*self.referent().key)
    }

    /// The types that it is made of.
    pub fn arguments(&self) -> &[Self] {
        match &self.shape {
            Shape::Reference { to: item, .. } | Shape::Slice(item) | Shape::Array(item, _) | Shape::VArray(item, _) => {
                std::slice::from_ref(item)
            }
            Shape::Tuple(items) | Shape::Named(_, items) => items,
            Shape::Primitive | Shape::Dynamic(_) | Shape::Other => &[],
        }
    }

    pub fn adapter(&self) -> Adapter {
        let mut inner: Vec<Adapter> = self.arguments().iter().map(Self::adapter).collect();
        let is_plain = inner.iter().all(|adapter| matches!(adapter, Adapter::Same));
        match &self.shape {
            _ if self.is_error() => Adapter::Text,
            _ if ["[u8]", "std::vec::Vec<u8>"].contains(&&*self.key) => Adapter::Bytes,
            Shape::Array(_, length) if !is_plain || self.is_long_array() => {
                let written =
                    if let syn::Type::Array(array) = &self.syntax { array.len.to_token_stream() } else { quote!(_) };
                Adapter::Array(
                    inner.remove(0).into(),
                    length.map_or(written, |length| Literal::u64_unsuffixed(length).into_token_stream()),
                )
            }
            _ if is_plain => Adapter::Same,
            Shape::Slice(_) => Adapter::Slice(inner.remove(0).into()),
            Shape::Tuple(_) => Adapter::Tuple(inner),
            Shape::Named(path, _) if self.is_container() => {
                inner.iter_mut().skip(self.written_arguments().len()).for_each(|hasher| *hasher = Adapter::Hasher);
                Adapter::Container(path.clone(), inner)
            }
            _ => Adapter::Same,
        }
    }

    /// Whether an adapter reaches its arguments.
    pub fn is_container(&self) -> bool {
        match &self.shape {
            Shape::Named(path, _) => {
                let is_collection = path.starts_with("std::collections::") && !path.ends_with("Heap");
                is_collection || [VEC, BOX, OPTION, RESULT, "std::rc::Rc", "std::sync::Arc"].contains(&path.as_str())
            }
            shape => matches!(shape, Shape::Array(..) | Shape::Slice(_) | Shape::Tuple(_)),
        }
    }

    /// Whether serde cannot write it without an adapter.
    pub fn needs_adapter(&self) -> bool {
        self.is_long_array() || self.is_error() || self.written_arguments().iter().any(Self::needs_adapter)
    }

    fn is_long_array(&self) -> bool {
        matches!(self.shape, Shape::Array(_, length) if length.is_none_or(|length| length > LONGEST_ARRAY))
    }

    fn written_arguments(&self) -> &[Self] {
        let count = match &self.shape {
            Shape::Named(path, _) if path.ends_with("::HashMap") => 2,
            Shape::Named(path, _) if path.ends_with("::HashSet") => 1,
            _ => usize::MAX,
        };
        &self.arguments()[..count.min(self.arguments().len())]
    }

    /// The last part of its path, if it is a type of the standard library.
    fn standard_name(&self) -> Option<&str> {
        let Shape::Named(path, _) = &self.shape else { return None };
        path.strip_prefix("std::")?.rsplit("::").next()
    }

    /// What it points to, if it is a pointer that can have clones.
    fn shared_target(&self) -> Option<&Self> {
        self.arguments().first().filter(|_| matches!(self.standard_name(), Some("Arc" | "Rc" | "Weak")))
    }

    /// Whether its value can change behind a shared reference.
    fn is_cell(&self) -> bool {
        let is_cell = |name: &str| ["Cell", "RefCell", "Mutex", "RwLock"].contains(&name) || name.starts_with("Atomic");
        self.standard_name().is_some_and(is_cell)
    }

    pub fn is_error(&self) -> bool {
        [ERROR, "std::io::Error"].contains(&&*self.key)
    }
}

impl Program {
    /// A part of a field's type that is known not to survive being written and read back.
    pub fn without_serde(&self, field: &Ty) -> Option<Ty> {
        let outer =
            if matches!(field.shape, Shape::Reference { is_static: false, .. }) { field.referent() } else { field };
        let lacks = |ty: &&Ty| match &ty.shape {
            Shape::Reference { is_static, .. } => *is_static || !ty.is_text_or_bytes(),
            Shape::Dynamic(_) => true,
            _ if !ty.is_container()
                && ty.written_arguments().iter().any(Ty::needs_adapter)
                && (!self.is_foreign(ty) || ty.key.starts_with(REGION)) =>
            {
                true
            }
            Shape::Named(..) => ty.standard_name().is_some_and(|name| {
                let is_number = name.starts_with("NonZero") || name.starts_with("Atomic") && name != "AtomicPtr";
                !(ty.is_error() || is_number || STANDARD.contains(&name))
            }),
            _ => false,
        };
        self.parts_of([outer]).into_iter().find(lacks).cloned()
    }

    /// Whether it is a type of the user's or of another crate.
    pub fn is_foreign(&self, ty: &Ty) -> bool {
        let Shape::Named(path, _) = &ty.shape else { return matches!(ty.shape, Shape::Other) };
        !(path == "str"
            || path.starts_with("std::")
            || ty.is_error()
            || self.records.iter().any(|record| *record.name.text == **path))
    }

    pub fn is_known_to_have_serde(&self, ty: &Ty) -> bool {
        self.without_serde(ty).is_none() && self.parts_of([ty]).into_iter().all(|part| !self.is_foreign(part))
    }

    /// The same for a state. No adapter reaches into a table or a guard.
    pub fn without_serde_in(&self, state: StateId) -> Option<Ty> {
        let is_plain = self.states[state].ty().is_some();
        self.types_in(state)
            .into_iter()
            .find_map(|ty| self.without_serde(ty).or_else(|| (!is_plain && ty.needs_adapter()).then(|| ty.clone())))
    }

    /// A pointer in a state whose clones would no longer see the state's changes, if the state were read back.
    ///
    /// A state that is itself a pointer to a cell has none, since the runtime restores it through that pointer.
    pub fn shared_part(&self, state: StateId) -> Option<&Ty> {
        let whole = self.states[state].ty();
        let types = match whole.and_then(Ty::shared_target) {
            Some(target) if self.is_foreign(target) => return whole,
            Some(target) if target.is_cell() => target.arguments().iter().collect(),
            _ => self.types_in(state),
        };
        let can_change = |target| self.parts_of([target]).into_iter().any(Ty::is_cell);
        self.parts_of(types).into_iter().find(|part| part.shared_target().is_some_and(can_change))
    }

    /// The user's types in a state.
    pub fn types_in(&self, state: StateId) -> Vec<&Ty> {
        match &self.states[state].holds {
            Holds::Value(ty) => vec![ty],
            &Holds::Guard(id) => {
                self.guards[id].key.iter().map(|part| &part.owned).chain([&self.guards[id].value]).collect()
            }
            &Holds::Queues(id) => {
                let Aggregate { key, parts, .. } = &self.aggregates[id];
                let extremes = parts
                    .iter()
                    .filter_map(|part| if let PartKind::Extreme { ty, .. } = &part.kind { Some(ty) } else { None });
                key.iter().map(|part| &part.owned).chain(extremes).collect()
            }
            Holds::Operands(_) | Holds::Writer | Holds::Reader => Vec::new(),
        }
    }

    /// `types` and all that they are made of, through the flow's structs too. Each comes once.
    pub fn parts_of<'t>(&'t self, types: impl IntoIterator<Item = &'t Ty>) -> Vec<&'t Ty> {
        let (mut all, mut seen): (Vec<&Ty>, _) = (Vec::new(), std::collections::HashSet::new());
        let mut pending: Vec<&Ty> = types.into_iter().collect();
        while let Some(ty) = pending.pop() {
            if seen.insert((&ty.key, ty.statics)) {
                let record = self.records.iter().find(|record| *record.name.text == ty.key);
                // Another crate's type may not write its arguments.
                let arguments =
                    ty.written_arguments().iter().filter(|it| !(self.is_foreign(ty) && self.is_foreign(it)));
                pending.extend(arguments.chain(record.iter().flat_map(|it| &it.fields).map(|(_, field)| &field.ty)));
                all.push(ty);
            }
        }
        all
    }
}
