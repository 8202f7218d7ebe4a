//! One number for each name that slices have, whatever their run, category or colour.

use std::borrow::Cow;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tracedrop_base::RunId;
use tracedrop_model::{LabelId, Pace, Run};
use tracedrop_trace::{Footprint, Inputs, Trace};

/// A name here includes its label's detail, since that is what tells slices of a generic name apart.
#[derive(Default)]
pub struct Names {
    runs: Vec<Rc<Run>>,
    /// For each run, the number of each of its labels.
    numbers: FxHashMap<RunId, Rc<[u32]>>,
    /// For each number, the first label that has it, with its run's place in `runs`.
    first: Vec<(u32, LabelId)>,
}

impl Footprint for Names {
    fn bytes(&self) -> usize {
        self.numbers.values().map(|numbers| size_of_val(&**numbers)).sum::<usize>() + self.first.bytes()
    }
}

impl Names {
    pub async fn of(trace: &Trace, pace: &Pace) -> Rc<Self> {
        trace.cache.get((), Inputs::DRAWN, Self::new(trace, pace)).await
    }

    async fn new(trace: &Trace, pace: &Pace) -> Self {
        let mut names = Self::default();
        // Hashing is most of the cost, and the run with the most strings has numbered its names already.
        let largest = trace.runs().iter().max_by_key(|run| run.strings.count());
        let mut by_string = vec![None; largest.map_or(0, |run| run.strings.count())];
        let mut by_text = FxHashMap::default();
        for (place, run) in (0..).zip(trace.runs()) {
            let mut numbers = Vec::with_capacity(run.labels.count());
            for (id, label) in run.labels.iter() {
                let string = largest.filter(|_| label.detail.is_none()).and_then(|largest| {
                    if largest.id == run.id { Some(label.name) } else { largest.strings.find(run.name_of(id)) }
                });
                let number = match string {
                    Some(string) => &mut by_string[string.index()],
                    None => by_text.entry((run.name_of(id), run.text(label.detail))).or_default(),
                };
                numbers.push(*number.get_or_insert_with(|| {
                    names.first.push((place, id));
                    names.first.len() as u32 - 1
                }));
                if pace.is_due(1) {
                    pace.pause().await;
                }
            }
            names.runs.push(run.run.clone());
            names.numbers.insert(run.id, numbers.into());
        }
        names
    }

    pub fn count(&self) -> usize {
        self.first.len()
    }

    /// The number of each label of `run`, by [`LabelId::index`].
    pub fn numbers(&self, run: RunId) -> &Rc<[u32]> {
        &self.numbers[&run]
    }

    /// The name and the detail.
    pub fn text(&self, number: u32) -> (&str, Option<&str>) {
        let (place, label) = self.first[number as usize];
        let run = &self.runs[place as usize];
        (run.name_of(label), run.text(run.labels[label].detail))
    }
}

/// A name with its detail, as it is shown.
pub fn full_name<'a>((name, detail): (&'a str, Option<&str>)) -> Cow<'a, str> {
    detail.map_or(name.into(), |detail| format!("{name} {detail}").into())
}
