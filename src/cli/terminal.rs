//! Text for a terminal. Names come from files, and must not be able to move its cursor or change its settings.

use std::borrow::Cow;
use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

/// Control characters, and the marks that reorder text.
pub fn is_unsafe(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Spells out what [`is_unsafe`], as in `\n` or `\u{1b}`.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    text.chars()
        .map(|letter| if is_unsafe(letter) { letter.escape_default().to_string() } else { letter.into() })
        .collect()
}

/// Writes a line to standard error, if that is still open.
pub fn warn(line: &str) {
    writeln!(io::stderr(), "{}", printable(line)).ok();
}

pub enum Aligned {
    Left(String),
    /// Text from a file, which is aligned left. Markdown shows it as code.
    Name(String),
    Right(String),
}

impl Aligned {
    fn text(&self) -> Cow<'_, str> {
        let (Self::Left(text) | Self::Name(text) | Self::Right(text)) = self;
        printable(text)
    }
}

/// The widths of a table's columns.
pub struct Layout(Vec<usize>);

impl Layout {
    /// A longer cell is written whole, but does not widen its column.
    const WIDEST: usize = 80;

    pub fn fitting(rows: &[Vec<Aligned>]) -> Self {
        let mut widths = vec![0; rows.first().map_or(0, Vec::len)];
        for (column, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
            widths[column] = widths[column].max(cell.text().width().min(Self::WIDEST));
        }
        Self(widths)
    }

    pub fn rule(&self) -> Vec<Aligned> {
        self.0.iter().map(|&width| Aligned::Left("-".repeat(width))).collect()
    }

    pub fn write(&self, output: &mut impl Write, indent: &str, row: &[Aligned]) -> io::Result<()> {
        let cells = row.iter().zip(&self.0).map(|(cell, width)| {
            let (text, is_left) = (cell.text(), !matches!(cell, Aligned::Right(_)));
            let padding = " ".repeat(width.saturating_sub(text.width()));
            if is_left { format!("{text}{padding}") } else { format!("{padding}{text}") }
        });
        writeln!(output, "{indent}{}", cells.collect::<Vec<_>>().join("  ").trim_end())
    }
}

/// JSON in which all that [`is_unsafe`] is escaped. Such characters occur only in its strings and as line ends.
pub fn printable_json(json: &str) -> Cow<'_, str> {
    let needs_escape = |letter| letter != '\n' && is_unsafe(letter);
    if !json.contains(needs_escape) {
        return json.into();
    }
    json.chars()
        .map(|letter| if needs_escape(letter) { format!("\\u{:04x}", letter as u32) } else { letter.into() })
        .collect()
}
