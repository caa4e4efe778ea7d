//! Which fields can feed which parameters.

use super::{Access, Can, Shape, Ty};

/// The traits that a `dyn` type may lose in a coercion.
const AUTO_TRAITS: [&str; 5] = ["Send", "Sync", "Unpin", "UnwindSafe", "RefUnwindSafe"];

impl Ty {
    pub fn is_same(&self, other: &Self) -> bool {
        self.key == other.key && self.statics == other.statics
    }

    /// Whether it is `other`, or only rustc can tell, because one of them is an associated type or an array of those.
    pub fn may_be(&self, other: &Self) -> bool {
        let is_associated = |ty: &Self| matches!(&ty.syntax, syn::Type::Path(path) if path.qself.is_some());
        match (&self.shape, &other.shape) {
            (Shape::Array(item, length @ Some(_)), Shape::Array(theirs, their_length)) => {
                length == their_length && item.may_be(theirs)
            }
            _ => self.is_same(other) || is_associated(self) || is_associated(other),
        }
    }

    /// Whether it is `wanted`, or differs only in lifetimes that last longer.
    pub fn fits(&self, wanted: &Self) -> bool {
        self.key == wanted.key && self.statics >= wanted.statics
    }

    /// Whether a field of this type can be given for a parameter of type `wanted`.
    pub fn feeds(&self, wanted: &Self) -> bool {
        self.fits(wanted)
            || match (&self.shape, &wanted.shape) {
                (
                    &Shape::Reference { is_mutable, is_static, .. },
                    Shape::Reference { is_static: must_be_static, .. },
                ) => {
                    let may_change = is_mutable || wanted.access() == Access::Shared;
                    (may_change) && (is_static && !is_mutable || !must_be_static) && self.dereferences(wanted).is_some()
                }
                (Shape::Reference { to, .. }, _) => wanted.is_copy && to.fits(wanted),
                (_, Shape::Reference { is_static, .. }) => !is_static && self.dereferences(wanted).is_some(),
                _ => false,
            }
    }

    /// How many `*` generated code has to write to feed the reference `wanted`. Rust finds them itself, except on the way
    /// to an array or a `dyn` type. For one thing, it would make a `dyn Any` of a box rather than of what is in it.
    pub fn written_dereferences(&self, wanted: &Self) -> usize {
        let is_unsized = |(_, reached): &(usize, &Self)| matches!(reached.shape, Shape::Array(..) | Shape::Dynamic(_));
        self.dereferences(wanted).filter(is_unsized).map_or(0, |(count, _)| count)
    }

    /// How often this type is dereferenced to feed the reference `wanted`, and the type that is reached.
    fn dereferences(&self, wanted: &Self) -> Option<(usize, &Self)> {
        let is_shared = wanted.access() == Access::Shared;
        let chain = std::iter::successors(Some(self.referent()), |ty| {
            let target = ty.target.as_ref().or(ty.is_reference().then(|| ty.referent()));
            target.filter(|_| is_shared || ty.can(Can::DEREF_MUT))
        });
        chain.enumerate().find(|(_, ty)| ty.fits(wanted.referent()) || ty.unsizes_to(wanted.referent()))
    }

    fn unsizes_to(&self, target: &Self) -> bool {
        let is_auto = |key: &String| key.rsplit("::").next().is_some_and(|name| AUTO_TRAITS.contains(&name));
        match (&self.shape, &target.shape) {
            (Shape::Array(item, _) | Shape::VArray(item, _), Shape::Slice(wanted)) => item.fits(wanted),
            (Shape::Dynamic(own), Shape::Dynamic(wanted)) => {
                let has_all = wanted.iter().all(|it| own.contains(it));
                has_all && own.iter().all(|it| wanted.contains(it) || is_auto(it)) && self.statics >= target.statics
            }
            _ => false,
        }
    }
}
