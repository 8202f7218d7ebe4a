//! SQLite databases, each with its write-ahead log if that came too. They are read in place, when SQL asks, and those of
//! known producers also supply events.

pub mod tables;
pub mod timeline;

use tracedrop_base::Role;
use tracedrop_base::format::unique_name;
use tracedrop_model::build::RunBuilder;
use tracedrop_model::{Bytes, DatabaseFiles, Problems, Source, Trace};

use self::tables::Tables;
use crate::akita;
use crate::ascend;
use crate::input::Input;
use crate::loader::Loader;
use crate::registry::{Format, Reader};
use crate::serving::{self, RawFile};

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
                Source { database: Some(database), problems, ..input.source(Role::Tables) }
            }
            (_, Err(error)) => input.source(error.into()),
        };
        loader.trace.sources.push(source);
    }
    // A database can be judged only with its log, which may hold pages that the file lacks.
    let logs: Vec<_> = logs.into_iter().map(|(log, content)| (attach_log(&log, content, loader.trace), log)).collect();
    read_events(first, loader).await;
    for (database, mut log) in logs {
        const ALONE: &str = "it is a write-ahead log, named NAME-wal, and its database NAME was not opened with it";
        match database.map(|index| &loader.trace.sources[index]) {
            Some(database) if database.role.refusal().is_none() => log.run = database.run,
            Some(database) => log.role = database.role.clone(),
            None => log.role = Role::Unreadable(ALONE.into()),
        }
        loader.trace.sources.push(log);
    }
}

/// Gives the databases from source `first` on their runs. Raw serving files go first, as they are the most exact.
async fn read_events(first: usize, loader: &mut Loader<'_>) {
    let (mut raw, mut others) = (Vec::new(), Vec::new());
    for (index, source) in loader.trace.sources.iter_mut().enumerate().skip(first) {
        let open = |files| Tables::open(files).inspect(|tables| tables.report_cut(&mut source.problems));
        match source.database.as_ref().map(open) {
            Some(Ok(tables)) if RawFile::recognises(&tables) => {
                source.format = Some(serving::RAW_FORMAT);
                raw.push((index, RawFile::new(tables)));
            }
            Some(Ok(_)) => others.push(index),
            Some(Err(failure)) => (source.database, source.role) = (None, Role::Unreadable(failure.message)),
            None => {}
        }
        loader.job.breathe().await;
    }
    serving::add_raw(loader.trace, raw, loader.job.pace).await;
    for index in others {
        // Opened again, so that a folder of many databases keeps few caches at a time.
        if let Some(Ok(tables)) = loader.trace.sources[index].database.as_ref().map(Tables::open) {
            loader.trace.sources[index] = read_database(loader.trace.sources[index].clone(), &tables, loader).await;
        }
    }
}

async fn read_database(mut source: Source, tables: &Tables, loader: &mut Loader<'_>) -> Source {
    let (pace, mut builder) = (loader.job.pace, RunBuilder::default());
    pace.set_activity(format!("Reading {}", source.file_name()));
    builder.run.name = source.file_name().to_owned();
    if akita::holds_tasks(tables) {
        return akita::read_database(source, tables, loader).await;
    } else if timeline::recognises(tables) {
        source.format = Some("serving-db");
        if let Some(run) = serving::holder_of(loader.trace, tables) {
            return Source { run: Some(run), role: Role::OtherEncoding, ..source };
        }
        timeline::read(tables, &mut builder, pace).await;
        serving::read_kv_size(tables, &mut builder.run);
    } else if ascend::recognises(tables) {
        source.format = Some("ascend-db");
        ascend::read(tables, &mut builder, pace).await;
    }
    let (run, problems) = builder.finish(pace).await;
    source.problems.append(problems.without_offsets());
    tables.report_damage(&mut source.problems);
    if run.range.is_some() {
        let (run, role) = loader.add_once(run, &source.name).await;
        (source.run, source.role) = (Some(run), role);
    } else {
        source.run = Some(loader.trace.add_run(run));
    }
    source
}

/// Returns the index of the database's source. Nothing in a log says which database it belongs to, so here the name has
/// to decide, as it does for SQLite.
fn attach_log(log: &Source, content: Bytes, trace: &mut Trace) -> Option<usize> {
    let wanted = uncompressed_name(&log.name).strip_suffix("-wal")?;
    let mut named =
        trace.sources.iter_mut().enumerate().rev().filter(|(_, source)| uncompressed_name(&source.name) == wanted);
    let (index, database) = named.find_map(|(index, source)| Some((index, source.database.as_mut()?)))?;
    database.wal = Some(content);
    Some(index)
}

fn uncompressed_name(name: &str) -> &str {
    name.trim_end_matches(".gz").trim_end_matches(".zst")
}

/// The file's name up to its first dot, made a legal, unreserved and unique identifier.
pub fn schema_name(file_name: &str, trace: &Trace) -> String {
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
    unique_name(&name, &mut |candidate| !taken.contains(&candidate.to_ascii_lowercase()))
}
