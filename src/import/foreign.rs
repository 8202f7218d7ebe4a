//! Other tools' formats that Tracedrop knows and does not read, each with the way to convert it.

use tracedrop_base::Role;
use tracedrop_model::Source;

use crate::ascend;

/// For a single file. Two of the formats have no mark of their own, and are told by their names.
pub fn advice(name: &str, head: &[u8]) -> Option<String> {
    let is_named = |ending| name.to_ascii_lowercase().trim_end_matches(".gz").ends_with(ending) && head.contains(&0);
    let (what, command) = if head.starts_with(b"NVIDIA Tegra Profiler Report") {
        ("an Nsight Systems report, whose tables can be opened", format!("nsys export --type sqlite {name}"))
    } else if head.starts_with(b"FLR\0") {
        ("a Java Flight Recorder file", format!("jfrconv --cpu -o collapsed {name} stacks.folded"))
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
