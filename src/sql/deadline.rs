//! A query's time limit.

use std::cell::Cell;
use std::rc::Rc;

use rusqlite::{Error, ffi};
use tracedrop_model::Host;

const ROWS_BETWEEN_CLOCKS: usize = 1 << 14;

pub struct Deadline {
    host: Rc<dyn Host>,
    pub limit_ms: f64,
    /// On the host's clock.
    at_ms: Cell<f64>,
    rows_since_clock: Cell<usize>,
}

impl Deadline {
    pub fn new(host: Rc<dyn Host>, limit_ms: f64) -> Self {
        Self { host, limit_ms, at_ms: Cell::new(f64::INFINITY), rows_since_clock: Cell::new(0) }
    }

    /// Allows the whole time limit from now, and returns when that ends.
    pub fn restart(&self) -> f64 {
        self.at_ms.set(self.host.now_ms() + self.limit_ms);
        self.at_ms.get()
    }

    pub fn has_passed(&self) -> bool {
        self.host.now_ms() > self.at_ms.get()
    }

    /// Counts rows that a table looked at. SQLite's progress handler never hears of those that a filter rejected.
    pub fn spend(&self, rows: usize) -> rusqlite::Result<()> {
        self.rows_since_clock.update(|earlier| earlier.saturating_add(rows));
        if self.rows_since_clock.get() >= ROWS_BETWEEN_CLOCKS {
            self.rows_since_clock.set(0);
            if self.has_passed() {
                return Err(Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_INTERRUPT), None));
            }
        }
        Ok(())
    }
}
