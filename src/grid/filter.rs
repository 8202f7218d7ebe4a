//! What the text in a column's filter means.
//!
//! Plain text has to occur in the cell, as it is shown or in full, whatever its case; `!text` must not. `=` and `!=`
//! compare the whole cell. `<`, `<=`, `>` and `>=` compare numbers, which may have a unit (`>1.5ms`), and dates.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::ops::RangeInclusive;

use tracedrop_analysis::matcher::Matcher;
use tracedrop_base::table::{Cell, ColumnInfo, Unit, Value};
use tracedrop_base::{Failure, format};
use tracedrop_model::parse_datetime;
use tracedrop_protocol::search::TextSearch;

const OPERATORS: [(&str, &[Ordering]); 6] = [
    (">=", &[Greater, Equal]),
    ("<=", &[Less, Equal]),
    ("!=", &[Less, Greater]),
    (">", &[Greater]),
    ("<", &[Less]),
    ("=", &[Equal]),
];
const SECOND: i64 = 1_000_000_000;
const DAY: i64 = 86_400 * SECOND;

pub struct Filter {
    unit: Unit,
    test: Test,
    /// What to tell the user if the filter applies to no cell.
    pub refusal: String,
}

enum Test {
    Compare(Operand, &'static [Ordering]),
    Equal {
        operand: Option<Operand>,
        lowercase: String,
        wanted: bool,
    },
    Contain {
        matcher: Matcher,
        wanted: bool,
    },
    /// It starts like a comparison and is none. It may be part of a name, such as Python's `<module>`.
    Doubtful(Matcher),
    /// Only an operator has been typed so far.
    Pass,
}

enum Operand {
    /// A [`Cell::number_key`].
    Number(u128),
    /// Nanoseconds since 1970. A date with no time of day is the whole of that day.
    Date(RangeInclusive<i64>),
}

impl Operand {
    fn read(text: &str, column: &ColumnInfo) -> Option<Self> {
        let rest_of_day = if text.contains([' ', 'T']) { 0 } else { DAY - 1 };
        let date = || parse_datetime(text, 0).map(|start| Self::Date(start..=start.saturating_add(rest_of_day)));
        number(text, column).and_then(|number| number.number_key()).map(Self::Number).or_else(date)
    }

    /// How `cell` stands to it, if it is of the same kind.
    fn order_of(&self, cell: &Cell) -> Option<Ordering> {
        match (self, cell) {
            (Self::Number(key), _) => Some(cell.number_key()?.cmp(key)),
            (Self::Date(span), Cell::Text(text)) => {
                let time = parse_datetime(text.trim_ascii(), 0)?;
                Some(if span.contains(&time) { Equal } else { time.cmp(span.start()) })
            }
            (Self::Date(_), _) => None,
        }
    }
}

impl Filter {
    pub fn new(text: &str, column: &ColumnInfo) -> Result<Self, Failure> {
        let text = text.trim();
        let matcher = |text: &str| Matcher::new(&TextSearch { text: text.to_owned(), ..TextSearch::default() });
        let comparison = OPERATORS
            .iter()
            .find_map(|&(sign, accepted)| Some((sign, accepted, text.strip_prefix(sign)?.trim_start())));
        let test = match comparison {
            Some((.., "")) => Test::Pass,
            Some((sign @ ("=" | "!="), _, typed)) => Test::Equal {
                operand: Operand::read(typed, column),
                lowercase: typed.to_lowercase(),
                wanted: sign == "=",
            },
            Some((_, accepted, typed)) => match Operand::read(typed, column) {
                Some(operand) => Test::Compare(operand, accepted),
                None => Test::Doubtful(matcher(text)?),
            },
            None if text == "!" => Test::Pass,
            None => Test::Contain {
                matcher: matcher(text.strip_prefix('!').unwrap_or(text))?,
                wanted: !text.starts_with('!'),
            },
        };
        let (name, sign) = (&column.name, comparison.map_or("", |(sign, ..)| sign));
        let refusal = match (&test, column.measure().0) {
            (Test::Compare(Operand::Number(_), _), _) => format!("{name} holds no numbers."),
            (Test::Compare(Operand::Date(_), _), _) => format!("{name} holds no dates."),
            (_, Unit::Duration | Unit::Time) => format!("After {sign}, type a time such as 1.5 ms."),
            (_, Unit::Bytes) => format!("After {sign}, type a size such as 2 MB."),
            (_, Unit::Share) => format!("After {sign}, type a share such as 5%."),
            (_, Unit::Count) => format!("After {sign}, type a number."),
            (_, Unit::Plain) => {
                format!("After {sign}, type a number with no unit, or a date such as 2025-01-09 15:48:04.")
            }
        };
        Ok(Self { unit: column.unit, test, refusal })
    }

