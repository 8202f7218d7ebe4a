//! The findings `hotspot`, `memory_hotspot` and `serial_phase`.

use std::rc::Rc;

use tracedrop_base::format::{duration, quantity, share};
use tracedrop_base::table::Unit;
use tracedrop_base::{Failure, SessionRange, TimeRange};
use tracedrop_model::{BEFORE_HISTORY, CpuTime, Pace, UNKNOWN_FUNCTION, is_unnamed};
use tracedrop_protocol::finding::Finding;
use tracedrop_protocol::hotspots::{PAGE, file_name};
use tracedrop_protocol::profile::{ProfileId, Samples, Weighting};
use tracedrop_trace::{OpenRun, Trace};

use super::heat::hottest_line;
use super::memory::out_of_memory;
use super::{Busy, FramesBy, Tally, doubt_about, tree_of};
use crate::call_tree::{Frames, SampleFrames};
use crate::names::full_name;

/// Of all the sampled time.
const HOT_FROM: f64 = 0.1;
const MOST_HOTSPOTS: usize = 3;
/// Of the elapsed time.
const SERIAL_FROM: f64 = 0.2;
const PARALLEL_FROM: f64 = 0.02;
/// A burst of parallel work that is shorter than this share of the elapsed time does not end a serial phase.
const BLIP: f64 = 0.005;

struct Finder<'a> {
    trace: &'a Trace,
    run: &'a OpenRun,
    pace: &'a Pace,
    samples: Samples,
    frames: Rc<SampleFrames>,
}

pub async fn findings(trace: &Trace, run: &OpenRun, pace: &Pace) -> Vec<Finding> {
    let in_bytes = run.sampled.iter().position(|event| event.unit == Unit::Bytes);
    let measured = timed_event(run).into_iter().chain(in_bytes.map(|event| (event, Weighting::Recorded)));
    let mut events = Vec::from_iter(measured.map(|(event, weighting)| (event, Some(weighting))));
    // The samples of a scheduler's tracepoints are all in the code that switches.
    if events.is_empty() && !run.sampled.is_empty() && run.schedule.is_none() {
        events.push((0, None));
    }
    let mut found = Vec::from_iter(out_of_memory(run));
    for (event, weighting) in events {
        let mut samples =
            Samples { profile: ProfileId { run: run.id, event: event as u32 }, ..Samples::of_run(run.id) };
        samples.options.weighting = weighting;
        let finder = Finder { trace, run, pace, samples, frames: SampleFrames::of(trace, run) };
        // A tree that is too large to hold has its own message on the page.
        let mut own = finder.hotspots().await.unwrap_or_default();
        if weighting == Some(Weighting::CpuTime) {
            own.extend(finder.serial_phases().await.unwrap_or_default());
        }
        found.extend(own.into_iter().map(|finding| Finding { event: event as u32, ..finding }));
    }
    found
}

/// The first event with CPU time, or else the default event if it measures another kind of time.
fn timed_event(run: &OpenRun) -> Option<(usize, Weighting)> {
    if let Some(event) = run.sampled.iter().position(|event| event.cpu_time != CpuTime::Unknown) {
        return Some((event, Weighting::CpuTime));
    }
    let event = run.sampled.first()?;
    let recorded = (event.unit == Unit::Duration).then_some(Weighting::Recorded);
    Some((0, event.has_only_wall_time().then_some(Weighting::WallTime).or(recorded)?))
}

