//! `trace.dat` and CTF files that are written here, in layouts that the recorded ones do not have.

use crate::support::{Session, fixture, read};

const SLICES: &str = "SELECT ts, dur, cpu, tid, end_state, priority FROM sched LEFT JOIN thread USING (utid)";

/// Version 6 from a big-endian machine with 32-bit words, whose fields are in an order of their own.
fn trace_dat() -> Vec<u8> {
    trace_dat_with(&[])
}

/// Each option has its number and its bytes.
fn trace_dat_with(options: &[(u16, &[u8])]) -> Vec<u8> {
    let option =
        |(id, bytes): &(u16, &[u8])| [&id.to_be_bytes()[..], &(bytes.len() as u32).to_be_bytes(), bytes].concat();
    let sized = |text: &str| [&(text.len() as u64).to_be_bytes(), text.as_bytes()].concat();
    let field =
        |declaration, offset, size| format!("\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:1;\n");
    let names = ["int next_pid", "int next_prio", "int prev_pid", "int prev_prio", "long prev_state"];
    let fields: String = (0..).zip(names).map(|(place, name)| field(name, 8 + 4 * place, 4)).collect();
    let switch = |delta: u32, prev: u32, state: u32, next: u32| {
        [7 << 27 | delta, 300 << 16, prev, next, 120, prev, 120, state].map(u32::to_be_bytes).concat()
    };
    let long_delta = [30 << 27, 2_u32].map(u32::to_be_bytes).concat();
    let events = [switch(5, 0, 0, 7), long_delta, switch(1, 7, 2, 0)].concat();
    let mut file = [
        &b"\x17\x08\x44tracing6\0\x01\x04\0\0\x10\0header_page\0"[..],
        &sized(&(field("local_t commit", 8, 4) + &field("char data", 12, 4084))),
        b"header_event\0",
        &sized(""),
        b"\0\0\0\0\0\0\0\x01sched\0\0\0\0\x01",
        &sized(&format!("name: sched_switch\nID: 300\nformat:\n{fields}")),
        &[0; 16],
        b"\0\0\0\x01options  \0",
        &options.iter().flat_map(option).collect::<Vec<_>>(),
        b"\0\0flyrecord\0",
        &[4096_u64, 4096].map(u64::to_be_bytes).concat(),
    ]
    .concat();
    file.resize(4096, 0);
    file.extend([&1000_u64.to_be_bytes()[..], &(events.len() as u32).to_be_bytes(), &events].concat());
    file.resize(8192, 0);
    file
}

#[test]
fn a_trace_dat_is_read_by_its_own_layouts() {
    let length = (2 << 27) + 1;
    assert_eq!(
        Session::of(trace_dat()).rows(SLICES),
        [format!("1005|{length}|0|7|D|120"), format!("{}|0|0|NULL|NULL|120", 1005 + length)]
    );
}

#[test]
fn a_guests_trace_dat_is_put_on_its_hosts_clock() {
    // One CPU with two measurements, between which the offset is interpolated: 500 at time 5, and 700 at time 2005.
    let header = [0, 0, 1, 1, 2_u32].map(u32::to_be_bytes).concat();
    let columns = [5, 2005, 500, 700, 1, 1_u64].map(u64::to_be_bytes).concat();
    let session = Session::of(trace_dat_with(&[(12, &[header, columns].concat())]));
    assert_eq!(session.rows("SELECT min(ts) FROM sched"), [(1005 + 600).to_string()]);
}

#[test]
fn a_cpu_that_refused_events_has_an_unknown_end() {
    let statistics = b"CPU: 0\nentries: 0\noverrun: 0\ndropped events: 12\nread events: 2\n\0";
    let session = Session::of(trace_dat_with(&[(2, statistics)]));
    assert_eq!(session.rows("SELECT dur IS NULL FROM sched"), ["0", "1"]);
    assert_eq!(session.problems(), ["lost_events|12"]);
}

