//! Rows as text for a spreadsheet: numbers are exact and bare, and text never becomes a formula.

use std::borrow::Cow;
use std::io::{self, Write};

use tracedrop_base::table::{Cell, ColumnInfo, Rows, Unit};
use tracedrop_protocol::grid::Separator;

use super::arrange::Placed;

pub struct SheetWriter<W: Write>(csv::Writer<W>);

impl<W: Write> SheetWriter<W> {
    pub fn new(output: W, separator: Separator) -> Self {
        let delimiter = if separator == Separator::Tab { b'\t' } else { b',' };
        Self(csv::WriterBuilder::new().delimiter(delimiter).from_writer(output))
    }

    pub fn row<'a>(&mut self, cells: impl Iterator<Item = Cell<'a>>) -> io::Result<()> {
        let mut write = |cell: Cell| self.0.write_field(as_text(&cell).as_bytes());
        let written = { cells }.try_for_each(&mut write).and_then(|()| self.0.write_record(None::<&[u8]>));
        written.map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        })
    }

    pub fn finish(self) -> io::Result<W> {
        self.0.into_inner().map_err(|error| error.into_error())
    }
}

fn as_text<'a>(cell: &'a Cell) -> Cow<'a, str> {
    match cell {
        Cell::Text(text) if starts_a_formula(text) && cell.number().is_none() => format!("'{text}").into(),
        _ => cell.text(),
    }
}

fn starts_a_formula(text: &str) -> bool {
    text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@'])
}

/// The numbers lose their unit, so the heading takes it.
fn heading(column: &ColumnInfo) -> String {
    match column.unit {
        // A name from SQL stays as scripts expect it.
        Unit::Duration | Unit::Time if column.name.starts_with(char::is_uppercase) => format!("{} (ns)", column.name),
        _ => column.name.clone(),
    }
}

pub fn text(
    table: &dyn Rows,
    rows: impl Iterator<Item = Placed>,
    separator: Separator,
    with_header: bool,
) -> io::Result<String> {
    let shown: Vec<_> = table.columns().iter().enumerate().filter(|(_, info)| !info.hidden).collect();
    let mut sheet = SheetWriter::new(Vec::new(), separator);
    if with_header {
        sheet.row(shown.iter().map(|(_, info)| heading(info).into()))?;
    }
    for Placed { row, depth, .. } in rows {
        sheet.row(shown.iter().enumerate().map(|(place, &(column, _))| match table.cell(row as usize, column) {
            Cell::Text(text) if place == 0 && depth > 0 => ("  ".repeat(depth as usize) + &text).into(),
            cell => cell,
        }))?;
    }
    String::from_utf8(sheet.finish()?).map_err(io::Error::other)
}
