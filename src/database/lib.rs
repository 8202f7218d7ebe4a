//! Reads SQLite files in place, and never writes them. The same code serves the page and the command line.

mod guard;
mod image;
mod journal;
#[cfg(all(target_arch = "wasm32", not(debug_assertions)))]
mod memcmp;
mod overlay;
mod schema;
mod scrub;
mod table_writer;
mod vfs;
mod wal;

use std::borrow::Cow;
use std::ops::Deref;
use std::rc::Rc;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags};
use tracedrop_base::Failure;
use tracedrop_base::table::Cell;
use tracedrop_model::{DatabaseFiles, ReadAhead};

pub use self::guard::guard;
use self::image::{Image, cut_short};
pub use self::image::{is_database, is_log, lacks_journal, may_lack_log};
pub use self::schema::{TableColumn, quote};
pub use self::scrub::write_scrubbed;
pub use self::table_writer::TableWriter;
use self::vfs::Mount;

/// A private connection to one database.
pub struct Database {
    connection: Connection,
    mount: Mount,
}

impl Database {
    /// Reads the header, the log and the schema, and no more.
    pub fn open(files: &DatabaseFiles) -> Result<Self, Failure> {
        let image = Rc::new(Image::new(files)?);
        Self::connect(Mount::new(image.clone()))
            .map_err(|failure| image.shortfall.as_deref().map_or(failure, cut_short))
    }

    fn connect(mount: Mount) -> Result<Self, Failure> {
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut connection = Connection::open_with_flags(mount.uri(), flags).map_err(failure)?;
        // Our VFS has no temporary files to sort in.
        connection.pragma_update(None, "temp_store", "memory").map_err(failure)?;
        schema::check(&connection)?;
        guard(&mut connection).map_err(failure)?;
        Ok(Self { connection, mount })
    }

    /// For a file that is cut short, "has 10 bytes of 20". Reading a row beyond the cut is an error.
    pub fn shortfall(&self) -> Option<&str> {
        self.mount.image.shortfall.as_deref()
    }

    /// Call it between the rows of a long scan, which then does not wait for the file.
    pub async fn read_ahead(&self, ahead: &mut ReadAhead) {
        ahead.feed(&self.mount.image.main).await;
    }

    /// What another connection on this thread can `ATTACH`, while this one lives.
    pub fn uri(&self) -> String {
        self.mount.uri()
    }
}

impl Deref for Database {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}

/// SQLite's error in words for the user.
pub fn failure(error: rusqlite::Error) -> Failure {
    Failure::new(match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            format!("the database is damaged or cut short: {error}")
        }
        Some(ErrorCode::SystemIoFailure) => {
            "the database could not be read; it may have changed or been deleted since it was opened".to_owned()
        }
        Some(ErrorCode::ReadOnly) => "databases are never written".to_owned(),
        Some(ErrorCode::OutOfMemory) => "the query needs more memory than there is".to_owned(),
        Some(ErrorCode::AuthorizationForStatementDenied) => {
            "this statement is not allowed: a query can read what is open, and nothing else".to_owned()
        }
        _ => match error {
            rusqlite::Error::SqlInputError { msg, .. } => msg,
            error => error.to_string(),
        },
    })
}

#[inline]
pub fn cell(value: ValueRef<'_>) -> Cell<'_> {
    match value {
        ValueRef::Null => Cell::Null,
        ValueRef::Integer(integer) => Cell::Integer(integer),
        ValueRef::Real(real) => Cell::Real(real),
        ValueRef::Text(bytes) => text(bytes).into(),
        ValueRef::Blob(blob) => Cell::Blob(blob.into()),
    }
}

/// As [`String::from_utf8_lossy`], which goes byte by byte where the check for valid text uses SIMD.
#[inline]
pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    simdutf8::basic::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::from)
}

#[cfg(test)]
mod tests;
