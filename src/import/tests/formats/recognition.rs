//! Each format takes its own files, with chatter around them too, and nobody else's.

use std::fs;
use std::path::{Path, PathBuf};

use tracedrop_base::Role;
use tracedrop_model::Bytes;

use crate::support::*;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn fixture(name: &str) -> String {
    fs::read_to_string(root().join("tests/fixtures").join(name)).unwrap()
}

const TEXTS: [&str; 11] = [
    "small/chrome.json",
    "small/speedscope.json",
    "small/firefox.json",
    "small/gecko.json",
    "small/akita.json",
    "small/ftrace.txt",
    "small/lscpu.txt",
    "quirks/negative-deltas.cpuprofile",
    "quirks/perf-task-name-spaces.txt",
    "quirks/fractional-weights.folded",
    "mesh/window/tasks.csv",
];

fn result(content: impl AsRef<[u8]>) -> String {
    let trace = open(content);
    let totals: Vec<_> = trace.runs().iter().map(|run| (run.totals(), run.range)).collect();
    format!("{:?} {totals:?} {:?}", trace.sources[0].format, trace.settings)
}

#[test]
fn a_text_opens_as_people_save_it() {
    for name in TEXTS {
        let clean = fixture(name);
        let saved = [
            format!("[INFO] Writing the profile\n{clean}").into_bytes(),
            format!("\u{feff}{}", clean.trim_end().replace('\n', "\r\n")).into_bytes(),
            clean.replace('\n', "\r").into_bytes(),
            format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        ];
        for (way, content) in saved.into_iter().enumerate() {
            assert_eq!(result(content), result(&clean), "{name}, way {way}");
        }
    }
}

#[test]
fn akitas_table_opens_with_semicolons_and_decimal_commas() {
    let clean = fixture("mesh/window/tasks.csv");
    assert_eq!(result(clean.replace(", ", ";").replace(";0.", ";0,")), result(clean));
}

#[test]
fn a_list_of_symbols_names_code_as_people_save_it() {
    let clean = fixture("small/perf-7.map");
    let recording = "node 7/7 88.001000: 1 cpu-clock:u: 7f000110 [unknown] (/tmp/perf-7.map)\n";
    for list in [clean.replace('\n', "\r"), clean.replace('\n', "\r\n\r\n"), format!("$ cat perf-7.map\n{clean}")] {
        let files = [("perf-7.map", list.as_str()), ("perf.txt", recording)];
        let trace = open_files(files.map(|(name, text)| (name, Bytes::new(text.as_bytes().to_vec()))).into());
        assert_eq!(samples(&trace), ["JS:function1 app.js:1 1 at 88001000"], "{list:?}");
    }
}

#[test]
fn a_manual_that_quotes_a_file_is_not_that_file() {
    let prose = "Record the program while it does the slow thing, and look at what was written.\n".repeat(60);
    for name in TEXTS.into_iter().filter(|name| !name.ends_with(".csv")) {
        let trace = open(format!("# Recording\n\nIt writes this.\n\n```\n{}\n```\n{prose}", fixture(name)));
        assert!(matches!(trace.sources[0].role, Role::Skipped(_)), "{name}: {:?}", trace.sources[0].role);
    }
    assert_eq!(open("#define\tEPERM\t1\n#define\tENOENT\t2\n#define\tESRCH\t3\n").sources[0].format, None);
}

#[test]
fn none_of_this_projects_sources_or_manuals_is_a_recording() {
    let mut waiting =
        ["src", "docs", "bench", "tests/browser", "www/css", "package.json"].map(|path| root().join(path)).to_vec();
    while let Some(path) = waiting.pop() {
        match fs::read_dir(&path) {
            Ok(entries) => waiting.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => assert_eq!(open(fs::read(&path).unwrap()).sources[0].format, None, "{}", path.display()),
        }
    }
}

#[test]
fn indexes_may_be_spelled_as_reals() {
    let whole = fixture("small/firefox.json");
    assert_eq!(samples(&open(whole.replace("[0, 1]", "[0.0, 1.0]"))), samples(&open(whole)));
}

fn refusals(files: &[(&str, &[u8])]) -> Vec<String> {
    let trace = open_files(files.iter().map(|&(name, content)| (name, Bytes::new(content.to_vec()))).collect());
    let unreadable = trace.sources.iter().filter(|source| matches!(source.role, Role::Unreadable(_)));
    unreadable.filter_map(|source| source.role.refusal().map(str::to_owned)).collect()
}

#[test]
fn another_tools_format_is_named_with_its_converter() {
    let cases: [(&str, &[u8], &str); 16] = [
        ("a.nsys-rep", b"NVIDIA Tegra Profiler Report 2025", "nsys export --type sqlite a.nsys-rep"),
        ("a.bin", b"\x04\x22\x4d\x18\x40\x40\xc0\x91\x38\0\0\xf9\x05memray\0\x0d", "memray transform speedscope"),
        ("a.lz4", b"\x04\x22\x4d\x18\x40\x40\xc0\x91\x38\0\0\xf9\x05[{", "lz4 -d"),
        ("a.pyisession", br#"{"start_time": 1.5, "start_call_stack": []}"#, "pyinstrument --load a.pyisession"),
        ("a.json", br#"{"start_time": 1.5,"root_frame": {}}"#, "pyinstrument -r speedscope"),
        ("a.svg", b"<?xml?><svg><!--Flame graph stack visualization.--><text>py-spy record", "--format speedscope"),
        ("trace.out", b"go 1.26 trace\0\0\0\x01", "go tool trace -pprof=sched trace.out"),
        ("heap.txt", b"heap profile: 1: 64 [1: 64] @ heap/1048576\n", "go tool pprof -proto"),
        ("cpu.prof", b"\0\0\0\0\x03\0\0\0\0\0\0\0\x10\x27\0\0", "go tool pprof -proto"),
        ("old.jfr", b"FLR\0\0\0\0\x09", "8u262"),
        ("perf.trace", b"SIMPLEPERF\x01\0", "gecko_profile_generator.py"),
        ("Boot.ETL", b"\0\0\x01\0", "samply import"),
        ("host.xplane.pb", b"\n\x04\x12\x02ab", "xprof"),
        ("r000hs/r000hs.vtune", b"<?xml?>", "vtune -report hotspots -r r000hs"),
        ("out/PROF_01_x/device_0/sample.json", br#"{"a":1}"#, "msprof --export=on --output=PROF_01_x"),
        ("n_ascend_pt/profiler_info_0.json", br#"{"a":1}"#, "analyse('n_ascend_pt')"),
    ];
    for (name, content, command) in cases {
        let found = refusals(&[(name, content)]);
        assert!(matches!(&found[..], [advice] if advice.contains(command)), "{name}: {found:?}");
    }
}

#[test]
fn an_ascend_capture_gets_advice_once_and_only_until_it_is_parsed() {
    let (note, trace) = (&br#"{"a":1}"#[..], fixture("small/chrome.json"));
    let raw = [("PROF_1/host/sample.json", note), ("PROF_1/device_0/sample.json", note)];
    assert_eq!(refusals(&raw).len(), 1);
    assert_eq!(refusals(&[raw[0], ("PROF_1/mindstudio_profiler_output/msprof_1.json", trace.as_bytes())]), NONE);
}
