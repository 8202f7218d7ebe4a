//! Tables with a schema. The page's grid, CSV export, SQL and the command line all read these.

use std::borrow::Cow;
use std::ops::Range;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::{Failure, SessionTime, format};

/// A value in a table. Text may be borrowed, so that reading a large table copies nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Cell<'a> {
    Null,
    Integer(i64),
    Real(f64),
    Text(Cow<'a, str>),
    Blob(Cow<'a, [u8]>),
}

pub type Value = Cell<'static>;

impl Cell<'_> {
    pub fn borrowed(&self) -> Cell<'_> {
        match self {
            Self::Null => Cell::Null,
            Self::Integer(integer) => Cell::Integer(*integer),
            Self::Real(real) => Cell::Real(*real),
            Self::Text(text) => Cell::Text(Cow::Borrowed(text)),
            Self::Blob(blob) => Cell::Blob(Cow::Borrowed(blob)),
        }
    }

    pub fn into_owned(self) -> Value {
        match self {
            Self::Null => Cell::Null,
            Self::Integer(integer) => Cell::Integer(integer),
            Self::Real(real) => Cell::Real(real),
            Self::Text(text) => Cell::Text(text.into_owned().into()),
            Self::Blob(blob) => Cell::Blob(blob.into_owned().into()),
        }
    }

    /// A number, or text that spells a finite one: databases often keep numbers as text.
    pub fn number(&self) -> Option<Value> {
        match self {
            Self::Integer(integer) => Some(Cell::Integer(*integer)),
            Self::Real(real) => (!real.is_nan()).then_some(Cell::Real(*real)),
            Self::Text(text) => {
                let text = text.trim_ascii();
                let real = || text.parse().ok().filter(|real: &f64| real.is_finite()).map(Cell::Real);
                text.parse().ok().map(Cell::Integer).or_else(real)
            }
            Self::Null | Self::Blob(_) => None,
        }
    }

    /// [`Self::number`], to the nearest integer.
    #[inline]
    pub fn integer(&self) -> Option<i64> {
        match *self {
            Self::Integer(integer) => Some(integer),
            Self::Text(_) => self.number()?.integer(),
            _ => self.real().map(|real| real.round() as i64),
        }
    }

    /// [`Self::number`], as a float.
    #[inline]
    pub fn real(&self) -> Option<f64> {
        match *self {
            Self::Integer(integer) => Some(integer as f64),
            Self::Real(real) => (!real.is_nan()).then_some(real),
            Self::Text(_) => self.number()?.real(),
            Self::Null | Self::Blob(_) => None,
        }
    }

    /// A key that orders [`Self::number`]s exactly, also integers beyond 2^53 among floats. It fills 80 bits.
    pub fn number_key(&self) -> Option<u128> {
        let (real, rest) = match self.number()? {
            // WebAssembly has no instruction that turns a float into 128 bits.
            Cell::Integer(integer) if integer.unsigned_abs() < 1 << 53 => (integer as f64, 0),
            Cell::Integer(integer) => (integer as f64, i128::from(integer) - integer as f64 as i128),
            number => (number.real()? + 0.0, 0),
        };
        let bits = if real < 0.0 { !real.to_bits() } else { real.to_bits() | 1 << 63 };
        Some(u128::from(bits) << 16 | (rest + (1 << 15)) as u128)
    }

    /// The exact value with no unit: NULL is empty, and a blob is in hexadecimal.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Null => "".into(),
            Self::Integer(integer) => integer.to_string().into(),
            Self::Real(real) => format!("{real:?}").into(),
            Self::Text(text) => Cow::Borrowed(text),
            Self::Blob(blob) => blob.iter().map(|byte| format!("{byte:02x}")).collect(),
        }
    }

    /// As a grid shows it.
    pub fn shown(&self, unit: Unit) -> Cow<'_, str> {
        match (self, unit) {
            (Self::Null, _) => "–".into(),
            (Self::Blob(blob), _) => format!("blob of {}", format::bytes(blob.len() as u64)).into(),
            (Self::Text(_), _) | (Self::Integer(_), Unit::Plain) => self.text(),
            // It may be a time since 1970, so it keeps its decimals, and it is not grouped, like the ids beside it.
            (Self::Real(real), Unit::Plain) if (1e3..1e15).contains(&real.abs()) => {
                format!("{real:.3}").trim_end_matches('0').trim_end_matches('.').to_owned().into()
            }
            (Self::Integer(integer), Unit::Count) => format::count(*integer).into(),
            (Self::Integer(integer), Unit::Time) => format::rounded_time(*integer).into(),
            (Self::Integer(integer), _) => format::quantity(*integer as f64, unit).into(),
            (Self::Real(real), _) => format::quantity(*real, unit).into(),
        }
    }
}

