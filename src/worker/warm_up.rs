//! Rehearses the largest kinds of import while the user is still choosing a file.
//!
//! A browser first compiles WebAssembly quickly and badly, and optimises a function only after it has run for a while.
//! Without a rehearsal, the first part of the first file is read at that lower speed.

use gloo::timers::callback::Timeout;
use tracedrop_engine::Engine;
use tracedrop_model::{Bytes, Host};

use crate::host::BrowserHost;

/// Files that come with the page's address arrive sooner, and cancel the rehearsal before it starts.
const IDLE_MS: u32 = 150;
const ROUNDS: u64 = 6000;
/// Small functions need many calls before they count as hot.
const REPEATS: usize = 5;

/// In each, `@` stands for a time and `#` for one of a few numbers.
const PIECES: [&str; 3] = [
    r#"{"ph": "X", "cat": "c", "name": "inner function number #", "pid": 1, "tid": 1, "ts": @1.500, "dur": 1.250},
    {"ph": "X", "cat": "d", "name": "outer", "pid": 1, "tid": 1, "ts": @0.000, "dur": 9.000, "args": {"a": [@, "b"]}},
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

fn recording(piece: &str) -> Vec<u8> {
    let rounds = (0..ROUNDS)
        .map(|round| piece.replace('@', &(100_000 + round).to_string()).replace('#', &(round % 7).to_string()));
    rounds.collect::<String>().into_bytes()
}

pub async fn rehearse() {
    let (ring, rung) = futures_channel::oneshot::channel();
    let _timer = Timeout::new(IDLE_MS, || ring.send(()).unwrap_or_default());
    rung.await.unwrap_or_default();
    crate::reader::start_early();
    for recording in PIECES.map(|piece| Bytes::new(recording(piece))) {
        for _ in 0..REPEATS {
            let engine = Engine::new(BrowserHost::new());
            engine.open(vec![(String::new(), recording.clone())], Default::default(), |_| {}).await;
            BrowserHost::new().pause().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_lite::future::block_on;
    use tracedrop_model::MemoryHost;

    use super::*;

    #[test]
    fn each_piece_is_read_by_the_importer_that_it_is_meant_for() {
        let formats = PIECES.map(|piece| {
            let files = vec![(String::new(), Bytes::new(recording(piece)))];
            let opened = block_on(Engine::new(MemoryHost).open(files, Default::default(), |_| {}));
            assert_eq!(opened.error, None);
            opened.summary.sources[0].format.clone().unwrap()
        });
        assert_eq!(formats, ["chrome-json", "perf-script", "ftrace"]);
    }
}
