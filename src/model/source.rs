//! One file, and what became of it.

use tracedrop_base::{Role, RunId, RunKey};

use crate::{Bytes, Content, Problems, Stacks};

#[derive(Clone)]
pub struct Source {
    pub name: String,
    pub format: Option<&'static str>,
    /// Its format can hold command lines or prompts that are in no metadata.
    pub may_hide_commands: bool,
    pub bytes: u64,
    /// Files that were opened together have the same number, and later ones a higher. Some are one run only if they come
    /// together, as files of spans are.
    pub batch: u32,
    /// Of a file that holds several runs, the first that is open.
    pub run: Option<RunId>,
    pub further_runs: Vec<RunId>,
    /// The runs in it that the user has closed while others stay open.
    pub closed_runs: Vec<RunKey>,
    pub role: Role,
    pub problems: Problems,
    pub database: Option<DatabaseFiles>,
    pub attachment: Option<Attachment>,
    /// `None` for an archive, whose members are sources of their own, and once it is closed.
    pub content: Option<Content>,
    /// What it and its companions add to their run's key, if they were read for events.
    pub digest: Option<RunKey>,
    /// A closed file stays in the list, with nothing else, since the ids of the others are their places in it.
    pub is_closed: bool,
}

impl Source {
    pub fn new(name: String, role: Role) -> Self {
        Self {
            name,
            format: None,
            may_hide_commands: false,
            bytes: 0,
            batch: 0,
            run: None,
            further_runs: Vec::new(),
            closed_runs: Vec::new(),
            role,
            problems: Problems::default(),
            database: None,
            attachment: None,
            content: None,
            digest: None,
            is_closed: false,
        }
    }

    /// The last part of the name.
    pub fn file_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    pub fn runs(&self) -> impl Iterator<Item = RunId> {
        self.run.into_iter().chain(self.further_runs.iter().copied())
    }

    pub fn is_of(&self, run: RunId) -> bool {
        self.runs().any(|own| own == run)
    }

    /// Whether it holds a part of its run, as opposed to a binary or a source file that only describes one.
    pub fn is_recording(&self) -> bool {
        self.run.is_some() && matches!(self.attachment, None | Some(Attachment::StackCopies(_) | Attachment::Names(_)))
    }
}

/// A SQLite database, read in place.
#[derive(Clone)]
pub struct DatabaseFiles {
    /// The name that SQL knows it by.
    pub schema: String,
    pub main: Bytes,
    /// Its write-ahead log or its rollback journal.
    pub log: Option<Bytes>,
}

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
    SavedFrames(Content),
    KernelSymbols(Content),
    JitSymbols(Content),
    /// It may be source code.
    Text(Content),
    /// A recording that holds copies of stacks, to be unwound again when their binaries arrive.
    StackCopies(Vec<Bytes>),
    /// The stacks of another encoding of its run. `perf script` has the names that were known on the recorded machine.
    Names(Stacks),
    /// A fact about the recorded machine that recordings lack, such as its NUMA nodes.
    Setting {
        key: &'static str,
        value: String,
    },
}
