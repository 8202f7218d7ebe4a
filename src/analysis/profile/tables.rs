//! Sums over samples: the same that the Hotspots page shows.

use tracedrop_base::{Failure, TimeRange};
use tracedrop_model::Pace;
use tracedrop_trace::{Inputs, OpenRun, Trace};

use super::{Busy, call_graph, labels, stats};
use crate::call_tree::Frames;
use crate::tables::Kind::{Any, Duration, Integer, Real, Text};
use crate::tables::{Builder, Definition, Part, analysed, weight};

pub fn tables() -> Vec<Definition> {
    let tables = [function_stats(), line_stats(), instruction_stats()].map(|table| table.made_from(Inputs::SYMBOLS));
    let others = [concurrency().made_from(Inputs::EVENTS), call_graph::call_stats(), call_graph::call_edge()];
    tables.into_iter().chain(others).chain([labels::table()]).collect()
}

fn rows_of_each_run<Row: 'static>(
    name: &'static str,
    description: &'static str,
    analyse: impl AsyncFn(&Trace, &OpenRun, &Pace) -> Result<Vec<Row>, Failure> + Copy + Send + Sync + 'static,
) -> Builder<Vec<Row>> {
    analysed(name, description, async move |trace, pace| {
        let mut parts = Vec::new();
        for run in trace.runs() {
            let rows = analyse(trace, run, pace).await?;
            parts.push(Part { run: Some(run.id), rows: rows.len(), data: rows });
        }
        Ok(parts)
    })
}

fn function_stats() -> Definition {
    let description = "The default event's samples by function, as perf report or pprof -top has them";
    let parts = async |trace: &Trace, pace: &Pace| {
        let mut parts = Vec::new();
        for run in trace.runs() {
            let stats = stats::function_stats(trace, run, pace).await?;
            parts.extend(stats.map(|data| Part { run: Some(run.id), rows: data.ranked.len(), data }));
        }
        Ok(parts)
    };
    analysed("function_stats", description, parts)
        .column("name", Text, "The function", |it, row| it.frames.text(it.ranked[row].0).0.into())
        .column("module", Text, "The file name of its binary or script", |it, row| {
            it.frames.place(it.ranked[row].0).module.into()
        })
        .column("self_samples", Integer, "Samples in the function itself; NULL for cProfile", |it, row| {
            it.has_samples.then_some(it.ranked[row].1.own_count).into()
        })
        .column("total_samples", Integer, "Samples with it on the stack; recursion counts once", |it, row| {
            it.has_samples.then_some(it.ranked[row].1.total_count).into()
        })
        .column("self_weight", Any, "The summed weight of self_samples", |it, row| weight(it.ranked[row].1.own))
        .column("total_weight", Any, "The summed weight of total_samples", |it, row| weight(it.ranked[row].1.total))
        .column("file", Text, "The source file that defines it", |it, row| {
            it.frames.place(it.ranked[row].0).file.into()
        })
        .column("first_line", Integer, "Where it starts, in the profiles of scripts", |it, row| {
            it.frames.identity(it.ranked[row].0).first_line.map(u32::from).into()
        })
        .column("self_share", Real, "self_weight, as a fraction of the weight of all samples", |it, row| {
            (it.whole != 0.0).then(|| it.ranked[row].1.own / it.whole).into()
        })
        .column("total_share", Real, "total_weight, as such a fraction", |it, row| {
            (it.whole != 0.0).then(|| it.ranked[row].1.total / it.whole).into()
        })
        .finish()
}

fn line_stats() -> Definition {
    rows_of_each_run("line_stats", "The default event's samples by source line, where it is known", stats::line_stats)
        .column("function", Text, "The physical function", |rows, row| rows[row].0.function.as_str().into())
        .column("file", Text, "The source file, which may be that of an inlined function", |rows, row| {
            rows[row].0.file.as_str().into()
        })
        .column("line", Integer, "The line in it", |rows, row| rows[row].0.line.into())
        .column("self_samples", Integer, "Samples on that line", |rows, row| rows[row].1.into())
        .finish()
}

fn instruction_stats() -> Definition {
    rows_of_each_run("instruction_stats", "The default event's samples by address", stats::instruction_stats)
        .column("function", Text, "The physical function", |rows, row| rows[row].0.function.as_str().into())
        .column("module", Text, "The file name of its binary", |rows, row| rows[row].0.module.as_deref().into())
        .column("address", Integer, "As objdump has it; negative in the kernel, so use printf('%x')", |rows, row| {
            (rows[row].0.address as i64).into()
        })
        .column("self_samples", Integer, "Samples at that address", |rows, row| rows[row].1.into())
        .finish()
}

fn concurrency() -> Definition {
    let rows = async |trace: &Trace, run: &OpenRun, pace: &Pace| {
        let busy = Busy::of(trace, run, None, pace).await;
        let times = (0_u32..).zip(busy.histogram(TimeRange::ALL)).filter(|&(_, dur)| dur > 0 && busy.peak > 0);
        Ok(times.map(|(running, dur)| (running, dur, busy.is_measured)).collect())
    };
    rows_of_each_run("concurrency", "The time spent with each number of threads on a CPU", rows)
        .column("running", Integer, "The number of threads", |rows, row| rows[row].0.into())
        .column("dur", Duration, "The ns for which so many ran", |rows, row| rows[row].1.into())
        .column("measured", Integer, "1 if from switch records, 0 if estimated from samples", |rows, row| {
            u32::from(rows[row].2).into()
        })
        .finish()
}
