//! The built-in functions that take constant memory.

use core::cmp::Ordering;
use core::fmt::Debug;
use core::marker::PhantomData;
use core::num::NonZeroU64;

use super::widen::Exact;
use super::{Aggregate, Overflow};

/// `count()`, up to the size of the window. It holds one more, so that an `Option` of a queue is no larger.
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct Tally<const MOST: u64 = { u64::MAX }>(NonZeroU64);

impl<const MOST: u64> Default for Tally<MOST> {
    fn default() -> Self {
        Self(NonZeroU64::MIN)
    }
}

impl<const MOST: u64> Tally<MOST> {
    /// Counts an entry.
    #[inline]
    pub fn add(&mut self) {
        self.0 = self.0.saturating_add(1);
    }

    /// Counts the entries of `later` too.
    pub fn merge(&mut self, later: &Self) {
        self.0 = self.0.saturating_add(later.0.get() - 1);
    }

    /// The entries in the window.
    #[inline]
    #[must_use]
    pub fn value(&self) -> u64 {
        MOST.min(self.0.get() - 1)
    }
}

/// `sum(x)`. An integer must have passed `check`.
#[derive(Default)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct Sum<T>(T);

/// `sum(x)` of integers in a window, a part of which can overflow though the whole does not.
#[derive(Default)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct WideSum<T>(i128, PhantomData<T>);

macro_rules! integer_sums {
    ($($integer:ty)*) => {$(
        impl Sum<$integer> {
            /// How far `x` is from zero.
            #[inline]
            #[must_use]
            pub fn magnitude(x: $integer) -> u64 {
                x.abs_diff(0)
            }

            /// Says whether `x` can be added.
            ///
            /// # Errors
            ///
            /// If the sum would overflow.
            #[inline]
            pub fn check(&self, x: $integer) -> Result<(), Overflow> {
                self.0.checked_add(x).map(drop).ok_or(Overflow)
            }
        }

        impl Aggregate for Sum<$integer> {
            type Input = $integer;
            type Output = $integer;

            #[inline]
            fn add(&mut self, x: &$integer) {
                self.0 = self.0.wrapping_add(*x);
            }

            fn merge(&mut self, later: &Self) {
                self.add(&later.0);
            }

            #[inline]
            fn value(&self) -> $integer {
                self.0
            }
        }
    )*};
}

integer_sums!(u64 i64);

impl Aggregate for Sum<f64> {
    type Input = f64;
    type Output = f64;

    #[inline]
    fn add(&mut self, x: &f64) {
        self.0 += x;
    }

    #[inline]
    fn merge(&mut self, later: &Self) {
        self.0 += later.0;
    }

    #[inline]
    fn value(&self) -> f64 {
        self.0
    }
}

impl<T: Into<i128> + TryFrom<i128>> WideSum<T> {
    pub(super) fn check(&self, x: T) -> Result<(), Overflow> {
        T::try_from(self.0 + x.into()).map(drop).map_err(|_| Overflow)
    }

    /// Whether the sum is in the range of its type.
    #[inline]
    #[must_use]
    pub fn fits(&self) -> bool {
        T::try_from(self.0).is_ok()
    }
}

impl<T: Copy + Debug + Default + Into<i128> + TryFrom<i128>> Aggregate for WideSum<T> {
    type Input = T;
    type Output = T;

    #[inline]
    fn add(&mut self, x: &T) {
        self.0 += (*x).into();
    }

    #[inline]
    fn merge(&mut self, later: &Self) {
        self.0 += later.0;
    }

    #[inline]
    fn value(&self) -> T {
        T::try_from(self.0).unwrap_or_default()
    }
}

/// `min(x)`.
pub type Min<T> = Extreme<T, false>;

/// `max(x)`.
pub type Max<T> = Extreme<T, true>;

/// A value that is not even equal to itself, such as a NaN, beats all others.
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct Extreme<T, const IS_MAX: bool>(Option<T>);

impl<T, const IS_MAX: bool> Default for Extreme<T, IS_MAX> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Clone + Debug + PartialOrd, const IS_MAX: bool> Aggregate for Extreme<T, IS_MAX> {
    type Input = T;
    type Output = T;

    #[inline]
    fn add(&mut self, x: &T) {
        let better = if IS_MAX { Ordering::Greater } else { Ordering::Less };
        let wins = |best: &T| x.partial_cmp(best).map_or_else(|| x.partial_cmp(x).is_none(), |order| order == better);
        if self.0.as_ref().is_none_or(wins) {
            self.0 = Some(x.clone());
        }
    }

