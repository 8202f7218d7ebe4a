//! Curves. Those of a slice's durations and bubbles are checked against values that another program counted.

use std::path::Path;

use futures_lite::future::block_on;
use serde_json::Value as Json;
use tracedrop_base::{SliceRef, SourceId};
use tracedrop_engine::Engine;
use tracedrop_engine::native::{NativeHost, files_at};
use tracedrop_protocol::curve::{CurveSource, GetPlot, LocateOnCurve, OnCurve};
use tracedrop_protocol::sql::{DatabaseTable, Place};
use tracedrop_testing::{corpus, fixture};

fn check_charts(folder: &Path) {
    let expected: Json = serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap();
    let mut files = files_at(folder).unwrap();
    files.retain(|(name, _)| name.contains("chrome_tracing.json"));
    let engine = Engine::new(NativeHost::default());
    assert_eq!(block_on(engine.open(files, Default::default(), |_| {})).error, None);
    let trace = engine.trace();

    let charts = expected["charts_by_block"].as_array().unwrap();
    assert!(!charts.is_empty());
    for chart in charts {
        let open = trace.tracks().find(|open| chart["track"] == *open.run.track_name(open.track)).unwrap();
        let mut slices = open.track.slices().unwrap().slices.iter();
        let index = slices.position(|slice| chart["name"] == open.run.name_of(slice.label)).unwrap() as u32;
        let like = SliceRef { track: open.id, index };
        let origin = open.run.shift().to_session(expected["origin_ns"].as_i64().unwrap()).x();

        for (kind, source) in [("duration", CurveSource::Durations(like)), ("bubble", CurveSource::Bubbles(like))] {
            // Few buckets, so that the maximum has to survive the reduction.
            let plot = block_on(engine.ask(GetPlot { curve: source.clone().into(), span: None, buckets: 3 })).unwrap();
            let (&at, &max) = plot.xs.iter().zip(&plot.series[0].ys).max_by(|a, b| a.1.total_cmp(b.1)).unwrap();
            assert_eq!(chart[kind]["points"], plot.count, "{chart}");
            for (key, found) in [("avg_ms", plot.series[1].ys[0]), ("max_ms", max), ("max_at_ms", at - origin)] {
                assert!(
                    (found / 1e6 - chart[kind][key].as_f64().unwrap()).abs() < 0.002,
                    "{kind} {key} {found}: {chart}"
                );
            }

            let place = block_on(engine.ask(LocateOnCurve { curve: source.into(), at: OnCurve::X(at) })).unwrap();
            let Place::Slice(slice) = place else { panic!("{place:?} is no slice") };
            let start = open.run.shift().to_session(trace.slice(slice).unwrap().1.start);
            assert_eq!(start.x(), if kind == "bubble" { at + max } else { at });
        }
    }
}

#[test]
fn a_table_is_drawn_in_its_own_order_though_an_index_has_the_drawn_columns() {
    let folder = tempfile::tempdir().unwrap();
    let make = "create table t (name, remark, ms); create index by_name on t (name, ms);
                insert into t values ('c', 'x', 1), ('a', 'y', 2), ('b', 'z', 3)";
    rusqlite::Connection::open(folder.path().join("t.db")).unwrap().execute_batch(make).unwrap();
    let engine = Engine::new(NativeHost::default());
    assert_eq!(block_on(engine.open(files_at(folder.path()).unwrap(), Default::default(), |_| {})).error, None);
    let curve = CurveSource::Database(DatabaseTable { source: SourceId(0), table: "t".into() }).into();
    let plot = block_on(engine.ask(GetPlot { curve, span: None, buckets: 10 })).unwrap();
    assert_eq!((plot.labels.concat(), &plot.series[0].ys[..]), ("cab".to_owned(), &[1.0, 2.0, 3.0][..]));
}

#[test]
fn charts_of_a_small_recording() {
    check_charts(&fixture("vllm-tiny"));
}

#[test]
#[ignore = "needs the corpus"]
fn charts_of_the_corpus() {
    for set in ["vllm-stall", "mindie-burst", "mindie-tiny"] {
        check_charts(&corpus("recorded/serving").join(set));
    }
}
