//! The server's curves over time, and its charts of distributions and step times.

use rustc_hash::FxHashSet;
use tracedrop_base::TimeRange;
use tracedrop_base::table::{ColumnInfo, Table, Unit, Value};
use tracedrop_protocol::curve::{Axis, Mark, Plot, Series};
use tracedrop_protocol::serving::{Latency, ServingChart, ServingCurve};
use tracedrop_trace::OpenRun;

use super::load::Coverage;
use super::troubles::usual_step;
use super::{Serving, Step};
use crate::curve::CurveStyle;
use crate::distribution::histogram;

/// Throughput is counted over this many steps, so that it does not just follow each one.
const STEPS_PER_BIN: i64 = 10;
const MOST_BINS: i64 = 100_000;
/// Dots that fall in one cell of a grid this fine are drawn as one.
const DOT_GRID: f64 = 300.0;

/// Moments, each with its values.
type Readings = Vec<(i64, Vec<Value>)>;

impl Serving {
    pub fn curve(&self, run: &OpenRun, curve: ServingCurve) -> (Table, CurveStyle) {
        let (columns, mark, mut rows): (&[(&str, Unit)], _, Readings) = match curve {
            ServingCurve::Latency(latency) => {
                let rows = self.requests.iter().filter_map(|request| {
                    Some((request.start, vec![request.latency(latency)?.into(), self.id_of(request).to_owned().into()]))
                });
                (&[(latency.name(), Unit::Duration), ("Request", Unit::Plain)], Mark::Scatter, rows.collect())
            }
            ServingCurve::KvCache => {
                let times = self.kv_cache.times().into_iter().filter(|_| !self.kv_cache.lacks_size);
                let rows = times.map(|ts| (ts, vec![self.kv_cache.least_used_at(None, ts).into()]));
                (&[("In use", Unit::Share)], Mark::Step, rows.collect())
            }
            ServingCurve::FreeBlocks => {
                let rows = self.kv_cache.times().into_iter().map(|ts| (ts, vec![self.kv_cache.free_at(ts).into()]));
                (&[("Free", Unit::Count)], Mark::Step, rows.collect())
            }
            ServingCurve::Queue if self.requests.iter().all(|request| !request.at_server().sees_scheduler) => {
                (&[("Decoding", Unit::Count), ("No token yet", Unit::Count)], Mark::Step, self.queue_depths())
            }
            ServingCurve::Queue => {
                (&[("Admitted", Unit::Count), ("Waiting", Unit::Count)], Mark::Step, self.queue_depths())
            }
            ServingCurve::BatchSize => {
                (&[("Decode", Unit::Count), ("Prefill", Unit::Count)], Mark::Step, self.batch_sizes())
            }
            ServingCurve::Throughput => (&[("Tokens/s", Unit::Count)], Mark::Step, self.throughput()),
        };
        rows.retain(|_| self.has_times);
        let columns = [("Time", Unit::Time)].iter().chain(columns).map(|&(name, unit)| ColumnInfo::new(name, unit, ""));
        let rows =
            rows.into_iter().map(|(ts, cells)| [run.shift().to_session(ts).into()].into_iter().chain(cells).collect());
        let style = CurveStyle {
            title: curve.name().into(),
            description: curve.definition().into(),
            mark: Some(mark),
            series: matches!(curve, ServingCurve::Latency(_)).then(|| vec![1]),
            ..CurveStyle::default()
        };
        (Table { columns: columns.collect(), rows: rows.collect() }, style)
    }

    fn queue_depths(&self) -> Readings {
        let waiting = self.unserved(|_| true);
        let admitted = Coverage::new(
            self.requests
                .iter()
                .map(|request| request.at_server().edges())
                .map(|edges| TimeRange::new(edges[2], edges[4])),
        );
        let mut times: Vec<_> = waiting.changes().chain(admitted.changes()).collect();
        times.sort_unstable();
        times.dedup();
        times.into_iter().map(|ts| (ts, vec![admitted.at(ts).into(), waiting.at(ts).into()])).collect()
    }

    fn usual_step(&self) -> i64 {
        self.schedulers
            .iter()
            .map(|scheduler| scheduler.usual_step)
            .max()
            .or_else(|| usual_step(&self.requests))
            .unwrap_or(0)
    }

