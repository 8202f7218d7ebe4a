//! Every `expected.json`, of the fixtures and of the corpus.

use std::collections::BTreeMap;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;
use tracedrop_base::RunId;
use tracedrop_protocol::mesh::{Counting, ExportMeshMetrics, GetLinkLoads, Period, Traffic};
use tracedrop_testing::corpus;

use crate::{Files, Session, file, files, fixture};

#[test]
fn the_fixtures_give_their_expected_values() {
    check_cases(&fixture(""));
}

#[test]
#[ignore = "needs the corpus"]
fn the_corpus_gives_its_expected_values() {
    check_cases(&corpus("recorded/mesh"));
    check_cases(&corpus("public/mesh"));
}

fn check_cases(folder: &Path) {
    let cases: Vec<_> = starting(folder, "").into_iter().filter(|case| case.is_dir()).collect();
    assert!(!cases.is_empty());
    each_encoding_and_all_of_them_together_give_the_expected_counts(&cases);
    every_task_is_a_slice_and_every_flit_has_its_latency(&cases);
    the_export_of_tasks_is_the_folder_that_the_tracer_wrote(&cases);
}

fn starting(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap());
    entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix)).map(|entry| entry.path()).collect()
}

fn expected(case: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(case.join("expected.json")).unwrap()).unwrap()
}

fn open(case: &Path, files: Files) -> Session {
    let settings: &[_] = match case.file_name().unwrap().to_str().unwrap() {
        "window" => &[("window", "3us..6us"), ("mesh", "3x2")],
        "idle-gap" => &[("mesh", "3x2")],
        _ => &[],
    };
    Session::of(files, settings)
}

fn check_counts(session: &Session, counting: Counting, expected: &Value, what: &Path) {
    let table = if counting == Counting::Physical { "mesh_traffic" } else { "mesh_recorded" };
    let sum =
        |condition: String| session.one(&format!("select coalesce(sum(flits), 0) from {table} where {condition}"));
    assert_eq!(sum("1".into()), expected["total"].to_string(), "{what:?} {table}");
    for (key, column) in [("by_type", "type"), ("by_group", "type_group"), ("by_doc", "substr(payload, 1, 1)")] {
        for (value, flits) in expected[key].as_object().into_iter().flatten() {
            assert_eq!(sum(format!("{column} = '{value}'")), flits.to_string(), "{what:?} {table} {value}");
        }
    }
    let per_frame = expected["per_frame"].as_array().unwrap().iter().enumerate().filter(|(_, flits)| **flits != 0);
    let per_frame: Vec<_> = per_frame.map(|(frame, flits)| format!("{frame} {flits}")).collect();
    assert_eq!(
        session.rows(&format!("select frame, sum(flits) from {table} group by 1")),
        per_frame,
        "{what:?} {table}"
    );

    let run = RunId(session.one("select id from run").parse().unwrap());
    for hottest in expected["hottest"].as_array().unwrap() {
        let [start, end] = [0, 1].map(|bound| hottest["frames"][bound].as_u64().unwrap() as u32);
        let links = hottest["links"].as_array().unwrap().iter();
        let links: Vec<_> =
            links.map(|link| format!("{} {} {}", link["source"], link["target"], link["flits"])).collect();
        let sql = format!(
            "select source, target, sum(flits) from {table} where frame >= {start} and frame < {end} group by 1, 2 order by 3 desc, 1, 2 limit 3"
        );
        assert_eq!(session.rows(&sql), links, "{what:?} {table}");
        let loads = session.ask(GetLinkLoads(Period {
            traffic: Traffic { run, counting, filter: Default::default() },
            frames: start..end,
        }));
        assert_eq!(
            Some(loads.links.iter().map(|(_, flits)| flits).sum()),
            hottest["total"].as_f64(),
            "{what:?} {table}"
        );
    }
}

fn each_encoding_and_all_of_them_together_give_the_expected_counts(cases: &[PathBuf]) {
    for case in cases {
        let (expected, traces) = (expected(case), starting(case, "t"));
        for path in traces.iter().chain(&starting(case, "meshmetrics")).chain([case]) {
            let session = open(case, files(path));
            assert_eq!(session.one("select name from source where role = 'unreadable'"), "");
            assert_eq!(session.one("select count(*) from run"), "1", "{path:?}");
            assert_eq!(
                session.one("select width, height from mesh"),
                format!("{} {}", expected["width"], expected["height"])
            );
            assert_eq!(session.one("select message from import_problem"), "", "{path:?}");
            if !expected["as_recorded"].is_null() {
                check_counts(&session, Counting::Recorded, &expected["as_recorded"], path);
            }
            if traces.iter().any(|trace| trace.starts_with(path)) {
                check_counts(&session, Counting::Physical, &expected["physical"], path);
            }
        }
    }
}

fn every_task_is_a_slice_and_every_flit_has_its_latency(cases: &[PathBuf]) {
    for case in cases {
        let expected = expected(case);
        let Some(kinds) = expected["tasks_by_kind"].as_object() else { continue };
        let session = open(case, files(starting(case, "t").iter().min().unwrap()));
        let kinds: Vec<_> = kinds.iter().map(|(kind, count)| format!("{kind} {count}")).collect();
        assert_eq!(session.rows("select category, count(*) from slice where kind = 'span' group by 1"), kinds);
        if let Value::Object(latency) = &expected["flit_e2e_ps"] {
            assert_eq!(
                session.one("select count(*), min(e2e_ps), max(e2e_ps), sum(e2e_ps) from mesh_flit"),
                format!("{} {} {} {}", expected["flits"], latency["min"], latency["max"], latency["sum"])
            );
        }
    }
}

fn json_files(files: impl Iterator<Item = (String, Vec<u8>)>) -> BTreeMap<String, Value> {
    files
        .filter_map(|(path, bytes)| {
            Some((path.rsplit_once("meshmetrics/")?.1.to_owned(), serde_json::from_slice(&bytes).ok()?))
        })
        .collect()
}

fn whole(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

fn unzipped(bytes: Vec<u8>) -> BTreeMap<String, Value> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).unwrap();
    json_files((0..archive.len()).map(|index| {
        let member = archive.by_index(index).unwrap();
        (member.name().unwrap().to_string(), whole(member))
    }))
}

fn written_by_tracer(path: &Path) -> BTreeMap<String, Value> {
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("zip") => unzipped(std::fs::read(path).unwrap()),
        Some(_) => {
            let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(std::fs::File::open(path).unwrap()));
            json_files(
                archive
                    .entries()
                    .unwrap()
                    .map(Result::unwrap)
                    .map(|entry| (entry.path().unwrap().display().to_string(), whole(entry))),
            )
        }
        None => json_files(files(path).into_iter().map(|(path, bytes)| (path, whole(bytes.reader())))),
    }
}

fn the_export_of_tasks_is_the_folder_that_the_tracer_wrote(cases: &[PathBuf]) {
    for case in cases {
        let Some(folder) = starting(case, "meshmetrics").pop() else { continue };
        for trace in starting(case, "t") {
            let session = open(case, files(&trace));
            let archive = session.ask(ExportMeshMetrics(RunId(session.one("select id from run").parse().unwrap())));
            let (mut exported, written) = (unzipped(archive.clone()), written_by_tracer(&folder));
            // After an idle frame the tracer fails to write it, and Vis4Mesh needs it.
            if !written.contains_key("flat.json") {
                assert!(exported.remove("flat.json").is_some());
            }
            assert!(written.len() > 10 && exported == written, "{trace:?}");
            assert_eq!(session.open(file("export.zip", archive), &[]).summary.runs.len(), 1);
        }
    }
}
