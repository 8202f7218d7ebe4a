//! Binaries, kallsyms and sources, dropped with a recording or after it.

use futures_lite::future::block_on;
use tracedrop_model::FunctionIx;
use tracedrop_protocol::call_tree::Frame;
use tracedrop_protocol::hotspots::{GetCode, GetHotspots};
use tracedrop_symbols::{disassemble, place_of_slice, source_text};

use crate::namesakes::samples;
use crate::support::*;

const DATA: &str = "slow.perf.data.gz";
const TEXT: &str = "slow.perf-script-srcline.txt.gz";
const BINARY: &str = "bin/render-slow";
const HOTTEST: &str = "SELECT name, self_samples FROM function_stats ORDER BY 2 DESC LIMIT 1";

#[test]
fn the_order_of_dropping_does_not_matter_and_ids_stay() {
    for data in [DATA, "dwarf.perf.data.gz"] {
        let together = Session::new().add_hotspots(&[data, BINARY, "kallsyms.gz"]).folded();
        assert_eq!(Session::new().add_hotspots(&[BINARY, "kallsyms.gz"]).add_hotspots(&[data]).folded(), together);
        let session = Session::new().add_hotspots(&[data]);
        let ids = "SELECT run_id, utid, upid, tid FROM thread UNION ALL SELECT run_id, utid, upid, id FROM track";
        let before = session.rows(ids);
        assert_ne!(session.folded(), together);
        let session = session.add_hotspots(&["kallsyms.gz"]).add_hotspots(&[BINARY]);
        assert_eq!((session.folded(), session.rows(ids), session.refusal(BINARY)), (together, before, None));
    }
}

#[test]
fn a_source_file_waits_for_its_binary() {
    let session = Session::new().add_hotspots(&[DATA, "bin/render.c"]);
    assert!(session.refusal("bin/render.c").unwrap().contains("It will be used when"));
    assert_eq!(session.add_hotspots(&[BINARY]).refusal("bin/render.c"), None);
}

#[test]
fn a_caller_is_on_the_line_of_its_call_and_inlined_functions_are_frames() {
    for recording in [DATA, TEXT] {
        let stacks = Session::new()
            .add_hotspots(&[recording, BINARY])
            .stacks("iif(module = 'render-slow', name || ':' || line, NULL)", "true");
        assert!(
            stacks.iter().any(|stack| stack.starts_with("main:156;setup_buffers:53;init_jitter_buffer:37|")),
            "{stacks:?}"
        );
        assert!(stacks.iter().any(|stack| stack.contains(";hit_sphere:65;sub:27|")), "{stacks:?}");
    }
}

#[test]
fn another_build_is_refused_whatever_its_name_and_the_right_one_is_found_by_its_id() {
    for recording in [DATA, TEXT] {
        let session = Session::new().add_hotspots(&[recording]);
        let before = session.stacks("name || coalesce(line, '')", "true");
        let session = session.add([("render-slow", hotspots("bin/render-fixed"))]);
        assert!(session.refusal("render-slow").unwrap().contains("another build"));
        assert_eq!(
            (session.stacks("name || coalesce(line, '')", "true"), session.problems()),
            (before, vec!["other_build|1".into()])
        );
    }
    let renamed = Session::new().add_hotspots(&[DATA]).add([("a.out", hotspots(BINARY))]);
    assert_eq!(renamed.rows(HOTTEST), ["init_jitter_buffer|1443"]);
}

#[test]
fn without_build_ids_another_build_is_told_by_its_instructions_and_the_right_one_is_not_called_certain() {
    let wrong = Session::new().add_hotspots(&["zstd.perf.data"]).add([("render-slow", hotspots("bin/render-fixed"))]);
    assert!(wrong.refusal("render-slow").unwrap().contains("another build"));
    for (recording, is_doubted) in [("zstd.perf.data", true), (DATA, false), (TEXT, false)] {
        let session = Session::new().add_hotspots(&[recording, BINARY]);
        let summary = block_on(session.0.ask(GetHotspots(samples()))).unwrap();
        let findings = session.rows("SELECT DISTINCT detail LIKE '%no build id%' FROM finding WHERE kind = 'hotspot'");
        assert_eq!((summary.doubt.is_some(), findings), (is_doubted, vec![u8::from(is_doubted).to_string()]));
        assert_eq!(session.problems(), Vec::from_iter(is_doubted.then_some("unverified_binary|1")));
    }
}

