//! Turns tasks into slices, on a track for each component, and hands those of flits to the mesh's builder.

use std::hash::{DefaultHasher, Hasher};

use rustc_hash::FxHashMap;
use tracedrop_base::TrackKind;
use tracedrop_base::mesh::{Link, Part, Tile};
use tracedrop_json::quote_into;
use tracedrop_model::build::{FlowId, FlowLink, RunBuilder, TrackKey};
use tracedrop_model::mesh::{Plane, Stage, Tasks, TasksBuilder};
use tracedrop_model::{ArgsId, Column, Label, LabelId, OsId, Pace, ProblemKind, Problems, Run, StrId, TrackIx};

use super::location::place;

/// Picoseconds stay within an `i64` until then.
const LATEST_SECOND: f64 = 9e6;

const BAD_TIME: ProblemKind = ProblemKind {
    name: "bad_task_time",
    message: "A task's start or end is no time in seconds from 0 on, or it ends before it starts. It was skipped.",
};
const NO_TIMES: ProblemKind = ProblemKind {
    name: "no_task_times",
    message: "Every task's time is 0, as Akita's JSON tracer writes it. Record with its CSV or SQLite tracer.",
};
const BAD_LINK: ProblemKind = ProblemKind {
    name: "bad_link",
    message: "A link task's location does not name two neighbouring switches. It is on the timeline, but not counted.",
};

pub struct Task<'a> {
    pub id: &'a str,
    pub parent: &'a str,
    pub kind: &'a str,
    pub what: &'a str,
    pub location: &'a str,
    /// Seconds; NaN if it could not be read.
    pub start: f64,
    /// `None` if it never ended.
    pub end: Option<f64>,
}

/// A step or a milestone of a task.
pub struct Mark<'a> {
    pub category: &'static str,
    pub task: &'a str,
    pub name: &'a str,
    pub detail: &'a str,
    pub time: f64,
}

#[derive(Clone, Copy)]
struct Component {
    track: TrackIx,
    tile: Option<Tile>,
    link: Option<Link>,
    plane: Plane,
}

#[derive(Default)]
pub struct Importer {
    builder: RunBuilder,
    pub mesh: TasksBuilder,
    components: FxHashMap<StrId, Component>,
    message_types: FxHashMap<StrId, u32>,
    /// By the [`key`] of the id.
    tasks: FxHashMap<u64, (ArgsId, TrackIx)>,
    /// Each with the key of its parent, which may come later.
    children: Column<(u64, ArgsId)>,
    json: String,
}

/// Stands for an id, so that millions of long ones need not be kept.
fn key(id: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(id.as_bytes());
    hasher.finish()
}

fn nanoseconds(seconds: f64) -> Option<i64> {
    (0.0..LATEST_SECOND).contains(&seconds).then(|| (seconds * 1e9).round() as i64)
}

impl Importer {
    pub fn problems(&mut self) -> &mut Problems {
        &mut self.builder.problems
    }

    pub fn add(&mut self, task: &Task, offset: Option<u64>) {
        let end = task.end.unwrap_or(task.start);
        let (Some(start_ns), Some(end_ns), true) = (nanoseconds(task.start), nanoseconds(end), task.start <= end)
        else {
            return self.problems().add_many(BAD_TIME, 1, offset, || format!("The first is task {}.", task.id));
        };
        self.mesh.tasks.fingerprint.add((task.id, task.kind, task.location), task.start, end);
        let component = self.component(task.location);
        let label = self.label(task.what, task.kind);
        let args = self.args([("id", task.id), ("parent", task.parent)]);
        self.builder.span(component.track, start_ns, task.end.map(|_| end_ns - start_ns), label, args);
        self.tasks.insert(key(task.id), (args, component.track));

        // Akita 3 names the parent of a link task wrongly, with `msg_` before the flit's id.
        let is_hop = task.what == "flit_through_channel";
        let misnamed = task.parent.strip_prefix("msg_").filter(|flit| is_hop && flit.ends_with("_e2e"));
        let parent = Some(misnamed.unwrap_or(task.parent)).filter(|parent| !parent.is_empty()).map(key);
        self.children.extend(parent.map(|parent| (parent, args)));

        let (flit, stage) = match (task.what, component.link, component.tile) {
            _ if task.end.is_none() => return,
            (_, Some(link), _) if is_hop => {
                let name = || task.kind.strip_prefix("flit.").filter(|name| !name.is_empty());
                let kind = self.builder.run.strings.intern(task.kind);
                let message_type = *self.message_types.entry(kind).or_insert_with(|| self.mesh.message_type(name()));
                (parent.filter(|_| task.parent.ends_with("_e2e")), Stage::Link { link, message_type })
            }
            _ if is_hop => {
                return self.problems().add_many(BAD_LINK, 1, offset, || format!("The first is {}.", task.location));
            }
            ("flit_inside_sw", _, Some(tile)) => (parent, Stage::Switch(tile)),
            ("flit_e2e", ..) => (Some(key(task.id)), Stage::Whole),
            _ => return,
        };
        self.mesh.add(flit, stage, component.plane, task.start, end);
    }

