//! A CSV file, as a database with one table, so that SQL, the grid and the curves treat it like any other.

mod dialect;
mod margins;
mod numbers;
mod table;

use std::io::Write;

use rusqlite::MAIN_DB;
use rustc_hash::FxHashSet;
use tracedrop_base::Role;
use tracedrop_base::format::unique_name;
use tracedrop_model::{Bytes, DatabaseFiles, ProblemKind, Problems, Source};

use self::dialect::Dialect;
use self::numbers::{ColumnType, Evidence};
use self::table::Table;
use crate::decoder::Decoder;
use crate::error::{Error, Result};
use crate::format::{Format, Reader};
use crate::input::{HEAD_BYTES, Input};
use crate::job::Job;
use crate::sqlite;

pub const FORMAT: Format = Format {
    name: "csv",
    recognises: |head| Dialect::of(head).is_some(),
    reader: Reader::EachFileWith(|input, decoder| Box::pin(read(input, decoder))),
};

/// SQLite's limit.
const MOST_COLUMNS: usize = 2000;

const RAGGED_ROW: ProblemKind = ProblemKind {
    name: "ragged_row",
    message: "A row has fewer or more cells than the header. Missing ones are NULL, and extra ones have columns of their own.",
};
const ODD_CELLS: ProblemKind = ProblemKind {
    name: "odd_cell",
    message: "A column of numbers has cells that are no numbers. They are NULL there, and their text is in an added column.",
};
const AMBIGUOUS_NUMBERS: ProblemKind = ProblemKind {
    name: "ambiguous_numbers",
    message: "In a column of values such as 1,234 the mark may be decimal or group thousands, so it is kept as text. Save the numbers without grouping.",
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
    let header = dialect.names(text);
    let mut evidence = vec![Evidence::default(); dialect.width];
    let (mut rows, mut row_count) = (dialect.rows(text), 0);
    while let Some((offset, row)) = rows.next_row() {
        row_count += 1;
        if row.len() != dialect.width {
            problems.add(RAGGED_ROW, offset);
            evidence.resize(evidence.len().max(row.len()).min(MOST_COLUMNS), Evidence::default());
        }
        evidence.iter_mut().zip(row).for_each(|(evidence, cell)| evidence.add(cell));
        if job.pace.is_due(row.len()) {
            job.pace.pause().await;
        }
    }
    // A delimiter at the end of each line starts no column.
    if header.get(evidence.len() - 1).is_none_or(String::is_empty) {
        evidence.pop_if(|last| last.is_empty());
    }
    let types = numbers::column_types(&evidence, dialect.delimiter);
    let mut names = column_names(&header, types.len());
    for (name, _) in names.iter().zip(&types).filter(|(_, kind)| **kind == ColumnType::Ambiguous) {
        problems.add_many(AMBIGUOUS_NUMBERS, 1, None, || format!("The first is {name:?}."));
    }
    let mut types: Vec<_> = types.into_iter().enumerate().collect();
    for (cell, evidence) in evidence.iter().enumerate().filter(|(_, evidence)| evidence.odd_cells() > 0) {
        let (_, ColumnType::Number { decimal, .. }) = types[cell] else { continue };
        let is_free = &mut |name: &str| names.iter().all(|known| !known.eq_ignore_ascii_case(name));
        let name = unique_name(&format!("{}_text", names[cell]), is_free);
        let example = || format!("Those of {:?} are in {name:?}.", names[cell]);
        problems.add_many(ODD_CELLS, evidence.odd_cells() as u64, None, example);
        names.push(name);
        types.push((cell, ColumnType::OddCells { decimal }));
    }

    let stem = input
        .file_name()
        .split('.')
        .next()
        .filter(|stem| !stem.is_empty() && !stem.to_lowercase().starts_with("sqlite_"));
    let table = Table { name: stem.unwrap_or("data"), columns: &names, types: &types, row_count };
    let unreadable = |error| Error::Unreadable(tracedrop_database::failure(error).message);
    let mut connection = table.in_memory(dialect.rows(text), job.pace).await.map_err(unreadable)?;
    drop(whole);
    let mut spill = job.pace.host().spill()?;
    for piece in connection.serialize(MAIN_DB).map_err(unreadable)?.chunks(1 << 20) {
        spill.write_all(piece)?;
    }
    Ok(spill.finish()?)
}

/// The header's names, made non-empty and unique as SQL compares them.
fn column_names(header: &[String], count: usize) -> Vec<String> {
    let mut taken = FxHashSet::default();
    let names = (0..count).map(|column| {
        let name =
            header.get(column).filter(|name| !name.is_empty()).cloned().unwrap_or(format!("column_{}", column + 1));
        unique_name(&name, &mut |candidate| taken.insert(candidate.to_ascii_lowercase()))
    });
    names.collect()
}
