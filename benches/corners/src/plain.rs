//! Each feature as one would write it without dfc.

use foldhash::HashMap;

/// The work between `parse` and the sum.
pub trait Feature: Default + Send {
    fn push(&mut self, x: u64, out: &mut impl FnMut(u64));
    fn finish(&mut self, _out: &mut impl FnMut(u64)) {}
}

macro_rules! stateless {
    ($name:ident, |$x:ident| $outputs:expr) => {
        #[derive(Default)]
        pub struct $name;

        impl Feature for $name {
            fn push(&mut self, $x: u64, out: &mut impl FnMut(u64)) {
                $outputs.into_iter().for_each(out);
            }
        }
    };
}

stateless!(Handler, |x| [if x.is_multiple_of(100) { x + 1 } else { x / 3 }]);
stateless!(Choice, |x| (!x.is_multiple_of(8)).then_some(if x % 8 == 1 { x / 3 } else { x / 5 }));
stateless!(Join, |x| [(x / 3) ^ (x / 5)]);
stateless!(Looping, |x| std::iter::successors(Some(x), |x| Some(x / 1000)).find(|&x| x < 1000));

fn mixed(items: &[u64]) -> u64 {
    items.iter().fold(0, |all, x| all ^ x)
}

#[derive(Default)]
pub struct Gather(Vec<u64>);

impl Feature for Gather {
    fn push(&mut self, x: u64, out: &mut impl FnMut(u64)) {
        self.0.clear();
        self.0.extend((0..x % 8).map(|index| x >> index));
        out(self.0.iter().copied().max().unwrap_or(0));
    }
}

#[derive(Default)]
pub struct Stream([u64; 8], usize);

impl Feature for Stream {
    fn push(&mut self, x: u64, out: &mut impl FnMut(u64)) {
        self.0[self.1] = x;
        self.1 += 1;
        if self.1 == 8 {
            out(mixed(&self.0));
            self.0.copy_within(4.., 0);
            self.1 = 4;
        }
    }
}

#[derive(Default)]
pub struct Aggregate<const KEYS: u64 = 500>(HashMap<u64, (u64, u64)>);

impl<const KEYS: u64> Feature for Aggregate<KEYS> {
    fn push(&mut self, x: u64, _: &mut impl FnMut(u64)) {
        let (n, most) = self.0.entry(x % KEYS * 7_777_777).or_default();
        (*n, *most) = (*n + 1, x.max(*most));
    }

    fn finish(&mut self, out: &mut impl FnMut(u64)) {
        let mut rows: Vec<_> = self.0.drain().collect();
        rows.sort_unstable_by_key(|&(key, _)| key);
        rows.into_iter().for_each(|(_, (n, most))| out(n ^ most));
    }
}

#[derive(Default)]
pub struct KeyedJoin([HashMap<u64, u64>; 2]);

impl Feature for KeyedJoin {
    fn push(&mut self, x: u64, out: &mut impl FnMut(u64)) {
        let (id, side) = (x >> 21, usize::from(x >> 20 & 1 == 0));
        match self.0[1 - side].remove(&id) {
            Some(other) => out(id ^ x ^ other),
            None => _ = self.0[side].insert(id, x),
        }
    }
}

#[derive(Default)]
pub struct Window(Aggregate<50>, u64);

impl Feature for Window {
    fn push(&mut self, x: u64, out: &mut impl FnMut(u64)) {
        if x >> 20 >= self.1 {
            self.0.finish(out);
            self.1 = (x >> 20) / 1000 * 1000 + 1000;
        }
        self.0.push(x, out);
    }

    fn finish(&mut self, out: &mut impl FnMut(u64)) {
        self.0.finish(out);
    }
}

#[derive(Default)]
pub struct Batch(Vec<u64>);

impl Feature for Batch {
    fn push(&mut self, x: u64, out: &mut impl FnMut(u64)) {
        self.0.push(x);
        if self.0.len() == 100 {
            self.finish(out);
        }
    }

    fn finish(&mut self, out: &mut impl FnMut(u64)) {
        out(mixed(&self.0));
        self.0.clear();
    }
}

/// It stands for a guard, and for a shuffled state.
#[derive(Default)]
pub struct Counts(HashMap<u64, u64>);

impl Feature for Counts {
    fn push(&mut self, x: u64, out: &mut impl FnMut(u64)) {
        let count = self.0.entry(x % 500 * 7_777_777).or_default();
        *count += 1;
        out(x ^ *count);
    }
}
