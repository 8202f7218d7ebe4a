//! A slice's arguments, one level and one page at a time, since they may be huge or deep.

use std::borrow::Cow;

use indexmap::IndexSet;
use tracedrop_base::table::{Cell, ColumnInfo, Table, Unit};
use tracedrop_json::{Kind, Value};
use tracedrop_protocol::slice::{Argument, ArgumentKind, GetArguments};

const MOST_CHARACTERS: usize = 1000;
const MOST_COLUMNS: usize = 64;
/// The serving profiler's list of requests: one id, an array of ids, or an array of objects.
const REQUEST_LIST: &str = "res_list";

fn children(value: Value<'_>) -> impl Iterator<Item = (Option<Cow<'_, str>>, Value<'_>)> {
    value.members().map(|(key, child)| (Some(key), child)).chain(value.items().map(|item| (None, item)))
}

/// Follows the places of children, which tell repeated keys apart.
pub fn descendant<'a>(value: Value<'a>, path: &[u32]) -> Option<Value<'a>> {
    path.iter().try_fold(value, |value, &place| Some(children(value).nth(place as usize)?.1))
}

pub fn page(value: Value, first: u32) -> Vec<Argument> {
    let shown = children(value).enumerate().skip(first as usize).take(GetArguments::PAGE);
    let argument = |(place, (key, child)): (usize, (Option<Cow<str>>, Value))| Argument {
        kind: if key.as_deref() == Some(REQUEST_LIST) { request_list_kind(child) } else { kind(child) },
        key: key.map_or_else(|| place.to_string(), |key| shortened(&key)),
        text: shortened(&child.text()),
    };
    shown.map(argument).collect()
}

fn shortened(text: &str) -> String {
    tracedrop_base::format::shortened(text, MOST_CHARACTERS)
}

fn kind(value: Value) -> ArgumentKind {
    if value.kind() == Kind::String {
        return ArgumentKind::Text;
    }
    let is_row = |item: Value| value.kind() == Kind::Array && item.kind() == Kind::Object;
    match children(value).fold((0, true), |(count, is_table), (_, child)| (count + 1, is_table && is_row(child))) {
        (0, _) => ArgumentKind::Word,
        (count, true) => ArgumentKind::Table(count),
        (count, false) => ArgumentKind::Tree(count),
    }
}

/// A table in each of its shapes, so that any request can be picked.
fn request_list_kind(value: Value) -> ArgumentKind {
    match kind(value) {
        ArgumentKind::Text => ArgumentKind::Table(1),
        ArgumentKind::Tree(count) if value.kind() == Kind::Array => ArgumentKind::Table(count),
        kind => kind,
    }
}

/// An array of objects, or a list of requests' ids. Keys beyond the columns that fit are gathered in a last column.
pub fn table(array: Value) -> Table {
    if array.items().all(|item| item.kind() != Kind::Object) {
        let ids = array.items().chain(Some(array).filter(|single| single.kind() != Kind::Array));
        return Table {
            columns: vec![ColumnInfo::new("rid", Unit::Plain, "")],
            rows: ids.map(|id| vec![cell(id)]).collect(),
        };
    }
    let (mut keys, mut rows) = (IndexSet::new(), Vec::new());
    for item in array.items() {
        let (mut row, mut more) = (Vec::new(), Vec::new());
        let mut put = |column: usize, cell| {
            row.resize(row.len().max(column + 1), Cell::Null);
            row[column] = cell;
        };
        for (key, value) in item.members() {
            if keys.len() < MOST_COLUMNS || keys.contains(&key) {
                put(keys.insert_full(key).0, cell(value));
            } else {
                more.push(format!("{key}: {}", value.text()));
            }
        }
        if !more.is_empty() {
            put(MOST_COLUMNS, more.join(", ").into());
        }
        rows.push(row);
    }
    let more = rows.iter().any(|row| row.len() > MOST_COLUMNS).then_some("Other keys".into());
    Table { columns: keys.into_iter().chain(more).map(|key| ColumnInfo::new(key, Unit::Plain, "")).collect(), rows }
}

fn cell(value: Value) -> Cell<'static> {
    let text = value.text();
    match value.kind() {
        Kind::Null => Cell::Null,
        // An integer that is too large for a column stays as it is written.
        Kind::Number if text.contains(['.', 'e', 'E']) => {
            value.real().map_or_else(|| text.into_owned().into(), Cell::Real)
        }
        Kind::Number => text.parse().map_or_else(|_| text.into_owned().into(), Cell::Integer),
        _ => text.into_owned().into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_value() {
        let value =
            Value::new(br#"{"a": "x", "b": 1.5, "c": [], "d": [1, {"e": 2}], "f": [{"g": 1}, {"h": "i", "g": null}]}"#);
        let kinds: Vec<_> = page(value, 0).into_iter().map(|argument| argument.kind).collect();
        use ArgumentKind::*;
        assert_eq!(kinds, [Text, Word, Word, Tree(2), Table(2)]);
        assert_eq!(descendant(value, &[3, 1, 0]).unwrap().text(), "2");

        let table = table(descendant(value, &[4]).unwrap());
        assert_eq!(table.columns.iter().map(|column| &column.name).collect::<Vec<_>>(), ["g", "h"]);
        assert_eq!(table.rows, [vec![Cell::Integer(1)], vec![Cell::Null, "i".into()]]);
    }

    #[test]
    fn huge_and_deep_values_give_small_pages() {
        let json = format!("[{}{},{}7]", "[".repeat(100_000), "]".repeat(100_000), "0,".repeat(99_999));
        let value = Value::new(json.as_bytes());
        let first = page(value, 0);
        assert_eq!((first.len(), first[0].text.chars().count()), (100, 1001));
        assert_eq!(
            page(value, 100_000),
            [Argument { key: "100000".into(), text: "7".into(), kind: ArgumentKind::Word }]
        );
    }
}
