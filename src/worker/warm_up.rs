//! JIT warm-up: rehearses the largest kinds of import, and some SQL, while the user is still choosing a file.
//!
//! A browser first compiles WebAssembly quickly and badly, and optimises a function only after it has run for a while.
//! Without a rehearsal, the first part of the first file is read at that lower speed.

use std::io::Read;
use std::rc::Rc;

use flate2::Compression;
use flate2::bufread::GzEncoder;
use gloo::timers::callback::Timeout;
use tracedrop_base::{Buckets, RunId, TrackId};
use tracedrop_engine::Engine;
use tracedrop_model::{Bytes, Host};
use tracedrop_protocol::call_tree::{GetFlame, Room, Tree, TreeSource};
use tracedrop_protocol::profile::{GetProfileChoices, Samples};
use tracedrop_protocol::sched::{ColdStacks, ColdWeight, DescribeSchedule, Scope};
use tracedrop_protocol::sql::Query;
use tracedrop_protocol::timeline::{GetLanes, Lane};
use tracedrop_protocol::{Call, encode};

use crate::host::BrowserHost;

/// Files that come with the page's address arrive sooner, and cancel the rehearsal before its long part.
const IDLE_MS: u32 = 150;
const ROUNDS: u64 = 6000;

/// In each, `@` stands for a time and `#` for one of a few numbers.
const PIECES: [&str; 3] = [
    r#"{"ph": "X", "cat": "c", "name": "inner function number #", "pid": 1, "tid": 1, "ts": @1.500, "dur": 1.250},
    {"ph": "X", "cat": "d", "name": "outer", "pid": 1, "tid": 1, "ts": @0.000, "dur": 9.000, "args": {"a": [@, "b"], "n": @}},
    {"name":"@","ph":"B","ts":"@0.000","pid":1,"tid":2#,"tts":@},{"ph":"E","ts":"@5.000","pid":1,"tid":2#},
    {"args":{"file":"a/b.cc","line":#},"cat":"e","name":"mark","ph":"I","pid":1,"s":"t","tid":2#,"ts":@2,"tts":@},
    {"ph":"s","id":@,"pid":1,"tid":1,"ts":@0},{"ph":"f","id":@,"pid":1,"tid":2#,"ts":@1,"bp":"e"},
"#,
    "app 1# [001] 1.@: 1000 cpu-clock:\n\t1c7# inner#+0x5 (/usr/lib/libc.so.6)\n\t1a3 outer+0x25 (/usr/bin/app)\n\n",
    " app-1# [002] d..2. 1.@: sched_switch: prev_comm=app prev_pid=1# prev_prio=120 prev_state=S ==> next_comm=sh next_pid=7 next_prio=120
 sh-7 [002] d..2. 1.@: sched_wakeup: comm=app pid=1# prio=120 target_cpu=002
 sh-7 [002] d..2. 1.@: sched_switch: prev_comm=sh prev_pid=7 prev_prio=120 prev_state=R ==> next_comm=app next_pid=1# next_prio=120
",
];

/// For the first piece. A browser never swaps a function's code while it runs, and SQLite runs a whole aggregate in
/// one call, so without these the user's first long query would run unoptimised to its end.
const QUERIES: [&str; 8] = [
    "select name, count(*), avg(dur) from slice where dur > 1 and category like '%' group by name order by 2",
    "select ts / 100000, count(*), max(dur) from slice where ts between (select min(ts) from slice) and 1e18 group by 1",
    "select id, name from slice order by dur desc, ts limit 2000",
    "select p.name, p.category, avg(c.ts - p.ts) from slice c join slice p on p.id = c.parent_id group by 1, 2",
    "select lower(p.name), sum(c.dur / 1e3) from slice c join slice p on p.id = c.parent_id group by 1",
    "select count(distinct arg(id, 'n')), count(distinct arg(id, 'line')) from slice where category = 'd' or depth = 0",
    "select sum(gap) from (select ts - lag(ts + dur) over (partition by track_id order by ts) as gap from slice)",
    "select max(total) from (select sum(dur) over (order by ts) as total from slice where category = 'd')",
];

fn text(piece: &str, rounds: u64) -> String {
    let rounds = (0..rounds)
        .map(|round| piece.replace('@', &(100_000 + round).to_string()).replace('#', &(round % 7).to_string()));
    rounds.collect()
}

fn recording(piece: &str, rounds: u64) -> Bytes {
    Bytes::new(text(piece, rounds).into_bytes())
}

/// Many copies of one short member, so that the compressor does not run long enough to be optimised too.
fn gzipped(piece: &str) -> Bytes {
    const MEMBER_ROUNDS: u64 = 100;
    let mut member = Vec::new();
    let text = text(piece, MEMBER_ROUNDS);
    GzEncoder::new(text.as_bytes(), Compression::default()).read_to_end(&mut member).expect("it is all in memory");
    Bytes::new(member.repeat((ROUNDS / MEMBER_ROUNDS) as usize))
}

/// What `perf record -g -o -` writes: a header, the record that describes the event, and samples.
fn perf_data() -> Bytes {
    const DEPTH: u64 = 12;
    const IN_USER_SPACE: u64 = 2 << 32;
    // The address, the thread, the time, the period and the call chain.
    const SAMPLE_FIELDS: u64 = 0x127;
    let record =
        |kind: u64, body: Vec<u64>| [vec![kind | IN_USER_SPACE | (8 + 8 * body.len() as u64) << 48], body].concat();
    let event = record(64, vec![1 | 64 << 32, 0, 1000, SAMPLE_FIELDS, 0, 0, 0, 0]);
    let samples = (0..3 * ROUNDS).flat_map(|round| {
        let chain = (0..DEPTH).map(|depth| 0x1000 * (depth + 1) + (round >> depth) % 3);
        record(9, [0x1000, 1 << 32 | 1, 1000 * (round + 1), 1000, DEPTH].into_iter().chain(chain).collect())
    });
    let words = [u64::from_le_bytes(*b"PERFILE2"), 16].into_iter().chain(event).chain(samples);
    Bytes::new(words.flat_map(u64::to_le_bytes).collect::<Vec<_>>())
}

/// Opens the recording, and asks for what its first page shows. Views that it has no data for fail.
async fn perform(recording: Bytes) -> Rc<Engine> {
    let (engine, run) = (Engine::new(BrowserHost::new()), RunId(0));
    let summary = engine.open(vec![(String::new(), recording)], Default::default(), |_| {}).await.summary;
    let buckets = Buckets { start: summary.range.start, width: summary.range.duration() / 1000 + 1, count: 1000 };
    let lanes = vec![Lane::Row(TrackId(0), 0), Lane::Activity(None)];
    let lanes = GetLanes { buckets, lanes, stacks: Vec::new(), coloring: Default::default(), search: None };
    ask(&engine, lanes).await;
    ask(&engine, DescribeSchedule(run)).await;
    ask(&engine, GetProfileChoices(summary.first_profile())).await;
    let waits = ColdStacks { scope: Scope { run, range: None }, thread: None, state: None, weight: ColdWeight::Time };
    for source in [waits.into(), TreeSource::Samples(Samples::of_run(run))] {
        let tree = Tree { source, shape: Default::default() };
        ask(&engine, GetFlame { tree, zoom: Vec::new(), room: Room::across(1000), search: None }).await;
    }
    BrowserHost::new().pause().await;
    engine
}

/// Encoded, so that it runs the same copy of the code as the page's requests do.
async fn ask<Request: Call>(engine: &Rc<Engine>, request: Request) {
    engine.answer(Request::NAME, encode(&request), |_| {}).await.ok();
}

pub async fn rehearse() {
    // Even the first compilation waits until a function is called, and takes longer than a small file does.
    perform(recording(PIECES[0], 2)).await;
    let (ring, rung) = futures_channel::oneshot::channel();
    let _timer = Timeout::new(IDLE_MS, || ring.send(()).unwrap_or_default());
    rung.await.unwrap_or_default();
    crate::reader::start_early();
    let with_slices = perform(recording(PIECES[0], ROUNDS)).await;
    perform(gzipped(PIECES[0])).await;
    for piece in &PIECES[1..] {
        perform(recording(piece, ROUNDS)).await;
    }
    perform(perf_data()).await;
    for sql in QUERIES {
        ask(&with_slices, Query(sql.to_owned())).await;
        BrowserHost::new().pause().await;
    }
}

#[cfg(test)]
mod tests {
    use futures_lite::future::block_on;
    use tracedrop_model::MemoryHost;

    use super::*;

    #[test]
    fn each_piece_is_read_by_the_importer_that_it_is_meant_for() {
        let [json, script, ftrace] = PIECES.map(|piece| recording(piece, ROUNDS));
        let formats = [json, script, ftrace, gzipped(PIECES[0]), perf_data()].map(|content| {
            let files = vec![(String::new(), content)];
            let opened = block_on(Engine::new(MemoryHost).open(files, Default::default(), |_| {}));
            assert_eq!(opened.error, None);
            opened.summary.sources[0].format.clone().unwrap()
        });
        assert_eq!(formats, ["chrome-json", "perf-script", "ftrace", "chrome-json", "perf-data"]);
    }

    #[test]
    fn each_query_has_rows_to_work_on() {
        let engine = Engine::new(MemoryHost);
        block_on(engine.open(vec![(String::new(), recording(PIECES[0], 10))], Default::default(), |_| {}));
        for sql in QUERIES {
            assert!(!block_on(engine.ask(Query(sql.to_owned()))).unwrap().rows.is_empty(), "{sql}");
        }
    }
}
