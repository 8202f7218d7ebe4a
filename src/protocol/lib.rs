//! The requests and replies between the page and the engine.
//!
//! Times here are on the axis that all open runs share. [`session::RunInfo::shift`] leads back to a file's own clock.

pub mod area;
pub mod call_tree;
pub mod compare;
pub mod curve;
pub mod domain;
pub mod finding;
pub mod gpu;
pub mod grid;
pub mod hotspots;
pub mod mesh;
pub mod message;
pub mod ownership;
pub mod paint;
pub mod profile;
pub mod sched;
pub mod search;
pub mod served;
pub mod serving;
pub mod session;
pub mod share;
pub mod slice;
pub mod spans;
pub mod sql;
pub mod sql_text;
pub mod timeline;
pub mod transform;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tracedrop_base::Failure;

/// A request that the engine answers. Declare one with [`call!`].
pub trait Call: Serialize + DeserializeOwned + 'static {
    const NAME: &'static str;
    type Reply: Serialize + DeserializeOwned + 'static;
}

/// `call!(Request => Reply)` pairs a request type with its reply.
#[macro_export]
macro_rules! call {
    ($request:ident => $reply:ty) => {
        impl $crate::Call for $request {
            const NAME: &'static str = stringify!($request);
            type Reply = $reply;
        }
    };
}

/// The bytes that cross between page and worker, as one transferred buffer.
pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("protocol types have known lengths")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Failure> {
    decode_next(&mut &*bytes)
}

/// Decodes the value that `bytes` start with, and moves them past it. A struct is its fields in order, and a list is
/// its length as a `usize` and then its items, so a long message can be decoded a piece at a time.
pub fn decode_next<T: DeserializeOwned>(bytes: &mut &[u8]) -> Result<T, Failure> {
    let (value, rest) = postcard::take_from_bytes(bytes)
        .map_err(|error| Failure::new(format!("A message could not be decoded: {error}")))?;
    *bytes = rest;
    Ok(value)
}
