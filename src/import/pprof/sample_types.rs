//! The columns of a profile's values, each of which becomes an event.

use tracedrop_base::table::Unit;
use tracedrop_model::build::{EventKey, RunBuilder};
use tracedrop_model::{CpuTime, SampleCounts, SampledEvent};

/// A `ValueType` message.
#[derive(Clone, Copy, PartialEq)]
pub struct ValueType<'a> {
    pub name: &'a str,
    pub unit: &'a str,
}

pub struct SampleType {
    pub event: EventKey,
    /// What turns a value into nanoseconds or bytes.
    pub scale: f64,
    counter: Option<Counter>,
}

/// What tells how many samples a row merges.
#[derive(Clone, Copy)]
enum Counter {
    Column(usize),
    /// Each sample added this much to the value.
    Period(u64),
}

impl SampleType {
    /// `value` is the one of this type among a row's `values`.
    pub fn count(&self, value: u64, values: &[u64]) -> u32 {
        let count = match self.counter {
            Some(Counter::Column(column)) => values.get(column).map_or(1, |&count| count.cast_signed().unsigned_abs()),
            Some(Counter::Period(period)) => value.cast_signed().unsigned_abs().div_ceil(period),
            None => 1,
        };
        count.try_into().unwrap_or(u32::MAX)
    }
}

impl ValueType<'_> {
    /// The spellings are those of `UnitTypes` in google/pprof's internal/measurement/measurement.go.
    fn unit_and_scale(self) -> (Unit, f64) {
        let unit = self.unit.to_lowercase();
        let singular = unit.strip_suffix('s').filter(|_| unit.chars().count() > 2).unwrap_or(&unit);
        let bytes = |power: i32| (Unit::Bytes, 1024f64.powi(power));
        match singular {
            "ns" | "nanosecond" => (Unit::Duration, 1.0),
            "us" | "μs" | "µs" | "microsecond" => (Unit::Duration, 1e3),
            "ms" | "millisecond" => (Unit::Duration, 1e6),
            "s" | "sec" | "second" => (Unit::Duration, 1e9),
            "hr" | "hour" => (Unit::Duration, 3600e9),
            "b" | "byte" => bytes(0),
            "kb" | "kbyte" | "kilobyte" => bytes(1),
            "mb" | "mbyte" | "megabyte" => bytes(2),
            "gb" | "gbyte" | "gigabyte" => bytes(3),
            "tb" | "tbyte" | "terabyte" => bytes(4),
            "pb" | "pbyte" | "petabyte" => bytes(5),
            _ => (Unit::Count, 1.0),
        }
    }

    /// Such as `samples`, Datadog's `cpu-samples` and perf_to_profile's `cycles_sample`.
    fn counts_samples(self) -> bool {
        matches!(self.name.rsplit(['-', '_']).next(), Some("samples" | "sample"))
            && self.unit_and_scale().0 == Unit::Count
    }

    fn is_cpu_time(self) -> bool {
        let is_named_so = ["cpu", "cpu-time", "cpu_time"].iter().any(|name| self.name.eq_ignore_ascii_case(name));
        is_named_so && self.unit_and_scale().0 == Unit::Duration
    }
}

/// One for each of `types`, in their order. The one named `default`, or else the last, becomes the run's default event.
pub fn add_events(
    types: &[ValueType],
    default: &str,
    period: (ValueType, u64),
    builder: &mut RunBuilder,
) -> Vec<SampleType> {
    let named = types.iter().position(|it| !default.is_empty() && it.name == default);
    let default = named.unwrap_or(types.len().saturating_sub(1));
    // By convention the number of samples comes before the values that belong to it.
    let mut latest_counts = None;
    let counters = types.iter().enumerate().map(|(column, it)| {
        latest_counts = it.counts_samples().then_some(Counter::Column(column)).or(latest_counts);
        let is_periodic = *it == period.0 && period.1 > 1 && it.unit_and_scale().0 == Unit::Duration;
        (column, latest_counts.or(is_periodic.then_some(Counter::Period(period.1))))
    });
    let mut columns: Vec<_> = counters.collect();
    columns.sort_by_key(|&(column, _)| column != default);
    let added = columns.into_iter().map(|(column, counter)| {
        let (it, (unit, scale)) = (types[column], types[column].unit_and_scale());
        let counts = match counter {
            _ if it.counts_samples() => SampleCounts::Weights,
            Some(_) => SampleCounts::Listed(Vec::new()),
            None => SampleCounts::One,
        };
        let cpu_time = if it.is_cpu_time() { CpuTime::Weight } else { CpuTime::Unknown };
        let name = it.name.into();
        let event = SampledEvent { name, unit, counts, cpu_time, shares_samples: true, ..Default::default() };
        (column, SampleType { event: builder.add_event(event), scale, counter })
    });
    let mut added: Vec<_> = added.collect();
    added.sort_by_key(|&(column, _)| column);
    added.into_iter().map(|(_, it)| it).collect()
}
