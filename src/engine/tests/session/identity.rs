use std::path::PathBuf;

use tracedrop_engine::native::{files_at, names_of};

use crate::support::*;

/// From the Python package xxhash 4: `xxh3_128_hexdigest` of each file, unpacked.
const SLOW_PERF_DATA: &str = "2cf3b843bd2fe124b149e5a9e0fab84d";
const SHOP_DB: u128 = 0xe3d5d599849fcf5eee70c4480f413f37;
const SHOP_DB_WAL: u128 = 0x47a47be8a36ab8b2243cc5fb2cc1924d;

#[test]
fn a_key_is_the_xxh3_of_the_content_under_any_name_and_compression() {
    let gzipped = fixture("hotspots/slow.perf.data.gz");
    let plain = unpacked(&gzipped);
    let mut archive = tar::Builder::new(Vec::new());
    let mut header = tar::Header::new_gnu();
    header.set_size(plain.len() as u64);
    archive.append_data(&mut header, "in/here", &plain[..]).unwrap();
    for file in [("a.gz", gzipped), ("b/perf.data", plain), ("c.tgz", gzip(&archive.into_inner().unwrap()))] {
        let session = Session::of([file]);
        assert_eq!(session.keys(), [SLOW_PERF_DATA]);
        let summary = session.add([("render-slow", fixture("hotspots/bin/render-slow"))]);
        assert_eq!(summary.runs[0].key.unwrap().to_string(), SLOW_PERF_DATA);
    }
    let shop = Session::of([("shop.db", fixture("sqlite/shop.db")), ("shop.db-wal", fixture("sqlite/shop.db-wal"))]);
    assert_eq!(shop.keys(), [format!("{:032x}", SHOP_DB.wrapping_add(SHOP_DB_WAL))]);
}

#[test]
fn files_that_differ_in_one_byte_anywhere_are_two_runs() {
    // No event is in the blanks after the document, so its reader has no need of them.
    let padded = [trace("a", 1), vec![b' '; 3 << 20]].concat();
    for place in [trace("a", 1).len(), 1_234_567, padded.len() - 1] {
        let mut other = padded.clone();
        other[place] = b'\n';
        let session = Session::of([("a", padded.clone()), ("b", other.clone()), ("c", gzip(&other))]);
        assert_eq!(session.rows("SELECT name, run_id FROM source ORDER BY id"), ["a 0", "b 1", "c 1"]);
    }
}

#[test]
fn two_recordings_with_the_same_times_and_threads_stay_two() {
    let script = |name| format!("app 7 1.000001: 1000 cpu-clock:\n\t 10 {name}+0x1 (/app)\n\n").into_bytes();
    let session = Session::of([("a.txt", script("parse")), ("b.txt", script("print"))]);
    assert_eq!(session.rows("SELECT run_id, name FROM function_stats ORDER BY 1"), ["0 parse", "1 print"]);
}

#[test]
fn a_key_does_not_depend_on_the_order_in_which_its_files_come() {
    let raw = files_at(&tracedrop_testing::fixture("vllm-tiny/raw")).unwrap();
    let (together, in_turn) = (Session::of([]), Session::of([]));
    together.add_bytes(raw.clone());
    raw.into_iter().rev().for_each(|file| drop(in_turn.add_bytes(vec![file])));
    assert_eq!((in_turn.keys().len(), in_turn.keys()), (1, together.keys()));

    let session = Session::of([("perf.txt", fixture("hotspots/slow.perf-script-full.txt.gz"))]);
    let of_text = session.keys();
    let summary = session.add([("perf.data", fixture("hotspots/slow.perf.data.gz"))]);
    assert_eq!(session.keys(), [SLOW_PERF_DATA]);
    assert_eq!(summary.runs[0].other_keys, [of_text[0].parse().unwrap()]);
}

#[test]
fn namesakes_are_titled_by_their_folders_and_never_by_their_binaries() {
    let session = Session::of([
        ("work/after/a-render", fixture("hotspots/bin/render-fixed")),
        ("work/after/perf.data", fixture("hotspots/fixed.perf.data.gz")),
    ]);
    assert_eq!(session.titles(), ["perf.data"]);
    session.add([("work/before/perf.data", fixture("hotspots/slow.perf.data.gz"))]);
    assert_eq!(session.titles(), ["after/perf.data", "before/perf.data"]);

    let session = Session::of([("a/out/t", trace("a", 1)), ("b/out/t", trace("b", 1)), ("u", trace("c", 1))]);
    assert_eq!(session.titles(), ["a/out/t", "b/out/t", "u"]);
}

#[test]
fn namesakes_with_no_folders_have_the_same_titles_in_either_order() {
    let titles = |names: [&str; 2]| {
        let session = Session::of(names.map(|name| ("trace.json", trace(name, 1))));
        session.rows("SELECT run.name FROM run JOIN slice ON run.id = slice.run_id ORDER BY slice.name")
    };
    let forward = titles(["a", "b"]);
    assert!(forward[0] != forward[1] && forward[0].starts_with("trace.json ("), "{forward:?}");
    assert_eq!(titles(["b", "a"]), forward);
}

#[test]
fn two_archives_of_one_name_that_come_together_are_what_they_are_apart() {
    let files =
        ["corners", "window"].map(|it| ("meshmetrics.tar.gz", fixture(&format!("mesh/{it}/meshmetrics.tar.gz"))));
    let apart = files.clone().map(|file| Session::of([file]).keys().concat());
    assert_eq!(Session::of(files).keys(), apart);
}

#[test]
fn the_command_keeps_the_folders_that_tell_its_paths_apart() {
    let paths = ["/x/before/perf.data", "/x/after/perf.data", "/x/after/app", "/x/after/app"].map(PathBuf::from);
    assert_eq!(names_of(&paths), ["before/perf.data", "after/perf.data", "app", "app"]);
}

#[test]
fn a_rank_comes_from_the_file_or_from_the_name_of_its_neighbour() {
    let pytorch = br#"{"distributedInfo":{"rank":12},"traceEvents":[{"ph":"X","name":"a","ts":1,"dur":1}]}"#;
    let session = Session::of([
        ("a.json", pytorch.to_vec()),
        ("b.json", trace("b", 1)),
        ("w_ascend_pt/ASCEND_PROFILER_OUTPUT/trace_view.json", trace("c", 1)),
        ("w_ascend_pt/profiler_info_3.json", b"{}".to_vec()),
    ]);
    assert_eq!(
        session.rows("SELECT name, quote(rank) FROM run ORDER BY id"),
        ["Rank 12 · a.json 12", "b.json NULL", "w_ascend_pt 3"]
    );
}
