//! A CSV file, as a database with one table, so that SQL, the grid and the curves treat it like any other.

mod columns;
mod dialect;
mod margins;
mod numbers;
mod storage;
mod text;

use std::ops::Range;

use csv::ByteRecord;
use tracedrop_base::Role;
use tracedrop_database::TableWriter;
use tracedrop_model::{Bytes, DatabaseFiles, ProblemKind, Problems, Source};

use self::columns::{Columns, Survey};
use self::dialect::Dialect;
use self::storage::MemoryFirst;
use self::text::{Text, read_again};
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
    let mut text = Text::open(input, job).await?;
    let head = &text.bytes()[..text.bytes().len().min(HEAD_BYTES)];
    let dialect = Dialect::of(head).ok_or_else(|| Error::NoTrace("it is no table".into()))?;
    if dialect.width > MOST_COLUMNS {
        return Err(Error::Unreadable(format!(
            "it has {} columns, and a table can have {MOST_COLUMNS}",
            dialect.width
        )));
    }
    if let Some(offset) = dialect.units {
        margins::report(margins::UNIT_ROW, &text, offset, problems);
    }
    let (header, stem) = (dialect.names(text.bytes()), input.file_name().split('.').next());
    let name = stem.filter(|stem| !stem.is_empty() && !stem.to_lowercase().starts_with("sqlite_")).unwrap_or("data");
    let start_writing = |columns: &Columns| -> Result<_> {
        let writer =
            TableWriter::new(&columns.create_table(name), Box::new(MemoryFirst::new(job.pace.host().spill()?)));
        writer.map_err(|error| Error::Unreadable(tracedrop_database::failure(error).message))
    };

    // The first rows nearly always give the right types, so the rows are written while the rest are surveyed.
    let (first_text, mut survey) = (&text.bytes()[dialect.body..], Survey::new(dialect.width));
    let mut first_rows = dialect.rows(first_text);
    for _ in 0..ROWS_FOR_GUESS {
        // The last row may be cut short.
        let is_whole = |place: &Range<usize>| place.start == 0 || place.end < first_text.len();
        let Some((_, row)) = first_rows.next_row().filter(|(place, _)| is_whole(place)) else { break };
        survey.add(row);
    }
    let guessed = survey.into_columns(&header, dialect.delimiter, &mut Problems::default());
    let (mut writer, mut survey) = (start_writing(&guessed)?, Survey::new(dialect.width));
    let mut ragged_rows = Problems::default();
    let mut add_row = |offset, row: &ByteRecord| {
        if row.len() != dialect.width {
            ragged_rows.add(RAGGED_ROW, offset);
        }
        writer.add_row(guessed.cells(row, survey.add(row)))
    };
    text.read_to_tail(dialect, &mut add_row).await?;
    text.report_damage(problems);
    let end = margins::end_of_data(&text, input, job, dialect, problems).await?;
    text.read_tail(dialect, end, &mut add_row)?;
    problems.append(ragged_rows);
    let columns = survey.into_columns(&header, dialect.delimiter, problems);
    if columns != guessed {
        writer = start_writing(&columns)?;
        read_again(input, job, dialect, end, |_, row: &ByteRecord| writer.add_row(columns.cells(row, &[]))).await?;
    }
    Ok(writer.finish()?)
}
