//! The sampled events of a snapshot, with their samples and call graphs.

use std::io;

use tracedrop_base::TimeRange;
use tracedrop_base::table::Unit;

use super::read::{SnapshotReader, below, ensure, optional};
use super::records::{self, Numbered, Record};
use super::write::Writer;
use crate::cpu_time::Streak;
use crate::{CallEdge, CallFigures, CallGraph, CpuTime, LocationIx, Sample, SampleCounts, SampledEvent};

impl Writer<'_> {
    pub(super) async fn event(&mut self, event: &SampledEvent) -> io::Result<()> {
        let SampledEvent {
            name,
            unit,
            counts,
            cpu_time,
            wall_interval,
            measured: _,
            has_times,
            is_balance,
            shares_samples,
            samples: _,
            call_graph,
        } = event;
        let mut is_announced = false;
        let carried = if *is_balance { event.carried_to(self.range.start) } else { Vec::new() };
        for (sample, count) in carried.iter().map(|sample| (sample, 1.0)).chain(event.counted_in(self.range)) {
            let Sample { ts, weight, stack, thread, cpu, is_idle } = *sample;
            if !self.has_thread[thread.index()] {
                continue;
            }
            if !std::mem::replace(&mut is_announced, true) {
                let counts = match counts {
                    SampleCounts::One => records::Counts::One,
                    SampleCounts::Weights => records::Counts::Weights,
                    SampleCounts::Listed(_) => records::Counts::Listed,
                };
                let cpu_time = match *cpu_time {
                    CpuTime::Unknown => records::CpuTime::Unknown,
                    CpuTime::Weight => records::CpuTime::Weight,
                    CpuTime::PerSample(interval) => records::CpuTime::PerSample(interval),
                    CpuTime::Measured => records::CpuTime::Measured,
                };
                let (unit, wall_interval, has_times) = (unit.number(), *wall_interval, *has_times);
                self.put(&Record::Event { name, unit, counts, cpu_time, wall_interval, has_times });
                if *is_balance {
                    self.put(&Record::Balance);
                }
                if *shares_samples {
                    self.put(&Record::SharesSamples);
                }
                self.lead_in(event);
            }
            let (stack, thread) = (stack.map(|stack| self.stack(stack)), self.thread(thread));
            let count = matches!(counts, SampleCounts::Listed(_)).then_some(count as u32);
            let cpu_time = event.cpu_time_of(sample).filter(|_| *cpu_time == CpuTime::Measured);
            self.put(&Record::Sample { ts, weight, stack, thread, cpu, is_idle, count, cpu_time });
            self.step().await?;
        }
        call_graph.iter().filter(|_| is_announced).for_each(|graph| self.call_graph(graph));
        Ok(())
    }

    fn call_graph(&mut self, CallGraph { functions, edges }: &CallGraph) {
        let saved = |CallFigures { calls, primitive_calls, own, total }| (calls, primitive_calls, own, total);
        for &(location, figures) in functions {
            let location = self.location(location);
            self.put(&Record::Function { location, figures: saved(figures) });
        }
        for &CallEdge { caller, callee, figures } in edges.iter() {
            self.put(&Record::CallEdge { caller, callee, figures: saved(figures) });
        }
    }

    /// A sample stands for the time after it, so without those just before the crop its first moments would seem idle.
    fn lead_in(&mut self, event: &SampledEvent) {
        let run = self.run;
        if run.cpu_event().is_some_and(|first| std::ptr::eq(first, event)) {
            for (thread, streak) in run.streaks_reaching(self.range.start) {
                if self.has_thread[thread.index()] {
                    let (thread, until) = (self.thread(thread), streak.time.end.max(self.range.start));
                    self.put(&Record::LeadIn { thread, until, reach: streak.reach });
                }
            }
        }
    }
}

impl SnapshotReader {
    pub(super) fn sample_record(&mut self, record: Record) -> Option<()> {
        match record {
            Record::Event { name, unit, counts, cpu_time, wall_interval, has_times } => {
                let counts = match counts {
                    records::Counts::One => SampleCounts::One,
                    records::Counts::Weights => SampleCounts::Weights,
                    records::Counts::Listed => SampleCounts::Listed(Vec::new()),
                };
                let cpu_time = match cpu_time {
                    records::CpuTime::Unknown => CpuTime::Unknown,
                    records::CpuTime::Weight => CpuTime::Weight,
                    records::CpuTime::PerSample(interval) => {
                        CpuTime::PerSample(Some(interval).filter(|&it| is_length(it))?)
                    }
                    records::CpuTime::Measured => CpuTime::Measured,
                };
                ensure(wall_interval.is_none_or(is_length))?;
                let (name, unit, (measured, samples)) = (name.to_owned(), Unit::numbered(unit)?, Default::default());
                self.run.sampled.push(SampledEvent {
                    name,
                    unit,
                    counts,
                    cpu_time,
                    wall_interval,
                    measured,
                    has_times,
                    is_balance: false,
                    shares_samples: false,
                    samples,
                    call_graph: None,
                });
            }
            Record::Balance => self.run.sampled.last_mut().filter(|event| event.has_times)?.is_balance = true,
            Record::SharesSamples => self.run.sampled.last_mut()?.shares_samples = true,
            Record::Sample { ts, weight, stack, thread, cpu, is_idle, count, cpu_time } => {
                let (stack, thread) = (optional(stack, |stack| self.stack(stack))?, self.thread(thread)?);
                let is_within = self.time(ts).is_some();
                let event = self.run.sampled.last_mut()?;
                ensure(weight.is_finite() && if event.has_times { is_within } else { ts == 0 })?;
                ensure(event.samples.last().is_none_or(|last| last.ts <= ts))?;
                match &mut event.counts {
                    SampleCounts::Listed(counts) => counts.push(count?),
                    SampleCounts::Weights => ensure((0.0..=u32::MAX.into()).contains(&weight))?,
                    SampleCounts::One => {}
                }
                event
                    .measured
                    .extend(cpu_time.filter(|&time| time > 0.0 && is_length(time)).map(|time| ((thread, ts), time)));
                event.samples.push(Sample { ts, weight, stack, thread, cpu, is_idle });
            }
            Record::Function { location, figures } => {
                let location = LocationIx(below(location, self.run.stacks.locations.len())?);
                let graph = self.run.sampled.last_mut()?.call_graph.get_or_insert_default();
                graph.functions.push((location, call_figures(figures)?));
            }
            Record::CallEdge { caller, callee, figures } => {
                let graph = self.run.sampled.last_mut()?.call_graph.as_mut()?;
                let [caller, callee] = [caller, callee].map(|it| below(it, graph.functions.len()));
                graph.edges.push(CallEdge { caller: caller?, callee: callee?, figures: call_figures(figures)? });
            }
            Record::LeadIn { thread, until, reach } => {
                let (thread, start) = (self.thread(thread)?, self.run.range?.start);
                self.run.lead_in.push((thread, Streak { time: TimeRange::new(start, until.max(start)), reach }));
            }
            _ => return None,
        }
        Some(())
    }
}

fn is_length(nanoseconds: f64) -> bool {
    nanoseconds.is_finite() && nanoseconds >= 0.0
}

fn call_figures((calls, primitive_calls, own, total): records::Figures) -> Option<CallFigures> {
    (own.is_finite() && total.is_finite()).then_some(CallFigures { calls, primitive_calls, own, total })
}
