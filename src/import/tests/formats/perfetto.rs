use std::io::Write;

use crate::support::proto::*;
use crate::support::*;

const THREAD: u64 = 10;

fn packet(fields: &[Vec<u8>]) -> Vec<u8> {
    nested(1, &[fields.concat(), number(10, 1)])
}

fn event(ts: u64, fields: &[Vec<u8>]) -> Vec<u8> {
    packet(&[number(8, ts), nested(11, fields), number(13, 2)])
}

fn thread_descriptor() -> Vec<u8> {
    packet(&[nested(60, &[number(1, THREAD), nested(4, &[number(1, 7), number(2, 8), text(5, "main")])])])
}

/// Clears the sequence's state, interns the name `work` and the argument name `n`, and sets `defaults`.
fn start(defaults: &[Vec<u8>]) -> Vec<u8> {
    let interned = nested(12, &[nested(2, &[number(1, 1), text(2, "work")]), nested(3, &[number(1, 1), text(2, "n")])]);
    packet(&[number(13, 1), interned, nested(59, &[defaults.concat(), nested(11, &[number(11, THREAD)])])])
}

fn work(from: u64, to: u64) -> Vec<u8> {
    [event(from, &[number(9, 1), number(10, 1)]), event(to, &[number(9, 2)])].concat()
}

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
    let clock = |id, ts| nested(1, &[number(1, id), number(2, ts)]);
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
fn compact_switches_give_the_schedule_of_whole_ones() {
    // (time, state left in, next tid): thread 8 runs from 1 to 3 and from 7 to 8 µs.
    let switches = [(1000, 0, 8), (3000, 1, 9), (7000, 0, 8), (8000, 1, 0)];
    let whole = switches.iter().zip([0, 8, 9, 8]).map(|(&(ts, state, next), prev)| {
        let switch = [number(2, prev), number(3, 120), number(4, state), text(5, "w"), number(6, next), number(7, 120)];
        nested(2, &[number(1, ts), number(2, prev), nested(4, &switch)])
    });
    let columns = [
        text(5, "w"),
        packed(1, &[1000, 2000, 4000, 1000]),
        packed(2, &switches.map(|(_, state, _)| state)),
        packed(3, &switches.map(|(_, _, next)| next)),
        packed(4, &[120; 4]),
        packed(6, &[0; 4]),
    ];
    let marker = |ts, line| nested(2, &[number(1, ts), number(2, 8), nested(3, &[text(2, line)])]);
    let markers = [marker(1500, "B|8|draw\n"), marker(2500, "E|8\n")].concat();
    for events in [whole.collect::<Vec<_>>().concat(), nested(4, &columns)] {
        let trace = open(packet(&[nested(1, &[number(1, 2), events, markers.clone()])]));
        let run = &trace.runs()[0];
        let threads = &run.schedule.as_ref().unwrap().threads;
        let of_eight = threads.iter().find(|own| run.os_id_text(run.threads[own.thread.index()].tid) == "8").unwrap();
        assert_eq!(of_eight.stints.iter().map(|stint| stint.time.duration()).collect::<Vec<_>>(), [2000, 1000]);
        assert!(outline(&trace).contains(&"draw 1.5..2.5".to_owned()));
        assert_eq!(problems(&trace), NONE);
    }
}

#[test]
#[ignore = "needs the corpus"]
fn the_public_system_trace_has_every_switch() {
    let content = corpus_file("public/other-profiles/android-system.perfetto-trace");
    let trace = open(content);
    assert_eq!(
        trace.runs()[0].schedule.as_ref().unwrap().cpus.iter().map(|cpu| cpu.switches.len()).sum::<usize>(),
        15_267
    );
}
