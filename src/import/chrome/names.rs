//! Metadata events. They may come anywhere and are applied at the end, so that naming a thread does not create it.

use rustc_hash::FxHashMap;
use tracedrop_json::Value;
use tracedrop_model::build::RunBuilder;
use tracedrop_model::{ArgsId, OsId, StrId};

use super::event::{Event, Text};
use super::phases::Importer;

#[derive(Default)]
struct Description {
    name: Option<StrId>,
    labels: Option<StrId>,
    sort_index: Option<i64>,
}

#[derive(Default)]
pub struct Names {
    processes: FxHashMap<OsId, Description>,
    threads: FxHashMap<(OsId, OsId), Description>,
    /// Metadata events of other names, such as `num_cpus`.
    others: std::collections::BTreeMap<StrId, ArgsId>,
}

impl Importer<'_> {
    #[inline(never)]
    pub(super) fn metadata(&mut self, event: &Event) {
        let (pid, tid) = (self.os_id(event.pid), self.os_id(event.tid));
        let arg = |key| event.args?.get(key);
        let mut text =
            |key| arg(key).filter(|value| value.raw() != b"null").map(|value| self.text(Text::of(Some(value))));
        let (name, labels) = (text("name"), text("labels"));
        let description = match event.name.raw {
            b"process_name" | b"process_labels" | b"process_sort_index" => self.names.processes.entry(pid).or_default(),
            b"thread_name" | b"thread_sort_index" => self.names.threads.entry((pid, tid)).or_default(),
            _ => {
                let entry = (self.text(event.name), self.args(event));
                return self.names.others.extend([entry]);
            }
        };
        match event.name.raw {
            b"process_name" | b"thread_name" => description.name = name.or(description.name),
            b"process_labels" => description.labels = labels,
            _ => description.sort_index = arg("sort_index").and_then(|index: Value| index.scaled(0)),
        }
    }
}

impl Names {
    pub fn apply(self, builder: &mut RunBuilder) {
        let non_empty = |text: Option<StrId>| text.filter(|&text| text != StrId::EMPTY);
        for (pid, Description { name, labels, sort_index }) in self.processes {
            let Some(process) = builder.find_process(pid) else { continue };
            let process = &mut builder.run.processes[process.index()];
            (process.name, process.labels, process.sort_index) =
                (non_empty(name).or(process.name), non_empty(labels), sort_index);
        }
        for ((pid, tid), Description { name, sort_index, .. }) in self.threads {
            let Some(thread) = builder.find_thread(pid, tid) else { continue };
            let thread = &mut builder.run.threads[thread.index()];
            (thread.name, thread.sort_index) = (non_empty(name).or(thread.name), sort_index);
        }
        let run = &mut builder.run;
        run.metadata.extend(self.others.into_iter().map(|(name, args)| (run.strings[name].to_owned(), args)));
    }
}
