//! A tree as folded stacks, the text that other flame graph tools read.

use std::io::{self, Write};

use tracedrop_model::Pace;
use tracedrop_protocol::call_tree::Step;

use super::View;

/// Each line repeats its callers, so deep stacks can make a text far larger than their recording.
const MOST_GB: u64 = 2;

/// Writes the stacks that go through the node at `zoom`, each from its root.
pub async fn write_folded(view: &mut View<'_>, zoom: &[Step], output: &mut dyn Write, pace: &Pace) -> io::Result<()> {
    pace.set_activity("Writing the stacks");
    let mut names: Vec<Option<String>> = vec![None; view.calls.frame_count()];
    let (mut stack, mut written) = (String::new(), 0);
    let mut waiting = vec![(view.root(), 0, zoom)];
    while let Some((mut node, callers_length, zoom)) = waiting.pop() {
        stack.truncate(callers_length);
        if let Some(frame) = node.frame {
            let name = || folded_name(&view.calls.frame(frame).to_string());
            stack += names[frame as usize].get_or_insert_with(name);
            stack.push(';');
        }
        if let Some((step, rest)) = zoom.split_first() {
            let row = match (view.child(&mut node, step), step) {
                // Narrow frames share a box in the picture, and each has its own name in the text.
                (Some(others), Step::Others { .. }) => view.take_apart(others, |_, _| true).0,
                (child, _) => Vec::from_iter(child),
            };
            waiting.extend(row.into_iter().rev().map(|child| (child, stack.len(), rest)));
            continue;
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
        waiting.extend(children.into_iter().rev().map(|child| (child, stack.len(), zoom)));
        if pace.is_due(work + 16) {
            pace.pause().await;
        }
    }
    match written {
        0 => Err(io::Error::other("the flame graph has no stacks. Widen or clear the selection")),
        _ => Ok(()),
    }
}

/// The format has no escapes, so whatever a reader would take for a separator or a remark is replaced.
fn folded_name(name: &str) -> String {
    let name = name.replace(';', ",").replace(char::is_control, " ");
    match name.trim() {
        "" => "[no name]".into(),
        name if name.starts_with('#') || name.starts_with("//") => format!("[{name}]"),
        name => name.into(),
    }
}
