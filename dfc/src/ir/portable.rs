//! Which of the types in a flow can be written as bytes and read back.

use super::program::Program;
use crate::ids::StateId;
use crate::types::{REGION, Shape, Ty};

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
        let is_plain = self.states[state].value.is_some();
        self.states[state]
            .types()
            .find_map(|ty| self.without_serde(ty).or_else(|| (!is_plain && ty.needs_adapter()).then(|| ty.clone())))
    }

    /// A pointer in a state whose clones would no longer see the state's changes, if the state were read back.
    ///
    /// A state that is itself a pointer to a cell has none, since the runtime restores it through that pointer.
    pub fn shared_part(&self, state: StateId) -> Option<&Ty> {
        let whole = self.states[state].value.as_ref();
        let types: Vec<&Ty> = match whole.and_then(Ty::shared_target) {
            Some(target) if self.is_foreign(target) => return whole,
            Some(target) if target.is_cell() => target.arguments().iter().collect(),
            _ => self.states[state].types().collect(),
        };
        let can_change = |target| self.parts_of([target]).into_iter().any(Ty::is_cell);
        self.parts_of(types).into_iter().find(|part| part.shared_target().is_some_and(can_change))
    }

    /// `types` and all that they are made of, through the flow's structs too. Each comes once.
    pub fn parts_of<'t>(&'t self, types: impl IntoIterator<Item = &'t Ty>) -> Vec<&'t Ty> {
        let (mut all, mut seen): (Vec<&Ty>, _) = (Vec::new(), std::collections::HashSet::new());
        let mut pending: Vec<&Ty> = types.into_iter().collect();
        while let Some(ty) = pending.pop() {
            if seen.insert((&ty.key, ty.statics)) {
                let record = self.record(ty);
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
