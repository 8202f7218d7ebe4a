//! `tracedrop sql`. Rows are written as they come, so a result may be larger than memory.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::{Args, ValueEnum};
use tracedrop_base::table::{Cell, Value};
use tracedrop_grid::SheetWriter;
use tracedrop_protocol::grid::Separator;
use tracedrop_protocol::sql::SqlError;

use crate::inputs::{Inputs, Session, warn_of_problems};
use crate::progress::with_bar;
use crate::terminal::{Aligned, Layout, printable, printable_json};

/// The first batch also decides the widths of a table's columns.
const BATCH_ROWS: usize = 2000;

#[derive(Args)]
pub struct Sql {
    /// SQLite's SQL; of several statements, the last gives the rows
    #[arg(allow_hyphen_values = true)]
    query: String,
    #[command(flatten)]
    inputs: Inputs,
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
    /// Stop the query after this long
    #[arg(long, value_name = "SECONDS")]
    time_limit: Option<u32>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Table,
    Csv,
    Json,
}

impl Sql {
    pub fn run(self, output: &mut impl Write) -> Result<ExitCode> {
        let Session { engine, summary, .. } = self.inputs.open()?;
        warn_of_problems(&summary);
        let time_limit_ms = self.time_limit.map_or(f64::INFINITY, |seconds| f64::from(seconds) * 1e3);
        let failed = |error| anyhow!(point_at(&error, &self.query));
        let mut query = with_bar("Analysing", |_| engine.query(&self.query, time_limit_ms)).map_err(failed)?;
        let names: Vec<_> = query.columns().iter().map(|column| column.name.clone()).collect();
        let mut next_batch = || {
            let mut rows: Vec<Vec<Value>> = Vec::new();
            let read = query.read(|row| {
                rows.push(row.map(Cell::into_owned).collect());
                rows.len() < BATCH_ROWS
            });
            read.map(|_| rows).map_err(failed)
        };
        // A query that fails early writes nothing.
        let first = next_batch()?;
        let later = std::iter::from_fn(|| Some(next_batch()).filter(|batch| !batch.as_ref().is_ok_and(Vec::is_empty)));
        let batches = std::iter::once(Ok(first)).chain(later);
        match self.format {
            Format::Table => write_table(output, &names, batches)?,
            Format::Csv => write_csv(output, &names, batches)?,
            Format::Json => write_json(output, &names, batches)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// The error, above its line of the query with the place marked.
fn point_at(error: &SqlError, sql: &str) -> String {
    let message = error.describe(sql).message;
    let Some(place) = &error.place else { return message };
    let first_line = |text: &str| text.lines().next().unwrap_or_default().replace('\t', " ");
    let before = sql[..place.start].rsplit('\n').next().unwrap_or_default().replace('\t', " ");
    let [gap, marks] = [&before, &first_line(&sql[place.clone()])].map(|text| printable(text).chars().count());
    format!("{message}\n  {before}{}\n  {}{}", first_line(&sql[place.start..]), " ".repeat(gap), "^".repeat(marks))
}

trait Batches: Iterator<Item = Result<Vec<Vec<Value>>>> {}
impl<T: Iterator<Item = Result<Vec<Vec<Value>>>>> Batches for T {}

fn write_table(output: &mut impl Write, names: &[String], batches: impl Batches) -> Result<()> {
    let align = |cell: &Value| match cell {
        Cell::Null => Aligned::Left("NULL".to_owned()),
        Cell::Integer(_) | Cell::Real(_) => Aligned::Right(cell.text().into_owned()),
        _ => Aligned::Left(cell.text().into_owned()),
    };
    let mut layout = None;
    for batch in batches {
        let mut rows: Vec<Vec<_>> = batch?.iter().map(|row| row.iter().map(align).collect()).collect();
        let layout = layout.get_or_insert_with(|| {
            rows.insert(0, names.iter().cloned().map(Aligned::Left).collect());
            let layout = Layout::fitting(&rows);
            rows.insert(1, layout.rule());
            layout
        });
        rows.iter().try_for_each(|row| layout.write(output, "", row))?;
    }
    Ok(())
}

fn write_csv(output: &mut impl Write, names: &[String], batches: impl Batches) -> Result<()> {
    // A file or a pipe gets the text exactly.
    let is_terminal = io::stdout().is_terminal();
    let prepare = |cell: Value| match cell {
        Cell::Text(text) if is_terminal => printable(&text).into_owned().into(),
        cell => cell,
    };
    let mut sheet = SheetWriter::new(output, Separator::Comma);
    sheet.row(names.iter().map(|name| prepare(name.clone().into())))?;
    for batch in batches {
        batch?.into_iter().try_for_each(|row| sheet.row(row.into_iter().map(prepare)))?;
    }
    sheet.finish()?;
    Ok(())
}

fn write_json(output: &mut impl Write, names: &[String], batches: impl Batches) -> Result<()> {
    let quoted = |text: &str| printable_json(&serde_json::Value::from(text).to_string()).into_owned();
    let keys: Vec<_> = names.iter().map(|name| quoted(name)).collect();
    let mut is_first = true;
    for batch in batches {
        for row in batch? {
            output.write_all(if std::mem::take(&mut is_first) { b"[\n  " } else { b",\n  " })?;
            for (column, (key, cell)) in keys.iter().zip(row).enumerate() {
                let value = match cell {
                    Cell::Null => "null".into(),
                    // JSON has no infinity; SQLite writes this for it too.
                    Cell::Real(real) if real.is_infinite() => if real < 0.0 { "-9e999" } else { "9e999" }.into(),
                    Cell::Integer(_) | Cell::Real(_) => cell.text(),
                    _ => quoted(&cell.text()).into(),
                };
                write!(output, "{}{key}: {value}", if column == 0 { "{" } else { ", " })?;
            }
            output.write_all(b"}")?;
        }
    }
    Ok(output.write_all(if is_first { b"[]\n" } else { b"\n]\n" })?)
}
