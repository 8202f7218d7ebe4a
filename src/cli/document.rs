//! Titled tables and sentences, as aligned text for a terminal or as Markdown for a pull request.

use std::io::{self, Write};

use clap::ValueEnum;
use tracedrop_base::format;
use tracedrop_base::table::Unit;

use crate::terminal::{Aligned, Layout, printable};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Markdown,
}

/// `Max delay` is `max_delay`.
pub fn json_key(heading: &str) -> String {
    heading.to_lowercase().replace([' ', '-'], "_")
}

pub fn json_unit(unit: Unit) -> &'static str {
    match unit {
        Unit::Duration | Unit::Time => "ns",
        Unit::Bytes => "bytes",
        Unit::Share => "share",
        Unit::Count | Unit::Plain => "count",
    }
}

/// Shortened, as a kernel's name may fill a screen.
pub fn name_cell(name: &str) -> Aligned {
    Aligned::Name(format::shortened(name, 60))
}

pub struct Document<'a> {
    pub output: &'a mut dyn Write,
    pub is_markdown: bool,
}

impl Document<'_> {
    pub fn paragraph(&mut self, text: &str) -> io::Result<()> {
        writeln!(self.output, "{}\n", if self.is_markdown { escaped(text) } else { printable(text).into_owned() })
    }

    pub fn title(&mut self, title: &str) -> io::Result<()> {
        match self.is_markdown {
            true => writeln!(self.output, "### {}\n", escaped(title)),
            false => writeln!(self.output, "{}", printable(title)),
        }
    }

    /// A table with no rows is left out. The headings' alignment is that of their columns in Markdown.
    pub fn table(&mut self, title: &str, headings: Vec<Aligned>, rows: Vec<Vec<Aligned>>) -> io::Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        self.title(title)?;
        let rows = Vec::from_iter([headings].into_iter().chain(rows));
        if self.is_markdown {
            let rule = rows[0].iter().map(|heading| if matches!(heading, Aligned::Right(_)) { "--:" } else { "---" });
            let mut lines = Vec::from_iter(rows.iter().map(|row| Vec::from_iter(row.iter().map(markdown_cell))));
            lines.insert(1, rule.map(str::to_owned).collect());
            lines.iter().try_for_each(|cells| writeln!(self.output, "| {} |", cells.join(" | ")))?;
        } else {
            let layout = Layout::fitting(&rows);
            rows.iter().try_for_each(|row| layout.write(&mut self.output, "  ", row))?;
        }
        writeln!(self.output)
    }
}

fn markdown_cell(cell: &Aligned) -> String {
    match cell {
        Aligned::Name(name) if !name.trim().is_empty() => code_span(name),
        Aligned::Name(text) | Aligned::Left(text) | Aligned::Right(text) => escaped(text),
    }
}

/// Text that Markdown shows as it is. Sentences quote names from files, which must not become links, images or HTML.
fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for letter in printable(text).chars() {
        if r"\`*_[]<>|~&$".contains(letter) {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    // GitHub notifies `@name` and links `#1` and addresses whatever is escaped, unless an invisible joiner breaks them.
    ["#", "@", ":/", "www"].iter().fold(escaped, |text, start| text.replace(start, &format!("{start}&#8288;")))
}

/// Nothing is markup in a code span, except for the bar that ends a table's cell.
fn code_span(name: &str) -> String {
    let name = printable(name).replace(r"\|", r"\ |").replace('|', r"\|");
    let longest_run = name.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let (fence, padding) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    format!("{fence}{padding}{name}{padding}{fence}")
}
