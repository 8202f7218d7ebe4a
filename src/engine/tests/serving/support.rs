use std::path::Path;
use std::process::Command;
use std::rc::Rc;

use futures_lite::future::block_on;
use serde_json::Value as Json;
use tracedrop_base::table::Value;
use tracedrop_engine::native::{NativeHost, files_at};
use tracedrop_engine::{Answer, Engine};
use tracedrop_model::Bytes;
use tracedrop_protocol::sql::Query;
use tracedrop_testing::{checkout, corpus, fixture};

pub type Files = Vec<(String, Bytes)>;

/// A capture's files, and its right values.
#[derive(Clone)]
pub struct Capture {
    pub files: Files,
    pub truth: Json,
}

impl Capture {
    fn at(folder: &Path, truth: &Path) -> Self {
        let mut files = files_at(folder).unwrap();
        files.retain(|(name, _)| !name.ends_with("expected.json"));
        Self { files, truth: serde_json::from_slice(&std::fs::read(truth).unwrap()).unwrap() }
    }

    pub fn fixture(name: &str) -> Self {
        let folder = fixture(name);
        Self::at(&folder, &folder.join("expected.json"))
    }

    pub fn recorded(name: &str) -> Self {
        let folder = corpus("recorded/serving").join(name);
        Self::at(&folder, &folder.join("expected.json"))
    }

    /// Raw files in a folder `capture`, from the simulator.
    pub fn simulated(options: &str) -> Self {
        Self::made_by("bench/inputs/make_serving_raw.py", options)
    }

    /// What a server and its clients record of a simulated benchmark, with a file for each format.
    pub fn benchmark(options: &str) -> Self {
        Self::made_by("bench/inputs/make_requests.py", options)
    }

    fn made_by(script: &str, options: &str) -> Self {
        let room = tempfile::tempdir().unwrap();
        let (folder, truth) = (room.path().join("capture"), room.path().join("truth.json"));
        let mut command = Command::new("python3");
        command.arg(checkout(script)).arg(&folder).arg("--truth").arg(&truth);
        assert!(command.args(options.split_whitespace()).output().unwrap().status.success());
        let Self { files, truth } = Self::at(&folder, &truth);
        let in_memory =
            |(name, _): (String, _)| (name.clone(), Bytes::new(std::fs::read(room.path().join(name)).unwrap()));
        Self { files: files.into_iter().map(in_memory).collect(), truth }
    }

    /// The files whose paths hold `part`.
    pub fn only(&self, part: &str) -> Files {
        self.files.iter().filter(|(name, _)| name.contains(part)).cloned().collect()
    }

    pub fn number(&self, pointer: &str) -> i64 {
        self.truth.pointer(pointer).and_then(Json::as_i64).unwrap_or_else(|| panic!("no number at {pointer}"))
    }
}

pub fn content(bytes: &Bytes) -> Vec<u8> {
    let mut content = Vec::new();
    std::io::copy(&mut bytes.reader(), &mut content).unwrap();
    content
}

/// The files, with `folder` in place of their own.
pub fn moved(files: &Files, folder: &str) -> Files {
    files.iter().map(|(name, bytes)| (format!("{folder}{}", name.rsplit('/').next().unwrap()), bytes.clone())).collect()
}

pub struct Session(pub Rc<Engine>);

impl Session {
    pub fn open(files: Files) -> Self {
        let session = Self(Engine::new(NativeHost::default()));
        session.add(files);
        session
    }

    pub fn add(&self, files: Files) {
        assert_eq!(block_on(self.0.open(files, Default::default(), |_| {})).error, None);
    }

    pub fn ask<Request: Answer>(&self, request: Request) -> Request::Reply {
        block_on(self.0.ask(request)).unwrap()
    }

    pub fn rows(&self, sql: &str) -> Vec<Vec<Value>> {
        self.ask(Query(sql.into())).rows
    }

    /// Each row's cells, joined by spaces.
    pub fn lines(&self, sql: &str) -> Vec<String> {
        let cell = |cell: &Value| if *cell == Value::Null { "null".into() } else { cell.text().into_owned() };
        self.rows(sql).iter().map(|row| row.iter().map(cell).collect::<Vec<_>>().join(" ")).collect()
    }

    pub fn number(&self, sql: &str) -> i64 {
        self.rows(sql)[0][0].integer().unwrap()
    }
}