macro_rules! cells_from {
    ($($source:ty: |$value:ident| $cell:expr;)*) => {$(
        impl<'a> From<$source> for Cell<'a> {
            #[inline]
            fn from($value: $source) -> Self {
                $cell
            }
        }
    )*};
}

cells_from! {
    i64: |integer| Cell::Integer(integer);
    SessionTime: |time| Cell::Integer(time.0);
    u32: |integer| Cell::Integer(integer.into());
    u64: |integer| i64::try_from(integer).map_or(Cell::Real(integer as f64), Cell::Integer);
    usize: |integer| (integer as u64).into();
    f64: |real| if real.is_nan() { Cell::Null } else { Cell::Real(real) };
    &'a str: |text| Cell::Text(text.into());
    String: |text| Cell::Text(text.into());
    Cow<'a, str>: |text| Cell::Text(text);
}

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    #[inline]
    fn from(value: Option<T>) -> Self {
        value.map_or(Cell::Null, T::into)
    }
}

/// What a column's numbers mean, and so how the page shows them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Unit {
    /// Shown as it is: text, ids, and columns of unknown meaning.
    #[default]
    Plain,
    Count,
    /// Nanoseconds of length.
    Duration,
    /// Nanoseconds of session time.
    Time,
    Bytes,
    /// From 0 to 1.
    Share,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ColumnInfo {
    pub name: String,
    /// A one-line definition, shown on hover and in the schema browser.
    pub description: String,
    pub unit: Unit,
    /// Each cell has a bar, as long as its share of the column's largest value.
    pub bar: bool,
    /// Its numbers are changes, shown with their signs and coloured by them.
    pub signed: bool,
    /// The grid has a row of totals, with the sum of the rows that pass its filters.
    pub summed: bool,
    /// It tells the page what a row stands for, and is neither shown nor exported.
    pub hidden: bool,
}

impl ColumnInfo {
    pub fn new(name: impl Into<String>, unit: Unit, description: impl Into<String>) -> Self {
        Self { name: name.into(), description: description.into(), unit, ..Self::default() }
    }

    pub fn hidden(name: impl Into<String>) -> Self {
        Self { name: name.into(), hidden: true, ..Self::default() }
    }

    /// What its numbers measure, and how many nanoseconds, bytes or wholes a 1 in it stands for. Users' own tables say
    /// that at the end of the name, as in `during_time(ms)` and `rss_kb`.
    pub fn measure(&self) -> (Unit, f64) {
        if self.unit != Unit::Plain {
            return (self.unit, 1.0);
        }
        let name = self.name.to_lowercase();
        let last_word = name.trim_end_matches([')', ']', ' ']).rsplit_once(['(', '[', '_', ' ']);
        match last_word.map(|(_, word)| word).unwrap_or_default() {
            "ps" => (Unit::Duration, 1e-3),
            "ns" => (Unit::Duration, 1.0),
            "us" | "µs" | "μs" => (Unit::Duration, 1e3),
            "ms" => (Unit::Duration, 1e6),
            "s" | "sec" | "seconds" => (Unit::Duration, 1e9),
            "bytes" => (Unit::Bytes, 1.0),
            "kb" => (Unit::Bytes, 1e3),
            "mb" => (Unit::Bytes, 1e6),
            "gb" => (Unit::Bytes, 1e9),
            "%" | "percent" | "pct" => (Unit::Share, 0.01),
            _ => (Unit::Plain, 1.0),
        }
    }

