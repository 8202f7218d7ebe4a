use tracedrop_model::{OsId, Provenance};

use crate::support::*;

#[test]
fn children_written_first_nest_and_a_slice_at_an_end_is_a_sibling() {
    let trace = events(
        "{'ph':'X','name':'child','ts':2,'dur':3}, {'ph':'X','name':'twin','ts':0,'dur':10},
         {'ph':'X','name':'parent','ts':0,'dur':10}, {'ph':'i','name':'after','ts':10}, {'ph':'I','name':'in','ts':2}",
    );
    assert_eq!(
        outline(&trace),
        ["Thread 0:", "parent 0..10", "  twin 0..10", "    child 2..5", "      in 2", "after 10"]
    );
}

#[test]
fn overlapping_slices_keep_their_times_on_another_row() {
    let trace = events(
        "{'ph':'X','name':'p','ts':0,'dur':20}, {'ph':'X','name':'a','ts':2,'dur':8},
         {'ph':'X','name':'b','ts':5,'dur':10}, {'ph':'X','name':'c','ts':6,'dur':1}",
    );
    assert_eq!(outline(&trace), ["Thread 0:", "p 0..20", "  a 2..10", "  b 5..15", "    c 6..7"]);
    let track = trace.runs()[0].tracks[0].slices().unwrap();
    assert_eq!(track.rows, [[0], [1], [2], [3]]);
    assert_eq!(track.self_durs().iter().copied().collect::<Vec<_>>(), [7000, 8000, 9000, 1000]);
}

#[test]
fn ends_close_by_name_or_else_the_innermost() {
    let trace = events(
        "{'ph':'E','ts':0}, {'ph':'B','name':'a','ts':1,'dur':99}, {'ph':'B','name':'b','ts':2},
         {'ph':'E','name':'a','ts':3}, {'ph':'E','name':'other','ts':4},
         {'ph':'E','ts':6}, {'ph':'B','name':'late','ts':5}, {'ph':'B','name':'open','ts':7}, {'ph':'i','name':'i','ts':9}",
    );
    assert_eq!(outline(&trace), ["Thread 0:", "a 1..3", "b 2..4", "late 5..6", "open 7..", "  i 9"]);
    assert_eq!(problems(&trace), ["1 misnamed_end", "1 unfinished_slice", "1 unmatched_end"]);
}

#[test]
fn equal_pairs_keep_their_stack_order() {
    let trace = events(
        "{'ph':'B','name':'outer','ts':1}, {'ph':'B','name':'inner','ts':1}, {'ph':'E','ts':2}, {'ph':'E','ts':2}",
    );
    assert_eq!(outline(&trace), ["Thread 0:", "outer 1..2", "  inner 1..2"]);
}

#[test]
fn arguments_merge_and_unknown_keys_join_them() {
    let trace = events(
        "{'ph':'B','name':'a','ts':1,'tts':5,'args':{'x':1,'y':18446744073709551615}}, {'ph':'E','ts':2,'tts':6,'args':{'x':NaN}},
         {'ph':'X','ts':3,'dur':1,'.file':'a.rs','args':[1,2]}, {'ph':'X','ts':5,'dur':1,'args':null}",
    );
    assert_eq!(
        arguments(&trace),
        ["{'tts':5,'y':18446744073709551615,'end_tts':6,'x':NaN}", "{'.file':'a.rs','args':[1,2]}", ""]
    );
}

#[test]
fn odd_durations_and_times() {
    let trace = events(
        "{'ph':'X','name':'negative','ts':'-1.5','dur':-3}, {'ph':'X','name':'none','ts':1,'tid':1},
         {'ph':'X','name':'minus one','ts':1,'dur':-1,'tid':2}, {'ph':'X','name':'nan','ts':1e0,'dur':nan,'tid':3},
         {'ph':'X','name':'dropped','ts':Infinity,'dur':1}, {'ph':'X','name':'dropped','ts':1e18,'dur':1}, {'ph':'v','ts':1}",
    );
    let slices: Vec<_> = outline(&trace).into_iter().filter(|line| !line.ends_with(':')).collect();
    assert_eq!(slices, ["negative -1.5..-1.5", "none 1..", "minus one 1..", "nan 1.."]);
    assert_eq!(
        problems(&trace),
        ["1 bad_duration", "1 negative_duration", "1 unsupported_phase", "2 bad_timestamp", "2 unfinished_slice"]
    );
}

