//! Keeps the last results of an analysis that depends on a request, for as long as the trace stays the same.

use std::rc::Rc;

use async_lock::Mutex;
use tracedrop_base::Failure;

use crate::Context;

/// Oldest first.
struct Recent<Key, Value>(Mutex<Vec<(Key, Rc<Value>)>>);

impl Context {
    /// The value for `key`, made unless it is kept. Requests that arrive together make it once. Before it takes memory,
    /// the oldest values of its type are freed until the `share`s of the rest add up to less than 1.
    pub(crate) async fn recent<Key: PartialEq + 'static, Value: 'static>(
        &self,
        key: Key,
        share: fn(&Value) -> f64,
        make: impl Future<Output = Result<Value, Failure>>,
    ) -> Result<Rc<Value>, Failure> {
        let recent = self.trace.memo.get_or_make(|| Recent::<Key, Value>(Mutex::new(Vec::new())));
        let mut entries = recent.0.lock().await;
        let value = if let Some(place) = entries.iter().position(|(other, _)| *other == key) {
            entries.remove(place).1
        } else {
            while entries.iter().map(|(_, value)| share(value)).sum::<f64>() >= 1.0 {
                entries.remove(0);
            }
            Rc::new(make.await?)
        };
        entries.push((key, value.clone()));
        Ok(value)
    }
}