    /// As a grid shows `cell` in this column.
    pub fn shown<'a>(&self, cell: &'a Cell) -> Cow<'a, str> {
        match cell.real().filter(|&change| self.signed && change != 0.0) {
            Some(change) => format::signed(change, self.unit).into(),
            None => cell.shown(self.unit),
        }
    }

    pub fn with_bar(self) -> Self {
        Self { bar: true, ..self }
    }

    pub fn signed(self) -> Self {
        Self { signed: true, ..self }
    }

    pub fn with_sum(self) -> Self {
        Self { summed: true, ..self }
    }
}

/// Any table that the engine can sort, filter, page and export. [`Table`] is the plain kind; a table of millions of
/// rows works its cells out when they are asked for.
pub trait Rows {
    fn columns(&self) -> &[ColumnInfo];

    /// In a tree, the number of top-level rows, which come first.
    fn row_count(&self) -> usize;

    fn cell(&self, row: usize, column: usize) -> Cell<'_>;

    /// Makes this a tree. A row stays open from one table to the next while its `Plain` cells stay the same.
    fn has_children(&self, _row: usize) -> bool {
        false
    }

    /// Asked only of rows that the user opens, so a tree may add these rows to itself now.
    fn children(&self, _row: usize) -> Range<usize> {
        0..0
    }

    /// False while [`Self::read_more`] may add rows.
    fn is_complete(&self) -> bool {
        true
    }

    /// Does one short step of reading.
    fn read_more(&self) -> Result<(), Failure> {
        Ok(())
    }
}

/// Lets a table be shown while a cache keeps it.
impl<T: Rows + ?Sized> Rows for Rc<T> {
    fn columns(&self) -> &[ColumnInfo] {
        T::columns(self)
    }

    fn row_count(&self) -> usize {
        T::row_count(self)
    }

    fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        T::cell(self, row, column)
    }

    fn has_children(&self, row: usize) -> bool {
        T::has_children(self, row)
    }

    fn children(&self, row: usize) -> Range<usize> {
        T::children(self, row)
    }

    fn is_complete(&self) -> bool {
        T::is_complete(self)
    }

    fn read_more(&self) -> Result<(), Failure> {
        T::read_more(self)
    }
}

/// A table that a run may not have.
impl<T: Rows> Rows for Option<T> {
    fn columns(&self) -> &[ColumnInfo] {
        self.as_ref().map_or(&[], T::columns)
    }

    fn row_count(&self) -> usize {
        self.as_ref().map_or(0, T::row_count)
    }

    fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        self.as_ref().map_or(Cell::Null, |table| table.cell(row, column))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub columns: Vec<ColumnInfo>,
    pub rows: Vec<Vec<Value>>,
}

impl Rows for Table {
    fn columns(&self) -> &[ColumnInfo] {
        &self.columns
    }

    fn row_count(&self) -> usize {
        self.rows.len()
    }

    fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        self.rows[row].get(column).map_or(Cell::Null, Cell::borrowed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn number_keys_order_integers_floats_and_numeric_text_exactly() {
        let ascending: [Value; 9] = [
            f64::NEG_INFINITY.into(),
            i64::MIN.into(),
            (-0.5).into(),
            0_i64.into(),
            " 9 ".into(),
            "1e1".into(),
            9_007_199_254_740_992.0.into(),
            9_007_199_254_740_993_i64.into(),
            i64::MAX.into(),
        ];
        assert!(ascending.iter().map(|cell| cell.number_key().unwrap()).is_sorted_by(|a, b| a < b));
        assert_eq!(Cell::Real(-0.0).number_key(), Cell::Integer(0).number_key());
        assert_eq!(Cell::from("inf").number_key(), None);
    }
}
