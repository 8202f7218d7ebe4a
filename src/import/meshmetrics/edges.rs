//! The files of one edge folder, each with every link's counts for a frame.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use tracedrop_base::mesh::{Classes, Link};
use tracedrop_json::Value;
use tracedrop_model::mesh::Count;
use tracedrop_model::{ProblemKind, Problems};

use super::meta::Meta;
use crate::input::Input;
use crate::job::Job;
use crate::json_list::read_objects;
use crate::window::Window;

const DAMAGED_FRAME: ProblemKind =
    ProblemKind { name: "damaged_frame", message: "The file of a frame is damaged or cut off, and was not used." };
const BAD_EDGE: ProblemKind = ProblemKind {
    name: "bad_edge",
    message: "An edge does not join neighbours of the mesh, or its counts do not fit meta.json. It was skipped.",
};

#[derive(Default)]
pub struct Edges {
    /// `None` when no edge fits any layout.
    pub classes: Option<Classes>,
    pub counts: Vec<Count>,
    pub sound_files: usize,
    pub problems: Problems,
    /// Whether no count is ever less than in the frame before.
    is_monotonic: bool,
    /// The sum of each file's counts.
    sums: BTreeMap<u32, f64>,
}

type Values = FxHashMap<(Link, u32), f64>;

impl Edges {
    /// One converter puts single frames into `edge_prefix_sum`, so the counts themselves have to show that they add
    /// up, and agree with the totals per frame in `flat.json`.
    pub async fn read(
        files: &BTreeMap<u32, &Input>,
        may_add_up: bool,
        totals: &BTreeMap<u32, f64>,
        meta: &Meta,
        job: &Job<'_>,
    ) -> Self {
        if may_add_up {
            let edges = Self::read_as(true, files, meta, job).await;
            let (mut before, mut if_added_up, mut if_single) = (0.0, 0.0, 0.0);
            for (frame, &sum) in &edges.sums {
                if let Some(total) = totals.get(frame) {
                    if_added_up += (sum - before - total).abs();
                    if_single += (sum - total).abs();
                }
                before = sum;
            }
            if edges.is_monotonic && if_added_up <= if_single {
                return edges;
            }
        }
        Self::read_as(false, files, meta, job).await
    }

    async fn read_as(adds_up: bool, files: &BTreeMap<u32, &Input>, meta: &Meta, job: &Job<'_>) -> Self {
        let mut edges = Self { is_monotonic: true, ..Self::default() };
        let (mut values, mut before) = (Values::default(), Values::default());
        for (&frame, input) in files {
            values.clear();
            let window = Window::over_text(input.stream(job), job).await;
            let mut misfits = 0;
            let add = |edge: Value, _| misfits += u64::from(edges.read_edge(edge, meta, &mut values).is_none());
            let example = || format!("The first is in {}.", input.path);
            if !read_objects(window, &mut Problems::default(), add).await {
                edges.problems.add_many(DAMAGED_FRAME, 1, None, example);
                continue;
            }
            if misfits > 0 {
                edges.problems.add_many(BAD_EDGE, misfits, None, example);
            }
            edges.sound_files += 1;
            edges.sums.insert(frame, values.values().sum());
            if before.iter().any(|(key, earlier)| values.get(key).is_none_or(|value| value < earlier)) {
                edges.is_monotonic = false;
                break;
            }
            let counts = values.iter().map(|(&(link, class), value)| Count {
                link,
                frame,
                class,
                flits: value - before.get(&(link, class)).unwrap_or(&0.0),
            });
            edges.counts.extend(counts.filter(|count| count.flits > 0.0));
            if adds_up {
                std::mem::swap(&mut values, &mut before);
            }
        }
        Count::merge(&mut edges.counts);
        edges
    }

    /// `None` if it does not fit.
    fn read_edge(&mut self, edge: Value, meta: &Meta, values: &mut Values) -> Option<()> {
        let (mut source, mut target, mut counts) = (None, None, None);
        for (key, value) in edge.raw_members() {
            *match key {
                b"source" => &mut source,
                b"target" => &mut target,
                b"value" => &mut counts,
                _ => continue,
            } = Some(value);
        }
        let counts = counts?;
        if self.classes.is_none() {
            self.classes = meta.classes(counts.items().count());
        }
        let length = self.classes.as_ref()?.count();
        // Most links are idle.
        if !counts.raw().iter().any(|byte| matches!(byte, b'1'..=b'9')) {
            return Some(());
        }
        let tile = |id: Option<Value>| meta.size.tile(id?.integer()?);
        let link = Link::between(tile(source)?, tile(target)?)?;
        let counts = counts.items().map(|count| count.real().filter(|flits| (0.0..1e20).contains(flits)));
        let counts = counts.collect::<Option<Vec<_>>>().filter(|counts| counts.len() == length)?;
        for (class, flits) in (0..).zip(counts).filter(|&(_, flits)| flits > 0.0) {
            *values.entry((link, class)).or_default() += flits;
        }
        Some(())
    }
}
