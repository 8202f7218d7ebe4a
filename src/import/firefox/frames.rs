//! From a profile's stack, frame and function tables to the model's stacks.

use tracedrop_json::{Object, Value};
use tracedrop_model::build::StacksBuilder;
use tracedrop_model::{FrameText, Location, LocationIx, StackId, for_each_in_batches};

use super::table::Table;
use super::{Context, raw_frames};
use crate::error::{Error, Result};

// Since versions 71 and 75, a bit of the `flags` column says whether a cell of the frame or function table holds a
// value, where earlier versions have null or -1. See `FrameFlag` and `FuncFlag` in src/types/profile.ts.
const FRAME_IS_INLINED: usize = 1 << 0;
const FRAME_HAS_ADDRESS: usize = 1 << 1;
const FUNCTION_HAS_RESOURCE: usize = 1 << 2;
const FUNCTION_HAS_SOURCE: usize = 1 << 3;
const HAS_LINE: usize = 1 << 4;
const HAS_ORIGINAL_LOCATION: usize = 1 << 6;

const LIBRARY_RESOURCE: usize = 1;
/// Before this version, a function with a column has its line at the end of its file name, and its column as its line.
const VERSION_WITH_COLUMNS: i64 = 18;

/// For each row of `owner`'s stack table, its stack.
pub fn stacks(owner: &Object, context: &Context, builder: &mut StacksBuilder) -> Result<Vec<Option<StackId>>> {
    let (frames, table) = (Table::new(owner.value("frameTable")), Table::new(owner.value("stackTable")));
    let has_any = |table: &Table, names: [&str; 2]| names.iter().any(|name| table.has_column(name));
    let is_known = has_any(&table, ["prefix", "prefixOffset"]) && has_any(&frames, ["location", "func"]);
    if table.has_column("frame") && !is_known {
        return Err(Error::Unreadable(
            "it is a Firefox profile of a version whose tables Tracedrop does not know".into(),
        ));
    }
    let mut rows = Vec::new();
    for_each_in_batches(parents(&table).zip(table.column("frame").map(Value::index)), |row| rows.push(row));
    let locations = if frames.has_column("location") {
        raw_frames::locations(&frames, &rows, context, builder)
    } else {
        let locations = processed_locations(owner, &frames, context, builder);
        rows.iter().map(|&(_, frame)| locations.get(frame?).copied()).collect()
    };
    let mut stacks = Vec::with_capacity(rows.len());
    for_each_in_batches(rows.into_iter().zip(locations), |((parent, _), location)| {
        let parent = parent.and_then(|parent| *stacks.get(parent)?);
        stacks.push(location.map(|location| builder.push(parent, location)).or(parent));
    });
    Ok(stacks)
}

/// The row of each stack's caller. Since version 66 the table says how many rows back that is, and 0 for a root.
fn parents<'a>(table: &Table<'a>) -> impl Iterator<Item = Option<usize>> + use<'a> {
    let offsets = table.column("prefixOffset").enumerate();
    let by_offset = offsets.map(|(row, offset)| row.checked_sub(offset.index().filter(|&offset| offset > 0)?));
    table.column("prefix").map(Value::index).chain(by_offset)
}

pub fn line_number(value: Value) -> u32 {
    value.index().and_then(|line| line.try_into().ok()).unwrap_or(0)
}

fn processed_locations(
    owner: &Object,
    frames: &Table,
    context: &Context,
    builder: &mut StacksBuilder,
) -> Vec<LocationIx> {
    let [functions, resources, originals] =
        ["funcTable", "resourceTable", "sourceLocationTable"].map(|name| Table::new(owner.value(name)));
    let [name_of, file_name_of] = ["name", "fileName"].map(|name| functions.lookup(name));
    let [resource_of, source_of, first_line_of, original_of] = [
        ("resource", FUNCTION_HAS_RESOURCE),
        ("source", FUNCTION_HAS_SOURCE),
        ("lineNumber", HAS_LINE),
        ("originalLocation", HAS_ORIGINAL_LOCATION),
    ]
    .map(|(name, flag)| Table::by_row(functions.flagged(name, flag).take(functions.column("name").count())));
    let [lib_of, resource_name_of, resource_type_of] = ["lib", "name", "type"].map(|name| resources.lookup(name));
    let [original_source_of, original_line_of] = ["source", "line"].map(|name| originals.lookup(name));
    let source_name = |source: Value| source.index().and_then(|source| context.sources.get(source)).copied();

    let mut columns = [
        ("line", HAS_LINE),
        ("address", FRAME_HAS_ADDRESS),
        ("lib", FRAME_HAS_ADDRESS),
        ("originalLocation", HAS_ORIGINAL_LOCATION),
    ]
    .map(|(name, flag)| frames.flagged(name, flag));
    let inlining = frames.padded("inlineDepth").zip(frames.padded("flags")).map(|(depth, flags)| {
        depth.index().is_some_and(|depth| depth > 0) || flags.index().is_some_and(|flags| flags & FRAME_IS_INLINED != 0)
    });
    let locations = frames.column("func").zip(inlining).map(|(function, is_inlined)| {
        let [line, address, lib, original] = columns.each_mut().map(|column| column.next().unwrap_or(Value::NULL));
        let (name, resource) = (context.text(name_of(function)), resource_of(function));
        let lib = lib.index().or(lib_of(resource).index()).and_then(|lib| context.libs.get(lib));
        let is_in_library = resource_type_of(resource).index() == Some(LIBRARY_RESOURCE);
        let module = lib.map(|lib| lib.module(builder));
        let module =
            module.or_else(|| is_in_library.then(|| builder.module(&context.text(resource_name_of(resource)), &[])));
        let address = address.integer().and_then(|address| u64::try_from(address).ok());
        let location = Location { module, address, is_inlined, ..Location::default() };

        // A source map gives a function another file, and only lines that it mapped too belong to that file.
        let (file, line, first_line) =
            match (original_of(function), source_name(original_source_of(original_of(function)))) {
                (start, Some(file)) => {
                    let is_in_that_file = original_source_of(original) == original_source_of(start);
                    (
                        file,
                        if is_in_that_file { original_line_of(original) } else { Value::NULL },
                        original_line_of(start),
                    )
                }
                _ => {
                    (source_name(source_of(function)).unwrap_or(file_name_of(function)), line, first_line_of(function))
                }
            };
        // A script's resource is named by its address or its origin.
        let file = Some(context.text(file)).filter(|file| !file.is_empty() || module.is_some());
        let file = file.unwrap_or_else(|| context.text(resource_name_of(resource)));
        let (line, first_line) = (line_number(line), line_number(first_line));
        let mut frame = FrameText { name: &name, file: &file, line, first_line, function_file: None };
        if context.version.is_none_or(|version| version < VERSION_WITH_COLUMNS) {
            frame = mended(frame);
        }
        // Until a profile is symbolicated, a function is named by its address. The binary can give the real name.
        if module.and(address).is_some() && raw_frames::address_in(&name).is_some() {
            frame = FrameText::default();
        }
        builder.location(location, &[frame])
    });
    locations.collect()
}

/// What the upgraders to versions 4 and 18 do to a script's function.
fn mended(frame: FrameText) -> FrameText {
    if let Some(script) = raw_frames::script_frame(frame.name).filter(|_| frame.first_line == 0) {
        return FrameText { line: frame.line, ..script };
    }
    match raw_frames::split_number(frame.file) {
        Some((file, first_line)) if frame.first_line != 0 => FrameText { file, first_line, ..frame },
        _ => frame,
    }
}
