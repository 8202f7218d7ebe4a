//! Tracks, and the threads and processes that they belong to.

use tracedrop_analysis::tables::Kind::{Integer, Text};
use tracedrop_analysis::tables::Order::{Ascending, Id};
use tracedrop_analysis::tables::{Definition, Part, define, each_run};
use tracedrop_base::table::{Cell, Value};
use tracedrop_model::{OsId, ProcessIx, ThreadIx, Track, TrackIx};
use tracedrop_trace::{Inputs, OpenRun, Trace};

pub fn tables() -> Vec<Definition> {
    [track(), thread(), process()].map(|table| table.made_from(Inputs::EVENTS)).into()
}

fn os_id(run: &OpenRun, id: OsId) -> Cell<'_> {
    match id {
        OsId::Number(number) => number.into(),
        OsId::Text(text) => run.strings[text].into(),
    }
}

fn upid(run: &OpenRun, process: Option<ProcessIx>) -> Value {
    process.map(|process| run.process_id(process).0).into()
}

struct Tracks {
    run: OpenRun,
    listed: Vec<TrackIx>,
}

impl Tracks {
    fn at(&self, row: usize) -> &Track {
        &self.run.tracks[self.listed[row].index()]
    }
}

fn track() -> Definition {
    let parts = |trace: &Trace, _: &[Value]| {
        let parts = trace.runs().iter().map(|run| {
            let listed: Vec<_> =
                run.open_tracks().filter(|open| open.track.is_in_tables()).map(|open| open.ix()).collect();
            Part { run: Some(run.id), rows: listed.len(), data: Tracks { run: run.clone(), listed } }
        });
        Ok(parts.collect())
    };
    define("track", "The lanes of the timeline", parts)
        .ordered("id", Ascending, "The track's id", |tracks, row| tracks.run.track(tracks.listed[row]).id.0.into())
        .column("name", Text, "Its name, or that of its thread", |tracks, row| {
            tracks.run.track_name(tracks.at(row)).into()
        })
        .column("kind", Text, "What it holds, such as thread, async or counter", |tracks, row| {
            tracks.at(row).kind.name().into()
        })
        .column("utid", Integer, "Its thread, if it has one: thread.utid", |tracks, row| {
            tracks.at(row).thread.map(|thread| tracks.run.thread_id(thread).0).into()
        })
        .column("upid", Integer, "Its process, if it has one: process.upid", |tracks, row| {
            upid(&tracks.run, tracks.at(row).process)
        })
        .finish()
}

fn thread() -> Definition {
    define("thread", "Threads", |trace, _| Ok(each_run(trace, |run| run.threads.len())))
        .ordered("utid", Id, "The thread's unique id", |run, row| run.thread_id(ThreadIx(row as u32)).0.into())
        .column("tid", Integer, "Its id in the file, which may be text", |run, row| os_id(run, run.threads[row].tid))
        .column("name", Text, "Its name", |run, row| run.text(run.threads[row].name).into())
        .column("upid", Integer, "Its process: process.upid", |run, row| upid(run, run.threads[row].process))
        .finish()
}

fn process() -> Definition {
    define("process", "Processes", |trace, _| Ok(each_run(trace, |run| run.processes.len())))
        .ordered("upid", Id, "The process's unique id", |run, row| upid(run, Some(ProcessIx(row as u32))))
        .column("pid", Integer, "Its id in the file, which may be text", |run, row| os_id(run, run.processes[row].pid))
        .column("name", Text, "Its name", |run, row| run.text(run.processes[row].name).into())
        .column("labels", Text, "What tells processes of one name apart", |run, row| {
            run.text(run.processes[row].labels).into()
        })
        .finish()
}
