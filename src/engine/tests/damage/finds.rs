//! Files that once caused a panic, a hang or a silent loss, each reduced to its cause.

use crate::open;
use crate::samples::fixture;

/// The kinds of problem that the file is listed with.
fn problems(content: impl Into<Vec<u8>>) -> Vec<String> {
    let opened = open("find", vec![("input".into(), content.into())]).unwrap();
    opened.summary.sources[0].problems.iter().map(|problem| problem.kind.clone()).collect()
}

fn text(name: &str) -> String {
    String::from_utf8(fixture(name).1).unwrap()
}

#[test]
fn a_profile_that_ends_between_two_of_its_parts_is_cut_off() {
    for (name, part) in [("small/firefox.json", "\"counters\""), ("quirks/negative-deltas.cpuprofile", "\"samples\"")] {
        let whole = text(name);
        assert!(!problems(whole.clone()).contains(&"cut_off".into()), "{name}");
        assert_eq!(problems(whole.split(part).next().unwrap()), ["cut_off"], "{name}");
    }
}

#[test]
fn one_hop_of_many_seconds_is_not_counted_into_millions_of_frames() {
    assert!(problems(text("mesh/window/tasks.csv").replacen("0.0000029000", "9", 1)).is_empty());
}

#[test]
fn an_event_with_thousands_of_categories_takes_little_room() {
    let field = |tag: u8, body: &[u8]| {
        let length = [0, 7, 14].map(|shift| (body.len() >> shift & 127) as u8 | if shift < 14 { 128 } else { 0 });
        [&[tag], &length[..], body].concat()
    };
    // An instant at time 1, with the same inline category over and over.
    let event = [b"\x48\x03".to_vec(), b"\xb2\x01\x04name".repeat(8000)].concat();
    assert!(problems(field(0x0a, &[&b"\x40\x01"[..], &field(0x5a, &event)].concat())).is_empty());
}

#[test]
fn a_chain_of_ctf_types_does_not_overflow_the_stack() {
    let links = (0..1900).map(|number| format!("typedef t{number} t{}{};", number + 1, "[1]".repeat(32)));
    let metadata = format!("/* CTF 1.8 */ typedef string t0; {}", links.collect::<String>());
    let files = vec![("small/ctf/metadata".into(), metadata.into()), fixture("small/ctf/channel0_2")];
    assert!(open("find", files).unwrap().error.unwrap().contains("an end to its nesting"));
}

#[test]
fn serving_steps_of_decades_do_not_overflow() {
    let (name, raw) = fixture("mindie-tiny/raw/ms_service_node-d-7100.db.gz");
    let mut database = rusqlite::Connection::open_in_memory().unwrap();
    database.deserialize_read_exact(rusqlite::MAIN_DB, &raw[..], raw.len(), false).unwrap();
    let stretched = |column| format!("{column} = ({column} - 1756000000000000000) * 90000000000");
    let [start, end] = ["timestamp", "endTimestamp"].map(stretched);
    database.execute_batch(&format!("DELETE FROM Mstx WHERE markId > 18; UPDATE Mstx SET {start}, {end}")).unwrap();
    let opened = open("find", vec![(name, database.serialize(rusqlite::MAIN_DB).unwrap().to_vec())]).unwrap();
    assert_eq!(opened.error, None);
}
