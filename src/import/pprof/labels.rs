//! Labels, such as those of Go's `pprof.Do`. Each set of them stands in for a thread, which a profile does not have, so
//! that every view can filter and group by it.

use rustc_hash::FxHashMap;
use tracedrop_model::build::RunBuilder;
use tracedrop_model::{OsId, ProblemKind, ThreadIx};

use super::Tables;
use crate::protobuf::Wire;

/// A label such as a request's id gives nearly each sample a set of its own, and no view can list them all.
const MOST_SETS: usize = 10_000;

const TOO_MANY_LABELS: ProblemKind = ProblemKind {
    name: "too_many_labels",
    message: "The profile has more than 10,000 sets of labels. Samples with a later set are grouped as \"Other labels\".",
};

#[derive(Default)]
pub struct LabelSets<'a> {
    threads: FxHashMap<Vec<(&'a str, &'a str)>, ThreadIx>,
    others: Option<ThreadIx>,
    /// Of the sample that is being read.
    current: Vec<(&'a str, &'a str)>,
}

impl<'a> LabelSets<'a> {
    /// Takes a `Label` message. A numeric one, such as the size of an allocation, describes the sample and names no group.
    pub fn add(&mut self, label: Wire, tables: &'a Tables) {
        let [_, key, text] = label.by_number().map(|index| tables.text(index));
        if !text.is_empty() {
            self.current.push((key, text));
        }
    }

    /// The thread for the labels that were added since the last call.
    pub fn finish_sample(&mut self, builder: &mut RunBuilder) -> ThreadIx {
        self.current.sort_by_key(|&label| label);
        let mut add_thread = |name: &str| {
            let name = builder.run.strings.intern(name);
            builder.add_thread(None, OsId::Text(name))
        };
        let thread = match self.threads.get(&self.current) {
            Some(&thread) => thread,
            None if self.threads.len() >= MOST_SETS => {
                let thread = *self.others.get_or_insert_with(|| add_thread("Other labels"));
                builder.problems.add(TOO_MANY_LABELS, None);
                thread
            }
            None => {
                let labels: Vec<_> = self.current.iter().map(|(key, text)| format!("{key}={text}")).collect();
                let thread =
                    if labels.is_empty() { builder.add_merged_thread() } else { add_thread(&labels.join(", ")) };
                self.threads.insert(self.current.clone(), thread);
                thread
            }
        };
        self.current.clear();
        thread
    }

    pub fn finish(self, builder: &mut RunBuilder) {
        if let Some(thread) = self.threads.get(&Vec::new()).filter(|_| self.threads.len() > 1) {
            let name = builder.run.strings.intern("No labels");
            let thread = &mut builder.run.threads[thread.index()];
            (thread.tid, thread.name) = (OsId::Text(name), Some(name));
        }
    }
}