#[test]
fn ids_are_labels_and_metadata_creates_nothing() {
    let trace = events(
        "{'ph':'M','name':'thread_name','pid':7,'tid':1,'ts':-99,'args':{'name':'first'}},
         {'ph':'i','name':'a','ts':1,'pid':7,'tid':1}, {'ph':'i','name':'b','ts':2,'pid':7.0,'tid':'1'},
         {'ph':'i','name':'c','ts':3,'pid':'Spans','tid':'stream 7'}, {'ph':'i','name':'d','ts':4,'pid':7,'tid':-1},
         {'ph':'M','name':'thread_name','pid':'7','tid':1,'args':{'name':'last'}},
         {'ph':'M','name':'thread_name','pid':9,'tid':9,'args':{'name':'only named'}},
         {'ph':'M','name':'process_sort_index','pid':7,'args':{'sort_index':'-5'}}",
    );
    assert_eq!(outline(&trace), ["last:", "a 1", "b 2", "stream 7:", "c 3", "Thread -1:", "d 4"]);
    let run = &trace.runs()[0];
    assert_eq!((run.processes[0].pid, run.processes[0].sort_index), (OsId::Number(7), Some(-5)));
    assert_eq!((run.processes.len(), run.threads.len(), run.range.unwrap().start), (2, 3, 1000));
}

#[test]
fn instants_go_to_their_scope() {
    let trace = events(
        "{'ph':'i','name':'g','ts':1,'s':'g'}, {'ph':'i','name':'p','ts':2,'s':'p'}, {'ph':'O','name':'o','ts':3,'id':1}",
    );
    assert_eq!(outline(&trace), ["Global events:", "g 1", "Process events:", "p 2", "Objects:", "o 3"]);
}

#[test]
fn counters_are_told_apart_by_id_and_key() {
    let trace = events(
        "{'ph':'C','name':'m','ts':2,'args':{'a':NaN}}, {'ph':'C','name':'m','ts':1,'tid':5,'args':{'a':'1.5','b':2,'c':'text'}},
         {'ph':'C','name':'m','id':'0x1','ts':1,'args':{'a':3}}, {'ph':'C','name':'m','id':1,'ts':2,'args':{'a':4}}",
    );
    assert_eq!(outline(&trace), ["m a:", "1 = 1.5", "2 = NaN", "m b:", "1 = 2", "m[0x1] a:", "1 = 3", "2 = 4"]);
    assert_eq!(problems(&trace), ["1 bad_counter_value"]);
}

#[test]
fn async_slices_nest_within_their_id_only() {
    let trace = events(
        "{'ph':'b','name':'get','cat':'c','id':1,'ts':0}, {'ph':'b','name':'get','cat':'c','id':2,'ts':1,'tid':2},
         {'ph':'b','name':'dns','cat':'c','id':'0x1','ts':2}, {'ph':'n','name':'hit','cat':'c','id':2,'ts':3},
         {'ph':'e','name':'get','cat':'c','id':2,'ts':4}, {'ph':'e','name':'nothing','cat':'c','id':1,'ts':4},
         {'ph':'e','cat':'c','id':1,'ts':5}, {'ph':'e','name':'get','cat':'c','id':1,'ts':9,'tid':3},
         {'ph':'e','name':'get','cat':'c','id2':{'local':1},'ts':9}",
    );
    assert_eq!(outline(&trace), ["get:", "get 0..9", "get 1..4", "  dns 2..5", "  hit 3"]);
    assert_eq!(trace.runs()[0].tracks[0].slices().unwrap().rows, [[0], [2], [1], [3]]);
    assert_eq!(problems(&trace), ["2 unmatched_end"]);
}

#[test]
fn clangs_includes_pair_in_file_order_and_its_totals_are_sums() {
    let source = |start, end| {
        format!("{{'ph':'b','name':'Source','id':0,'ts':{start}}}, {{'ph':'e','name':'Source','id':0,'ts':{end}}},")
    };
    let total = "{'ph':'X','name':'Total Source','tid':1,'ts':0,'dur':9,'args':{'count':3,'avg ms':0}}";
    let trace = events(&[source(1, 3), source(3, 5), source(1, 9), total.into()].concat());
    assert_eq!(outline(&trace)[2..], ["Source:", "Source 1..9", "  Source 1..3", "  Source 3..5"]);
    assert_eq!(trace.runs()[0].tracks[0].provenance, Provenance::Sums);
}

