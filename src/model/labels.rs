//! The texts that describe a slice, interned together so that a slice spends four bytes on them.

use std::ops::Index;

use bytemuck::{Pod, Zeroable};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{Column, StrId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Label {
    pub name: StrId,
    pub category: Option<StrId>,
    /// The colour that the producer asked for, by its `cname`.
    pub color: Option<StrId>,
    /// What tells slices of a generic name apart, such as the file of clang's `Source`. Views show and group by it.
    pub detail: Option<StrId>,
}

impl Label {
    pub const fn named(name: StrId) -> Self {
        Self { name, category: None, color: None, detail: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Pod, Zeroable)]
#[repr(transparent)]
pub struct LabelId(u32);

impl LabelId {
    /// Below [`Labels::count`], for tables indexed by label.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Labels {
    labels: Column<Label>,
    /// Most names have one label, which is then found without hashing.
    first_by_name: Vec<Option<LabelId>>,
    others: FxHashMap<Label, LabelId>,
}

impl Labels {
    pub fn count(&self) -> usize {
        self.labels.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (LabelId, &Label)> {
        (0..).map(LabelId).zip(self.labels.iter())
    }

    #[inline]
    pub fn intern(&mut self, label: Label) -> LabelId {
        match self.first_by_name.get(label.name.index()) {
            Some(&Some(first)) if self[first] == label => first,
            _ => self.intern_unusual(label),
        }
    }

    fn intern_unusual(&mut self, label: Label) -> LabelId {
        let name = label.name.index();
        if name >= self.first_by_name.len() {
            self.first_by_name.resize(name + 1, None);
        }
        let mut add = || {
            self.labels.push(label);
            LabelId(self.labels.len() as u32 - 1)
        };
        match &mut self.first_by_name[name] {
            Some(_) => *self.others.entry(label).or_insert_with(add),
            first => *first.insert(add()),
        }
    }
}

impl Index<LabelId> for Labels {
    type Output = Label;

    #[inline]
    fn index(&self, id: LabelId) -> &Label {
        &self.labels[id.index()]
    }
}
