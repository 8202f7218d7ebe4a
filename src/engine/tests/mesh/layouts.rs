//! The layouts of a `meshmetrics` folder, on a mesh of two tiles.

use crate::{Files, Session, file};

const TRAFFIC: &str = "select frame, source, target, type, flits, estimated from mesh_traffic";

/// `frames` has a file's number and the one count of link 0 → 1, which is at `place` among `length`.
fn edges(folder: &str, length: usize, place: usize, frames: &[(i32, u32)]) -> Files {
    let edge = |flits| {
        let values: Vec<_> = (0..length).map(|at| if at == place { flits } else { 0 }).collect();
        format!(r#"[{{"source":"0","target":"1","value":{values:?}}}]"#)
    };
    frames.iter().flat_map(|&(frame, flits)| file(&format!("{folder}{frame}.json"), edge(flits))).collect()
}

fn meta(folder: &str, more: &str) -> Files {
    file(&format!("{folder}meta.json"), format!(r#"{{"width":2,"height":"1","elapse":"3",{more}}}"#))
}

const A: &str = r#""slice":"0.000001000""#;
const C: &str = r#""slice":100,"hops_per_unit":2,"num_hop_units":4,"num_channels":3,"channel_labels":["a","b","c"]"#;

#[test]
fn the_tracers_counts_are_halved_and_turned_around_from_either_edge_folder() {
    let (single, running) = ([(0, 3), (1, 4), (2, 0)], [(0, 3), (1, 7), (2, 7)]);
    let cut_off =
        [edges("m/range/", 12, 3, &[(0, 3), (2, 0)]), file("m/range/1.json", r#"[{"source":0,"target":1,"value":[0,"#)];
    for files in [
        [meta("m/", A), edges("m/range/", 12, 3, &single)].concat(),
        [meta("m/", A), edges("m/edge_prefix_sum/", 12, 3, &running)].concat(),
        [meta("m/", A), cut_off.concat(), edges("m/edge_prefix_sum/", 12, 3, &running)].concat(),
        [meta("", A), edges("", 12, 3, &running), edges("", 12, 3, &single)].concat(),
    ] {
        assert_eq!(Session::of(files, &[]).rows(TRAFFIC), ["0 1 0 *mem.ReadReq 1.5 1", "1 1 0 *mem.ReadReq 2 1"]);
    }
}

#[test]
fn layout_b_has_transfers_and_hop_buckets() {
    let meta = meta("", r#""slice":1e-6,"hops_per_unit":3,"num_hop_units":4"#);
    let session = Session::of(
        [meta, edges("edge_prefix_sum/", 192, (2 * 4 + 1) * 12 + 10, &[(0, 0), (1, 5), (2, 5)])].concat(),
        &[],
    );
    assert_eq!(session.one(TRAFFIC), "1 0 1 *vm.TranslationReq 5 0");
    assert_eq!(session.one("select transfer, hop_bucket, channel from mesh_recorded"), "RX 1 -");
}

#[test]
fn layout_c_shows_by_its_counts_or_by_flat_json_whether_they_add_up() {
    let flat = |last: u32| {
        file(
            "flat.json",
            format!(
                r#"[{{"id":0,"type":"x","group":"Read","count":4}},{{"id":2,"type":"x","group":"Read","count":{last}}}]"#
            ),
        )
    };
    for (last, flat, flits) in
        [(6, vec![], "0 4; 2 2"), (6, flat(2), "0 4; 2 2"), (6, flat(6), "0 4; 2 6"), (1, vec![], "0 4; 2 1")]
    {
        let edges = edges("edge_prefix_sum/", 192, ((4 + 3) * 4 + 3) * 3 + 2, &[(-1, 0), (0, 4), (2, last)]);
        let session = Session::of([meta("", C), edges, flat].concat(), &[]);
        assert_eq!(session.one("select frame, flits from mesh_traffic"), flits);
        let class = "select distinct type, transfer, hop_bucket, channel, frame_ns from mesh_traffic, mesh";
        assert_eq!(session.one(class), "*mem.WriteReq Relay 3 2 100");
    }
}

#[test]
fn what_is_missing_or_wrong_is_named() {
    let frames = |length| edges("m/range/", length, 0, &[(0, 1)]);
    for (files, cause) in [
        (frames(12), "no readable meta.json"),
        (meta("m/", A), "range and edge_prefix_sum are missing"),
        ([meta("m/", A), frames(13)].concat(), "as many counts"),
        ([meta("m/", r#""slice":0"#), frames(12)].concat(), "its slice"),
    ] {
        let error = Session::new().open(files, &[]).error.unwrap();
        assert!(error.contains(cause), "{error}");
    }
    let session = Session::of([meta("m/", A), frames(12)].concat(), &[]);
    assert_eq!(session.one("select kind, count from import_problem"), "missing_frames 2");
}