    #[inline]
    fn merge(&mut self, later: &Self) {
        later.0.iter().for_each(|x| self.add(x));
    }

    #[inline]
    fn value(&self) -> T {
        self.0.clone().unwrap_or_else(|| unreachable!("a queue is read only once it has an entry"))
    }
}

/// `mean(x)`.
#[derive(Default)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct Mean {
    count: f64,
    sum: f64,
    /// The sum of the large entries over `SCALE`, for when `sum` overflows.
    scaled: f64,
}

const SCALE: f64 = 18_446_744_073_709_551_616.0;

impl Aggregate for Mean {
    type Input = f64;
    type Output = f64;

    #[inline]
    fn add(&mut self, &x: &f64) {
        // Scaling a tiny entry would make a subnormal number, which is slow.
        self.merge(&Self { count: 1.0, sum: x, scaled: if x.abs() < 1.0 { 0.0 } else { x } / SCALE });
    }

    #[inline]
    fn merge(&mut self, later: &Self) {
        self.count += later.count;
        self.sum += later.sum;
        self.scaled += later.scaled;
    }

    #[inline]
    fn value(&self) -> f64 {
        if self.sum.is_finite() { self.sum / self.count } else { self.scaled / self.count * SCALE }
    }
}

/// `variance(x)`, by the pairwise update of Chan and others.
#[derive(Clone, Copy, Default)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct Variance {
    count: f64,
    /// The first entry. The mean is relative to it, so that a large offset costs no precision.
    origin: f64,
    mean: f64,
    squares: f64,
}

impl Aggregate for Variance {
    type Input = Exact;
    type Output = f64;

    #[inline]
    fn add(&mut self, &Exact(x, rest): &Exact) {
        self.merge(&Self { count: 1.0, origin: x, mean: rest, squares: if x.is_finite() { 0.0 } else { f64::NAN } });
    }

    #[inline]
    fn merge(&mut self, later: &Self) {
        if self.count == 0.0 {
            *self = *later;
        } else if later.count > 0.0 {
            let (count, gap) = (self.count + later.count, (later.origin - self.origin) + (later.mean - self.mean));
            let step = gap * (later.count / count);
            self.squares += later.squares + gap * step * self.count;
            (self.count, self.mean) = (count, self.mean + step);
        }
    }

    #[inline]
    fn value(&self) -> f64 {
        self.squares / self.count
    }
}

/// `ewma(x, alpha)`, which starts at its first entry. Its entries take a running value `v` to `decay * v + weighted`.
#[derive(Clone, Copy, Default)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct Ewma {
    first: Option<f64>,
    decay: f64,
    weighted: f64,
    /// Whether `alpha` is 1, so that not even an infinity lasts.
    forgets: bool,
}

/// A decay that has underflowed is not truly zero, so it leaves an infinity as it is.
#[inline]
fn fade(x: f64, decay: f64) -> f64 {
    if x.is_finite() { x * decay } else { x }
}

/// Fades `x` and adds `later`. If nothing is added, a result that has faded below the normal numbers becomes zero: rounding
/// would otherwise hold it at a subnormal number for ever, and arithmetic on those is slow.
#[inline]
fn fade_and_add(x: f64, decay: f64, later: f64) -> f64 {
    let faded = fade(x, decay);
    if later == 0.0 {
        return flush_subnormal(faded, decay);
    }
    faded + later
}

/// It is cold so that the test before it is a branch, which costs other entries less than a select.
#[cold]
#[inline]
fn flush_subnormal(faded: f64, decay: f64) -> f64 {
    if faded.abs() < f64::MIN_POSITIVE && decay < 1.0 { 0.0 } else { faded }
}

impl Aggregate for Ewma {
    type Input = (f64, f64);
    type Output = f64;

    #[inline]
    fn add(&mut self, &(x, alpha): &(f64, f64)) {
        self.merge(&Self { first: Some(x), decay: 1.0 - alpha, weighted: alpha * x, forgets: alpha >= 1.0 });
    }

    #[inline]
    fn merge(&mut self, later: &Self) {
        if self.first.is_none() || later.forgets {
            *self = *later;
        } else if later.first.is_some() {
            self.weighted = fade_and_add(self.weighted, later.decay, later.weighted);
            // Rounding would hold it at a subnormal number for ever, and those are slow.
            self.decay = Some(self.decay * later.decay).filter(|decay| decay.is_normal()).unwrap_or(0.0);
        }
    }

    #[inline]
    fn value(&self) -> f64 {
        fade_and_add(self.first.unwrap_or_default(), self.decay, self.weighted)
    }
}
