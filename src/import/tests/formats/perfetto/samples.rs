use tracedrop_model::CpuTime;

use super::*;
use crate::support::*;

/// Interns the stack 1, which is `main` and the address 0x1040 in /bin/app.
fn stacks(defaults: &[Vec<u8>]) -> Vec<u8> {
    let string = |kind, id, value| nested(kind, &[number(1, id), text(2, value)]);
    let interned = [
        string(5, 1, "_ZN3app4mainEv"),
        string(17, 1, "bin"),
        string(17, 2, "app"),
        nested(19, &[number(1, 1), number(6, 0x1000), number(7, 1), number(7, 2)]),
        nested(6, &[number(1, 1), number(2, 1), number(3, 1), number(4, 0x1010)]),
        nested(6, &[number(1, 2), number(3, 1), number(4, 0x1040)]),
        nested(7, &[number(1, 1), packed(2, &[1, 2])]),
    ];
    packet(&[number(13, 1), nested(12, &interned), nested(59, defaults)])
}

fn perf_sample(ts: u64, fields: &[Vec<u8>]) -> Vec<u8> {
    packet(&[number(8, ts), nested(66, &[number(1, 0), number(2, 7), number(3, 8), fields.concat()])])
}

#[test]
fn a_perf_sample_weighs_its_period_and_only_those_of_the_profiled_process_count() {
    let timebase = |fields: &[Vec<u8>]| stacks(&[nested(12, &[nested(1, fields)])]);
    let [whole, unread, out_of_scope, lost] = [number(4, 1), number(18, 1), number(18, 4), number(17, 3)];
    let all = [(1000, whole), (2000, unread), (3000, out_of_scope), (4000, lost)]
        .map(|(ts, field)| perf_sample(ts, &[field]))
        .concat();

    let clock = open([timebase(&[number(2, 100), number(4, 1)]), all.clone()].concat());
    assert_eq!(samples(&clock), ["app::main;[unknown] 10000000 at 1", " 10000000 at 2"]);
    assert_eq!(problems(&clock), ["1 sample_without_stack", "3 lost_samples"]);
    assert_eq!(clock.runs()[0].sampled[0].cpu_time, CpuTime::Weight);

    let faults = open([timebase(&[number(1, 50), number(4, 2)]), all].concat());
    let event = &faults.runs()[0].sampled[0];
    assert_eq!((&*event.name, event.cpu_time, event.samples[0].weight), ("page-faults", CpuTime::Unknown, 50.0));
}

#[test]
fn symbols_that_were_appended_to_the_trace_name_its_addresses() {
    let lines = [nested(2, &[text(1, "inner")]), nested(2, &[text(1, "outer")])];
    let symbols = packet(&[nested(61, &[text(1, "/bin/app"), nested(3, &[number(1, 0x1040), lines.concat()])])]);
    let trace = open([stacks(&[]), perf_sample(1000, &[number(4, 1)]), symbols].concat());
    assert_eq!(samples(&trace), ["app::main;outer;inner 1 at 1"]);
}

#[test]
fn chromes_samples_step_on_from_their_threads_descriptor_and_are_no_cpu_time() {
    let thread = packet(&[nested(44, &[number(1, 7), number(2, 8), number(6, 100)])]);
    let profile = |steps: &[u64]| packet(&[nested(54, &[packed(1, &[1, 1]), packed(2, steps)])]);
    let trace = open([stacks(&[]), thread, profile(&[5, 10]), profile(&[1])].concat());
    assert_eq!(samples(&trace), [105, 115, 116].map(|ts| format!("app::main;[unknown] 1 at {ts}")));
    assert_eq!(trace.runs()[0].sampled[0].cpu_time, CpuTime::Unknown);
}

#[test]
fn a_stack_sample_has_its_own_unit_and_shows_a_cut() {
    let kilobytes = nested(2, &[text(2, "allocated"), number(3, 4), number(5, 1024)]);
    let inline = nested(5, &[nested(1, &[text(1, "parse")])]);
    let sample = |ts, fields: &[Vec<u8>]| packet(&[number(8, ts), nested(135, fields)]);
    let all = [sample(1000, &[inline, number(11, 2)]), sample(2000, &[number(6, 1), text(7, "no memory")])];
    let trace = open([stacks(&[nested(100, &[kilobytes])]), all.concat()].concat());
    assert_eq!(samples(&trace), ["parse 2048 at 1", "[stack cut: unwinding failed];app::main;[unknown] 1024 at 2"]);
}
