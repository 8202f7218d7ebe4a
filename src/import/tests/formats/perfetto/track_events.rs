use std::io::Write;

use super::*;
use crate::support::*;

#[test]
fn interned_events_go_to_a_track_that_is_described_later() {
    let list = nested(4, &[text(10, "list"), nested(12, &[text(6, "a\"")]), nested(12, &[number(2, 1)])]);
    let instant = [number(9, 3), text(23, "mark"), nested(4, &[number(1, 1), number(4, -5i64 as u64)]), list];
    let trace = open([start(&[]), work(1000, 3000), event(2000, &instant), thread_descriptor()].concat());
    assert_eq!(outline(&trace), ["main:", "work 1..3", "  mark 2"]);
    assert_eq!(arguments(&trace), ["", r"{'n':-5,'list':['a\'',true]}"]);
    assert_eq!(problems(&trace), NONE);
}

#[test]
fn an_incremental_clock_reaches_the_traces_clock_through_another() {
    let microseconds = nested(1, &[number(1, 64), number(2, 100), number(3, 1), number(4, 1000)]);
    let own = packet(&[nested(6, &[clock(3, 5000), microseconds])]);
    let shared = packet(&[nested(6, &[clock(6, 21_000), clock(3, 1000)])]);
    let trace = open([thread_descriptor(), start(&[number(58, 64)]), own, work(1, 2), shared].concat());
    assert_eq!(outline(&trace), ["main:", "work 26..28"]);
}

#[test]
fn counters_scale_and_add_up_and_flows_end() {
    let counter = packet(&[nested(
        60,
        &[number(1, 20), number(5, THREAD), text(2, "bytes"), nested(8, &[number(4, 10), number(5, 1)])],
    )]);
    let count = |ts, value| event(ts, &[number(9, 4), number(11, 20), number(30, value)]);
    let mark = |ts, name, field| event(ts, &[number(9, 3), text(23, name), number(field, 9)]);
    let marks =
        [mark(1000, "a", 36), mark(2000, "b", 36), mark(3000, "c", 42), mark(4000, "d", 36), mark(5000, "e", 42)];
    let trace =
        open([thread_descriptor(), counter, start(&[]), count(1000, 2), count(2000, 3), marks.concat()].concat());
    assert_eq!(outline(&trace)[..3], ["main / bytes:", "1 = 20", "2 = 50"]);
    assert_eq!(arrows(&trace), ["a > b", "b > c", "d > e"]);
}

#[test]
fn legacy_phases_mean_what_they_do_in_json() {
    let legacy = |ts, phase: u8| event(ts, &[number(10, 1), nested(6, &[number(2, phase.into()), number(10, 5)])]);
    let trace = open([thread_descriptor(), start(&[]), legacy(1000, b'b'), legacy(4000, b'e')].concat());
    assert_eq!(outline(&trace), ["work:", "work 1..4"]);
}

#[test]
fn compressed_packets_open_and_others_are_counted() {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(&[start(&[]), work(1000, 2000), thread_descriptor()].concat()).unwrap();
    let trace = open([packet(&[text(50, encoder.finish().unwrap())]), packet(&[text(39, "")])].concat());
    assert_eq!(outline(&trace), ["main:", "work 1..2"]);
    assert_eq!(problems(&trace), ["1 unsupported_packet"]);
}

#[test]
fn events_after_a_loss_wait_for_fresh_state_and_a_cut_keeps_what_came_before() {
    let whole = [
        thread_descriptor(),
        start(&[]),
        packet(&[number(42, 1)]),
        work(1000, 2000),
        start(&[]),
        work(3000, 4000),
        work(5000, 6000),
    ]
    .concat();
    let trace = open_in_chunks(&whole[..whole.len() - 1], &[3]);
    assert_eq!(outline(&trace), ["main:", "work 3..4", "work 5.."]);
    assert_eq!(problems(&trace), ["1 cut_off", "1 unfinished_slice", "2 lost_packets"]);
}

/// The figures are those of Perfetto v52, which leaves out 24 object snapshots and 18 counter events with a JSON phase.
#[test]
#[ignore = "needs the corpus"]
fn the_public_traces_have_perfettos_counts() {
    for (name, slices, points) in
        [("chrome.pftrace", 147_906 + 24, 284_767 + 18), ("android-memory.pftrace", 0, 98_109)]
    {
        let content = corpus_file(&format!("public/other-profiles/{name}"));
        let totals = open(content).runs()[0].totals();
        assert_eq!((totals.slices, totals.counter_points), (slices, points), "{name}");
    }
}

