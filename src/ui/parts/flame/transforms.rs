//! The chain of transforms: the steps that a function offers, the bar that shows them, and their words in a saved view.

use tracedrop_protocol::call_tree::Frame;
use tracedrop_protocol::transform::Transform;

use crate::dom::prelude::*;
use crate::parts::controls::{icon_button, text_button};
use crate::parts::icons::Icon;
use crate::parts::keys::Keys;
use crate::state::{Keep, Names, Words};

/// A step that any function offers.
pub struct Offer {
    pub text: &'static str,
    pub keys: &'static [&'static str],
    pub make: fn(Frame) -> Transform,
}

pub const OFFERS: [Offer; 4] = [
    Offer { text: "Focus on this function", keys: &["F"], make: Transform::Focus },
    Offer { text: "Merge into its caller", keys: &["M"], make: Transform::Merge },
    Offer { text: "Collapse what it calls", keys: &["C"], make: Transform::Collapse },
    Offer { text: "Drop the stacks that hold it", keys: &["D"], make: Transform::Drop },
];

pub fn add(chain: Signal<Vec<Transform>>, step: Transform) {
    if chain.with(|chain| chain.last() != Some(&step)) {
        chain.update(|chain| chain.push(step));
    }
}

/// A bar with the steps in order, which is there only while there are any.
pub fn view(chain: Signal<Vec<Transform>>) -> View {
    let undo = move || drop(chain.update(Vec::pop));
    Keys("Transforms").bind(&["U"], "Undo the last transform", undo);
    let step = move |(place, step): (usize, Transform)| -> View {
        let text = step.to_string();
        let remove =
            icon_button(Icon::CLOSE, format!("Remove {text}"), move || drop(chain.update(|all| all.remove(place))));
        li().children((span().class("ellipsis").title(text.clone()).children(text), remove)).into()
    };
    let steps = move || chain.get_clone().into_iter().enumerate().map(step).collect::<Vec<View>>();
    let has_steps = create_selector(move || chain.with(|chain| !chain.is_empty()));
    let bar = move || -> View {
        let buttons = (
            text_button((Icon::UNDO, "Undo"), undo).class("button quiet").title("Undo the last transform (U)"),
            text_button("Clear", move || chain.set(Vec::new())).class("button quiet").title("Remove every transform"),
        );
        div()
            .class("toolbar flame-transforms")
            .children((tags::ol().attr("aria-label", "Transforms").children(steps), buttons))
            .into()
    };
    View::from_dynamic(move || has_steps.get().then(bar))
}

/// Always three words: the kind of step, and a frame.
impl Keep for Transform {
    fn write(&self, names: &Names, words: &mut Vec<String>) -> Option<()> {
        let (kind, frame) = match self.clone() {
            Self::Merge(function) => ("merge", function),
            Self::Drop(function) => ("drop", function),
            Self::Collapse(function) => ("collapse", function),
            Self::CollapseLibrary(name) => ("library", Frame { name, detail: None }),
            Self::Focus(function) | Self::FocusOnCallers(function) => ("focus", function),
        };
        (kind.to_owned(), frame).write(names, words)
    }

    fn read(names: &Names, words: &mut Words) -> Option<Self> {
        let (kind, frame): (String, Frame) = Keep::read(names, words)?;
        Some(match kind.as_str() {
            "merge" => Self::Merge(frame),
            "drop" => Self::Drop(frame),
            "collapse" => Self::Collapse(frame),
            "library" => Self::CollapseLibrary(frame.name),
            "focus" => Self::Focus(frame),
            _ => return None,
        })
    }
}
