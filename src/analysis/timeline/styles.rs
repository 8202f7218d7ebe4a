//! The paint and the label of a drawn slice.

use rustc_hash::FxHashMap;
use tracedrop_base::RunId;
use tracedrop_model::{LabelId, Run, Slice};
use tracedrop_protocol::paint::{Coloring, Paint};
use tracedrop_trace::OpenRun;

/// More than a screen can show.
const LONGEST_LABEL: usize = 400;

/// The name with its detail, cut to a length that is cheap to send.
pub(super) fn display_name(run: &Run, label: LabelId) -> String {
    let parts = [Some(run.name_of(label)), run.text(run.labels[label].detail)];
    let parts: Vec<_> =
        parts.into_iter().flatten().map(|part| &part[..part.floor_char_boundary(LONGEST_LABEL)]).collect();
    parts.join(" ")
}

/// A label has room for little, so a function comes before its file, and the file without its folders. VizTracer writes
/// `run (/app/main.py:7)`, and PyTorch's profiler `app/main.py(7): run`.
fn without_folders(name: String) -> String {
    let as_viztracer = || {
        let (function, place) = name.strip_suffix(')')?.rsplit_once(" (")?;
        place.rsplit_once(':').map(|(path, line)| (function, path, line))
    };
    let as_pytorch = || {
        let (place, function) = name.split_once("): ")?;
        place.rsplit_once('(').map(|(path, line)| (function, path, line))
    };
    let has_line = |&(.., line): &(&str, &str, &str)| line.parse::<u32>().is_ok();
    match as_viztracer().filter(has_line).or_else(|| as_pytorch().filter(has_line)) {
        Some((function, path, line)) => {
            format!("{function} ({}:{line})", path.rsplit(['/', '\\']).next().unwrap_or(path))
        }
        None => name,
    }
}

pub(super) struct Styles<'a> {
    coloring: &'a Coloring,
    paints: FxHashMap<(RunId, LabelId), Paint>,
    numbers: FxHashMap<(RunId, LabelId), u32>,
    pub labels: Vec<String>,
}

impl<'a> Styles<'a> {
    pub fn new(coloring: &'a Coloring) -> Self {
        Self { coloring, paints: FxHashMap::default(), numbers: FxHashMap::default(), labels: Vec::new() }
    }

    #[inline]
    pub fn paint(&mut self, run: &OpenRun, slice: &Slice) -> Paint {
        if let Coloring::Argument(path) = self.coloring {
            let args = run.args.read(slice.args);
            return args.value().at(path).map_or(Paint::NEUTRAL, |value| Paint::of_text(&value.text()));
        }
        *self.paints.entry((run.id, slice.label)).or_insert_with(|| {
            let label = &run.labels[slice.label];
            match self.coloring {
                Coloring::Category => run.text(label.category).map_or(Paint::NEUTRAL, Paint::of_text),
                _ => run
                    .text(label.color)
                    .and_then(Paint::reserved)
                    .unwrap_or_else(|| Paint::of_text(&run.strings[label.name])),
            }
        })
    }

    /// The place of the slice's label in [`Self::labels`].
    pub fn label(&mut self, run: &OpenRun, slice: &Slice) -> u32 {
        *self.numbers.entry((run.id, slice.label)).or_insert_with(|| {
            self.labels.push(without_folders(display_name(run, slice.label)));
            self.labels.len() as u32 - 1
        })
    }
}

#[cfg(test)]
mod tests {
    use super::without_folders;

    #[test]
    fn a_label_leaves_out_the_folders_of_a_functions_file() {
        let names = ["run (/app/main.py:7)", r"run (C:\app\main.py:7)", "app/main.py(7): run"];
        assert_eq!(names.map(|name| without_folders(name.into())), ["run (main.py:7)"; 3]);
        for name in ["GET /api/users (retry: a/b)", "f(a/b): g", "/usr/include/stdio.h"] {
            assert_eq!(without_folders(name.into()), name);
        }
    }
}