/// As LTTng writes it on x86: packed to bytes, with the compact header's 5 and 27 bits.
const METADATA: &str = r#"/* CTF 1.8 */
    typealias integer { size = 32; align = 8; signed = false; } := unsigned int;
    typealias integer { size = 64; align = 8; signed = false; map = clock.monotonic.value; } := clock_t;
    typedef integer { size = 32; align = 8; signed = 1; } int;
    trace { byte_order = le; packet.header := struct { unsigned int magic; }; };
    env { hostname = "box"; };
    clock { name = "monotonic"; freq = 500000000; offset_s = 2; };
    stream {
        packet.context := struct { clock_t timestamp_begin; unsigned int content_size, packet_size, events_discarded, cpu_id; };
        event.header := struct {
            enum : integer { size = 5; align = 1; } { compact = 0 ... 30, extended = 31 } id;
            variant <id> {
                struct { integer { size = 27; align = 1; map = clock.monotonic.value; } timestamp; } compact;
                struct { unsigned int id; clock_t timestamp; } extended;
            } v;
        } align(8);
    };
    event { name = "sched_switch"; id = 3; fields := struct {
        string _prev_comm; int _prev_tid; int _prev_prio;
        enum : int { "TASK_RUNNING" = 0, "TASK_INTERRUPTIBLE" } _prev_state;
        int _count; int _unused[_count]; int _next_tid; int _next_prio;
    }; };"#;

fn ctf_stream() -> Vec<u8> {
    let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let switch = |low: u32, prev, state, next| {
        [words(&[low << 5 | 3]), b"job\0".to_vec(), words(&[prev, 20, state, 2, 0, 0, next, 25])].concat()
    };
    let packet = |clock: u32, discarded, events: Vec<u8>| {
        let bits = 8 * (28 + events.len() as u32);
        [words(&[0xc1fc_1fc1, clock, 0, bits, bits + 32, discarded, 2]), events, vec![0; 4]].concat()
    };
    let wrap = 1 << 27;
    let first = [switch(wrap - 10, 0, 0, 7), switch(5, 7, 1, 8)].concat();
    [packet(wrap - 20, 4, first), packet(wrap + 50, 4, switch(50, 8, 1, 0))].concat()
}

fn ctf(metadata: &[u8], stream: &[u8]) -> Session {
    Session::new().add([("run/kernel/metadata", metadata.to_vec()), ("run/kernel/channel0_2", stream.to_vec())])
}

#[test]
fn a_packed_ctf_trace_follows_its_clock_and_its_losses() {
    let session = ctf(METADATA.as_bytes(), &ctf_stream());
    let at = |cycles: i64| 2_000_000_000 + 2 * ((1 << 27) + cycles);
    let expected = [
        format!("{}|30|2|7|S|125", at(-10)),
        format!("{}|NULL|2|8|NULL|125", at(5)),
        format!("{}|0|2|NULL|NULL|125", at(50)),
    ];
    assert_eq!(session.rows(SLICES), expected);
    assert_eq!(
        (session.rows("SELECT name, host FROM run"), session.problems()),
        (vec!["run|box".into()], vec!["lost_events|4".into()])
    );
    assert!(Session::of(ctf_stream()).refusal("input").unwrap().contains("open the whole folder"));
}

/// The metadata of the small CTF 2 trace, and its three packets. The second counts four discarded events.
fn ctf_2() -> (Vec<u8>, [Vec<u8>; 3]) {
    let [metadata, mut stream] = ["metadata", "channel0_2"].map(|name| read(&fixture("../small/ctf2").join(name)));
    let packets = [(); 3].map(|()| {
        let bits = u32::from_le_bytes(stream[36..40].try_into().unwrap());
        stream.drain(..bits as usize / 8).collect()
    });
    (metadata, packets)
}

