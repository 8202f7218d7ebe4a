//! Which of the dropped files belong to a module.

use tracedrop_base::SourceId;
use tracedrop_model::{Attachment, Bytes, Module, ModuleIx, ModuleKind, Source, Stacks};

use crate::sources::common_suffix;

pub struct Binary<'a> {
    pub id: SourceId,
    pub source: &'a Source,
    pub content: &'a Bytes,
    pub build_id: &'a [u8],
}

pub fn binaries(sources: &[Source]) -> impl Iterator<Item = Binary<'_>> + Clone {
    (0..).map(SourceId).zip(sources).filter_map(|(id, source)| match &source.attachment {
        Some(Attachment::Binary { content, build_id }) => Some(Binary { id, source, content, build_id }),
        _ => None,
    })
}

/// An older perf pads a short id with zeros.
pub fn is_same_build(a: &[u8], b: &[u8]) -> bool {
    let (short, long) = if a.len() < b.len() { (a, b) } else { (b, a) };
    !short.is_empty() && long.strip_prefix(short).is_some_and(|padding| padding.iter().all(|&byte| byte == 0))
}

/// Whether the file's name says that it is for `module`.
pub fn is_named_for(source: &Source, module: &Module) -> bool {
    let name =
        [".gz", ".zst", ".debug", ".dbg"].iter().fold(source.file_name(), |name, end| name.trim_end_matches(end));
    name == module.name() || module.kind == ModuleKind::Kernel && name.starts_with("vmlinux")
}

/// The binary and debug files of `module`: by build id, or by name when the recording has none.
pub fn binaries_for(module: &Module, sources: &[Source]) -> Vec<SourceId> {
    let named = binaries(sources).filter(|binary| is_named_for(binary.source, module));
    let by_name = named.clone().max_by_key(|binary| common_suffix(&binary.source.name, &module.path));
    let build_id = match by_name {
        _ if !module.build_id.is_empty() => &module.build_id,
        Some(binary) if !binary.build_id.is_empty() => binary.build_id,
        _ => return named.filter(|binary| binary.build_id.is_empty()).map(|binary| binary.id).collect(),
    };
    binaries(sources).filter(|binary| is_same_build(binary.build_id, build_id)).map(|binary| binary.id).collect()
}

/// For a module with no binary: a file that has its name but not its build id, and the reason to give.
pub fn other_build(module: &Module, sources: &[Source]) -> Option<(SourceId, String)> {
    let binary = binaries(sources).filter(|binary| is_named_for(binary.source, module)).last()?;
    let own = if binary.build_id.is_empty() { "none".into() } else { hex(binary.build_id) };
    let (path, wanted) = (&module.path, hex(&module.build_id));
    Some((binary.id, format!("it is another build than the recorded {path}: its build id is {own}, not {wanted}")))
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// What to drop so that `module`'s functions get names, as a sentence.
pub fn missing_file(stacks: &Stacks, index: ModuleIx, sources: &[Source]) -> String {
    if !stacks.has_addresses_in(index) {
        return "The recording has no addresses in it, so only the profiler can name them. Give it the symbols.".into();
    }
    let (module, binding) = (&stacks.modules[index.index()], stacks.frames().binding(index));
    let path = &module.path;
    let build =
        if module.build_id.is_empty() { String::new() } else { format!(" (build id {})", hex(&module.build_id)) };
    let advice = match module.kind {
        ModuleKind::Kernel | ModuleKind::KernelModule => {
            "Drop the recorded machine's kallsyms: sudo cat /proc/kallsyms > kallsyms".to_owned()
        }
        ModuleKind::Jit => format!("Drop {path}, which the runtime writes when asked (node --perf-basic-prof)."),
        ModuleKind::User if path.starts_with('[') => format!("Drop its copy from ~/.debug/{path}{build}."),
        ModuleKind::User if binding.is_some_and(|binding| binding.code.is_some()) => {
            format!("The binary is stripped. Drop the debug file of {path}{build}.")
        }
        ModuleKind::User => format!("Drop {path} or its debug file{build}."),
    };
    match binding.and_then(|binding| binding.refusal.as_ref()) {
        Some((id, reason)) => format!("{} was refused: {reason}. {advice}", sources[id.0 as usize].name),
        None => advice,
    }
}
