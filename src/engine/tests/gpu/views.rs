use futures_lite::future::block_on;
use serde_json::json;
use tracedrop_base::{SessionRange, SessionTime};
use tracedrop_model::Bytes;
use tracedrop_protocol::call_tree::{FindInTimeline, GetFlame, Room, Step, Tree};
use tracedrop_protocol::compare::{Changes, Comparison, ListChanges, Side};
use tracedrop_protocol::domain::GetMainTables;
use tracedrop_protocol::gpu::*;
use tracedrop_protocol::sql::Place;

use crate::support::{Session, open_fixture, simulated};

const ALL: Scope = Scope { device: None, range: None };

fn slice_named(session: &Session, name: &str) -> tracedrop_base::SliceRef {
    session
        .0
        .trace()
        .slice_by_id(session.number(&format!("select id from slice where name = '{name}'")) as u64)
        .unwrap()
}

#[test]
fn kernels_do_not_nest_and_the_profilers_own_slices_stay_out_of_statistics() {
    let session = open_fixture("quirks");
    assert_eq!(session.number("select max(depth) from slice join gpu_op on slice_id = id"), 0);
    let trace = session.0.trace();
    let counted = trace.selected_tracks(&Default::default()).iter().map(|(_, track)| track.slices.len()).sum::<usize>();
    assert_eq!(session.number("select count(*) from slice") as usize - counted, 3);
    let top_slices = session.ask(GetMainTables { most_rows: 99 }).pop().unwrap();
    let names = Vec::from_iter(top_slices.table.rows.iter().map(|row| row[0].text()));
    assert!(names.contains(&"aten::mm".into()) && !names.iter().any(|name| name.contains("PyTorch Profiler")));
}

#[test]
fn kernels_fold_and_operators_have_their_rates() {
    let session = open_fixture("quirks");
    let kernels = session.listed(ALL, GpuList::Kernels, &["Kernel", "Time", "Ops"]);
    assert_eq!(
        kernels[..3],
        ["gemm | 200 µs | 2", "void gemm<float, 4>(float*) | 100 µs | 1", "void gemm<float, 8>(float*) | 100 µs | 1"]
    );
    // 2 × 100 × 200 × 50 operations, and 35,000 floats, in 100 µs. The copy has 4,000 bytes in 20 µs.
    let operators = session.listed(ALL, GpuList::Operators, &["Operator", "Calls", "TFLOP/s", "Bytes/s"]);
    let expected = [
        "(graph launches) | 1 | – | –",
        "hipGraphLaunch of 3 ops | 1 | – | –",
        "aten::mm | 1 | 0.02 | 1.4 GB",
        "[100, 200], [200, 50] float | 1 | 0.02 | 1.4 GB",
        "(outside any operator) | 2 | – | 200 MB",
        "(launch not recorded) | – | – | –",
    ];
    assert_eq!(operators, expected);
    let steps = session.listed(ALL, GpuList::Steps, &["Phase", "Requests", "Tokens", "Idle", "Bound by"]);
    assert_eq!(steps, ["Prefill | 2 | 900 | 65 µs | Host", "Decode | 32 | – | 357 µs | Host"]);
    assert_eq!(session.listed(ALL, GpuList::IdleByFunction, &["Host function", "Idle"])[0], "aten::sort | 320 µs");
}

#[test]
fn an_op_and_its_host_slices_lead_to_each_other_without_flows() {
    let session = open_fixture("quirks");
    let [kernel, call, operator] =
        ["void gemm<float, 4>(float*)", "hipExtModuleLaunchKernel", "aten::mm"].map(|it| slice_named(&session, it));
    let links = session.ask(GetDeviceLinks(kernel));
    assert_eq!((links.launch.unwrap().0, links.operator.unwrap().0, links.launched), (call, operator, None));
    assert_eq!(session.ask(GetDeviceLinks(operator)).launched, Some((kernel, 1, 100_000)));

    let server = r#"[{"ph": "X", "name": "batch", "pid": 5, "tid": 5, "ts": 100, "dur": 50}, {"ph": "X", "name": "later", "pid": 5, "tid": 5, "ts": 900, "dur": 5}]"#;
    session.add(vec![("server.json".into(), Bytes::new(server.as_bytes().to_vec()))]);
    let meanwhile =
        |name| session.ask(GetDeviceLinks(slice_named(&session, name))).meanwhile.map(SessionRange::duration);
    assert_eq!([meanwhile("batch"), meanwhile("later")], [Some(50_000), None]);
}

