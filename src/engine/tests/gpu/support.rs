use std::path::Path;
use std::process::Command;

use futures_lite::future::block_on;
use serde_json::Value as Json;
use tracedrop_base::table::Rows;
use tracedrop_engine::native::files_at;
use tracedrop_model::{Bytes, Pace};
use tracedrop_protocol::gpu::{GpuList, Scope};
use tracedrop_testing::{checkout, fixture};

pub use self::shared::{Files, Session};

#[path = "../serving/support.rs"]
#[allow(dead_code, reason = "the tests of serving use the rest")]
mod shared;

/// The traces at `path`, without the figures beside them.
pub fn traces_at(path: &Path) -> Files {
    let is_trace = |name: &str| name.ends_with(".gz") || name.ends_with("trace.json") || name.ends_with(".db");
    files_at(path).unwrap().into_iter().filter(|(name, _)| is_trace(name)).collect()
}

pub fn open_fixture(name: &str) -> Session {
    Session::open(traces_at(&fixture("gpu").join(name)))
}

/// The fixture's Nsight export, after `changes`.
pub fn nsight_export(changes: &str) -> Files {
    let mut database = rusqlite::Connection::open_in_memory().unwrap();
    database.execute_batch(&(std::fs::read_to_string(fixture("gpu/nsight/export.sql")).unwrap() + changes)).unwrap();
    vec![("report.sqlite".into(), Bytes::new(database.serialize("main").unwrap().to_vec()))]
}

/// The simulator's traces, and its totals.
pub fn simulated(options: &str) -> (Files, Json) {
    let room = tempfile::tempdir().unwrap();
    let mut command = Command::new("python3");
    command.arg(checkout("bench/inputs/make_gpu.py")).arg(room.path()).args(options.split_whitespace());
    let totals = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();
    let in_memory = |(name, _): (String, _)| {
        let content = std::fs::read(room.path().with_file_name(&name)).unwrap();
        (name, Bytes::new(content))
    };
    (files_at(room.path()).unwrap().into_iter().map(in_memory).collect(), totals)
}

impl Session {
    /// The named columns of one of the page's tables, with each row's children after it.
    pub fn listed(&self, scope: Scope, list: GpuList, columns: &[&str]) -> Vec<String> {
        let (trace, pace) = (self.0.trace(), Pace::uninterrupted());
        let devices = block_on(tracedrop_analysis::gpu::devices(&trace, &pace));
        let table = block_on(tracedrop_analysis::gpu::list(&trace, &devices, scope, list, &pace));
        let place = |name: &&str| table.columns().iter().position(|column| column.name.starts_with(name)).expect(name);
        let line = |row| {
            let cells =
                columns.iter().map(place).map(|it| table.cell(row, it).shown(table.columns()[it].unit).into_owned());
            cells.collect::<Vec<_>>().join(" | ")
        };
        (0..table.row_count()).flat_map(|row| std::iter::once(row).chain(table.children(row))).map(line).collect()
    }
}
