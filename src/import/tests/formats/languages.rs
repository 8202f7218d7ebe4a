//! cProfile and Java Flight Recorder. `tests/fixtures/cases/languages` compares their figures with the producers' tools.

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