    /// Marks go on a track beside their task's, which has to be added first.
    pub fn mark(&mut self, mark: &Mark) {
        let (Some(&(_, track)), Some(ts)) = (self.tasks.get(&key(mark.task)), nanoseconds(mark.time)) else { return };
        let run = &mut self.builder.run;
        let (process, location) = (run.tracks[track.index()].process, run.track_name(&run.tracks[track.index()]));
        let name = format!("{location} {}s", mark.category);
        let name = run.strings.intern(&name);
        let track = self.builder.track(TrackKey::new(TrackKind::Async, name, process));
        let label = self.label(mark.name, mark.category);
        let args = self.args([("task", mark.task), ("what", mark.detail)]);
        self.builder.instant(track, ts, label, args);
    }

    fn label(&mut self, name: &str, category: &str) -> LabelId {
        let run = &mut self.builder.run;
        let name = run.strings.intern(if name.is_empty() { category } else { name });
        run.labels.intern(Label { category: Some(run.strings.intern(category)), ..Label::named(name) })
    }

    fn args(&mut self, [first, second]: [(&str, &str); 2]) -> ArgsId {
        self.json.clear();
        for (opening, (name, value)) in
            [("{\"", first)].into_iter().chain((!second.1.is_empty()).then_some((",\"", second)))
        {
            self.json.extend([opening, name, "\":"]);
            quote_into(&mut self.json, value);
        }
        self.json.push('}');
        self.builder.run.args.add(self.json.as_bytes())
    }

    /// Components are grouped by tile, and the others by the first part of their name.
    fn component(&mut self, location: &str) -> Component {
        let name = self.builder.run.strings.intern(location);
        if let Some(&known) = self.components.get(&name) {
            return known;
        }
        let place = place(location);
        let group = match place.tile {
            Some(tile) => format!("Tile {tile}"),
            None => location.split('.').next().unwrap_or_default().to_owned(),
        };
        let group = OsId::Text(self.builder.run.strings.intern(&group));
        let process = self.builder.process(group);
        self.builder.run.processes[process.index()].sort_index =
            place.tile.map(|tile| 1 + (i64::from(tile.row) << 16) + i64::from(tile.column));
        let track = self.builder.add_track(TrackKey::new(TrackKind::Async, name, Some(process)));
        // Tasks of one component overlap by chance. Their real parents are elsewhere, and get arrows.
        self.builder.keep_unnested(track);

        let mut plane = Plane::default();
        if let (Some(tile), Some((network, layer))) = (place.tile, place.plane) {
            let tasks = &mut self.mesh.tasks;
            tasks.size = tasks.size.including(tile).including(place.link.map_or(tile, |link| link.target));
            let is_switch = location.rsplit('.').next().is_some_and(|last| last.starts_with("SW"));
            if let Some(part) = place.link.map(Part::Link).or(is_switch.then_some(Part::Switch(tile))) {
                tasks.tracks.entry(part).or_insert(track);
                plane = self.mesh.plane(network, layer, &mut self.builder.problems);
            }
        }
        *self.components.entry(name).or_insert(Component { track, tile: place.tile, link: place.link, plane })
    }

    pub async fn finish(mut self, pace: &Pace) -> (Run, Tasks, Problems) {
        let mut parents = FxHashMap::default();
        for &(parent, child) in self.children.iter() {
            let Some(&(parent, _)) = self.tasks.get(&parent).filter(|&&(parent, _)| parent != child) else { continue };
            let next = FlowId::made_up(parents.len());
            let id = *parents.entry(parent).or_insert(next);
            if id == next {
                self.builder.flow_anchor(parent, 0, id, FlowLink::Leaves, 0);
            }
            self.builder.flow_anchor(child, 0, id, FlowLink::Enters, 0);
        }
        drop((parents, self.tasks, self.children));
        if self.builder.run.range.is_some_and(|range| range.end == 0) {
            self.builder.problems.add(NO_TIMES, None);
        }
        // Frames count from simulated time 0, and so should the time axis.
        self.builder.run.recording_start = self.builder.run.range.map(|range| range.start);
        self.builder.cover(0);
        pace.breathe().await;
        let tasks = self.mesh.finish(&mut self.builder.problems);
        let (run, problems) = self.builder.finish(pace).await;
        (run, tasks, problems)
    }
}
