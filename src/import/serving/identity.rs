//! Whether two files hold the same recording. It goes by the times of their slices, which the parser rounds.

use tracedrop_model::{OsId, Process, ProcessIx, Run, SliceTrack};

use crate::ascend;
use crate::sqlite::tables::{Tables, time};

/// The parser keeps microseconds since 1970 in a float.
const ROUNDING_NS: i64 = 1000;
/// More than a process takes to wind up, with events that only one encoding keeps.
const CUT_NS: i64 = 10_000_000;
const LANDMARKS: usize = 256;

fn tracks(run: &Run, process: ProcessIx) -> impl Iterator<Item = &SliceTrack> {
    run.tracks.iter().filter(move |track| track.process == Some(process)).filter_map(|track| track.slices())
}

fn slice_count(run: &Run, process: ProcessIx) -> usize {
    tracks(run, process).map(|track| track.slices.len()).sum()
}

fn has_slice_at(run: &Run, process: ProcessIx, ts: i64) -> bool {
    tracks(run, process).any(|track| track.first_from(ts - ROUNDING_NS) < track.first_from(ts + ROUNDING_NS))
}

pub fn host_of<'a>(run: &'a Run, process: &Process) -> Option<&'a str> {
    run.text(process.labels)?.split(',').next()
}

fn are_on_different_hosts(a: (&Run, ProcessIx), b: (&Run, ProcessIx)) -> bool {
    let [a, b] = [a, b].map(|(run, process)| host_of(run, &run.processes[process.index()]));
    a.zip(b).is_some_and(|(a, b)| a != b)
}

/// The pid of a process whose own is taken by one on another host.
pub fn pid_on_host(run: &mut Run, pid: i64, host: &str) -> OsId {
    OsId::Text(run.strings.intern(&format!("{pid}-{host}")))
}

/// Renames the processes of `new` whose pids `open` has on another host.
pub fn tell_hosts_apart(open: &Run, new: &mut Run) {
    for index in 0..new.processes.len() {
        let process = &new.processes[index];
        let (OsId::Number(pid), Some(host)) = (process.pid, host_of(new, process).map(str::to_owned)) else { continue };
        let namesake = process_with_pid(open, &pid.to_string());
        if namesake.is_some_and(|known| are_on_different_hosts((open, known), (new, ProcessIx(index as u32)))) {
            new.processes[index].pid = pid_on_host(new, pid, &host);
        }
    }
}

/// Whether the process with fewer slices lies in the other. A few may be missing, as parsers drop and add events, but
/// not the last: two replays of one workload can be alike until late.
fn is_same_process(a: (&Run, ProcessIx), b: (&Run, ProcessIx)) -> bool {
    if are_on_different_hosts(a, b) {
        return false;
    }
    let (part, whole) = if slice_count(a.0, a.1) <= slice_count(b.0, b.1) { (a, b) } else { (b, a) };
    let starts = || tracks(part.0, part.1).flat_map(|track| track.slices.iter()).map(|slice| slice.start);
    let is_there = |ts: &i64| has_slice_at(whole.0, whole.1, *ts);
    let landmarks: Vec<_> = starts().step_by(slice_count(part.0, part.1) / LANDMARKS + 1).collect();
    starts().max().is_some_and(|last| is_there(&last))
        && landmarks.iter().filter(|ts| !is_there(ts)).count() * 10 <= landmarks.len()
}

fn process_with_pid(run: &Run, pid: &str) -> Option<ProcessIx> {
    run.processes.iter().position(|process| run.os_id_text(process.pid) == pid).map(|index| ProcessIx(index as u32))
}

/// The processes of `new` whose pids `open` lacks.
pub fn missing_processes(open: &Run, new: &Run) -> Vec<ProcessIx> {
    let processes = (0..).map(ProcessIx).zip(&new.processes);
    processes
        .filter(|(_, process)| process_with_pid(open, &new.os_id_text(process.pid)).is_none())
        .map(|(ix, _)| ix)
        .collect()
}

/// The processes with slices that both have: in `open`, and in `new`.
fn shared_processes(open: &Run, new: &Run) -> Vec<(ProcessIx, ProcessIx)> {
    let pairs = (0..).map(ProcessIx).zip(&new.processes);
    let pairs = pairs.filter_map(|(ix, process)| Some((process_with_pid(open, &new.os_id_text(process.pid))?, ix)));
    pairs.filter(|&(known, ix)| slice_count(open, known) > 0 && slice_count(new, ix) > 0).collect()
}

/// Whether they have processes in common, and all of those are the same.
pub fn is_same_capture(open: &Run, new: &Run) -> bool {
    let shared = shared_processes(open, new);
    !shared.is_empty() && shared.into_iter().all(|(known, ix)| is_same_process((open, known), (new, ix)))
}

/// Whether `open` was read from a file of the same capture that was cut off.
pub fn is_cut_short(open: &Run, new: &Run) -> bool {
    let last = |run, process| tracks(run, process).filter_map(|track| Some(track.slices.last()?.start)).max();
    let lacks_end =
        |(known, ix)| last(open, known).zip(last(new, ix)).is_some_and(|(ours, theirs)| theirs - ours > CUT_NS);
    shared_processes(open, new).into_iter().any(lacks_end)
}

/// Whether a look at a few rows shows that `open` has all that a `profiler.db` holds, which spares reading it.
pub(super) fn holds_database(open: &Run, tables: &Tables) -> bool {
    let threads = tables.sample("thread", ["track_id", "pid"], 1, 1 << 20);
    let pids = threads.iter().map(|[_, pid]| pid.text()).filter(|pid| !pid.is_empty());
    let slices = tables.sample("slice", ["track_id", "timestamp"], LANDMARKS as i64, 1);
    let is_there = |[track, ts]: &[tracedrop_base::table::Value; 2]| {
        let [_, pid] = threads.iter().find(|[id, _]| id == track)?;
        has_slice_at(open, process_with_pid(open, &pid.text())?, time(ts)?).then_some(())
    };
    !slices.is_empty()
        && slices.iter().all(|slice| is_there(slice).is_some())
        && pids.into_iter().all(|pid| process_with_pid(open, &pid).is_some())
}

/// Whether `run` has NPU tasks, by which [`holds_system_trace`] can know it.
pub fn is_system_trace(run: &Run) -> bool {
    ascend::hardware(run).next().is_some()
}

/// Whether `open` has the NPU tasks of the system trace `new` and no fewer slices, as when the parser has embedded a rank's
/// trace or the profiler has exported it twice. The pids of such layers are made up, so they do not count.
pub fn holds_system_trace(open: &Run, new: &Run) -> bool {
    let is_held = |process| {
        let mut starts = tracks(new, process).flat_map(|track| track.slices.iter()).take(LANDMARKS).peekable();
        starts.peek().is_some()
            && starts.all(|slice| ascend::hardware(open).any(|known| has_slice_at(open, known, slice.start)))
    };
    ascend::hardware(new).all(is_held) && open.totals().slices >= new.totals().slices
}
