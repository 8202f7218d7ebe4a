//! Other tools' formats that Tracedrop knows and does not read, each with the way to convert it.

use memchr::memmem;
use tracedrop_base::Role;
use tracedrop_model::Source;

use crate::ascend;

/// The starts of the text formats in google/pprof's profile/legacy_profile.go, which Go also writes for `?debug=1`.
const LEGACY_PPROF_TEXTS: [&str; 8] = [
    "heap profile:",
    "--- heapz ",
    "--- contentionz ",
    "--- contention:",
    "--- mutex:",
    "--- threadz ",
    "goroutine profile: total ",
    "threadcreate profile: total ",
];

/// For a single file. Two of the formats have no mark of their own, and are told by their names.
pub fn advice(name: &str, head: &[u8]) -> Option<String> {
    let is_named = |ending| name.to_ascii_lowercase().trim_end_matches(".gz").ends_with(ending) && head.contains(&0);
    let has = |text: &str| memmem::find(head, text.as_bytes()).is_some();
    if let Some((what, command)) = picture(head) {
        return Some(format!("it is {what} and no profile; record again with `{command}`"));
    }
    let (what, command) = if head.starts_with(b"NVIDIA Tegra Profiler Report") {
        ("an Nsight Systems report, whose tables can be opened", format!("nsys export --type sqlite {name}"))
    } else if is_memray_capture(head) {
        ("a capture of memray", format!("memray transform speedscope -o memory.speedscope.json {name}"))
    } else if head.starts_with(br#"{"start_time":"#) && has("\"start_call_stack\"") {
        ("a session of pyinstrument", format!("pyinstrument --load {name} -r speedscope -o profile.speedscope.json"))
    } else if head.starts_with(b"go 1.") && head.get(..16).is_some_and(|mark| mark.ends_with(b"\0") && has(" trace\0"))
    {
        let what = "an execution trace of Go, from which profiles of waits (sched, sync, net or syscall) can be made";
        (what, format!("go tool trace -pprof=sched {name} > sched.pb.gz"))
    } else if is_legacy_pprof(head) {
        ("a profile in one of pprof's older formats", format!("go tool pprof -proto PROGRAM {name} > profile.pb.gz"))
    } else if head.starts_with(b"SIMPLEPERF") {
        ("a report of simpleperf", SIMPLEPERF_COMMAND.into())
    } else if is_named(".etl") {
        ("a Windows event trace", format!("samply import --save-only -o profile.json.gz {name}"))
    } else if name.ends_with(".xplane.pb") {
        let script = "from xprof.convert.raw_to_tool_data import xspace_to_tool_data as convert";
        let call = format!("print(convert(['{name}'], 'trace_viewer', {{}})[0])");
        ("an XPlane profile of TensorFlow or JAX", format!("python -c \"{script}; {call}\" > trace.json"))
    } else {
        return None;
    };
    Some(convert(what, &command))
}

/// A finished report, which no tool turns back into a profile, and the command that records one.
fn picture(head: &[u8]) -> Option<(&'static str, &'static str)> {
    let has = |text: &str| memmem::find(head, text.as_bytes()).is_some();
    let is_markup = head.starts_with(b"<?xml") || head.starts_with(b"<!DOCTYPE");
    if is_markup && has("<!--Flame graph stack visualization") && has(">py-spy record") {
        Some((
            "a picture that py-spy drew",
            "py-spy record --format speedscope -o profile.speedscope.json -- python PROGRAM",
        ))
    } else if is_markup && has("<script>var pyinstrumentHTMLRenderer")
        || head.starts_with(br#"{"start_time":"#) && has("\"root_frame\"")
    {
        Some(("a report of pyinstrument", "pyinstrument -r speedscope -o profile.speedscope.json PROGRAM"))
    } else {
        None
    }
}

/// memray compresses a capture with LZ4 unless it is told not to, which leaves the mark among the first bytes.
fn is_memray_capture(head: &[u8]) -> bool {
    const MARK: &[u8] = b"memray\0";
    head.starts_with(MARK)
        || head.starts_with(b"\x04\x22\x4d\x18") && memmem::find(&head[..head.len().min(48)], MARK).is_some()
}

/// gperftools' CPU profile starts with the words 0 and 3, of 64 or 32 bits, and then a version of 0 or 1.
fn is_legacy_pprof(head: &[u8]) -> bool {
    let has_words = |size: usize| {
        let words =
            head.chunks_exact(size).take(3).map(|word| word[1..].iter().all(|&byte| byte == 0).then_some(word[0]));
        matches!(words.collect::<Vec<_>>()[..], [Some(0), Some(3), Some(0 | 1)])
    };
    has_words(8) || has_words(4) || LEGACY_PPROF_TEXTS.iter().any(|start| head.starts_with(start.as_bytes()))
}

pub const SIMPLEPERF_COMMAND: &str = "gecko_profile_generator.py -i perf.data > profile.json";

fn convert(what: &str, command: &str) -> String {
    format!("it is {what}; convert it first with `{command}`")
}

/// The folder of another tool's results that the file at `path` marks, and the advice for it.
fn folder_advice(path: &str) -> Option<(&str, String)> {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    if name.ends_with(".vtune") || name.ends_with(".amplxe") {
        let result = folder.rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or(".");
        let command = format!("vtune -report hotspots -r {result} -format csv -report-output hotspots.csv");
        return Some((
            &path[..path.len() - name.len()],
            convert("a VTune result, whose tables can be opened", &command),
        ));
    }
    let capture = ascend::rank_folder(path)
        .filter(|_| ["sample.json", "profiler_info"].iter().any(|mark| name.starts_with(mark)))?;
    let command = if capture.starts_with("PROF_") {
        format!("msprof --export=on --output={capture}")
    } else if capture.ends_with("_ms") {
        format!("python -c \"from mindspore.profiler.profiler import analyse; analyse('{capture}')\"")
    } else {
        format!("python -c \"from torch_npu.profiler.profiler import analyse; analyse('{capture}')\"")
    };
    let end = path.find(&format!("{capture}/"))? + capture.len() + 1;
    Some((&path[..end], convert("part of an Ascend capture that is not parsed yet", &command)))
}

/// Gives advice once for each such folder, unless it also holds the converted events.
pub fn name_folders(sources: &mut [Source]) {
    for index in 0..sources.len() {
        let Some((folder, advice)) = folder_advice(&sources[index].name) else { continue };
        let is_settled = |source: &Source| {
            let is_read = matches!(source.role, Role::Events | Role::OtherEncoding);
            source.name.starts_with(folder) && (is_read || source.role.refusal() == Some(&advice))
        };
        if matches!(sources[index].role, Role::Skipped(_)) && !sources.iter().any(is_settled) {
            (sources[index].role, sources[index].attachment) = (Role::Unreadable(advice), None);
        }
    }
}
