//! How the values of controls are written as words.

use tracedrop_base::RunId;
use tracedrop_protocol::call_tree::{Frame, Step};
use tracedrop_protocol::curve::Span;
use tracedrop_protocol::hotspots::{Group, Subject};
use tracedrop_protocol::search::TextSearch;

use super::Names;

/// The words of one control that have not been read yet.
pub type Words<'a> = std::slice::Iter<'a, String>;

pub trait Keep: Clone + PartialEq + 'static {
    /// `None` when the value names something that `names` leaves out. The control is then not saved at all.
    fn write(&self, names: &Names, words: &mut Vec<String>) -> Option<()>;

    /// `None` when the words make no sense, or name nothing that is open.
    fn read(names: &Names, words: &mut Words) -> Option<Self>;
}

pub fn words_of<T: Keep>(names: &Names, value: &T) -> Vec<String> {
    let mut words = Vec::new();
    value.write(names, &mut words).map(|()| words).unwrap_or_default()
}

pub fn value_in<T: Keep>(names: &Names, words: &[String]) -> Option<T> {
    T::read(names, &mut words.iter())
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Keep for $number {
            fn write(&self, _: &Names, words: &mut Vec<String>) -> Option<()> {
                words.push(self.to_string());
                Some(())
            }

            fn read(_: &Names, words: &mut Words) -> Option<Self> {
                words.next()?.parse().ok().filter(|&number: &Self| (number as f64).abs() < 9e18)
            }
        }
    )*};
}

numbers!(u32, usize, i64, f64);

impl Keep for bool {
    fn write(&self, _: &Names, words: &mut Vec<String>) -> Option<()> {
        words.push(if *self { "on" } else { "off" }.to_owned());
        Some(())
    }

    fn read(_: &Names, words: &mut Words) -> Option<Self> {
        Some(words.next()? == "on")
    }
}

/// Text that the user typed or picked, which may name anything in the recording.
impl Keep for String {
    fn write(&self, names: &Names, words: &mut Vec<String>) -> Option<()> {
        words.push(names.quote(self)?);
        Some(())
    }

    fn read(_: &Names, words: &mut Words) -> Option<Self> {
        words.next().cloned()
    }
}

/// `None` has no words, so it can only come last.
impl<T: Keep> Keep for Option<T> {
    fn write(&self, names: &Names, words: &mut Vec<String>) -> Option<()> {
        self.iter().try_for_each(|value| value.write(names, words))
    }

    fn read(names: &Names, words: &mut Words) -> Option<Self> {
        if words.len() == 0 { Some(None) } else { T::read(names, words).map(Some) }
    }
}

/// It takes all the words that are left.
impl<T: Keep> Keep for Vec<T> {
    fn write(&self, names: &Names, words: &mut Vec<String>) -> Option<()> {
        self.iter().try_for_each(|value| value.write(names, words))
    }

    fn read(names: &Names, words: &mut Words) -> Option<Self> {
        Some(std::iter::from_fn(|| T::read(names, words)).collect())
    }
}

impl<A: Keep, B: Keep> Keep for (A, B) {
    fn write(&self, names: &Names, words: &mut Vec<String>) -> Option<()> {
        self.0.write(names, words).and(self.1.write(names, words))
    }

    fn read(names: &Names, words: &mut Words) -> Option<Self> {
        Some((A::read(names, words)?, B::read(names, words)?))
    }
}

impl Keep for RunId {
    fn write(&self, names: &Names, words: &mut Vec<String>) -> Option<()> {
        words.push(names.of_run(*self)?);
        Some(())
    }

    fn read(names: &Names, words: &mut Words) -> Option<Self> {
        Some(names.run(words.next()?)?.id)
    }
}

impl Keep for Span {
    fn write(&self, names: &Names, words: &mut Vec<String>) -> Option<()> {
        (self.low, self.high).write(names, words)
    }

    fn read(names: &Names, words: &mut Words) -> Option<Self> {
        Keep::read(names, words).map(|(low, high)| Self::new(low, high))
    }
}

impl Keep for Frame {
    fn write(&self, names: &Names, words: &mut Vec<String>) -> Option<()> {
        (self.name.clone(), self.detail.clone().unwrap_or_default()).write(names, words)
    }

    fn read(names: &Names, words: &mut Words) -> Option<Self> {
        let (name, detail): (String, String) = Keep::read(names, words)?;
        Some(Self { name, detail: Some(detail).filter(|detail| !detail.is_empty()) })
    }
}

/// Always three words.
impl Keep for Step {
    fn write(&self, names: &Names, words: &mut Vec<String>) -> Option<()> {
        match self {
            Self::Frame(frame) => ("frame".to_owned(), frame.clone()).write(names, words),
            Self::Thread(frame) => ("thread".to_owned(), frame.clone()).write(names, words),
            Self::Others { below } => ("others".to_owned(), (*below, String::new())).write(names, words),
        }
    }

    fn read(names: &Names, words: &mut Words) -> Option<Self> {
        match words.next()?.as_str() {
            "frame" => Keep::read(names, words).map(Self::Frame),
            "thread" => Keep::read(names, words).map(Self::Thread),
            _ => <(f64, String)>::read(names, words).map(|(below, _)| Self::Others { below }),
        }
    }
}

/// The text, and then the names of the options that are on.
impl Keep for TextSearch {
    fn write(&self, names: &Names, words: &mut Vec<String>) -> Option<()> {
        let options = [(self.match_case, "match_case"), (self.whole_word, "whole_word"), (self.regex, "regex")];
        let options: Vec<_> = options.iter().filter(|(is_on, _)| *is_on).map(|(_, name)| (*name).to_owned()).collect();
        (self.text.clone(), options).write(names, words)
    }

    fn read(names: &Names, words: &mut Words) -> Option<Self> {
        let (text, options): (String, Vec<String>) = Keep::read(names, words)?;
        let has = |name| options.iter().any(|option| option == name);
        Some(Self { text, match_case: has("match_case"), whole_word: has("whole_word"), regex: has("regex") })
    }
}

/// The kind of its group and a frame that names the group, and then its own frames.
impl Keep for Subject {
    fn write(&self, names: &Names, words: &mut Vec<String>) -> Option<()> {
        let named = |name: &Option<String>| Frame { name: name.clone().unwrap_or_default(), detail: None };
        let (kind, group) = match &self.group {
            Some(Group::Thread(thread)) => ("thread", thread.clone()),
            Some(Group::Module(module)) => ("module", named(module)),
            Some(Group::File(file)) => ("file", named(file)),
            None => ("", named(&None)),
        };
        ((kind.to_owned(), group), self.frames.clone()).write(names, words)
    }

    fn read(names: &Names, words: &mut Words) -> Option<Self> {
        let ((kind, group), frames): ((String, Frame), _) = Keep::read(names, words)?;
        let name = Some(group.name.clone()).filter(|name| !name.is_empty());
        let group = match kind.as_str() {
            "thread" => Some(Group::Thread(group)),
            "module" => Some(Group::Module(name)),
            "file" => Some(Group::File(name)),
            _ => None,
        };
        Some(Self { group, frames })
    }
}