#[test]
fn old_async_steps_become_stages() {
    let trace = events(
        "{'ph':'S','name':'a','id':1,'ts':0}, {'ph':'T','name':'a','id':1,'ts':1,'args':{'step':'into'}}, {'ph':'F','name':'a','id':1,'ts':3},
         {'ph':'S','name':'b','id':1,'ts':0}, {'ph':'p','name':'b','id':1,'ts':2,'args':{'step':'past'}}, {'ph':'F','name':'b','id':1,'ts':4},
         {'ph':'T','name':'Running','ts':5,'dur':1}",
    );
    assert_eq!(
        outline(&trace),
        ["Thread state:", "Running 5..6", "a:", "a 0..3", "  into 1..3", "b:", "b 0..4", "  past 0..2"]
    );
}

const SLICES: &str = "{'ph':'X','name':'a','ts':0,'dur':10}, {'ph':'X','name':'a1','ts':2,'dur':2},
    {'ph':'X','name':'b','tid':1,'ts':4,'dur':4}, {'ph':'X','name':'c','tid':1,'ts':9,'dur':4},";

#[test]
fn flow_points_bind_to_the_innermost_or_the_next_slice() {
    for (points, expected) in [
        ("{'ph':'s','id':1,'ts':4}, {'ph':'f','id':1,'ts':5,'tid':1}", &["a1 > c"][..]),
        ("{'ph':'s','id':1,'ts':5}, {'ph':'f','id':1,'ts':6,'tid':1,'bp':'e'}", &["a > b"]),
        ("{'ph':'s','id':1,'ts':5,'cat':'input'}, {'ph':'f','id':1,'ts':6,'tid':1,'cat':'input'}", &["a > b"]),
        ("{'ph':'f','id':0,'ts':4,'tid':1}, {'ph':'s','id':0,'ts':4}", &["a1 > b"]),
        (
            "{'ph':'s','id':1,'ts':0}, {'ph':'f','id':1,'ts':4,'tid':1}, {'ph':'f','id':1,'ts':9,'tid':1}",
            &["a > b", "a > c"],
        ),
        (
            "{'ph':'s','id':1,'ts':0}, {'ph':'t','id':1,'ts':4,'tid':1}, {'ph':'f','id':1,'ts':9,'tid':1}",
            &["a > b", "b > c"],
        ),
        ("{'ph':'f','id':1,'ts':5,'tid':1,'bp':'e'}, {'ph':'s','id':1,'ts':7}", &["a > b"]),
        ("{'ph':'f','id':1,'ts':4,'tid':1}, {'ph':'s','id':1,'ts':7}, {'ph':'f','id':1,'ts':9,'tid':1}", &["a > c"]),
        ("{'ph':'s','id':1,'ts':0}, {'ph':'s','id':1,'ts':2}, {'ph':'t','id':1,'ts':5,'tid':1}", &["a1 > b"]),
        (
            "{'ph':'s','id':'0xffffffffffffffff','ts':0}, {'ph':'f','id':18446744073709551615,'ts':4,'tid':1}",
            &["a > b"],
        ),
        ("{'ph':'s','id':1,'ts':0,'cat':'x'}, {'ph':'f','id':1,'ts':4,'tid':1,'cat':'y'}", &[]),
        ("{'ph':'s','id':'1e2','ts':0}, {'ph':'f','id':100,'ts':4,'tid':1}", &[]),
    ] {
        assert_eq!(arrows(&events(&format!("{SLICES}{points}"))), expected, "{points}");
    }
    let lone = "{'ph':'s','id':1,'ts':0}, {'ph':'f','id':2,'ts':0}, {'ph':'s','id':3,'ts':50}";
    assert_eq!(problems(&events(&format!("{SLICES}{lone}"))), NONE);
    let unbound = "{'ph':'s','id':1,'ts':0}, {'ph':'f','id':1,'ts':50}";
    assert_eq!(problems(&events(&format!("{SLICES}{unbound}"))), ["1 unbound_flow_point"]);
}

/// A slice named after its process and time, with a flow point on it.
fn flow_at(phase: char, pid: u32, ts: u32) -> String {
    let place = format!("'pid':{pid},'ts':{ts}");
    format!("{{'ph':'X','name':'{pid}@{ts}','dur':1,{place}}}, {{'ph':'{phase}','id':1,'bp':'e',{place}}},")
}

