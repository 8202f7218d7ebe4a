//! The aggregates `median(x)` and `percentile(x, p)`, which are also window functions.
//!
//! They follow SQLite's percentile extension (<https://www.sqlite.org/percentile.html>). That is built in only with a
//! compiler flag, which `cargo install` would not set.

use rusqlite::functions::{Aggregate, Context, FunctionFlags, WindowAggregate};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Error, Result};
use tracedrop_database::cell;

/// Rows may differ by less than this in the share that they ask for.
const SAME_SHARE: f64 = 0.001;

pub fn create_functions(connection: &Connection) -> Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC | FunctionFlags::SQLITE_INNOCUOUS;
    connection.create_window_function("median", 1, flags, Percentile("median"))?;
    connection.create_window_function("percentile", 2, flags, Percentile("percentile"))
}

/// Holds the function's name, for its errors.
struct Percentile(&'static str);

struct Values {
    /// From 0 to 1.
    share: f64,
    values: Vec<f64>,
    /// A window asks for a result after each row, so from its first on the values are kept in order.
    is_kept_sorted: bool,
}

impl Percentile {
    fn error(&self, problem: &str) -> Error {
        Error::UserFunctionError(format!("{}() {problem}", self.0).into())
    }

    fn share(&self, call: &Context) -> Result<f64> {
        let percent = if call.len() == 1 { Some(50.0) } else { cell(call.get_raw(1)).real() };
        let percent = percent.filter(|percent| (0.0..=100.0).contains(percent));
        percent.map(|percent| percent / 100.0).ok_or_else(|| self.error("takes a percentage from 0 to 100"))
    }

    fn input(&self, call: &Context) -> Result<Option<f64>> {
        match call.get_raw(0) {
            ValueRef::Null => Ok(None),
            ValueRef::Integer(integer) => Ok(Some(integer as f64)),
            ValueRef::Real(real) if real.is_finite() => Ok(Some(real)),
            _ => Err(self.error("takes only finite numbers and NULL")),
        }
    }
}

impl Values {
    fn place_of(&self, value: f64) -> usize {
        self.values.partition_point(|&other| other < value)
    }

    /// Interpolates between the two values on either side of the share.
    fn result(&mut self) -> Option<f64> {
        let rank = self.share * self.values.len().checked_sub(1)? as f64;
        let (low, high) = if self.is_kept_sorted {
            (self.values[rank as usize], self.values.get(rank as usize + 1).copied())
        } else {
            let (_, low, above) = self.values.select_nth_unstable_by(rank as usize, f64::total_cmp);
            (*low, above.iter().copied().reduce(f64::min))
        };
        Some(high.filter(|_| rank.fract() > 0.0).map_or(low, |high| low + (high - low) * rank.fract()))
    }

    fn keep_sorted(&mut self) -> &mut Self {
        if !std::mem::replace(&mut self.is_kept_sorted, true) {
            self.values.sort_unstable_by(f64::total_cmp);
        }
        self
    }
}

impl Aggregate<Values, Option<f64>> for Percentile {
    fn init(&self, call: &mut Context) -> Result<Values> {
        Ok(Values { share: self.share(call)?, values: Vec::new(), is_kept_sorted: false })
    }

    fn step(&self, call: &mut Context, all: &mut Values) -> Result<()> {
        if (self.share(call)? - all.share).abs() > SAME_SHARE {
            return Err(self.error("takes the same percentage in every row"));
        }
        let Some(value) = self.input(call)? else { return Ok(()) };
        // A query can make rows without end, and that has to fail the query and not the page.
        all.values.try_reserve(1).map_err(|_| self.error("needs more memory than there is"))?;
        all.values.insert(if all.is_kept_sorted { all.place_of(value) } else { all.values.len() }, value);
        Ok(())
    }

    fn finalize(&self, _: &mut Context, all: Option<Values>) -> Result<Option<f64>> {
        Ok(all.and_then(|mut all| all.result()))
    }
}

impl WindowAggregate<Values, Option<f64>> for Percentile {
    fn value(&self, all: Option<&mut Values>) -> Result<Option<f64>> {
        Ok(all.and_then(|all| all.keep_sorted().result()))
    }

    fn inverse(&self, call: &mut Context, all: &mut Values) -> Result<()> {
        let Some(value) = self.input(call)? else { return Ok(()) };
        let place = all.keep_sorted().place_of(value);
        if place < all.values.len() {
            all.values.remove(place);
        }
        Ok(())
    }
}
