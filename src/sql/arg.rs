//! Reads a slice's arguments, which stay unparsed until a query asks.

use std::rc::Rc;

use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;
use tracedrop_base::table::{Cell, Value};
use tracedrop_database::cell;
use tracedrop_json::{Kind, Value as Json};
use tracedrop_model::Args;
use tracedrop_trace::{OpenRun, Trace};

use crate::connection::OneThread;
use crate::cursor::Output;

/// `arg(id, 'a.b')`
pub fn create_function(connection: &Connection, trace: &Rc<Trace>) -> rusqlite::Result<()> {
    let trace = OneThread(trace.clone());
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC | FunctionFlags::SQLITE_INNOCUOUS;
    connection.create_scalar_function("arg", 2, flags, move |call| {
        let args = slice_args(trace.get(), &cell(call.get_raw(0)));
        let value = args.and_then(|(_, args)| args.value().at(&cell(call.get_raw(1)).text()).map(json_value));
        Ok(Output::copied(value.into()))
    })
}

pub fn slice_args<'a>(trace: &'a Trace, id: &Cell) -> Option<(&'a OpenRun, Args)> {
    let (track, slice) = trace.slice(trace.slice_by_id(id.integer()?.try_into().ok()?)?)?;
    Some((track.run, track.run.args.read(slice.args)))
}

/// Booleans are 1 and 0. Objects and arrays are JSON text, for SQLite's JSON functions.
pub fn json_value(json: Json) -> Value {
    match json.kind() {
        Kind::Null => Cell::Null,
        Kind::Bool => Cell::Integer((json.raw() == b"true").into()),
        Kind::Number => match (json.text().parse::<i64>(), json.real()) {
            (Ok(integer), _) => integer.into(),
            (_, Some(real)) => real.into(),
            _ => json.text().into_owned().into(),
        },
        Kind::String | Kind::Array | Kind::Object => json.text().into_owned().into(),
    }
}
