//! The rows around a table's data that are no data: groups above the header, units below it, and totals and remarks at the end.

use csv::ByteRecord;
use tracedrop_model::{ProblemKind, Problems};

use super::dialect::Dialect;
use super::numbers::{Number, is_missing, is_number, parse};
use super::text::{Text, read_again};
use crate::error::Result;
use crate::input::Input;
use crate::job::Job;

pub const UNIT_ROW: ProblemKind =
    ProblemKind { name: "unit_row", message: "The row under the header holds units, and is left out of the table:" };
const TOTAL_ROW: ProblemKind =
    ProblemKind { name: "total_row", message: "The last row adds up the others, and is left out of the table:" };
const REMARK_ROW: ProblemKind =
    ProblemKind { name: "remark_row", message: "A line after the last row is left out of the table:" };

const TOTAL_LABELS: [&str; 9] = ["total", "totals", "grand total", "sum", "summe", "gesamt", "итого", "合计", "总计"];
/// A total is added up before its terms are rounded.
const TOTAL_TOLERANCE: f64 = 0.005;
const MOST_REMARKS: usize = 5;
const LONGEST_QUOTE: usize = 200;

/// For each column, whether it has numbers and no text in `rows`.
pub fn numeric_columns<'a>(rows: impl Iterator<Item = &'a ByteRecord> + Clone, width: usize) -> Vec<bool> {
    let is_numeric = |column| {
        let mut cells = rows.clone().filter_map(|row| row.get(column)).filter(|cell| !is_missing(cell.trim_ascii()));
        cells.next().is_some_and(is_number) && cells.all(is_number)
    };
    (0..width).map(is_numeric).collect()
}

/// Whether `row` is the header, and `above` only names groups of its columns.
pub fn is_under_groups(above: &ByteRecord, row: &ByteRecord, numeric: &[bool]) -> bool {
    let is_name = |cell: &[u8]| !is_missing(cell.trim_ascii()) && !is_number(cell);
    above.iter().any(|cell| cell.trim_ascii().is_empty()) && row.iter().all(is_name) && numeric.contains(&true)
}

/// Whether `row` has words where the others have numbers, and names nothing where they have text.
pub fn holds_units(row: &ByteRecord, numeric: &[bool]) -> bool {
    // A dash is the unit of a pure number.
    if row.iter().all(|cell| cell.trim_ascii() == b"-") {
        return true;
    }
    let mut filled = row.iter().map(<[u8]>::trim_ascii).zip(numeric).filter(|(cell, _)| !is_missing(cell));
    let is_label = |cell: &[u8]| cell.to_ascii_lowercase().starts_with(b"unit");
    filled.clone().any(|(_, &is_numeric)| is_numeric)
        && filled.all(|(cell, &is_numeric)| if is_numeric { !is_number(cell) } else { is_label(cell) })
}

/// `at` is a place in the bytes that `text` has now.
pub fn report(kind: ProblemKind, text: &Text, at: usize, problems: &mut Problems) {
    let line = text.bytes()[at..].trim_ascii_start().split(is_line_end).next().unwrap_or_default();
    let quote = String::from_utf8_lossy(&line[..line.len().min(LONGEST_QUOTE)]);
    problems.add_many(kind, 1, Some((text.offset + at) as u64), || quote.into_owned());
}

fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// The offset at which the data ends. `tail` has the last rows of `input`, and at least one row of data.
pub async fn end_of_data(
    tail: &Text<'_>,
    input: &Input,
    job: &Job<'_>,
    dialect: Dialect,
    problems: &mut Problems,
) -> Result<usize> {
    let last_line = |end: usize| {
        let text = &tail.bytes()[..end];
        let start = text[..text.iter().rposition(|&byte| dialect.is_content(byte))?].iter().rposition(is_line_end)? + 1;
        let line = &text[start..];
        // With an odd quote, it ends a cell of several lines.
        let is_own_row = memchr::memchr_iter(b'"', line).count().is_multiple_of(2);
        Some((start, dialect.first_row(line).filter(|_| is_own_row)?))
    };
    let mut end = tail.bytes().len();
    for _ in 0..MOST_REMARKS {
        let Some((start, _)) = last_line(end).filter(|(_, row)| row.len() == 1 && !is_number(&row[0])) else { break };
        report(REMARK_ROW, tail, start, problems);
        end = start;
    }
    if let Some((start, row)) = last_line(end).filter(|(_, row)| is_labelled_total(row))
        && adds_up(&row, input, job, dialect, tail.offset + start).await?
    {
        report(TOTAL_ROW, tail, start, problems);
        end = start;
    }
    Ok(tail.offset + end)
}

fn is_labelled_total(row: &ByteRecord) -> bool {
    let label = row.iter().map(<[u8]>::trim_ascii).find(|cell| !cell.is_empty()).unwrap_or_default();
    TOTAL_LABELS.contains(&String::from_utf8_lossy(label).to_lowercase().trim_end_matches(':'))
}

/// Whether a cell of `total` is the sum of its column before `end`, with either decimal mark. A label alone proves nothing.
async fn adds_up(total: &ByteRecord, input: &Input, job: &Job<'_>, dialect: Dialect, end: usize) -> Result<bool> {
    let readings =
        |cell: &[u8]| [b'.', b','].map(|decimal| parse(cell.trim_ascii(), decimal).map_or(0.0, Number::real));
    let (mut sums, mut count) = (vec![0.0; 2 * total.len()], 0_usize);
    let add = |_, row: &ByteRecord| {
        sums.iter_mut().zip(row.iter().flat_map(readings)).for_each(|(sum, value)| *sum += value);
        count += 1;
        Ok(())
    };
    read_again(input, job, dialect, end, add).await?;
    let is_close = |(stated, sum): (f64, f64)| (stated - sum).abs() < stated.abs() * TOTAL_TOLERANCE;
    Ok(count > 1 && total.iter().flat_map(readings).zip(sums).any(is_close))
}
