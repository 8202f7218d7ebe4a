use std::path::Path;

use serde_json::{Value as Json, json};
use tracedrop_base::table::Cell;
use tracedrop_protocol::gpu::{GetDevices, GetLaunches, GetPairing, Scope};
use tracedrop_testing::{corpus, fixture};

use crate::support::{Session, nsight_export, open_fixture, traces_at};

/// Each row as an object with these keys.
fn objects(session: &Session, keys: &str, sql: &str) -> Vec<Json> {
    let value = |cell: &Cell| if let Cell::Integer(number) = cell { json!(number) } else { json!(cell.text()) };
    let rows = session.rows(sql);
    rows.iter().map(|row| keys.split(' ').zip(row.iter().map(value)).collect()).collect()
}

/// Everything in the oracle, to the nanosecond. It calls a process of Nsight's by its pid, and PyTorch's by its rank.
fn check(session: &Session, oracle: &Path, is_nsight: bool) {
    let (oracle, name): (Json, _) =
        (serde_json::from_slice(&std::fs::read(oracle).unwrap()).unwrap(), oracle.display());
    let label = match is_nsight {
        true => "'pid ' || (select pid from process where upid = it.upid)",
        false => "'rank ' || coalesce((select rank from run where id = it.run_id), 0)",
    };
    let (devices, infos) =
        (session.rows(&format!("select {label}, upid, device from gpu_time it")), session.ask(GetDevices(None)));
    assert_eq!(devices.len(), oracle["devices"].as_object().unwrap().len(), "{name}");
    for (row, info) in devices.iter().zip(infos) {
        let mut expected = oracle["devices"][format!("{} device {}", row[0].text(), row[2].text())].clone();
        let overlap = expected["temporal"].as_object_mut().unwrap().remove("overlap_pct").unwrap().as_f64();
        assert_eq!(
            info.time.overlap().map(|share| (share * 1e6).round()),
            overlap.map(|it| (it * 1e4).round()),
            "{name}"
        );

        let own = format!("where upid = {} and device = {}", row[1].text(), row[2].text());
        let ask = |keys: &str, columns: &str, rest: &str| {
            objects(session, keys, &format!("select {columns} from {}", rest.replace("OWN", &own)))
        };
        let launches = session.ask(GetLaunches(Scope { device: Some(info.id), range: None }));
        let early = session.number(&format!(
            "select count(*) from gpu_op op join slice on id = launch_id {} and op.ts < slice.ts",
            own.replace("upid", "op.upid")
        ));
        let found = json!({
            "temporal": ask(
                "span compute exposed_comm exposed_memory idle comm",
                "span_ns, compute_ns, exposed_comm_ns, exposed_memory_ns, idle_ns, comm_ns",
                "gpu_time OWN",
            )[0],
            "idle": ask(
                "host_late launching queued in_graph unknown",
                "host_late_ns, launching_ns, queued_ns, in_graph_ns, unknown_ns",
                "gpu_time OWN",
            )[0],
            "launches": {
                "ops": launches.ops, "calls": launches.calls, "graph_calls": launches.graph_calls,
                "ops_in_graphs": launches.ops_in_graphs, "ops_without_call": launches.ops_without_launch,
                "ops_before_call": early, "call_time": launches.call_time, "delay": launches.delay,
            },
            "steps": ask("name host ops busy span", "name, host_ns, ops, busy_ns, span_ns", "gpu_step OWN order by step"),
            "kernels": ask(
                "name count sum min max",
                "name, count(*), sum(dur), min(dur), max(dur)",
                "gpu_op OWN group by name order by 3 desc, 1 limit 10",
            ),
        });
        assert_eq!(found, expected, "{name}");
    }

    let (pairing, expected) = (session.ask(GetPairing), &oracle["collectives"]);
    if expected.is_null() {
        return assert_eq!(pairing.collectives, 0, "{name}");
    }
    let by_rank = |sql: String| {
        Json::from_iter(session.rows(&sql).iter().map(|row| (row[0].text().into_owned(), row[1].integer())))
    };
    let found = json!({
        "matched": session.number("select count(distinct id) from collective"),
        "unmatched_ops": pairing.unpaired_ops,
        "waited": by_rank(format!("select {label}, sum(wait_ns) from collective it group by 1")),
        "caused": by_rank(format!(
            "select {label}, sum((select max(wait_ns) from collective where id = it.id)) from collective it where is_last group by 1"
        )),
        "median_end_spread": pairing.end_spread,
    });
    assert_eq!(&found, expected, "{name}");
}

#[test]
fn the_fixtures_equal_their_oracles() {
    for name in ["training", "serving", "quirks"] {
        check(&open_fixture(name), &fixture("gpu").join(name).join("oracle.json"), false);
    }
    check(&Session::open(nsight_export("")), &fixture("gpu/nsight/oracle.json"), true);
}

#[test]
#[ignore = "needs the corpus"]
fn pytorchs_real_traces_equal_their_oracles() {
    let sets: Vec<_> =
        std::fs::read_dir(corpus("public/gpu/pytorch")).unwrap().map(|set| set.unwrap().path()).collect();
    assert!(sets.len() >= 19);
    for set in sets {
        check(&Session::open(traces_at(&set)), &set.join("oracle.json"), false);
    }
}

#[test]
#[ignore = "needs the corpus"]
fn nsights_real_exports_equal_their_oracles() {
    for name in ["jacc_cpu_only", "mfu_2gpu_after", "mfu_2gpu_before", "python_c_2023", "testcuda_report2"] {
        let path = |ending| corpus(format!("public/gpu/nsys/{name}.{ending}"));
        let session = Session::open(traces_at(&path("sqlite.gz")));
        check(&session, &path("oracle.json"), true);
        assert_eq!(session.lines("select kind from import_problem"), [""; 0], "{name}");
    }
}
