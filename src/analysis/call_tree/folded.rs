//! A tree as folded stacks, the text that other flame graph tools read.

use std::fmt::Write;

use tracedrop_model::Pace;
use tracedrop_protocol::Failure;

use super::View;

const MOST_BYTES: usize = 200 << 20;

pub async fn folded(view: &mut View<'_>, pace: &Pace) -> Result<String, Failure> {
    let (mut text, mut stack) = (String::new(), String::new());
    let mut waiting = vec![(view.root(), 0)];
    while let Some((mut node, callers_length)) = waiting.pop() {
        stack.truncate(callers_length);
        if let Some(frame) = node.frame {
            // The format has no escapes for its two separators.
            stack += &view.calls.frame(frame).to_string().replace(';', ",").replace(['\n', '\r'], " ");
            stack.push(';');
        }
        let work = node.calls().len();
        let (children, _) = view.children(&mut node, |_, _| true);
        if let Some(frames) = stack.strip_suffix(';').filter(|_| node.weights.own > 0.0) {
            writeln!(text, "{frames} {}", node.weights.own).expect("a string takes any text");
        }
        if text.len() > MOST_BYTES {
            let megabytes = MOST_BYTES >> 20;
            return Err(Failure::new(format!(
                "The folded stacks would be over {megabytes} MB. Select a shorter range or focus on a function."
            )));
        }
        waiting.extend(children.into_iter().rev().map(|child| (child, stack.len())));
        if pace.is_due(work + 16) {
            pace.pause().await;
        }
    }
    Ok(text)
}
