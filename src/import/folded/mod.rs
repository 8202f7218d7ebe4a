//! Folded stacks: a line `root;…;leaf weight` for each stack, with no times and no threads.

mod frames;

use tracedrop_base::table::Unit;
use tracedrop_model::build::RunBuilder;
use tracedrop_model::{ProblemKind, Sample, SampleCounts, SampledEvent};

use self::frames::FoldedFrames;
use crate::error::Result;
use crate::format::{Format, Reader};
use crate::input::{HEAD_BYTES, Input};
use crate::job::Job;
use crate::lines::{self, Lines};
use crate::window::Window;

pub const FORMAT: Format = Format {
    name: "folded",
    may_hide_commands: false,
    recognises,
    reader: Reader::EachFile(|input, builder, job| Box::pin(read(input, builder, job))),
};

const MALFORMED_LINE: ProblemKind =
    ProblemKind { name: "malformed_line", message: "A line is not a stack followed by a weight. It was skipped." };

/// Any text may have a number at the end of a line, so most lines must, and the rest must look like stacks.
fn recognises(head: &[u8]) -> bool {
    let lines = lines::split(head, 0).filter(|line| !line.is_unterminated || head.len() < HEAD_BYTES - 3);
    let has_no_stack = |line: &[u8]| split_weight(line.trim_ascii_end()).is_some_and(|(stack, _)| stack.is_empty());
    let lines = lines.filter(|line| !has_no_stack(line.text)).map(|line| line.text.trim_ascii());
    let lines: Vec<_> = lines.filter(|line| !is_remark(line)).collect();
    let stacks: Vec<_> = lines.iter().filter_map(|line| Some(split_weight(line)?.0)).collect();
    let has_calls = stacks.iter().filter(|stack| stack.windows(2).any(|pair| pair[0] == b';' && pair[1] != b' '));
    let is_flat = stacks.len() == lines.len()
        && stacks
            .iter()
            .all(|stack| !stack.iter().any(u8::is_ascii_whitespace) && stack.iter().any(u8::is_ascii_alphabetic));
    let semicolons = |line: &[u8]| memchr::memchr_iter(b';', line).count();
    // A table's last cell may end in a number too, as `rank 3` does. Its header has as many cells as each row.
    let is_table = matches!(&lines[..], [header, rows @ ..] if split_weight(header).is_none()
        && semicolons(header) > 0
        && rows.iter().all(|row| semicolons(row) == semicolons(header)));
    !stacks.is_empty()
        && !is_table
        && !head.contains(&0)
        && !matches!(lines[0], [b'{', b'"' | b' ', ..] | [b'[', b'{', ..])
        && stacks.len() * 2 >= lines.len()
        && (is_flat || has_calls.count() * 10 >= stacks.len())
}

fn is_remark(line: &[u8]) -> bool {
    matches!(line, [] | [b'#'] | [b'#', b' ' | b'#' | b'\t', ..] | [b'/', b'/', ..])
}

/// Samples with no stack are a line of only a space and their weight.
fn split_weight(line: &[u8]) -> Option<(&[u8], f64)> {
    let space = line.iter().rposition(u8::is_ascii_whitespace)?;
    let weight: f64 = fast_float2::parse(&line[space + 1..]).ok()?;
    (weight.is_finite() && weight >= 0.0).then(|| (line[..space].trim_ascii_end(), weight))
}

/// `difffolded.pl` writes two weights a line, before and after. One line alone could be a name that ends in a number.
fn is_differential(head: &[u8]) -> bool {
    let lines = lines::split(head, 0).filter_map(|line| split_weight(line.text.trim_ascii_end()));
    let (mut stacks, mut doubles) = (0, 0);
    for (stack, _) in lines.filter(|(stack, _)| !is_remark(stack.trim_ascii_start())) {
        stacks += 1;
        doubles += usize::from(split_weight(stack).is_some());
    }
    // The head may end in the middle of a line.
    stacks > 1 && doubles + usize::from(head.len() == HEAD_BYTES) >= stacks
}

async fn read(input: &Input, builder: &mut RunBuilder, job: &Job<'_>) -> Result<()> {
    let names: &[&str] = if is_differential(&input.head().await?) { &["after", "before"] } else { &["samples"] };
    let event = |name: &&str| SampledEvent {
        name: (*name).into(),
        unit: Unit::Count,
        counts: SampleCounts::Weights,
        ..SampledEvent::default()
    };
    let events: Vec<_> = names.iter().map(|name| builder.add_event(event(name))).collect();
    let thread = builder.add_merged_thread();
    let mut known = FoldedFrames::default();
    let mut lines = Lines::new(Window::over_text(input.stream(job), job).await);
    while let Some(batch) = lines.next_batch().await {
        for line in batch.filter(|line| !is_remark(line.text.trim_ascii())) {
            let mut weights = [0.0; 2];
            let frames = weights[..events.len()].iter_mut().try_fold(line.text.trim_ascii_end(), |rest, weight| {
                split_weight(rest).map(|(rest, found)| (*weight = found, rest).1)
            });
            let Some(frames) = frames else {
                builder.problems.add(MALFORMED_LINE, line.offset);
                continue;
            };
            let stack = known.stack(frames.trim_ascii_start(), &mut builder.stacks);
            for (&event, weight) in events.iter().zip(weights) {
                builder.sample(event, Sample { ts: 0, weight, stack, thread, cpu: None, is_idle: false });
            }
        }
    }
    lines.finish(&mut builder.problems);
    Ok(())
}