#[test]
fn the_flame_graph_has_each_op_under_its_launching_stack() {
    let session = open_fixture("quirks");
    let tree = Tree { source: DeviceStacks(ALL).into(), shape: Default::default() };
    let flame = session.ask(GetFlame { tree: tree.clone(), zoom: Vec::new(), room: Room::across(1000), search: None });
    let name = |step: &Step| if let Step::Frame(frame) = step { frame.name.clone() } else { "?".into() };
    let leaves = (0..flame.boxes.len()).filter(|&index| flame.boxes[index].weights.own > 0.0);
    let line = |index| {
        format!(
            "{} {}",
            flame.path(index).iter().map(name).collect::<Vec<_>>().join(";"),
            flame.boxes[index].weights.own
        )
    };
    let mut lines: Vec<_> = leaves.clone().map(line).collect();
    lines.sort();
    let expected = [
        "(launch not recorded);early 40001",
        "ProfilerStep;SGLang step;__amd_rocclr_copyBuffer 20000",
        "ProfilerStep;SGLang step;aten::mm;gemm 100000",
        "ProfilerStep;SGLang step;hipGraphLaunch;gather_kernel 53000",
        "ProfilerStep;SGLang step;hipGraphLaunch;gemm 100000",
        "ProfilerStep;SGLang step;hipGraphLaunch;reduce_kernel 30000",
        "ProfilerStep;SGLang step;multimem_all_reduce_kernel 75000",
    ];
    assert_eq!(lines, expected);
    let path = flame.path(leaves.clone().find(|&index| line(index).contains("gather")).unwrap());
    assert_eq!(session.ask(FindInTimeline { tree, path }), Some(Place::Slice(slice_named(&session, "gather_kernel"))));
}

