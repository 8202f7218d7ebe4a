//! The weights of one function's lines and instructions, and of the lines of a whole file.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use tracedrop_model::{Frame, LocationIx, StackId, StrId};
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

/// `function` is a number of `numbers`.
pub fn function_heat(tally: &Tally, numbers: &SampleFrames, function: u32) -> FunctionHeat {
    let (stacks, frames) = (&tally.run.stacks, tally.run.stacks.frames());
    let splits_inlined = tally.request.options.splits_inlined;
    let site = |at: LocationIx| {
        let all = frames.at(at);
        let visible = if splits_inlined { all } else { &all[..1] };
        let first = visible.iter().position(|frame| numbers.number(frame.function) == function)?;
        let before = u64::from(stacks.locations[at.index()].is_return);
        let is_own = visible.last().is_some_and(|frame| numbers.number(frame.function) == function);
        Some(Site { frames: &all[first..], address: frames.address(at).map(|it| it.saturating_sub(before)), is_own })
    };
    let sites: Vec<_> = (0..stacks.locations.len() as u32).map(LocationIx).map(site).collect();
    let (nearest, weights) = weights_by_nearest(tally, |at| sites[at.index()].is_some());
    let site_of = |stack| sites[stacks.get(stack).location.index()].as_ref().expect("it ends in the function");
    let file = heaviest_file(weights.iter().map(|(&stack, heat)| (site_of(stack).frames[0].file, heat.total)));

    let mut found = FunctionHeat { file: file.map(|file| frames.strings[file].into()), ..FunctionHeat::default() };
    let (mut lines, mut addresses) = (Vec::new(), Vec::new());
    for (stack, heat) in weights {
        let line_of = |frame: &Frame| frame.line.filter(|_| file.is_some() && frame.file == file).map(u32::from);
        for outer in std::iter::successors(Some(stack), |&inner| nearest[stacks.get(inner).parent?.index()]) {
            lines.extend(site_of(outer).frames.iter().filter_map(line_of));
            addresses.extend(site_of(outer).address);
        }
        let site = site_of(stack);
        let own = if site.is_own { heat.own } else { 0.0 };
        add(&mut found.lines, &mut lines, site.frames.iter().rev().find_map(line_of), Heat { own, ..heat });
        add(&mut found.addresses, &mut addresses, site.address, Heat { own, ..heat });
        found.whole += Heat { own, ..heat };
    }
    found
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

fn heaviest_file(files: impl Iterator<Item = (Option<StrId>, f64)>) -> Option<StrId> {
    let mut sums = FxHashMap::<_, f64>::default();
    files
        .filter_map(|(file, weight)| Some((file?, weight)))
        .for_each(|(file, it)| *sums.entry(file).or_default() += it);
    sums.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(file, _)| file)
}

/// Adds the total once to each place `on_stack`, which it empties, and the self weight to `leaf`.
fn add<Key: Ord>(heats: &mut BTreeMap<Key, Heat>, on_stack: &mut Vec<Key>, leaf: Option<Key>, heat: Heat) {
    on_stack.sort_unstable();
    on_stack.dedup();
    on_stack.drain(..).for_each(|place| heats.entry(place).or_default().total += heat.total);
    leaf.into_iter().for_each(|place| heats.entry(place).or_default().own += heat.own);
}
