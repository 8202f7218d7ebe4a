//! The frames of a folded stack. `;` is between them, and the format has no escape for the `;` that some names hold.

use rustc_hash::FxHashMap;
use tracedrop_model::build::StacksBuilder;
use tracedrop_model::{FrameText, Location, LocationIx, StackId};

/// A name with more of them is taken for several frames.
const MOST_SEMICOLONS: usize = 32;
/// The sources that py-spy names, with `--native` too. In others, such as JavaScript's, the line tells functions apart.
const PY_SPY_SOURCES: [&str; 9] = [".py", ".pyx", ".pxd", ".c", ".cc", ".cpp", ".h", ".hpp", ".rs"];

#[derive(Clone, Copy)]
struct Known {
    /// Made on first use, as the first part of a longer name has none.
    location: Option<LocationIx>,
    /// Whether a `;` after it can be part of it, which most names rule out.
    may_go_on: bool,
}

#[derive(Default)]
pub struct FoldedFrames(FxHashMap<Box<[u8]>, Known>);

impl FoldedFrames {
    pub fn stack(&mut self, mut text: &[u8], stacks: &mut StacksBuilder) -> Option<StackId> {
        let mut stack = None;
        while !text.is_empty() {
            let mut end = end_of_part(text, 0);
            for joined in 0.. {
                let name = &text[..end];
                let known = match self.0.get_mut(name) {
                    Some(known) => known,
                    None => self.0.entry(name.into()).or_insert(Known { location: None, may_go_on: may_go_on(name) }),
                };
                if known.may_go_on
                    && joined < MOST_SEMICOLONS
                    && text.get(end + 1..).is_some_and(|rest| goes_on(name, rest))
                {
                    end = end_of_part(text, end + 1);
                    continue;
                }
                if !name.is_empty() {
                    let location = *known.location.get_or_insert_with(|| location_named(name, stacks));
                    stack = Some(stacks.push(stack, location));
                }
                break;
            }
            text = text.get(end + 1..).unwrap_or_default();
        }
        stack
    }
}

#[inline]
fn end_of_part(text: &[u8], start: usize) -> usize {
    memchr::memchr(b';', &text[start..]).map_or(text.len(), |length| start + length)
}

fn may_go_on(name: &[u8]) -> bool {
    has_open_bracket(name) || last_class(name).is_some() || open_descriptor(name).is_some()
}

/// Whether the `;` between `name` and `rest` is part of a name.
fn goes_on(name: &[u8], rest: &[u8]) -> bool {
    let next = &rest[..end_of_part(rest, 0)];
    // Rust: `fill::<[u8; 16]>`.
    let is_length = || next.starts_with(b" ") || next.iter().find(|byte| !byte.is_ascii_digit()) == Some(&b']');
    // The JVM, as perf maps have it: `Ljava/lang/String;::hashCode`, `Ljava/lang/String;.hashCode` or `Lapp/Main;_[j]`.
    let is_member = |class: &[u8]| {
        let is_plainly_class = class.contains(&b'/') || class.get(1).is_some_and(u8::is_ascii_uppercase);
        next.starts_with(b"::") || is_plainly_class && (next.starts_with(b".") || next.starts_with(b"_["))
    };
    // The JVM, with signatures: `indexOf(Ljava/lang/String;I)I` or `toString()Ljava/lang/String;`.
    let is_descriptor = |is_result: bool| !is_result || next.is_empty() || next.starts_with(b"_[");
    has_open_bracket(name) && is_length() && next.contains(&b']')
        || last_class(name).is_some_and(is_member)
        || open_descriptor(name).is_some_and(is_descriptor)
}

fn has_open_bracket(name: &[u8]) -> bool {
    memchr::memchr_iter(b'[', name).count() > memchr::memchr_iter(b']', name).count()
}

fn is_class_name(text: &[u8]) -> bool {
    !text.is_empty()
        && text.iter().all(|byte| byte.is_ascii_alphanumeric() || b"/$_.+".contains(byte) || !byte.is_ascii())
}

/// The `Lpackage/Class` that is all of `name`, or its last word, or the last of its inlined methods.
fn last_class(name: &[u8]) -> Option<&[u8]> {
    let word = name.rsplit(|byte| b" >".contains(byte)).next()?;
    word.strip_prefix(b"L").is_some_and(is_class_name).then_some(word)
}

/// If `name` ends within a class of a method descriptor (JVM specification, section 4.3.3): whether that is the result's.
fn open_descriptor(name: &[u8]) -> Option<bool> {
    let types = &name[memchr::memrchr(b'(', name)? + 1..];
    let last = types.rsplit(|&byte| byte == b';').next()?;
    let class = last.iter().position(|byte| !b"BCDFIJSZ[)".contains(byte))?;
    last[class..].strip_prefix(b"L").is_some_and(is_class_name).then(|| types.contains(&b')'))
}

/// py-spy's `function (file:line)`, which has no line with `--nolineno`.
fn python_frame(text: &str) -> Option<FrameText<'_>> {
    let (name, place) = text.strip_suffix(')')?.split_once(" (")?;
    let with_line = place.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?)));
    let (file, line) = with_line.unwrap_or((place, 0));
    // Code with no file of its own is in `<string>` or `<frozen importlib._bootstrap>`.
    let is_source = PY_SPY_SOURCES.iter().any(|end| file.ends_with(end))
        || file.starts_with('<') && file.ends_with('>') && file != "<anonymous>";
    (is_source && !name.is_empty()).then(|| FrameText { name, file, line, ..FrameText::default() })
}

/// FlameGraph's `_[k]` marks the kernel. It stays in the name, so that an export reads the same.
#[inline(never)]
fn location_named(name: &[u8], stacks: &mut StacksBuilder) -> LocationIx {
    let module = name.ends_with(b"_[k]").then(|| stacks.module("[kernel.kallsyms]", &[]));
    let name = String::from_utf8_lossy(name);
    stacks
        .location(Location { module, ..Location::default() }, &[python_frame(&name).unwrap_or(FrameText::named(&name))])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_semicolon_that_belongs_to_a_name_does_not_end_it() {
        let stacks: [&[&str]; 9] = [
            &["main", "fill::<[[u8; 4]; N]>", "<[u8;16] as Default>::default", "[unknown]"],
            &["java", "Lsun/nio/ch/IOUtil;::write", "Lapp/A;::run->Lapp/B;::step_[j]", "write"],
            &["LMain;.run", "Lsun/nio/Impl;_[j]", "Lookup", ".L12"],
            &["Map.put(Ljava/lang/Object;I[Ljava/lang/String;)Ljava/lang/Object;", "hash(J)I"],
            &["Lapp/A;.f(Lapp/B;)V", "String.trim()Ljava/lang/String;_[j]"],
            &["run(Loop&)", "Load", "operator[]", "Lexer::next"],
            &["Lsun/nio/ch/Impl:.write", "Lio/netty/Buffer", "read"],
            &["a[", "b]"],
            &["f()Ljava/lang/String", "g"],
        ];
        for names in stacks {
            let mut builder = StacksBuilder::default();
            let stack = FoldedFrames::default().stack(names.join(";").as_bytes(), &mut builder);
            let mut found: Vec<_> = builder.built.names_of(stack).collect();
            found.reverse();
            assert_eq!(found, names);
        }
    }
}
