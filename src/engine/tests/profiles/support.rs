use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use futures_lite::future::block_on;
use tracedrop_base::table::Cell;
use tracedrop_engine::Engine;
use tracedrop_model::{Bytes, MemoryHost};
use tracedrop_protocol::call_tree::{Tree, TreeSource};
use tracedrop_protocol::share::WriteExport;

pub type Counts = BTreeMap<String, u64>;

pub fn fixtures() -> PathBuf {
    tracedrop_testing::fixture("")
}

/// Unpacked, if it is gzipped.
pub fn read(path: &Path) -> Vec<u8> {
    let bytes = fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let mut plain = Vec::new();
    std::io::copy(&mut flate2::read::MultiGzDecoder::new(&bytes[..]), &mut plain).map_or(bytes, |_| plain)
}

pub fn hotspots(name: &str) -> Vec<u8> {
    read(&fixtures().join("hotspots").join(name))
}

pub struct Session(pub Rc<Engine>);

impl Session {
    pub fn new() -> Self {
        Self(Engine::new(MemoryHost))
    }

    pub fn of(content: impl Into<Vec<u8>>) -> Self {
        Self::new().add([("input", content.into())])
    }

    pub fn add<'a>(self, files: impl IntoIterator<Item = (&'a str, Vec<u8>)>) -> Self {
        let files = files.into_iter().map(|(name, bytes)| (name.to_owned(), Bytes::new(bytes))).collect();
        block_on(self.0.open(files, Default::default(), |_| {}));
        self
    }

    pub fn add_hotspots(self, names: &[&str]) -> Self {
        self.add(names.iter().map(|&name| (name, hotspots(name))))
    }

    /// Each row's cells, joined by `|`.
    pub fn rows(&self, sql: &str) -> Vec<String> {
        let mut rows = Vec::new();
        let text = |cell: Cell| match cell {
            Cell::Integer(number) => number.to_string(),
            Cell::Real(number) => number.to_string(),
            Cell::Null => "NULL".into(),
            other => other.text().into_owned(),
        };
        let mut query = block_on(self.0.query(sql, f64::INFINITY)).unwrap();
        query.read(|row| (rows.push(row.map(text).collect::<Vec<_>>().join("|")), true).1).unwrap();
        rows
    }

    /// For a query whose last column is a count.
    pub fn counts(&self, sql: &str) -> Counts {
        let rows = self.rows(sql);
        sum(rows
            .iter()
            .map(|row| row.rsplit_once('|').unwrap())
            .map(|(key, count)| (key.into(), count.parse().unwrap())))
    }

    /// `frames|samples|weight` for each stack of the samples that pass `filter`. `frame` is SQL for a frame's text, or
    /// NULL to leave it out. The root comes first.
    pub fn stacks(&self, frame: &str, filter: &str) -> Vec<String> {
        self.rows(&format!(
            "WITH RECURSIVE path(id, text) AS (
                 SELECT stack.id, coalesce(';' || {frame}, '') FROM stack JOIN frame ON frame.id = frame_id WHERE parent_id IS NULL
                 UNION ALL SELECT stack.id, text || coalesce(';' || {frame}, '')
                 FROM path JOIN stack ON parent_id = path.id JOIN frame ON frame.id = frame_id)
             SELECT substr(text, 2), count(*), sum(weight) FROM sample LEFT JOIN path ON path.id = stack_id
             WHERE {filter} GROUP BY 1 ORDER BY 1"
        ))
    }

    pub fn folded(&self) -> Vec<String> {
        self.stacks("name", "true")
    }

    /// The lines of the flame graph's folded stacks, sorted.
    pub fn exported_stacks(&self, source: TreeSource) -> Vec<String> {
        let request = WriteExport::Folded(Tree { source, shape: Default::default() }.into(), Vec::new());
        let text = std::io::read_to_string(block_on(self.0.export(request, |_| {})).unwrap().reader()).unwrap();
        let mut lines = Vec::from_iter(text.lines().map(str::to_owned));
        lines.sort();
        lines
    }

    pub fn problems(&self) -> Vec<String> {
        self.rows("SELECT kind, count FROM import_problem ORDER BY 1")
    }

    /// Why the file with this name is not used.
    pub fn refusal(&self, name: &str) -> Option<String> {
        let trace = self.0.trace();
        trace.sources.iter().rfind(|source| source.name == name).unwrap().role.refusal().map(str::to_owned)
    }
}

pub fn sum(counts: impl IntoIterator<Item = (String, u64)>) -> Counts {
    let mut sums = Counts::new();
    counts.into_iter().for_each(|(key, count)| *sums.entry(key).or_default() += count);
    sums
}
