//! The task traces of the Akita simulator, as CSV, JSON or SQLite. Each encoding hands its tasks to one importer.

mod database;
mod importer;
mod location;
mod text;

use std::rc::Rc;

use tracedrop_base::{Role, RunId};
use tracedrop_model::mesh::{Mesh, Tasks};
use tracedrop_model::{Run, Source, Trace};

pub use self::database::{holds_tasks, read_database};
use self::importer::Importer;
pub use self::text::{CSV_FORMAT, JSON_FORMAT};
use crate::loader::Loader;

/// Makes a run of the tasks that were read from `source`.
async fn finish(importer: Importer, mut source: Source, loader: &mut Loader<'_>) -> Source {
    let name = source.file_name().to_owned();
    loader.job.pace.set_activity(format!("Arranging {name}"));
    let (run, tasks, problems) = importer.finish(loader.job.pace).await;
    let (run, role) = if tasks.fingerprint.task_count == 0 {
        let cause = problems.list().first().map(|problem| format!(". {}", problem.message.trim_end_matches('.')));
        (None, Role::Unreadable(format!("it holds no usable tasks{}", cause.unwrap_or_default())))
    } else {
        let (run, role) = add_once(Run { name, ..run }, tasks, loader.trace);
        (Some(run), role)
    };
    source.problems.append(problems);
    Source { run, role, ..source }
}

/// A simulation counts once: the file with the most tasks supplies its events, and takes over from any other.
fn add_once(run: Run, tasks: Tasks, trace: &mut Trace) -> (RunId, Role) {
    let mut meshes = trace.meshes.iter();
    let same_tasks = meshes
        .clone()
        .find(|(_, mesh)| mesh.tasks.as_ref().is_some_and(|open| open.fingerprint.matches(&tasks.fingerprint)));
    let is_own_folder = |mesh: &Mesh| {
        mesh.tasks.is_none() && mesh.metrics.as_ref().is_some_and(|metrics| metrics.could_come_from(&tasks))
    };
    let earlier =
        same_tasks.or_else(|| meshes.find(|(_, mesh)| is_own_folder(mesh))).map(|(&id, mesh)| (id, mesh.clone()));
    if let Some((id, Mesh { tasks: Some(open), .. })) = &earlier
        && open.fingerprint.task_count >= tasks.fingerprint.task_count
    {
        return (*id, Role::OtherEncoding);
    }

    let tasks = Some(Rc::new(tasks));
    let Some((id, Mesh { metrics, .. })) = earlier else {
        let id = trace.add_run(run);
        trace.meshes.insert(id, Mesh { tasks, metrics: None });
        return (id, Role::Events);
    };
    trace.renew_run(id, run);
    trace.meshes.insert(id, Mesh { tasks, metrics });
    let superseded = trace.sources.iter_mut().filter(|source| source.run == Some(id) && source.role == Role::Events);
    superseded.for_each(|source| source.role = Role::OtherEncoding);
    (id, Role::Events)
}
