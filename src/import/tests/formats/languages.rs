//! The profilers of single languages. `tests/fixtures/cases/languages` compares their figures with the producers' tools.

use std::io::Read;

use tracedrop_testing::fixture;

use crate::support::*;

fn recording() -> Vec<u8> {
    let mut plain = Vec::new();
    let packed = std::fs::read(fixture("languages/java/shop.jfr.gz")).unwrap();
    flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut plain).unwrap();
    plain
}

#[test]
fn a_recording_of_several_chunks_keeps_its_threads_and_survives_a_cut() {
    let chunk = recording();
    let (one, two) = (open(&chunk), open(chunk.repeat(2)));
    assert_eq!(samples(&two).len(), 2 * samples(&one).len());
    assert_eq!(two.runs()[0].threads.len(), one.runs()[0].threads.len());
    let cut = open(&chunk.repeat(2)[..chunk.len() + 5000]);
    assert_eq!((samples(&cut), problems(&cut)), (samples(&one), vec!["1 cut_off".into()]));
    assert!(open(&chunk[..5000]).sources[0].role.refusal().unwrap().contains("cut off"));
}

#[test]
fn estimated_stacks_follow_the_callers_and_draw_recursion_once() {
    let trace = open(std::fs::read(fixture("languages/python/shop.prof")).unwrap());
    let mut stacks = samples(&trace);
    stacks.retain(|stack| stack.contains(";checksum ") || stack.contains("fibonacci"));
    stacks.sort();
    // The times are those that pstats gives checksum for each caller, and fibonacci in all.
    let expected = [
        "price;checksum 273263520",
        "price;fibonacci 32831552",
        "ship;checksum 85714494",
        "ship;is_even;is_odd;checksum 3076700",
    ];
    assert_eq!(stacks, expected.map(|stack| format!("<built-in method builtins.exec>;<module>;{stack}")));
}

#[test]
fn a_cut_cprofile_file_keeps_the_functions_before_the_cut() {
    let whole = std::fs::read(fixture("languages/python/shop.prof")).unwrap();
    assert_eq!(
        (problems(&open(&whole)), problems(&open(&whole[..whole.len() / 2]))),
        (vec![], vec!["1 cut_off".into()])
    );
}

/// As `marshal` writes a profile whose keys are not shared. Times are in seconds.
fn profile_of(functions: impl Iterator<Item = (String, Vec<(String, f64)>)>) -> Vec<u8> {
    let key = |name: &str| [b")\x03z\x04a.pyi\x01\0\0\0z", &[name.len() as u8][..], name.as_bytes()].concat();
    let figures = |calls: usize, time: f64| {
        let (calls, time) =
            ([&b"i"[..], &(calls as u32).to_le_bytes()].concat(), [&b"g"[..], &time.to_le_bytes()].concat());
        [calls.repeat(2), time.repeat(2)].concat()
    };
    // An entry that is no function comes first.
    let mut file = b"{)\x03z\x01az\x01bz\x01cN".to_vec();
    for (name, callers) in functions {
        let whole = figures(callers.len().max(1), callers.iter().map(|(_, time)| time).sum());
        file.extend([&key(&name)[..], b")\x05", &whole, b"{"].concat());
        file.extend(
            callers.iter().flat_map(|(caller, time)| [&key(caller)[..], b")\x04", &figures(1, *time)].concat()),
        );
        file.push(b'0');
    }
    [file, b"0".into()].concat()
}

#[test]
fn a_huge_call_graph_keeps_all_its_figures_and_only_the_heavy_stacks() {
    // Each of 400 callers calls each of 300 functions, for as many microseconds as the pair's number.
    let callers =
        |callee| (0..400).map(move |caller| (format!("c{caller}"), f64::from(caller * 300 + callee + 1) / 1e6));
    let functions = (0..300).map(|callee| (format!("f{callee}"), callers(callee).collect()));
    let trace = open(profile_of(functions.chain((0..400).map(|caller| (format!("c{caller}"), Vec::new())))));
    let event = &trace.runs()[0].sampled[0];
    assert_eq!((problems(&trace), event.call_graph.as_ref().unwrap().edges.len()), (vec![], 120_000));
    let weights = || event.samples.iter().map(|sample| sample.weight).filter(|&weight| weight > 0.0);
    assert_eq!((weights().count(), weights().sum()), (100_000, 120_000.0 * 120_001.0 / 2.0 * 1e3));
}

#[test]
fn profiles_that_stream_by_do_not_depend_on_where_the_chunks_end() {
    for name in ["node/shop.heapprofile", "pytorch/small.pickle", "java/shop.jfr.gz"] {
        let content = std::fs::read(fixture(format!("languages/{name}"))).unwrap();
        let (whole, in_chunks) = (open(&content), open_in_chunks(&content, &[1, 7, 3]));
        assert!(!samples(&whole).is_empty());
        assert_eq!((samples(&in_chunks), problems(&in_chunks)), (samples(&whole), problems(&whole)), "{name}");
    }
}

#[test]
fn an_empty_heap_profile_says_why_it_is_empty() {
    let empty = r#"{"head":{"callFrame":{"functionName":"(root)"},"selfSize":0,"id":1,"children":[]},"samples":[]}"#;
    assert!(open(empty).sources[0].role.refusal().unwrap().contains("still alive"));
}
