//! Whether a column holds numbers, and whether its points or its commas are decimal.

use tracedrop_base::table::{Cell, Value};

/// How programs write a missing value in a column of numbers.
pub fn is_missing(cell: &[u8]) -> bool {
    let words = ["", "nan", "n/a", "na", "<na>", "null", "none", "-"];
    !cell.last().is_some_and(u8::is_ascii_digit) && words.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}

#[derive(Clone, Copy)]
pub enum Number {
    Integer(i64),
    Real(f64),
}

impl Number {
    #[inline]
    pub fn real(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Real(real) => real,
        }
    }

    #[inline]
    pub fn cell(self, is_real: bool) -> Value {
        match self {
            Self::Integer(integer) if !is_real => Cell::Integer(integer),
            number => Cell::Real(number.real()),
        }
    }
}

/// Reads `cell` with `decimal` as its decimal mark. The other mark, or a space, may group thousands.
pub fn parse(cell: &[u8], decimal: u8) -> Option<Number> {
    let sign = usize::from(matches!(cell, [b'-' | b'+', ..]));
    let (mut digits, mut size) = (0, 0_i64);
    while let Some(digit @ b'0'..=b'9') = cell.get(sign + digits) {
        (digits, size) = (digits + 1, size.wrapping_mul(10).wrapping_add(i64::from(digit - b'0')));
    }
    match (&cell[sign..], cell.get(sign + digits)) {
        // A leading zero marks a code, which stays text.
        ([b'0', next, ..], _) if ![decimal, b'e', b'E'].contains(next) => None,
        // Eighteen digits cannot overflow.
        (_, None) if (1..=18).contains(&digits) => Some(Number::Integer(if cell[0] == b'-' { -size } else { size })),
        (_, None) => str::from_utf8(cell).ok()?.parse().ok().map(Number::Integer),
        (_, Some(b'.' | b'e' | b'E')) if decimal == b'.' => fast_float2::parse(cell).ok().map(Number::Real),
        _ => parse_regional(str::from_utf8(cell).ok()?, decimal),
    }
}

#[cold]
fn parse_regional(text: &str, decimal: u8) -> Option<Number> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (whole, rest) = unsigned.split_at(unsigned.find([char::from(decimal), 'e', 'E']).unwrap_or(unsigned.len()));
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let marks = [if decimal == b'.' { ',' } else { '.' }, ' ', '\u{a0}', '\u{202f}'];
    let mut groups = whole.split(marks);
    let is_grouped =
        groups.next().is_some_and(|first| (1..=3).contains(&first.len())) && groups.all(|group| group.len() == 3);
    let plain =
        format!("{}{}{}", &text[..text.len() - unsigned.len()], whole.replace(marks, ""), rest.replacen(',', ".", 1));
    let is_plain = is_digits(&whole.replace(marks, "")) && (is_digits(whole) || is_grouped);
    if is_plain && !plain.contains(',') { parse(plain.as_bytes(), b'.') } else { None }
}

pub fn is_odd(cell: &[u8], decimal: u8) -> bool {
    !is_missing(cell.trim_ascii()) && parse(cell.trim_ascii(), decimal).is_none()
}

pub fn is_number(cell: &[u8]) -> bool {
    parse(cell.trim_ascii(), b'.').or_else(|| parse(cell.trim_ascii(), b',')).is_some()
}

/// A column of numbers may have one other cell, such as `timeout`, or one for this many numbers.
const NUMBERS_PER_ODD_CELL: usize = 10;
/// A reading that has failed this much more often than it or its rival has worked is tried no further.
const HOPELESS: usize = 1000;

/// What a column's cells rule out.
#[derive(Clone, Copy, Default)]
pub struct Evidence {
    /// The cells that are not missing, and how many of them are no numbers with a decimal point, or with a comma.
    values: usize,
    not_with_point: usize,
    not_with_comma: usize,
    has_point: bool,
    has_comma: bool,
    has_real: bool,
    /// It has a code such as `007`, whose like would be changed by being read as numbers, or it is plainly text.
    is_text: bool,
}

