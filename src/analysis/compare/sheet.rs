//! Named rows of measures from two sides.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use tracedrop_base::Failure;
use tracedrop_base::table::{ColumnInfo, Unit};
use tracedrop_protocol::call_tree::Frame;
use tracedrop_protocol::compare::{Change, Total};
use tracedrop_trace::Footprint;

use crate::area::AreaStatistics;

/// A figure that each row has on both sides.
pub struct Measure {
    info: ColumnInfo,
    /// For one that adds up: the measure whose sum it is a share of. A side that lacks a row has 0 of such a measure,
    /// and of any other it is not known.
    whole: Option<usize>,
    /// See [`Change::sampled`].
    grains: Option<[f64; 2]>,
    /// The name of its sum among the totals.
    headline: Option<&'static str>,
}

impl Measure {
    /// Of several values for one row, the largest is kept.
    pub fn level(name: &str, unit: Unit, meaning: &str) -> Self {
        Self { info: ColumnInfo::new(name, unit, meaning), whole: None, grains: None, headline: None }
    }

    /// The values for one row are added.
    pub fn amount(name: &str, unit: Unit, meaning: &str, whole: usize) -> Self {
        Self { whole: Some(whole), ..Self::level(name, unit, meaning) }
    }

    pub fn sampled(self, grains: Option<[f64; 2]>) -> Self {
        Self { grains, ..self }
    }

    pub fn headline(self, name: &'static str) -> Self {
        Self { headline: Some(name), ..self }
    }
}

pub struct Sheet {
    measures: Vec<Measure>,
    pub(super) names: IndexSet<Frame, FxBuildHasher>,
    /// Row by row, a pair for each measure. NaN until a side gives a value.
    values: Vec<[f64; 2]>,
    /// By measure; NaN for a side that gave no value in any row.
    sums: Vec<[f64; 2]>,
    /// By row, whether each side has it.
    given: Vec<[bool; 2]>,
    /// What to know before trusting the figures, as sentences.
    pub notes: Vec<String>,
    /// Beside the sums of its measures.
    pub more_totals: Vec<Total>,
    /// What tells whether the whole got worse, where the elapsed time does not.
    pub overall: Option<Result<Total, Failure>>,
    /// Of each side, if the rows are slices.
    pub(super) areas: Vec<AreaStatistics>,
}

impl Footprint for Sheet {
    fn bytes(&self) -> usize {
        let names: usize = self.names.iter().map(|frame| size_of::<Frame>() + frame.name.len()).sum();
        names + self.values.bytes() + self.areas.iter().map(AreaStatistics::bytes).sum::<usize>()
    }
}

impl Sheet {
    pub fn new(measures: Vec<Measure>) -> Self {
        let (names, values, given, notes, more_totals, overall, areas) = Default::default();
        Self {
            sums: vec![[f64::NAN; 2]; measures.len()],
            measures,
            names,
            values,
            given,
            notes,
            more_totals,
            overall,
            areas,
        }
    }

    /// `values` are by measure, and NaN is not known.
    pub fn add(&mut self, side: usize, name: Frame, values: &[f64]) {
        let (row, width) = (self.names.insert_full(name).0, self.measures.len());
        self.values.resize(self.names.len() * width, [f64::NAN; 2]);
        self.given.resize(self.names.len(), [false; 2]);
        self.given[row][side] = true;
        let add = |sum: &mut f64, value: f64| *sum = if sum.is_nan() { value } else { *sum + value };
        for (measure, &value) in values.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
            let kept = &mut self.values[row * width + measure][side];
            if self.measures[measure].whole.is_some() {
                add(kept, value);
                add(&mut self.sums[measure][side], value);
            } else {
                *kept = kept.max(value);
            }
        }
    }

    pub(super) fn can_normalise(&self) -> bool {
        self.measures.iter().any(|measure| measure.whole.is_some())
    }

    pub(super) fn measures(&self, is_normalised: bool) -> Vec<ColumnInfo> {
        let info = |(place, measure): (usize, &Measure)| {
            let is_share = is_normalised && measure.whole.is_some();
            let unit = if is_share { Unit::Share } else { measure.info.unit };
            ColumnInfo { unit, summed: !is_share && measure.whole == Some(place), ..measure.info.clone() }
        };
        self.measures.iter().enumerate().map(info).collect()
    }

    pub(super) fn change(&self, row: usize, measure: usize, is_normalised: bool) -> Change {
        self.change_of(self.values[row * self.measures.len() + measure], self.given[row], measure, is_normalised)
    }

    fn change_of(&self, mut values: [f64; 2], given: [bool; 2], measure: usize, is_normalised: bool) -> Change {
        let Measure { whole, mut grains, .. } = self.measures[measure];
        for (side, whole) in whole.iter().flat_map(|&whole| self.sums[whole]).enumerate() {
            if !given[side] {
                values[side] = 0.0;
            }
            if is_normalised && whole > 0.0 {
                values[side] /= whole;
                grains.iter_mut().for_each(|grains| grains[side] /= whole);
            }
        }
        match values.map(|value| (!value.is_nan()).then_some(value)) {
            [Some(before), Some(after)] => Change::sampled(before, after, grains),
            [before, after] => Change { before, after, is_noise: false },
        }
    }

    pub(super) fn totals(&self) -> impl Iterator<Item = Total> {
        let sums = self.measures.iter().enumerate().filter_map(|(place, measure)| {
            let given = [0, 1].map(|side| self.given.iter().any(|row| row[side]));
            let change = self.change_of(self.sums[place], given, place, false);
            let info = ColumnInfo { name: measure.headline?.into(), ..measure.info.clone() };
            change.before.or(change.after).map(|_| Total { info, change })
        });
        sums.chain(self.more_totals.iter().cloned())
    }
}
