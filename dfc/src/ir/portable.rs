//! Which of the types in a flow can be written as bytes and read back.

use super::program::Program;
use crate::prelude::*;
use crate::types::{Can, REGION, Shape, Ty};

impl Program {
    /// A part of a field's type that is known not to survive being written and read back.
    pub fn without_serde(&self, field: &Ty) -> Option<Ty> {
        let outer =
            if matches!(field.shape, Shape::Reference { is_static: false, .. }) { field.referent() } else { field };
        let lacks = |ty: &&Ty| match &ty.shape {
            Shape::Reference { is_static, .. } => *is_static || !ty.is_text_or_bytes(),
            Shape::Dynamic(_) => true,
            _ if !ty.can(Can::CONTAIN)
                && ty.written_arguments().iter().any(Ty::needs_adapter)
                && (!self.is_foreign(ty) || ty.key.starts_with(REGION)) =>
            {
                true
            }
            _ => ty.path().starts_with("std::") && !ty.can(Can::SERIALIZE),
        };
        self.parts_of([outer]).into_iter().find(lacks).cloned()
    }

    /// Whether it is a type of the user's or of another crate.
    pub fn is_foreign(&self, ty: &Ty) -> bool {
        let Shape::Named(path, _) = &ty.shape else { return matches!(ty.shape, Shape::Other) };
        let is_known = path == "str" || path.starts_with("std::") || ty.can(Can::BE_ERROR);
        !(is_known || self.records.iter().any(|record| *record.name.text == **path))
    }

    pub fn is_known_to_have_serde(&self, ty: &Ty) -> bool {
        self.without_serde(ty).is_none() && self.parts_of([ty]).into_iter().all(|part| !self.is_foreign(part))
    }

    /// A part of a state's type that serde cannot write. No adapter reaches into a table or a guard.
    pub fn without_serde_in(&self, state: StateId) -> Option<Ty> {
        let is_plain = self.states[state].value.is_some();
        let mut types = self.states[state].types();
        types.find_map(|ty| self.without_serde(ty).or_else(|| (!is_plain && ty.needs_adapter()).then(|| ty.clone())))
    }

    /// A pointer in a state whose clones would no longer see the state's changes, if the state were read back.
    ///
    /// A state that is itself a pointer to a cell has none, since the runtime restores it through that pointer.
    pub fn shared_part(&self, state: StateId) -> Option<&Ty> {
        let whole = self.states[state].value.as_ref();
        let types: Vec<&Ty> = match whole.filter(|it| it.can(Can::SHARE)).and_then(|it| it.arguments().first()) {
            Some(target) if self.is_foreign(target) => return whole,
            Some(target) if target.can(Can::CHANGE_SHARED) => target.arguments().iter().collect(),
            _ => self.states[state].types().collect(),
        };
        let can_change = |part: &&Ty| self.parts_of(part.arguments()).iter().any(|it| it.can(Can::CHANGE_SHARED));
        self.parts_of(types).into_iter().find(|part| part.can(Can::SHARE) && can_change(part))
    }

    /// `types` and all that they are made of, through the flow's structs too. Each comes once.
    pub fn parts_of<'t>(&'t self, types: impl IntoIterator<Item = &'t Ty>) -> Vec<&'t Ty> {
        let (mut all, mut seen): (Vec<&Ty>, _) = (Vec::new(), HashSet::new());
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
