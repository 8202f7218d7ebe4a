//! `perf script` and folded stacks.

use std::io::Read;

use futures_lite::future::block_on;
use serde_json::{Value, json};
use tracedrop_protocol::call_tree::{Tree, TreeShape, TreeSource};
use tracedrop_protocol::share::WriteExport;

use crate::support::*;

#[test]
fn quirks_give_their_known_totals() {
    let folder = fixtures().join("quirks");
    let cases: Vec<Value> = serde_json::from_slice(&read(&folder.join("expected.json"))).unwrap();
    let cases: Vec<_> = cases.iter().filter(|case| case["expect"]["samples"].is_number()).collect();
    assert_eq!(cases.len(), 4);
    for case in cases {
        let (file, expected) = (case["file"].as_str().unwrap(), &case["expect"]);
        let session = Session::of(read(&folder.join(file)));
        let total = if file.ends_with(".folded") { "sum(weight)" } else { "count(*)" };
        assert_eq!(session.rows(&format!("SELECT {total} FROM sample")), [expected["samples"].to_string()], "{file}");
        let names = session.rows("SELECT name FROM function_stats ORDER BY self_weight DESC");
        assert_eq!(names[0], expected["top_self"], "{file}");
        assert!(
            expected["names"].as_array().unwrap().iter().all(|name| names.iter().any(|found| found == name)),
            "{file}"
        );
    }
}

const SCRIPT: &str = "\
app 7/8 [001] 1.000001: 5 cycles:u: 
\t1417 dot+0x29 (inlined)
\t1417 _Z3hitv+0x29 (/opt/my (old) app (deleted))
\t155e std::function<int (int)>::operator()(int) const+0x2d (/lib/libx.so+0x155e)

app 7/8 [001] 1.000002: 6 cycles:u: 
\t7f00 La;::run->Lb;::step (/tmp/perf-7.map)
\t   0 [unknown] ([unknown])
";

#[test]
fn frames_keep_their_parentheses_and_inlined_functions() {
    let expected = [
        "[unknown];La;::run@perf-7.map;Lb;::step*@perf-7.map|1|6",
        "std::function<int (int)>::operator()(int) const@libx.so;hit@my (old) app;dot*@my (old) app|1|5",
    ];
    let spaced = SCRIPT.replace('\t', "        ");
    for text in [
        SCRIPT,
        SCRIPT.trim_end(),
        &SCRIPT.replace('\n', "\r\n"),
        &SCRIPT.replace('\n', "\r"),
        &format!("\u{feff}{SCRIPT}"),
        &spaced,
        &SCRIPT.replace("\t   ", "").replace('\t', ""),
    ] {
        let session = Session::of(text);
        assert_eq!(session.stacks("name || iif(inlined, '*', '') || coalesce('@' || module, '')", "true"), expected);
        assert_eq!(session.problems(), [""; 0]);
    }
}

#[test]
fn instruction_bytes_and_source_text_are_no_part_of_a_frame() {
    let session = Session::of(
        "  a 1 1.000000: cycles: 10 f+0x1 (/a) ilen: 1 insn: c3\n|3  return;\nPERF_RECORD_FINISHED_ROUND\n",
    );
    assert_eq!((session.folded(), session.problems()), (vec!["f|1|1".into()], vec![]));
}

#[test]
fn other_fields_are_not_taken_for_the_sampled_address() {
    let session = Session::of(
        "a 1 1.000000: 1 mem-loads:     7ffd00001000 table (/a)     10268100142 |OP LOAD|LVL L1 hit|        7           401010 f+0x1 (/a)         1a2b3000
a 1 2027-01-02 19:48:22.992551 2.000000: 1 mem-loads:     7ffd00001000 [unknown] ([stack])
\t          401020 g (/a)
 ABI:2    AX:0x1

a 1 3.000000: syscalls:sys_enter_mmap: addr: 0x0, len: 0x2000           401030 h (/a)
a 1 4.000000: probe:open: filename=b (/c)
a 1 5.000000: 1 mem-loads:            401040 i (/a) 0x401000/0x401020/P/-/-/3\n",
    );
    assert_eq!(
        (session.folded(), session.problems()),
        (["NULL|1|1", "f|1|1", "g|1|1", "h|1|1", "i|1|1"].map(String::from).into(), vec![])
    );
}