#[test]
fn without_build_ids_another_build_is_told_by_its_calls() {
    // Each direct call becomes a jump of the same length, so every sample still lies at the start of an instruction.
    let mut binary = hotspots(BINARY);
    for line in String::from_utf8(hotspots("oracle/slow.objdump.txt.gz")).unwrap().lines() {
        if let Some((address, _)) = line.split_once(":\te8 ").filter(|_| line.contains("call")) {
            binary[usize::from_str_radix(address.trim(), 16).unwrap()] = 0xe9;
        }
    }
    let session = Session::new().add_hotspots(&["zstd.perf.data"]).add([("render-slow", binary)]);
    assert!(session.refusal("render-slow").unwrap().contains("recorded callers have no call"));
}

#[test]
fn a_binary_that_is_refused_does_not_unwind_stacks() {
    // The build ids are at the file's end.
    let whole = hotspots("dwarf.perf.data.gz");
    let alone = || Session::new().add([("perf.data", whole[..whole.len() * 9 / 10].to_vec())]);
    let with = |binary| alone().add([("render-slow", hotspots(binary))]);
    assert_ne!(with(BINARY).folded(), alone().folded());
    let wrong = with("bin/render-fixed");
    assert!(wrong.refusal("render-slow").unwrap().contains("another build"));
    assert_eq!(wrong.folded(), alone().folded());
}

#[test]
fn a_source_file_whose_lines_have_moved_is_remarked_on() {
    let remark = |text: Vec<u8>| {
        let session = Session::new().add_hotspots(&[DATA, BINARY]).add([("render.c", text)]);
        let function = Frame { name: "hit_sphere".into(), detail: None };
        block_on(session.0.ask(GetCode { source: samples(), function })).unwrap().source.unwrap().remark
    };
    assert_eq!(remark(hotspots("bin/render.c")), None);
    assert!(remark([b"#include <new.h>\n\n".to_vec(), hotspots("bin/render.c")].concat()).unwrap().contains("differs"));
}

#[test]
fn kallsyms_of_another_boot_is_moved_and_that_of_another_kernel_refused() {
    let kallsyms = String::from_utf8(hotspots("kallsyms.gz")).unwrap();
    let changed = |change: &dyn Fn(u64, &str) -> u64| {
        let lines = kallsyms.lines().map(|line| {
            format!("{:016x}{}\n", change(u64::from_str_radix(&line[..16], 16).unwrap(), line), &line[16..])
        });
        Session::new().add_hotspots(&[DATA]).add([("kallsyms", lines.collect::<String>().into_bytes())])
    };
    let same = changed(&|address, _| address).folded();
    assert!(same.iter().any(|stack| stack.contains("clear_page_rep")));
    assert_eq!(changed(&|address, _| address + 0x20_0000).folded(), same);
    let larger = changed(&|address, line| address + if line.ends_with("_etext") { 0x100 } else { 0 });
    assert!(larger.refusal("kallsyms").unwrap().contains("another kernel"));
    assert!(changed(&|_, _| 0).refusal("kallsyms").unwrap().contains("as root"));
}

#[test]
fn a_recording_and_its_text_count_once_and_the_text_lends_its_names() {
    let together = Session::new().add_hotspots(&[TEXT, DATA, "slow.perf-script-full.txt.gz"]);
    for session in [together, Session::new().add_hotspots(&[TEXT]).add_hotspots(&[DATA])] {
        assert_eq!(session.rows("SELECT count(*), min(ts), count(DISTINCT run_id) FROM sample"), ["2139|7992331804|1"]);
        assert_eq!(session.rows("SELECT count(*) FROM source WHERE run_id NOT IN (SELECT id FROM run)"), ["0"]);
        assert_eq!(session.rows(HOTTEST), ["init_jitter_buffer|1443"]);
    }
}

