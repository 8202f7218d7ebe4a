//! A lenient, lazy JSON reader for traces as their producers write them.
//!
//! It accepts raw control characters and invalid UTF-8 in strings, unknown escapes, stray commas, and bare words such
//! as `NaN`. Nothing is parsed until it is asked for, nothing recurses, and a text that merely stops too early is told
//! apart from a wrong one, so that a caller can read more and try again.

mod decimal;
mod path;
pub mod scan;
mod strict;
mod text;
mod value;

pub use decimal::{plain_scaled, scaled};
pub use path::Path;
pub use strict::strict_into;
pub use text::{literal, quote_into, unescape};
pub use value::{Kind, Object, Value};