impl Evidence {
    /// Returns the cell's value with a decimal point, if it has read one.
    #[inline]
    pub fn add(&mut self, cell: &[u8]) -> Option<Number> {
        let cell = cell.trim_ascii();
        if self.is_text || is_missing(cell) {
            return None;
        }
        let with_point = parse(cell, b'.');
        let (has_point, has_comma) =
            cell.iter().fold((false, false), |(point, comma), &byte| (point | (byte == b'.'), comma | (byte == b',')));
        let fits_comma = match has_point || has_comma {
            true => self.not_with_comma < self.not_with_point + HOPELESS && parse(cell, b',').is_some(),
            false => with_point.is_some(),
        };
        self.values += 1;
        self.not_with_point += usize::from(with_point.is_none());
        self.not_with_comma += usize::from(!fits_comma);
        if with_point.is_some() || fits_comma {
            self.has_real |= matches!(with_point, Some(Number::Real(_))) && !has_point;
            self.has_point |= has_point;
            self.has_comma |= has_comma;
        } else {
            self.is_text = cell.iter().all(u8::is_ascii_digit) || 2 * self.odd_cells() > self.values + HOPELESS;
        }
        with_point
    }

    pub fn is_empty(&self) -> bool {
        self.values == 0
    }

    /// Those that are no numbers with the decimal mark that fits best.
    pub fn odd_cells(&self) -> usize {
        self.not_with_point.min(self.not_with_comma)
    }

    fn holds_numbers(&self) -> bool {
        let (odd, numbers) = (self.odd_cells(), self.values - self.odd_cells());
        !self.is_text && numbers > odd && odd <= (numbers / NUMBERS_PER_ODD_CELL).max(1)
    }

    /// The decimal mark, if the cells prove it.
    fn decimal(&self) -> Option<u8> {
        let mark = if self.not_with_point > self.not_with_comma { b',' } else { b'.' };
        (self.holds_numbers() && self.not_with_point != self.not_with_comma).then_some(mark)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ColumnType {
    Number {
        decimal: u8,
        is_real: bool,
    },
    /// The cells of a column of numbers that are no numbers. They are NULL there, so that its sums and order are right.
    OddCells {
        decimal: u8,
    },
    Text,
    Ambiguous,
}

/// A column such as `1.234` follows the other columns. Failing that, its point is decimal, unless the file has the
/// semicolons of a locale where it may not be.
pub fn column_types(columns: &[Evidence], delimiter: u8) -> Vec<ColumnType> {
    let mut proved = columns.iter().filter_map(Evidence::decimal);
    let of_file = proved.next().filter(|&first| proved.all(|other| other == first));
    let types = columns.iter().map(|column| {
        let assumed = (!column.has_comma && (!column.has_point || delimiter != b';')).then_some(b'.');
        match column.decimal().or(of_file).or(assumed) {
            _ if !column.holds_numbers() => ColumnType::Text,
            None => ColumnType::Ambiguous,
            Some(decimal) => {
                let has_decimals = if decimal == b'.' { column.has_point } else { column.has_comma };
                ColumnType::Number { decimal, is_real: column.has_real || has_decimals }
            }
        }
    });
    types.collect()
}

impl ColumnType {
    pub fn sql(self) -> &'static str {
        match self {
            Self::Number { is_real: true, .. } => "real",
            Self::Number { .. } => "integer",
            _ => "text",
        }
    }

    #[inline]
    pub fn value(self, cell: &[u8]) -> Cell<'_> {
        match self {
            Self::Number { decimal, is_real } => {
                parse(cell.trim_ascii(), decimal).map_or(Cell::Null, |it| it.cell(is_real))
            }
            Self::OddCells { decimal } if !is_odd(cell, decimal) => Value::Null,
            _ if cell.is_empty() => Value::Null,
            _ => tracedrop_database::text(cell).into(),
        }
    }
}
