//! Facts about Rust's own syntax, and helpers for writing it.

pub mod docs;
mod generics;
mod macros;
mod namer;
mod tokens;
mod words;

pub use generics::{LASTING, as_argument, free_names, parameter_word, rename_lifetimes};
pub use macros::{replace_in_macro, replace_words};
pub use namer::{Namer, camel_case, local_name};
pub use tokens::{
    Mark, absolute, embedded, expand_marks, field_value, module_of, number, or_unit, prelude_module, regroup,
    spell_marks, tuple, whole,
};
pub use words::{
    PRELUDE_NAMES, capitalised, count_tokens, each_word, expression_text, identifier, is_keyword, is_number, is_plain,
    is_primitive, is_usable, snake_case, type_text,
};
