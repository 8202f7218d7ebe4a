//! Adds decoded files and their recordings to a trace.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use tracedrop_base::format::unique_name;
use tracedrop_base::{Role, RunId, RunKey, SourceId};
use tracedrop_import::{Batch, Decoded, Loader, Recording, SavedState};
use tracedrop_model::{Attachment, Pace, Run, Source, Task, outlined};
use tracedrop_trace::Trace;

use crate::sameness::{self, Arrival, Likeness, Open};
use crate::{mesh, serving, symbols, titles};

pub struct Assembler<'a> {
    pub trace: &'a mut Trace,
    pace: &'a Pace,
    /// See [`Source::batch`].
    batch: u32,
    /// The sources that were added or read again.
    changed: BTreeSet<SourceId>,
    /// The sources that are being read again, and keep their ids.
    slots: Vec<SourceId>,
    /// The runs whose files are being read again. What comes of those files takes their ids and places.
    vacant: Vec<RunId>,
    closed_runs: Vec<RunKey>,
    binaries: Vec<Source>,
    /// In lower case, as SQL compares them.
    schemas: FxHashSet<String>,
}

impl<'a> Assembler<'a> {
    pub fn new(trace: &'a mut Trace, pace: &'a Pace) -> Self {
        let binaries = trace.sources.iter().filter(|source| symbols::is_binary(source)).cloned().collect();
        let databases = trace.sources.iter().filter_map(|source| source.database.as_ref());
        let schemas = databases.map(|database| database.schema.to_ascii_lowercase()).collect();
        let (changed, slots, vacant, closed_runs) = Default::default();
        Self { batch: trace.sources.len() as u32, trace, pace, changed, slots, vacant, closed_runs, binaries, schemas }
    }

