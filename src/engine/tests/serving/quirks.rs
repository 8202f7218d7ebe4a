//! What the producer's source describes and no recording shows.

use tracedrop_model::Bytes;

use crate::support::Session;

fn database(name: &str, script: &str) -> (String, Bytes) {
    let room = tempfile::tempdir().unwrap();
    let path = room.path().join(name);
    rusqlite::Connection::open(&path).unwrap().execute_batch(script).unwrap();
    (name.to_owned(), Bytes::new(std::fs::read(path).unwrap()))
}

/// A raw file in the older layout, from lines of `START_MS END_MS NAME MORE_OF_THE_MESSAGE`.
fn raw_file(host: &str, events: &str) -> (String, Bytes) {
    let mut script = format!(
        "create table Meta(name, value); insert into Meta values ('hostname', '{host}');
         create table Mstx(message, timestamp, endTimestamp, pid, tid);"
    );
    for line in events.lines() {
        let [start, end, name, more] = line.split_whitespace().collect::<Vec<_>>()[..] else { continue };
        let time = |ms| format!("1756000000000000000 + {ms} * 1000000");
        let domain = if name == "forward" { "ModelExecute" } else { "Request" };
        script += &format!(
            "insert into Mstx values ('^domain^:^{domain}^,^name^:^{name}^,{more},', {}, {}, 7, 7);",
            time(start),
            time(end)
        );
    }
    database(&format!("{host}.db"), &script)
}

const MS: &str =
    "select rid, ttft_ns / 1000000, tpot_ns / 1000000, e2e_ns / 1000000, queue_ns / 1000000, reply_tokens from request";

#[test]
fn links_tie_engine_ids_to_http_ids_and_hosts_may_share_a_pid() {
    let server = "
        0 0 httpReq ^rid^:^web-1^
        1 1 link ^type^:3,^from^:^web-1^,^to^:0
        2 2 Enqueue ^rid^:0
        5 6 BatchSchedule ^rid^:[{^rid^:0,^iter^:0}]
        6 20 modelExec ^rid^:[{^rid^:0}]
        21 22 BatchSchedule ^rid^:[{^rid^:0,^iter^:1}]
        22 30 modelExec ^rid^:[{^rid^:0}]
        31 31 httpRes ^rid^:^web-1^,^replyTokenSize=^:2";
    let session = Session::open(vec![raw_file("a", server), raw_file("b", "7 19 forward ^rid^:[0]")]);
    assert_eq!(session.lines(MS), ["web-1 20 10 31 4 2"]);
    assert_eq!(session.lines("select pid, run_id from process"), ["7 0", "7-b 0"]);
    assert_eq!(session.lines("select count(*), category from flow"), ["7 web-1"]);
}

#[test]
fn chunks_of_a_prefill_give_no_token_and_what_the_capture_cut_off_is_null() {
    let events = "
        0 0 httpReq ^rid^:^long^
        1 2 BatchSchedule ^rid^:[{^rid^:^long^,^iter^:0,^type^:0},{^rid^:^early^,^iter^:9,^type^:1}]
        2 10 modelExec ^rid^:[^long^]
        11 12 BatchSchedule ^rid^:[{^rid^:^long^,^iter^:1,^type^:0},{^rid^:^early^,^iter^:10,^type^:1}]
        12 20 modelExec ^rid^:[^long^]
        21 21 httpRes ^rid^:^early^,^replyTokenSize=^:11
        21 22 BatchSchedule ^rid^:[{^rid^:^long^,^iter^:2,^type^:1}]
        22 26 modelExec ^rid^:[^long^]";
    assert_eq!(
        Session::open(vec![raw_file("a", events)]).lines(MS),
        ["long 20 6 null null null", "early null 10 null null 11"]
    );
}

#[test]
fn a_server_that_hangs_for_good_has_stalled() {
    let mut events = "0 0 httpReq ^rid^:^a^\n 20 20 httpRes ^rid^:^z^\n 5000 5000 httpReq ^rid^:^b^\n".to_owned();
    for step in 0..9 {
        let (start, end) = (10 * step + 1, 10 * step + 10);
        events += &format!("{start} {start} BatchSchedule ^rid^:[^a^]\n {start} {end} modelExec ^rid^:[^a^]\n");
    }
    assert_eq!(
        Session::open(vec![raw_file("a", &events)]).lines("select kind, dur / 1000000 from finding"),
        ["stall 4910"]
    );
}

#[test]
fn an_ascend_database_has_its_layers_and_launches() {
    let script = "
        create table STRING_IDS(id, value); insert into STRING_IDS values (1, 'launch'), (2, 'MatMul'), (3, 'AI_CORE');
        create table CANN_API(startNs, endNs, globalTid, name, connectionId); insert into CANN_API values ('100', '120', (5 << 32) + 6, 1, 9);
        create table TASK(startNs, endNs, deviceId, streamId, globalTaskId, taskType, connectionId);
        insert into TASK values (150, 190, 0, 2, 1, 3, 9), (200, 210, 0, 2, 2, 3, 10), (null, 1, 0, 2, 3, 3, 11);
        create table COMPUTE_TASK_INFO(globalTaskId, name); insert into COMPUTE_TASK_INFO values (1, 2);";
    let session = Session::open(vec![database("msprof.db", script)]);
    let slices = "select s.name, ts, dur, t.name from slice s join track t on t.id = track_id order by ts";
    assert_eq!(session.lines(slices), ["launch 100 20 Thread 6", "MatMul 150 40 Stream 2", "AI_CORE 200 10 Stream 2"]);
    assert_eq!(
        session
            .lines("select o.name, i.name from flow join slice o on o.id = slice_out join slice i on i.id = slice_in"),
        ["launch MatMul"]
    );
    assert_eq!(session.lines("select kind, count from import_problem"), ["bad_row 1"]);
}
