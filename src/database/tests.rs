use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{fs, io};

use tracedrop_model::{Blob, Bytes};

use super::*;

/// The file and the log that SQLite itself leaves while it still has the database open.
fn written(script: &str) -> (Vec<u8>, Vec<u8>) {
    let folder = tempfile::tempdir().unwrap();
    let connection = Connection::open(folder.path().join("a.db")).unwrap();
    connection.execute_batch(script).unwrap();
    (fs::read(folder.path().join("a.db")).unwrap(), fs::read(folder.path().join("a.db-wal")).unwrap_or_default())
}

fn open(main: impl Blob + 'static, wal: &[u8]) -> Result<Database, Failure> {
    Database::open(&DatabaseFiles { schema: "a".into(), main: Bytes::new(main), log: Some(Bytes::new(wal.to_vec())) })
}

fn number(database: &Connection, sql: &str) -> i64 {
    database.query_row(sql, [], |row| row.get(0)).unwrap()
}

fn insert(rows: u32) -> String {
    format!(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {rows})
         INSERT INTO t SELECT i, zeroblob(900) FROM n;"
    )
}

const IN_WAL_MODE: &str = "PRAGMA journal_mode = wal; PRAGMA wal_autocheckpoint = 0; CREATE TABLE t(i, pad);";

#[test]
fn a_log_adds_its_committed_rows_only() {
    let unfinished = format!("PRAGMA cache_size = 2; BEGIN; {}", insert(500));
    let script = format!("{IN_WAL_MODE} {} PRAGMA wal_checkpoint(truncate); {} {unfinished}", insert(3), insert(40));
    let (main, wal) = written(&script);
    assert!(wal.len() > 400_000);
    assert_eq!(number(&open(main.clone(), &[]).unwrap(), "SELECT count(*) FROM t"), 3);
    assert_eq!(number(&open(main, &wal).unwrap(), "SELECT count(*) FROM t"), 43);
}

#[test]
fn a_cut_damaged_or_reused_log_reads_as_it_does_in_sqlite() {
    let commits: String = (1..12).map(insert).collect();
    let (main, wal) = written(&format!("{IN_WAL_MODE} PRAGMA wal_checkpoint(truncate); {commits}"));
    let mut cases = vec![written(&format!("{IN_WAL_MODE} {commits} PRAGMA wal_checkpoint(restart); {}", insert(1)))];
    for at in (0..wal.len()).step_by(9001) {
        let mut damaged = wal.clone();
        damaged[at] ^= 0x40;
        cases.extend([(main.clone(), wal[..at].to_vec()), (main.clone(), damaged)]);
    }
    for (main, wal) in cases {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("a.db"), &main).unwrap();
        fs::write(folder.path().join("a.db-wal"), &wal).unwrap();
        let expected = number(&Connection::open(folder.path().join("a.db")).unwrap(), "SELECT count(*) FROM t");
        assert_eq!(number(&open(main, &wal).unwrap(), "SELECT count(*) FROM t"), expected);
    }
}

#[test]
fn a_cut_file_gives_the_rows_before_the_cut_and_never_part_of_one() {
    let long = "CREATE TABLE long(text); INSERT INTO long VALUES (printf('%.20000c', 'x'))";
    let (main, _) = written(&format!("CREATE TABLE t(i, pad); {} {long}", insert(50)));
    for length in [100, 4095] {
        let message = open(main[..length].to_vec(), &[]).err().unwrap().message;
        assert!(message.ends_with(&format!("list of tables: it has {length} bytes of {}", main.len())), "{message}");
    }
    assert_eq!(open(main.clone(), &[]).unwrap().shortfall(), None);

    let database = open(main[..main.len() - 1].to_vec(), &[]).unwrap();
    assert_eq!(database.shortfall().unwrap(), format!("has {} bytes of {}", main.len() - 1, main.len()));
    assert_eq!(number(&database, "SELECT count(*) FROM t"), 50);
    let error = database.query_row("SELECT text FROM long", [], |row| row.get::<_, String>(0)).unwrap_err();
    assert!(failure(error).message.contains("cut short"));

    // The schema, the root, and three pages of four rows.
    let database = open(main[..5 * 4096 + 2000].to_vec(), &[]).unwrap();
    let mut statement = database.prepare("SELECT i FROM t").unwrap();
    let rows: Vec<_> = statement.query_map([], |row| row.get::<_, i64>(0)).unwrap().map(Result::ok).collect();
    assert_eq!(rows, (1..=12).map(Some).chain([None]).collect::<Vec<_>>());
}