#[test]
fn a_ctf_stream_gives_the_same_however_it_is_divided_and_packed() {
    let (metadata, [first, second, third]) = ctf_2();
    let stream = [&first[..], &second, &third].concat();
    let outcome = |session: Session| (session.rows(SLICES), session.rows("SELECT name FROM run"), session.problems());
    let whole = outcome(ctf(&metadata, &stream));
    assert_eq!(whole.0.len(), 5);

    // With `--tracefile-count`, the newest packets may be in the file with the lowest number.
    let files = [("0", &third), ("1", &first), ("2", &second)].map(|(n, packet)| (format!("channel0_2_{n}"), packet));
    let files = files.into_iter().chain([("metadata".into(), &metadata)]);
    let files: Vec<_> = files.map(|(name, bytes)| (format!("run/kernel/{name}"), bytes.clone())).collect();
    assert_eq!(outcome(Session::new().add(files.iter().map(|(name, bytes)| (&**name, bytes.clone())))), whole);

    let rotated = Session::new().add([
        ("run/archives/20260101T120000+0100-20260101T120100+0100-0/kernel/metadata", metadata.clone()),
        ("run/archives/20260101T120000+0100-20260101T120100+0100-0/kernel/channel0_2", [first, second].concat()),
        ("run/archives/20260101T120100+0100-20260101T120200+0100-1/kernel/metadata", metadata.clone()),
        ("run/archives/20260101T120100+0100-20260101T120200+0100-1/kernel/channel0_2", third),
    ]);
    assert_eq!(outcome(rotated), whole);

    // The header of a metadata packet has 37 bytes from LTTng's kernel tracer, and 44 in CTF2-PMETA-1.0.
    for tail in [&[2, 0][..], &[2, 0, 0, 0, 0, 0x60, 1, 0, 0]] {
        let packet = |text: &[u8]| {
            let bits = 8 * (35 + tail.len() + text.len()) as u32;
            let sizes = [bits, bits + 24].map(u32::to_le_bytes).concat();
            [&0x75d1_1d57_u32.to_le_bytes()[..], &[0; 20], &sizes, &[0; 3], tail, text, &[0; 3]].concat()
        };
        assert_eq!(outcome(ctf(&metadata.chunks(1000).flat_map(packet).collect::<Vec<_>>(), &stream)), whole);
    }
}

#[test]
fn the_time_of_a_missing_ctf_packet_is_nobodys() {
    let (metadata, [first, _, third]) = ctf_2();
    let session = ctf(&metadata, &[first, third].concat());
    // The switches are at 0, 30, 140 and 200 ns, and the missing one at 80.
    assert_eq!(session.rows("SELECT on_cpu_ns, unknown_ns FROM cpu_sched"), ["90|110"]);
}

#[test]
fn a_damaged_file_never_gives_more_switches_than_it_has_room_for() {
    let damaged = |bytes: &[u8], step| {
        let places =
            (0..bytes.len()).step_by(step).filter(|&at| !(600..4096).contains(&at) && at < 4200 || bytes.len() < 4096);
        let changes =
            places.flat_map(|at| [bytes[..at].to_vec(), [&bytes[..at], &[!bytes[at]], &bytes[at + 1..]].concat()]);
        changes.collect::<Vec<_>>()
    };
    let (dats, streams) = (damaged(&trace_dat(), 1).into_iter().map(Session::of), damaged(&ctf_stream(), 1));
    let streams = streams.iter().map(|stream| ctf(METADATA.as_bytes(), stream));
    let texts = damaged(METADATA.as_bytes(), 3).into_iter().map(|metadata| ctf(&metadata, &ctf_stream()));
    for session in dats.chain(streams).chain(texts) {
        let trace = session.0.trace();
        let cpus = trace.runs().iter().flat_map(|run| &*run.schedule).flat_map(|schedule| &schedule.cpus);
        assert!(cpus.map(|cpu| cpu.switches.len()).sum::<usize>() <= 3);
    }
}
