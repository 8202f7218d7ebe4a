//! `drop_frames` and `keep_frames`, with which a profile hides its allocator or its signal handler.
//!
//! This follows `RemoveUninteresting` and `Prune` in google/pprof's profile/prune.go.

use regex::Regex;
use tracedrop_model::LocationIx;

pub struct Pruning {
    drop: Regex,
    keep: Option<Regex>,
}

/// A location, and what it does to the stacks that hold it.
#[derive(Clone, Copy)]
pub enum Step {
    Kept(LocationIx),
    /// A function that is inlined there is dropped, and so is all that it calls.
    Last(LocationIx),
    /// It is dropped with all that it calls.
    Dropped(LocationIx),
}

impl Step {
    pub fn location(self) -> LocationIx {
        let (Self::Kept(location) | Self::Last(location) | Self::Dropped(location)) = self;
        location
    }
}

impl Pruning {
    /// `None` when nothing is to be dropped.
    pub fn new(drop: &str, keep: &str) -> Result<Option<Self>, regex::Error> {
        let whole_name =
            |pattern: &str| (!pattern.is_empty()).then(|| Regex::new(&format!("^({pattern})$"))).transpose();
        let Some(drop) = whole_name(drop)? else { return Ok(None) };
        Ok(Some(Self { drop, keep: whole_name(keep)? }))
    }

    pub fn drops(&self, function: &str) -> bool {
        let name = without_parameters(function.strip_prefix('.').unwrap_or(function));
        !function.is_empty() && self.drop.is_match(name) && !self.keep.as_ref().is_some_and(|keep| keep.is_match(name))
    }
}

fn without_parameters(name: &str) -> &str {
    let is_part_of_name = |at: usize| {
        name[at..].starts_with("(anonymous namespace)")
            || name[..at].ends_with("operator") && name[at..].starts_with("()")
    };
    name.match_indices('(').find(|&(at, _)| !is_part_of_name(at)).map_or(name, |(at, _)| &name[..at])
}

/// The part of `path` that stays. The leaf comes first. Frames before the first one that is kept stay too, so that no
/// stack is pruned to nothing.
pub fn pruned(path: &[Step]) -> &[Step] {
    let is_kept = |step: &Step| matches!(step, Step::Kept(_));
    let first_kept = path.iter().rposition(is_kept).unwrap_or(0);
    match path[..first_kept].iter().rposition(|step| !is_kept(step)) {
        Some(cut) => &path[cut + usize::from(matches!(path[cut], Step::Dropped(_)))..],
        None => path,
    }
}
