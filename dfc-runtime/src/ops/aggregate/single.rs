use super::Summary;
use super::watched::Watched;

/// The one queue of an aggregate that has no `by`. It needs no heap.
pub struct Single<Q>(pub(super) Watched<Option<Q>>);

impl<Q: Summary> Single<Q> {
    /// No entry yet.
    #[must_use]
    pub const fn new() -> Self {
        Self(Watched::new(None))
    }

    /// As `Queues::update`.
    #[inline]
    pub fn update<R>(&mut self, (): (), change: impl FnOnce(&mut Q) -> (R, bool)) -> R {
        self.0.change(|slot| {
            let (result, closes) = change(slot.get_or_insert_default());
            if closes {
                *slot = None;
            }
            result
        })
    }

    /// The values, if there is an entry.
    pub fn get(&self) -> Option<Q::Values> {
        self.0.read(|slot| slot.as_ref().map(Q::values))
    }
}
