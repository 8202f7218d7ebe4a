//! The figures and findings that Overview leads with.

use futures_lite::future::block_on;
use serde_json::json;
use tracedrop_base::RunId;
use tracedrop_engine::Engine;
use tracedrop_model::{Bytes, MemoryHost};
use tracedrop_protocol::domain::GetGlance;
use tracedrop_protocol::finding::GetFindings;

use crate::{add, at, switches, text};

fn figures(files: Vec<(String, Bytes)>, domain: &str) -> Vec<String> {
    let engine = Engine::new(MemoryHost);
    add(&engine, files);
    let glance = block_on(engine.ask(GetGlance { domain: domain.into(), run: RunId(0) })).unwrap();
    glance.figures.iter().map(|figure| format!("{}: {}", figure.name, figure.text)).collect()
}

fn findings(content: String) -> Vec<String> {
    let engine = Engine::new(MemoryHost);
    add(&engine, text(content));
    let found = block_on(engine.ask(GetFindings)).unwrap();
    found.iter().map(|finding| format!("{} ({})", finding.title, finding.cost_text())).collect()
}

#[test]
fn each_kind_of_file_has_its_own_figures() {
    let profile = figures(text("main;parse 3\nmain;draw 5\n".into()), "Hotspots");
    assert_eq!(profile, ["Top function: 62.5%", "Samples: 8"]);
    // `a` waits three times for 30 µs, and `b` twice for 10 µs.
    assert_eq!(figures(text(switches(6)), "Scheduling")[4..], ["Total delay: 110 µs", "Max delay: 30 µs"]);
    assert_eq!(figures(at("tests/fixtures/vllm-tiny"), "Serving")[0], "Requests: 12");
    assert_eq!(figures(at("www/examples/mesh-gpu"), "Mesh")[0], "Switches: 16");
    let snapshot = figures(at("tests/fixtures/languages/pytorch/small.pickle"), "Hotspots");
    assert_eq!(snapshot[..3], ["Live at the peak: 1.2 kB", "Blocks at the peak: 4", "Live at the end: 520 B"]);
}

#[test]
fn a_profile_without_time_has_hotspots_in_its_own_unit() {
    assert_eq!(findings("main;parse 1\nmain;draw 99\n".into()), ["draw takes 99.0% of the samples (99)"]);
}

/// Frames of 1 ms, each with a `load` of 100 µs that takes `extra` µs more, one after another.
fn frames(extra: impl Fn(u32) -> u32) -> String {
    let (mut events, mut ts) = (Vec::new(), 0);
    for extra in (0..20).map(extra) {
        let span = |name, dur| json!({ "ph": "X", "pid": 1, "tid": 1, "name": name, "ts": ts, "dur": dur + extra });
        events.extend([span("frame", 1000), span("load", 100)]);
        ts += 1000 + extra;
    }
    json!(events).to_string()
}

#[test]
fn a_slow_slice_is_blamed_and_not_the_slices_that_hold_it() {
    let one_is_slow = frames(|frame| if frame == 7 { 9000 } else { 0 });
    assert_eq!(findings(one_is_slow), ["One load took 9.1 ms, where 100 µs is usual (9 ms)"]);
    assert_eq!(findings(frames(|_| 0)), [""; 0]);
    // Where every third is slow, that is usual.
    assert_eq!(findings(frames(|frame| if frame % 3 == 0 { 9000 } else { 0 })), [""; 0]);
}
