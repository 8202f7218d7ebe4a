//! Which functions are one and the same, and what tells those of one name apart on screen.

use std::num::NonZeroU32;

use rustc_hash::FxHashMap;

use crate::{FunctionIx, Stacks, is_unnamed};

/// Everything that makes a function the one that it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FunctionIdentity<'a> {
    pub name: &'a str,
    /// The last part of the module's path.
    pub module: Option<&'a str>,
    pub file: Option<&'a str>,
    /// See [`crate::Function::first_line`].
    pub first_line: Option<NonZeroU32>,
}

/// A run's functions as a user counts them. Two builds of one library, or two spellings of one path, share a function.
pub struct DistinctFunctions {
    /// For each [`FunctionIx`], its place in `functions`.
    pub numbers: Vec<u32>,
    /// One of each, with its [`details`].
    pub functions: Vec<(FunctionIx, Option<String>)>,
}

impl Stacks {
    pub fn identity(&self, function: FunctionIx) -> FunctionIdentity<'_> {
        let (frames, function) = (self.frames(), self.frames().function(function));
        FunctionIdentity {
            name: &frames.strings[function.name],
            module: self.module(function.module).map(|module| module.name()),
            file: function.file.map(|file| &frames.strings[file]),
            first_line: function.first_line,
        }
    }

    pub fn distinct_functions(&self) -> DistinctFunctions {
        let all = (0..self.frames().functions.len() as u32).map(FunctionIx);
        let (placed, unplaced): (Vec<_>, Vec<_>) = all.partition(|&function| self.identity(function).file.is_some());
        let (mut numbers, mut distinct) = (vec![0; placed.len() + unplaced.len()], Vec::new());
        // Most functions have a name of their own, and need no comparing.
        let (frames, mut uses) = (self.frames(), vec![0_u32; self.frames().strings.count()]);
        frames.functions.iter().for_each(|function| uses[function.name.index()] += 1);
        let is_alone =
            |function| uses[frames.function(function).name.index()] == 1 && !is_unnamed(frames.name(function));
        // By all but the file, and then by the parts of the file's path.
        let mut known = FxHashMap::<_, FxHashMap<Vec<&str>, u32>>::default();
        for function in placed.into_iter().chain(unplaced) {
            let mut add = || {
                distinct.push(function);
                distinct.len() as u32 - 1
            };
            if is_alone(function) {
                numbers[function.index()] = add();
                continue;
            }
            let identity = self.identity(function);
            let by_file = known.entry(FunctionIdentity { file: None, ..identity }).or_default();
            // Code that the debug information misses belongs to the one function that it can belong to.
            let only = by_file.values().next().copied().filter(|_| identity.file.is_none() && by_file.len() == 1);
            numbers[function.index()] = only.unwrap_or_else(|| {
                *by_file.entry(path_parts(identity.file.unwrap_or_default()).collect()).or_insert_with(add)
            });
        }
        let namesakes = distinct.iter().filter(|&&function| !is_alone(function));
        let mut details = details(&Vec::from_iter(namesakes.map(|&function| self.identity(function)))).into_iter();
        let detailed = |function| (function, if is_alone(function) { None } else { details.next().flatten() });
        DistinctFunctions { numbers, functions: distinct.into_iter().map(detailed).collect() }
    }
}

/// The folders and the file name of a path, last first, with `.` and `..` worked out.
pub fn path_parts(path: &str) -> impl Iterator<Item = &str> {
    let mut skipped = 0;
    path.rsplit(['/', '\\']).filter(move |part| match *part {
        "" | "." => false,
        ".." => (skipped += 1, false).1,
        _ if skipped > 0 => (skipped -= 1, false).1,
        _ => true,
    })
}

/// For each function, the text after its name that tells it from the others of that name: `(libc.so.6)`, `(ast.py)`,
/// `(app, net/util.c)` or `(app.js:12)`. Code with no name always says its module.
pub fn details(functions: &[FunctionIdentity]) -> Vec<Option<String>> {
    let mut by_name = FxHashMap::<_, Vec<usize>>::default();
    functions.iter().enumerate().for_each(|(index, function)| by_name.entry(function.name).or_default().push(index));
    let mut details = vec![None; functions.len()];
    for (name, namesakes) in by_name.into_iter().filter(|(name, all)| all.len() > 1 || is_unnamed(name)) {
        let mut by_module = FxHashMap::<_, Vec<usize>>::default();
        namesakes.into_iter().for_each(|index| by_module.entry(functions[index].module).or_default().push(index));
        let shows_module = by_module.len() > 1 || is_unnamed(name);
        for (module, members) in by_module {
            let ends = distinct_ends(members.iter().map(|&index| functions[index].file));
            for index in members {
                let FunctionIdentity { file, first_line, .. } = functions[index];
                let end = ends.get(&file).filter(|end| !end.is_empty() && (ends.len() > 1 || module.is_none()));
                // A script is its own module, whose name would only repeat the file's.
                let is_script = file.and_then(|file| path_parts(file).next()) == module;
                let module = module.filter(|_| end.is_none() || shows_module && !is_script);
                let place = Vec::from_iter(module.into_iter().chain(end.map(String::as_str))).join(", ");
                details[index] = match first_line {
                    Some(line) => Some(format!("({place}:{line})")),
                    None => (!place.is_empty()).then(|| format!("({place})")),
                };
            }
        }
    }
    details
}

/// For each path, its shortest end that no other path has.
fn distinct_ends<'a>(paths: impl Iterator<Item = Option<&'a str>>) -> FxHashMap<Option<&'a str>, String> {
    let mut paths: Vec<_> = paths.map(|path| (Vec::from_iter(path_parts(path.unwrap_or_default())), path)).collect();
    paths.sort_by(Ord::cmp);
    let groups: Vec<_> = paths.chunk_by(|one, other| one.0 == other.0).collect();
    let mut ends = FxHashMap::default();
    for (place, group) in groups.iter().enumerate() {
        let parts = &group[0].0;
        // In this order, the paths that have the most in common with one are its neighbours.
        let neighbours = [place.wrapping_sub(1), place + 1].into_iter().filter_map(|place| groups.get(place));
        let shared = neighbours.map(|other| parts.iter().zip(&other[0].0).take_while(|(a, b)| a == b).count()).max();
        let end = Vec::from_iter(parts.iter().take(shared.unwrap_or(0) + 1).rev().copied()).join("/");
        ends.extend(group.iter().map(|(_, path)| (*path, end.clone())));
    }
    ends
}

/// Whether `detail` says all that `earlier` does, and more. A function that a view names by `earlier` may have turned
/// out to be several since: a binary was added, or the view was saved by a version that did not look at files.
pub fn is_finer_detail(detail: Option<&str>, earlier: Option<&str>) -> bool {
    let Some(detail) = detail else { return false };
    let Some(earlier) = earlier.and_then(|earlier| earlier.strip_prefix('(')) else { return earlier.is_none() };
    let module = earlier.strip_suffix(')').unwrap_or(earlier);
    detail.strip_suffix(earlier).is_some_and(|folders| folders.ends_with('/'))
        || detail
            .strip_prefix('(')
            .and_then(|rest| rest.strip_prefix(module))
            .is_some_and(|rest| rest.starts_with(", "))
}
