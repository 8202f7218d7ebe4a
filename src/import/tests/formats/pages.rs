//! The pages of trace2html and systrace, laid out as Catapult's writers do.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::support::*;

const JSON: &str = r#"{"traceEvents": [{"ph": "X", "name": "load", "pid": 7, "tid": 7, "ts": 5000100, "dur": 50}]}"#;
const FTRACE: &str = "# tracer: nop
 main-8 (7) [000] .... 1.000000: tracing_mark_write: trace_event_clock_sync: parent_ts=5.0
 main-8 (7) [000] .... 1.000200: tracing_mark_write: B|7|draw
 main-8 (7) [000] .... 1.000300: tracing_mark_write: E
";
const CONTROLLER: &str =
    r#"{"traceEvents": [{"ph": "c", "name": "clock_sync", "ts": 9}], "metadata": {"clock-domain": "SYSTRACE"}}"#;

fn packed(data: impl AsRef<[u8]>) -> String {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    encoder.write_all(data.as_ref()).unwrap();
    let letters = BASE64_STANDARD.encode(encoder.finish().unwrap());
    format!("<script id=\"viewer-data\" type=\"application/json\">\n{letters}\n</script>\n")
}

fn plain(data: &str) -> String {
    format!("  <script class=\"trace-data\" type=\"application/text\">\n{data}  </script>\n")
}

fn page(blocks: &[String]) -> String {
    let viewer = "<script>\nconst tag = '<script id=\"viewer-data\">';\n</script>\n";
    format!("<!DOCTYPE html>\n<html>\n{viewer}{}</html>\n", blocks.concat())
}

fn slices(trace: &tracedrop_trace::Trace) -> Vec<String> {
    outline(trace).into_iter().filter(|line| !line.ends_with(':')).collect()
}

#[test]
fn all_the_data_of_a_page_is_one_run_on_the_clock_of_its_json() {
    let parts = [FTRACE, JSON, CONTROLLER];
    for page in [page(&parts.map(packed)), page(&parts.map(plain))] {
        for trace in [open(&page), open_in_chunks(page.as_bytes(), &[1, 13])] {
            assert_eq!(slices(&trace), ["load 5000100..5000150", "draw 5000200..5000300"]);
            assert_eq!((trace.runs().len(), problems(&trace).len()), (1, 0));
        }
    }
}

#[test]
fn text_keeps_its_own_clock_beside_systraces_trace_of_itself() {
    assert_eq!(slices(&open(page(&[packed(FTRACE), packed(CONTROLLER)]))), ["draw 1000200..1000300"]);
}

#[test]
fn an_old_page_holds_its_text_in_a_string() {
    let script =
        format!("<script>\n  var linuxPerfData = \"\\\n{}\\n\";\n</script>\n", FTRACE.replace('\n', "\\n\\\n"));
    let trace = open(page(&[script]));
    assert_eq!((slices(&trace), problems(&trace).len()), (vec!["draw 1000200..1000300".to_owned()], 0));
}

#[test]
fn data_that_is_cut_off_damaged_or_of_another_kind_is_reported() {
    let whole = page(&[packed(JSON.repeat(20_000))]);
    let trace = open(&whole[..whole.len() / 2]);
    assert!((9000..10_000).contains(&slices(&trace).len()) && problems(&trace).contains(&"1 read_error".to_owned()));
    for other in [packed([10, 0, 10, 0]), packed(JSON).replace("H4sI", "H4s!")] {
        let trace = open(page(&[other, packed(JSON)]));
        assert_eq!(slices(&trace), ["load 5000100..5000150"]);
        assert_eq!(problems(&trace), ["1 embedded_data_not_read"]);
    }
}
