mod gpu;
mod pid_reuse;
mod samples;
mod system;
mod track_events;

use crate::support::proto::*;

const THREAD: u64 = 10;

fn packet(fields: &[Vec<u8>]) -> Vec<u8> {
    nested(1, &[fields.concat(), number(10, 1)])
}

fn event(ts: u64, fields: &[Vec<u8>]) -> Vec<u8> {
    packet(&[number(8, ts), nested(11, fields), number(13, 2)])
}

fn thread_descriptor() -> Vec<u8> {
    packet(&[nested(60, &[number(1, THREAD), nested(4, &[number(1, 7), number(2, 8), text(5, "main")])])])
}

/// Clears the sequence's state, interns the name `work` and the argument name `n`, and sets `defaults`.
fn start(defaults: &[Vec<u8>]) -> Vec<u8> {
    let interned = nested(12, &[nested(2, &[number(1, 1), text(2, "work")]), nested(3, &[number(1, 1), text(2, "n")])]);
    packet(&[number(13, 1), interned, nested(59, &[defaults.concat(), nested(11, &[number(11, THREAD)])])])
}

fn work(from: u64, to: u64) -> Vec<u8> {
    [event(from, &[number(9, 1), number(10, 1)]), event(to, &[number(9, 2)])].concat()
}

/// A clock's reading in a snapshot.
fn clock(id: u64, ts: u64) -> Vec<u8> {
    nested(1, &[number(1, id), number(2, ts)])
}
