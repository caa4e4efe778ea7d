//! A made-up sonar.

use crate::flow::{BEAMS, PingOut};

/// Gives slices in which a loud target crosses the beams and fades now and then, and a faint one stays put.
pub struct Sonar(pub std::ops::Range<u8>);

impl Sonar {
    pub fn ping(&mut self) -> Option<PingOut> {
        let slice = self.0.next()?;
        let mut echo = [1.0; BEAMS];
        if slice % 3 != 2 {
            echo[usize::from(slice) % 24..][..2].fill(40.0);
        }
        if slice % 4 == 0 {
            echo[30] = 8.0;
        }
        Some(PingOut { echo, compass: 90.0 + f32::from(slice % 3) - 1.0 })
    }
}
