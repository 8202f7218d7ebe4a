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
        let column: Vec<_> = self.column(name).collect();
        move |row| row.index().and_then(|row| column.get(row).copied()).unwrap_or(Value::NULL)
    }
}