    /// Decodes `files` and adds each reader's share before the next is read, so a duplicate is freed at once.
    pub fn read(&mut self, batch: Batch) -> Task<'_, SavedState> {
        outlined(async {
            let mut loader = outlined(Loader::new(batch, self.pace)).await;
            while let Some(Decoded { sources, recordings }) = outlined(loader.next(&self.binaries)).await {
                let ids: Vec<_> = sources.into_iter().map(|source| self.list(source)).collect();
                for Recording { run, files, detail } in recordings {
                    outlined(self.add(Arrival { run, files: files.iter().map(|file| ids[file.0]).collect(), detail }))
                        .await;
                }
            }
            loader.saved
        })
    }

    /// Builds `runs` anew from the files that they have now, and from `more`. A run that has none left is removed.
    pub async fn read_again(&mut self, runs: Vec<RunId>, more: Vec<SourceId>) {
        let is_wanted = |(id, source): &(SourceId, &Source)| {
            more.contains(id) || source.is_recording() && source.runs().any(|run| runs.contains(&run))
        };
        let sources: Vec<_> = self.trace.sources().filter(is_wanted).collect();
        let files = sources.iter().filter_map(|(_, source)| Some((source.name.clone(), source.content.clone()?)));
        let files: Vec<_> = files.collect();
        self.slots = sources.iter().map(|(id, _)| *id).collect();
        self.closed_runs.extend(sources.iter().flat_map(|(_, source)| &source.closed_runs));
        let all_runs = runs.iter().copied().chain(sources.iter().flat_map(|(_, source)| source.runs()));
        self.vacant = BTreeSet::from_iter(all_runs).into_iter().collect();
        self.read(files.into()).await;
        for run in std::mem::take(&mut self.vacant) {
            self.trace.remove_run(run);
        }
    }

    /// Brings up to date what depends on all the runs and files together.
    pub async fn finish(self) {
        serving::place_tables(self.trace);
        titles::tell_apart(self.trace);
        symbols::apply(self.trace, &self.changed, self.pace).await;
    }

    pub fn list(&mut self, mut source: Source) -> SourceId {
        let is_same_file = |earlier: &Source| (&earlier.name, earlier.bytes) == (&source.name, source.bytes);
        let slot = self.slots.iter().position(|id| is_same_file(&self.trace.sources[id.0 as usize]));
        let slot = slot.map(|place| self.slots.remove(place));
        source.batch = slot.map_or(self.batch, |id| self.trace.sources[id.0 as usize].batch);
        if let Some(database) = &mut source.database {
            let earlier = slot.and_then(|id| self.trace.sources[id.0 as usize].database.as_ref());
            database.schema = match earlier {
                Some(earlier) => earlier.schema.clone(),
                None => unique_name(&database.schema, &mut |name| self.schemas.insert(name.to_ascii_lowercase())),
            };
        }
        if let Some(Attachment::Setting { key, value }) = &source.attachment {
            self.trace.settings.insert((*key).to_owned(), value.clone());
        } else if symbols::is_binary(&source) {
            self.binaries.push(source.clone());
        }
        let id = slot.unwrap_or(SourceId(self.trace.sources.len() as u32));
        match slot {
            Some(id) => self.trace.sources[id.0 as usize] = source,
            None => self.trace.sources.push(source),
        }
        self.changed.insert(id);
        id
    }

    fn each_file(&mut self, files: &[SourceId], mut change: impl FnMut(&mut Source)) {
        files.iter().for_each(|id| change(&mut self.trace.sources[id.0 as usize]));
    }

    async fn add(&mut self, mut arrival: Arrival) {
        if let Some(key) = arrival.run.key.known().filter(|key| self.closed_runs.contains(key)) {
            return self.each_file(&arrival.files, |source| source.closed_runs.push(key));
        }
        let open = Open { trace: self.trace, vacant: &self.vacant, changed: &self.changed };
        let found = sameness::find(&open, &mut arrival, self.pace).await;
        let Arrival { run, files, detail } = arrival;
        let id = match found {
            None => {
                // A file that holds several runs supplies events if it does so for any.
                self.each_file(&files, |source| {
                    if source.run.is_some() && source.role == Role::OtherEncoding {
                        (source.role, source.attachment) = (Role::Events, None);
                    }
                });
                self.insert(run)
            }
            Some((id, Likeness::Copy | Likeness::Equal | Likeness::Poorer)) => {
                self.each_file(&files, |source| {
                    if source.run.is_none() {
                        stand_back(source, &run);
                    }
                });
                serving::take_kv_size(self.trace, id, &run);
                id
            }
            Some((id, Likeness::Richer)) => {
                if let Some(poorer) = self.trace.run(id).map(|open| open.run.clone()) {
                    let of_poorer = self.trace.sources.iter_mut().filter(|source| source.run == Some(id));
                    of_poorer.for_each(|source| stand_back(source, &poorer));
                }
                self.trace.replace_run(id, run);
                id
            }
            Some((id, Likeness::Completes)) => {
                serving::complete(self.trace, id, &run, &files, &detail, self.pace).await;
                id
            }
        };
        mesh::keep(self.trace, id, detail, found.is_none_or(|(_, likeness)| likeness == Likeness::Richer));
        self.each_file(&files, |source| match source.run {
            None => source.run = Some(id),
            Some(_) if source.is_of(id) => {}
            Some(_) => source.further_runs.push(id),
        });
    }

    /// Adds a run that is not open, in a vacant place if there is one of its kind.
    fn insert(&mut self, mut run: Run) -> RunId {
        let is_alike =
            |id: &RunId| self.trace.run(*id).is_some_and(|old| old.tracks.is_empty() == run.tracks.is_empty());
        let only_one = (self.vacant.len() == 1 && run.range.is_some()).then_some(0);
        let Some(place) = self.vacant.iter().position(is_alike).or(only_one) else { return self.trace.add_run(run) };
        let id = self.vacant.remove(place);
        // The rank may have come from the name of a file that is not read again.
        run.rank = run.rank.or(self.trace.run(id).and_then(|old| old.rank));
        self.trace.meshes.remove(&id);
        self.trace.replace_run(id, run);
        id
    }
}

/// Marks a file whose events, `run`, are supplied by another. The text of `perf script` has the names that were known
/// on the recorded machine, so those are kept.
fn stand_back(source: &mut Source, run: &Run) {
    if source.role == Role::Events {
        source.role = Role::OtherEncoding;
        source.attachment = run.encoding.map(|_| Attachment::Names(run.stacks.clone()));
    }
}
