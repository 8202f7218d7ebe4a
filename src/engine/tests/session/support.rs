use std::io::{Read, Write};
use std::rc::Rc;

use futures_lite::future::block_on;
use tracedrop_base::RunId;
use tracedrop_engine::Engine;
use tracedrop_model::{Bytes, MemoryHost};
use tracedrop_protocol::session::{Close, Summary};

pub fn fixture(path: &str) -> Vec<u8> {
    std::fs::read(tracedrop_testing::fixture(path)).unwrap()
}

pub fn unpacked(gzipped: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    flate2::read::MultiGzDecoder::new(gzipped).read_to_end(&mut plain).unwrap();
    plain
}

pub fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

/// A Chrome trace of one slice, which starts `ts` microseconds into its clock.
pub fn trace(name: &str, ts: u64) -> Vec<u8> {
    format!(r#"{{"traceEvents":[{{"ph":"X","name":"{name}","pid":1,"tid":1,"ts":{ts},"dur":10}}]}}"#).into_bytes()
}

pub struct Session(pub Rc<Engine>);

impl Session {
    pub fn of<'a>(files: impl IntoIterator<Item = (&'a str, Vec<u8>)>) -> Self {
        let session = Self(Engine::new(MemoryHost));
        session.add(files);
        session
    }

    pub fn add<'a>(&self, files: impl IntoIterator<Item = (&'a str, Vec<u8>)>) -> Summary {
        self.add_bytes(files.into_iter().map(|(name, bytes)| (name.to_owned(), Bytes::new(bytes))).collect())
    }

    pub fn add_bytes(&self, files: Vec<(String, Bytes)>) -> Summary {
        block_on(self.0.open(files, Default::default(), |_| {})).summary
    }

    /// Closes the file whose name ends with `name`.
    pub fn close_file(&self, name: &str) -> Summary {
        let id = self.0.trace().sources().find(|(_, source)| source.name.ends_with(name)).unwrap().0;
        block_on(self.0.ask(Close::File(id))).unwrap()
    }

    pub fn close_run(&self, id: u32) -> Summary {
        block_on(self.0.ask(Close::Run(RunId(id)))).unwrap()
    }

    /// Each row's cells, joined by spaces, or the reason that the query fails.
    pub fn try_rows(&self, sql: &str) -> Result<Vec<String>, String> {
        let mut rows = Vec::new();
        let mut query = block_on(self.0.query(sql, f64::INFINITY)).map_err(|failure| failure.message)?;
        query
            .read(|row| (rows.push(row.map(|cell| cell.text().into_owned()).collect::<Vec<_>>().join(" ")), true).1)
            .unwrap();
        Ok(rows)
    }

    pub fn rows(&self, sql: &str) -> Vec<String> {
        self.try_rows(sql).unwrap()
    }

    pub fn keys(&self) -> Vec<String> {
        self.rows("SELECT key FROM run ORDER BY id")
    }

    pub fn titles(&self) -> Vec<String> {
        self.rows("SELECT name FROM run ORDER BY id")
    }
}
