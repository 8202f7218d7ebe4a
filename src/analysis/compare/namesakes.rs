//! Which functions of two builds are the same.
//!
//! A rebuilt program may have another name, lie in another folder, lack debug information, and have its lines moved. So
//! functions match by name, and those of one name are split by module, file and first line only as far as the two sides
//! agree on these. What cannot be paired shares a row, which is then the true sum of several functions.

use rustc_hash::{FxHashMap, FxHashSet};
use tracedrop_model::{FunctionIdentity, UNKNOWN_FUNCTION, details, is_unnamed, path_parts};
use tracedrop_protocol::call_tree::Frame;

use super::tree::Piece;

#[derive(Clone, Copy)]
struct Member<'a> {
    piece: usize,
    side: usize,
    frame: u32,
    identity: FunctionIdentity<'a>,
}

/// What a group of namesakes is split by next.
#[derive(Clone, Copy)]
enum Level {
    Module,
    /// A part of the file's path, counted from its end.
    Path(usize),
    FirstLine,
    Done,
}

/// Gives the frames of a piece, by their numbers, the texts under which they are compared.
pub(super) fn matching(pieces: &[Piece]) -> impl Fn(usize, u32, Frame) -> Frame + use<> {
    let mut by_name = FxHashMap::<_, Vec<Member>>::default();
    for (piece, Piece { calls, side, .. }) in pieces.iter().enumerate() {
        for (frame, identity) in (0..).zip(calls.identities()) {
            let identity = FunctionIdentity { name: compared_name(identity.name), ..identity };
            by_name.entry(identity.name).or_default().push(Member { piece, side: *side, frame, identity });
        }
    }
    let mut shown = FxHashMap::default();
    for namesakes in by_name.into_values() {
        let rows = rows_of(namesakes);
        let files: Vec<_> = rows.iter().map(|row| shared_file(row)).collect();
        let identities = rows.iter().zip(&files).map(|(row, file)| FunctionIdentity {
            name: row[0].identity.name,
            module: shared(row, |identity| identity.module),
            file: file.as_deref(),
            first_line: shared(row, |identity| identity.first_line),
        });
        for (row, detail) in rows.iter().zip(details(&Vec::from_iter(identities))) {
            shown.extend(row.iter().filter_map(|member| Some(((member.piece, member.frame), detail.clone()?))));
        }
    }
    move |piece, number, frame| Frame {
        name: compared_name(&frame.name).into(),
        detail: shown.get(&(piece, number)).cloned(),
    }
}

/// A stripped function is known only by its address, which another build changes. So a module's are compared as one.
fn compared_name(name: &str) -> &str {
    if is_unnamed(name) { UNKNOWN_FUNCTION } else { name }
}

fn rows_of(namesakes: Vec<Member>) -> Vec<Vec<Member>> {
    if namesakes[0].identity.name == UNKNOWN_FUNCTION {
        return grouped(namesakes, |identity| identity.module);
    }
    let (mut rows, mut waiting) = (Vec::new(), vec![(namesakes, Level::Module)]);
    while let Some((group, level)) = waiting.pop() {
        let mut seen = FxHashSet::default();
        let is_one_function = group.iter().all(|member| seen.insert(member.piece));
        // The groups, and how to go on with one that both sides have and with all the others.
        let (groups, paired, unpaired) = match if is_one_function { Level::Done } else { level } {
            Level::Module => (grouped(group, |it| it.module), Level::Path(0), Level::Path(0)),
            Level::Path(depth) if can_split_by_path(&group, depth) => {
                let groups = grouped(group, |it| path_parts(it.file?).nth(depth));
                (groups, Level::Path(depth + 1), Level::FirstLine)
            }
            Level::Path(_) | Level::FirstLine => (grouped(group, |it| it.first_line), Level::Done, Level::Done),
            Level::Done => {
                rows.push(group);
                continue;
            }
        };
        let (on_both, on_one): (Vec<_>, Vec<_>) = groups.into_iter().partition(|group| has_both_sides(group));
        waiting.extend(on_both.into_iter().map(|group| (group, paired)));
        match on_one.concat() {
            rest if has_both_sides(&rest) => waiting.push((rest, unpaired)),
            // These are new or gone, so there is nothing to pair them with.
            _ => waiting.extend(on_one.into_iter().map(|group| (group, paired))),
        }
    }
    rows
}

fn has_both_sides(group: &[Member]) -> bool {
    group.iter().any(|member| member.side != group[0].side)
}

/// A function with no known file may be any of the others, or their sum.
fn can_split_by_path(group: &[Member], depth: usize) -> bool {
    let files = || group.iter().map(|member| member.identity.file);
    files().all(|file| file.is_some()) && files().flatten().any(|file| path_parts(file).nth(depth).is_some())
}

fn grouped<'a, Key: Eq + std::hash::Hash>(
    members: Vec<Member<'a>>,
    key: impl Fn(FunctionIdentity<'a>) -> Key,
) -> Vec<Vec<Member<'a>>> {
    let mut groups = FxHashMap::<_, Vec<_>>::default();
    members.into_iter().for_each(|member| groups.entry(key(member.identity)).or_default().push(member));
    groups.into_values().collect()
}

/// The value, if all of `row` have the same.
fn shared<'a, T: PartialEq>(row: &[Member<'a>], value: impl Fn(FunctionIdentity<'a>) -> Option<T>) -> Option<T> {
    let first = value(row[0].identity);
    row.iter().all(|member| value(member.identity) == first).then_some(first).flatten()
}

/// The end that all the paths of `row` have.
fn shared_file(row: &[Member]) -> Option<String> {
    let mut parts: Vec<_> = (0..).map_while(|depth| shared(row, |it| path_parts(it.file?).nth(depth))).collect();
    parts.reverse();
    (!parts.is_empty()).then(|| parts.join("/"))
}
