//! `converged(a, epsilon)`, in one form that needs no heap and in one that grows with a key's updates.

#[cfg(feature = "alloc")]
use super::few::Few;
use super::widen::Exact;

/// How many values `converged` looks at.
const STEADY_UPDATES: usize = 10;

/// Stands for an update that has not come yet.
const MISSING: Exact = Exact(f64::NAN, 0.0);

/// The form for an aggregate with no key. Both forms are stored as this one.
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct Converged {
    recent: [Exact; STEADY_UPDATES],
    next: usize,
    epsilon: f64,
}

impl Default for Converged {
    fn default() -> Self {
        Self { recent: [MISSING; STEADY_UPDATES], next: 0, epsilon: 0.0 }
    }
}

impl Converged {
    /// Notes the value of `a` after an update.
    #[inline]
    pub fn add(&mut self, &(a, epsilon): &(Exact, f64)) {
        self.recent[self.next] = a;
        (self.next, self.epsilon) = ((self.next + 1) % STEADY_UPDATES, epsilon);
    }

    /// Whether the last values all lie within `epsilon` of one another.
    #[inline]
    #[must_use]
    pub fn value(&self) -> bool {
        is_steady(&self.recent, self.epsilon)
    }
}

#[inline]
fn is_steady(recent: &[Exact; STEADY_UPDATES], epsilon: f64) -> bool {
    let offsets = recent.map(|Exact(a, rest)| (a - recent[0].0) + rest);
    let least = offsets.into_iter().fold(f64::INFINITY, |least, a| if a < least { a } else { least });
    offsets.iter().all(|a| a - least <= epsilon)
}

/// The form for an aggregate with a key, which holds only the updates that the key has had.
#[cfg(feature = "alloc")]
#[derive(Clone, Default)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
#[cfg_attr(feature = "serde", serde(from = "Converged", into = "Converged"))]
pub struct KeyedConverged {
    recent: Few<Exact>,
    next: usize,
    epsilon: f64,
}

#[cfg(feature = "alloc")]
impl KeyedConverged {
    /// Notes the value of `a` after an update.
    #[inline]
    pub fn add(&mut self, &(a, epsilon): &(Exact, f64)) {
        match self.recent.get_mut(self.next) {
            Some(oldest) => *oldest = a,
            None => self.recent.push(a),
        }
        (self.next, self.epsilon) = ((self.next + 1) % STEADY_UPDATES, epsilon);
    }

    /// Whether the last values all lie within `epsilon` of one another.
    #[inline]
    #[must_use]
    pub fn value(&self) -> bool {
        self.recent.first_chunk().is_some_and(|recent| is_steady(recent, self.epsilon))
    }
}

#[cfg(feature = "serde")]
impl From<KeyedConverged> for Converged {
    fn from(KeyedConverged { recent, next, epsilon }: KeyedConverged) -> Self {
        Self { recent: core::array::from_fn(|index| recent.get(index).copied().unwrap_or(MISSING)), next, epsilon }
    }
}

#[cfg(feature = "serde")]
impl From<Converged> for KeyedConverged {
    fn from(Converged { recent, next, epsilon }: Converged) -> Self {
        let is_filled = |slot: &Exact| slot.0.to_bits() != MISSING.0.to_bits();
        let filled = recent.iter().rposition(is_filled).map_or(0, |last| last + 1).max(next);
        Self { recent: recent.into_iter().take(filled).collect(), next, epsilon }
    }
}