#[test]
fn a_shared_clock_has_a_unit_and_reaches_the_traces_by_snapshots_in_any_order() {
    let milliseconds = nested(1, &[number(1, 200), number(2, 10), number(4, 1_000_000)]);
    let snapshots =
        [packet(&[nested(6, &[milliseconds, clock(3, 5000)])]), packet(&[nested(6, &[clock(3, 0), clock(6, 2000)])])];
    let trace = open([thread_descriptor(), start(&[number(58, 200)]), work(10, 12), snapshots.concat()].concat());
    assert_eq!((outline(&trace), problems(&trace).len()), (vec!["main:".to_owned(), "work 7..2007".to_owned()], 0));

    let adrift = open([thread_descriptor(), start(&[number(58, 1)]), work(1000, 2000), snapshots.concat()].concat());
    assert_eq!(problems(&adrift), ["2 untied_clock"]);
}

#[test]
fn a_time_that_names_no_clock_is_on_the_primary_one() {
    let snapshot = packet(&[nested(6, &[clock(3, 0), clock(6, 50_000), number(2, 3)])]);
    assert_eq!(
        outline(&open([snapshot, thread_descriptor(), start(&[]), work(1000, 2000)].concat())),
        ["main:", "work 1..2"]
    );
}

#[test]
fn a_writer_stays_its_own_thread_when_it_describes_another() {
    let other = packet(&[nested(60, &[number(1, 11), nested(4, &[number(1, 7), number(2, 9), text(5, "other")])])]);
    let legacy = event(1000, &[number(11, 0), number(10, 1), nested(6, &[number(2, b'X'.into()), number(3, 2)])]);
    assert_eq!(outline(&open([start(&[]), thread_descriptor(), other, legacy].concat())), ["main:", "work 1..3"]);
}

#[test]
fn a_second_track_with_the_same_ids_is_another_thread_or_process() {
    let thread = |uuid, parent, name| {
        packet(&[nested(
            60,
            &[number(1, uuid), number(5, parent), nested(4, &[number(1, 7), number(2, 8), text(5, name)])],
        )])
    };
    let process = |uuid, name| packet(&[nested(60, &[number(1, uuid), nested(3, &[number(1, 7), text(6, name)])])]);
    let described =
        [process(1, "one"), process(2, "two"), thread(THREAD, 1, "a"), thread(11, 1, "b"), thread(12, 2, "c")];
    let on = |uuid| [(2000, 1), (6000, 2)].map(|(ts, kind)| event(ts, &[number(9, kind), number(11, uuid)])).concat();
    let trace = open([described.concat(), start(&[]), work(1000, 3000), on(11), on(12)].concat());
    assert_eq!(outline(&trace), ["a:", "work 1..3", "b:", " 2..6", "c:", " 2..6"]);
    let run = &trace.runs()[0];
    let processes = run.threads.iter().map(|thread| run.text(run.processes[thread.process.unwrap().index()].name));
    assert_eq!(processes.collect::<Vec<_>>(), [Some("one"), Some("one"), Some("two")]);
}

#[test]
fn a_named_end_closes_its_namesake_and_a_legacy_slice_has_flow_ids() {
    let edge = |ts, kind, name| event(ts, &[number(9, kind), text(23, name)]);
    let complete =
        |ts, name| event(ts, &[text(23, name), number(36, 9), nested(6, &[number(2, b'X'.into()), number(3, 1)])]);
    let edges = [edge(1000, 1, "a"), edge(2000, 1, "b"), edge(3000, 2, "a"), edge(4000, 2, "b")].concat();
    let trace = open([thread_descriptor(), start(&[]), edges, complete(5000, "c"), complete(7000, "d")].concat());
    assert_eq!(outline(&trace), ["main:", "a 1..3", "b 2..4", "c 5..6", "d 7..8"]);
    assert_eq!(arrows(&trace), ["c > d"]);
}

#[test]
fn a_state_lasts_until_the_next() {
    let track = packet(&[nested(60, &[number(1, 20), text(2, "radio"), nested(18, &[])])]);
    let states = [(1000, "on"), (2000, "on"), (3000, "off"), (5000, "")];
    let states = states.map(|(ts, name)| event(ts, &[number(9, 5), number(11, 20), text(23, name)]));
    assert_eq!(outline(&open([track, start(&[]), states.concat()].concat())), ["radio:", "on 1..3", "off 3..5"]);
}

#[test]
fn a_chrome_thread_with_no_name_is_called_after_its_type() {
    let typed = packet(&[nested(
        60,
        &[number(1, THREAD), nested(4, &[number(1, 7), number(2, 8)]), nested(7, &[number(1, 16)])],
    )]);
    let events = [typed, start(&[]), work(1000, 2000)].concat();
    assert_eq!(outline(&open(&events))[0], "CrRendererMain:");
    assert_eq!(outline(&open([thread_descriptor(), events].concat()))[0], "main:");
}