    /// Zero where no batch follows soon.
    fn batch_sizes(&self) -> Readings {
        let (mut rows, usual_step) = (Vec::new(), self.usual_step());
        for (index, step) in self.steps.iter().enumerate() {
            rows.push((step.scheduling.start, vec![(step.size - step.prefills).into(), step.prefills.into()]));
            if self.steps.get(index + 1).is_none_or(|next| next.scheduling.start - step.time().end > usual_step) {
                rows.push((step.time().end, vec![0_i64.into(); 2]));
            }
        }
        rows
    }

    fn throughput(&self) -> Readings {
        let time = self.busy_time;
        let width = self.usual_step().saturating_mul(STEPS_PER_BIN).max(time.duration() / MOST_BINS).max(1_000_000);
        let mut bins = vec![0.0; (time.duration() / width) as usize + 1];
        let bin_of = |ts: i64| ((ts.clamp(time.start, time.end) - time.start) / width) as usize;
        let edge_of = |bin: usize| time.start + bin as i64 * width;
        // Tokens that are spread evenly add the same to each bin that they cover whole, so only the changes are noted.
        let mut changes = vec![0.0; bins.len()];
        for request in &self.requests {
            let Some(spread) = request.spread_of_tokens() else {
                let each = request.tokens_per_step();
                request.tokens.iter().for_each(|&ts| bins[bin_of(ts)] += each);
                continue;
            };
            let (first, last) = (bin_of(spread.start), bin_of(spread.end));
            let tokens_in = |bin| request.tokens_in(TimeRange::new(edge_of(bin), edge_of(bin).saturating_add(width)));
            bins[first] += tokens_in(first);
            if first < last {
                bins[last] += tokens_in(last);
                changes[first + 1] += tokens_in(first + 1);
                changes[last] -= tokens_in(first + 1);
            }
        }
        let mut level = 0.0;
        for (bin, change) in bins.iter_mut().zip(changes) {
            level += change;
            *bin += f64::max(level, 0.0);
        }
        let rates = bins.into_iter().map(|tokens| (tokens * 1e9 / width as f64).round()).chain([0.0]);
        (0..)
            .zip(rates)
            .map(|(bin, rate)| (time.start.saturating_add(width.saturating_mul(bin)), vec![rate.into()]))
            .collect()
    }

    pub fn chart(&self, chart: ServingChart, range: TimeRange) -> Plot {
        match chart {
            ServingChart::Distribution(latency) => {
                let counted = if latency == Latency::InterToken { "Tokens" } else { "Requests" };
                Plot::histogram(&histogram(&self.latencies(latency, range)), counted)
            }
            ServingChart::StepBySize => self.step_times(range, "Requests", |step| Some(step.size)),
            ServingChart::StepByTokens => self.step_times(range, "Tokens", |step| step.tokens),
        }
    }

    fn step_times(&self, range: TimeRange, x_name: &str, x: fn(&Step) -> Option<u32>) -> Plot {
        let steps = self.steps.iter().filter(|step| step.running.is_some() && step.time().overlap(range) > 0);
        let mut dots: Vec<_> = steps.filter_map(|step| Some((x(step)?, step.duration(), step.prefills > 0))).collect();
        dots.sort_unstable();
        let (widest, longest) = (dots.last().map_or(0, |dot| dot.0), dots.iter().map(|dot| dot.1).max().unwrap_or(0));
        let cell = |value: f64, most: f64| (value / most * DOT_GRID) as u32;
        let mut drawn = FxHashSet::default();
        dots.retain(|&(x, dur, prefills)| {
            drawn.insert((cell(x.into(), widest.into()), cell(dur as f64, longest as f64), prefills))
        });
        let series = [("Decode only", false), ("With prefill", true)].map(|(name, wanted)| Series {
            name: name.into(),
            unit: Unit::Duration,
            is_reference: false,
            ys: dots.iter().map(|&(_, dur, prefills)| if prefills == wanted { dur as f64 } else { f64::NAN }).collect(),
        });
        Plot::new(Axis::Linear(Unit::Count), x_name, dots.iter().map(|dot| dot.0.into()).collect(), series.into())
    }
}