#[test]
fn one_id_in_several_processes() {
    let arrows_of = |points: &[(char, u32, u32)]| {
        arrows(&events(&points.iter().map(|&(phase, pid, ts)| flow_at(phase, pid, ts)).collect::<String>()))
    };
    // Two ranks' files, one after the other, each with a GPU of its own.
    let ranks = [('f', 0, 30), ('f', 0, 50), ('s', 7, 10), ('f', 1, 40), ('s', 8, 20)];
    let padding = "{'ph':'M','name':'padding'},".repeat(20);
    let text: String =
        ranks.iter().map(|&(phase, pid, ts)| flow_at(phase, pid, ts) + if pid == 7 { &padding } else { "" }).collect();
    assert_eq!(arrows(&events(&text)), ["7@10 > 0@30", "7@10 > 0@50", "8@20 > 1@40"]);
    // A request and its reply, and two clients of one server.
    assert_eq!(arrows_of(&[('s', 1, 10), ('f', 2, 20), ('s', 2, 30), ('f', 1, 40)]), ["1@10 > 2@20", "2@30 > 1@40"]);
    assert_eq!(arrows_of(&[('s', 1, 10), ('s', 3, 30), ('f', 2, 20), ('f', 2, 40)]), ["1@10 > 2@20", "3@30 > 2@40"]);
    // One process uses the id again before its first flow has ended.
    assert_eq!(arrows_of(&[('s', 1, 10), ('s', 1, 20), ('f', 1, 30), ('f', 1, 40)]), ["1@10 > 1@30", "1@20 > 1@40"]);
    // A device's clock may be slightly ahead, but not by a second.
    assert_eq!(arrows_of(&[('f', 0, 5), ('s', 7, 10), ('f', 0, 20)]), ["7@10 > 0@5", "7@10 > 0@20"]);
    assert_eq!(arrows_of(&[('f', 0, 5), ('s', 7, 1_000_000)]), NONE);
}

#[test]
fn events_at_time_zero_do_not_stretch_a_run() {
    let real = "{'ph':'X','name':'real','ts':5e9,'dur':10}";
    let trace = events(&format!(
        "{real}, {{'ph':'X','name':'timeless','ts':0,'dur':2}}, {{'ph':'X','name':'dated','ts':0,'dur':1.7e15,'tid':1}},
         {{'ph':'C','name':'c','ts':0,'args':{{'v':1}}}}"
    ));
    let moved = ["timeless 4999999998..5000000000", "real 5000000000..5000000010", "dated 4999999998..4999999998"];
    assert_eq!(outline(&trace), ["Thread 0:", moved[0], moved[1], "Thread 1:", moved[2], "c v:", "4999999998 = 1"]);
    assert_eq!(problems(&trace), ["1 date_as_duration", "3 zero_time"]);
    for from_zero in ["{'ph':'X','ts':0,'dur':5e9}", "{'ph':'B','ts':0}, {'ph':'E','ts':5e9}"] {
        let trace = events(&format!("{real}, {from_zero}"));
        assert_eq!((trace.runs()[0].range.unwrap().start, problems(&trace).len()), (0, 0), "{from_zero}");
    }
}

#[test]
fn one_producer_feeds_many_consumers() {
    let trace = events(
        "{'ph':'X','name':'late','ts':8,'dur':1,'bind_id':'0xa','flow_in':true},
         {'ph':'B','name':'out','ts':0,'bind_id':10,'flow_out':true}, {'ph':'E','ts':1,'args':{'x':1}},
         {'ph':'i','name':'first','ts':2,'bind_id':'10','flow_in':true},
         {'ph':'X','name':'relay','ts':4,'dur':1,'bind_id':10,'flow_in':true,'flow_out':true}",
    );
    assert_eq!(arrows(&trace), ["out > first", "out > relay", "relay > late"]);
}

#[test]
fn a_base_time_after_the_events_moves_them_all() {
    let trace = open(
        r#"{"traceEvents":[{"ph":"X","ts":1.001,"dur":2,"sf":2},{"ph":"C","ts":0,"args":{"v":1}}],
            "stackFrames":{"1":{"name":"main"},"2":{"name":"work","parent":1}},"baseTimeNanoseconds":1700000000000000001}"#,
    );
    let run = &trace.runs()[0];
    assert_eq!(run.tracks[0].slices().unwrap().slices[0].start, 1_700_000_000_000_001_002);
    assert_eq!(run.tracks[1].points().unwrap()[0].ts, 1_700_000_000_000_000_001);
}

#[test]
fn a_stack_can_be_as_deep_as_the_file_is_long() {
    let trace = events(&(0..50_000).map(|ts| format!("{{'ph':'B','name':'f','ts':{ts}}},")).collect::<String>());
    assert_eq!(trace.runs()[0].tracks[0].slices().unwrap().slices.last().unwrap().depth(), 49_999);
}
