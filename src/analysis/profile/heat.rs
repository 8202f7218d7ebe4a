//! The weights of one function's lines and instructions, and of the lines of a whole file.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use tracedrop_model::{Frame, LocationIx, StackId, Stacks, StrId};
use tracedrop_protocol::hotspots::Heat;

use super::Tally;
use crate::call_tree::SampleFrames;

#[derive(Default)]
pub struct FunctionHeat {
    pub whole: Heat,
    /// The file that most of its weight is in.
    pub file: Option<String>,
    /// Of that file. Code that was inlined from it counts on its own line, and in the total of the line that calls it.
    pub lines: BTreeMap<u32, Heat>,
    /// By an address within the instruction.
    pub addresses: BTreeMap<u64, Heat>,
}

/// What a location adds to the function.
struct Site<'a> {
    /// From the function's own frame inward.
    frames: &'a [Frame],
    address: Option<u64>,
    /// Whether a stack that ends here is the function's self weight.
    is_own: bool,
}

/// Where a function is in the stacks.
struct Occurrences<'a> {
    stacks: &'a Stacks,
    /// By location.
    sites: Vec<Option<Site<'a>>>,
    /// For each stack, its longest part that ends in the function.
    nearest: Vec<Option<StackId>>,
    /// Of those parts.
    weights: FxHashMap<StackId, Heat>,
    /// The one that most of its weight is in.
    file: Option<StrId>,
}

impl<'a> Occurrences<'a> {
    fn of(tally: &'a Tally, numbers: &SampleFrames, function: u32) -> Self {
        let (stacks, frames) = (&tally.run.stacks, tally.run.stacks.frames());
        let splits_inlined = tally.request.options.splits_inlined;
        let site = |at: LocationIx| {
            let all = frames.at(at);
            let visible = if splits_inlined { all } else { &all[..1] };
            let first = visible.iter().position(|frame| numbers.number(frame.function) == function)?;
            let before = u64::from(stacks.locations[at.index()].is_return);
            let is_own = visible.last().is_some_and(|frame| numbers.number(frame.function) == function);
            Some(Site {
                frames: &all[first..],
                address: frames.address(at).map(|it| it.saturating_sub(before)),
                is_own,
            })
        };
        let sites: Vec<_> = (0..stacks.locations.len() as u32).map(LocationIx).map(site).collect();
        let (nearest, weights) = weights_by_nearest(tally, |at| sites[at.index()].is_some());
        let this = Self { stacks, sites, nearest, weights, file: None };
        let files = this.weights.iter().map(|(&stack, heat)| (this.site_of(stack).frames[0].file, heat.total));
        Self { file: heaviest(files).map(|(file, _)| file), ..this }
    }

    fn site_of(&self, stack: StackId) -> &Site<'a> {
        self.sites[self.stacks.get(stack).location.index()].as_ref().expect("it ends in the function")
    }

    /// The lines of [`Self::file`] that `stack` is at, the innermost last.
    fn lines_of(&self, stack: StackId) -> impl DoubleEndedIterator<Item = u32> {
        let in_file = self.site_of(stack).frames.iter().filter(|frame| self.file.is_some() && frame.file == self.file);
        in_file.filter_map(|frame| frame.line.map(u32::from))
    }

    /// The weights, where a function that was inlined into this one has kept its own self weight.
    fn heats(&self) -> impl Iterator<Item = (StackId, Heat)> {
        let own = |stack, heat: Heat| if self.site_of(stack).is_own { heat } else { Heat { own: 0.0, ..heat } };
        self.weights.iter().map(move |(&stack, &heat)| (stack, own(stack, heat)))
    }
}

/// `function` is a number of `numbers`.
pub fn function_heat(tally: &Tally, numbers: &SampleFrames, function: u32) -> FunctionHeat {
    let (stacks, all) = (&tally.run.stacks, Occurrences::of(tally, numbers, function));
    let file = all.file.map(|file| stacks.frames().strings[file].into());
    let (mut found, mut lines, mut addresses) =
        (FunctionHeat { file, ..FunctionHeat::default() }, Vec::new(), Vec::new());
    for (stack, heat) in all.heats() {
        for outer in std::iter::successors(Some(stack), |&inner| all.nearest[stacks.get(inner).parent?.index()]) {
            lines.extend(all.lines_of(outer));
            addresses.extend(all.site_of(outer).address);
        }
        add(&mut found.lines, &mut lines, all.lines_of(stack).next_back(), heat);
        add(&mut found.addresses, &mut addresses, all.site_of(stack).address, heat);
        found.whole += heat;
    }
    found
}

