//! A simulation is one run, whether it comes as tasks in any encoding, as a `meshmetrics` folder, or as both.

use std::rc::Rc;

use tracedrop_base::RunId;
use tracedrop_import::Detail;
use tracedrop_model::mesh::Mesh;
use tracedrop_trace::Trace;

use crate::sameness::{Arrival, Likeness, Match, Open};

/// The file with the most tasks supplies the events. A folder has none, and the tracer wrote it from the tasks.
pub fn same_simulation(open: &Open, arrival: &mut Arrival) -> Match {
    let mut meshes = open.runs().filter_map(|run| Some((run.id, open.trace.meshes.get(&run.id)?)));
    match &arrival.detail {
        Detail::MeshTasks(tasks) => {
            let new = tasks.fingerprint;
            let mut known = meshes.clone().filter_map(|(run, mesh)| Some((run, mesh.tasks.as_ref()?.fingerprint)));
            if let Some((run, known)) = known.find(|(_, known)| known.matches(&new)) {
                return Some((run, new.task_count.cmp(&known.task_count).into()));
            }
            let is_own_folder = |mesh: &Mesh| {
                mesh.tasks.is_none() && mesh.metrics.as_ref().is_some_and(|metrics| metrics.origin_in(tasks).is_some())
            };
            meshes.find(|(_, mesh)| is_own_folder(mesh)).map(|(run, _)| (run, Likeness::Richer))
        }
        Detail::MeshMetrics(metrics) => {
            // Two folders with the same counts are two layouts of them, or one is a part of the other's files.
            let is_same = |mesh: &Mesh| {
                mesh.metrics.as_deref() == Some(metrics)
                    || mesh.tasks.as_ref().is_some_and(|tasks| metrics.origin_in(tasks).is_some())
            };
            meshes.find(|(_, mesh)| is_same(mesh)).map(|(run, _)| (run, Likeness::Poorer))
        }
        _ => None,
    }
}

/// Keeps a recording's tasks beside `run` if it `supplies` the events, and its counts if `run` has none yet.
pub fn keep(trace: &mut Trace, run: RunId, detail: Detail, supplies: bool) {
    match detail {
        Detail::MeshTasks(tasks) if supplies => trace.meshes.entry(run).or_default().tasks = Some(tasks.into()),
        Detail::MeshMetrics(metrics) => {
            trace.meshes.entry(run).or_default().metrics.get_or_insert_with(|| Rc::new(metrics));
        }
        _ => {}
    }
}
