use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tracedrop_base::TimeRange;
use tracedrop_model::OsId;
use tracedrop_trace::Trace;

use crate::support::*;

const TEXT: &str = r#"[\\"{}\[\],: a-c\né😀]{1,30}"#;

fn any_event() -> impl Strategy<Value = Value> {
    let args = (TEXT, TEXT, any::<u64>()).prop_map(|(key, text, number)| json!({ key: [{ "text": text }, number] }));
    let phase = prop::sample::select(vec!["X", "X", "B", "E", "i", "b", "e", "s", "f", "C", "M"]);
    (phase, TEXT, 0..3, -50..1000i64, 0..300i64, args).prop_map(
        |(ph, name, tid, ts, dur, args)| json!({ "ph": ph, "name": name, "tid": tid, "ts": ts, "dur": dur, "id": tid, "args": args }),
    )
}

fn everything(trace: &Trace) -> impl PartialEq + std::fmt::Debug + use<> {
    (
        outline(trace),
        arrows(trace),
        arguments(trace),
        trace.sources[0].problems.list().to_vec(),
        trace.sources[0].role.clone(),
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn chunk_boundaries_change_nothing_even_in_a_damaged_file(
        events in prop::collection::vec(any_event(), 1..12),
        damage in prop::collection::vec((any::<prop::sample::Index>(), prop::sample::select(&b"\"\\{}[],:x\xff"[..])), 0..4),
        sizes in prop::collection::vec(1..70usize, 1..5),
    ) {
        let mut text = format!("{:#}", json!({ "before": [1], "traceEvents": events, "z": "after" })).into_bytes();
        for (place, byte) in damage {
            *place.get_mut(&mut text) = byte;
        }
        prop_assert_eq!(everything(&open_in_chunks(&text, &sizes)), everything(&open(&text)));
    }

    #[test]
    fn the_scanner_agrees_with_serde_json(mut events in prop::collection::vec(any_event(), 1..30), pretty: bool) {
        for event in &mut events {
            event["ph"] = "X".into();
            event.as_object_mut().unwrap().remove("id");
        }
        let text = if pretty { format!("{:#}", json!(events)) } else { json!(events).to_string() };
        let fields = |event: &Value| json!([event["tid"], event["ts"], event["dur"], event["name"], event["args"]]).to_string();
        let mut expected: Vec<_> = serde_json::from_str::<Vec<Value>>(&text).unwrap().iter().map(fields).collect();

        let trace = open(&text);
        let run = &trace.runs()[0];
        let mut found = Vec::new();
        for track in &run.tracks {
            let OsId::Number(tid) = run.threads[track.thread.unwrap().index()].tid else { unreachable!() };
            for slice in track.slices().unwrap().slices.iter() {
                let args: Value = serde_json::from_slice(run.args.read(slice.args).value().raw()).unwrap();
                found.push(json!([tid, slice.start / 1000, slice.dur / 1000, run.name_of(slice.label), args]).to_string());
            }
        }
        expected.sort();
        found.sort();
        prop_assert_eq!(found, expected);
    }

    #[test]
    fn parents_rows_self_times_and_ranges_agree_with_plain_scans(
        events in prop::collection::vec(any_event(), 1..80), from in -50..1000i64, length in 0..300i64,
    ) {
        let events: Vec<_> = events.into_iter().map(|mut event| { event["name"] = "same".into(); event }).collect();
        let trace = open(json!(events).to_string());
        for track in trace.tracks().filter_map(|open| open.track.slices()) {
            let slices: Vec<_> = track.slices.iter().collect();
            let mut placed = track.rows.concat();
            placed.sort();
            prop_assert_eq!(placed, (0..slices.len() as u32).collect::<Vec<_>>());
            for pair in track.rows.iter().flat_map(|row| row.windows(2)) {
                prop_assert!(slices[pair[0] as usize].end() <= slices[pair[1] as usize].start);
            }
            for (index, slice) in (0..).zip(&slices) {
                if let Some(parent) = slice.parent() {
                    let around = slices[parent as usize];
                    prop_assert!(around.start <= slice.start && slice.end() <= around.end());
                    prop_assert_eq!(slice.depth(), around.depth() + 1);
                    prop_assert!(track.row_of(parent) < track.row_of(index));
                }
                let children: Vec<_> = slices.iter().filter(|child| child.parent() == Some(index)).collect();
                let alone = (slice.start..slice.end()).step_by(1000).filter(|&ts| !children.iter().any(|child| child.time().contains(ts)));
                prop_assert_eq!(track.self_durs()[index as usize], alone.count() as i64 * 1000);
                prop_assert_eq!(track.children(index).count(), children.len());
            }
            let range = TimeRange::new(from * 1000, (from + length) * 1000);
            let touching = (0..).zip(&slices).filter(|(_, slice)| range.contains(slice.start) || slice.start < range.start && slice.end() > range.start);
            prop_assert_eq!(track.touching(range).map(|(index, _)| index).collect::<Vec<_>>(), touching.map(|(index, _)| index).collect::<Vec<u32>>());
        }
    }
}
