use tracedrop_trace::Trace;

use super::*;
use crate::support::*;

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

/// An `FtraceEvent` of the thread `tid`, whose message is in the field `kind`.
pub fn tracepoint(ts: u64, tid: u64, kind: u64, fields: &[Vec<u8>]) -> Vec<u8> {
    nested(2, &[number(1, ts), number(2, tid), nested(kind, fields)])
}

fn switch(ts: u64, prev: u64, next: u64) -> Vec<u8> {
    tracepoint(ts, prev, 4, &[number(2, prev), number(4, 1), number(6, next)])
}

pub fn marker(ts: u64, tid: u64, line: &str) -> Vec<u8> {
    tracepoint(ts, tid, 3, &[text(2, line)])
}

pub fn bundle(cpu: u64, fields: &[Vec<u8>]) -> Vec<u8> {
    packet(&[nested(1, &[number(1, cpu), fields.concat()])])
}

/// The nanoseconds for which the thread `tid` is known to have run.
fn time_on_cpu(trace: &Trace, tid: &str) -> i64 {
    let run = &trace.runs()[0];
    let threads = run.schedule.as_ref().unwrap().threads.iter();
    let stints = threads
        .filter(|own| run.os_id_text(run.threads[own.thread.index()].tid) == tid)
        .flat_map(|own| own.stints.iter());
    stints.map(|stint| stint.time.duration()).sum()
}

#[test]
fn the_time_of_a_missing_bundle_is_nobodys() {
    let first = bundle(0, &[switch(1000, 0, 8), switch(2000, 8, 0), switch(3000, 0, 8), number(10, 0)]);
    let second = |notice| bundle(0, &[switch(9000, 8, 0), notice]);
    let whole = open([first.clone(), second(number(10, 3000))].concat());
    assert_eq!((time_on_cpu(&whole, "8"), problems(&whole).len()), (7000, 0));
    let dropped = [packet(&[number(42, 1)]), second(Vec::new())].concat();
    for rest in [second(number(10, 5000)), second(number(3, 1)), dropped] {
        let trace = open([first.clone(), rest].concat());
        assert_eq!(time_on_cpu(&trace, "8"), 1000);
        assert_eq!(problems(&trace), ["1 lost_events"]);
    }
}

#[test]
fn a_full_buffer_leaves_the_ends_of_each_cpus_record_unknown() {
    let busy = bundle(0, &[switch(1000, 0, 5), switch(20_000, 5, 0)]);
    let brief = bundle(1, &[switch(9000, 8, 0), switch(10_000, 0, 9)]);
    let times_with = |statistic| {
        let trace =
            open([busy.clone(), brief.clone(), packet(&[nested(35, &[nested(1, &[number(statistic, 4)])])])].concat());
        (time_on_cpu(&trace, "8"), time_on_cpu(&trace, "9"))
    };
    let [written, overwritten, discarded] = [2, 3, 18].map(times_with);
    assert_eq!([written, overwritten, discarded], [(8000, 10_000), (0, 10_000), (8000, 0)]);
}

#[test]
fn the_first_cpus_bundle_ties_ftraces_own_clock_for_all() {
    let tied = bundle(0, &[number(5, 3), number(6, 1000), number(7, 51_000)]);
    let trace = open([bundle(1, &[number(5, 3), marker(2000, 8, "B|8|draw"), marker(3000, 8, "E")]), tied].concat());
    assert!(outline(&trace).contains(&"draw 52..53".to_owned()));
}

#[test]
fn markers_pair_apart_from_the_threads_track_events() {
    let markers = bundle(0, &[marker(2000, 8, "B|7|marker"), marker(4000, 8, "E")]);
    let trace = open([thread_descriptor(), start(&[]), work(1000, 3000), markers].concat());
    assert_eq!(outline(&trace), ["main:", "work 1..3", "marker 2..4"]);
}

#[test]
fn a_drivers_marker_and_a_tracepoint_that_the_tracer_did_not_know() {
    let mali = |ts, phase: u8| tracepoint(ts, 8, 350, &[text(1, "job"), number(2, 8), number(3, phase.into())]);
    let generic = tracepoint(3000, 8, 327, &[text(1, "my_event"), nested(2, &[text(1, "size"), number(5, 42)])]);
    let trace = open(bundle(0, &[mali(1000, b'B'), mali(2000, b'E'), generic]));
    let slices: Vec<_> = outline(&trace).into_iter().filter(|line| !line.ends_with(':')).collect();
    assert_eq!(slices, ["job 1..2", "my_event 3"]);
    assert_eq!(arguments(&trace), ["", "{'size':42}"]);
}

