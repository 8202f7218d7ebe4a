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
    members_of(list_in(args))
}

/// The key and the value of the list of requests.
fn list_in(args: Value<'_>) -> (&[u8], Value<'_>) {
    let is_list = |key: &[u8], value: Value| matches!(key, b"res_list" | b"rid") && value.kind() != Kind::Null;
    args.raw_members().find(|&(key, value)| is_list(key, value)).unwrap_or((b"", Value::new(b"")))
}

fn members_of<'a>((key, list): (&[u8], Value<'a>)) -> impl Iterator<Item = (Cow<'a, str>, Value<'a>)> + use<'a> {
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

/// The lists of requests that were read last. The scheduler, each worker and the front end write the same list for a
/// step, and often for the next step too, so most are known by their text.
#[derive(Default)]
pub struct RecentLists {
    /// The text of arguments up to the end of their array, and its requests. The latest used is first.
    lists: [(Vec<u8>, Vec<StrId>); 8],
    unlisted: Vec<StrId>,
}

impl RecentLists {
    /// The [`members`] of `args`, as `ids` numbers them.
    pub fn requests(&mut self, args: Value, ids: &mut RequestIds) -> &[StrId] {
        if let Some(place) = self.lists.iter().position(|(text, _)| !text.is_empty() && args.raw().starts_with(text)) {
            self.lists[..=place].rotate_right(1);
            return &self.lists[0].1;
        }
        let (key, list) = list_in(args);
        let mut requests = &mut self.unlisted;
        if list.kind() == Kind::Array {
            self.lists.rotate_right(1);
            let (text, listed) = &mut self.lists[0];
            args.raw()[..list.raw().as_ptr_range().end.addr() - args.raw().as_ptr().addr()].clone_into(text);
            requests = listed;
        }
        requests.clear();
        requests.extend(members_of((key, list)).map(|(id, _)| ids.intern(&id)));
        requests
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_that_comes_again_has_the_same_requests() {
        let (mut recent, mut numbers) = (RecentLists::default(), RequestIds::default());
        let lists = (0..12).map(|last| format!(r#"["a", {last}]"#)).chain(["1", "12", "[]", "null"].map(String::from));
        let lists: Vec<_> = lists.collect();
        for turn in 0..200 {
            let args = format!(r#"{{"res_list": {}, "tid": {turn}}}"#, lists[turn * turn / 7 % lists.len()]);
            let found = recent.requests(Value::new(args.as_bytes()), &mut numbers);
            assert_eq!(Vec::from_iter(found.iter().map(|&id| &numbers.names[id])), ids(&args));
        }
    }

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
