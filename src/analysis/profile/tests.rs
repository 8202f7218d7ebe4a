//! Random profiles, against plain loops over their samples.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use futures_lite::future::block_on;
use proptest::prelude::*;
use tracedrop_base::table::{Rows, Unit};
use tracedrop_base::{RunId, Selection, SessionRange, SessionTime, ThreadId, TimeRange};
use tracedrop_model::build::RunBuilder;
use tracedrop_model::{CpuTime, FrameText, Location, OsId, Pace, Sample, SampledEvent, ThreadIx};
use tracedrop_protocol::call_tree::{Frame, Room, TreeShape};
use tracedrop_protocol::hotspots::{Grouping, Subject};
use tracedrop_protocol::profile::{SampleOptions, Samples, Weighting};
use tracedrop_trace::Trace;

use super::*;
use crate::call_tree::{CallTable, Calls, RankedStacks, SampleFrames, View, calls_of_slices, flame};
use crate::testing::{any_events, any_selection, measured, seeded, trace_of};

const INTERVAL: i64 = 10;
/// Far from zero, so that a missing shift shows.
const CLOCK: i64 = 1_000_000;

/// A function is a letter, and the one called `z` is in the C library. A site may have a function `i` inlined in it.
#[derive(Clone, Copy, Debug)]
struct Site {
    name: &'static str,
    line: u32,
    has_inlined: bool,
}

#[derive(Clone, Debug)]
struct Drawn {
    tick: i64,
    thread: u32,
    weight: f64,
    /// The root first.
    stack: Vec<Site>,
}

fn any_samples() -> impl Strategy<Value = Vec<Drawn>> {
    let site = (prop::sample::select(&["a", "b", "c", "z"][..]), 1..3u32, prop::bool::weighted(0.2));
    let site = site.prop_map(|(name, line, has_inlined)| Site { name, line, has_inlined: has_inlined && name != "z" });
    let sample = (1..9u32, prop::collection::vec(site, 1..5));
    prop::collection::btree_map((0..20i64, 0..4u32), sample, 1..60).prop_map(|samples| {
        let first = samples.keys().next().expect("there is one").0;
        let drawn = |((tick, thread), (quarters, stack))| Drawn {
            tick: tick - first,
            thread,
            weight: f64::from(quarters) / 4.0,
            stack,
        };
        samples.into_iter().map(drawn).collect()
    })
}

fn any_request() -> impl Strategy<Value = Samples> {
    let range = prop::option::of(
        (0..150i64, 1..200i64)
            .prop_map(|(start, length)| SessionRange::new(SessionTime(start), SessionTime(start + length))),
    );
    let filters = (prop::option::weighted(0.3, 0..4u32), prop::option::weighted(0.2, Just("app".to_owned())));
    (range, filters, any::<[bool; 2]>()).prop_map(|(range, (thread, module), [charges_callers, splits_inlined])| {
        Samples {
            selection: Selection { range, tracks: None },
            options: SampleOptions {
                thread: thread.map(ThreadId),
                module,
                weighting: Some(Weighting::Recorded),
                charges_callers,
                splits_inlined,
                splits_bands: true,
                target: Some(4),
                ..SampleOptions::default()
            },
            ..Samples::of_run(RunId(0))
        }
    })
}

fn profile_of(samples: &[Drawn]) -> Trace {
    let mut builder = RunBuilder::default();
    builder.clock_offset = CLOCK;
    let cpu_time = CpuTime::PerSample(INTERVAL as f64);
    let event =
        SampledEvent { name: "cycles".into(), unit: Unit::Count, cpu_time, has_times: true, ..Default::default() };
    let event = builder.add_event(event);
    (0..4).for_each(|tid| _ = builder.thread(OsId::Number(1), OsId::Number(tid)));
    for Drawn { tick, thread, weight, stack } in samples {
        let locations = stack.iter().map(|&Site { name, line, has_inlined }| {
            let module = builder.stacks.module(if name == "z" { "/usr/lib/libc.so.6" } else { "/opt/app" }, &[]);
            let frames = [(name, line), ("i", 9)].map(|(name, line)| FrameText {
                name,
                file: "app.c",
                line,
                ..FrameText::default()
            });
            let location = Location { module: Some(module), ..Location::default() };
            builder.stacks.location(location, &frames[..1 + usize::from(has_inlined)])
        });
        let locations: Vec<_> = locations.collect();
        let (ts, stack, thread) = (tick * INTERVAL, builder.stacks.stack(locations), ThreadIx(*thread));
        builder.sample(event, Sample { ts, weight: *weight, stack, thread, cpu: None, is_idle: false });
        builder.cover(ts + INTERVAL);
    }
    let mut trace = Trace::default();
    trace.add_run(block_on(builder.finish(&Pace::uninterrupted())).0);
    trace.line_up();
    trace
}