#[test]
fn text_joins_the_kinds_of_core_and_has_off_cpu_time() {
    let session = Session::of(
        "a 1 1.000000: 5 cpu_atom/cycles/P: 10 f (/a)
         a 1 1.001000: 6 cpu_core/cycles/P: 10 f (/a)
         a 1 1.002000: 7 l1d_pend_miss.pending_cycles: 10 f (/a)
         a 1 1.003000: 7 l1d_pend_miss.pending_cycles: 10 f (/a)
         a 1 18446744069.414584: 900 offcpu-time: 20 read (/a)\n",
    );
    assert_eq!(
        session.rows("SELECT event, sum(weight), count(ts) FROM sample GROUP BY 1"),
        ["cycles:P|11|2", "l1d_pend_miss.pending_cycles|14|2", "offcpu-time|900|0"]
    );
    let trace = session.0.trace();
    let has_cpu_time = trace.runs()[0].sampled.iter().map(|event| event.cpu_time != tracedrop_model::CpuTime::Unknown);
    assert!(has_cpu_time.eq([true, false, false]));
}

#[test]
fn a_warning_and_a_cut_line_cost_nothing_else() {
    let session =
        Session::of(format!("Warning:\nProcessed 9 events and lost 1 chunks!\n{}", &SCRIPT[..SCRIPT.len() - 9]));
    assert_eq!(session.rows("SELECT count(stack_id), sum(weight) FROM sample"), ["2|11"]);
    assert_eq!(session.problems(), ["cut_off|1", "malformed_line|2"]);
}

#[test]
fn a_tid_that_is_forked_again_is_another_thread() {
    let session = Session::of(
        "a 1/2 1.000000: 1 cpu-clock: 10 f (/a)
         a 1/1 2.000000: PERF_RECORD_FORK(1:2):(1:1)
         b 1/2 3.000000: 1 cpu-clock: 10 f (/a)
         b 1/2 3.500000: PERF_RECORD_LOST lost 20\n",
    );
    assert_eq!(
        session.rows("SELECT tid, name, ts FROM sample JOIN thread USING (utid)"),
        ["2|a|1000000000", "2|b|3000000000"]
    );
    assert_eq!(session.problems(), ["lost_events|20"]);
}

#[test]
fn folded_stacks_have_no_times_and_may_have_two_weights() {
    assert_eq!(Session::of("a;b c 1.5\nnoise\na 2").rows("SELECT ts, weight FROM sample"), ["NULL|1.5", "NULL|2"]);
    let both = Session::of("a;b 1 2\na 3 0\n");
    assert_eq!(both.rows("SELECT event, sum(weight) FROM sample GROUP BY 1"), ["after|2", "before|4"]);
    assert_eq!(Session::of("a;worker 1 2\na;b 3\n").folded(), ["a;b|1|3", "a;worker 1|1|2"]);
}

#[test]
fn exported_stacks_are_read_back_whatever_their_names() {
    let slice = |(ts, name): (u32, &str)| json!({"ph": "X", "name": name, "pid": 1, "tid": 1, "ts": ts, "dur": 1});
    let export = |names: &[&str]| {
        let events = names.iter().zip(0..).flat_map(|(name, ts)| [(ts * 2, *name), (ts * 2, "leaf")]).map(slice);
        let tree = Tree { source: TreeSource::Slices(Default::default()), shape: TreeShape::default() };
        let events = Value::from_iter(events.chain([json!({"ph": "i", "name": "mark", "ts": 0})]));
        block_on(Session::of(events.to_string()).0.export(WriteExport::Folded(tree.into(), Vec::new()), |_| {}))
    };
    let mut text = Vec::new();
    export(&["# 1", " ", "a\0b\nc;d"]).unwrap().reader().read_to_end(&mut text).unwrap();
    let session = Session::of(text);
    assert_eq!(session.folded(), ["[# 1];leaf|1|1000", "[no name];leaf|1|1000", "a b c,d;leaf|1|1000"]);
    assert!(export(&[]).is_err());
}

#[test]
fn a_line_of_any_length_costs_only_itself() {
    let session = Session::of(format!("{}{} 1\na;b 2", "a;b 1\n".repeat(20_000), "x".repeat(17 << 20)));
    assert_eq!((session.folded(), session.problems()), (vec!["a;b|20001|20002".into()], vec!["long_line|1".into()]));
}

#[test]
fn other_text_is_no_profile() {
    for text in [
        "Made in 2024\nThis is version 3\n",
        "1 2\n3 4\n",
        "int a = 1; // line 1\nreturn a; // line 2\n",
        "sh-137 [003] 13.379720 nothing\n",
    ] {
        assert_eq!(Session::of(text).rows("SELECT count(*) FROM sample"), ["0"], "{text}");
    }
}
