//! The forms of perf.data that the real recordings do not have, written out by hand.

use crate::support::*;

const IP_TID_TIME_CHAIN_ID: u64 = 0b110_0111;
const USER: u64 = -512_i64 as u64;

fn words(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn padded(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize(text.len() / 8 * 8 + 8, 0);
    bytes
}

fn task(pid: u64) -> u64 {
    pid << 32 | pid
}

/// Software events 0 and 2, with ids 1 and 2 and periods 100 and 1, as `perf record -o -` writes them.
struct Pipe(Vec<u8>);

impl Pipe {
    fn new(more_fields: u64, read_format: u64, user_registers: u64) -> Self {
        let attribute = |config, period, id| {
            let fields = IP_TID_TIME_CHAIN_ID | more_fields;
            words(&[96 << 32 | 1, config, period, fields, read_format, 1 << 18, 0, 0, 0, 0, user_registers, 0, id])
        };
        Self([&b"PERFILE2"[..], &words(&[16])].concat()).record(64, 0, attribute(0, 100, 1)).record(
            64,
            0,
            attribute(2, 1, 2),
        )
    }

    fn record(mut self, kind: u64, misc: u64, body: Vec<u8>) -> Self {
        self.0.extend(words(&[kind | misc << 32 | (body.len() as u64 + 8) << 48]).into_iter().chain(body));
        self
    }

    fn timed(self, kind: u64, misc: u64, pid: u64, time: u64, body: Vec<u8>) -> Self {
        self.record(kind, misc, [body, words(&[task(pid), time, 1])].concat())
    }

    fn map(self, pid: u64, time: u64, start: u64, length: u64, path: &str) -> Self {
        self.timed(1, 2, pid, time, [words(&[task(pid), start, length, 0]), padded(path)].concat())
    }

    fn sample(self, id: u64, pid: u64, time: u64, ip: u64) -> Self {
        self.record(9, 2, words(&[ip, task(pid), time, id, 2, USER, ip]))
    }
}

const PLACES: &str = "SELECT ts, module, printf('%x', address), name FROM sample JOIN stack ON stack.id = stack_id JOIN frame ON frame.id = frame_id";

#[test]
fn a_sample_meets_the_mappings_of_its_own_time_and_process() {
    let pipe = Pipe::new(0, 0, 0)
        .sample(1, 7, 20, 0x1010)
        .sample(1, 7, 40, 0x1810)
        .sample(1, 7, 41, 0x1910)
        .sample(1, 8, 42, 0x1810)
        .sample(1, 8, 60, 0x1810)
        .record(68, 0, Vec::new())
        .map(7, 10, 0x1000, 0x1000, "/bin/old")
        .timed(7, 0, 7, 25, words(&[7 << 32 | 8, 7 << 32 | 8, 25]))
        .map(7, 30, 0x1800, 0x100, "/lib/new (deleted)")
        .timed(3, 1 << 13, 8, 50, [words(&[task(8)]), padded("next")].concat())
        .map(8, 55, 0x5000, 0x1000, "/bin/next");
    let expected = ["20|old|10", "40|new|10", "41|old|910", "42|old|810", "60|NULL|1810"];
    assert_eq!(Session::of(pipe.0).rows(PLACES), expected.map(|place| format!("{place}|[unknown]")));
}

#[test]
fn the_kernels_work_on_an_exec_is_called_by_the_old_program() {
    let in_kernel = words(&[0xf0, task(7), 4, 1, 4, -128_i64 as u64, 0xf0, USER, 0x1010]);
    let pipe = Pipe::new(0, 0, 0).map(7, 1, 0x1000, 0x1000, "/bin/old");
    let pipe = pipe.timed(3, 1 << 13, 7, 2, [words(&[task(7)]), padded("new")].concat());
    let session = Session::of(pipe.map(7, 3, 0x5000, 0x1000, "/bin/new").record(9, 1, in_kernel).0);
    assert_eq!(session.stacks("module", "true"), ["old|1|100"]);
}

#[test]
fn events_are_told_apart_and_losses_are_counted_once() {
    let pipe = Pipe::new(0, 0, 0).record(78, 0, [words(&[2, 2]), padded("faults:u")].concat());
    let pipe = pipe.sample(2, 7, 1, 1).sample(1, 7, 2, 1).sample(2, 7, 3, 1).sample(9, 7, 4, 1);
    let session = Session::of(pipe.timed(2, 0, 7, 5, words(&[1, 30])).timed(13, 0, 7, 6, words(&[30])).0);
    assert_eq!(
        session.rows("SELECT event, count(*), sum(weight) FROM sample GROUP BY 1"),
        ["cpu-clock|1|100", "faults:u|2|2"]
    );
    assert_eq!(session.rows("SELECT self_weight FROM function_stats"), ["100"]);
    assert_eq!(session.problems(), ["lost_events|30", "malformed_record|1"]);
}

#[test]
fn a_group_that_is_read_at_each_sample_gives_each_member_its_increase() {
    let sample = |time, first, second| words(&[1, task(7), time, 1, 2, first, 1, second, 2, 0]);
    let pipe = Pipe::new(1 << 4, 0b1100, 0).record(9, 2, sample(1, 90, 0)).record(9, 2, sample(2, 200, 4));
    assert_eq!(
        Session::of(pipe.0).rows("SELECT event, weight FROM sample"),
        ["cpu-clock|90", "cpu-clock|110", "page-faults|4"]
    );
}

#[test]
fn a_perf_map_names_anonymous_code_with_its_latest_line() {
    let pipe =
        Pipe::new(0, 0, 0).map(7, 1, 0x70000, 0x1000, "//anon").sample(1, 7, 2, 0x70010).sample(1, 7, 3, 0x70110);
    let map = b"70000 200 JS:~old a.js:1\n70100 20 JS:*new a.js:2\n".to_vec();
    let session = Session::of(pipe.0).add([("perf-8.map", map.clone())]);
    assert_eq!(session.folded(), ["[unknown]|2|200"]);
    assert_eq!(session.add([("perf-7.map", map)]).folded(), ["JS:*new a.js:2|1|100", "JS:~old a.js:1|1|100"]);
}

/// One sample of code from `path`, whose file is mapped at 0x1000. The stack is at 0x9000.
fn aarch64_sample(path: &str, pc: u64, frame_pointer: u64, stack: [u64; 8]) -> Vec<u8> {
    let mut registers = [0; 33];
    registers[29..].copy_from_slice(&[frame_pointer, 0, 0x9000, pc]);
    let sample = words(&[&[pc, task(7), 2, 1, 0, 2], &registers[..], &[64], &stack, &[64]].concat());
    Pipe::new(0b11 << 12, 0, (1 << 33) - 1).map(7, 1, 0x1000, 0x1000, path).record(9, 2, sample).0
}

#[test]
fn a_stack_is_cut_where_no_binary_describes_it_however_plausible_its_frame_pointers() {
    let session = Session::of(aarch64_sample("/app", 0x1100, 0x9000, [0x9010, 0x1200, 0x9020, 0x1300, 0, 0, 0, 0]));
    assert_eq!(session.folded(), ["[stack cut: no unwinding tables];[unknown]|1|100"]);
}

#[test]
fn a_recording_in_several_files_is_unwound_to_its_root_or_to_the_end_of_the_copy() {
    let files =
        |names: &'static [&str]| names.iter().map(|&name| (name, read(&fixtures().join("unwinding").join(name))));
    let session = Session::new().add(files(&["perf.data/data.1", "perf.data/data", "perf.data/data.0"]));
    assert_eq!(session.folded(), ["[stack cut: no unwinding tables];[unknown]|5|25000000"]);
    let session = session.add(files(&["app"]));
    assert_eq!(
        session.folded(),
        ["[stack cut: end of the copy];large;spin|3|15000000", "_start;run;realigned;spin|2|10000000"]
    );
    assert_eq!((session.rows("SELECT name FROM run"), session.problems()), (vec!["perf.data".into()], vec![]));
    let alone = Session::new().add(files(&["perf.data/data"]));
    assert!(alone.refusal("perf.data/data").unwrap().contains("whole folder"));
}

const ADDRESSES: &str = "iif(address ISNULL, name, printf('%x', address))";

#[test]
fn a_chain_of_calls_at_the_kernels_limit_is_marked_as_cut() {
    let sample = |time, depth: u64, address| {
        words(&[&[1, task(7), time, 1, depth + 1, USER], &vec![address; depth as usize][..]].concat())
    };
    let pipe = Pipe::new(0, 0, 0).map(7, 1, 0x1000, 0x1000, "/app").record(9, 2, sample(2, 126, 0x1010));
    let session = Session::of(pipe.record(9, 2, sample(3, 127, 0x1010)).record(9, 2, sample(4, 127, 0x9000)).0);
    assert_eq!(session.rows("SELECT total_samples FROM function_stats WHERE name = '[stack cut: too deep]'"), ["1"]);
}

#[test]
fn a_deferred_user_stack_joins_the_samples_that_have_its_cookie() {
    let [kernel, deferred] = [-128_i64, -640].map(|marker| marker as u64);
    let sample = |pid, time, cookie| words(&[0xf0, task(pid), time, 1, 4, kernel, 0xf0, deferred, cookie]);
    let pipe = Pipe::new(0, 0, 0).record(9, 1, sample(7, 1, 4)).record(9, 1, sample(7, 2, 5));
    let pipe = pipe.record(9, 1, sample(8, 3, 5)).record(9, 1, sample(7, 4, 5));
    let session = Session::of(pipe.timed(22, 2, 7, 5, words(&[5, 2, 0xa, 0xb])).0);
    assert_eq!(session.stacks(ADDRESSES, "true"), ["[stack cut: callers not recorded];f0|2|200", "b;a;f0|2|200"]);
}

#[test]
fn off_cpu_time_in_raw_data_is_neither_cpu_time_nor_on_the_timeline() {
    let sample = |id, time, raw: &[u64]| {
        let size = (raw.len() as u32 * 8 + 4).to_le_bytes();
        [&words(&[0, task(1), time, id, 0])[..], &size, &words(raw), &[0; 4]].concat()
    };
    let waited = |time, nanoseconds| sample(2, time, &[9 << 32 | 7, nanoseconds, 3, USER, 0xa, 0xb, 0]);
    let pipe = Pipe::new(1 << 10, 0, 0).record(78, 0, [words(&[2, 2]), padded("offcpu-time")].concat());
    let session = Session::of(
        pipe.record(9, 1, waited(5, 600)).record(9, 2, sample(1, 6, &[])).record(9, 2, waited(!0 << 32, 70)).0,
    );
    assert_eq!(session.stacks(ADDRESSES, "event = 'offcpu-time'"), ["b;a|2|670"]);
    let moments = "SELECT DISTINCT event, ts, tid FROM sample JOIN thread USING (utid) ORDER BY 1";
    assert_eq!(session.rows(moments), ["cpu-clock|6|1", "offcpu-time|NULL|9"]);
    assert_eq!(session.0.trace().runs()[0].sampled[1].cpu_time, tracedrop_model::CpuTime::Unknown);
}

#[test]
fn a_guests_address_is_not_looked_up_in_the_hosts_process() {
    let pipe =
        Pipe::new(0, 0, 0).map(7, 1, 0x1000, 0x1000, "/bin/qemu").record(9, 5, words(&[0x1010, task(7), 2, 1, 0]));
    assert_eq!(Session::of(pipe.0).rows("SELECT name, module FROM function_stats"), ["[virtual machine]|NULL"]);
}

#[test]
fn an_aarch64_function_that_has_not_saved_its_return_address_keeps_its_caller() {
    let library = || [("liba64.so", read(&fixtures().join("aarch64/liba64.so")))];
    let stacks = |pc| {
        let sample = words(&[pc, task(7), 2, 1, 2, USER, pc, 2, 0x1454]);
        let pipe = Pipe::new(1 << 12, 0, 1 << 30).map(7, 1, 0x1000, 0x1000, "/lib/liba64.so").record(9, 2, sample);
        Session::of(pipe.0).add(library()).folded()
    };
    // At its first instruction, and after it has saved the register.
    assert_eq!([stacks(0x13e4), stacks(0x141c)], [["outer;inner|1|100"], ["inner|1|100"]]);
}

#[test]
fn an_aarch64_binary_gives_unwinding_names_and_assembly() {
    let library = [("liba64.so", read(&fixtures().join("aarch64/liba64.so")))];
    let session =
        Session::of(aarch64_sample("/lib/liba64.so", 0x141c, 0, [0x00ab_0000_0000_1454, 0, 0, 0, 0, 0, 0, 0]))
            .add(library);
    assert_eq!(session.stacks("name || printf('@%x', address)", "true"), ["outer@10454;inner@1041c|1|100"]);
    let trace = session.0.trace();
    let stacks = &trace.runs()[0].stacks;
    let inner =
        stacks.frames().physical(stacks.locations_of(trace.runs()[0].sampled[0].samples[0].stack).next().unwrap());
    let listing = tracedrop_symbols::disassemble(stacks, inner, &trace.sources).unwrap().instructions;
    let starts = listing.chunk_by(|a, b| a.block == b.block).map(|block| block[0].address);
    assert_eq!(starts.collect::<Vec<_>>(), [0x103e4, 0x103f8, 0x10410, 0x1041c, 0x10428, 0x10434, 0x10438]);
    let call = listing.iter().find(|instruction| instruction.target_name.is_some()).unwrap();
    assert_eq!((&*call.text, call.target_name.as_deref()), ("bl     0x10480", Some("puts@plt")));
}

#[test]
fn a_recording_that_was_cut_short_gives_what_came_before() {
    let whole = hotspots("slow.perf.data.gz");
    let mut killed = whole[..280 + 225_280].to_vec();
    killed[48..56].fill(0);
    let session = Session::of(killed).add_hotspots(&["bin/render-slow"]);
    assert_eq!(session.rows("SELECT event, count(*) FROM sample"), ["cpu-clock|2139"]);
    assert_eq!(session.rows("SELECT self_samples FROM function_stats WHERE name = 'init_jitter_buffer'"), ["1443"]);
    assert_eq!(session.problems(), ["cut_off|1", "unverified_binary|1"]);
    let half = Session::of(&whole[..100_001]);
    assert_eq!(
        (half.rows("SELECT count(*) BETWEEN 500 AND 1500 FROM sample"), half.problems()),
        (vec!["1".into()], vec!["cut_off|1".into()])
    );
}
