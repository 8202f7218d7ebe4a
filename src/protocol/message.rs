//! The envelopes that the page and the worker post to each other.
//!
//! A posted message is a JavaScript array: the encoded envelope, the encoded request or reply if the
//! envelope has one, and for [`ToWorker::Open`] an array of `File`s. The answer
//! to [`ToWorker::Export`] has its `Blob` in place of the reply.

use serde::{Deserialize, Serialize};
use tracedrop_base::{Failure, Progress};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ToWorker {
    /// Carries the request whose [`crate::Call::NAME`] is `name`.
    Call { id: u32, name: String },
    /// Carries a [`crate::session::Open`], and is answered with a [`crate::session::Opened`].
    Open { id: u32 },
    /// Carries a [`crate::share::WriteExport`], and is answered with a `Blob`.
    Export { id: u32 },
    /// Drops the work where it next pauses; no reply follows. A cancelled `Open` leaves the session as it was.
    Cancel { id: u32 },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum FromWorker {
    /// The first message: the worker now listens.
    Ready,
    /// Asks for another worker, which is to be given the port that comes with this.
    NeedsHelper(Helper),
    /// Carries a `Blob` that the worker cannot read. Its `ArrayBuffer`, or `undefined` if the page cannot read it either,
    /// is to be sent to the port that comes with this.
    NeedsCopy,
    Progress {
        id: u32,
        progress: Progress,
    },
    /// Carries the reply.
    Done {
        id: u32,
    },
    Failed {
        id: u32,
        failure: Failure,
    },
    /// The worker cannot go on, and the page must start another.
    Crashed {
        cause: String,
    },
}

/// The workers that help the engine's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Helper {
    /// Streams and unpacks files.
    Reader,
    /// Decodes files as one of a pool, and ends itself when it is no longer needed.
    Decoder,
}

impl Helper {
    /// The function of the worker's module that starts it.
    pub fn entry(self) -> &'static str {
        match self {
            Self::Reader => "serveReading",
            Self::Decoder => "serveDecoding",
        }
    }
}
