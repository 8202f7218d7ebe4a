use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rusqlite::Connection;
use tracedrop_model::{Blob, Bytes};

use crate::support::*;

/// The file and the log that SQLite leaves while it still has the database open.
fn written(script: &str) -> (Vec<u8>, Vec<u8>) {
    let folder = tempfile::tempdir().unwrap();
    let connection = Connection::open(folder.path().join("db")).unwrap();
    connection.execute_batch(script).unwrap();
    ["db", "db-wal"].map(|name| std::fs::read(folder.path().join(name)).unwrap_or_default()).into()
}

#[test]
fn a_log_counts_whether_it_comes_before_with_or_after_its_database_and_until_it_is_closed() {
    let (main, log) =
        written("CREATE TABLE t(i); INSERT INTO t VALUES (1); PRAGMA journal_mode = wal; INSERT INTO t VALUES (20)");
    let (main, log) = (("live.db", main), ("live.db-wal", log));
    let together = Session::of([main.clone(), log.clone()]);
    for (first, second) in [(main.clone(), log.clone()), (log, main)] {
        let session = Session::of([first]);
        session.add([second]);
        assert_eq!((session.rows("SELECT sum(i) FROM live.t"), session.keys()), (vec!["21".into()], together.keys()));
        session.close_file("-wal");
        assert_eq!(session.rows("SELECT sum(i), (SELECT id FROM run) FROM live.t"), ["1 0"]);
    }
}

#[test]
fn a_database_from_the_middle_of_a_transaction_asks_for_its_journal() {
    let folder = tempfile::tempdir().unwrap();
    let connection = Connection::open(folder.path().join("db")).unwrap();
    let read = |name| (name, std::fs::read(folder.path().join(name)).unwrap());
    connection.execute_batch("PRAGMA cache_size = 5; CREATE TABLE t(i, pad); INSERT INTO t VALUES (1, '')").unwrap();
    let (_, committed) = read("db");
    let rows =
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 300) SELECT i, zeroblob(900) FROM n";
    connection.execute_batch(&format!("BEGIN; INSERT INTO t {rows}")).unwrap();

    let problems = |session: &Session| session.rows("SELECT kind FROM import_problem");
    let session = Session::of([read("db")]);
    assert_eq!(problems(&session), ["journal_missing"]);
    session.add([read("db-journal")]);
    assert_eq!((session.rows("SELECT sum(i) FROM db.t"), problems(&session).len()), (vec!["1".into()], 0));

    let with_reserved_pages = [committed, vec![0; 1 << 16]].concat();
    assert_eq!(problems(&Session::of([("db", with_reserved_pages)])), [""; 0]);
}

struct Counting(Vec<u8>, Arc<AtomicUsize>);

impl Blob for Counting {
    fn size(&self) -> u64 {
        self.0.size()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.1.fetch_add(buffer.len(), Relaxed);
        self.0.read_at(offset, buffer)
    }
}

#[test]
fn a_large_database_is_read_for_its_key_only_when_that_is_needed() {
    let large = |last| written(&format!("CREATE TABLE t(b); INSERT INTO t VALUES (zeroblob(20000000)), ('{last}')")).0;
    let (content, read) = (large('a'), Arc::new(AtomicUsize::new(0)));
    let session = Session::of([]);
    session.add_bytes(vec![("a.db".into(), Bytes::new(Counting(content.clone(), read.clone())))]);
    assert_eq!(session.titles(), ["a.db"]);
    assert!(read.load(Relaxed) < content.len() / 5);
    assert_eq!(session.keys(), Session::of([("a.db.gz", gzip(&content))]).keys());

    let session = Session::of([("a.db", content.clone()), ("b.db", large('b')), ("c.db", content)]);
    assert_eq!(session.rows("SELECT name, run_id FROM source"), ["a.db 0", "b.db 1", "c.db 0"]);
}
