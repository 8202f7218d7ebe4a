//! Keeps the last results of an analysis that depends on a request, for as long as the trace stays the same.

use std::rc::Rc;

use async_lock::Mutex;
use tracedrop_protocol::Failure;

use crate::Context;

/// Oldest first.
struct Recent<Key, Value>(Mutex<Vec<(Key, Rc<Value>)>>);

impl Context {
    /// The value for `key`, made unless it is among the last `kept` of its type. Requests that arrive together make it
    /// once, and the oldest value is freed before the new one takes memory.
    pub(crate) async fn recent<Key: PartialEq + 'static, Value: 'static>(
        &self,
        kept: usize,
        key: Key,
        make: impl Future<Output = Result<Value, Failure>>,
    ) -> Result<Rc<Value>, Failure> {
        let recent = self.trace.memo.get_or_make(|| Recent::<Key, Value>(Mutex::new(Vec::new())));
        let mut entries = recent.0.lock().await;
        let value = if let Some(place) = entries.iter().position(|(other, _)| *other == key) {
            entries.remove(place).1
        } else {
            if entries.len() >= kept {
                entries.remove(0);
            }
            Rc::new(make.await?)
        };
        entries.push((key, value.clone()));
        Ok(value)
    }
}
