//! What Overview leads with for a run of each domain: a few figures and a small chart.

use tracedrop_analysis::profile::live_memory;
use tracedrop_base::table::Unit::{self, Bytes, Count, Duration, Share};
use tracedrop_base::{Failure, RunId, format};
use tracedrop_protocol::call_tree::TreeSource;
use tracedrop_protocol::curve::{Axis, CurveSource, GetPlot, Mark, Plot, Series};
use tracedrop_protocol::domain::{Figure, GetGlance, Glance};
use tracedrop_protocol::gpu::{DeviceId, GetGpuChart, GpuChart};
use tracedrop_protocol::hotspots::GetHotspots;
use tracedrop_protocol::mesh::{Counting, DescribeMesh, GetTrafficHistory, Period, Traffic};
use tracedrop_protocol::profile::Samples;
use tracedrop_protocol::sched::{GetUsagePlot, Stacking};
use tracedrop_protocol::serving::{GetServingChart, GetServingSummary, Latency, ServingChart, ServingCurve, Statistic};
use tracedrop_protocol::{gpu, sched};

use super::named;
use crate::sql::whole_result;
use crate::{Answer, Context};

const BARS: u32 = 80;
const POINTS: u32 = 400;

impl Answer for GetGlance {
    async fn answer(self, context: &Context) -> Result<Glance, Failure> {
        (named(&self.domain)?.glance)(self.run, context).await
    }
}

fn figure(name: &str, meaning: &str, value: Option<f64>, unit: Unit) -> Option<Figure> {
    Some(Figure { name: name.into(), meaning: meaning.into(), text: format::quantity(value?, unit) })
}

/// Each of `wanted` is an SQL aggregate over the run's rows of `table`, its name, its unit and its meaning.
async fn figures(
    table: &str,
    wanted: &[(&str, &str, Unit, &str)],
    run: RunId,
    context: &Context,
) -> Result<Vec<Figure>, Failure> {
    let columns = Vec::from_iter(wanted.iter().map(|&(sql, ..)| sql)).join(", ");
    let sql = format!("SELECT {columns} FROM {table} WHERE run_id = {}", run.0);
    let row = whole_result(&sql, f64::INFINITY, context).await?.rows.concat();
    let figures =
        wanted.iter().zip(row).map(|(&(_, name, unit, meaning), cell)| figure(name, meaning, cell.real(), unit));
    Ok(figures.flatten().collect())
}

fn chart(title: &str, plot: Plot, mark: Mark) -> Option<(String, Plot, Mark)> {
    (!plot.xs.is_empty()).then(|| (title.into(), plot, mark))
}

/// Its picture is a flame graph, unless it has memory over time.
pub(super) async fn profile(run: RunId, context: &Context) -> Result<Glance, Failure> {
    let samples = Samples::of_run(run);
    let all = GetHotspots(TreeSource::Samples(samples.clone())).answer(context).await?;
    let elapsed = all.elapsed.filter(|&elapsed| elapsed > 0).map(|elapsed| elapsed as f64);
    if let Some(memory) = live_memory(&context.trace, &samples, POINTS, &context.pace).await? {
        let figures = [
            figure("Live at the peak", "The most that was allocated and not yet freed", Some(memory.peak), Bytes),
            figure(
                "Blocks at the peak",
                "The allocations that make up the peak",
                all.samples.map(|it| it as f64),
                Count,
            ),
            figure("Live at the end", "What was not freed when the snapshot was taken", Some(memory.at_end), Bytes),
        ];
        return Ok(Glance {
            figures: figures.into_iter().flatten().collect(),
            chart: chart("Memory over time", memory.plot, Mark::Step),
        });
    }
    let is_repeated = all.cpu_time == Some(all.weight) || all.samples.is_some_and(|count| count as f64 == all.weight);
    let mut weight_name = all.weight_name.clone();
    weight_name.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    let figures = [
        figure(&weight_name, "The weight of all samples", Some(all.weight).filter(|_| !is_repeated), all.unit),
        figure("CPU time", "The time on a CPU that the samples stand for", all.cpu_time, Duration),
        figure("Elapsed time", "From the first event to the last", elapsed, Duration),
        figure(
            "Top function",
            "The self weight of the heaviest function",
            all.top.first().map(|top| top.own / all.weight),
            Share,
        ),
        figure("Threads", "Those with any samples", elapsed.map(|_| all.threads.into()), Count),
        figure("Samples", "Of the default event", all.samples.map(|count| count as f64), Count),
    ];
    Ok(Glance { figures: figures.into_iter().flatten().collect(), chart: None })
}

pub(super) async fn serving(run: RunId, context: &Context) -> Result<Glance, Failure> {
    let all = GetServingSummary { run, range: None, targets: Vec::new() }.answer(context).await?;
    let latency = |name, statistic: Statistic, latency: Latency| {
        figure(name, latency.definition(), statistic.of(all.latencies[latency as usize]), Duration)
    };
    let of_summary = [
        figure("Requests", "Those that the recording has any part of", Some(all.requests as f64), Count),
        figure("Failed", "With those that were cancelled", (all.failed > 0).then_some(all.failed as f64), Count),
        latency("Median TTFT", Statistic::Median, Latency::FirstToken),
        latency("p99 TTFT", Statistic::P99, Latency::FirstToken),
        latency("Median TPOT", Statistic::Median, Latency::PerToken),
        latency("Median end to end", Statistic::Median, Latency::EndToEnd),
    ];
    let tokens = figures("request", &[("sum(reply_tokens)", "Reply tokens", Count, "Of all requests")], run, context);
    let figures = of_summary.into_iter().flatten().chain(tokens.await?).collect();
    let curve = CurveSource::Domain(run, ServingCurve::Latency(Latency::EndToEnd).name().into()).into();
    let plot = GetPlot { curve, span: None, buckets: POINTS }.answer(context).await?;
    if plot.xs.is_empty() {
        let spread = GetServingChart { run, range: None, chart: ServingChart::Distribution(Latency::EndToEnd) };
        let spread = spread.answer(context).await?;
        return Ok(Glance { figures, chart: chart("End-to-end latencies", spread, Mark::Histogram) });
    }
    Ok(Glance { figures, chart: chart("Each request's latency", plot, Mark::Scatter) })
}

