//! The task traces of the Akita simulator, as CSV, JSON or SQLite. Each encoding hands its tasks to one importer.

mod database;
mod importer;
mod location;
mod text;

use tracedrop_base::Role;
use tracedrop_model::Run;

pub use self::database::DATABASE;
use self::importer::Importer;
pub use self::text::{CSV_FORMAT, JSON_FORMAT};
use crate::decoded::{Detail, FileIx};
use crate::decoder::Decoder;

/// Makes a run of the tasks that were read from `file`.
async fn finish(importer: Importer, file: FileIx, decoder: &mut Decoder<'_>) {
    let name = decoder.source(file).file_name().to_owned();
    decoder.job.pace.set_activity(format!("Arranging {name}"));
    let (run, tasks, problems) = importer.finish(decoder.job.pace).await;
    decoder.source(file).problems.append(problems);
    if tasks.fingerprint.task_count == 0 {
        return decoder.refuse_as_empty(file, "tasks");
    }
    decoder.source(file).role = Role::Events;
    decoder.add(Run { name, ..run }, vec![file], Detail::MeshTasks(tasks.into()));
}
