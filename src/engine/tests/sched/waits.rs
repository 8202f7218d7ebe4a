//! Losses, the story of a wait, and findings.

use std::collections::HashSet;

use tracedrop_base::{RunId, SessionTime, ThreadId};
use tracedrop_protocol::sched::{ExplainWait, GetLinks, WaitRef};

use crate::support::{Session, WHOLE, example, fixture, ftrace, read};

fn utid(session: &Session, tid: u32) -> ThreadId {
    ThreadId(session.rows(&format!("SELECT utid FROM thread_sched WHERE tid = {tid}"))[0].parse().unwrap())
}

#[test]
fn time_around_lost_events_is_nobodys() {
    let session = Session::of(ftrace(
        "0 0 0 R 1
         10 0 1 S 2
         CPU:0 [LOST 5 EVENTS]
         30 0 2 S 1
         40 0 3 S 0
         50 0 0 R 1",
    ));
    assert_eq!(session.rows("SELECT on_cpu_ns, off_cpu_ns, unknown_ns FROM cpu_sched"), ["10000|10000|30000"]);
    assert_eq!(
        session.rows("SELECT tid, on_cpu_ns, delay_total_ns FROM thread_sched ORDER BY 1"),
        ["1|10000|NULL", "2|0|NULL", "3|0|NULL"]
    );
    assert_eq!(session.problems(), ["broken_switch_chain|1", "lost_events|5"]);
    // The header has 1301 of 1910 kept.
    assert_eq!(Session::of(read(&fixture("ftrace-overrun.txt.gz"))).problems(), ["lost_events|609"]);
}

#[test]
fn what_a_ring_buffer_overwrote_is_nobodys() {
    // Thread 2 is queued for CPU 1 at 20 µs. That it ran there is overwritten, with all else before 9 ms.
    for [header, mark] in [["# entries-in-buffer/entries-written: 6/90", ""], ["", "##### CPU 1 buffer started ####"]] {
        let session = Session::of(ftrace(&format!(
            "{header}
             0 0 2 S 1
             20 0 1 wakes 2 1
             {mark}
             9000 1 3 R 2
             9500 1 2 S 3
             10000 0 1 S 0"
        )));
        assert_eq!(session.rows("SELECT on_cpu_ns, unknown_ns FROM cpu_sched"), ["10000000|0", "1000000|9000000"]);
        assert_eq!(
            session.rows("SELECT tid, on_cpu_ns, delay_total_ns FROM thread_sched ORDER BY 1"),
            ["1|10000000|NULL", "2|500000|NULL", "3|500000|500000"]
        );
    }
}

#[test]
fn no_finding_rests_on_a_delay_across_lost_events() {
    // Thread 1 is runnable from 1 to 31 ms and from 40 to 52 ms. CPU 1 is busy in the meantime.
    let session = |meanwhile: &str| {
        Session::of(ftrace(&format!(
            "1000 0 1 R 2
             2000 1 0 R 3
             {meanwhile}
             31000 0 2 S 1
             40000 0 1 R 2
             52000 0 2 S 1"
        )))
    };
    let broken_chain = "20000 1 4 S 0";
    for (meanwhile, impact) in [
        ("20000 1 3 S 0", "42000000"),
        ("CPU:1 [LOST 5 EVENTS]\n20000 1 3 S 0", "12000000"),
        (broken_chain, "12000000"),
    ] {
        let session = session(meanwhile);
        assert_eq!(session.rows("SELECT impact_ns FROM finding WHERE kind = 'scheduling_delay'"), [impact]);
        assert_eq!(session.rows("SELECT delay_total_ns FROM thread_sched WHERE tid = 1"), ["42000000"]);
        let first = WaitRef::Ending { run: RunId(0), thread: utid(&session, 1), at: SessionTime(30_000_000) };
        assert_eq!(session.ask(ExplainWait(first)).unwrap().wait.spans_gap, impact != "42000000");
    }
}

#[test]
fn a_wait_is_explained_by_its_wakers_and_by_who_had_its_cpus() {
    let session = Session::of(ftrace(
        "0 0 1 D 4
         0 1 2 S 3
         0 2 0 R 5
         20 1 3 wakes 2 1
         25 1 3 S 2
         30 1 2 wakes 1 0
         70 0 1 moves 2
         80 2 5 R 1",
    ));
    let story = session
        .ask(ExplainWait(WaitRef::Ending { run: RunId(0), thread: utid(&session, 1), at: SessionTime(80_000) }))
        .unwrap();
    assert_eq!((story.wait.time.duration(), story.wait.delay), (80_000, Some(50_000)));
    let wakers: Vec<_> = story.wakers.iter().map(|link| (&*link.waker, link.ts.0)).collect();
    assert_eq!(wakers, [("t2 (2)", 30_000), ("t3 (3)", 20_000)]);
    let holders: Vec<_> = story.holders.iter().map(|holder| (&*holder.name, holder.cpu, holder.time)).collect();
    assert_eq!(holders, [("t4 (4)", 0, 40_000), ("t5 (5)", 2, 10_000)]);
    assert_eq!(session.ask(ExplainWait(WaitRef::Behind(story.wait.slice.unwrap()))), Some(story));
    // The arrows are drawn, but SQL's `flow` is for recorded slices.
    assert_eq!(
        (session.0.trace().runs()[0].flows.len(), session.rows("SELECT count(*) FROM flow")),
        (2, vec!["0".into()])
    );
}