/// The samples that `request` chooses, with the stacks that they are charged to.
fn chosen(samples: &[Drawn], request: &Samples) -> Vec<Drawn> {
    let mut samples = samples.to_vec();
    for sample in samples.iter_mut().filter(|_| request.options.charges_callers) {
        let user = sample.stack.iter().rposition(|site| site.name != "z");
        sample.stack.truncate(user.map_or(usize::MAX, |user| user + 1));
    }
    samples.retain(|sample| {
        request.selection.range.is_none_or(|range| range.contains(SessionTime(sample.tick * INTERVAL)))
            && request.options.thread.is_none_or(|thread| thread.0 == sample.thread)
            && (request.options.module.is_none() || sample.stack.last().unwrap().name != "z")
    });
    samples
}

/// (function, line), the root first.
fn frames_of(sample: &Drawn, splits_inlined: bool) -> Vec<(&'static str, u32)> {
    let frames = |site: &Site| {
        [(site.name, site.line), ("i", 9)].into_iter().take(1 + usize::from(site.has_inlined && splits_inlined))
    };
    sample.stack.iter().flat_map(frames).collect()
}

fn names_of(sample: &Drawn, request: &Samples) -> Vec<&'static str> {
    frames_of(sample, request.options.splits_inlined).into_iter().map(|(name, _)| name).collect()
}

fn analysed(trace: &Trace, request: &Samples, frames: SampleFrames) -> (Tally, Rc<Calls>) {
    let pace = Pace::uninterrupted();
    let tally = block_on(Tally::new(trace, request, &pace)).unwrap();
    let calls = block_on(calls_of_samples(&tally, frames.into(), &pace)).unwrap();
    (tally, calls.into())
}

fn frames(trace: &Trace) -> SampleFrames {
    SampleFrames::new(&trace.runs()[0].run)
}

fn named(name: &str) -> Frame {
    Frame { name: name.into(), detail: None }
}

/// Opens every row, and gives one column's numbers other than zero by the titles that lead to them.
fn column(table: &CallTable, name: &str) -> BTreeMap<String, f64> {
    let column = table.columns().iter().position(|column| column.name == name).unwrap();
    let mut waiting: Vec<_> = (0..table.row_count()).map(|row| (row, String::new())).collect();
    let mut found = BTreeMap::new();
    while let Some((row, above)) = waiting.pop() {
        let path = format!("{above}/{}", table.cell(row, 0).text());
        assert_eq!(table.has_children(row), !table.children(row).is_empty(), "{path}");
        waiting.extend(table.children(row).map(|child| (child, path.clone())));
        found.extend(table.cell(row, column).real().filter(|&value| value != 0.0).map(|value| (path, value)));
    }
    found
}

