//! Traffic on a mesh network-on-chip: counted by link, frame and class as the settings say, and then summed.

mod compare;
pub mod export;
pub mod findings;
pub mod flits;
mod history;
pub mod links;
mod tables;
mod totals;

use std::cell::RefCell;
use std::cmp::Ordering;
use std::rc::Rc;

use tracedrop_base::mesh::{MeshSettings, Window};
use tracedrop_base::{Failure, RunId, Shift, format};
use tracedrop_model::Pace;
use tracedrop_model::mesh::{Count, Mesh, Metrics, Origin, Tasks, picoseconds, seconds, tracer};
use tracedrop_protocol::mesh::{Basis, Counting, MeshInfo};
use tracedrop_trace::{Footprint, Inputs, OpenRun, Trace};

pub use self::compare::LINKS;
pub use self::history::history;
pub use self::tables::tables;
pub use self::totals::link_loads;

const DEFAULT_FRAME_NS: i64 = 1000;

/// One run's traffic by one counting. It takes room only where there was traffic.
pub struct Counted {
    pub info: MeshInfo,
    counts: Counts,
    pub tasks: Option<Rc<Tasks>>,
    window: Window,
    totals: RefCell<Option<Rc<totals::Totals>>>,
}

impl Footprint for Counted {
    fn bytes(&self) -> usize {
        let own = if let Counts::Own(counts) = &self.counts { counts.bytes() } else { 0 };
        own + self.totals.borrow().as_ref().map_or(0, |totals| totals.bytes())
    }
}

enum Counts {
    Own(Vec<Count>),
    InFolder(Rc<Metrics>),
}

/// Whether `run` has traffic on a mesh network-on-chip.
pub fn has_network(trace: &Trace, run: &OpenRun) -> bool {
    trace.meshes.get(&run.id).is_some_and(Mesh::has_network)
}

pub async fn counted(trace: &Trace, run: RunId, counting: Counting, pace: &Pace) -> Result<Rc<Counted>, Failure> {
    let open = trace.meshes.get(&run).and_then(|mesh| Some((trace.run(run)?, mesh)));
    let (open, mesh) = open.ok_or_else(|| Failure::new("That run is no longer open."))?;
    let count =
        async { Counted::new(mesh, counting, &MeshSettings::parse(&trace.settings)?, open.shift(), pace).await };
    trace.cache.try_get((run, counting), Inputs::SETTINGS.and(Inputs::SHIFTS).of_run(run), count).await
}

impl Counted {
    /// A folder states its own size and frame, and has no times to apply a window to, so those settings are for tasks.
    async fn new(
        mesh: &Mesh,
        counting: Counting,
        settings: &MeshSettings,
        shift: Shift,
        pace: &Pace,
    ) -> Result<Self, Failure> {
        let Mesh { tasks, metrics } = mesh;
        let of_tasks = if tasks.is_some() { *settings } else { MeshSettings::default() };
        let needed = tasks.as_ref().map(|tasks| tasks.size).unwrap_or_default();
        let size = of_tasks.size.or(metrics.as_ref().map(|metrics| metrics.size)).unwrap_or(needed);
        if !size.covers(needed) {
            return Err(Failure::new(format!(
                "The setting mesh={size} is too small: the tasks need {needed} (WIDTHxHEIGHT)."
            )));
        }
        let frame_ns =
            of_tasks.frame_ns.or(metrics.as_ref().map(|metrics| metrics.frame_ns)).unwrap_or(DEFAULT_FRAME_NS);
        let window = of_tasks.window.unwrap_or_default();
        // A folder that was written with a window has only a part of what the tasks have.
        let is_whole = |folder: &Metrics| {
            tasks.as_ref().is_none_or(|tasks| {
                counting == Counting::Recorded && folder.origin_in(tasks) != Some(Origin::TasksInWindow)
            })
        };
        let folder = metrics
            .as_ref()
            .filter(|folder| folder.frame_ns == frame_ns && window == Window::default() && is_whole(folder));
        let too_short = || {
            Failure::new(format!(
                "Frames of {} are too short for this trace: set a longer frame, or a window.",
                format::time(frame_ns)
            ))
        };

        pace.set_activity("Counting flits");
        let (basis, classes, counts) = match (counting, tasks, folder) {
            (Counting::Physical, Some(tasks), _) => {
                let basis = if tasks.hops_are_rebuilt { Basis::SwitchTasks } else { Basis::LinkTasks };
                (
                    basis,
                    tasks.classes.clone(),
                    Counts::Own(physical(tasks, window, frame_ns, pace).await.ok_or_else(too_short)?),
                )
            }
            (.., Some(folder)) if !folder.is_from_tracer() => {
                (Basis::Folder, folder.classes.clone(), Counts::InFolder(folder.clone()))
            }
            (Counting::Physical, None, Some(folder)) => {
                (Basis::Estimate, folder.classes.clone(), Counts::Own(estimate(folder)))
            }
            (Counting::Recorded, _, Some(folder)) => {
                (Basis::Tracer, folder.classes.clone(), Counts::InFolder(folder.clone()))
            }
            (_, None, None) => return Err(Failure::new("That run has no mesh.")),
            (Counting::Recorded, Some(tasks), None) => {
                let mut counter = tracer::Counter::new(seconds(frame_ns));
                for hop in tasks.hops.iter().filter(|hop| keeps(window, hop.start, hop.end)) {
                    counter.add(&tasks.traced(hop)).ok_or_else(too_short)?;
                    pace.spend(8).await;
                }
                (Basis::Tracer, tasks.traced_classes(), Counts::Own(counter.finish()))
            }
        };
        // The tracer spreads a flit over several frames, so its counts have no sharp edges.
        let edges = if counting == Counting::Physical { window } else { Window::default() };
        let info = MeshInfo {
            size,
            basis,
            occurring: vec![false; classes.count()],
            classes,
            frames: 0..0,
            counted: edges.start.unwrap_or(0)..edges.end.unwrap_or(i64::MAX),
            frame_ns,
            shift,
            channel_capacity: frame_ns as f64 * settings.link_rate.unwrap_or(1.0),
            has_tasks: tasks.is_some(),
            has_flits: tasks.as_ref().is_some_and(|tasks| !tasks.flits.is_empty()),
        };
        Ok(Self { info, counts, tasks: tasks.clone(), window, totals: RefCell::default() }.surveyed())
    }