impl Finder<'_> {
    /// The samples in `range`, and their functions with self weights, the heaviest first.
    async fn ranked(&self, range: Option<SessionRange>) -> Result<(Rc<Tally>, Vec<(u32, f64)>), Failure> {
        let mut samples = self.samples.clone();
        samples.selection.range = range;
        let tally = Tally::of(self.trace, &samples, self.pace).await?;
        let calls = tree_of(self.trace, &samples, FramesBy::Function, self.pace).await?;
        let ranked = calls.ranked().map(|(frame, weights)| (frame, weights.own));
        Ok((tally, ranked.filter(|&(_, own)| own > 0.0).collect()))
    }

    fn name(&self, frame: u32) -> String {
        match (self.frames.text(frame).0, self.frames.place(frame).module) {
            (UNKNOWN_FUNCTION, Some(module)) => format!("Code with no symbols in {module}"),
            _ => full_name(self.frames.text(frame)).into(),
        }
    }

    async fn hotspots(&self) -> Result<Vec<Finding>, Failure> {
        let (tally, ranked) = self.ranked(None).await?;
        let whole = tally.costs[tally.weighting];
        let (unit, event) = (tally.column().unit, tally.event());
        let measured = match tally.weighting {
            Weighting::CpuTime => "CPU time",
            Weighting::WallTime => "wall time",
            _ if unit == Unit::Duration => "recorded time",
            _ if event.is_balance => "memory at the peak",
            _ if unit == Unit::Bytes && event.name.ends_with("allocation") => "sampled bytes",
            _ => &event.name,
        };
        let (kind, verb, own_part) = match unit {
            Unit::Bytes => ("memory_hotspot", "allocated", "was allocated by"),
            _ => ("hotspot", "takes", "is spent in"),
        };
        let hot = ranked.into_iter().take(MOST_HOTSPOTS).filter(|&(_, own)| own >= whole * HOT_FROM);
        let finding = |(frame, own): (u32, f64)| {
            let title = format!("{} {verb} {} of the {measured}", self.name(frame), share(own / whole));
            let advice = match hottest_line(&tally, &self.frames, frame) {
                Some((file, line, weight)) => {
                    format!("{} of that is at {}:{line}.", share(weight / own), file_name(file))
                }
                None if is_unnamed(self.frames.text(frame).0) => {
                    "To name it, add the symbols of its module, such as its debug file.".into()
                }
                None => "Its callers are in the Bottom-up view.".into(),
            };
            let doubt = doubt_about(&self.run.stacks, self.frames.function(frame));
            let advice = Vec::from_iter([advice].into_iter().chain(doubt)).join(" ");
            let detail =
                format!("{} of {} {own_part} its own code. {advice}", quantity(own, unit), quantity(whole, unit));
            let (title, detail) = match self.frames.text(frame).0 {
                BEFORE_HISTORY => (
                    format!("{} of the {measured} is older than the history", share(own / whole)),
                    "It has no stacks. To get them, call _record_memory_history before the model is built.".into(),
                ),
                _ => (title, detail),
            };
            let (time, amount) = if unit == Unit::Duration { (own as i64, None) } else { (0, Some((own, unit))) };
            Finding { amount, ..Finding::new(self.run.id, kind, PAGE, time, title, detail) }
        };
        Ok(hot.map(finding).collect())
    }

    async fn serial_phases(&self) -> Result<Vec<Finding>, Failure> {
        let busy = Busy::of(self.trace, self.run, None, self.pace).await;
        let elapsed = busy.window.duration() as f64;
        // The most CPUs that the program has shown it can keep busy.
        let mut at_least = 0;
        let reached = busy.histogram(TimeRange::ALL).into_iter().rposition(|time| {
            at_least += time;
            at_least as f64 >= elapsed * PARALLEL_FROM
        });
        let Some(reached) = reached.filter(|&reached| reached > 1) else { return Ok(Vec::new()) };
        let mut found = Vec::new();
        for (time, serial) in phases(&busy).into_iter().filter(|&(_, serial)| serial as f64 >= elapsed * SERIAL_FROM) {
            let time = self.run.shift().to_session(time);
            let (tally, ranked) = self.ranked(Some(time)).await?;
            let Some(&(frame, own)) = ranked.first() else { continue };
            let (name, saved) = (self.name(frame), serial - serial / reached as i64);
            let title = format!("One thread runs alone for {}, in {name}", duration(serial));
            let detail = format!(
                "That is {} of the elapsed time, and {name} takes {} of it. Elsewhere {reached} CPUs are busy; as many here \
                 would save {}.",
                share(serial as f64 / elapsed),
                share(own / tally.costs[Weighting::CpuTime]),
                duration(saved),
            );
            let threads = tally.thread_weights(Weighting::CpuTime);
            let thread = threads.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(thread, _)| thread);
            found.push(Finding {
                time: Some(time),
                thread: thread.map(|thread| self.run.thread_id(thread)),
                process: thread
                    .and_then(|thread| self.run.threads[thread.index()].process)
                    .map(|it| self.run.process_id(it)),
                ..Finding::new(self.run.id, "serial_phase", PAGE, saved, title, detail)
            });
        }
        Ok(found)
    }
}

/// The stretches with hardly ever more than one busy CPU, each with the time in which one was.
fn phases(busy: &Busy) -> Vec<(TimeRange, i64)> {
    let blip = (busy.window.duration() as f64 * BLIP) as i64;
    let (mut phases, mut parallel) = (Vec::<(TimeRange, i64)>::new(), 0);
    for (time, count) in busy.within(TimeRange::ALL) {
        match (count, phases.last_mut()) {
            (0, _) => {}
            (1, Some((phase, serial))) if parallel <= blip => {
                (phase.end, *serial) = (time.end, *serial + time.duration());
                // Serial time makes up for a tenth as much of parallel time.
                parallel = (parallel - time.duration() / 10).max(0);
            }
            (1, _) => {
                phases.push((time, time.duration()));
                parallel = 0;
            }
            _ => parallel += time.duration(),
        }
    }
    phases
}