#[test]
fn the_flame_graph_leaves_out_start_up_frames_and_wrappers() {
    let python = |name: &str, ts: i64, dur: i64| json!({"ph": "X", "cat": "python_function", "name": name, "pid": 9, "tid": 9, "ts": ts, "dur": dur});
    let events = json!([
        python("app/main.py(1): <module>", 0, 100),
        python("app/server.py(5): serve", 1, 98),
        python("torch/nn/modules/module.py(1750): _call_impl", 10, 30),
        python("app/model.py(7): forward", 11, 28),
        python("<built-in method mm of type object at 0x7f12>", 12, 20),
        {"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 9, "tid": 9, "ts": 13, "dur": 2, "args": {"correlation": 1}},
        {"ph": "X", "cat": "kernel", "name": "gemm", "pid": 0, "tid": 7, "ts": 20, "dur": 5, "args": {"correlation": 1}},
        python("app/server.py(9): reply", 50, 10),
    ]);
    let session = Session::open(vec![("trace.json".into(), Bytes::new(events.to_string().into_bytes()))]);
    let tree = Tree { source: DeviceStacks(ALL).into(), shape: Default::default() };
    let flame = session.ask(GetFlame { tree, zoom: Vec::new(), room: Room::across(1000), search: None });
    let name = |step: Step| if let Step::Frame(frame) = step { frame.name } else { "?".into() };
    let path = Vec::from_iter(flame.path(flame.boxes.len() - 1).into_iter().map(name));
    assert_eq!(path, ["serve (server.py:5)", "forward (model.py:7)", "gemm"]);
}

#[test]
fn ranges_add_up_to_the_whole_and_the_chart_to_the_figures() {
    let session = open_fixture("training");
    let time_in = |range| {
        session.ask(GetDevices(range)).iter().map(|info| info.time).fold(DeviceTime::default(), DeviceTime::plus)
    };
    let (whole, end) = (time_in(None), session.0.trace().range().unwrap().end);
    let cuts: Vec<_> = (0..=37).map(|cut| SessionTime(end.0 * cut / 37)).collect();
    let pieces = cuts.windows(2).map(|cut| time_in(Some(SessionRange::new(cut[0], cut[1]))));
    assert_eq!(pieces.fold(DeviceTime::default(), DeviceTime::plus), whole);

    let plot = session.ask(GetGpuChart(ALL, GpuChart::Use(50)));
    for (series, expected) in plot.series.iter().zip(whole.parts()) {
        let drawn = series.ys.iter().filter(|y| !y.is_nan()).sum::<f64>() * (plot.xs[1] - plot.xs[0]) * 3.0;
        assert!((drawn - expected as f64).abs() < 1.0, "{}: {drawn} is not {expected}", series.name);
    }
    let queued = session.number("select sum(op.ts - slice.ts) from gpu_op op join slice on id = launch_id");
    let all_time = Scope { device: None, range: Some(SessionRange::new(SessionTime::ZERO, end)) };
    let plot = session.ask(GetGpuChart(all_time, GpuChart::QueueDepth(50)));
    let drawn = plot.series[0].ys.iter().filter(|y| !y.is_nan()).sum::<f64>() * (plot.xs[1] - plot.xs[0]) * 3.0;
    assert!((drawn - queued as f64).abs() < 1.0, "{drawn} is not {queued}");
}

#[test]
fn a_reduced_heat_map_keeps_the_late_rank_and_alignment_undoes_the_skew() {
    let (files, totals) = simulated("--fault late --ranks 9 --steps 3 --seed 4 --skew-ms 500");
    let (session, late) = (Session::open(files), totals["late_rank"].as_u64().unwrap() as usize);
    let map = session.ask(GetRankMap { range: None, measure: StepMeasure::DelayCaused, rows: 3, columns: 2 });
    assert_eq!((map.rows.len(), &map.columns[..]), (3, &[0, 2][..]));
    let hottest = map.cells.iter().flatten().max_by_key(|cell| cell.value).unwrap();
    assert_eq!(hottest.device, session.ask(GetDevices(None))[late].id);

    assert!(session.ask(GetPairing).end_spread > Some(100_000_000));
    session.ask(AlignRanks);
    let aligned = session.ask(GetPairing);
    // The simulator ends a collective's parts within 2 µs of each other.
    assert!(aligned.end_spread < Some(4000) && !aligned.can_align && aligned.doubt.is_none(), "{aligned:?}");

    // 4096² elements of two bytes in about 250 µs, and 2(n − 1)/n times that on the bus.
    let first = &session.listed(ALL, GpuList::Collectives, &["Collective", "Size", "Bytes/s", "Bus"])[0];
    assert!(first.starts_with("allreduce | 33.6 MB | 13") && first.contains("GB | 23"), "{first}");
}

#[test]
fn compare_is_per_step_so_a_longer_recording_changes_nothing_else() {
    let session = Session::open(simulated("--ranks 1 --steps 6 --fault slow").0);
    assert_eq!(block_on(session.0.open_baseline(simulated("--ranks 1 --steps 3").0, |_| {})).error, None);
    let ratios = |topic: &str| {
        let sides = [true, false].map(|is_baseline| Side { is_baseline, run: None, range: None });
        let comparison = Comparison { sides, topic: Some(topic.into()), event: 0, is_normalised: false };
        let rows = session.ask(ListChanges(Changes { comparison, measure: 0 }));
        rows.iter()
            .map(|(name, it)| format!("{name} {:.1}", it[0].after.unwrap() / it[0].before.unwrap()))
            .collect::<Vec<_>>()
    };
    // The simulator's products take 750 µs in place of 480.
    let kernels = ratios("Kernels");
    assert!(
        kernels[0].starts_with("sm90")
            && kernels[0].ends_with(" 1.6")
            && kernels[1..].iter().all(|it| it.ends_with(" 1.0")),
        "{kernels:?}"
    );
    assert_eq!(ratios("Operators")[..2], ["aten::mm 1.6", "aten::addmm 1.6"]);
    assert_eq!(ratios("Device time")[0], "Compute 1.4");
}
