use std::collections::BTreeMap;

/// A number of events, as a sum of a constant and of counts that depend on the data.
///
/// Where all the lines of a choice meet again, their unknown counts cancel.
#[derive(Clone, Default)]
pub struct Rate(BTreeMap<Option<usize>, i128>);

impl Rate {
    pub fn fixed(count: i128) -> Self {
        Self([(None, count)].into())
    }

    pub fn unknown(id: usize) -> Self {
        Self([(Some(id), 1)].into())
    }

    pub fn add(&mut self, other: &Self, factor: i128) {
        for (&term, &weight) in &other.0 {
            let sum = self.0.get(&term).map_or(0, |old| *old).saturating_add(weight.saturating_mul(factor));
            if sum == 0 {
                self.0.remove(&term)
            } else {
                self.0.insert(term, sum)
            };
        }
    }

    pub fn as_fixed(&self) -> Option<u64> {
        self.0.keys().all(Option::is_none).then(|| u64::try_from(self.0.values().sum::<i128>()).ok())?
    }
}
