//! Keeps a node's error for the `RunError`, as well as its type allows.
//!
//! A flow puts no bound on its error types. The macros pick the best of the `By*` traits by method resolution, which
//! tries the receiver with the most references first.

#[cfg(feature = "alloc")]
use alloc::string::ToString;
use core::any::type_name;
use core::cell::Cell;
use core::error::Error;
use core::fmt::{self, Debug, Display};

/// Moves an error that borrows nothing into a `Cause`.
#[doc(hidden)]
#[macro_export]
macro_rules! cause {
    ($error:expr) => {{
        #[allow(unused_imports)]
        use $crate::internal::{ByDebug as _, ByDisplay as _, ByError as _, ByName as _};
        (&&&&$crate::internal::Probe::new($error)).into_cause()
    }};
}

/// Makes a `Cause` from the text of an error that cannot be kept.
#[doc(hidden)]
#[macro_export]
macro_rules! describe {
    ($error:expr) => {{
        #[allow(unused_imports)]
        use $crate::internal::{ByDebug as _, ByDisplay as _, ByName as _};
        (&&&$crate::internal::Probe::new(&$error)).into_cause()
    }};
}

/// A node's error. Without a heap it is empty.
#[derive(Clone, Debug, Default)]
pub struct Cause(#[cfg(feature = "alloc")] Option<Kept>);

#[cfg(all(feature = "alloc", target_has_atomic = "ptr"))]
type Kept = alloc::sync::Arc<dyn Error + Send + Sync>;

/// A target without atomics has no `Arc`, and an `Rc` would not be `Send`. So a clone keeps only the error's text.
#[cfg(all(feature = "alloc", not(target_has_atomic = "ptr")))]
#[derive(Debug)]
struct Kept(crate::Error);

#[cfg(all(feature = "alloc", not(target_has_atomic = "ptr")))]
const _: () = {
    impl Clone for Kept {
        fn clone(&self) -> Self {
            Self(self.0.to_string().into())
        }
    }

    impl From<crate::Error> for Kept {
        fn from(error: crate::Error) -> Self {
            Self(error)
        }
    }

    impl core::ops::Deref for Kept {
        type Target = dyn Error + Send + Sync;

        fn deref(&self) -> &Self::Target {
            &*self.0
        }
    }
};

#[cfg(feature = "alloc")]
impl Cause {
    pub(crate) fn from_text(text: fmt::Arguments<'_>) -> Self {
        Self(Some(crate::Error::from(text.to_string()).into()))
    }

    pub(crate) fn get(&self) -> Option<&(dyn Error + Send + Sync + 'static)> {
        self.0.as_deref()
    }
}

#[cfg(not(feature = "alloc"))]
impl Cause {
    fn from_text(_: fmt::Arguments<'_>) -> Self {
        Self()
    }

    #[expect(clippy::unused_self, reason = "the signature with a heap")]
    pub(crate) fn get(&self) -> Option<&(dyn Error + Send + Sync + 'static)> {
        None
    }
}

/// The receiver of the `By*` methods.
pub struct Probe<E>(Cell<Option<E>>);

impl<E> Probe<E> {
    /// Wraps `error`.
    pub fn new(error: E) -> Self {
        Self(Cell::new(Some(error)))
    }

    fn convert(&self, convert: impl FnOnce(E) -> Cause) -> Cause {
        self.0.take().map(convert).unwrap_or_default()
    }
}

macro_rules! probe_trait {
    ($(#[$doc:meta] $name:ident)*) => {$(
        #[$doc]
        pub trait $name {
            /// The wrapped error as a `Cause`.
            #[expect(clippy::wrong_self_convention, reason = "the choice of trait depends on `&self`")]
            fn into_cause(&self) -> Cause;
        }
    )*};
}

probe_trait! {
    /// Keeps the error itself.
    ByError
    /// Keeps the error's `Display` text.
    ByDisplay
    /// Keeps the error's `Debug` text.
    ByDebug
    /// Keeps the name of the error's type.
    ByName
}

#[cfg(feature = "alloc")]
impl<E: Into<crate::Error>> ByError for &&&Probe<E> {
    fn into_cause(&self) -> Cause {
        self.convert(|error| Cause(Some(error.into().into())))
    }
}

impl<E: Display> ByDisplay for &&Probe<E> {
    fn into_cause(&self) -> Cause {
        self.convert(|error| Cause::from_text(format_args!("{error}")))
    }
}

impl<E: Debug> ByDebug for &Probe<E> {
    fn into_cause(&self) -> Cause {
        self.convert(|error| Cause::from_text(format_args!("{error:?}")))
    }
}

impl<E> ByName for Probe<E> {
    fn into_cause(&self) -> Cause {
        Cause::from_text(format_args!("a value of type `{}`", type_name::<E>().trim_start_matches('&')))
    }
}
