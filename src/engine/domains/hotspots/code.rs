//! Joins a function's weights with its source text and its instructions.

use std::collections::BTreeMap;

use tracedrop_analysis::call_tree::{Calls, Frames, SampleFrames};
use tracedrop_analysis::profile::{FunctionHeat, doubt_about, file_heat, function_heat};
use tracedrop_base::Failure;
use tracedrop_model::Run;
use tracedrop_protocol::call_tree::Frame;
use tracedrop_protocol::hotspots::{Code, GetCode, Heat, Instruction, SourceCode, SourceLine, file_name};
use tracedrop_protocol::profile::Samples;
use tracedrop_protocol::transform::Transform;
use tracedrop_symbols::{Listing, disassemble, place_of_slice, source_text};
use tracedrop_trace::Trace;

use super::reference::reference;
use crate::call_tree::plain_calls;
use crate::{Answer, Context};

/// Minified scripts have lines of megabytes.
const LONGEST_LINE: usize = 1000;

const AS_RECORDED: &str = "Merging and collapsing move no weight between lines, so Self is as it was recorded.";

impl Answer for GetCode {
    async fn answer(self, context: &Context) -> Result<Code, Failure> {
        match self.source.samples() {
            Some(samples) => code_of_samples(&self, samples, context).await,
            None => {
                Ok(code_of_slices(&*plain_calls(&self.source, context).await?, &self.function, &context.trace).await)
            }
        }
    }
}

async fn code_of_samples(
    GetCode { source, function }: &GetCode,
    samples: &Samples,
    context: &Context,
) -> Result<Code, Failure> {
    let (trace, tally) = (&context.trace, super::tally_behind(source, samples, context).await?);
    let (run, frames) = (&tally.run, SampleFrames::of(trace, &tally.run));
    let calls = plain_calls(source.base(), context).await?;
    let found = calls.find(function).and_then(|number| Some((number, frames.function(number)?)));
    let (number, index) = found.ok_or_else(|| Failure::new(format!("This profile has no function {function}.")))?;
    let (heat, place) = (function_heat(&tally, &frames, number), frames.place(number));
    let path = heat.file.as_deref().or(place.file);
    let listing = disassemble(&run.stacks, index, &trace.sources);
    let moves_weight = |step: &Transform| !matches!(step, Transform::Drop(_) | Transform::Focus(_));
    let as_recorded = source.transforms().iter().any(moves_weight).then(|| AS_RECORDED.to_owned());
    let mut source = match (path, place.module) {
        (Some(path), _) => {
            // Some formats know only where a function starts.
            let first_line = place.line.filter(|_| heat.lines.is_empty()).map(|line| (line, heat.whole));
            let lines = heat.lines.clone().into_iter().chain(first_line).collect();
            Ok(source_code(trace, run, path, lines, &file_heat(&tally, path)).await)
        }
        (None, Some(module)) if !heat.addresses.is_empty() => Err(format!(
            "Its lines are not known. Drop a build of {module} with debug information (-g), or its debug file."
        )),
        _ => Err("This profile does not say where the function's source is.".into()),
    };
    let assembly = listing.map(|listing| instructions(listing, &heat, path));
    if let Ok(source) = &mut source {
        let edited = assembly.as_ref().ok().and_then(|assembly| sign_of_editing(source, assembly));
        let remarks = [source.remark.take().or(edited), doubt_about(&run.stacks, [index]), as_recorded];
        source.remark = remarks.into_iter().flatten().reduce(|first, second| format!("{first} {second}"));
    }
    Ok(Code { unit: tally.column().unit, module: place.module.map(Into::into), heat: heat.whole, source, assembly })
}

/// gcc records no checksum of a source file, but an edit mostly moves some line with code onto one that has none.
fn sign_of_editing(source: &SourceCode, assembly: &[Instruction]) -> Option<String> {
    let has_no_code = |number: &&u32| {
        let line = source.lines.get((**number as usize).wrapping_sub(1)).map(|line| line.text.trim());
        line.is_some_and(|line| {
            line.is_empty()
                || line.starts_with("//")
                || line.starts_with("/*") && !line.trim_end_matches("*/").contains("*/")
        })
    };
    let line = assembly
        .iter()
        .flat_map(|instruction| &instruction.lines)
        .filter(has_no_code)
        .min()
        .filter(|_| source.has_text)?;
    Some(format!(
        "This file differs from the one that was built, which had code on line {line}. Its lines may not match."
    ))
}

