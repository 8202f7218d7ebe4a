use tracedrop_base::Role;

use crate::support::*;

const A: &str = r#"{"ph":"X","name":"a","ts":1,"dur":1}"#;
const B: &str = r#"{"ph":"X","name":"b","ts":3,"dur":1}"#;
const BOTH: [&str; 3] = ["Thread 0:", "a 1..2", "b 3..4"];

#[test]
fn loose_containers_are_no_problem() {
    for text in [
        format!("[,{A},,{{}},{B},]"),
        format!("[{A},\r\n{B}"),
        format!("\u{feff} {{\"other\":[1,{{\"traceEvents\":0}}],\"traceEvents\":[{A},{B},"),
        format!("{A}\n{B}\n"),
        format!("{{\"tool\":1,\"trace\":{{\"traceEvents\":[{A},{B}]}},\"after\":2}}"),
        format!("[{A}]\n{{\"traceEvents\":[{B}]}}"),
        format!("{{\"before\":\"{}\",\"traceEvents\":[{A},{B}]}}", "x".repeat(600_000)),
    ] {
        let trace = open(&text);
        assert_eq!(outline(&trace), BOTH, "{text:.200}");
        assert_eq!(problems(&trace), NONE, "{text:.200}");
    }
}

#[test]
fn chatter_around_the_json_is_skipped_and_reported() {
    let trace = open(format!("[INFO] writing {{trace}}\n\n[{A},{B}]\nDone.\n"));
    assert_eq!(outline(&trace), BOTH);
    assert_eq!(problems(&trace), ["2 stray_text"]);
}

#[test]
fn a_bad_event_costs_only_itself() {
    for bad in [
        r#"{"ph":"X","name":"x","ts":2 3,"args":{"list":[{"name":1},{"name":2}],"metadata2":1}}"#,
        r#"{"ph":"X","name":"cut sho"#,
        r#"{"ph":"X","name":"x","ts":2,"dur":1,"args":{"path":"C:\dir\"}}"#,
        r#"{"ph":"X","name":"x","ts":2,"dur":1,"args":{"a":[1,2}"#,
        r#"{"ph":"X","name":"x","ts":2,"#,
        "null",
    ] {
        let trace = open(format!("[{A},{bad},{B}]"));
        assert_eq!(outline(&trace), BOTH, "{bad}");
        assert_eq!(problems(&trace), ["1 malformed_event"], "{bad}");
        assert_eq!(trace.sources[0].problems.list()[0].first_offset, Some(A.len() as u64 + 2), "{bad}");
    }
}

#[test]
fn unescaped_quotes_stay_in_their_text() {
    for name in [r#"say "hi" twice"#, r#"5" disk"#, r#"f({"a": "b", "c": ["d"]}, "e")"#, r#""quoted""#] {
        let last = format!(r#"{{"ph":"X","ts":2,"dur":1,"name":"{name}"}}"#);
        let first = format!(r#"{{"name":"{name}","ph":"X","ts":2,"dur":1}}"#);
        for event in [first, last] {
            let trace = open_in_chunks(format!("[{A},{event},{B}]").as_bytes(), &[1, 7]);
            assert_eq!(outline(&trace), ["Thread 0:", "a 1..2", &format!("{name} 2..3"), "b 3..4"], "{event}");
            assert_eq!(problems(&trace), ["1 unescaped_quote"], "{event}");
        }
    }
    let trace = open(r#"[{"ph":"X","name":"x","ts":2,"dur":1,"args":{"call":"f("a", "b")","list":["g("c")"]}}]"#);
    assert_eq!(arguments(&trace), [r"{'call':'f(\'a\', \'b\')','list':['g(\'c\')']}"]);
}

#[test]
fn keys_after_a_bad_last_event_still_count() {
    let bad = r#"{"ph":"X","name":a b,"ts":2}"#;
    let trace = open(format!(r#"{{"traceEvents":[{A},{bad},{bad}],"baseTimeNanoseconds":5000}}"#));
    assert_eq!(outline(&trace), ["Thread 0:", "a 6..7"]);
    assert_eq!(problems(&trace), ["2 malformed_event"]);
}

#[test]
fn a_cut_at_any_byte_keeps_what_came_before() {
    let start = format!(r#"{{"traceEvents":[{A},"#);
    let text = format!("{start}{B}]}}");
    for cut in start.len() + 1..start.len() + B.len() {
        let trace = open(&text[..cut]);
        assert_eq!(outline(&trace), BOTH[..2]);
        assert_eq!(problems(&trace), ["1 cut_off"]);
    }
}

#[test]
fn a_file_without_events_says_why() {
    let role = |text: &str| open(text).sources[0].role.clone();
    assert_eq!(role(""), Role::Skipped("it is empty".into()));
    assert_eq!(role(r#"{"rank":0,"list":[{"a":1}]}"#), Role::Skipped("it is JSON with no trace events".into()));
    assert_eq!(role(r#"[{"id":0},{"id":1}]"#), Role::Skipped("it is JSON with no trace events".into()));
    assert_eq!(role(r#"{"traceEvents":[]}"#), Role::Unreadable("it holds no usable events".into()));
    assert!(role(r#"[{"ph":"X","ts":"soon"}]"#).refusal().unwrap().contains("\"ts\""));
    assert!(role(r#"[{"ph":"X","#).refusal().unwrap().contains("cut off"));
}

/// Kineto turns each backslash in a value into a slash, and so `\"` into `/"`.
#[test]
fn a_broken_value_before_the_events_costs_neither_the_rank_nor_the_base_time() {
    let document = br#"{"schemaVersion": 1, "config": "{/"lr/": 0.1}", "distributedInfo": {"rank": 3}, "note": "/"a/"",
        "baseTimeNanoseconds": 5000, "traceEvents": [{"ph": "X", "name": "a", "ts": 1, "dur": 2}]}"#;
    for trace in [open(document), open_in_chunks(document, &[1, 7])] {
        assert_eq!((&outline(&trace)[1..], trace.runs()[0].rank), (&["a 6..8".to_owned()][..], Some(3)));
        assert_eq!(problems(&trace), ["2 stray_text"]);
    }
}
