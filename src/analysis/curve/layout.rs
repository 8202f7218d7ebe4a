//! Chooses the columns of a curve from a table's first rows.

use tracedrop_base::table::{Cell, ColumnInfo, Table, Unit};
use tracedrop_protocol::curve::{Axis, Curve, CurveColumn, CurveInfo, Mark, XColumn};
use tracedrop_trace::Trace;

use super::x_reader::{XReader, holds_times, is_missing, mostly};

/// As many as there are colours. The user can choose more.
const MOST_SERIES_AT_FIRST: usize = 8;

/// What a source knows about how it is best shown.
#[derive(Clone, Default)]
pub struct CurveStyle {
    pub title: String,
    pub description: String,
    pub mark: Option<Mark>,
    /// The columns to draw, where not every numeric one is worth it.
    pub series: Option<Vec<usize>>,
    /// A column that is a level to compare the others with.
    pub reference: Option<usize>,
    /// Where the last value stops holding.
    pub end: Option<f64>,
}

#[derive(Clone)]
pub struct CurveLayout {
    pub info: CurveInfo,
    pub(super) columns: Vec<ColumnInfo>,
    pub(super) style: CurveStyle,
    reader: XReader,
}

impl CurveLayout {
    /// How many rows [`Self::new`] should be given.
    pub const SAMPLE_ROWS: usize = 500;

    pub fn new(trace: &Trace, curve: &Curve, style: CurveStyle, sample: Table) -> Self {
        let Table { columns, rows } = sample;
        let present: Vec<Vec<_>> = (0..columns.len())
            .map(|column| rows.iter().map(|row| &row[column]).filter(|cell| !is_missing(cell)).collect())
            .collect();
        let is_numeric =
            |&column: &usize| !columns[column].hidden && mostly(&present[column], |cell| cell.number().is_some());
        let numeric: Vec<_> = (0..columns.len()).filter(is_numeric).collect();

        let usual_x = if numeric == [0] || columns.is_empty() { XColumn::RowNumber } else { XColumn::Column(0) };
        let x =
            curve.x.filter(|x| !matches!(x, XColumn::Column(column) if *column >= columns.len())).unwrap_or(usual_x);
        let reader = match x {
            XColumn::RowNumber => XReader::ROW_NUMBER,
            XColumn::Column(column) => XReader::new(trace, &columns[column], &present[column]),
        };

        let series = match curve.series.as_ref().or(style.series.as_ref()) {
            Some(chosen) => chosen.iter().copied().filter(|&column| column < columns.len()).collect(),
            None => {
                let others = numeric.iter().copied().filter(|&column| x != XColumn::Column(column));
                // Beside a time since 1970 every other series would be a flat line.
                let is_time = |&column: &usize| holds_times(&columns[column], &present[column]);
                let (times, values): (Vec<_>, Vec<_>) = others.partition(is_time);
                let mut series = if values.is_empty() { times } else { values };
                // There is one y axis, so it has the unit that most columns have, and a known one if there is a tie.
                let rank = |unit: &Unit| {
                    (series.iter().filter(|&&column| columns[column].unit == *unit).count(), *unit != Unit::Plain)
                };
                let unit = series.iter().rev().map(|&column| columns[column].unit).max_by_key(rank);
                series.retain(|&column| Some(columns[column].unit) == unit);
                series.truncate(MOST_SERIES_AT_FIRST);
                series
            }
        };
        let shown = columns.iter().enumerate().take_while(|(_, column)| !column.hidden);
        // With more rows than the sample holds, bars would be so narrow that one series hides the others.
        let suits_bars = reader.axis == Axis::Labels && (series.len() == 1 || rows.len() < Self::SAMPLE_ROWS);
        let info = CurveInfo {
            title: style.title.clone(),
            description: style.description.clone(),
            columns: shown
                .map(|(at, column)| CurveColumn { name: column.name.clone(), is_numeric: numeric.contains(&at) })
                .collect(),
            x,
            series,
            axis: reader.axis,
            mark: style.mark.unwrap_or(if suits_bars { Mark::Bars } else { Mark::Line }),
        };
        Self { info, columns, style, reader }
    }

    /// For each column, its name if the curve's points are made from it.
    pub fn needed_columns(&self) -> Vec<Option<&str>> {
        let is_needed = |column| self.info.x == XColumn::Column(column) || self.info.series.contains(&column);
        self.columns.iter().enumerate().map(|(column, info)| is_needed(column).then_some(&*info.name)).collect()
    }

    /// The x of row number `row`, whose cells are given by column.
    pub fn x<'a>(&self, row: usize, cell: impl Fn(usize) -> Cell<'a>) -> Option<f64> {
        match self.info.x {
            XColumn::RowNumber => self.reader.read(&Cell::Null, row),
            XColumn::Column(column) => self.reader.read(&cell(column), row),
        }
    }
}
