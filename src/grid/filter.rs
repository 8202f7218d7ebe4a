//! What the text in a column's filter means.
//!
//! Plain text has to occur in the cell, as it is shown or in full, whatever its case; `!text` must not. `=` and `!=`
//! compare the whole cell, and `<`, `<=`, `>` and `>=` compare numbers, which may have the column's unit: `>1.5ms`.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use tracedrop_analysis::matcher::Matcher;
use tracedrop_base::table::{Cell, Unit, Value};
use tracedrop_base::{Failure, format};
use tracedrop_protocol::search::TextSearch;

const OPERATORS: [(&str, &[Ordering]); 6] = [
    (">=", &[Greater, Equal]),
    ("<=", &[Less, Equal]),
    ("!=", &[Less, Greater]),
    (">", &[Greater]),
    ("<", &[Less]),
    ("=", &[Equal]),
];

pub struct Filter {
    unit: Unit,
    test: Test,
}

enum Test {
    Compare {
        key: u128,
        accepted: &'static [Ordering],
    },
    Equal {
        lowercase: String,
        wanted: bool,
    },
    Contain {
        matcher: Matcher,
        wanted: bool,
    },
    /// Only an operator has been typed so far.
    Pass,
}

impl Filter {
    pub fn new(text: &str, unit: Unit) -> Result<Self, Failure> {
        let text = text.trim();
        let contain = |text: &str, wanted| {
            let search = TextSearch { text: text.to_owned(), ..TextSearch::default() };
            Matcher::new(&search).map(|matcher| Test::Contain { matcher, wanted })
        };
        let comparison =
            OPERATORS.iter().find_map(|&(sign, accepted)| Some((sign, accepted, text.strip_prefix(sign)?)));
        let test = match comparison.map(|(sign, accepted, operand)| (sign, accepted, operand.trim_start())) {
            Some((.., "")) => Test::Pass,
            Some((sign, accepted, operand)) => match number(operand, unit).and_then(|number| number.number_key()) {
                Some(key) => Test::Compare { key, accepted },
                None if sign == "=" || sign == "!=" => {
                    Test::Equal { lowercase: operand.to_lowercase(), wanted: sign == "=" }
                }
                None => contain(text, true)?,
            },
            None if text == "!" => Test::Pass,
            None => contain(text.strip_prefix('!').unwrap_or(text), !text.starts_with('!'))?,
        };
        Ok(Self { unit, test })
    }

    pub fn passes(&self, cell: &Cell) -> bool {
        match &self.test {
            Test::Compare { key, accepted } => match cell.number_key() {
                Some(own) => accepted.contains(&own.cmp(key)),
                None => *accepted == [Less, Greater],
            },
            Test::Equal { lowercase, wanted } => {
                let text = if *cell == Cell::Null { "null".into() } else { cell.text() };
                text.chars().flat_map(char::to_lowercase).eq(lowercase.chars()) == *wanted
            }
            Test::Contain { matcher, wanted } => {
                let is_formatted = matches!(cell, Cell::Integer(_) | Cell::Real(_)) && self.unit != Unit::Plain;
                (matcher.is_match(&cell.text()) || is_formatted && matcher.is_match(&cell.shown(self.unit))) == *wanted
            }
            Test::Pass => true,
        }
    }
}

/// A number as people type it for a column of this unit.
fn number(text: &str, unit: Unit) -> Option<Value> {
    let scaled = |digits: &str, by: f64| Cell::from(digits).real().map(|real| Cell::Real(real * by));
    match unit {
        Unit::Duration | Unit::Time => {
            format::parse_time(text).map(Cell::Integer).or_else(|| Cell::from(text).number())
        }
        Unit::Share => Cell::from(text.trim_end_matches('%')).real().map(|percent| Cell::Real(percent / 100.0)),
        Unit::Bytes => {
            let text = text.to_lowercase();
            let units = [("kb", 1e3), ("mb", 1e6), ("gb", 1e9), ("tb", 1e12), ("b", 1.0), ("", 1.0)];
            units.into_iter().find_map(|(name, size)| scaled(text.strip_suffix(name)?, size))
        }
        Unit::Count => Cell::from(text.replace(',', "")).number(),
        Unit::Plain => Cell::from(text).number(),
    }
}
