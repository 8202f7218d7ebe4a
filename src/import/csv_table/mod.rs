//! A CSV file, as a database with one table, so that SQL, the grid and the curves treat it like any other.

mod columns;
mod dialect;
mod margins;
mod numbers;

use std::io;

use csv::ByteRecord;
use tracedrop_base::Role;
use tracedrop_database::TableWriter;
use tracedrop_model::{Bytes, DatabaseFiles, Pace, ProblemKind, Problems, Source};

use self::columns::{Columns, Survey};
use self::dialect::{Dialect, Rows};
use crate::decoder::Decoder;
use crate::error::{Error, Result};
use crate::format::{Format, Reader};
use crate::input::{HEAD_BYTES, Input};
use crate::job::Job;
use crate::sqlite;

pub const FORMAT: Format = Format {
    name: "csv",
    may_hide_commands: false,
    recognises: |head| Dialect::of(head).is_some(),
    reader: Reader::EachFileWith(|input, decoder| Box::pin(read(input, decoder))),
};

/// SQLite's limit.
const MOST_COLUMNS: usize = 2000;
const ROWS_FOR_GUESS: usize = 2000;

const RAGGED_ROW: ProblemKind = ProblemKind {
    name: "ragged_row",
    message: "A row has fewer or more cells than the header. Missing ones are NULL, and extra ones have columns of their own.",
};

async fn read(input: Input, decoder: &mut Decoder<'_>) {
    let mut problems = Problems::default();
    match convert(&input, decoder.job, &mut problems).await {
        Ok(main) => {
            let database = Some(DatabaseFiles { schema: sqlite::schema_name(input.file_name()), main, log: None });
            let file = decoder.list(Source { database, problems, ..input.source(Role::Tables) });
            sqlite::add_tables(file, decoder);
        }
        Err(error) => {
            decoder.list(input.source(error.into()));
        }
    }
}

async fn convert(input: &Input, job: &Job<'_>, problems: &mut Problems) -> Result<Bytes> {
    let whole = input.whole(job, problems).await?;
    let dialect =
        Dialect::of(&whole[..whole.len().min(HEAD_BYTES)]).ok_or_else(|| Error::NoTrace("it is no table".into()))?;
    if dialect.width > MOST_COLUMNS {
        return Err(Error::Unreadable(format!(
            "it has {} columns, and a table can have {MOST_COLUMNS}",
            dialect.width
        )));
    }
    if let Some(offset) = dialect.units {
        margins::report(margins::UNIT_ROW, &whole, offset, problems);
    }
    let text = margins::without_footer(&whole, dialect, job.pace, problems).await;
    let (header, stem) = (dialect.names(text), input.file_name().split('.').next());
    let name = stem.filter(|stem| !stem.is_empty() && !stem.to_lowercase().starts_with("sqlite_")).unwrap_or("data");
    let start_writing = |columns: &Columns| -> Result<_> {
        let writer = TableWriter::new(&columns.create_table(name), job.pace.host().spill()?);
        writer.map_err(|error| Error::Unreadable(tracedrop_database::failure(error).message))
    };

    // The first rows nearly always give the right types, so the rows are written while the rest are surveyed.
    let (mut first_rows, mut survey) = (dialect.rows(text), Survey::new(dialect.width));
    (0..ROWS_FOR_GUESS).map_while(|_| first_rows.next_row().map(|(_, row)| survey.add(row))).count();
    let guessed = survey.into_columns(&header, dialect.delimiter, &mut Problems::default());
    let (mut writer, mut survey) = (start_writing(&guessed)?, Survey::new(dialect.width));
    let add_row = |offset, row: &ByteRecord| {
        if row.len() != dialect.width {
            problems.add(RAGGED_ROW, offset);
        }
        survey.add(row);
        writer.add_row(guessed.cells(row))
    };
    each_row(dialect.rows(text), job.pace, add_row).await?;
    let columns = survey.into_columns(&header, dialect.delimiter, problems);
    if columns != guessed {
        writer = start_writing(&columns)?;
        each_row(dialect.rows(text), job.pace, |_, row| writer.add_row(columns.cells(row))).await?;
    }
    Ok(writer.finish()?)
}

async fn each_row(
    mut rows: Rows<'_>,
    pace: &Pace,
    mut each: impl FnMut(u64, &ByteRecord) -> io::Result<()>,
) -> io::Result<()> {
    while !some_rows(&mut rows, pace, &mut each)? {
        pace.pause().await;
    }
    Ok(())
}

/// Returns whether they were the last. It is a function of its own because WebAssembly is optimised only between calls.
#[inline(never)]
fn some_rows(
    rows: &mut Rows,
    pace: &Pace,
    each: &mut impl FnMut(u64, &ByteRecord) -> io::Result<()>,
) -> io::Result<bool> {
    while let Some((offset, row)) = rows.next_row() {
        each(offset, row)?;
        if pace.is_due(row.len()) {
            return Ok(false);
        }
    }
    Ok(true)
}