/// Adds each weight to every start of its path.
fn along<Name: AsRef<str>>(paths: impl IntoIterator<Item = (Vec<Name>, f64)>) -> BTreeMap<String, f64> {
    let mut sums = BTreeMap::new();
    for (names, weight) in paths.into_iter().filter(|(_, weight)| *weight != 0.0) {
        let mut path = String::new();
        for name in names {
            path = format!("{path}/{}", name.as_ref());
            *sums.entry(path.clone()).or_default() += weight;
        }
    }
    sums
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn bottom_up_rows_have_the_self_weight_of_their_stacks(samples in any_samples(), request in any_request()) {
        let trace = profile_of(&samples);
        let (calls, chosen) = (analysed(&trace, &request, frames(&trace)).1, chosen(&samples, &request));
        let busy = |sample: &Drawn| samples.iter().filter(|other| other.tick == sample.tick).count();
        for grouping in [Grouping::Function, Grouping::Thread, Grouping::Module, Grouping::File] {
            let path = |sample: &Drawn| -> Vec<String> {
                let group = match grouping {
                    Grouping::Function => None,
                    Grouping::Thread => Some(format!("Thread (tid {})", sample.thread)),
                    Grouping::Module => Some(if sample.stack.last().unwrap().name == "z" { "libc.so.6" } else { "app" }.into()),
                    Grouping::File => Some("app.c".into()),
                };
                group.into_iter().chain(names_of(sample, &request).into_iter().rev().map(Into::into)).collect()
            };
            let expected = |weigh: &dyn Fn(&Drawn) -> f64| along(chosen.iter().map(|it| (path(it), weigh(it))));
            let table = CallTable::bottom_up(calls.clone(), grouping);
            prop_assert_eq!(column(&table, "cycles"), expected(&|sample| sample.weight));
            prop_assert_eq!(column(&table, "Samples"), expected(&|_| 1.0));
            for (band, cpus) in [("Poor", 1..=2), ("OK", 3..=3), ("Ideal", 4..=4)] {
                let time = |sample: &Drawn| if cpus.contains(&busy(sample)) { INTERVAL as f64 } else { 0.0 };
                prop_assert_eq!(column(&table, band), expected(&time));
            }
        }
    }

    #[test]
    fn totals_count_recursion_once(samples in any_samples(), request in any_request()) {
        let trace = profile_of(&samples);
        let (calls, chosen) = (analysed(&trace, &request, frames(&trace)).1, chosen(&samples, &request));
        let stacks: Vec<_> = chosen.iter().map(|sample| (names_of(sample, &request), sample.weight)).collect();
        let tree = |inverted, focus: Option<&str>| {
            let shape = TreeShape { inverted, focus: focus.map(named), ..TreeShape::default() };
            column(&CallTable::tree(calls.clone(), shape), "Total")
        };
        prop_assert_eq!(tree(false, None), along(stacks.clone()));
        let each_once = stacks.iter().flat_map(|(names, weight)| BTreeSet::from_iter(names).into_iter().map(|name| (vec![name], *weight)));
        prop_assert_eq!(column(&CallTable::functions(calls.clone()), "Total"), along(each_once));
        let with_a = stacks.iter().filter_map(|(names, weight)| Some((names, names.iter().position(|&name| name == "a")?, *weight)));
        prop_assert_eq!(tree(false, Some("a")), along(with_a.clone().map(|(names, at, weight)| (names[at + 1..].to_vec(), weight))));
        prop_assert_eq!(tree(true, Some("a")), along(with_a.map(|(names, at, weight)| (names[..at].iter().rev().collect(), weight))));
    }

    #[test]
    fn a_sample_counts_once_in_every_shape_of_flame(samples in any_samples(), request in any_request(), [inverted, folds] in any::<[bool; 2]>()) {
        let (trace, pace) = (profile_of(&samples), Pace::uninterrupted());
        let (mut calls, chosen) = (analysed(&trace, &request, frames(&trace)).1, chosen(&samples, &request));
        if folds {
            calls = block_on(calls.without_recursion(&pace)).unwrap().into();
        }
        let shape = TreeShape { inverted, ..TreeShape::default() };
        let whole = block_on(flame(&mut View::new(&calls, &shape), &[], Room::across(10_000), None, &pace)).boxes[0].weights;
        prop_assert_eq!((whole.count, whole.total), (chosen.len() as u64, chosen.iter().map(|sample| sample.weight).sum()));
    }

    #[test]
    fn stacks_differ_by_the_lines_of_their_calls(samples in any_samples(), request in any_request()) {
        let trace = profile_of(&samples);
        let mut expected = BTreeMap::<Vec<_>, f64>::new();
        for sample in chosen(&samples, &request) {
            if let [callers @ .., ("a", _)] = &frames_of(&sample, request.options.splits_inlined)[..] {
                *expected.entry(callers.iter().map(|&(name, line)| (name.to_owned(), line)).collect()).or_default() += sample.weight;
            }
        }
        let calls = analysed(&trace, &request, frames(&trace).by_line()).1;
        let ranked = block_on(RankedStacks::new(&calls, &Subject { group: None, frames: vec![named("a")] }, &Pace::uninterrupted())).unwrap();
        let found: Vec<_> = (0..expected.len() as u32).map(|rank| ranked.get(&calls, rank).unwrap()).collect();
        prop_assert!(found.is_sorted_by(|a, b| a.weight >= b.weight) && found.iter().all(|it| it.stacks as usize == expected.len()));
        let callers = found.iter().map(|it| (it.frames[1..].iter().rev().map(|at| (at.function.name.clone(), at.line.unwrap())).collect(), it.weight));
        prop_assert_eq!(callers.collect::<BTreeMap<Vec<_>, _>>(), expected);
    }

    #[test]
    fn a_line_has_its_own_samples_and_those_of_its_calls(samples in any_samples(), request in any_request()) {
        let trace = profile_of(&samples);
        let Some(function) = analysed(&trace, &request, frames(&trace)).1.find(&named("a")) else { return Ok(()) };
        let mut expected = BTreeMap::<u32, (f64, f64)>::new();
        for sample in chosen(&samples, &request) {
            let lines = sample.stack.iter().filter(|site| site.name == "a").flat_map(|site| [site.line, if site.has_inlined { 9 } else { site.line }]);
            BTreeSet::from_iter(lines).into_iter().for_each(|line| expected.entry(line).or_default().1 += sample.weight);
            if names_of(&sample, &request).last() == Some(&"a") {
                expected.entry(frames_of(&sample, true).pop().unwrap().1).or_default().0 += sample.weight;
            }
        }
        let heat = function_heat(&analysed(&trace, &request, frames(&trace)).0, &frames(&trace), function);
        prop_assert_eq!(heat.lines.into_iter().map(|(line, it)| (line, (it.own, it.total))).collect::<BTreeMap<_, _>>(), expected);
    }

    #[test]
    fn the_histogram_and_the_drawn_stacks_match_each_moment(samples in any_samples(), (start, length) in (0..150i64, 1..200i64)) {
        let (trace, pace) = (profile_of(&samples), Pace::uninterrupted());
        let at = |ts: i64| samples.iter().filter(move |sample| sample.tick == ts / INTERVAL);
        let end = (samples.last().unwrap().tick + 1) * INTERVAL;
        let busy = block_on(Busy::of(&trace, &trace.runs()[0], None, &pace));
        let mut expected = vec![0; (0..end).map(|ts| at(ts).count()).max().unwrap() + 1];
        (start..end.min(start + length)).for_each(|ts| expected[at(ts).count()] += 1);
        prop_assert_eq!(busy.histogram(TimeRange::new(start, start + length).shifted(CLOCK)), expected);

        let mut run = tracedrop_model::Run::clone(&trace.runs()[0].run);
        block_on(run.draw_stacks(&pace));
        prop_assert!(trace.runs()[0].has_stacks_to_draw() && !run.has_stacks_to_draw());
        for (thread, track) in run.tracks.iter().filter_map(|track| Some((track.thread?, track.slices()?))) {
            for ts in 0..end {
                let drawn = track.slices.iter().filter(|slice| slice.time().contains(ts + CLOCK)).map(|slice| run.name_of(slice.label));
                let sampled = at(ts).filter(|sample| sample.thread == thread.0).flat_map(|sample| &sample.stack);
                prop_assert!(drawn.eq(sampled.map(|site| site.name)));
            }
        }
    }

    #[test]
    fn slices_have_a_bottom_up_table_too(events in any_events(), selection in any_selection()) {
        let trace = trace_of(&events);
        let calls = block_on(calls_of_slices(&trace, &selection, &Pace::uninterrupted())).unwrap();
        let stacks = measured(&trace, &selection).into_iter().map(|slice| (slice.stack.into_iter().rev().collect(), slice.own as f64));
        prop_assert_eq!(column(&CallTable::bottom_up(calls.into(), Grouping::Function), "Self"), along(stacks));
    }
}

