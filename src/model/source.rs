//! One file, and what became of it.

use std::rc::Rc;

use tracedrop_base::{Role, RunId};

use crate::{Bytes, Problems, Stacks, Stream};

#[derive(Clone)]
pub struct Source {
    pub name: String,
    pub format: Option<&'static str>,
    pub bytes: u64,
    pub run: Option<RunId>,
    pub role: Role,
    pub problems: Problems,
    pub database: Option<DatabaseFiles>,
    pub attachment: Option<Attachment>,
    /// `None` for an archive, whose members are sources of their own.
    pub content: Option<Content>,
}

/// What it takes to copy a file into a saved page.
#[derive(Clone)]
pub struct Content {
    pub stored: Bytes,
    /// Whether `stored` is a compressed file by itself.
    pub is_compressed: bool,
    /// Gives it unpacked.
    pub open: TextFile,
}

impl Source {
    /// The last part of the name.
    pub fn file_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }
}

/// A SQLite database, read in place.
#[derive(Clone)]
pub struct DatabaseFiles {
    /// The name that SQL knows it by.
    pub schema: String,
    pub main: Bytes,
    pub wal: Option<Bytes>,
}

/// Opens a text file from its start.
pub type TextFile = Rc<dyn Fn() -> Stream>;

/// A file that stays at hand, since what it is good for depends on files that may come later.
#[derive(Clone)]
pub enum Attachment {
    /// An ELF binary or debug file. `build_id` is empty when it has none.
    Binary {
        content: Bytes,
        build_id: Vec<u8>,
    },
    /// What a saved page keeps of a binary so that copied stacks can be unwound: an ELF file with no code or symbols.
    UnwindTables {
        content: Bytes,
        build_id: Vec<u8>,
    },
    /// The names and lines that had been resolved when a page was saved.
    SavedFrames(TextFile),
    KernelSymbols(TextFile),
    JitSymbols(TextFile),
    /// It may be source code.
    Text(TextFile),
    /// A recording that holds copies of stacks, to be unwound again when their binaries arrive.
    StackCopies(Bytes),
    /// The stacks of another encoding of its run. `perf script` has the names that were known on the recorded machine.
    Names(Rc<Stacks>),
}
