//! What the page shows of `profiler.db`, and of the KV counter.

use futures_lite::future::block_on;
use tracedrop_base::RunId;
use tracedrop_protocol::curve::{
    Axis, Curve, CurveSource, DescribeCurve, GetPlot, LocateOnCurve, OnCurve, Plot, XColumn,
};
use tracedrop_protocol::serving::{GetRequest, GetServingSource, GetSystemView, ServingCurve, SystemTable};
use tracedrop_protocol::sql::{DatabaseTable, GetSchema};

use crate::support::{Capture, Session};

fn view(table: &str) -> CurveSource {
    CurveSource::Database(DatabaseTable { source: tracedrop_base::SourceId(0), table: table.into() })
}

fn plot(session: &Session, source: CurveSource) -> Plot {
    session.ask(GetPlot { curve: source.into(), span: None, buckets: 100_000 })
}

fn largest(plot: &Plot, series: &str) -> f64 {
    plot.series.iter().find(|found| found.name == series).unwrap().ys.iter().copied().fold(0.0, f64::max)
}

#[test]
fn every_curve_is_described_and_those_over_time_lie_within_the_capture() {
    check_curves(["vllm-tiny", "mindie-tiny"].map(Capture::fixture));
}

#[test]
#[ignore = "needs the corpus"]
fn the_corpus_has_its_curves_and_its_first_token_latencies() {
    check_curves(["vllm-stall", "mindie-burst"].map(Capture::recorded));
    check_request_data(&Capture::recorded("vllm-stall"));
}

fn check_curves(captures: [Capture; 2]) {
    for capture in captures {
        let session = Session::open(capture.only("profiler.db"));
        let length = session.0.trace().range().unwrap().end.x();
        let tables = session.ask(GetSchema(Some(tracedrop_base::SourceId(0))));
        for name in tables.iter().map(|table| &table.name).filter(|name| name.ends_with("_curve")) {
            assert_ne!(session.ask(DescribeCurve(view(name).into())).description, "", "{name}");
            let plot = plot(&session, view(name));
            assert!(plot.count > 1 && plot.unplaced == 0, "{name}");
            assert!(
                name.starts_with("Batch")
                    || plot.axis == Axis::TIME && plot.extent.low >= 0.0 && plot.extent.high <= length,
                "{name}"
            );
        }
        let fullest =
            100.0 - 100.0 * capture.number("/kv_min_free_blocks") as f64 / capture.number("/kv_total_blocks") as f64;
        assert!(
            (largest(&plot(&session, view("Kvcache_Usage_Percent_curve")), "kvcache_usage_percent") - fullest).abs()
                < 1e-6
        );
        // The last point of this cumulative curve covers every request.
        let medians =
            plot(&session, view("Request_Latency_curve")).series.into_iter().find(|series| series.name == "p50(ms)");
        assert!((medians.unwrap().ys.last().unwrap() - capture.truth["e2e_ms"]["p50"].as_f64().unwrap()).abs() < 1.0);
    }
}

#[test]
fn the_broken_view_of_request_states_carries_its_counts_forward() {
    let session = Session::open(Capture::fixture("vllm-tiny").only("profiler.db"));
    // The table begins (1, NULL), (NULL, 1), (0, NULL), (1, NULL), (NULL, 2).
    let plot = plot(&session, view("Request_Status_curve"));
    assert_eq!(
        [&plot.series[0].ys[..5], &plot.series[1].ys[..5]],
        [[1.0, 1.0, 0.0, 1.0, 1.0], [0.0, 1.0, 1.0, 1.0, 2.0]]
    );
}

#[test]
fn false_zeros_are_not_drawn_and_stay_in_sql() {
    let capture = Capture::fixture("vllm-tiny");
    let (free, size) = (capture.number("/kv_min_free_blocks") as f64, capture.number("/kv_total_blocks") as f64);
    for route in ["profiler.db", "ms_service_"] {
        let used = plot(
            &Session::open(capture.only(route)),
            CurveSource::Domain(RunId(0), ServingCurve::KvCache.name().into()),
        );
        assert_eq!(largest(&used, "In use"), 1.0 - free / size);
    }
    let session = Session::open(capture.only("chrome_tracing"));
    assert_eq!(session.lines("select count(*), min(value) from counter"), ["73 0.0"]);
    let summary = session.ask(tracedrop_protocol::session::ChangeSettings(Default::default()));
    let tracks = summary.runs[0].processes.iter().flat_map(|process| &process.tracks);
    assert!(tracks.clone().all(|track| track.explanation.is_some()));
    let lows = tracks.filter_map(|track| match track.shape {
        tracedrop_protocol::session::TrackShape::Counter { min, .. } => Some(min),
        _ => None,
    });
    assert_eq!(lows.collect::<Vec<_>>(), [free]);
}

#[test]
fn the_system_view_has_the_right_ttft_and_a_table_for_a_missing_view() {
    let tabs = Session::open(Capture::fixture("mindie-tiny").files).ask(GetSystemView(RunId(0)));
    let tabs: Vec<_> = tabs.into_iter().map(|tab| format!("{} {}", tab.name, tab.table.table)).collect();
    assert_eq!(
        tabs,
        ["request_data request_data", "batch_info batch", "kvcache_usage kvcache_usage", "forward_info forward_info"]
    );

    check_request_data(&Capture::fixture("vllm-tiny"));
}

