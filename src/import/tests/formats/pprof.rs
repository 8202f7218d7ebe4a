use crate::support::proto::*;
use crate::support::*;

fn profile(default_type: u64) -> Vec<u8> {
    let strings =
        ["", "alloc_objects", "count", "inuse_space", "bytes", "main", "work", "inlined"].map(|string| text(6, string));
    let functions = [5, 6, 7].map(|name| nested(5, &[number(1, name * 100), number(2, name)]));
    let line = |function: u64| nested(4, &[number(1, function * 100), number(2, 9)]);
    let fields = [
        nested(1, &[number(1, 1), number(2, 2)]),
        nested(1, &[number(1, 3), number(2, 4)]),
        nested(2, &[packed(1, &[2, 1]), packed(2, &[3, 4096])]),
        nested(2, &[number(1, 1), number(2, 1), number(2, 0)]),
        nested(4, &[number(1, 1), line(5)]),
        nested(4, &[number(1, 2), line(7), line(6)]),
        number(14, default_type),
    ];
    [&fields[..], &functions, &strings].concat().concat()
}

#[test]
fn the_last_sample_type_is_the_default_unless_another_is_named() {
    assert_eq!(samples(&open(profile(0))), ["main;work;inlined 4096"]);
    let trace = open(profile(1));
    assert_eq!(samples(&trace), ["main;work;inlined 3", "main 1"]);
    assert_eq!(
        trace.runs()[0].sampled.iter().map(|event| &event.name).collect::<Vec<_>>(),
        ["alloc_objects", "inuse_space"]
    );
}

#[test]
fn dropped_frames_take_their_callees_with_them_but_never_the_root() {
    let pruned = |drop: &str, keep: &str| {
        samples(&open([profile(0), text(6, drop), text(6, keep), number(7, 8), number(8, 9)].concat()))
    };
    assert_eq!(pruned("inlined", ""), ["main;work 4096"]);
    assert_eq!(pruned("wo.*", ""), ["main 4096"]);
    assert_eq!(pruned("wo.*", "work"), ["main;work;inlined 4096"]);
    assert_eq!(pruned("main|wor", ""), ["main;work;inlined 4096"]);
}

#[test]
fn two_profiles_in_one_file_are_refused() {
    assert!(
        open([profile(0), profile(0)].concat()).sources[0].role.refusal().unwrap().contains("several pprof profiles")
    );
}

#[test]
fn a_cut_profile_says_so() {
    let whole = profile(0);
    assert_eq!(problems(&open(&whole[..whole.len() - 3])), ["1 cut_off"]);
    assert!(open(&whole[..40]).sources[0].role.refusal().unwrap().contains("cut off"));
}

#[test]
#[ignore = "needs the corpus"]
fn gos_profile_has_the_samples_of_its_own_dump() {
    let dump = corpus_file("public/other-profiles/expected/go-cpu.raw.txt");
    let dump = String::from_utf8(dump).unwrap();
    let (listed, locations) = dump.split_once("cpu/nanoseconds\n").unwrap().1.split_once("Locations\n").unwrap();
    let locations: Vec<Vec<_>> =
        locations.split_once("Mappings").unwrap().0.lines().map(|line| line.split_whitespace().collect()).collect();
    let names = |id: &str| {
        let from = locations.iter().position(|words| words[0] == format!("{id}:")).unwrap();
        let inlined_into = locations[from + 1..].iter().take_while(|words| !words[0].ends_with(':'));
        [locations[from][3]].into_iter().chain(inlined_into.map(|words| words[0])).collect::<Vec<_>>()
    };
    let expected = listed.lines().map(|line| {
        let (values, ids) = line.split_once(':').unwrap();
        let stack: Vec<_> = ids.split_whitespace().flat_map(names).rev().collect();
        format!("{} {}", stack.join(";"), values.split_whitespace().nth(1).unwrap())
    });
    assert_eq!(samples(&open(corpus_file("public/other-profiles/go-cpu.pb.gz"))), expected.collect::<Vec<_>>());
}
