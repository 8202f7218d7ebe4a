use std::collections::BTreeMap;
use std::fs;
use std::io::Read;

use serde_json::Value;
use tracedrop_base::SliceKind;
use tracedrop_testing::{corpus, fixture};
use tracedrop_trace::Trace;

use crate::support::*;

/// The number and the summed length of the finished slices of each name.
fn spans_by_name(trace: &Trace) -> BTreeMap<&str, (u64, i64)> {
    let mut spans = BTreeMap::<_, (u64, i64)>::new();
    for (open, track) in trace.tracks().filter_map(|open| Some((open, open.track.slices()?))) {
        for slice in track.slices.iter().filter(|slice| slice.kind() == SliceKind::Span) {
            let (count, dur) = spans.entry(open.run.run.name_of(slice.label)).or_default();
            (*count, *dur) = (*count + 1, *dur + slice.dur);
        }
    }
    spans
}

#[test]
fn quirks_give_their_known_totals() {
    let folder = fixture("quirks");
    let cases: Vec<Value> = serde_json::from_slice(&fs::read(folder.join("expected.json")).unwrap()).unwrap();
    for case in cases.iter().filter(|case| case["expect"].get("slices").is_some()) {
        let trace = open(fs::read(folder.join(case["file"].as_str().unwrap())).unwrap());
        let (run, spans) = (&trace.runs()[0], spans_by_name(&trace));
        for (key, expected) in case["expect"].as_object().unwrap() {
            let found: Value = match key.as_str() {
                "slices" => run.totals().slices.into(),
                "slice_dur_ns" => spans.values().map(|(_, dur)| dur).sum::<i64>().into(),
                "tracks" => run.threads.len().into(),
                "flows" => run.totals().flows.into(),
                "counters" => run.totals().counter_points.into(),
                _ => expected
                    .as_array()
                    .unwrap()
                    .iter()
                    .filter(|name| spans.contains_key(name.as_str().unwrap()))
                    .cloned()
                    .collect(),
            };
            assert_eq!(&found, expected, "{key} of {}", case["file"]);
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn every_event_of_the_public_traces_is_accounted_for() {
    let mut checked = 0;
    for entry in fs::read_dir(corpus("public/chrome-json")).unwrap() {
        let path = entry.unwrap().path();
        let stored = fs::read(&path).unwrap();
        let mut text = Vec::new();
        if flate2::read::GzDecoder::new(&stored[..]).read_to_end(&mut text).is_err() {
            text = stored.clone();
        }
        let Ok(document) = serde_json::from_slice::<Value>(&text) else { continue };
        let events = document.get("traceEvents").unwrap_or(&document).as_array().unwrap();
        let with_phase = |phases: &'static str| {
            events.iter().filter(move |event| event["ph"].as_str().is_some_and(|ph| phases.contains(ph)))
        };
        if with_phase("XBiI").next().is_none() {
            continue;
        }
        let trace = open(&stored);
        let totals = trace.runs()[0].totals();
        assert_eq!(totals.slices as usize, with_phase("XBiIRcbnSTpNOD").count(), "slices of {path:?}");
        let series = with_phase("C").flat_map(|event| event["args"].as_object().unwrap().values());
        let numeric =
            series.filter(|value| value.is_number() || value.as_str().is_some_and(|text| text.parse::<f64>().is_ok()));
        assert_eq!(totals.counter_points as usize, numeric.count(), "counter points of {path:?}");
        if with_phase("BbSTp").next().is_none() {
            let durations =
                with_phase("X").filter_map(|event| event["dur"].as_f64()).map(|dur| (dur * 1000.0).round() as i64);
            let found: i64 = spans_by_name(&trace).values().map(|(_, dur)| dur).sum();
            assert_eq!(found, durations.filter(|&dur| dur > 0).sum::<i64>(), "duration of {path:?}");
        }
        checked += 1;
    }
    assert!(checked >= 25, "only {checked} files were checked");
}
