//! Why a whole file could not be used. Damage within a file is a problem, not an error.

use std::io;

use tracedrop_base::Role;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It is not a recording after all. The text completes "skipped: ".
    #[error("{0}")]
    NoTrace(String),
    #[error("{0}")]
    Unreadable(String),
    #[error("{}", describe(.0))]
    Io(#[from] io::Error),
}

pub type Result<T> = std::result::Result<T, Error>;

pub fn describe(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => {
            "it ends too early, so it was probably cut off while being written or copied".into()
        }
        _ => error.to_string(),
    }
}

impl From<Error> for Role {
    fn from(error: Error) -> Self {
        match error {
            Error::NoTrace(reason) => Self::Skipped(reason),
            error => Self::Unreadable(error.to_string()),
        }
    }
}
