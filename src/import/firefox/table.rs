//! A table, by column. Processed profiles store columns; raw ones store rows, with a `schema` of column numbers.

use tracedrop_json::{Object, Value};

pub struct Table<'a>(Object<'a>);

impl<'a> Table<'a> {
    pub fn new(table: Value<'a>) -> Self {
        Self(table.object())
    }

    pub fn get(&self, key: &str) -> Option<Value<'a>> {
        self.0.get(key)
    }

    pub fn has_column(&self, name: &str) -> bool {
        self.0.get("schema").map_or(self.0.get(name), |schema| schema.get(name)).is_some()
    }

    /// Empty when there is no such column. A row that ends early gives null.
    pub fn column(&self, name: &str) -> impl Iterator<Item = Value<'a>> + use<'a> {
        let (items, place) = match self.0.get("schema").map(|schema| schema.get(name).and_then(Value::index)) {
            Some(None) => (Value::NULL, None),
            Some(place) => (self.0.value("data"), place),
            None => (self.0.value(name), None),
        };
        items.items().map(move |item| place.map_or(item, |place| item.items().nth(place).unwrap_or(Value::NULL)))
    }

    /// As [`Self::column`], with nulls for ever after its end.
    pub fn padded(&self, name: &str) -> impl Iterator<Item = Value<'a>> + use<'a> {
        self.column(name).chain(std::iter::repeat(Value::NULL))
    }

    /// A column to look rows up in.
    pub fn lookup(&self, name: &str) -> impl Fn(Value) -> Value<'a> + use<'a> {
        Self::by_row(self.column(name))
    }

    /// As [`Self::padded`], with null in the rows whose `flags` lack the bit `flag`, if the table has flags.
    pub fn flagged(&self, name: &str, flag: usize) -> impl Iterator<Item = Value<'a>> + use<'a> {
        let cells = self.padded(name).zip(self.padded("flags"));
        cells.map(
            move |(cell, flags)| if flags.index().is_some_and(|flags| flags & flag == 0) { Value::NULL } else { cell },
        )
    }

    pub fn by_row<Cells: Iterator<Item = Value<'a>>>(cells: Cells) -> impl Fn(Value) -> Value<'a> + use<'a, Cells> {
        let column: Vec<_> = cells.collect();
        move |row| row.index().and_then(|row| column.get(row).copied()).unwrap_or(Value::NULL)
    }
}
