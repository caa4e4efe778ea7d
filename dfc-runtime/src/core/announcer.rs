//! Tells the user of a failure while the run is still going on.

#[cfg(feature = "alloc")]
use alloc::{boxed::Box, vec::Vec};
#[cfg(feature = "alloc")]
use core::error::Error;

use crate::core::fault::Fault;
#[cfg(feature = "alloc")]
use crate::core::fault::FaultKind;

/// What `Flow::on_failure` takes: a function of a node's name and its error.
#[cfg(feature = "alloc")]
pub type Listener = Box<dyn FnMut(&'static str, &(dyn Error + Send + Sync + 'static)) + Send + Sync>;

/// Gives each node's first fault to the user's listener, or else prints it.
#[derive(Default)]
pub(crate) struct Announcer {
    #[cfg(feature = "alloc")]
    pub listener: Option<Listener>,
    #[cfg(feature = "alloc")]
    announced: Vec<Fault>,
}

#[cfg(feature = "alloc")]
impl Announcer {
    /// The fault of this kind that has been announced for `node`.
    pub fn earlier(&self, node: &str, kind: FaultKind) -> Option<&Fault> {
        self.announced.iter().find(|fault| fault.node == node && fault.kind == kind)
    }

    /// `outlook` says what becomes of the run.
    #[cfg_attr(not(feature = "std"), expect(unused_variables, reason = "there is nowhere to print"))]
    pub fn announce(&mut self, fault: &Fault, outlook: &str) {
        if self.earlier(fault.node, fault.kind).is_some() {
            return;
        }
        self.announced.push(fault.clone());
        if let Some(listener) = &mut self.listener {
            fault.cause.get().into_iter().for_each(|error| listener(fault.node, error));
        } else {
            // Standard error may be the very thing that has failed, and `eprintln!` would then panic.
            #[cfg(feature = "std")]
            let _ = std::io::Write::write_all(
                &mut std::io::stderr(),
                std::format!("dfc: {fault} ({outlook})\n").as_bytes(),
            );
        }
    }
}

#[cfg(not(feature = "alloc"))]
impl Announcer {
    #[expect(clippy::unused_self, reason = "the signature with a heap")]
    pub fn announce(&mut self, _: &Fault, _: &str) {}
}

/// The outlook after a failure that does not end the run.
pub(crate) const RUN_GOES_ON: &str = "the run goes on";

/// The outlook after one source has stopped.
pub(crate) const OTHERS_GO_ON: &str = "the other sources and doors go on";
