//! The scheduler's slices and waits, and the figures of threads and CPUs.

use tracedrop_base::table::{Cell, Value};
use tracedrop_base::{Failure, TimeRange};
use tracedrop_model::{CpuSchedule, Occupant, OsId, Switch, ThreadIx, Wait, Waker};
use tracedrop_trace::{Inputs, OpenRun, Trace};

use super::cpus::cpu_columns;
use super::threads::thread_columns;
use super::usage::{Usage, usage};
use super::{Audience, Subject, cpu_table, thread_table};
use crate::tables::Kind::{Duration, Integer, Text};
use crate::tables::Order::AscendingInPart;
use crate::tables::{Definition, Part, define, of_each_run};

pub fn tables() -> Vec<Definition> {
    let threads = "How each thread was scheduled, over the whole recording";
    let cpus = "How each CPU was used, over the whole recording";
    let threads =
        of_each_run("thread_sched", threads, thread_columns(Audience::Sql).infos, async |trace, run, pace| {
            let Some(subject) = Subject::new(trace, run, TimeRange::ALL) else { return Ok(None) };
            Ok(Some(thread_table(subject, Audience::Sql, pace).await))
        });
    let cpus = of_each_run("cpu_sched", cpus, cpu_columns(Audience::Sql).infos, async |trace, run, pace| {
        let Some(subject) = Subject::new(trace, run, TimeRange::ALL) else { return Ok(None) };
        Ok(Some(cpu_table(subject, Audience::Sql, pace).await))
    });
    vec![
        slices().made_from(Inputs::EVENTS),
        waits().made_from(Inputs::EVENTS),
        threads.made_from(Inputs::SETTINGS),
        cpus.made_from(Inputs::SETTINGS),
        cpu_usage(),
    ]
}

fn subjects(trace: &Trace, range: TimeRange) -> impl Iterator<Item = Subject> {
    trace.runs().iter().filter_map(move |run| Subject::new(trace, run, range))
}

/// One CPU or one thread of a schedule, by its place there.
struct Member(Subject, usize);

impl Member {
    fn parts(trace: &Trace, rows: fn(&Subject) -> Vec<usize>) -> Vec<Part<Self>> {
        let parts = subjects(trace, TimeRange::ALL).flat_map(|subject| {
            let members = rows(&subject).into_iter().enumerate();
            members.map(move |(place, rows)| Part {
                run: Some(subject.run.id),
                rows,
                data: Self(subject.clone(), place),
            })
        });
        parts.collect()
    }

    fn cpu(&self) -> &CpuSchedule {
        &self.0.schedule().cpus[self.1]
    }

    fn switch(&self, row: usize) -> &Switch {
        &self.cpu().switches[row]
    }

    fn wait(&self, row: usize) -> &Wait {
        &self.0.schedule().threads[self.1].waits[row]
    }

    fn utid(&self, thread: ThreadIx) -> Value {
        self.0.run.thread_id(thread).0.into()
    }
}

fn cpu_cell(cpu: Option<u16>) -> Value {
    cpu.map(u32::from).into()
}

fn slices() -> Definition {
    let rows = |subject: &Subject| subject.schedule().cpus.iter().map(|cpu| cpu.switches.len()).collect();
    define("sched", "A row for each context switch, with the slice that it starts", move |trace, _| {
        Ok(Member::parts(trace, rows))
    })
    .ordered("ts", AscendingInPart, "When the CPU switched", |cpu, row| cpu.switch(row).ts.into())
    .column(
        "dur",
        Duration,
        "Until its next switch or the recording's end; NULL if events were lost in between",
        |cpu, row| {
            cpu.switch(row).is_known.then(|| cpu.cpu().slice_time(row, cpu.0.schedule().window).duration()).into()
        },
    )
    .column("cpu", Integer, "The CPU's number", |cpu, _| cpu_cell(Some(cpu.cpu().number)))
    .column("utid", Integer, "Who was switched in: thread.utid; NULL for the idle task", |cpu, row| {
        match cpu.switch(row).next {
            Occupant::Thread(thread) => cpu.utid(thread),
            _ => Cell::Null,
        }
    })
    .column("end_state", Text, "The state that it left in, such as R, S or D", |cpu, row| {
        cpu.switch(row).end_state.and_then(|state| state.letter()).into()
    })
    .column("priority", Integer, "The kernel's priority; 120 is nice 0", |cpu, row| {
        cpu.switch(row).priority.map(i64::from).into()
    })
    .finish()
}

fn waits() -> Definition {
    let rows = |subject: &Subject| subject.schedule().threads.iter().map(|thread| thread.waits.len()).collect();
    define("thread_wait", "A row for each switch-in, with the wait that it ends", move |trace, _| {
        Ok(Member::parts(trace, rows))
    })
    .column("ts", Integer, "When the thread left the CPU or was created", |thread, row| {
        thread.wait(row).off_cpu().map(|time| time.start).into()
    })
    .column("dur", Duration, "Its time off the CPU", |thread, row| {
        thread.wait(row).off_cpu().map(TimeRange::duration).into()
    })
    .column("delay", Duration, "The end part in which it was runnable", |thread, row| {
        thread.wait(row).delay().map(TimeRange::duration).into()
    })
    .column("utid", Integer, "Who waited: thread.utid", |thread, _| {
        thread.utid(thread.0.schedule().threads[thread.1].thread)
    })
    .column("state", Text, "Such as Sleeping, Uninterruptible, Preempted or New", |thread, row| {
        thread.wait(row).off_cpu().map(|_| thread.wait(row).state.name()).into()
    })
    .column("waker_utid", Integer, "Who woke it, unless an interrupt did: thread.utid", |thread, row| {
        match thread.wait(row).waker {
            Waker::Thread(waker) => thread.utid(waker),
            _ => Cell::Null,
        }
    })
    .column("cpu", Integer, "Where it ran next", |thread, row| cpu_cell(thread.wait(row).cpu))
    .finish()
}

fn cpu_usage() -> Definition {
    let parts = |trace: &Trace, arguments: &[Value]| {
        let bound = |place: usize, open| match arguments.get(place) {
            None | Some(Cell::Null) => Ok(open),
            Some(bound) => bound.integer().ok_or_else(|| Failure::new("cpu_usage takes two times in nanoseconds.")),
        };
        let parts = subjects(trace, TimeRange::new(bound(0, i64::MIN)?, bound(1, i64::MAX)?)).map(|subject| {
            let usage = usage(&subject);
            Part { run: Some(subject.run.id), rows: usage.len(), data: (subject.run, usage) }
        });
        Ok(parts.collect())
    };
    define::<(OpenRun, Vec<Usage>)>("cpu_usage", "Each thread's time on each CPU between two times", parts)
        .column("utid", Integer, "Who ran: thread.utid", |(run, usage), row| run.thread_id(usage[row].thread).0.into())
        .column("tid", Integer, "That thread's id", |(run, usage), row| {
            match run.threads[usage[row].thread.index()].tid {
                OsId::Number(tid) => tid.into(),
                OsId::Text(tid) => run.strings[tid].into(),
            }
        })
        .column("cpu", Integer, "Where it ran", |(_, usage), row| cpu_cell(usage[row].cpu))
        .column("on_cpu_ns", Duration, "For how long", |(_, usage), row| usage[row].time.into())
        .finish()
        .taking(&["start", "end"])
}
