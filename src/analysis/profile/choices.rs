//! What a profile can be filtered and weighed by.

use std::cmp::Reverse;
use std::hash::Hash;

use rustc_hash::FxHashMap;
use tracedrop_base::format;
use tracedrop_model::LocationIx;
use tracedrop_protocol::profile::{ProfileChoices, ProfileId};
use tracedrop_trace::Trace;

use super::calls::thread_title;
use super::tally::{system_locations, weightings};
use super::{Tally, labels};

/// More would make a drop-down list slow, and these are the heaviest.
pub(super) const MOST_CHOICES: usize = 2000;

/// `all` has every sample of the profile in question.
pub fn choices(trace: &Trace, all: Option<&Tally>) -> ProfileChoices {
    let mut choices = ProfileChoices::default();
    let runs: Vec<_> = trace.runs().iter().filter(|run| !run.sampled.is_empty()).collect();
    for run in &runs {
        choices.profiles.extend((0..).zip(&run.sampled).map(|(event, sampled)| {
            let title = if runs.len() > 1 { format!("{} · {}", run.name, sampled.name) } else { sampled.name.clone() };
            (ProfileId { run: run.id, event }, title)
        }));
    }
    let Some(tally) = all else { return choices };
    let (run, stacks) = (&tally.run, &tally.run.stacks);
    let share = |weight: f64| format::share(weight / tally.costs[tally.weighting].max(f64::MIN_POSITIVE));
    let mut threads: Vec<_> = tally.thread_weights(tally.weighting).collect();
    if tally.label_key.is_some() {
        (choices.labels, threads) = (labels::choices(run, tally.event()), Vec::new());
    }

    let processes = threads.iter().filter_map(|&(thread, weight)| Some((run.threads[thread.index()].process?, weight)));
    choices.processes.extend(heaviest(processes).map(|(index, weight)| {
        let process = &run.processes[index.index()];
        let (name, pid) = (run.text(process.name).unwrap_or("Process"), run.os_id_text(process.pid));
        (run.process_id(index), format!("{name} (pid {pid}) · {}", share(weight)))
    }));
    choices.threads.extend(heaviest(threads.into_iter()).map(|(index, weight)| {
        let process = run.threads[index.index()].process.map(|process| run.process_id(process));
        (run.thread_id(index), process, format!("{} · {}", thread_title(run, index), share(weight)))
    }));
    let mut modules = vec![None; stacks.modules.len()];
    for (stack, costs) in tally.stacks() {
        if let Some(module) = stacks.locations[stacks.get(stack).location.index()].module {
            *modules[module.index()].get_or_insert(0.0) += costs[tally.weighting];
        }
    }
    let modules = stacks.modules.iter().zip(modules).filter_map(|(module, weight)| Some((module.name(), weight?)));
    choices.modules.extend(heaviest(modules).map(|(name, _)| name.to_owned()));
    choices.weightings = weightings(tally.event());
    choices.has_estimated_stacks = tally.event().call_graph.is_some();
    choices.lacks_times = !tally.event().has_times;
    choices.has_system_code = system_locations(stacks).contains(&true);
    choices.has_inlined_code = !stacks.splits_inlined
        && (0..stacks.locations.len() as u32).any(|at| stacks.frames().at(LocationIx(at)).len() > 1);
    choices
}

pub(super) fn heaviest<Key: Copy + Hash + Ord>(
    weights: impl Iterator<Item = (Key, f64)>,
) -> impl Iterator<Item = (Key, f64)> {
    let mut sums = FxHashMap::<_, f64>::default();
    weights.for_each(|(key, weight)| *sums.entry(key).or_default() += weight);
    let mut sums: Vec<_> = sums.into_iter().collect();
    sums.sort_by_key(|&(key, weight)| (Reverse(weight.max(0.0).to_bits()), key));
    sums.into_iter().take(MOST_CHOICES)
}
