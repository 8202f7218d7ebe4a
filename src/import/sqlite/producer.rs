//! What a producer of SQLite databases declares: how its tables are recognised, and the reader of its events.

use tracedrop_base::Role;
use tracedrop_model::Pace;
use tracedrop_model::build::RunBuilder;

use super::tables::Tables;
use crate::decoded::{Detail, FileIx};
use crate::decoder::Decoder;
use crate::format::Reading;

pub struct Producer {
    /// SQL's `source.format`.
    pub name: &'static str,
    /// See [`crate::format::Format::may_hide_commands`].
    pub may_hide_commands: bool,
    pub recognises: fn(&Tables) -> bool,
    pub reader: DatabaseReader,
}

pub enum DatabaseReader {
    /// Each database is one run.
    Each(for<'a> fn(&'a Tables, &'a mut RunBuilder, &'a Pace) -> Reading<'a, ()>),
    /// Gets all the producer's databases at once. They are listed already, and it puts each in a recording.
    All(for<'a> fn(Vec<FileIx>, &'a mut Decoder) -> Reading<'a, ()>),
}

/// Opens a database that is listed. Each is opened only while it is read, so that a large folder keeps few caches.
pub fn open(file: FileIx, decoder: &mut Decoder) -> Option<Tables> {
    let (pace, source) = (decoder.job.pace, decoder.source(file));
    pace.set_activity(format!("Reading {}", source.file_name()));
    match Tables::open(source.database.as_ref()?) {
        Ok(tables) => Some(tables),
        Err(failure) => {
            (source.database, source.role) = (None, Role::Unreadable(failure.message));
            None
        }
    }
}

/// Adds the run of one database, whose events `read` finds. With none, the database supplies only tables.
pub async fn add_run(
    file: FileIx,
    tables: &Tables,
    decoder: &mut Decoder<'_>,
    read: impl AsyncFnOnce(&mut RunBuilder),
) {
    let mut builder = RunBuilder::default();
    builder.run.name = decoder.source(file).file_name().to_owned();
    read(&mut builder).await;
    let (run, problems) = builder.finish(decoder.job.pace).await;
    let source = decoder.source(file);
    source.problems.append(problems.without_offsets());
    tables.report_damage(&mut source.problems);
    if run.range.is_some() {
        source.role = Role::Events;
    }
    decoder.add(run, vec![file], Detail::None);
}
