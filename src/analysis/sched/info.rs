//! What is known of the machine and of the recording.

use tracedrop_base::format;
use tracedrop_base::table::{ColumnInfo, Table, Unit};
use tracedrop_model::{Losses, State};
use tracedrop_protocol::sched::ScheduleInfo;

use super::Subject;
use super::cold::cpu_samples;
use super::cpus::unknown_time;

/// A name to show, and the keys that the tracers give it.
type Fact = (&'static str, &'static [&'static str]);

const SYSTEM: &[Fact] = &[
    ("Operating system", &["OS", "sysname"]),
    ("OS version", &["os release", "Kernel", "kernel_release"]),
    ("Kernel build", &["kernel_version"]),
    ("Architecture", &["arch", "Architecture"]),
    ("Vendor", &["cpuid"]),
    ("Processor", &["cpudesc"]),
    ("Memory", &["total memory"]),
    ("CPUs online", &["nrcpus online", "CPUs online"]),
];

const TASK: &[Fact] = &[
    ("Command", &["cmdline"]),
    ("Recorded on", &["captured on", "trace_creation_datetime"]),
    ("perf", &["perf version"]),
    ("trace-cmd", &["trace-cmd version"]),
    ("Tracer", &["tracer_name"]),
    ("Clock", &["Clock", "clockid"]),
];

pub fn describe(subject: &Subject) -> ScheduleInfo {
    let (run, schedule) = (&subject.run, subject.schedule());
    let (mut is_seen, mut has_stacks) = ([false; State::ALL.len()], false);
    for wait in schedule.threads.iter().flat_map(|thread| thread.waits.iter()).filter(|wait| wait.off_cpu().is_some()) {
        is_seen[wait.state as usize] = true;
        has_stacks |= wait.stack.is_some();
    }
    let mut states: Vec<_> =
        State::ALL.into_iter().filter(|&state| is_seen[state as usize] && state != State::New).collect();
    states.dedup_by_key(|state| state.name());
    let unknown = schedule.cpus.iter().map(|cpu| unknown_time(subject, cpu)).fold(0, i64::saturating_add);
    let columns = vec![
        ColumnInfo::new("Event", Unit::Plain, "As the kernel names it"),
        ColumnInfo::new("Count", Unit::Count, "How often it was recorded").with_bar().with_sum(),
    ];
    let rows = schedule.event_counts.iter().map(|(name, count)| vec![name.clone().into(), (*count).into()]).collect();
    let facts = [
        ("System", system(subject)),
        ("Recording", recording(subject)),
        ("Scheduling", scheduling(subject)),
        ("Losses", losses(schedule.losses, unknown)),
    ];
    ScheduleInfo {
        window: run.shift().to_session(schedule.window),
        has_delays: schedule.threads.iter().flat_map(|thread| thread.waits.iter()).any(|wait| wait.delay().is_some()),
        cpus: schedule.cpus.len() as u32,
        threads: schedule.threads.len() as u32,
        switches: switches(subject),
        lost_time: (schedule.losses != Losses::default()).then_some(unknown),
        has_stacks,
        has_samples: cpu_samples(run).is_some(),
        states,
        has_processes: subject.has_processes(),
        run_queues: schedule.cpus.iter().filter_map(|cpu| Some((cpu.number, run.track(cpu.run_queue?).id))).collect(),
        has_nodes: schedule.numa.is_some(),
        numa_fault: subject.numa_fault(),
        facts: facts.into_iter().map(|(title, facts)| (title.to_owned(), facts)).collect(),
        events: Table { columns, rows },
    }
}

fn switches(subject: &Subject) -> u64 {
    let schedule = subject.schedule();
    let on_cpus = schedule.cpus.iter().map(|cpu| cpu.switches.len()).sum::<usize>();
    on_cpus.max(schedule.threads.iter().map(|thread| thread.waits.len()).sum()) as u64
}

fn recorded(subject: &Subject, facts: &[Fact]) -> Vec<(String, String)> {
    let run = &subject.run;
    let found = facts.iter().filter_map(|&(name, keys)| {
        let (_, value) = run.metadata.iter().find(|(key, _)| keys.contains(&&**key))?;
        Some((name.to_owned(), run.args.read(*value).value().text().into_owned()))
    });
    found.collect()
}

fn system(subject: &Subject) -> Vec<(String, String)> {
    let mut facts: Vec<_> = subject.run.host.iter().map(|host| ("Host".to_owned(), host.clone())).collect();
    facts.extend(recorded(subject, SYSTEM));
    if !facts.iter().any(|(name, _)| name == SYSTEM[0].0) {
        facts.insert(usize::from(subject.run.host.is_some()), (SYSTEM[0].0.into(), "Linux".into()));
    }
    if !facts.iter().any(|(name, _)| name == SYSTEM[1].0) {
        facts.insert(usize::from(subject.run.host.is_some()) + 1, (SYSTEM[1].0.into(), "Not recorded".into()));
    }
    facts.push(("CPUs recorded".into(), subject.schedule().cpus.len().to_string()));
    let nodes = subject.numa().into_iter().flat_map(|map| map.nodes());
    facts.extend(nodes.map(|(node, cpus)| (format!("NUMA node {node}"), format!("CPUs {cpus}"))));
    facts
}

fn recording(subject: &Subject) -> Vec<(String, String)> {
    let mut facts = vec![("File".to_owned(), subject.run.name.clone())];
    facts.extend(recorded(subject, TASK));
    facts.push(("Duration".into(), format::duration(subject.schedule().window.duration())));
    let ending = facts.iter().find(|(name, _)| name == TASK[0].0).and_then(|(_, command)| ending(subject, command));
    facts.push(("Why it ended".into(), ending.unwrap_or("Not recorded".into())));
    facts
}

/// No tracer writes down why it stopped, but perf stops when the command that it started exits.
fn ending(subject: &Subject, command: &str) -> Option<String> {
    const NAME_BYTES: usize = 15;
    let is_command = |name: &str| {
        let programs = command.split(' ').skip(1).filter_map(|word| word.rsplit('/').next());
        programs.into_iter().any(|program| program == name || name.len() == NAME_BYTES && program.starts_with(name))
    };
    let exited = subject.threads(None).filter(|thread| thread.has_exited);
    let last = exited.max_by_key(|thread| thread.stints.last().map(|stint| stint.time.end))?;
    let name = subject.run.text(subject.run.threads[last.thread.index()].name).filter(|name| is_command(name))?;
    Some(format!("The command, {name}, exited"))
}

fn scheduling(subject: &Subject) -> Vec<(String, String)> {
    let schedule = subject.schedule();
    let mut facts = vec![("Threads".to_owned(), format::count(schedule.threads.len() as u64))];
    for (name, priorities) in [
        ("Real-time threads", 0..100),
        ("Deadline threads", i16::MIN..0),
        ("Threads with a lower nice", 100..120),
        ("Threads with a higher nice", 121..140),
    ] {
        let count = schedule
            .threads
            .iter()
            .filter_map(|thread| thread.priority)
            .filter(|priority| priorities.contains(priority))
            .count();
        facts.extend((count > 0).then(|| (name.to_owned(), format::count(count as u64))));
    }
    facts.push(("Context switches".into(), format::count(switches(subject))));
    let is_recorded = |event: &&str| schedule.event_counts.iter().any(|(name, _)| name == event);
    let wake = ["sched_wakeup", "sched_waking"].into_iter().find(is_recorded);
    facts.push(("Delays start at".into(), wake.unwrap_or("Preemptions only: no wakes were recorded").into()));
    facts
}

fn losses(losses: Losses, unknown: i64) -> Vec<(String, String)> {
    let events = match losses {
        Losses { events: 0, gaps: 0, .. } => "None".to_owned(),
        Losses { events: 0, gaps, .. } => format!("Some, in {}", format::counted(gaps, "place")),
        Losses { events, gaps: 0, .. } => format::count(events),
        Losses { events, gaps, .. } => format!("{}, in {}", format::count(events), format::counted(gaps, "place")),
    };
    let facts = [
        ("Dropped events", events),
        ("Broken switch chains", format::count(losses.broken_chains)),
        ("Unknown CPU time", format::duration(unknown)),
    ];
    facts.map(|(name, value)| (name.to_owned(), value)).into()
}