#[test]
fn the_kernels_figures_of_a_gpu_are_counters_and_the_display_drivers_markers_are_slices() {
    let events = [
        tracepoint(1000, 8, 332, &[number(1, 1), number(2, 585_000)]),
        tracepoint(2000, 8, 340, &[number(2, 0), number(3, 4096)]),
        tracepoint(3000, 8, 80, &[number(1, 8), text(2, "commit"), number(3, 1)]),
        tracepoint(4000, 8, 80, &[number(1, 8), text(2, "commit"), number(3, 0)]),
    ];
    let trace = open(bundle(0, &events));
    let shown = outline(&trace).join(" ");
    for expected in ["GPU 1 / GPU frequency (kHz): 1 = 585000", "GPU memory (bytes): 2 = 4096", "commit 3..4"] {
        assert!(shown.contains(expected), "{shown}");
    }
    assert_eq!(problems(&trace), NONE);
}

#[test]
fn a_process_in_a_container_has_the_kernels_ids() {
    let process = nested(1, &[number(1, 700), text(3, "server"), number(6, 7)]);
    let tree = packet(&[nested(2, &[process, nested(2, &[number(1, 701), number(3, 700), number(4, 8)])])]);
    let descriptor = nested(60, &[number(1, THREAD), nested(4, &[number(1, 7), number(2, 8)])]);
    let trace = open([packet(&[descriptor, number(79, 700)]), start(&[]), work(1000, 2000), tree].concat());
    assert_eq!(outline(&trace), ["Thread 701:", "work 1..2"]);
}

#[test]
fn each_machine_is_a_run_on_the_hosts_clock() {
    let of_guest = |fields: &[Vec<u8>]| packet(&[fields.concat(), number(98, 77)]);
    let slice = |name| nested(1, &[marker(1_003_000, 8, &format!("B|8|{name}")), marker(1_004_000, 8, "E")]);
    // The guest's clock is 1 ms ahead, and a message takes 100 ns either way.
    let exchange = |own, host| nested(1, &[nested(2, &[clock(6, own)]), nested(3, &[clock(6, host)])]);
    let sync = of_guest(&[nested(107, &[exchange(1_000_100, 200), exchange(1_000_300, 400)])]);
    let name = of_guest(&[nested(45, &[text(17, "vm")])]);
    let trace = open([packet(&[slice("host")]), of_guest(&[slice("guest")]), sync, name].concat());
    assert_eq!(outline(&trace), ["Thread 8:", "host 1003..1004", "Thread 8:", "guest 3..4"]);
    assert_eq!(trace.runs().iter().map(|run| run.host.as_deref()).collect::<Vec<_>>(), [None, Some("vm")]);
}

#[test]
fn what_is_not_read_is_listed_by_name_and_count() {
    let binder = tracepoint(1000, 8, 50, &[]);
    let kernel = bundle(0, &[binder.clone(), tracepoint(2000, 8, 313, &[]), binder, tracepoint(3000, 8, 9000, &[])]);
    let packets = [text(38, ""), text(39, ""), text(39, "")].map(|data| packet(&[data])).concat();
    let polled = packet(&[number(8, 1000), nested(7, &[text(13, "")])]);
    let typed = event(1000, &[number(9, 3), text(29, "")]);
    let trace = open([kernel, packets, polled, typed].concat());
    let problems = trace.sources[0].problems.list().iter();
    assert_eq!(
        problems.map(|problem| (problem.count, problem.message.split_once(": ").unwrap().1)).collect::<Vec<_>>(),
        [
            (3, "android_log (2), battery (1)."),
            (4, "binder_transaction (2), rss_stat (1), field 9000 (1)."),
            (1, "disk_stat (1)."),
            (1, "chrome_latency_info (1)."),
        ]
    );
}

#[test]
fn a_tracepoint_that_its_bundle_describes_has_its_name_and_fields() {
    let field = |name, id, kind| nested(2, &[text(1, name), number(3, id), number(5, kind)]);
    let message = [text(1, "my_event"), field("signed", 1, 3), field("unsigned", 2, 4), field("who", 3, 9)];
    let described = tracepoint(3000, 8, 65536, &[number(1, u64::MAX), number(2, u64::MAX), text(3, "me")]);
    let trace = open(bundle(0, &[described, nested(11, &[number(1, 65536), nested(2, &message)])]));
    assert_eq!(outline(&trace), ["CPU 0 events:", "my_event 3"]);
    assert_eq!(arguments(&trace), ["{'signed':-1,'unsigned':18446744073709551615,'who':'me'}"]);
    assert_eq!(problems(&trace), NONE);
}

#[test]
fn a_system_call_has_the_name_that_its_number_has_on_the_machine() {
    let call = bundle(0, &[tracepoint(1000, 8, 329, &[number(1, 64)]), tracepoint(2000, 8, 330, &[number(1, 64)])]);
    for (machine, name) in [("aarch64", "write"), ("x86_64", "semget"), ("mips", "sys_64")] {
        let trace = open([call.clone(), packet(&[nested(45, &[nested(1, &[text(4, machine)])])])].concat());
        assert_eq!(outline(&trace)[1..], [format!("{name} 1..2")]);
    }
}
