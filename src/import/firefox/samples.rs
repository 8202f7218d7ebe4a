//! A thread's sampled stacks, and its sampled allocations.

use tracedrop_base::table::Unit;
use tracedrop_json::{Object, Value};
use tracedrop_model::build::{EventKey, TIME_LIMIT};
use tracedrop_model::{Sample, SampleCounts, SampledEvent, StackId, ThreadIx};

use super::table::Table;
use super::{BAD_ROW, Importer, times};

fn stack_at(index: Value, stacks: &[Option<StackId>]) -> Option<StackId> {
    *stacks.get(index.index()?)?
}

impl Importer<'_> {
    fn event(&mut self, name: &str, add: impl FnOnce(&mut Self) -> EventKey) -> EventKey {
        self.events.get(name).copied().unwrap_or_else(|| {
            let event = add(self);
            self.events.insert(name.into(), event);
            event
        })
    }

    pub(super) async fn read_samples(&mut self, samples: &Table<'_>, stacks: &[Option<StackId>], thread: ThreadIx) {
        let name = samples.get("weightType").map_or("samples".into(), Value::text);
        let (unit, scale, counts) = match &*name {
            "tracing-ms" => (Unit::Duration, 1e6, SampleCounts::One),
            "bytes" => (Unit::Bytes, 1.0, SampleCounts::One),
            _ => (Unit::Count, 1.0, SampleCounts::Weights),
        };
        let has_times = self.has_times;
        let wall_interval = self.interval.filter(|_| unit == Unit::Count && has_times);
        let event =
            SampledEvent { name: name.to_string(), unit, counts, wall_interval, has_times, ..Default::default() };
        let event = self.event(&name, |this| this.builder.add_event(event));
        // Sleeping threads are sampled too, so only the CPU clock tells CPU time.
        let cpu_unit = self.cpu_unit.filter(|_| samples.column("threadCPUDelta").any(|delta| delta.real().is_some()));
        // A delta is the CPU time since the sample before, so the first one was spent before the profile began (cpu.ts).
        let deltas = std::iter::once(Value::NULL).chain(samples.padded("threadCPUDelta").skip(1));
        // The column was renamed in version 29.
        let weights = samples.padded(if samples.has_column("duration") { "duration" } else { "weight" });
        for ((ts, stack), (weight, delta)) in
            times(samples).into_iter().zip(samples.column("stack")).zip(weights.zip(deltas))
        {
            let (weight, stack) = (weight.real().unwrap_or(1.0) * scale, stack_at(stack, stacks));
            let ts = if has_times { ts.map(|ts| ts + self.delay) } else { Some(0) };
            match ts.filter(|_| weight.is_finite()) {
                Some(ts) => {
                    let sample = Sample { ts, weight, stack, thread, cpu: None, is_idle: false };
                    self.builder.sample(event, sample);
                    if let Some(unit) = cpu_unit {
                        let time = (delta.real().unwrap_or(0.0) * unit).clamp(0.0, TIME_LIMIT as f64);
                        self.builder.measure_sample(event, &sample, time);
                    }
                }
                None => self.builder.problems.add(BAD_ROW, None),
            }
            if self.job.pace.is_due(1) {
                self.job.pace.pause().await;
            }
        }
    }

    /// Processed profiles have a table for each kind of allocation.
    pub(super) fn read_allocations(&mut self, tables: &Object, stacks: &[Option<StackId>], thread: ThreadIx) {
        for (key, is_native) in [("jsAllocations", false), ("nativeAllocations", true)] {
            let table = Table::new(tables.value(key));
            let sizes = table.column("weight").chain(table.column("duration"));
            for ((ts, size), stack) in times(&table).into_iter().zip(sizes).zip(table.padded("stack")) {
                self.add_allocation(is_native, ts, size, stack_at(stack, stacks), thread);
            }
        }
    }

    /// In a raw profile an allocation is a marker, whose payload holds a thread with one sample.
    pub(super) fn add_raw_allocation(
        &mut self,
        ts: i64,
        payload: &Object,
        stacks: &[Option<StackId>],
        thread: ThreadIx,
    ) {
        let samples = Table::new(payload.value("stack").object().value("samples"));
        let stack = samples.column("stack").next().and_then(|stack| stack_at(stack, stacks));
        let is_native = payload.value("type").bare() == b"Native allocation";
        self.add_allocation(is_native, Some(ts), payload.value("size"), stack, thread);
    }

    fn add_allocation(
        &mut self,
        is_native: bool,
        ts: Option<i64>,
        size: Value,
        stack: Option<StackId>,
        thread: ThreadIx,
    ) {
        let Some((ts, size)) = ts.zip(size.real().filter(|size| size.is_finite())) else {
            return self.builder.problems.add(BAD_ROW, None);
        };
        let name = match (is_native, size < 0.0) {
            (false, _) => "JS allocations",
            (true, false) => "native allocations",
            (true, true) => "native deallocations",
        };
        let event = self.event(name, |this| {
            let event = SampledEvent { name: name.into(), unit: Unit::Bytes, has_times: true, ..Default::default() };
            this.builder.add_secondary_event(event)
        });
        let sample = Sample { ts: ts + self.delay, weight: size.abs(), stack, thread, cpu: None, is_idle: false };
        self.builder.sample(event, sample);
    }
}
