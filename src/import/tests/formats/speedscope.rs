use crate::support::*;

fn file(profile: &str) -> String {
    format!("{{'shared':{{'frames':[{{'name':'a'}},{{'name':'b','file':'b.js','line':3}}]}},'profiles':[{profile}]}}")
        .replace('\'', "\"")
}

#[test]
fn events_become_slices() {
    let trace = open(file(
        "{'type':'evented','name':'ui','unit':'milliseconds','events':[{'type':'O','frame':0,'at':0},
          {'at':0.5,'frame':1,'type':'O'},{'type':'O','frame':7,'at':1},{'type':'C','frame':1,'at':2},{'type':'C','frame':0,'at':3}]}",
    ));
    assert_eq!(outline(&trace), ["ui:", "a 0..3000", "  b 500..2000"]);
    assert_eq!(problems(&trace), ["1 bad_entry"]);
}

#[test]
fn timed_samples_follow_each_other_and_others_have_no_time() {
    let sampled = |unit| {
        file(&format!(
            "{{'type':'sampled','unit':'{unit}','startValue':5,'samples':[[0, 1],[],[0]],'weights':[2,1,0.5]}}"
        ))
    };
    assert_eq!(samples(&open(sampled("microseconds"))), ["a;b 2000 at 5", " 1000 at 7", "a 500 at 8"]);
    assert_eq!(samples(&open(sampled("none"))), ["a;b 2", " 1", "a 0.5"]);
}

#[test]
fn a_cut_file_says_so() {
    let whole = file("{'type':'sampled','unit':'none','samples':[[0]],'weights':[1]}");
    assert!(open(&whole[..whole.len() - 9]).sources[0].role.refusal().unwrap().contains("cut off"));
}