fn check_request_data(capture: &Capture) {
    let session = Session::open(capture.only("profiler.db"));
    let (shown, worst) = (plot(&session, view("request_data")), capture.truth["ttft_ms"]["max"].as_f64().unwrap());
    assert!(largest(&plot(&session, view("First_Token_Latency_curve")), "p99(ms)") <= worst + 0.002);
    assert!((largest(&shown, "first_token_latency(ms)") - worst).abs() < 0.002);
}

#[test]
fn a_rebuilt_curve_has_every_row_of_its_view() {
    for name in ["vllm-tiny", "mindie-tiny"] {
        let session = Session::open(Capture::fixture(name).only("profiler.db"));
        let tables = session.ask(GetSchema(Some(tracedrop_base::SourceId(0))));
        // vLLM's view of request states fails, so there is nothing to hold that one against.
        let is_sound =
            |view: &&String| view.ends_with("_curve") && (name, view.as_str()) != ("vllm-tiny", "Request_Status_curve");
        for curve in tables.iter().map(|table| &table.name).filter(is_sound) {
            let rows = session.number(&format!("select count(*) from profiler.{curve}"));
            assert_eq!(plot(&session, view(curve)).count as i64, rows, "{name} {curve}");
        }
        let mut used = plot(&session, view("Kvcache_Usage_Percent_curve")).series.remove(0).ys;
        used.sort_by(f64::total_cmp);
        let stated = session.rows("select kvcache_usage_rate * 100 from profiler.kvcache order by 1");
        assert!(used.iter().zip(stated).all(|(used, row)| (used - row[0].real().unwrap()).abs() < 1e-9), "{name}");
    }
}

#[test]
fn kv_cache_use_is_exact_or_unknown_by_every_route() {
    for name in ["vllm-tiny", "mindie-tiny"] {
        let capture = Capture::fixture(name);
        let (fewest, size) = (capture.number("/kv_min_free_blocks"), capture.number("/kv_total_blocks"));
        for route in ["chrome_tracing", "profiler.db", "ms_service_"] {
            let session = Session::open(capture.only(route));
            let curve = |curve: ServingCurve| plot(&session, CurveSource::Domain(RunId(0), curve.name().into()));
            // MindIE counts the blocks after a request has freed its own, and so shows the cache empty.
            let lacks_size = (name, route) == ("vllm-tiny", "chrome_tracing");
            assert_eq!(session.ask(GetServingSource(RunId(0))).lacks_kv_size, lacks_size, "{name} {route}");
            assert_eq!(session.number("select min(free_blocks) from serving_kv_cache"), fewest);
            let free = curve(ServingCurve::FreeBlocks).series.remove(0).ys;
            assert_eq!(free.iter().copied().reduce(f64::min), Some(fewest as f64));
            if lacks_size {
                let shares = "select (select count(used) from serving_kv_cache) + count(kv_used) from serving_step";
                assert_eq!(session.number(shares), 0);
                assert!(free.last().unwrap().is_nan());
            } else {
                let used = curve(ServingCurve::KvCache);
                assert_eq!(largest(&used, "In use"), 1.0 - fewest as f64 / size as f64, "{name} {route}");
                assert!((name, route) != ("vllm-tiny", "profiler.db") || used.count == 61);
                assert_eq!(used.series[0].ys.last(), Some(&0.0), "{name} {route}");
            }
        }
    }
}

#[test]
fn a_file_that_is_added_later_supplies_the_kv_caches_size() {
    let capture = Capture::fixture("vllm-tiny");
    for route in ["profiler.db", "ms_service_"] {
        let session = Session::open(capture.only("chrome_tracing"));
        session.add(capture.only(route));
        let fullest =
            "select cast(round(max(used) * 160) as integer), (select count(*) from run) from serving_kv_cache";
        assert_eq!(session.lines(fullest), [format!("{} 1", 160 - capture.number("/kv_min_free_blocks"))], "{route}");
    }
}

#[test]
fn each_row_of_the_system_view_leads_to_its_request_or_its_time() {
    for name in ["vllm-tiny", "mindie-tiny"] {
        let session = Session::open(Capture::fixture(name).only("profiler.db"));
        for SystemTable { table: DatabaseTable { table, .. }, time_column, .. } in session.ask(GetSystemView(RunId(0)))
        {
            let row = session.rows(&format!("select * from profiler.{table} limit 1 offset 3")).remove(0);
            if table.starts_with("request") {
                assert!(session.ask(GetRequest::WithId(RunId(0), row[0].text().into())).is_some());
            } else {
                let place = block_on(session.0.ask(LocateOnCurve {
                    curve: Curve { x: time_column.map(XColumn::Column), ..view(&table).into() },
                    at: OnCurve::Row(row),
                }));
                assert!(place.is_ok(), "{name} {table}: {:?}", place.err());
            }
        }
    }
}
