use alloc::boxed::Box;

/// The error of a node that is declared with a bare `!`, or only named in `handle error`.
///
/// Any error or string converts into it, with `?` or `into`.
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
