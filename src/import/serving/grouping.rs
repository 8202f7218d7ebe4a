//! Which raw files are the processes of one capture.
//!
//! No file names its capture, and folders prove nothing: users copy files together and apart. The evidence is that two
//! processes handle the same requests at the same time. Folders and parent processes only decide between equal claims.

use rustc_hash::FxHashSet;
use tracedrop_base::{RunId, TimeRange};
use tracedrop_model::serving::{Event, members};

use super::raw::RawFile;

/// From each end of a file. All processes start and stop recording together, so there they name the same requests.
const ROWS_SAMPLED: i64 = 1000;
/// Hosts' clocks differ, and a process may record a single event.
const SLACK_NS: i64 = 1_000_000_000;

/// What the ends of a raw file say about it.
pub struct Sketch {
    folder: String,
    host: String,
    pub pid: i64,
    parent: Option<i64>,
    pub time: Option<TimeRange>,
    requests: FxHashSet<String>,
    arrivals: FxHashSet<String>,
    runs_steps: bool,
    /// The run that it is in already.
    pub run: Option<RunId>,
}

impl Sketch {
    pub fn new(file: &RawFile, path: &str, run: Option<RunId>) -> Self {
        let mut sketch = Self {
            folder: super::folder(path).to_owned(),
            host: file.host.clone(),
            pid: 0,
            parent: file.parent,
            time: None,
            requests: FxHashSet::default(),
            arrivals: FxHashSet::default(),
            runs_steps: false,
            run,
        };
        file.sample(ROWS_SAMPLED, |row| {
            let Some(start) = row.start else { return };
            let time = TimeRange::new(start, row.end.unwrap_or(start).max(start));
            (sketch.pid, sketch.time) = (row.pid, Some(sketch.time.map_or(time, |known| known.union(time))));
            sketch.runs_steps |= matches!(row.event(), Some(Event::Schedule | Event::Forward));
            for (id, _) in members(row.attributes()) {
                sketch.arrivals.extend((row.event() == Some(Event::Arrival)).then(|| id.to_string()));
                sketch.requests.insert(id.into_owned());
            }
            sketch.requests.extend(row.attributes().get("to").map(|id| id.text().into_owned()));
        });
        sketch
    }

    fn is_family(&self, other: &Self) -> bool {
        self.host == other.host && (self.parent == Some(other.pid) || other.parent == Some(self.pid))
    }

    fn is_related(&self, other: &Self) -> bool {
        let (Some(a), Some(b)) = (self.time, other.time) else { return self.folder == other.folder };
        a.start <= b.end + SLACK_NS
            && b.start <= a.end + SLACK_NS
            && if self.requests.is_empty() || other.requests.is_empty() {
                self.folder == other.folder || self.is_family(other)
            } else {
                !self.requests.is_disjoint(&other.requests)
            }
    }

    /// Processes that came apart and run the same requests on one host, yet are neither siblings nor parent and child.
    fn is_rival_of(&self, other: &Self) -> bool {
        let came_apart = self.folder != other.folder || self.run != other.run;
        let are_kin = self.is_family(other) || self.parent == other.parent;
        came_apart
            && self.runs_steps
            && other.runs_steps
            && self.host == other.host
            && !are_kin
            && !self.requests.is_disjoint(&other.requests)
    }

    /// A capture has a process once, and a request arrives once, except on the two nodes that split prefill and decode.
    fn excludes(&self, other: &Self) -> bool {
        let may_be_split = self.folder == other.folder && self.host != other.host;
        self.time.is_some() && (&self.host, self.pid) == (&other.host, other.pid)
            || !may_be_split && !self.arrivals.is_disjoint(&other.arrivals)
            || self.is_rival_of(other)
            || self.run.zip(other.run).is_some_and(|(a, b)| a != b)
    }
}

/// The indexes of the files of each capture, in order.
pub fn group(sketches: &[Sketch]) -> Vec<Vec<usize>> {
    let pairs = (0..sketches.len()).flat_map(|a| (0..a).map(move |b| (b, a)));
    let shares_run = |a: &Sketch, b: &Sketch| a.run.is_some() && a.run == b.run;
    let mut claims: Vec<_> = pairs
        .filter(|&(a, b)| shares_run(&sketches[a], &sketches[b]) || sketches[a].is_related(&sketches[b]))
        .collect();
    claims.sort_by_key(|&(a, b)| {
        let (a, b) = (&sketches[a], &sketches[b]);
        let is_silent = a.requests.is_empty() || b.requests.is_empty();
        (!shares_run(a, b), is_silent, a.run != b.run, a.folder != b.folder, !a.is_family(b))
    });

    let mut groups: Vec<_> = (0..sketches.len()).map(|file| vec![file]).collect();
    let mut group_of: Vec<_> = (0..sketches.len()).collect();
    for (a, b) in claims {
        let (kept, joined) = (group_of[a].min(group_of[b]), group_of[a].max(group_of[b]));
        let has_requests = |group: usize| groups[group].iter().any(|&file| !sketches[file].requests.is_empty());
        let is_refused = || {
            // A file that names no request joins a capture, and never ties two together.
            let is_bridge = [a, b].iter().any(|&file| sketches[file].requests.is_empty());
            is_bridge && has_requests(kept) && has_requests(joined)
                || groups[kept].iter().any(|&a| groups[joined].iter().any(|&b| sketches[a].excludes(&sketches[b])))
        };
        if kept != joined && (shares_run(&sketches[a], &sketches[b]) || !is_refused()) {
            let moved = std::mem::take(&mut groups[joined]);
            moved.iter().for_each(|&file| group_of[file] = kept);
            groups[kept].extend(moved);
            groups[kept].sort_unstable();
        }
    }
    groups.retain(|group| !group.is_empty());
    groups
}
