//! A table with a row for each item, whose columns are declared once for the page and for SQL.

use tracedrop_base::table::{Cell, ColumnInfo, Rows, Unit};
use tracedrop_model::OsId;

use super::Subject;

#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    Page,
    Sql,
}

type Read<Item> = for<'a> fn(&'a Subject, &'a Item) -> Cell<'a>;

pub struct Columns<Item> {
    audience: Audience,
    pub infos: Vec<ColumnInfo>,
    reads: Vec<Read<Item>>,
}

impl<Item> Columns<Item> {
    pub(super) fn new(audience: Audience) -> Self {
        Self { audience, infos: Vec::new(), reads: Vec::new() }
    }

    /// `names` are those on the page and in SQL. A column is left out where its name is empty.
    pub(super) fn add(mut self, names: [&str; 2], unit: Unit, description: &str, read: Read<Item>) -> Self {
        let name = names[self.audience as usize];
        if !name.is_empty() {
            let bar = unit == Unit::Share || unit == Unit::Duration && !name.starts_with("Av");
            self.infos.push(ColumnInfo { bar, ..ColumnInfo::new(name, unit, description) });
            self.reads.push(read);
        }
        self
    }

    pub(super) fn shown(self, name: &str, unit: Unit, description: &str, read: Read<Item>) -> Self {
        self.add([name, ""], unit, description, read)
    }

    pub(super) fn hidden(mut self, name: &str, read: Read<Item>) -> Self {
        if self.audience == Audience::Page {
            self.infos.push(ColumnInfo::hidden(name));
            self.reads.push(read);
        }
        self
    }

    pub(super) fn of(self, subject: Subject, items: Vec<Item>) -> Listing<Item> {
        Listing { subject, columns: self, items }
    }
}

pub struct Listing<Item> {
    subject: Subject,
    columns: Columns<Item>,
    pub(super) items: Vec<Item>,
}

impl<Item> Rows for Listing<Item> {
    fn columns(&self) -> &[ColumnInfo] {
        &self.columns.infos
    }

    fn row_count(&self) -> usize {
        self.items.len()
    }

    fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        self.columns.reads[column](&self.subject, &self.items[row])
    }
}

pub(super) fn id_cell(subject: &Subject, id: OsId) -> Cell<'_> {
    match id {
        OsId::Number(number) => number.into(),
        OsId::Text(text) => subject.run.strings[text].into(),
    }
}

pub(super) fn number_cell(number: Option<u16>) -> Cell<'static> {
    number.map(u32::from).into()
}
