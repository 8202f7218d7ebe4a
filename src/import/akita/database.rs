//! Tasks in SQLite, from Akita 3 to 5. The versions are told apart by their columns and the types of their values.

use rustc_hash::FxHashMap;
use tracedrop_base::table::Cell;
use tracedrop_model::Pace;

use super::importer::{Importer, Mark, Task};
use crate::decoded::FileIx;
use crate::decoder::Decoder;
use crate::sqlite::producer::{self, DatabaseReader, Producer};
use crate::sqlite::tables::Tables;

pub const DATABASE: Producer = Producer {
    name: "akita-sqlite",
    may_hide_commands: false,
    recognises: holds_tasks,
    reader: DatabaseReader::All(|files, decoder| Box::pin(read(files, decoder))),
};

const TASK_COLUMNS: [[&str; 7]; 3] = [
    ["task_id", "parent_id", "kind", "what", "location", "start_time", "end_time"],
    ["ID", "ParentID", "Kind", "What", "Location", "StartTime", "EndTime"],
    ["ID", "ParentID", "Kind", "What", "Where", "StartTime", "EndTime"],
];

/// Each table, what it holds, and its columns for the task, the time, a name and a detail.
const MARKS: [(&str, &str, [&str; 4]); 4] = [
    ("milestone", "milestone", ["TaskID", "Time", "Kind", "What"]),
    ("trace_milestones", "milestone", ["TaskID", "Time", "Kind", "What"]),
    ("trace_milestones", "milestone", ["TaskID", "Time", "BlockingCategory", "BlockingReason"]),
    ("tag", "step", ["TaskID", "Time", "What", "What"]),
];

fn task_columns(tables: &Tables) -> Option<[&'static str; 7]> {
    TASK_COLUMNS.into_iter().find(|columns| tables.has("trace", columns))
}

/// With no tasks it is a plain database.
fn holds_tasks(tables: &Tables) -> bool {
    task_columns(tables).is_some_and(|[id, ..]| !tables.sample("trace", [id], 1, 1).is_empty())
}

/// Akita 5 has integer ids, and with them picoseconds.
fn seconds(time: &Cell, id: &Cell) -> f64 {
    time.real().unwrap_or(f64::NAN) / if matches!(id, Cell::Integer(_)) { 1e12 } else { 1.0 }
}

async fn read(files: Vec<FileIx>, decoder: &mut Decoder<'_>) {
    for file in files {
        let Some(tables) = producer::open(file, decoder) else { continue };
        let importer = read_tasks(&tables, decoder.job.pace).await;
        super::finish(importer, file, decoder).await;
    }
}

async fn read_tasks(tables: &Tables, pace: &Pace) -> Importer {
    let (mut importer, mut locations) = (Importer::default(), FxHashMap::default());
    importer.mesh.tasks.fingerprint.has_open_tasks = true;
    tables
        .scan("location", ["ID", "Locale"], pace, |[id, name]| {
            locations.extend(id.integer().zip(Some(name.text().into_owned())))
        })
        .await;
    let add = |[id, parent, kind, what, location, start, end]: [Cell; 7]| {
        let named = if let Cell::Integer(key) = location { locations.get(&key) } else { None };
        let task = Task {
            id: &id.text(),
            parent: &if parent == Cell::Integer(0) { "".into() } else { parent.text() },
            kind: &kind.text(),
            what: &what.text(),
            location: &named.map_or_else(|| location.text(), Into::into),
            start: seconds(&start, &id),
            end: (end != Cell::Null).then(|| seconds(&end, &id)),
        };
        importer.add(&task, None);
    };
    tables.scan("trace", task_columns(tables).unwrap_or_default(), pace, add).await;
    for (table, category, columns) in MARKS.into_iter().filter(|(table, _, columns)| tables.has(table, columns)) {
        let add = |[task, time, name, detail]: [Cell; 4]| {
            let time = seconds(&time, &task);
            importer.mark(&Mark { category, task: &task.text(), name: &name.text(), detail: &detail.text(), time });
        };
        tables.scan(table, columns, pace, add).await;
    }
    tables.report_damage(importer.problems());
    importer
}
