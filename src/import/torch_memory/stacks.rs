//! The `frames` of an allocation, as a stack of Python and as a whole one.

use rustc_hash::FxHashMap;
use tracedrop_model::build::StacksBuilder;
use tracedrop_model::{FrameText, Location, LocationIx, StackId};

use super::pickle::{Handle, Pickle};
use crate::stack_paths::StackPaths;

/// The names of templates in C++ can be much longer, and are of no use beyond this.
const LONGEST_TEXT: usize = 4096;

/// The frames of the code that takes the stack, with which every stack of C++ ends.
const CAPTURING: [&str; 3] = ["unwind::unwind", "CapturedTraceback::gather", "gather_with_cpp"];

#[derive(Clone, Copy, Default)]
pub struct Stacks {
    /// Its frames of Python. Backward passes have none, and there it is the C++ as far as the operator.
    pub brief: Option<StackId>,
    pub whole: Option<StackId>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Python,
    Operator,
    Native,
    Capturing,
}

#[derive(Default)]
pub struct StackReader {
    /// Whether any stack is briefer than it is whole.
    pub has_native_frames: bool,
    frames: FxHashMap<Handle, (LocationIx, Role)>,
    lists: FxHashMap<Handle, Stacks>,
    /// The frames of the latest list, and what they stand for from the root on. The next list shares most of them.
    latest: Vec<Handle>,
    path: Vec<(LocationIx, Role)>,
    brief: StackPaths,
    whole: StackPaths,
}

impl StackReader {
    /// `list` has the innermost frame first. Returns `None` if it has no frames.
    pub fn stacks(&mut self, list: Option<Handle>, pickle: &mut Pickle, builder: &mut StacksBuilder) -> Option<Stacks> {
        let frames = pickle.take_items(list);
        if frames.is_empty() {
            return self.lists.get(&list?).copied();
        }
        let shared = frames.iter().rev().zip(self.latest.iter().rev()).take_while(|(one, other)| one == other).count();
        self.path.truncate(shared);
        for &frame in frames.iter().rev().skip(shared) {
            self.path.push(*self.frames.entry(frame).or_insert_with(|| locate(frame, pickle, builder)));
        }
        self.latest = frames;
        let path = || self.path.iter().filter(|&&(_, role)| role != Role::Capturing);
        let whole = self.whole.stack(path().map(|frame| frame.0), builder);
        let brief = match self.path.iter().filter(|&&(_, role)| role == Role::Python).count() {
            0 => {
                let length = path().position(|&(_, role)| role == Role::Operator).map_or(usize::MAX, |depth| depth + 1);
                self.brief.stack(path().take(length).map(|frame| frame.0), builder)
            }
            count if count == self.path.len() => whole,
            _ => self.brief.stack(path().filter(|&&(_, role)| role == Role::Python).map(|frame| frame.0), builder),
        };
        let stacks = Stacks { brief, whole };
        self.has_native_frames |= stacks.brief != stacks.whole;
        self.lists.insert(list?, stacks);
        Some(stacks)
    }
}

/// A stack of one frame that says why there are no others.
pub fn remark(text: &str, builder: &mut StacksBuilder) -> Stacks {
    let location = builder.location(Location::default(), &[FrameText::named(text)]);
    let stack = builder.stack([location]);
    Stacks { brief: stack, whole: stack }
}

fn locate(frame: Handle, pickle: &Pickle, builder: &mut StacksBuilder) -> (LocationIx, Role) {
    let [name, file, line] = pickle.fields(frame, ["name", "filename", "line"]);
    let [name, file] = [name, file].map(|text| {
        let text = pickle.text(text).filter(|text| text != b"??").unwrap_or_default();
        String::from_utf8_lossy(&text[..text.len().min(LONGEST_TEXT)])
    });
    // Code from a notebook or from `exec` has a file such as `<string>`.
    let role = match &*name {
        _ if file.ends_with(".py") || file.starts_with('<') => Role::Python,
        name if CAPTURING.iter().any(|part| name.contains(part)) => Role::Capturing,
        name if name.starts_with("at::_ops::") => Role::Operator,
        _ => Role::Native,
    };
    // An operator's name tells its overloads apart, and its parameters would fill a screen.
    let name = name.split_once('(').filter(|_| role == Role::Operator).map_or(&*name, |(name, _)| name);
    let line = pickle.integer(line).and_then(|line| line.try_into().ok()).unwrap_or(0);
    (builder.location(Location::default(), &[FrameText { file: &file, line, ..FrameText::named(name) }]), role)
}
