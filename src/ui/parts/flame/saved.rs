//! A flame graph's shape and zoom, as controls of a saved view.

use tracedrop_protocol::call_tree::{Frame, Step, TreeShape};

use super::FlameGraph;
use crate::share::controls::{remember, remember_flags, set_if_changed};

/// Its name and its detail.
pub fn frame_words(frame: Option<Frame>) -> Vec<String> {
    frame.map_or(Vec::new(), |frame| vec![frame.name, frame.detail.unwrap_or_default()])
}

pub fn frame_in(words: &[String]) -> Option<Frame> {
    let [name, detail] = words.first_chunk()?.clone();
    Some(Frame { name, detail: Some(detail).filter(|detail| !detail.is_empty()) })
}

fn step_words(step: Step) -> Vec<String> {
    let (kind, rest) = match step {
        Step::Frame(frame) => ("frame", frame_words(Some(frame))),
        Step::Thread(frame) => ("thread", frame_words(Some(frame))),
        Step::Others { below } => ("others", vec![below.to_string(), String::new()]),
    };
    [kind.to_owned()].into_iter().chain(rest).collect()
}

fn step_in([kind, rest @ ..]: &[String; 3]) -> Option<Step> {
    match kind.as_str() {
        "frame" => frame_in(rest).map(Step::Frame),
        "thread" => frame_in(rest).map(Step::Thread),
        _ => rest[0].parse().ok().filter(|below: &f64| below.is_finite()).map(|below| Step::Others { below }),
    }
}

impl FlameGraph {
    /// Its keys start with `prefix`.
    pub fn remembered(self, prefix: &str) -> Self {
        remember_flags(
            &format!("{prefix}.shape"),
            self.shape,
            &[
                ("inverted", |shape| &mut shape.inverted),
                ("by_thread", |shape| &mut shape.by_thread),
                ("fold_recursion", |shape| &mut shape.fold_recursion),
            ],
        );
        remember(
            &format!("{prefix}.focus"),
            move |_| frame_words(self.shape.get_clone().focus),
            move |_, words| set_if_changed(self.shape, TreeShape { focus: frame_in(words), ..self.shape.get_clone() }),
        );
        remember(
            &format!("{prefix}.zoom"),
            move |_| self.zoom.get_clone().into_iter().flat_map(step_words).collect(),
            move |_, words| self.zoom_to(words.as_chunks().0.iter().map_while(step_in).collect()),
        );
        self
    }
}