#[test]
fn a_listing_has_the_instructions_and_lines_of_objdump() {
    let trace = Session::new().add_hotspots(&[DATA, BINARY]).0.trace();
    let stacks = &trace.runs()[0].stacks;
    let function = (0..).map(FunctionIx).find(|&function| stacks.frames().name(function) == "hit_sphere").unwrap();
    let listing = disassemble(stacks, function, &trace.sources).unwrap().instructions;
    let objdump = String::from_utf8(hotspots("oracle/slow.objdump.txt.gz")).unwrap();
    let (mut line, mut expected) = (0, Vec::new());
    for text in objdump.split("<hit_sphere>:\n").nth(1).unwrap().lines().take_while(|text| !text.is_empty()) {
        match (text.split_once("render.c:"), &text.split('\t').collect::<Vec<_>>()[..]) {
            (Some((_, number)), _) => line = number.split(' ').next().unwrap().parse().unwrap(),
            (_, [address, _, code]) => {
                expected.push((address.trim().to_owned(), code.split(' ').next().unwrap(), line))
            }
            _ => {}
        }
    }
    let found = listing
        .iter()
        .map(|at| (format!("{:x}:", at.address), at.text.split(' ').next().unwrap(), at.lines.last().unwrap().1));
    assert_eq!(found.collect::<Vec<_>>(), expected);
    let starts = listing.chunk_by(|a, b| a.block == b.block).map(|block| block[0].address);
    assert_eq!(starts.collect::<Vec<_>>(), [0x13ee, 0x1474, 0x1487, 0x148f, 0x1498, 0x149e]);
    assert_eq!(listing.iter().filter_map(|at| at.target_name.as_deref()).collect::<Vec<_>>(), ["sqrt@plt"]);
}

#[test]
fn a_source_file_is_found_by_the_end_of_its_path() {
    let files = [("mine/demo/render.c", b"right".to_vec()), ("mine/old/render.c", b"wrong".to_vec())];
    let session = Session::new().add(files).add_hotspots(&[DATA, BINARY]);
    let trace = session.0.trace();
    assert_eq!(block_on(source_text(&trace, &trace.runs()[0], "/tmp/demo/render.c")).as_deref(), Some("right"));
    assert_eq!(["mine/demo/render.c", "mine/old/render.c"].map(|name| session.refusal(name).is_some()), [false, true]);
}

#[test]
fn viztracer_brings_its_own_sources() {
    let session = Session::of(
        r#"{"traceEvents": [{"ph": "X", "name": "f (a.py:2)", "ts": 1, "dur": 1}],
            "file_info": {"files": {"/x/a.py": ["\ndef f(): pass\n", 2]}, "functions": {"f (a.py:2)": ["/x/a.py", 2]}}}"#,
    );
    let trace = session.0.trace();
    assert_eq!(place_of_slice(&trace.runs()[0], "f (a.py:2)"), Some(("/x/a.py".into(), 2)));
    assert_eq!(block_on(source_text(&trace, &trace.runs()[0], "/x/a.py")).as_deref(), Some("\ndef f(): pass\n"));
}

/// `nm bin/render-slow` gives the addresses, and `perf report` the counts.
#[test]
fn stripped_code_is_split_into_its_functions() {
    let stripped = Session::new().add_hotspots(&[DATA, "stripped/render"]);
    let hottest = stripped.rows(&HOTTEST.replace("LIMIT 1", "LIMIT 2"));
    assert_eq!(hottest, ["[unknown 0x1241]|1443", "[unknown 0x13ee]|518"]);

    let instructions = |session: &Session, name: &str| {
        let trace = session.0.trace();
        let stacks = &trace.runs()[0].stacks;
        let function = (0..).map(FunctionIx).find(|&function| stacks.frames().name(function) == name).unwrap();
        let listing = disassemble(stacks, function, &trace.sources).unwrap().instructions;
        Vec::from_iter(listing.into_iter().map(|it| (it.address, it.text)))
    };
    let whole = Session::new().add_hotspots(&[DATA, BINARY]);
    assert_eq!(instructions(&stripped, "[unknown 0x13ee]"), instructions(&whole, "hit_sphere"));
    assert_eq!(stripped.add_hotspots(&["stripped/render.debug"]).rows(HOTTEST), ["init_jitter_buffer|1443"]);
}
