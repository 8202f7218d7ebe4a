//! From a profile's stack, frame and function tables to the model's stacks.

use tracedrop_json::{Object, Value};
use tracedrop_model::build::StacksBuilder;
use tracedrop_model::{FrameText, Location, LocationIx, ModuleIx, StackId};

use super::Context;
use super::table::Table;
use crate::error::{Error, Result};

/// For each row of `owner`'s stack table, its stack.
pub fn stacks(owner: &Object, context: &Context, builder: &mut StacksBuilder) -> Result<Vec<Option<StackId>>> {
    let (frames, table) = (Table::new(owner.value("frameTable")), Table::new(owner.value("stackTable")));
    if table.has_column("frame") && !table.has_column("prefix") {
        return Err(Error::Unreadable(
            "it is a Firefox profile of a version whose stack table Tracedrop does not know".into(),
        ));
    }
    let locations = if frames.has_column("location") {
        frames.column("location").map(|name| raw_location(&context.text(name), context, builder)).collect()
    } else {
        processed_locations(owner, &frames, context, builder)
    };
    let mut stacks = Vec::new();
    for (prefix, frame) in table.column("prefix").zip(table.column("frame")) {
        let parent = prefix.index().and_then(|prefix| *stacks.get(prefix)?);
        let location = frame.index().and_then(|frame| locations.get(frame));
        stacks.push(location.map(|&location| builder.push(parent, location)).or(parent));
    }
    Ok(stacks)
}

fn module(lib: &Object, builder: &mut StacksBuilder) -> ModuleIx {
    builder.module(&lib.get("path").filter(|path| !path.bare().is_empty()).unwrap_or(lib.value("name")).text(), &[])
}

fn processed_locations(
    owner: &Object,
    frames: &Table,
    context: &Context,
    builder: &mut StacksBuilder,
) -> Vec<LocationIx> {
    let functions = Table::new(owner.value("funcTable"));
    let [name_of, file_of, resource_of, first_line_of] =
        ["name", "fileName", "resource", "lineNumber"].map(|name| functions.lookup(name));
    let resources = Table::new(owner.value("resourceTable"));
    let [lib_of, resource_name_of] = ["lib", "name"].map(|name| resources.lookup(name));
    let rows = frames.column("func").zip(frames.padded("line")).zip(frames.padded("address"));
    let number = |value: Value| value.index().unwrap_or(0) as u32;
    let locations = rows.map(|((function, line), address)| {
        let resource = resource_of(function);
        let lib = lib_of(resource).index().and_then(|lib| context.libs.get(lib));
        // A script's resource is named by its address or its origin.
        let file = Some(context.text(file_of(function))).filter(|file| !file.is_empty() || lib.is_some());
        let file = file.unwrap_or_else(|| context.text(resource_name_of(resource)));
        let name = context.text(name_of(function));
        let frame = FrameText {
            name: &name,
            file: &file,
            line: number(line),
            first_line: number(first_line_of(function)),
            function_file: None,
        };
        let address = address.integer().and_then(|address| u64::try_from(address).ok());
        let location = Location { module: lib.map(|lib| module(lib, builder)), address, ..Location::default() };
        builder.location(location, &[frame])
    });
    locations.collect()
}

/// A raw frame is a label, an address in memory, or `function (url:line)`.
fn raw_location(text: &str, context: &Context, builder: &mut StacksBuilder) -> LocationIx {
    if let Some(address) = text.strip_prefix("0x").and_then(|hex| i64::from_str_radix(hex, 16).ok()) {
        let offset_in = |lib: &Object| {
            let (start, end) = (lib.value("start").integer()?, lib.value("end").integer()?);
            (start..end).contains(&address).then(|| address.abs_diff(start))
        };
        let found = context.libs.iter().find_map(|lib| Some((lib, offset_in(lib)?)));
        let (module, address) = found.map(|(lib, offset)| (module(lib, builder), offset)).unzip();
        return builder.location(Location { module, address, ..Location::default() }, &[FrameText::named(text)]);
    }
    let script = || {
        let (name, place) = text.rsplit_once(" (")?;
        let (mut file, mut line) = (place.rsplit_once(')')?.0, None);
        while let Some((rest, Ok(number))) = file.rsplit_once(':').map(|(rest, number)| (rest, number.parse())) {
            (file, line) = (rest, Some(number));
        }
        Some(FrameText { name, file, line: 0, first_line: line?, function_file: None })
    };
    builder.location(Location::default(), &[script().unwrap_or(FrameText::named(text))])
}
