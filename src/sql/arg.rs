//! Reads a slice's arguments, which stay unparsed until a query asks.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;
use rusqlite::types::ValueRef;
use rustc_hash::FxHashMap;
use tracedrop_base::RunId;
use tracedrop_base::table::{Cell, Value};
use tracedrop_database::cell;
use tracedrop_json::{Kind, Path, Value as Json};
use tracedrop_model::{Args, ArgsId, ByRecord, Column, Run, StrId, Strings, TrackIx};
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
        let (args, slice_id) = (&catalog.get().args, cell(call.get_raw(0)));
        Ok(Output(match call.get_raw(1) {
            ValueRef::Text(path) => args.value(&slice_id, path),
            other => args.value(&slice_id, cell(other).text().as_bytes()),
        }))
    })
}

/// Gives one query the values of `arg()`. Tracks share the compressed blocks of arguments, and a query goes track by
/// track, so the first visit to a block takes the wanted value from each of its records.
pub struct ArgReader {
    trace: Rc<Trace>,
    cache: RefCell<Cache>,
    latest_track: RefCell<Option<LatestTrack>>,
}

struct LatestTrack {
    ids: Range<u64>,
    run_id: RunId,
    run: Rc<Run>,
    track: TrackIx,
}

#[derive(Default)]
struct Cache {
    paths: Vec<PathValues>,
    /// By a path's text, its place in `paths`.
    places: FxHashMap<Vec<u8>, usize>,
    latest: usize,
    values: Values,
}

struct PathValues {
    text: Vec<u8>,
    path: Path,
    by_run: FxHashMap<RunId, ByRecord<Cached>>,
}

/// What does not fit in a [`Cached`].
#[derive(Default)]
struct Values {
    texts: Strings,
    numbers: Column<Value>,
    bytes: usize,
}

/// There is one for every record, so it is kept to 8 bytes.
#[derive(Clone, Copy)]
enum Cached {
    Null,
    Integer(i32),
    /// A place in [`Values::numbers`].
    Number(u32),
    Text(StrId),
    TooLong,
}

impl ArgReader {
    pub fn new(trace: Rc<Trace>) -> Self {
        Self { trace, cache: RefCell::default(), latest_track: RefCell::default() }
    }

    pub fn value(&self, slice_id: &Cell, path: &[u8]) -> Value {
        let mut latest = self.latest_track.borrow_mut();
        let Some((LatestTrack { run_id, run, .. }, id)) = self.args_id(&mut latest, slice_id) else {
            return Cell::Null;
        };
        let cache = &mut *self.cache.borrow_mut();
        if cache.values.bytes > MOST_BYTES_CACHED {
            *cache = Cache::default();
        }
        let place = cache.place_of(path);
        let (PathValues { path, by_run, .. }, values) = (&mut cache.paths[place], &mut cache.values);
        let cached = by_run.entry(*run_id).or_default().get(&run.args, id, |block, records, kept| {
            values.keep_each(path, block, records, kept);
        });
        match cached {
            Some(Cached::Null) => Cell::Null,
            Some(Cached::Integer(integer)) => Cell::Integer(integer.into()),
            Some(Cached::Number(place)) => values.numbers[place as usize].clone(),
            Some(Cached::Text(text)) => values.texts[text].to_owned().into(),
            Some(Cached::TooLong) | None => path.find(run.args.read(id).value()).map(json_value).into(),
        }
    }

    /// Needs no search for a slice on the same track as the last.
    fn args_id<'a>(&self, latest: &'a mut Option<LatestTrack>, slice_id: &Cell) -> Option<(&'a LatestTrack, ArgsId)> {
        let id = u64::try_from(if let Cell::Integer(id) = slice_id { *id } else { slice_id.integer()? }).ok()?;
        if !latest.as_ref().is_some_and(|track| track.ids.contains(&id)) {
            let open = self.trace.track(self.trace.slice_by_id(id)?.track)?;
            let ids = open.first_slice_id..open.first_slice_id + open.track.slice_rows() as u64;
            *latest = Some(LatestTrack { ids, run_id: open.run.id, run: open.run.run.clone(), track: open.ix() });
        }
        let latest @ LatestTrack { ids, run, track, .. } = latest.as_ref()?;
        let args = run.tracks[track.index()].slices()?.get((id - ids.start) as u32)?.args;
        (args != ArgsId::NONE).then_some((latest, args))
    }
}

impl Cache {
    fn place_of(&mut self, text: &[u8]) -> usize {
        if self.paths.get(self.latest).is_none_or(|latest| latest.text != text) {
            self.latest = self.places.get(text).copied().unwrap_or_else(|| {
                self.values.bytes += size_of::<PathValues>() + 4 * text.len();
                let path = Path::new(&String::from_utf8_lossy(text));
                self.paths.push(PathValues { text: text.to_vec(), path, by_run: FxHashMap::default() });
                *self.places.entry(text.to_vec()).or_insert(self.paths.len() - 1)
            });
        }
        self.latest
    }
}

impl Values {
    #[inline(never)]
    fn keep_each(&mut self, path: &Path, block: &[u8], records: &[Range<usize>], kept: &mut Column<Cached>) {
        self.bytes += records.len() * size_of::<Cached>();
        for found in path.find_in_each(block, records.iter().cloned()) {
            kept.push(match found {
                None => Cached::Null,
                Some(json) => small_integer(json).map_or_else(|| self.keep(json), Cached::Integer),
            });
        }
    }

    #[inline(never)]
    fn keep(&mut self, json: Json) -> Cached {
        if json.raw().len() > LONGEST_TEXT_CACHED {
            return Cached::TooLong;
        }
        match json_cell(json) {
            Cell::Text(text) => Cached::Text(self.texts.find(&text).unwrap_or_else(|| {
                self.bytes += 2 * text.len() + 16;
                self.texts.intern(&text)
            })),
            Cell::Null | Cell::Blob(_) => Cached::Null,
            number => {
                self.bytes += size_of::<Value>();
                self.numbers.push(number.into_owned());
                Cached::Number(self.numbers.len() as u32 - 1)
            }
        }
    }
}

/// Up to nine digits and nothing else, as most arguments are.
#[inline]
fn small_integer(json: Json) -> Option<i32> {
    let append = |integer: i32, digit: &u8| digit.is_ascii_digit().then(|| integer * 10 + i32::from(digit - b'0'));
    (1..=9).contains(&json.raw().len()).then(|| json.raw().iter().try_fold(0, append))?
}

pub fn slice_args<'a>(trace: &'a Trace, id: &Cell) -> Option<(&'a OpenRun, Args)> {
    let (track, slice) = trace.slice(trace.slice_by_id(id.integer()?.try_into().ok()?)?)?;
    (slice.args != ArgsId::NONE).then(|| (track.run, track.run.args.read(slice.args)))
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