/// The file, the line and the self weight of the hottest line of [`function_heat`]. It needs no totals, which are slow
/// to add up for a recursive function.
pub fn hottest_line<'a>(tally: &'a Tally, numbers: &SampleFrames, function: u32) -> Option<(&'a str, u32, f64)> {
    let all = Occurrences::of(tally, numbers, function);
    let (line, own) = heaviest(all.heats().map(|(stack, heat)| (all.lines_of(stack).next_back(), heat.own)))?;
    (own > 0.0).then_some((&tally.run.stacks.frames().strings[all.file?], line, own))
}

/// The weights of the lines of every function in the file at `path`.
pub fn file_heat(tally: &Tally, path: &str) -> BTreeMap<u32, Heat> {
    let (stacks, frames) = (&tally.run.stacks, tally.run.stacks.frames());
    let Some(file) = frames.strings.find(path) else { return BTreeMap::new() };
    // Some formats know only where a function starts.
    let line_of = |frame: &Frame| frame.line.or(frames.function(frame.function).first_line).map(u32::from);
    let lines_at = |at| frames.at(at).iter().filter(|frame| frame.file == Some(file)).filter_map(line_of);
    let (nearest, weights) = weights_by_nearest(tally, |at| lines_at(at).next().is_some());
    let (mut heats, mut lines) = (BTreeMap::new(), Vec::new());
    for (stack, heat) in weights {
        for outer in std::iter::successors(Some(stack), |&inner| nearest[stacks.get(inner).parent?.index()]) {
            lines.extend(lines_at(stacks.get(outer).location));
        }
        add(&mut heats, &mut lines, lines_at(stacks.get(stack).location).next_back(), heat);
    }
    heats
}

/// For each stack, its longest part that ends in a location which `is_wanted`; and the weights of those parts.
fn weights_by_nearest(
    tally: &Tally,
    is_wanted: impl Fn(LocationIx) -> bool,
) -> (Vec<Option<StackId>>, FxHashMap<StackId, Heat>) {
    let mut nearest = Vec::with_capacity(tally.run.stacks.count());
    for (id, stack) in tally.run.stacks.iter() {
        let inherited = stack.parent.and_then(|parent| nearest[parent.index()]);
        nearest.push(if is_wanted(stack.location) { Some(id) } else { inherited });
    }
    let mut weights = FxHashMap::<_, Heat>::default();
    for (leaf, costs) in tally.stacks() {
        if let Some(stack) = nearest[leaf.index()] {
            let (heat, weight) = (weights.entry(stack).or_default(), costs[tally.weighting]);
            heat.total += weight;
            heat.own += if stack == leaf { weight } else { 0.0 };
        }
    }
    (nearest, weights)
}

/// The key whose weights add up to the most, with that sum.
fn heaviest<Key: Ord>(weights: impl Iterator<Item = (Option<Key>, f64)>) -> Option<(Key, f64)> {
    let mut sums = BTreeMap::<_, f64>::new();
    weights.filter_map(|(key, weight)| Some((key?, weight))).for_each(|(key, it)| *sums.entry(key).or_default() += it);
    sums.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))
}

/// Adds the total once to each place `on_stack`, which it empties, and the self weight to `leaf`.
fn add<Key: Ord>(heats: &mut BTreeMap<Key, Heat>, on_stack: &mut Vec<Key>, leaf: Option<Key>, heat: Heat) {
    on_stack.sort_unstable();
    on_stack.dedup();
    on_stack.drain(..).for_each(|place| heats.entry(place).or_default().total += heat.total);
    leaf.into_iter().for_each(|place| heats.entry(place).or_default().own += heat.own);
}