#[test]
fn the_chain_of_wakers_ends_where_the_wake_up_was_sent() {
    // Thread 2 sends the wake-up at 30 µs. Before it arrives at 60, thread 2 sleeps and is woken again, by thread 4.
    let session = Session::of(ftrace(
        "0 0 1 S 0
         0 1 2 S 3
         20 1 3 wakes 2 1
         25 1 3 S 2
         30 1 2 signals 1 0
         35 1 2 S 4
         40 1 4 wakes 2 1
         45 1 4 S 2
         60 0 0 wakes 1 0
         70 0 0 R 1",
    ));
    let wait = WaitRef::Ending { run: RunId(0), thread: utid(&session, 1), at: SessionTime(70_000) };
    let story = session.ask(ExplainWait(wait)).unwrap();
    let wakers: Vec<_> = story.wakers.iter().map(|link| (&*link.waker, link.ts.0)).collect();
    assert_eq!((story.wait.delay, wakers), (Some(10_000), vec![("t2 (2)", 30_000), ("t3 (3)", 20_000)]));
}

/// Each link of each wait's chain is looked up among the `sched_waking` lines of the text, by time and by thread.
#[test]
fn every_link_of_a_recorded_chain_is_a_line_of_the_recording() {
    let text = String::from_utf8(read(&fixture("ftrace-tgid.txt.gz"))).unwrap();
    let wakes = text.lines().filter_map(|line| {
        let (head, fields) = line.split_once(": sched_waking: ").or_else(|| line.split_once(": sched_wakeup_new: "))?;
        let microseconds: i64 = head.rsplit(' ').next()?.replace('.', "").parse().ok()?;
        Some((1000 * microseconds, fields.rsplit_once(" pid=")?.1.split(' ').next()?.to_owned()))
    });
    let wakes: HashSet<_> = wakes.collect();
    let session = Session::of(text.as_str());
    let trace = session.0.trace();
    let (run, mut passed_on) = (&trace.runs()[0], 0);
    for thread in &run.schedule.as_ref().unwrap().threads {
        for wait in thread.waits.iter().filter(|wait| wait.time().duration() > 0) {
            let at = run.shift().to_session(wait.end);
            let place = WaitRef::Ending { run: run.id, thread: run.thread_id(thread.thread), at };
            let story = session.ask(ExplainWait(place)).unwrap();
            let mut woken = &story.wait.thread;
            for link in &story.wakers {
                let tid = woken.rsplit('(').next().unwrap().trim_end_matches(')').to_owned();
                assert!(wakes.contains(&(run.shift().to_own(link.ts), tid)), "{story:?}");
                let Some((_, earlier)) = &link.after else { break };
                assert!(earlier.time.end <= link.ts, "{story:?}");
                (woken, passed_on) = (&earlier.thread, passed_on + 1);
            }
        }
    }
    assert!(passed_on > 20, "{passed_on}");
}

#[test]
fn links_and_findings_name_the_thread_that_hops_between_nodes() {
    let session = Session::of(example());
    let expected: serde_json::Value = serde_json::from_slice(&read(&fixture("expected.json.gz"))).unwrap();
    let threads = expected["threads"].as_array().unwrap();
    let hopper = threads.iter().find(|thread| thread["comm"] == "hop-node").unwrap();
    let links = session.ask(GetLinks(WHOLE, utid(&session, 205)));
    assert_eq!(hopper["cpu_link"], serde_json::json!(links.stops.iter().map(|stop| stop.cpu).collect::<Vec<_>>()));

    let found = |kind| {
        session.counts(&format!("SELECT tid, impact_ns FROM finding JOIN thread USING (utid) WHERE kind = '{kind}'"))
    };
    assert!(found("numa_bouncing").contains_key("205") && !found("numa_bouncing").contains_key("201"));
    let worst = threads.iter().max_by_key(|thread| thread["delay"]["total_ns"].as_u64()).unwrap();
    assert_eq!(found("scheduling_delay").get(&worst["tid"].to_string()).copied(), worst["delay"]["total_ns"].as_u64());
}
