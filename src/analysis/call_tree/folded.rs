//! A tree as folded stacks, the text that other flame graph tools read.

use std::io::{self, Write};

use tracedrop_model::Pace;

use super::View;

/// Each line repeats its callers, so deep stacks can make a text far larger than their recording.
const MOST_GB: u64 = 2;

pub async fn write_folded(view: &mut View<'_>, output: &mut dyn Write, pace: &Pace) -> io::Result<()> {
    pace.set_activity("Writing the stacks");
    let mut names: Vec<Option<String>> = vec![None; view.calls.frame_count()];
    let (mut stack, mut written) = (String::new(), 0);
    let mut waiting = vec![(view.root(), 0)];
    while let Some((mut node, callers_length)) = waiting.pop() {
        stack.truncate(callers_length);
        if let Some(frame) = node.frame {
            // The format has no escapes for its two separators.
            let name = || view.calls.frame(frame).to_string().replace(';', ",").replace(['\n', '\r'], " ");
            stack += names[frame as usize].get_or_insert_with(name);
            stack.push(';');
        }
        let work = node.calls().len();
        let (children, _) = view.children(&mut node, |_, _| true);
        if let Some(frames) = stack.strip_suffix(';').filter(|_| node.weights.own > 0.0) {
            writeln!(output, "{frames} {}", node.weights.own)?;
            written += frames.len() as u64;
        }
        if written > MOST_GB << 30 {
            return Err(io::Error::other(format!(
                "the folded stacks would be over {MOST_GB} GB. Select a shorter range or focus on a function"
            )));
        }
        waiting.extend(children.into_iter().rev().map(|child| (child, stack.len())));
        if pace.is_due(work + 16) {
            pace.pause().await;
        }
    }
    Ok(())
}
