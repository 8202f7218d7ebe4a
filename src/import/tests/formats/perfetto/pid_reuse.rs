use tracedrop_trace::Trace;

use super::system::{bundle, marker, tracepoint};
use super::*;
use crate::support::*;

/// Each slice and each point of a counter, with the name of its process.
fn by_process(trace: &Trace) -> Vec<String> {
    let mut lines = Vec::new();
    for open in trace.tracks() {
        let Some(process) = open.track.process else { continue };
        let process = open.run.text(open.run.processes[process.index()].name).unwrap_or("unnamed");
        let slices = open.track.slices().into_iter().flat_map(|track| track.slices.iter());
        lines.extend(slices.map(|slice| format!("{process}: {}", open.run.name_of(slice.label))));
        let points = open.track.points().into_iter().flat_map(|points| points.iter());
        lines.extend(points.map(|point| format!("{process}: {}", point.value)));
    }
    lines.sort();
    lines
}

fn listing(ts: u64, program: &str, more: &[Vec<u8>]) -> Vec<u8> {
    packet(&[number(8, ts), nested(2, &[nested(1, &[number(1, 7), text(3, program), more.concat()])])])
}

/// The process 7's `oom_score_adj`.
fn polled(ts: u64, value: u64) -> Vec<u8> {
    packet(&[number(8, ts), nested(9, &[nested(1, &[number(1, 7), number(10, value)])])])
}

/// An instant with the JSON phase `i`, which names its thread and no track.
fn by_ids(ts: u64, name: &str) -> Vec<u8> {
    event(ts, &[text(23, name), nested(6, &[number(2, b'i'.into()), number(18, 7), number(19, 7)])])
}

#[test]
fn a_second_process_track_takes_the_events_that_name_only_the_pid_from_its_time_on() {
    let process = |ts, uuid, name| {
        packet(&[number(8, ts), nested(60, &[number(1, uuid), nested(3, &[number(1, 7), text(6, name)])])])
    };
    let (first, second) = (process(1000, 1, "first"), process(5000, 2, "second"));
    let events = [by_ids(2000, "early"), by_ids(6000, "late"), polled(3000, 1), polled(7000, 2)].concat();
    let on_thread = [thread_descriptor(), start(&[]), work(8000, 9000)].concat();
    for descriptors in [[first.clone(), second.clone()], [second, first]] {
        let trace = open([descriptors.concat(), events.clone(), on_thread.clone()].concat());
        assert_eq!(by_process(&trace), ["first: 1", "first: early", "second: 2", "second: late", "second: work"]);
    }
}

#[test]
fn the_kernel_tells_when_a_pid_passed_on() {
    let new_task = tracepoint(5000, 1, 235, &[number(1, 7), text(2, "init")]);
    let fork = tracepoint(5001, 1, 239, &[number(2, 1), number(4, 7)]);
    for birth in [[new_task.clone(), fork.clone()].concat(), new_task, fork] {
        let (before, after) = (marker(2000, 7, "I|7|old"), marker(6000, 7, "I|7|new"));
        let kernel = bundle(0, &[before, marker(2001, 7, "C|7|n|3"), birth, after, marker(6001, 7, "C|7|n|4")]);
        let rest = [listing(1000, "first", &[]), listing(6500, "second", &[]), polled(3000, 1), polled(7000, 2)];
        let trace = open([by_ids(8000, "late"), rest.concat(), kernel].concat());
        assert_eq!(
            by_process(&trace),
            ["first: 1", "first: 3", "first: old", "second: 2", "second: 4", "second: late", "second: new"]
        );
    }
}

#[test]
fn lists_of_processes_tell_a_new_process_from_a_renamed_one() {
    let listed = |first, second| {
        let lists = [listing(1000, "first", &[first]), listing(5000, "second", &[second])];
        by_process(&open([lists.concat(), polled(3000, 1), polled(7000, 2)].concat()))
    };
    let [parent, start] = [2, 7].map(|field| move |value| number(field, value));
    assert_eq!(listed(start(500), start(4000)), ["first: 1", "second: 2"]);
    assert_eq!(listed(parent(1), parent(2)), ["first: 1", "second: 2"]);
    assert_eq!(listed(parent(1), parent(1)), ["second: 1", "second: 2"]);
}
