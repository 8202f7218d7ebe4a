use std::path::PathBuf;

use futures_lite::future::block_on;
use tracedrop_base::RunId;
use tracedrop_engine::Answer;
use tracedrop_protocol::sched::Scope;
use tracedrop_protocol::session::ChangeSettings;

pub use self::shared::{Session, read};

#[path = "../profiles/support.rs"]
#[allow(dead_code, reason = "the tests of profiles use the rest")]
mod shared;

pub const WHOLE: Scope = Scope { run: RunId(0), range: None };

pub fn fixture(name: &str) -> PathBuf {
    shared::fixtures().join("sched").join(name)
}

pub fn example() -> Vec<u8> {
    read(&tracedrop_testing::checkout("www/examples/busy-server/perf-sched.txt.zst"))
}

impl Session {
    pub fn ask<Request: Answer>(&self, request: Request) -> Request::Reply {
        block_on(self.0.ask(request)).unwrap()
    }

    pub fn with_nodes(self, map: &str) -> Self {
        self.ask(ChangeSettings([("numa".into(), map.into())].into()));
        self
    }
}

/// ftrace text from lines of `MICROSECOND CPU` and then `PREV STATE NEXT`, `WAKER wakes TID CPU` or `TID moves CPU`.
/// `signals` in place of `wakes` is the `sched_waking` before it. Thread 7 is named `t7`, and time starts at 1 s.
pub fn ftrace(script: &str) -> String {
    let line = |line: &str| {
        let (tid, event) = match line.split_whitespace().skip(2).collect::<Vec<_>>()[..] {
            [waker, verb @ ("wakes" | "signals"), tid, cpu] => {
                let event = if verb == "wakes" { "sched_wakeup" } else { "sched_waking" };
                (waker, format!("{event}: comm=t{tid} pid={tid} prio=120 target_cpu={cpu}"))
            }
            [tid, "moves", cpu] => {
                ("0", format!("sched_migrate_task: comm=t{tid} pid={tid} prio=120 orig_cpu=0 dest_cpu={cpu}"))
            }
            [prev, state, next] => (
                prev,
                format!(
                    "sched_switch: prev_comm=t{prev} prev_pid={prev} prev_prio=120 prev_state={state} ==> next_comm=t{next} next_pid={next} next_prio=120"
                ),
            ),
            _ => return format!("{line}\n"),
        };
        let [time, cpu] = [0, 1].map(|word| line.split_whitespace().nth(word).unwrap());
        format!("t{tid}-{tid} [{cpu}] d..2. 1.{time:0>6}: {event}\n")
    };
    script
        .lines()
        .map(
            |text| {
                if text.trim_start().starts_with(char::is_numeric) { line(text) } else { format!("{}\n", text.trim()) }
            },
        )
        .collect()
}
