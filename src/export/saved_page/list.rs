//! Lists what a saved page could hold, and says what goes in unless the user chooses otherwise.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use tracedrop_base::{RunId, Selection, SourceId};
use tracedrop_model::serving::benchmark::is_benchmark;
use tracedrop_model::{Attachment, Source, TrackData};
use tracedrop_protocol::share::{Item, Kind, Savable, SavableList};
use tracedrop_trace::{OpenRun, OpenTrack, Trace};

use super::metadata::item_of;

/// What is open, or its baseline.
pub(super) struct Side<'a> {
    pub trace: &'a Trace,
    pub is_baseline: bool,
    files: FxHashMap<RunId, Vec<(SourceId, &'a Source)>>,
}

impl<'a> Side<'a> {
    pub fn both(open: &'a Trace) -> impl Iterator<Item = Self> {
        let baseline = open.baseline.as_deref().map(|baseline| Self::new(baseline, true));
        [Self::new(open, false)].into_iter().chain(baseline)
    }

    fn new(trace: &'a Trace, is_baseline: bool) -> Self {
        let mut files = FxHashMap::<_, Vec<_>>::default();
        for (id, source) in trace.sources().filter(|(_, source)| source.is_recording()) {
            source.runs().for_each(|run| files.entry(run).or_default().push((id, source)));
        }
        Self { trace, is_baseline, files }
    }

    /// Those that hold a part of it, and not those that only describe it.
    pub fn files_of(&self, run: &OpenRun) -> &[(SourceId, &'a Source)] {
        self.files.get(&run.id).map_or(&[], Vec::as_slice)
    }

    pub fn run_item(&self, id: RunId) -> Item {
        Item::Run { id, is_baseline: self.is_baseline }
    }

    pub fn file_item(&self, id: SourceId) -> Item {
        Item::File { id, is_baseline: self.is_baseline }
    }

    /// The items that the run's own files would bring along, with the keys that they are under.
    pub fn contents_of(&self, run: &'a OpenRun) -> impl Iterator<Item = (Item, String)> {
        let entries = run.metadata.iter().filter_map(|entry| Some((item_of(run, entry)?, entry.0.clone())));
        let hiding = self.files_of(run).iter().filter(|(_, source)| source.may_hide_commands);
        let hidden = hiding.map(|(_, source)| (Item::CommandLines, format!("any in {}", source.file_name())));
        let host = run.host.as_ref().filter(|_| self.named_host(run).is_none());
        entries.chain(host.map(|_| (Item::OtherMetadata, "host".to_owned()))).chain(hidden)
    }

    fn named_host(&self, run: &OpenRun) -> Option<String> {
        let processes = run.processes.iter().flat_map(|it| [it.name, it.labels]).filter_map(|text| run.text(text));
        let mut names = self.files_of(run).iter().map(|(_, source)| &*source.name).chain(processes);
        run.host.clone().filter(|host| names.any(|name| name.contains(host)))
    }

    /// As opposed to a table that is only there to be queried or charted.
    fn is_recording(&self, run: &OpenRun) -> bool {
        run.range.is_some() || !run.sampled.is_empty() || self.trace.meshes.contains_key(&run.id) || is_benchmark(run)
    }

    fn title(&self, name: &str) -> String {
        if self.is_baseline { format!("{name} (baseline)") } else { name.to_owned() }
    }
}

/// Whether some of the run's time, and one of its tracks, are selected.
pub(super) fn is_touched(run: &OpenRun, crop: &Selection) -> bool {
    let range = run.own_time(crop.range);
    let has_track = |tracks: &[_]| {
        let tracks = BTreeSet::from_iter(tracks);
        run.open_tracks().any(|open| tracks.contains(&open.id))
    };
    run.range.is_none_or(|whole| whole.start < range.end && range.start <= whole.end)
        && (run.range.is_none() || crop.tracks.as_deref().is_none_or(has_track))
}

pub fn list(open: &Trace, crop: Option<&Selection>) -> SavableList {
    let (mut list, mut contents) = (Vec::new(), BTreeMap::<Item, BTreeSet<String>>::new());
    for side in Side::both(open) {
        let (runs, crop) = (side.trace.runs(), crop.filter(|_| !side.is_baseline));
        let has_recordings = runs.iter().any(|run| side.is_recording(run) && !run.is_from_query);
        for run in runs {
            let is_cropped = crop.is_some_and(|crop| run.range.is_some() && is_touched(run, crop));
            let (files, is_recording) = (side.files_of(run), side.is_recording(run));
            // A table is what the user came for only if no recording is open, and it did not just lie in a folder.
            let is_wanted_table =
                !has_recordings && (runs.len() == 1 || files.iter().all(|(_, it)| !it.name.contains('/')));
            let title = if run.is_from_query { format!("The track {}", run.name) } else { run.name.clone() };
            list.push(Savable {
                item: side.run_item(run.id),
                kind: if is_recording { Kind::Recording } else { Kind::OtherFile },
                title: side.title(&title),
                parts: files.iter().map(|(_, source)| source.name.clone()).collect(),
                bytes: files.iter().map(|(_, source)| source.bytes).sum(),
                named_host: side.named_host(run),
                // What has no times in the crop can only go in whole.
                is_usual: (is_recording || is_wanted_table) && (crop.is_none() || is_cropped),
            });
            side.contents_of(run).for_each(|(item, key)| _ = contents.entry(item).or_default().insert(key));
        }
        for (id, source) in side.trace.sources().filter(|(_, source)| source.role.refusal().is_none()) {
            let kind = match source.attachment {
                Some(Attachment::Binary { .. } | Attachment::KernelSymbols(_) | Attachment::JitSymbols(_)) => {
                    Kind::Binary
                }
                Some(Attachment::Text(_)) => Kind::SourceCode,
                Some(Attachment::Setting { .. }) => Kind::OtherFile,
                _ => continue,
            };
            let (item, title) = (side.file_item(id), side.title(&source.name));
            list.push(Savable {
                item,
                kind,
                title,
                parts: Vec::new(),
                bytes: source.bytes,
                named_host: None,
                is_usual: false,
            });
        }
    }
    for (item, keys) in contents {
        let (title, is_usual) = match item {
            Item::EmbeddedSource => ("Source code that a trace embeds", false),
            Item::CommandLines => ("Command lines, environments and prompts", false),
            _ => ("Other metadata", crop.is_none()),
        };
        let parts = keys.into_iter().collect();
        list.push(Savable {
            item,
            kind: Kind::Contents,
            title: title.to_owned(),
            parts,
            bytes: 0,
            named_host: None,
            is_usual,
        });
    }
    let ranged = crop.and_then(|crop| crop.range);
    let is_outside = |open: &OpenTrack| {
        let range = open.run.own_time(ranged);
        match &open.track.data {
            // A track of stacks is empty until it is drawn.
            TrackData::Slices(track) => !track.slices.is_empty() && track.touching(range).next().is_none(),
            TrackData::Counter(points) => points.within(range).next().is_none(),
        }
    };
    let (outside, inside): (Vec<_>, Vec<_>) =
        open.runs().iter().partition(|run| crop.is_some_and(|crop| !is_touched(run, crop)));
    let tracks_outside =
        inside.into_iter().flat_map(OpenRun::open_tracks).filter(is_outside).map(|open| open.id).collect();
    SavableList { items: list, tracks_outside, runs_outside: outside.into_iter().map(|run| run.id).collect() }
}