    /// Fills in what only the counts tell.
    fn surveyed(mut self) -> Self {
        let mut occurring = std::mem::take(&mut self.info.occurring);
        self.counts().iter().for_each(|count| occurring[count.class as usize] = true);
        // A hop that only touches the window may start in a frame of which nothing else was counted.
        let (counted, frame_ns) = (&self.info.counted, self.info.frame_ns);
        let within = counted.start / frame_ns..=(counted.end - 1) / frame_ns;
        let frames = self.counts().iter().map(|count| count.frame).filter(|&frame| within.contains(&frame.into()));
        self.info.frames = frames.clone().min().unwrap_or(0)..frames.max().map_or(0, |last| last + 1);
        self.info.occurring = occurring;
        self
    }

    /// In the order of [`Count::key`].
    pub fn counts(&self) -> &[Count] {
        match &self.counts {
            Counts::Own(counts) => counts,
            Counts::InFolder(metrics) => &metrics.counts,
        }
    }
}

/// As in the tracer, a task that touches the window is kept whole.
fn keeps(window: Window, start: f64, end: f64) -> bool {
    window.start.is_none_or(|from| end >= seconds(from)) && window.end.is_none_or(|to| start <= seconds(to))
}

fn frame_at(seconds: f64, frame_ns: i64) -> i64 {
    picoseconds(seconds) as i64 / frame_ns.saturating_mul(1000)
}

/// Each hop once, in the frame in which it starts. `None` if there are too many frames.
async fn physical(tasks: &Tasks, window: Window, frame_ns: i64, pace: &Pace) -> Option<Vec<Count>> {
    let (mut counts, mut of_link) = (Vec::new(), Vec::new());
    for hops in tasks.hops.chunk_by(|a, b| a.link == b.link) {
        for hop in hops.iter().filter(|hop| keeps(window, hop.start, hop.end)) {
            let frame = u32::try_from(frame_at(hop.start, frame_ns)).ok().filter(|&frame| frame < u32::MAX)?;
            of_link.push(Count { link: hop.link, frame, class: hop.class, flits: 1.0 });
        }
        Count::merge(&mut of_link);
        counts.append(&mut of_link);
        pace.spend(4 * hops.len()).await;
    }
    Some(counts)
}

/// The tracer counts nearly every flit in two frames, on the opposite link.
fn estimate(folder: &Metrics) -> Vec<Count> {
    let mut counts: Vec<_> = folder
        .counts
        .iter()
        .map(|&count| Count { link: count.link.reversed(), flits: count.flits / 2.0, ..count })
        .collect();
    Count::merge(&mut counts);
    counts
}

/// The items of a sorted list that `compare` finds equal to what it looks for.
fn equal_range<T>(sorted: &[T], compare: impl Fn(&T) -> Ordering) -> &[T] {
    &sorted[sorted.partition_point(|item| compare(item).is_lt())..sorted.partition_point(|item| compare(item).is_le())]
}