pub(super) async fn spans(run: RunId, context: &Context) -> Result<Glance, Failure> {
    let wanted = [
        ("count(*)", "Traces", Count, "Those whose root span is in this run"),
        ("sum(errors > 0)", "With errors", Count, "Traces with a span whose status is an error"),
        ("median(dur)", "Median duration", Duration, "From a trace's first start to its last end"),
        ("percentile(dur, 99)", "p99 duration", Duration, "99% of the traces are no longer than this"),
        ("sum(spans)", "Spans", Count, "Of those traces"),
    ];
    Ok(Glance { figures: figures("span_trace", &wanted, run, context).await?, chart: None })
}

pub(super) async fn gpu(run: RunId, context: &Context) -> Result<Glance, Failure> {
    let [compute, communication, memory, idle] = gpu::TIME_PARTS;
    let wanted = [
        ("sum(span_ns)", "Device time", Duration, "From the first op to the last, summed over the run's devices"),
        ("total(compute_ns) / total(span_ns)", compute.name, Share, compute.meaning),
        ("total(exposed_comm_ns) / total(span_ns)", communication.name, Share, communication.meaning),
        ("total(exposed_memory_ns) / total(span_ns)", memory.name, Share, memory.meaning),
        ("total(idle_ns) / total(span_ns)", idle.name, Share, idle.meaning),
    ];
    let scope = gpu::Scope { device: Some(DeviceId { run, index: 0 }), range: None };
    let plot = GetGpuChart(scope, GpuChart::Use(BARS)).answer(context).await?;
    let figures = figures("gpu_time", &wanted, run, context).await?;
    Ok(Glance { figures, chart: chart("Use of the run's first device", plot, Mark::Columns) })
}

pub(super) async fn sched(run: RunId, context: &Context) -> Result<Glance, Failure> {
    let of_cpus = [
        ("count(*)", "CPUs", Count, "Those with any events"),
        (
            "total(on_cpu_ns) / total(on_cpu_ns + off_cpu_ns)",
            "CPU use",
            Share,
            "The share of the CPUs' time in which threads ran",
        ),
        ("sum(switches)", "Context switches", Count, "On all CPUs"),
    ];
    let of_threads = [
        ("count(*)", "Threads", Count, "Those that were scheduled or woken"),
        ("sum(delay_total_ns)", "Total delay", Duration, "The time that runnable threads waited for a CPU"),
        ("max(delay_max_ns)", "Max delay", Duration, "The longest that a runnable thread waited for a CPU"),
    ];
    let figures = [
        figures("cpu_sched", &of_cpus, run, context).await?,
        figures("thread_sched", &of_threads, run, context).await?,
    ];
    let usage = GetUsagePlot { scope: sched::Scope { run, range: None }, stacking: Stacking::Thread, buckets: BARS };
    Ok(Glance { figures: figures.concat(), chart: chart("CPU use", usage.answer(context).await?, Mark::Columns) })
}

pub(super) async fn mesh(run: RunId, context: &Context) -> Result<Glance, Failure> {
    let of_mesh = [("max(width * height)", "Switches", Count, "The columns of the mesh times its rows")];
    let of_links = [
        ("count(*)", "Links in use", Count, "Those that carried any flit"),
        ("sum(flits)", "Flit hops", Count, "The flits that crossed each link, added up"),
        ("avg(utilisation)", "Mean utilisation", Share, "Of the links in use, over the whole simulation"),
        ("max(utilisation)", "Busiest link", Share, "Its utilisation over the whole simulation"),
    ];
    let figures =
        [figures("mesh", &of_mesh, run, context).await?, figures("mesh_link", &of_links, run, context).await?];
    let (counting, stacked_by) = (Counting::Physical, tracedrop_base::mesh::Facet::Group);
    let info = DescribeMesh { run, counting }.answer(context).await?;
    let period = Period { traffic: Traffic { run, counting, filter: Default::default() }, frames: info.frames.clone() };
    let history = GetTrafficHistory { period, part: None, stacked_by, most_bars: BARS }.answer(context).await?;
    let starts = (0..history.saturation.len()).map(|bar| info.time_of(&history.bar_frames(bar)).start);
    let xs = starts.chain([info.time_of(&history.frames).end]).map(|time| time.x()).collect();
    let ys = history.saturation.iter().copied().chain([f64::NAN]).collect();
    let series = Series { name: "Busiest link".into(), unit: Share, is_reference: false, ys };
    let plot = Plot::new(Axis::TIME, "Time", xs, vec![series]);
    Ok(Glance { figures: figures.concat(), chart: chart("Highest utilisation of any link", plot, Mark::Columns) })
}
