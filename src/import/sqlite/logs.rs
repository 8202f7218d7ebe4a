//! Pairs databases with their write-ahead logs and rollback journals.
//!
//! Nothing in a log says which database it belongs to, so here the name has to decide, as it does for SQLite.

use tracedrop_base::Role;
pub use tracedrop_database::is_log;
use tracedrop_model::{Bytes, ProblemKind, Source};

use crate::decoded::FileIx;
use crate::decoder::Decoder;

/// A log's name is its database's, with one of these added.
pub const LOG_SUFFIXES: [&str; 2] = ["-wal", "-journal"];

const ALONE: &str = "it is a database's log, named NAME-wal or NAME-journal, and the database NAME is not open";

const LOG_NOT_GIVEN: ProblemKind = ProblemKind {
    name: "log_may_be_missing",
    message: "This database keeps its latest rows in a second file until its writer closes it. If there is a file with the same name and -wal at the end, add that too.",
};

const JOURNAL_NOT_GIVEN: ProblemKind = ProblemKind {
    name: "journal_missing",
    message: "This database was copied, or its writer stopped, in the middle of a transaction. Some rows may be wrong or unreadable until you add the file with the same name and -journal at the end.",
};

fn uncompressed_name(name: &str) -> &str {
    name.trim_end_matches(".gz").trim_end_matches(".zst")
}

/// Whether the file at the path `log` is named as a log of the one at `database`.
pub fn is_log_of(log: &str, database: &str) -> bool {
    uncompressed_name(log).strip_prefix(uncompressed_name(database)).is_some_and(|end| LOG_SUFFIXES.contains(&end))
}

/// Whether `source` is a log that came without its database.
pub fn is_lone_log(source: &Source) -> bool {
    source.role.refusal() == Some(ALONE)
}

/// Gives each database its log, and returns the logs with the databases that they were given to.
pub fn attach(
    logs: Vec<(Source, Bytes)>,
    databases: &[FileIx],
    decoder: &mut Decoder,
) -> Vec<(Source, Option<FileIx>)> {
    let mut attached = Vec::new();
    for (log, content) in logs {
        let file = databases.iter().copied().rfind(|&file| is_log_of(&log.name, &decoder.source(file).name));
        if let Some(database) = file.and_then(|file| decoder.source(file).database.as_mut()) {
            database.log = Some(content);
        }
        attached.push((log, file));
    }
    let has_looked_beside = decoder.job.pace.host().looks_beside_files();
    databases.iter().for_each(|&file| warn_of_missing_log(decoder.source(file), has_looked_beside));
    attached
}

fn warn_of_missing_log(source: &mut Source, has_looked_beside: bool) {
    let Some(database) = &source.database else { return };
    // A database that came in a folder or an archive has its log with it, if there is one.
    let is_alone = !has_looked_beside && !source.name.contains('/');
    if tracedrop_database::lacks_journal(database) {
        source.problems.add(JOURNAL_NOT_GIVEN, None);
    } else if is_alone && tracedrop_database::may_lack_log(database) {
        source.problems.add(LOG_NOT_GIVEN, None);
    }
}

pub fn list(logs: Vec<(Source, Option<FileIx>)>, decoder: &mut Decoder) {
    for (log, database) in logs {
        match database {
            Some(database) => decoder.list_companion(database, log),
            None => {
                decoder.list(Source { role: Role::Unreadable(ALONE.into()), ..log });
            }
        }
    }
}
