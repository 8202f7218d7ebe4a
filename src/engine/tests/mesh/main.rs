//! Mesh traces, from files to tables.

mod encodings;
mod expected;
mod layouts;
mod traffic;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use futures_lite::future::block_on;
use tracedrop_base::table::Cell;
use tracedrop_engine::native::{NativeHost, files_at};
use tracedrop_engine::{Answer, Engine};
use tracedrop_model::Bytes;
use tracedrop_protocol::session::Opened;
use tracedrop_protocol::sql::Query;

type Files = Vec<(String, Bytes)>;

fn fixture(path: &str) -> PathBuf {
    tracedrop_testing::fixture("mesh").join(path)
}

fn files(path: impl AsRef<Path>) -> Files {
    files_at(path.as_ref()).unwrap()
}

fn file(name: &str, content: impl Into<Vec<u8>>) -> Files {
    vec![(name.to_owned(), Bytes::new(content.into()))]
}

struct Session(Rc<Engine>);

impl Session {
    fn new() -> Self {
        Self(Engine::new(NativeHost::default()))
    }

    fn of(files: Files, settings: &[(&str, &str)]) -> Self {
        let session = Self::new();
        assert_eq!(session.open(files, settings).error, None);
        session
    }

    fn open(&self, files: Files, settings: &[(&str, &str)]) -> Opened {
        block_on(self.0.open(files, settings.iter().map(|&(key, value)| (key.into(), value.into())).collect(), |_| {}))
    }

    fn ask<Request: Answer>(&self, request: Request) -> Request::Reply {
        block_on(self.0.ask(request)).unwrap()
    }

    /// Each row with spaces between its cells, and `-` for NULL.
    fn rows(&self, sql: &str) -> Vec<String> {
        let text = |cell: &Cell| if *cell == Cell::Null { "-".to_owned() } else { cell.text().into_owned() };
        self.ask(Query(sql.to_owned()))
            .rows
            .iter()
            .map(|row| row.iter().map(text).collect::<Vec<_>>().join(" "))
            .collect()
    }

    fn one(&self, sql: &str) -> String {
        self.rows(sql).join("; ")
    }
}
