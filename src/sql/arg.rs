//! Reads a slice's arguments, which stay unparsed until a query asks.

use std::cell::RefCell;
use std::rc::Rc;

use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;
use rustc_hash::FxHashMap;
use tracedrop_base::RunId;
use tracedrop_base::table::{Cell, Value};
use tracedrop_database::cell;
use tracedrop_json::{Kind, Path, Value as Json};
use tracedrop_model::{Args, ArgsId, ByRecord, StrId, Strings};
use tracedrop_trace::{OpenRun, Trace};

use crate::catalog::Catalog;
use crate::connection::OneThread;
use crate::cursor::Output;

pub const PURE_FUNCTION: FunctionFlags =
    FunctionFlags::SQLITE_UTF8.union(FunctionFlags::SQLITE_DETERMINISTIC).union(FunctionFlags::SQLITE_INNOCUOUS);

const MOST_BYTES_CACHED: usize = 256 << 20;
const LONGEST_TEXT_CACHED: usize = 200;

/// `arg(id, 'a.b')`
pub fn create_function(connection: &Connection, catalog: &Rc<Catalog>) -> rusqlite::Result<()> {
    let catalog = OneThread(catalog.clone());
    connection.create_scalar_function("arg", 2, PURE_FUNCTION, move |call| {
        Ok(Output(catalog.get().args.value(&cell(call.get_raw(0)), &cell(call.get_raw(1)).text())))
    })
}

/// Gives one query the values of `arg()`. Tracks share the compressed blocks of arguments, and a query goes track by
/// track, so the first visit to a block takes the wanted value from each of its records.
pub struct ArgReader {
    trace: Rc<Trace>,
    cache: RefCell<Cache>,
}

#[derive(Default)]
struct Cache {
    /// By the path's text.
    paths: FxHashMap<String, Rc<PathValues>>,
    texts: Strings,
    bytes: usize,
}

struct PathValues {
    path: Path,
    by_run: RefCell<FxHashMap<RunId, ByRecord<Cached>>>,
}

#[derive(Clone, Copy)]
enum Cached {
    Null,
    Integer(i64),
    Real(f64),
    Text(StrId),
    TooLong,
}

impl ArgReader {
    pub fn new(trace: Rc<Trace>) -> Self {
        Self { trace, cache: RefCell::default() }
    }

    pub fn value(&self, slice_id: &Cell, path: &str) -> Value {
        let Some((run, id)) = args_id(&self.trace, slice_id) else { return Cell::Null };
        let cache = &mut *self.cache.borrow_mut();
        if cache.bytes > MOST_BYTES_CACHED {
            *cache = Cache::default();
        }
        let values = cache.values_at(path);
        let mut by_run = values.by_run.borrow_mut();
        match by_run.entry(run.id).or_default().get(&run.args, id, |record| cache.keep(values.path.find(record))) {
            Some(Cached::Null) => Cell::Null,
            Some(Cached::Integer(integer)) => integer.into(),
            Some(Cached::Real(real)) => real.into(),
            Some(Cached::Text(text)) => cache.texts[text].to_owned().into(),
            Some(Cached::TooLong) | None => values.path.find(run.args.read(id).value()).map(json_value).into(),
        }
    }
}

impl Cache {
    fn values_at(&mut self, path: &str) -> Rc<PathValues> {
        self.paths.get(path).cloned().unwrap_or_else(|| {
            self.bytes += size_of::<PathValues>() + 3 * path.len();
            let values = Rc::new(PathValues { path: Path::new(path), by_run: RefCell::default() });
            self.paths.entry(path.to_owned()).or_insert(values).clone()
        })
    }

    fn keep(&mut self, json: Option<Json>) -> Cached {
        self.bytes += size_of::<Cached>();
        if json.is_some_and(|json| json.raw().len() > LONGEST_TEXT_CACHED) {
            return Cached::TooLong;
        }
        match json.map_or(Cell::Null, json_cell) {
            Cell::Integer(integer) => Cached::Integer(integer),
            Cell::Real(real) => Cached::Real(real),
            Cell::Text(text) => Cached::Text(self.texts.find(&text).unwrap_or_else(|| {
                self.bytes += 2 * text.len() + 16;
                self.texts.intern(&text)
            })),
            Cell::Null | Cell::Blob(_) => Cached::Null,
        }
    }
}

fn args_id<'a>(trace: &'a Trace, slice_id: &Cell) -> Option<(&'a OpenRun, ArgsId)> {
    let (track, slice) = trace.slice(trace.slice_by_id(slice_id.integer()?.try_into().ok()?)?)?;
    (slice.args != ArgsId::NONE).then_some((track.run, slice.args))
}

pub fn slice_args<'a>(trace: &'a Trace, id: &Cell) -> Option<(&'a OpenRun, Args)> {
    args_id(trace, id).map(|(run, id)| (run, run.args.read(id)))
}

/// Booleans are 1 and 0. Objects and arrays are JSON text, for SQLite's JSON functions.
pub fn json_value(json: Json) -> Value {
    json_cell(json).into_owned()
}

fn json_cell(json: Json<'_>) -> Cell<'_> {
    match json.kind() {
        Kind::Null => Cell::Null,
        Kind::Bool => Cell::Integer((json.raw() == b"true").into()),
        Kind::Number => {
            let integer = str::from_utf8(json.raw()).ok().and_then(|text| text.parse().ok()).map(Cell::Integer);
            integer.or_else(|| json.real().map(Cell::from)).unwrap_or_else(|| json.text().into())
        }
        Kind::String | Kind::Array | Kind::Object => json.text().into(),
    }
}
