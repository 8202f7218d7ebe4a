//! The requests that a slice names.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use tracedrop_json::{Kind, Value, unescape};

use super::slices_by_time;
use crate::{Run, StrId, Strings};

/// The name of the events that tie a request's HTTP id, `from`, to its id in the engine, `to`.
pub const LINK: &str = "Link";

/// The id of every request in a slice's arguments, with its item of the list.
///
/// `res_list` is one id, an array of ids or an array of objects. The oldest files have `rid`, with ids joined by commas.
pub fn members(args: Value<'_>) -> impl Iterator<Item = (Cow<'_, str>, Value<'_>)> {
    let is_list = |key: &[u8], value: Value| matches!(key, b"res_list" | b"rid") && value.kind() != Kind::Null;
    let (key, list) = args.raw_members().find(|&(key, value)| is_list(key, value)).unwrap_or((b"", Value::new(b"")));
    let is_joined = key == b"rid" && list.kind() == Kind::String;
    let joined = is_joined.then(|| list.bare().split(|&byte| byte == b',')).into_iter().flatten();
    let single = (!is_joined && list.kind() != Kind::Array).then_some(list);
    let items = list.items().chain(single).map(|item| (id_of(item), item));
    items.chain(joined.map(move |id| (unescape(id.trim_ascii()), list))).filter(|(id, _)| !id.is_empty())
}

fn id_of(item: Value<'_>) -> Cow<'_, str> {
    let id = item.raw_members().find(|(key, _)| key == b"rid").map_or(item, |(_, id)| id);
    if id.kind() == Kind::String || id.integer().is_some() { id.text() } else { "".into() }
}

/// pandas turns the id 7 into 7.0.
fn without_fraction(id: &str) -> &str {
    id.strip_suffix(".0").filter(|whole| whole.bytes().all(|byte| byte.is_ascii_digit())).unwrap_or(id)
}

/// Numbers the requests of a run, with one number for all the ids of a request.
#[derive(Default)]
pub struct RequestIds {
    pub names: Strings,
    http_ids: FxHashMap<StrId, StrId>,
}

impl RequestIds {
    pub fn of(run: &Run) -> Self {
        let mut ids = Self::default();
        let Some(link) = run.strings.find(LINK) else { return ids };
        for (_, slice) in slices_by_time(run, |slice| run.labels[slice.label].name == link) {
            let args = run.args.read(slice.args);
            let mut id = |key| Some(ids.names.intern(without_fraction(&args.value().get(key)?.text())));
            if let (Some(from), Some(to)) = (id("from"), id("to")) {
                ids.http_ids.insert(to, from);
            }
        }
        ids
    }

    pub fn intern(&mut self, id: &str) -> StrId {
        let id = self.names.intern(without_fraction(id));
        self.http_ids.get(&id).copied().unwrap_or(id)
    }

    pub fn find(&self, id: &str) -> Option<StrId> {
        let id = self.names.find(without_fraction(id))?;
        Some(self.http_ids.get(&id).copied().unwrap_or(id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ids(args: &str) -> Vec<String> {
        members(Value::new(args.as_bytes())).map(|(id, _)| without_fraction(&id).to_owned()).collect()
    }

    #[test]
    fn every_shape_of_list_gives_its_ids() {
        assert_eq!(ids(r#"{"res_list": "a,b"}"#), ["a,b"]);
        assert_eq!(ids(r#"{"res_list": ["a", 7.0, "v1.0", null]}"#), ["a", "7", "v1.0"]);
        assert_eq!(ids(r#"{"res_list": [{"iter": 0, "rid": "a"}, {"rid": 0}, {"iter": 1}]}"#), ["a", "0"]);
        assert_eq!(ids(r#"{"rid": "0,1"}"#), ["0", "1"]);
        assert_eq!(ids(r#"{"rid": 0.0}"#), ["0"]);
        assert!(ids(r#"{"rid": null}"#).is_empty() && ids(r#"{"rid": NaN}"#).is_empty());
    }
}
