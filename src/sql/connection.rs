//! The connection of one query: those of our tables and of the users' databases that its text names.

use std::panic::RefUnwindSafe;
use std::rc::Rc;

use rusqlite::Connection;
use rusqlite::limits::Limit;
use rustc_hash::FxHashMap;
use tracedrop_base::Failure;
use tracedrop_database::{Database, failure, guard};
use tracedrop_model::DatabaseFiles;
use tracedrop_protocol::sql_text::{TokenKind, tokens};
use tracedrop_trace::Trace;

use crate::catalog::Catalog;
use crate::{arg, arg_joins, distinct, percentile, vtab, window};

/// Steps of SQLite's machine between looks at the clock.
const STEPS_BETWEEN_CLOCKS: i32 = 4000;

/// Satisfies rusqlite, which expects that a connection may move to another thread.
pub struct OneThread<T>(pub T);

impl<T> OneThread<T> {
    /// Makes a closure capture the wrapper and not its field.
    pub fn get(&self) -> &T {
        &self.0
    }
}

// SAFETY: these values go only into the connection of a `Session`, which holds an `Rc` and so stays on its thread.
unsafe impl<T> Send for OneThread<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for OneThread<T> {}
impl<T> RefUnwindSafe for OneThread<T> {}

pub struct Session {
    pub connection: Connection,
}

impl Session {
    pub fn new(catalog: &Rc<Catalog>, sql: &str) -> Result<Self, Failure> {
        let trace = &catalog.trace;
        let mut connection = Connection::open_in_memory().map_err(failure)?;
        let named = named_databases(trace, sql);
        let most = connection.limit(Limit::SQLITE_LIMIT_ATTACHED).map_err(failure)?;
        if named.len() > most as usize {
            return Err(Failure::new(format!(
                "One query can read {most} databases, and this one names {}.",
                named.len()
            )));
        }
        for (number, files) in named.into_iter().enumerate() {
            let in_database = |failure: Failure| Failure::new(format!("{}: {failure}", files.schema));
            let database = Database::open(files).map_err(in_database)?;
            attach(&connection, &database, &files.schema, number == 0).map_err(failure).map_err(in_database)?;
        }

        let shared = OneThread(catalog.clone());
        let is_late = move || shared.get().deadline.has_passed();
        let mut set_up = || {
            vtab::create_tables(&connection, catalog, sql)?;
            arg::create_function(&connection, catalog)?;
            arg_joins::create_functions(&connection)?;
            distinct::create_function(&connection)?;
            window::create_function(&connection)?;
            percentile::create_functions(&connection)?;
            // A sort that filled the page's memory would leave none for the trace.
            if cfg!(target_arch = "wasm32") {
                connection.execute_batch("PRAGMA hard_heap_limit = 1500000000")?;
            }
            guard(&mut connection)
        };
        set_up().and_then(|()| connection.progress_handler(STEPS_BETWEEN_CLOCKS, Some(is_late))).map_err(failure)?;
        Ok(Self { connection })
    }

    pub fn reads_a_database(&self) -> bool {
        // The first two are `main` and `temp`.
        self.connection.db_name(2).is_ok()
    }
}

/// For a function that gathers rows. A query can make them without end, and that has to fail the query and not the page.
pub fn out_of_memory() -> rusqlite::Error {
    rusqlite::Error::UserFunctionError("the query needs more memory than there is".into())
}

fn attach(connection: &Connection, database: &Database, schema: &str, is_first: bool) -> rusqlite::Result<()> {
    if is_first {
        // SQLite attaches only databases whose text has the encoding of `main`.
        let encoding: String = database.pragma_query_value(None, "encoding", |row| row.get(0))?;
        connection.pragma_update(None, "encoding", encoding)?;
    }
    connection.execute("ATTACH ? AS ?", (database.uri(), schema)).map(drop)
}

/// The databases whose schema name comes before a dot, or is the last argument of a pragma's function.
fn named_databases<'a>(trace: &'a Trace, sql: &str) -> Vec<&'a DatabaseFiles> {
    let databases = trace.sources.iter().filter_map(|source| source.database.as_ref());
    let mut unnamed: FxHashMap<_, _> = databases.map(|files| (files.schema.to_ascii_lowercase(), files)).collect();
    let tokens: Vec<_> = tokens(sql).filter(|token| token.is_code()).collect();
    let names =
        tokens.windows(2).filter(|pair| pair[1].text == "." || pair[0].kind == TokenKind::Text && pair[1].text == ")");
    names.filter_map(|pair| unnamed.remove(&pair[0].unquoted().to_ascii_lowercase())).collect()
}
