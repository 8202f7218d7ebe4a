//! SQLite databases, each with its log if that came too. They are read in place, when SQL asks, and those of known
//! producers also supply events.

mod logs;
pub mod producer;
pub mod tables;
pub mod timeline;

use tracedrop_base::Role;
use tracedrop_model::{DatabaseFiles, Problems, Run, Source};

pub use self::logs::{LOG_SUFFIXES, is_log, is_log_of, is_lone_log};
use self::producer::{DatabaseReader, Producer};
use crate::decoded::{Detail, FileIx};
use crate::decoder::Decoder;
use crate::input::Input;

pub fn recognises(head: &[u8]) -> bool {
    tracedrop_database::is_database(head) || logs::is_log(head)
}

pub async fn read(inputs: Vec<Input>, decoder: &mut Decoder<'_>, producers: &[&Producer]) {
    let (mut databases, mut logs) = (Vec::new(), Vec::new());
    for input in inputs {
        let mut problems = Problems::default();
        match (input.head().await, input.seekable(decoder.job, &mut problems).await) {
            (Ok(head), Ok(content)) if logs::is_log(&head) => {
                logs.push((Source { problems, ..input.source(Role::Companion) }, content));
            }
            (_, Ok(main)) => {
                let database = DatabaseFiles { schema: schema_name(input.file_name()), main, log: None };
                let source = Source { database: Some(database), problems, ..input.source(Role::Tables) };
                databases.push(decoder.list(source));
            }
            (_, Err(error)) => {
                decoder.list(input.source(error.into()));
            }
        }
    }
    // A database can be judged only with its log, which may hold pages that the file lacks.
    let logs = logs::attach(logs, &databases, decoder);
    read_events(&databases, decoder, producers).await;
    logs::list(logs, decoder);
}

async fn read_events(databases: &[FileIx], decoder: &mut Decoder<'_>, producers: &[&Producer]) {
    let mut recognised = Vec::new();
    for &file in databases {
        let Some(tables) = producer::open(file, decoder) else { continue };
        tables.report_cut(&mut decoder.source(file).problems);
        let producer = producers.iter().find(|producer| (producer.recognises)(&tables));
        producer.inspect(|producer| decoder.source(file).format = Some(producer.name));
        recognised.push((file, producer.map(|producer| producer.name)));
        decoder.job.breathe().await;
    }
    let files_of = |name| recognised.iter().filter(move |(_, found)| *found == name).map(|&(file, _)| file);
    let pace = decoder.job.pace;
    for producer in producers {
        let files = files_of(Some(producer.name));
        match producer.reader {
            DatabaseReader::All(read) => read(files.collect(), decoder).await,
            DatabaseReader::Each(read) => {
                for file in files {
                    let Some(tables) = producer::open(file, decoder) else { continue };
                    producer::add_run(file, &tables, decoder, async |builder| read(&tables, builder, pace).await).await;
                }
            }
        }
    }
    files_of(None).for_each(|file| add_tables(file, decoder));
}

/// Adds the run of a file that has tables and no events.
pub fn add_tables(file: FileIx, decoder: &mut Decoder) {
    let name = decoder.source(file).file_name().to_owned();
    decoder.add(Run { name, ..Run::default() }, vec![file], Detail::None);
}

/// The file's name up to its first dot, made a legal and unreserved identifier.
pub fn schema_name(file_name: &str) -> String {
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
    name
}