fn findings_of(phases: &[(&'static str, i64, u32)]) -> Vec<String> {
    let mut samples = Vec::<Drawn>::new();
    for &(name, ticks, threads) in phases {
        let first = samples.last().map_or(0, |last| last.tick + 1);
        let stack = vec![Site { name, line: 7, has_inlined: false }];
        let moments = (first..first + ticks).flat_map(|tick| (0..threads).map(move |thread| (tick, thread)));
        samples.extend(moments.map(|(tick, thread)| Drawn { tick, thread, weight: 1.0, stack: stack.clone() }));
    }
    let trace = profile_of(&samples);
    let found = block_on(findings(&trace, &trace.runs()[0], &Pace::uninterrupted()));
    found
        .iter()
        .map(|it| {
            format!("{} {} {:?}: {}", it.kind, it.impact_ns, it.time.map(|time| time.start.0..time.end.0), it.title)
        })
        .collect()
}

#[test]
fn a_serial_phase_costs_what_the_other_cpus_would_save() {
    assert_eq!(
        findings_of(&[("b", 100, 4), ("a", 300, 1), ("c", 1, 2), ("a", 300, 1)]),
        [
            "hotspot 6000 None: a takes 59.9% of the CPU time",
            "hotspot 4000 None: b takes 39.9% of the CPU time",
            "serial_phase 4500 Some(1000..7010): One thread runs alone for 6 µs, in a",
        ]
    );
}

#[test]
fn a_program_with_one_thread_or_a_short_set_up_has_no_serial_phase() {
    assert_eq!(findings_of(&[("a", 100, 1)]), ["hotspot 1000 None: a takes 100.0% of the CPU time"]);
    assert_eq!(findings_of(&[("a", 10, 1), ("b", 90, 4)]), ["hotspot 3600 None: b takes 97.3% of the CPU time"]);
}
