//! Labels, such as those of Go's `pprof.Do`. Each set of them stands in for a thread, which a profile does not have.

use rustc_hash::FxHashMap;
use tracedrop_model::build::RunBuilder;
use tracedrop_model::{OsId, ThreadIx, ThreadLabel};

use super::Tables;
use crate::protobuf::Wire;

#[derive(Default)]
pub struct LabelSets<'a> {
    threads: FxHashMap<Vec<(&'a str, &'a str)>, ThreadIx>,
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
        self.current.dedup();
        let thread = self.threads.get(&self.current).copied().unwrap_or_else(|| {
            let thread = add_thread(&self.current, builder);
            self.threads.insert(self.current.clone(), thread);
            thread
        });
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

fn add_thread(labels: &[(&str, &str)], builder: &mut RunBuilder) -> ThreadIx {
    if labels.is_empty() {
        return builder.add_merged_thread();
    }
    let name = Vec::from_iter(labels.iter().map(|(key, value)| format!("{key}={value}"))).join(", ");
    let name = builder.run.strings.intern(&name);
    let thread = builder.add_thread(None, OsId::Text(name));
    for &(key, value) in labels {
        let [key, value] = [key, value].map(|text| builder.run.strings.intern(text));
        builder.run.thread_labels.push(ThreadLabel { thread, key, value });
    }
    thread
}
