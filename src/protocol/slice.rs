//! One slice in full.

use serde::{Deserialize, Serialize};
use tracedrop_base::{SessionTime, SliceKind, SliceRef};

use crate::{call, table_request};

#[derive(Serialize, Deserialize)]
pub struct GetSliceDetail(pub SliceRef);
call!(GetSliceDetail => SliceDetail);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SliceDetail {
    pub name: String,
    pub detail: Option<String>,
    pub category: Option<String>,
    pub kind: SliceKind,
    pub start: SessionTime,
    /// On the file's own clock.
    pub raw_start: i64,
    /// Wall and self time; only a span has them.
    pub durations: Option<(i64, i64)>,
    /// SQL's `slice.id`, unless the slice is in no table.
    pub id: Option<u64>,
    pub parent: Option<(SliceRef, String)>,
    pub arguments: Vec<Argument>,
    /// The call stacks that the producer attached, each with its title and leaf first.
    pub stacks: Vec<(String, Vec<String>)>,
}

/// An object or array within a slice's arguments, by its place in each of the values around it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ArgumentPlace {
    pub slice: SliceRef,
    pub path: Vec<u32>,
}

/// One member of an object, or one item of an array.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Argument {
    pub key: String,
    /// Cut short when it is long; [`GetArgumentText`] has all of it.
    pub text: String,
    pub kind: ArgumentKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ArgumentKind {
    Text,
    /// A number, a truth value or null.
    Word,
    /// An object or array with this many children.
    Tree(u32),
    /// An array of this many objects.
    Table(u32),
}

/// Up to [`Self::PAGE`] children of a value.
#[derive(Serialize, Deserialize)]
pub struct GetArguments {
    pub place: ArgumentPlace,
    pub first: u32,
}
call!(GetArguments => Vec<Argument>);

impl GetArguments {
    pub const PAGE: usize = 100;
}

#[derive(Serialize, Deserialize)]
pub struct GetArgumentText(pub ArgumentPlace);
call!(GetArgumentText => String);

/// An array of objects, with a column for each key.
#[derive(Clone, Serialize, Deserialize)]
pub struct ArgumentTable(pub ArgumentPlace);
table_request!(ArgumentTable);

/// How a span compares with the others of its name, in every run. `None` for a slice with no duration.
#[derive(Serialize, Deserialize)]
pub struct GetSliceRank(pub SliceRef);
call!(GetSliceRank => Option<SliceRank>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SliceRank {
    /// With this one.
    pub count: u64,
    pub longer: u64,
    pub median: f64,
    pub longest: (SliceRef, i64),
}
