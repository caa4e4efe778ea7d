use alloc::boxed::Box;

/// The boxed error type of a node that does not name an error type of its own.
///
/// A node has this error type if it is declared with a bare `!`, or is only named in `handle error`. Any error or
/// string converts into it with `?` or `into`.
///
/// ```
/// fn port(text: &str) -> Result<u16, dfc_runtime::Error> {
///     if text.is_empty() {
///         return Err("no port".into());
///     }
///     Ok(text.parse()?)
/// }
///
/// assert_eq!(port("").unwrap_err().to_string(), "no port");
/// assert!(port("x").unwrap_err().is::<std::num::ParseIntError>());
/// ```
pub type Error = Box<dyn core::error::Error + Send + Sync>;
