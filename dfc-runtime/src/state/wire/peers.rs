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

    /// The same for process 0 alone. What the others get back has no meaning.
    ///
    /// # Errors
    ///
    /// If the job has failed.
    fn gather(&self, bytes: Vec<u8>) -> Result<Vec<Vec<u8>>, Trouble> {
        self.all_gather(bytes)
    }
}

/// The bytes of one value.
pub fn encode(value: &(impl Serialize + ?Sized)) -> Result<Vec<u8>, Trouble> {
    let mut encoder = Encoder::default();
    encoder.put(value);
    encoder.finish()
}

/// Gives `value` to every process, and returns what each gave.
pub fn exchange<T: Serialize + for<'b> Deserialize<'b>>(peers: &dyn Peers, value: &T) -> Result<Vec<T>, Trouble> {
    peers.all_gather(encode(value)?)?.iter().map(|bytes| Decoder(bytes).get()).collect()
}

/// The first trouble that any process has.
#[cfg(feature = "persist")]
pub fn together<T>(peers: &dyn Peers, result: Result<T, Trouble>) -> Result<T, Trouble> {
    let troubles = exchange(peers, &result.as_ref().err().cloned())?;
    let elsewhere = troubles
        .into_iter()
        .enumerate()
        .find_map(|(process, trouble)| Some(std::format!("in process {process}: {}", trouble?)));
    result.and_then(|value| elsewhere.map_or(Ok(value), Err))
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
