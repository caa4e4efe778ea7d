use std::vec::Vec;

use serde::{Deserialize, Serialize};

use super::{Decoder, Encoder, Trouble};

/// The other processes of a job. On one machine there are none.
pub trait Peers {
    /// Which process this is.
    fn shard(&self) -> crate::Shard;

    /// Gives `bytes` to every process, and returns what each gave.
    ///
    /// # Errors
    ///
    /// If the job has failed.
    fn all_gather(&self, bytes: Vec<u8>) -> Result<Vec<Vec<u8>>, Trouble>;
}

/// The bytes of one value.
pub fn encode(value: &(impl Serialize + ?Sized)) -> Result<Vec<u8>, Trouble> {
    let mut encoder = Encoder::default();
    encoder.put(value);
    encoder.take()
}

/// Gives `value` to every process, and returns what each gave.
pub fn exchange<T: Serialize + for<'b> Deserialize<'b>>(peers: &dyn Peers, value: &T) -> Result<Vec<T>, Trouble> {
    peers.all_gather(encode(value)?)?.iter().map(|bytes| Decoder(bytes).get()).collect()
}

/// No other process.
#[cfg(feature = "persist")]
pub struct Alone;

#[cfg(feature = "persist")]
impl Peers for Alone {
    fn shard(&self) -> crate::Shard {
        crate::Shard::WHOLE
    }

    fn all_gather(&self, bytes: Vec<u8>) -> Result<Vec<Vec<u8>>, Trouble> {
        Ok(std::vec![bytes])
    }
}