/// A slice has no lines, so each function of the file has its weight on its first.
async fn code_of_slices(calls: &Calls, function: &Frame, trace: &Trace) -> Code {
    let functions = calls.functions().into_iter();
    let functions: Vec<_> = functions.map(|(frame, it)| (frame, Heat { own: it.own, total: it.total })).collect();
    let heat = functions.iter().find(|(frame, _)| frame == function).map(|(_, heat)| *heat).unwrap_or_default();
    let mut source = Err("This trace holds no source for these slices. VizTracer's traces do.".into());
    if let Some((run, (path, line))) =
        trace.runs().iter().find_map(|run| Some((run, place_of_slice(run, &function.name)?)))
    {
        // VizTracer's names end in `(path:line)`.
        let line_of = |name: &str| {
            let (before, line) = name.strip_suffix(')')?.rsplit_once(':')?;
            before.strip_suffix(&path)?.ends_with('(').then_some(line.parse().ok()?)
        };
        let mut lines = BTreeMap::<_, Heat>::new();
        for (frame, heat) in &functions {
            let line = if frame == function { Some(line) } else { line_of(&frame.name) };
            line.into_iter().for_each(|line| *lines.entry(line).or_default() += *heat);
        }
        source = Ok(SourceCode { start: Some(line), ..source_code(trace, run, &path, lines, &BTreeMap::new()).await });
    }
    let assembly = Err("Slices have no instructions.".into());
    Code { unit: calls.measure.unit, module: None, heat, source, assembly }
}

/// `heats` are those of the function, and `of_file` those of all functions.
async fn source_code(
    trace: &Trace,
    run: &Run,
    path: &str,
    mut heats: BTreeMap<u32, Heat>,
    of_file: &BTreeMap<u32, Heat>,
) -> SourceCode {
    let text = source_text(trace, run, path).await;
    let line = |(number, text): (u32, &str)| {
        let text = text[..text.floor_char_boundary(LONGEST_LINE)].into();
        let (own, elsewhere) = (heats.remove(&number), of_file.get(&number).copied());
        SourceLine { number, text, heat: own.or(elsewhere).unwrap_or_default(), is_elsewhere: own.is_none() }
    };
    let mut lines: Vec<_> = (1..).zip(text.iter().flat_map(|text| text.lines())).map(line).collect();
    let remark = match &text {
        None => Some(format!("Drop {}, or a folder that holds it, to see the text.", file_name(path))),
        Some(_) if heats.is_empty() => None,
        Some(_) => Some("This file is shorter than the one that was built, so its lines may not match.".into()),
    };
    lines.extend(heats.into_iter().map(|(number, heat)| SourceLine {
        number,
        text: String::new(),
        heat,
        is_elsewhere: false,
    }));
    SourceCode { path: path.into(), has_text: text.is_some(), remark, start: None, lines }
}

fn instructions(listing: Listing, heat: &FunctionHeat, path: Option<&str>) -> Vec<Instruction> {
    let weighed = listing.instructions.into_iter().map(|it| {
        let mut sum = Heat::default();
        heat.addresses
            .range(it.address..it.address.saturating_add(it.length.into()))
            .for_each(|(_, part)| sum += *part);
        Instruction {
            address: it.address,
            reference: reference(listing.architecture, &it.mnemonic),
            text: it.text,
            target: it.target,
            target_name: it.target_name,
            block: it.block,
            lines: it.lines.iter().filter(|(file, _)| Some(&**file) == path).map(|&(_, line)| line).collect(),
            place: it.lines.last().map(|(file, line)| format!("{}:{line}", file_name(file))),
            heat: sum,
        }
    });
    weighed.collect()
}