#[test]
fn a_damaged_schema_is_an_error() {
    let (main, _) = written("CREATE TABLE t(cafe)");
    let at = |text: &[u8]| main.windows(text.len()).position(|window| window == text).unwrap();
    for (offset, cause) in [(at(b"cafe") + 3, "not valid UTF-8"), (at(b"TABLE"), "damaged"), (16, "page size")] {
        let mut damaged = main.clone();
        damaged[offset] = 0xe9;
        let message = open(damaged, &[]).err().unwrap().message;
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_large_file_is_read_only_where_it_is_asked() {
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
    let (main, _) = written(&format!("CREATE TABLE t(i INTEGER PRIMARY KEY, pad); {}", insert(20_000)));
    let read = Arc::new(AtomicUsize::new(0));
    let size = main.len();
    let database = open(Counting(main, read.clone()), &[]).unwrap();
    assert_eq!(number(&database, "SELECT length(pad) FROM t WHERE i = 15000"), 900);
    assert!(read.load(Relaxed) < size / 10);
}

#[test]
fn nothing_is_written_or_attached() {
    let (main, _) = written("CREATE TABLE t(i); INSERT INTO t VALUES (1)");
    let database = open(main, &[]).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.db").display().to_string();
    for sql in [
        "DELETE FROM t",
        "DROP TABLE t",
        "PRAGMA user_version = 3",
        &format!("ATTACH '{path}' AS other"),
        &format!("ATTACH '{path}' || '' AS other"),
        &format!("VACUUM INTO '{path}'"),
    ] {
        assert!(database.execute_batch(sql).is_err(), "{sql}");
    }
    assert_eq!(number(&database, "SELECT count(*) FROM t"), 1);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn a_files_views_and_triggers_change_nothing() {
    let (main, _) = written(
        "CREATE TABLE t(i); INSERT INTO t VALUES (1); CREATE VIEW v AS SELECT i FROM t;
         CREATE TRIGGER wipe INSTEAD OF INSERT ON v BEGIN SELECT raise(FAIL, 'the trigger ran'); END;
         CREATE VIEW acting AS SELECT act()",
    );
    let mut connection = Connection::open_in_memory().unwrap();
    connection.create_scalar_function("act", 0, Default::default(), |_| Ok(1)).unwrap();
    // A copy that can be written, so that only the guard stands in the way.
    connection.deserialize_read_exact(rusqlite::MAIN_DB, &main[..], main.len(), false).unwrap();
    let errors = |connection: &Connection| {
        ["INSERT INTO v VALUES (2)", "SELECT * FROM acting"].map(|sql| format!("{:?}", connection.execute_batch(sql)))
    };
    let [trigger, view] = errors(&connection);
    assert!(trigger.contains("the trigger ran") && !view.contains("unsafe use"), "{trigger} {view}");
    guard(&mut connection).unwrap();
    let [trigger, view] = errors(&connection);
    assert!(trigger.contains("cannot modify v") && view.contains("unsafe use of act"), "{trigger} {view}");
}

#[test]
fn tables_with_awkward_names_are_listed_and_read() {
    let (main, _) = written(r#"CREATE TABLE "a ""b"""("x(ms)" REAL); CREATE VIEW "order" AS SELECT gone FROM nowhere"#);
    let database = open(main, &[]).unwrap();
    assert_eq!(database.tables().unwrap(), ["a \"b\"", "order"]);
    let column = &database.columns("a \"b\"").unwrap()[0];
    assert_eq!((&*column.name, &*column.kind), ("x(ms)", "REAL"));
    assert_eq!(database.columns("order").err().unwrap().message, "no such table: main.nowhere");
}

/// The file and the journal as a copy in the middle of `transaction` finds them. The cache is too small to hold its
/// changes, so some are in the file already.
fn interrupted(committed: &str, transaction: &str, synchronous: &str) -> (Vec<u8>, Vec<u8>) {
    let folder = tempfile::tempdir().unwrap();
    let connection = Connection::open(folder.path().join("a.db")).unwrap();
    let pragmas = format!("PRAGMA cache_size = 5; PRAGMA synchronous = {synchronous}");
    connection.execute_batch(&format!("{pragmas}; {committed}; BEGIN; {transaction}")).unwrap();
    (fs::read(folder.path().join("a.db")).unwrap(), fs::read(folder.path().join("a.db-journal")).unwrap())
}

#[test]
fn a_hot_journal_undoes_what_was_never_committed() {
    let committed = format!("CREATE TABLE t(i, pad); {}; UPDATE t SET i = 1", insert(400));
    let transaction = format!("UPDATE t SET i = 7; {}", insert(300));
    // With syncing, the journal has a segment for each time that the cache was full. Without, it has one.
    for synchronous in ["FULL", "OFF"] {
        let (main, journal) = interrupted(&committed, &transaction, synchronous);
        assert_ne!(number(&open(main.clone(), &[]).unwrap(), "SELECT i FROM t LIMIT 1"), 1);
        let database = open(main.clone(), &journal).unwrap();
        assert_eq!(number(&database, "SELECT sum(i) FROM t"), 400, "{synchronous}");
        assert_eq!(number(&database, "SELECT integrity_check = 'ok' FROM pragma_integrity_check"), 1);
        for cut in (0..journal.len()).step_by(journal.len() / 40) {
            assert!(open(main.clone(), &journal[..cut]).is_ok(), "{synchronous}, cut at {cut}");
        }
    }
}

#[test]
fn a_scrubbed_copy_is_sound_and_holds_every_row_and_nothing_that_was_deleted() {
    let long = |word: &str, times| format!("replace(hex(zeroblob({times})), '00', '{word}')");
    for setting in ["page_size = 512", "auto_vacuum = incremental", "page_size = 65536", "journal_mode = wal"] {
        let (main, log) = written(&format!(
            "PRAGMA {setting}; PRAGMA secure_delete = 0;
             CREATE TABLE t(n, text); CREATE INDEX by_text ON t(text); CREATE TABLE dropped_secret(text);
             CREATE TABLE keyed(text PRIMARY KEY) WITHOUT ROWID;
             WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 600)
             INSERT INTO t SELECT i, iif(i % 3, i || {}, i || {}) FROM n;
             INSERT INTO keyed SELECT text FROM t; INSERT INTO dropped_secret VALUES ({});
             DELETE FROM t WHERE n % 3 = 0; DELETE FROM keyed WHERE text LIKE '%secret%'; DROP TABLE dropped_secret;
             INSERT INTO t VALUES (0, {});",
            long("kept", "i * 3"),
            long("secret", "i"),
            long("secret", "30000"),
            long("late", "20001"),
        ));
        let holds_secret = |bytes: &[u8]| bytes.windows(6).any(|window| window == b"secret");
        assert!(holds_secret(&main) || holds_secret(&log), "{setting}");

        let files = DatabaseFiles { schema: "a".into(), main: Bytes::new(main), log: Some(Bytes::new(log)) };
        let mut copy = Vec::new();
        futures_lite::future::block_on(write_scrubbed(&files, &mut copy, &tracedrop_model::Pace::uninterrupted()))
            .unwrap();
        assert!(!holds_secret(&copy), "{setting}");

        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, copy).unwrap();
        let plain = Connection::open(&file).unwrap();
        assert_eq!(plain.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(), "ok");
        let kept: i64 = (1..=600_i64).filter(|n| n % 3 > 0).map(|n| n.to_string().len() as i64 + 12 * n).sum();
        assert_eq!(number(&plain, "SELECT sum(length(text)) FROM t"), kept + 80_004, "{setting}");
        assert_eq!(number(&plain, "SELECT sum(length(text)) FROM keyed"), kept, "{setting}");
    }
}
