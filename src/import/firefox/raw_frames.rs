//! The frames of Gecko's raw profiles, each of which is one string.
//!
//! `extractFuncsAndResourcesFromFrameLocations` in process-profile.ts lists the forms that such a string takes.

use tracedrop_model::build::StacksBuilder;
use tracedrop_model::{FrameText, Location, LocationIx};

use super::Context;
use super::frames::line_number;
use super::table::Table;

/// The location of each row of the stack table. `rows` has the row of its caller and the row of its frame.
pub fn locations(
    frames: &Table,
    rows: &[(Option<usize>, Option<usize>)],
    context: &Context,
    builder: &mut StacksBuilder,
) -> Vec<Option<LocationIx>> {
    // The address of a frame that has called another is where that call returns to.
    let mut is_caller = vec![false; rows.len()];
    for parent in rows.iter().filter_map(|&(parent, _)| parent).filter(|&parent| parent < rows.len()) {
        is_caller[parent] = true;
    }
    let frames: Vec<_> = frames.column("location").zip(frames.padded("line")).collect();
    let mut known = vec![[None; 2]; frames.len()];
    let located = rows.iter().zip(is_caller).map(|(&(_, frame), is_caller)| {
        let &(text, line) = frames.get(frame?)?;
        let locate = || location(&context.text(text), line_number(line), is_caller, context, builder);
        Some(*known[frame?][usize::from(is_caller)].get_or_insert_with(locate))
    });
    located.collect()
}

fn location(text: &str, line: u32, is_return: bool, context: &Context, builder: &mut StacksBuilder) -> LocationIx {
    let in_library = |address| context.libs.iter().find_map(|lib| Some((lib, lib.relative(address)?)));
    if let Some((lib, address)) = address_in(text).and_then(in_library) {
        let module = Some(lib.module(builder));
        return builder.location(Location { module, address: Some(address), is_return, ..Location::default() }, &[]);
    }
    if let Some((name, library)) = native_function(text) {
        let module = Some(builder.module(library, &[]));
        return builder.location(Location { module, ..Location::default() }, &[FrameText::named(name)]);
    }
    let frame = FrameText { line, ..script_frame(text).unwrap_or(FrameText::named(text)) };
    let root_scope = (frame.name.is_empty() && !frame.file.is_empty()).then(|| format!("(root scope) {}", frame.file));
    builder.location(Location::default(), &[FrameText { name: root_scope.as_deref().unwrap_or(frame.name), ..frame }])
}

pub fn address_in(text: &str) -> Option<i64> {
    u64::from_str_radix(text.strip_prefix("0x")?, 16).ok().map(u64::cast_signed)
}

/// `function (in library)`, which ` + offset` or ` (file:line)` may follow.
fn native_function(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = text.rsplit_once(" (in ")?;
    let (library, end) = rest.split_once(')')?;
    let is_whole = end.is_empty() || end.starts_with(" + ") || end.starts_with(" (") && end.ends_with(')');
    is_whole.then_some((name.strip_prefix("non-virtual thunk to ").unwrap_or(name), library))
}

/// `function (url:line:column)[source]`, or only the place for a script's top level. Column and source are optional.
pub fn script_frame(text: &str) -> Option<FrameText<'_>> {
    let source = text.strip_suffix(']').and_then(|text| text.rsplit_once('['));
    let text = source.filter(|(_, index)| index.parse::<u32>().is_ok()).map_or(text, |(text, _)| text);
    let (name, place) = text.strip_suffix(')').and_then(|text| text.rsplit_once(" (")).unwrap_or(("", text));
    let (file, last) = split_number(place)?;
    let (file, first_line) = split_number(file).unwrap_or((file, last));
    // A script that another loaded is named by the whole chain.
    let file = file.rsplit(" -> ").next()?;
    Some(FrameText { name, file, first_line, ..FrameText::default() })
}

/// Splits `text:12`.
pub fn split_number(text: &str) -> Option<(&str, u32)> {
    let (rest, number) = text.rsplit_once(':')?;
    Some((rest, number.parse().ok()?)).filter(|_| !rest.is_empty())
}
