//! One flit, as each version of Akita writes it, and which files make one run.

use rusqlite::Connection;

use crate::{Files, Session, file, files, fixture};

/// It goes from [0][0] over [0][1] to [1][1]. Times are nanoseconds.
const FLIT: [(u32, u32, &str, &str, &str, u32, u32); 4] = [
    (2, 1, "flit", "flit_inside_sw", "Mesh.SW[0][0][0]", 992, 996),
    (3, 1, "flit", "flit_inside_sw", "Mesh.SW[0][1][0]", 998, 1001),
    (4, 1, "flit", "flit_inside_sw", "Mesh.SW[1][1][0]", 1004, 1014),
    (1, 0, "flit_e2e", "flit_e2e", "Mesh.EP[0][0][0].FlitBuf", 990, 1015),
];

pub fn csv() -> String {
    let row = |(id, parent, kind, what, place, start, end)| {
        format!("t{id}, t{parent}, {kind}, {what}, {place}, {start}e-9, {end}e-9\n")
    };
    format!("ID, ParentID, Kind, What, Where, Start, End\n{}", FLIT.map(row).concat())
}

fn json() -> String {
    let row = |(id, parent, kind, what, place, start, end)| {
        let steps = if id == 4 { r#"[{"time":1.005e-6,"what":"routed"}]"# } else { "null" };
        format!(
            r#"{{"id":"t{id}","parent_id":"t{parent}","kind":"{kind}","what":"{what}","where":"{place}","start_time":{start}e-9,"end_time":{end}e-9,"steps":{steps}}}"#
        )
    };
    format!("[\n{}", FLIT.map(row).join(",\n"))
}

fn database(version: u32, more: &str) -> Files {
    let folder = tempfile::tempdir().unwrap();
    let connection = Connection::open(folder.path().join("db")).unwrap();
    let columns = match version {
        3 => "task_id varchar(200), parent_id varchar(200), kind, what, location, start_time float, end_time float",
        _ => "ID, ParentID, Kind, What, Location, StartTime, EndTime",
    };
    let rows = FLIT.map(|(id, parent, kind, what, place, start, end)| match version {
        5 => format!("insert into trace values ({id}, {parent}, '{kind}', '{what}', {id}, {start}000.0, {end}000); insert into location values ({id}, '{place}');"),
        _ => format!("insert into trace values ('t{id}', 't{parent}', '{kind}', '{what}', '{place}', {start}e-9, {end}e-9);"),
    });
    connection
        .execute_batch(&format!(
            "create table trace ({columns}); create table location (ID, Locale); {} {more}",
            rows.concat()
        ))
        .unwrap();
    file("trace.sqlite3", std::fs::read(folder.path().join("db")).unwrap())
}

#[test]
fn every_encoding_gives_the_same_hops_latency_and_arrows() {
    for files in [file("a", csv()), file("a", json()), database(3, ""), database(4, ""), database(5, "")] {
        let session = Session::of(files, &[]);
        assert_eq!(
            session.rows("select frame, source, target, type, flits from mesh_traffic"),
            ["0 0 1 - 1", "1 1 3 - 1"]
        );
        let latency =
            "select ts, source, target, hops, e2e_ps, injection_ps, switch_ps, link_ps, ejection_ps from mesh_flit";
        assert_eq!(session.one(latency), "990 0 3 2 25000 2000 17000 5000 1000");
        let arrows =
            "select a.name, b.ts from flow join slice a on a.id = slice_out join slice b on b.id = slice_in order by 2";
        assert_eq!(session.rows(arrows), ["flit_e2e 992", "flit_e2e 998", "flit_e2e 1004"]);
        assert_eq!(session.one("select count(*) from import_problem"), "0");
    }
}

#[test]
fn steps_and_milestones_are_instants_beside_their_task() {
    let marks = "select category, slice.name, ts, track.name from slice join track on track.id = track_id where slice.kind = 'instant'";
    assert_eq!(Session::of(file("a", json()), &[]).one(marks), "step routed 1005 Mesh.SW[1][1][0] steps");
    let milestone = "create table milestone (ID, TaskID, Time, Kind, What); insert into milestone values (9, 3, 999000.0, 'queue', 'x');";
    assert_eq!(Session::of(database(5, milestone), &[]).one(marks), "milestone queue 999 Mesh.SW[0][1][0] milestones");
}

#[test]
fn tasks_that_overlap_on_a_component_do_not_nest() {
    let session = Session::of(file("a", csv() + "x, , req, a, b, L2, 0, 9e-9\ny, , req, c, L2, 1e-9, 2e-9\n"), &[]);
    assert_eq!(session.rows("select name, depth, self_dur from slice where category = 'req'"), ["a, b 0 9", "c 0 1"]);
}

#[test]
fn bad_rows_are_counted_and_the_rest_loads() {
    let damage = "a, , k, w, L2, soon, 1\nb, , flit.x, flit_through_channel, G.SW[0][0][0].A.G.SW[5][5][0].B, 0, 0\nc, , k, w, L2, 3e-07, 3.1";
    let session = Session::of(file("a", csv() + damage), &[]);
    assert_eq!(session.one("select kind from import_problem order by 1"), "bad_link; bad_task_time; short_row");
    assert_eq!(session.one("select sum(flits) from mesh_traffic"), "2");
}

#[test]
fn the_database_takes_over_from_the_csv_of_its_run() {
    let open_at_exit = "insert into trace values ('t9', '', 'req', 'w', 'L2', 0, 2e-6);";
    let session = Session::of(file("trace.csv", csv()), &[]);
    session.open(database(3, open_at_exit), &[]);
    assert_eq!(
        session.one("select (select count(*) from run), count(*), (select sum(flits) from mesh_traffic) from slice"),
        "1 5 2"
    );
    session.open(file("other.csv", csv().replace("998e", "997e")), &[]);
    assert_eq!(session.one("select count(*) from run"), "2");
}

#[test]
fn a_run_keeps_its_id_when_a_richer_file_takes_over() {
    let session = Session::of(file("trace.csv", csv()), &[]);
    session.open(file("other.csv", csv().replace("998e", "997e")), &[]);
    session.open(database(3, "insert into trace values ('t9', '', 'req', 'w', 'L2', 0, 2e-6);"), &[]);
    let slices = "select run.id, run.name, count(*) from run join slice on slice.run_id = run.id group by 1 order by 1";
    assert_eq!(session.rows(slices), ["0 trace.sqlite3 5", "1 other.csv 4"]);
    assert_eq!(session.one("select name from run where id = 0"), "trace.sqlite3");
    assert_eq!(session.one("select count(*) from slice where run_id = 0"), "5");
}

#[test]
fn a_folder_joins_its_own_tasks_in_either_order_and_no_others() {
    let cases = ["corners", "window", "idle-gap"];
    for (of_tasks, of_folder) in cases.into_iter().flat_map(|tasks| cases.map(|folder| (tasks, folder))) {
        let mut paths = [fixture(of_tasks).join("tasks.csv"), fixture(of_folder).join("meshmetrics.tar.gz")];
        for _ in 0..2 {
            let session = Session::of(files(&paths[0]), &[]);
            let runs = session.open(files(&paths[1]), &[]).summary.runs.len();
            assert_eq!(runs, if of_tasks == of_folder { 1 } else { 2 }, "{paths:?}");
            assert_eq!(session.one("select count(*) from source where run_id not in (select id from run)"), "0");
            paths.reverse();
        }
    }
}
