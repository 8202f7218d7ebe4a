//! What all domains share: the cache, pausing and main tables.

mod cache;
mod main_tables;
mod overview;
mod pausing;

use std::path::Path;
use std::rc::Rc;

use futures_lite::future::block_on;
use tracedrop_engine::Engine;
use tracedrop_engine::native::files_at;
use tracedrop_model::Bytes;

fn add(engine: &Rc<Engine>, files: Vec<(String, Bytes)>) {
    assert_eq!(block_on(engine.open(files, Default::default(), |_| {})).error, None);
}

fn at(path: impl AsRef<Path>) -> Vec<(String, Bytes)> {
    files_at(&tracedrop_testing::checkout(path)).unwrap()
}

fn text(content: String) -> Vec<(String, Bytes)> {
    vec![("input".into(), Bytes::new(content.into_bytes()))]
}

/// One CPU on which the threads `a` and `b` preempt each other, `a` running for 10 µs at a time and `b` for 30 µs.
fn switches(count: u32) -> String {
    let line = |number: u32| {
        let [(from, from_tid), (to, to_tid)] =
            [number, number + 1].map(|turn| [("a", 11), ("b", 12)][turn as usize % 2]);
        format!(
            "{from}-{from_tid} [000] d..2. 1.{:06}: sched_switch: prev_comm={from} prev_pid={from_tid} prev_prio=120 \
             prev_state=R ==> next_comm={to} next_pid={to_tid} next_prio=120\n",
            number / 2 * 40 + number % 2 * 30
        )
    };
    "# tracer: nop\n".to_owned() + &(0..count).map(line).collect::<String>()
}
