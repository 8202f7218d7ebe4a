//! Filtering and grouping by the labels of samples, as `go tool pprof` does with `-tagfocus` and `-tags`.

use std::cmp::Reverse;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};
use tracedrop_base::format;
use tracedrop_base::table::Value;
use tracedrop_model::{Run, SampledEvent, StrId, ThreadIx};
use tracedrop_protocol::profile::{LabelChoices, SampleOptions};
use tracedrop_trace::{OpenRun, Trace};

use super::choices::{MOST_CHOICES, heaviest};
use crate::tables::Kind::{Integer, Text};
use crate::tables::{Definition, Part, define};

/// The most useful first. A key with one value tells little apart, and one such as a request's id too much.
fn keys(run: &Run) -> Vec<StrId> {
    let mut values = IndexMap::<_, FxHashSet<_>>::new();
    run.thread_labels.iter().for_each(|label| _ = values.entry(label.key).or_default().insert(label.value));
    let mut keys = Vec::from_iter(values.iter().map(|(&key, values)| (key, values.len())));
    keys.sort_by_key(|&(key, count)| (Reverse(count > 1), count, &run.strings[key]));
    keys.into_iter().map(|(key, _)| key).take(MOST_CHOICES).collect()
}

/// The format lets a sample have several values for one key.
fn values(run: &Run, thread: ThreadIx, key: StrId) -> impl Iterator<Item = StrId> {
    run.labels_of(thread).iter().filter(move |label| label.key == key).map(|label| label.value)
}

/// Whether the samples of `thread` pass the filter of [`SampleOptions::labels`].
pub(super) fn has_labels(run: &Run, thread: ThreadIx, wanted: &[(String, String)]) -> bool {
    wanted.iter().all(|(key, wanted)| {
        let mut values = run.strings.find(key).into_iter().flat_map(|key| values(run, thread, key));
        if wanted.is_empty() { values.next().is_none() } else { values.any(|value| run.strings[value] == *wanted) }
    })
}

/// The key whose values take the place of threads, in a run that has labels.
pub(super) fn grouping_key(run: &Run, options: &SampleOptions) -> Option<StrId> {
    let keys = keys(run);
    keys.iter().find(|&&key| options.label_key.as_deref() == Some(&run.strings[key])).or(keys.first()).copied()
}

/// Makes the threads that have the same value for `key` count for the first of them.
pub(super) fn merge_threads(run: &Run, key: StrId, counted_for: &mut [Option<ThreadIx>]) {
    let mut firsts = FxHashMap::default();
    for thread in counted_for.iter_mut().flatten() {
        *thread = *firsts.entry(Vec::from_iter(values(run, *thread, key))).or_insert(*thread);
    }
}

/// Such as `handler=search`.
pub(super) fn group_title(run: &Run, thread: ThreadIx, key: StrId) -> String {
    let values = Vec::from_iter(values(run, thread, key).map(|value| &run.strings[value]));
    title(&run.strings[key], &values.join(", "))
}

fn title(key: &str, value: &str) -> String {
    if value.is_empty() { format!("No {key}") } else { format!("{key}={value}") }
}

pub(super) fn choices(run: &Run, event: &SampledEvent) -> Vec<LabelChoices> {
    let mut weights = vec![0.0; run.threads.len()];
    event.samples.iter().for_each(|sample| weights[sample.thread.index()] += sample.weight);
    let whole: f64 = weights.iter().sum();
    let mut by_key = FxHashMap::<_, (Vec<_>, f64)>::default();
    for labels in run.thread_labels.chunk_by(|one, other| (one.thread, one.key) == (other.thread, other.key)) {
        let ((values, labelled), weight) =
            (by_key.entry(labels[0].key).or_default(), weights[labels[0].thread.index()]);
        values.extend(labels.iter().map(|label| (label.value, weight)));
        *labelled += weight;
    }
    let of_key = |key: StrId| {
        let (values, labelled) = by_key.remove(&key).unwrap_or_default();
        let values = heaviest(values.into_iter()).chain([(StrId::EMPTY, whole - labelled)]);
        let values = values.filter(|&(_, weight)| weight != 0.0).map(|(value, weight)| {
            let (name, cost) = (title(&run.strings[key], &run.strings[value]), format::quantity(weight, event.unit));
            (run.strings[value].to_owned(), format!("{name} · {cost} · {}", format::share(weight / whole)))
        });
        LabelChoices { key: run.strings[key].to_owned(), values: values.collect() }
    };
    keys(run).into_iter().map(of_key).collect()
}

pub(super) fn table() -> Definition {
    let parts = |trace: &Trace, _: &[Value]| {
        let part = |run: &OpenRun| Part { run: Some(run.id), rows: run.thread_labels.len(), data: run.clone() };
        Ok(trace.runs().iter().map(part).collect())
    };
    define("sample_label", "The labels of a pprof profile's samples, such as those of Go's pprof.Do", parts)
        .column("utid", Integer, "That of the samples with this label; each set of labels is a thread", |run, row| {
            run.thread_id(run.thread_labels[row].thread).0.into()
        })
        .column("key", Text, "What the label tells", |run, row| run.strings[run.thread_labels[row].key].into())
        .column("value", Text, "Its text", |run, row| run.strings[run.thread_labels[row].value].into())
        .finish()
}
