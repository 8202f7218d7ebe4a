//! `window.tracedrop`, the interface for scripts.

use std::rc::Rc;

use js_sys::{Array, BigInt, Date, Error, Number, Object, Promise, Reflect, Uint8Array};
use sycamore::prelude::*;
use tracedrop_base::table::{ColumnInfo, Value};
use tracedrop_base::{Failure, Settings};
use tracedrop_protocol::sql::Query;
use tracedrop_protocol::{Call, decode_next, encode};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;

use super::files::picked_files;
use super::loader::{Loader, Mode};
use crate::dom::next_task;

pub fn install(loader: Loader) {
    let api = Object::new();
    add_method(&api, "open", move |files, settings| async move {
        let files = picked_files(&files);
        let outcome = loader.open(async { files }, read_settings(&settings), Mode::Add).await;
        outcome.expect("a load always reports").map(|()| JsValue::UNDEFINED)
    });
    add_method(&api, "query", move |sql, _| async move {
        // An answer from half of the files would be wrong.
        loader.idle().await;
        let client = loader.app.client.get_clone_untracked();
        row_objects(&client.call_encoded(Query::NAME, &encode(&Query(to_text(&sql))), Rc::new(drop)).await?).await
    });
    Reflect::set(&window(), &"tracedrop".into(), &api).expect("the window takes properties");
}

/// Turns an encoded `Table` into an array in short tasks, so that the page goes on answering while a large one arrives.
async fn row_objects(mut table: &[u8]) -> Result<JsValue, Failure> {
    const STEP_MS: f64 = 25.0;
    const ROWS_BETWEEN_CLOCKS: usize = 64;
    let columns: Vec<ColumnInfo> = decode_next(&mut table)?;
    let names: Vec<JsValue> = columns.iter().map(|column| column.name.as_str().into()).collect();
    let (rows, mut step_ends) = (Array::new(), Date::now() + STEP_MS);
    for row in 0..decode_next::<usize>(&mut table)? {
        rows.push(&row_object(&names, &decode_next::<Vec<Value>>(&mut table)?));
        if row % ROWS_BETWEEN_CLOCKS == 0 && Date::now() > step_ends {
            next_task().await;
            step_ends = Date::now() + STEP_MS;
        }
    }
    Ok(rows.into())
}

fn row_object(names: &[JsValue], row: &[Value]) -> Object {
    const SAFE: u64 = Number::MAX_SAFE_INTEGER as u64;
    let entries = names.iter().zip(row).map(|(name, cell)| {
        let value = match cell {
            Value::Null => JsValue::NULL,
            Value::Integer(integer) if integer.unsigned_abs() > SAFE => BigInt::from(*integer).into(),
            Value::Integer(integer) => (*integer as f64).into(),
            Value::Real(real) => (*real).into(),
            Value::Text(text) => (&**text).into(),
            Value::Blob(blob) => Uint8Array::from(&**blob).into(),
        };
        Array::of2(name, &value)
    });
    // Unlike assignment, this also keeps a column that is named `__proto__`.
    Object::from_entries(&entries.collect::<Array>()).expect("the entries are pairs")
}

/// Adds a method of up to two arguments, which returns a promise. A failure rejects it with an `Error`.
fn add_method<F: Future<Output = Result<JsValue, Failure>> + 'static>(
    api: &Object,
    name: &str,
    method: impl Fn(JsValue, JsValue) -> F + 'static,
) {
    let method = Closure::<dyn Fn(JsValue, JsValue) -> Promise>::new(move |first, second| {
        let outcome = method(first, second);
        future_to_promise(async { outcome.await.map_err(|failure| Error::new(&failure.message).into()) })
    });
    Reflect::set(api, &name.into(), &method.into_js_value()).expect("a plain object takes properties");
}

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = String)]
    fn to_text(value: &JsValue) -> String;
}

fn read_settings(settings: &JsValue) -> Settings {
    let entries = settings.dyn_ref::<Object>().map(Object::entries).unwrap_or_default();
    entries.iter().map(Array::unchecked_from_js).map(|entry| (to_text(&entry.get(0)), to_text(&entry.get(1)))).collect()
}