    /// Whether `cell` passes, or `None` if the filter cannot be applied to it, as a date cannot to a number.
    pub fn judge(&self, cell: &Cell) -> Option<bool> {
        let is_formatted = matches!(cell, Cell::Integer(_) | Cell::Real(_)) && self.unit != Unit::Plain;
        match &self.test {
            Test::Compare(operand, accepted) => Some(accepted.contains(&operand.order_of(cell)?)),
            Test::Equal { operand, lowercase, wanted } => {
                let is_typed = |text: &str| text.chars().flat_map(char::to_lowercase).eq(lowercase.chars());
                let is_equal = match operand.as_ref().and_then(|operand| operand.order_of(cell)) {
                    Some(order) => order == Equal || is_formatted && is_typed(&cell.shown(self.unit)),
                    None if *cell == Cell::Null => is_typed("null"),
                    None => is_typed(&cell.text()),
                };
                Some(is_equal == *wanted)
            }
            Test::Contain { matcher, wanted } => Some(
                (matcher.is_match(&cell.text()) || is_formatted && matcher.is_match(&cell.shown(self.unit))) == *wanted,
            ),
            Test::Doubtful(matcher) => matcher.is_match(&cell.text()).then_some(true),
            Test::Pass => Some(true),
        }
    }
}

/// A number as people type it, in the unit that the column's cells have.
fn number(text: &str, column: &ColumnInfo) -> Option<Value> {
    let (unit, size_of_one) = column.measure();
    if unit == Unit::Share {
        let percent = bare_number(text.trim_end_matches('%'))?;
        return if column.unit == Unit::Share { Some(Cell::Real(percent.real()? / 100.0)) } else { Some(percent) };
    }
    bare_number(text).or_else(|| match unit {
        Unit::Duration | Unit::Time if size_of_one == 1.0 => nanoseconds(&text.to_lowercase()).map(Cell::Integer),
        Unit::Duration => Some(Cell::Real(nanoseconds(&text.to_lowercase())? as f64 / size_of_one)),
        Unit::Bytes => {
            let text = text.to_lowercase();
            let units = [("kb", 1e3), ("mb", 1e6), ("gb", 1e9), ("tb", 1e12), ("b", 1.0)];
            let bytes =
                units.into_iter().find_map(|(name, size)| Some(bare_number(text.strip_suffix(name)?)?.real()? * size));
            Some(Cell::Real(bytes? / size_of_one))
        }
        _ => None,
    })
}

/// A comma that does not group thousands may be a decimal comma, and no guess is made.
fn bare_number(text: &str) -> Option<Value> {
    let whole = text.trim().split('.').next()?;
    let is_grouped = whole.split(',').skip(1).all(|group| group.len() == 3);
    Cell::from(text.replace(',', "")).number().filter(|_| is_grouped)
}

/// Also reads the hours and minutes that long durations are shown with: `2 min 5 s`.
fn nanoseconds(text: &str) -> Option<i64> {
    let long = [("h", 3600 * SECOND), ("min", 60 * SECOND)];
    let Some(((count, rest), unit)) = long.into_iter().find_map(|(name, unit)| Some((text.split_once(name)?, unit)))
    else {
        return format::parse_time(text);
    };
    let rest = if rest.trim().is_empty() { 0 } else { nanoseconds(rest)? };
    rest.checked_add((bare_number(count)?.real()? * unit as f64).round() as i64)
}
