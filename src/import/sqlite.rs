//! SQLite databases, each with its write-ahead log if that came too. They are read in place, when SQL asks.

use tracedrop_database::Database;
use tracedrop_model::{Bytes, DatabaseFiles, Problems, Run, Source, Trace};
use tracedrop_protocol::session::Role;

use crate::input::Input;
use crate::loader::Loader;
use crate::registry::{Format, Reader};

pub const FORMAT: Format = Format {
    name: "sqlite",
    recognises: |head| head.starts_with(b"SQLite format 3\0") || is_log(head),
    reader: Reader::AllFiles(|inputs, loader| Box::pin(read(inputs, loader))),
};

fn is_log(head: &[u8]) -> bool {
    matches!(head, [0x37, 0x7f, 0x06, 0x82 | 0x83, ..])
}

async fn read(inputs: Vec<Input>, loader: &mut Loader<'_>) {
    let first = loader.trace.sources.len();
    let mut logs = Vec::new();
    for input in inputs {
        let mut problems = Problems::default();
        let source = match (input.head().await, input.seekable(&loader.job, &mut problems).await) {
            (Ok(head), Ok(content)) if is_log(&head) => {
                logs.push((Source { problems, ..input.source(Role::Companion) }, content));
                continue;
            }
            (_, Ok(main)) => {
                let database = DatabaseFiles { schema: schema_name(input.file_name(), loader.trace), main, wal: None };
                let run = loader.trace.add_run(Run { name: input.file_name().to_owned(), ..Run::default() });
                Source { run: Some(run), database: Some(database), problems, ..input.source(Role::Tables) }
            }
            (_, Err(error)) => input.source(error.into()),
        };
        loader.trace.sources.push(source);
    }
    for (log, content) in logs {
        add_log(log, content, loader.trace);
    }
    refuse_damaged(loader.trace, first);
}

/// A database can be judged only with its log, which may hold pages that the file lacks.
fn refuse_damaged(trace: &mut Trace, first: usize) {
    for number in first..trace.sources.len() {
        let Source { run: Some(run), database: Some(files), .. } = &trace.sources[number] else { continue };
        let (run, Err(failure)) = (*run, Database::open(files)) else { continue };
        trace.remove_run(run);
        for source in trace.sources[first..].iter_mut().filter(|source| source.run == Some(run)) {
            (source.run, source.database, source.role) = (None, None, Role::Unreadable(failure.message.clone()));
        }
    }
}

/// Nothing in a log says which database it belongs to, so here the name has to decide, as it does for SQLite.
fn add_log(mut log: Source, content: Bytes, trace: &mut Trace) {
    let wanted = uncompressed_name(&log.name).strip_suffix("-wal");
    let mut databases = trace.sources.iter_mut().rev().filter(|source| Some(uncompressed_name(&source.name)) == wanted);
    match databases.find_map(|source| Some((source.run, source.database.as_mut()?))) {
        Some((run, database)) => (log.run, database.wal) = (run, Some(content)),
        None => {
            let cause = "it is a write-ahead log, named NAME-wal, and its database NAME was not opened with it";
            log.role = Role::Unreadable(cause.into());
        }
    }
    trace.sources.push(log);
}

fn uncompressed_name(name: &str) -> &str {
    name.trim_end_matches(".gz").trim_end_matches(".zst")
}

/// The file's name up to its first dot, made a legal, unreserved and unique identifier.
fn schema_name(file_name: &str, trace: &Trace) -> String {
    let stem = file_name.split('.').next().unwrap_or_default();
    let mut name: String = stem.chars().map(|letter| if letter.is_alphanumeric() { letter } else { '_' }).collect();
    if name.chars().next().is_none_or(|first| first.is_ascii_digit()) {
        name = format!("db_{name}").trim_end_matches('_').to_owned();
    }
    // SAFETY: the pointer and the length describe `name`, which SQLite only reads.
    let is_keyword = unsafe { rusqlite::ffi::sqlite3_keyword_check(name.as_ptr().cast(), name.len() as _) != 0 };
    if is_keyword || name.eq_ignore_ascii_case("main") {
        name.push_str("_db");
    }
    let schemas = trace.sources.iter().filter_map(|source| source.database.as_ref());
    let taken: rustc_hash::FxHashSet<_> = schemas.map(|database| database.schema.to_ascii_lowercase()).collect();
    let mut candidates = std::iter::once(name.clone()).chain((2..).map(|number| format!("{name}_{number}")));
    candidates.find(|candidate| !taken.contains(&candidate.to_ascii_lowercase())).unwrap_or_default()
}
