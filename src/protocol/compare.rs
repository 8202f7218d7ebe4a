//! Compares two recordings, or two parts of one: named rows of measures from two sides.

use serde::{Deserialize, Serialize};
use tracedrop_base::table::{ColumnInfo, Unit, Value};
use tracedrop_base::{Failure, RunId, SessionRange, format};

use crate::call_tree::Frame;
use crate::curve::Plot;
use crate::session::Summary;
use crate::{call, table_request};

pub const PAGE: &str = "Compare";
/// The names of the two sides, in the order of every pair here.
pub const SIDES: [&str; 2] = ["Before", "After"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Side {
    /// Whether it is of the baseline, and not of what the other pages show.
    pub is_baseline: bool,
    /// `None` is all runs.
    pub run: Option<RunId>,
    pub range: Option<SessionRange>,
}

impl Side {
    pub const OPEN: Self = Self { is_baseline: false, run: None, range: None };
    pub const BASELINE: Self = Self { is_baseline: true, ..Self::OPEN };
}

#[derive(Serialize, Deserialize)]
pub struct CloseBaseline;
call!(CloseBaseline => Summary);

/// What the rows of a comparison are.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TopicInfo {
    pub name: String,
    /// The heading of the rows' names.
    pub row_name: String,
    /// The title of the durations behind a row, if rows have any.
    pub durations: Option<String>,
    /// What its flame graph shows, if it has one.
    pub stacks: Option<ComparedStacks>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ComparedStacks {
    /// The samples of one of [`Compared::events`].
    Samples,
    Slices,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub sides: [Side; 2],
    /// The name of a topic. One that the sides do not share gives way to the first that they do.
    pub topic: Option<String>,
    /// The place among [`Compared::events`].
    pub event: u32,
    /// Figures are shares of their side's whole.
    pub is_normalised: bool,
}

/// One figure on both sides. `None` is not known, as the mean of nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub before: Option<f64>,
    pub after: Option<f64>,
    /// Sampling one and the same program twice would often differ by as much.
    pub is_noise: bool,
}

impl Change {
    pub fn exact(before: f64, after: f64) -> Self {
        Self { before: Some(before), after: Some(after), is_noise: false }
    }

    /// `grains` are the weights of one sample on each side. The number of samples that hit something is Poisson
    /// distributed, and a change is noise while it lies in the 95% interval of that.
    pub fn sampled(before: f64, after: f64, grains: Option<[f64; 2]>) -> Self {
        let change = Self::exact(before, after);
        let deviation = grains.map_or(0.0, |grains| (before * grains[0] + after * grains[1]).sqrt());
        Self { is_noise: change.difference().is_some_and(|by| by != 0.0 && by.abs() < 1.96 * deviation), ..change }
    }

    /// Sums of floats that were made in another order count as equal.
    pub fn difference(self) -> Option<f64> {
        let (before, after) = self.before.zip(self.after)?;
        Some(if (after - before).abs() <= before.abs() * 1e-14 { 0.0 } else { after - before })
    }

    /// 1 is a doubling. `None` for growth from nothing.
    pub fn relative(self) -> Option<f64> {
        let (difference, before) = self.difference().zip(self.before)?;
        if difference == 0.0 { Some(0.0) } else { (before != 0.0).then(|| difference / before.abs()) }
    }

    /// A word for what the numbers do not say.
    pub fn remark(self) -> Option<&'static str> {
        match (self.before?, self.after?) {
            _ if self.is_noise => Some("noise"),
            (0.0, 0.0) => None,
            (0.0, _) => Some("new"),
            (_, 0.0) => Some("gone"),
            _ => None,
        }
    }

    /// Before, after, the difference and the relative change, as people read them.
    pub fn texts(self, unit: Unit) -> [String; 4] {
        let texts = [
            self.before.map(|value| format::quantity(value, unit)),
            self.after.map(|value| format::quantity(value, unit)),
            self.difference().map(|by| format::signed(by, unit)),
            self.relative().map(|by| format::signed(by, Unit::Share)),
        ];
        texts.map(|text| text.unwrap_or("–".into()))
    }
}

/// A figure of a whole side.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Total {
    pub info: ColumnInfo,
    pub change: Change,
}

#[derive(Serialize, Deserialize)]
pub struct Compare(pub Comparison);
call!(Compare => Compared);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Compared {
    pub totals: Vec<Total>,
    /// What tells whether the whole got worse: the summed sample weight of profiles, the worst median latency of
    /// benchmarks, and otherwise the elapsed time.
    pub overall: Result<Total, Failure>,
    /// Those that both sides have.
    pub topics: Vec<TopicInfo>,
    /// The one that the rest is about; otherwise why there is none.
    pub topic: Result<TopicInfo, Failure>,
    /// The sampled events that can be compared.
    pub events: Vec<String>,
    pub measures: Vec<ColumnInfo>,
    /// Whether any measure is a share, when that is asked for.
    pub can_normalise: bool,
    /// The sides have different units, so only shares mean anything.
    pub must_normalise: bool,
    /// What to know before trusting the figures, as sentences.
    pub notes: Vec<String>,
}

/// As a table it has a row for each name, the largest change in `measure` first. Its last cells are hidden.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    pub comparison: Comparison,
    /// The place among [`Compared::measures`].
    pub measure: u32,
}
table_request!(Changes);

impl Changes {
    /// The name of a row of this table, and whether it did not change or did so within noise.
    pub fn row(cells: &[Value]) -> Option<(Frame, bool)> {
        let [name, detail, is_minor] = cells.last_chunk()?;
        let detail = (*detail != Value::Null).then(|| detail.text().into());
        Some((Frame { name: name.text().into(), detail }, is_minor.integer()? != 0))
    }
}

/// The rows of [`Changes`], each with all its measures.
#[derive(Serialize, Deserialize)]
pub struct ListChanges(pub Changes);
call!(ListChanges => Vec<(Frame, Vec<Change>)>);

/// A name that neither side has, or none, stands for the first row.
#[derive(Serialize, Deserialize)]
pub struct DescribeChange {
    pub changes: Changes,
    pub name: Option<Frame>,
}
call!(DescribeChange => Option<ChangeDetail>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChangeDetail {
    pub name: Frame,
    pub measures: Vec<Total>,
    /// A histogram with a series for each side.
    pub durations: Plot,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn growth_from_nothing_has_no_percentage() {
        assert_eq!(Change::exact(0.0, 2e6).texts(Unit::Duration), ["0 ns", "2 ms", "+2 ms", "–"]);
        assert_eq!(Change::exact(4.0, 0.0).texts(Unit::Count), ["4", "0", "−4", "−100.0%"]);
        assert_eq!(Change::exact(0.0, 0.0).texts(Unit::Count), ["0", "0", "0", "0.0%"]);
        let remarks = [(0.0, 2.0), (2.0, 0.0), (0.0, 0.0), (1.0, 2.0)].map(|(a, b)| Change::exact(a, b).remark());
        assert_eq!(remarks, [Some("new"), Some("gone"), None, None]);
    }

    #[test]
    fn noise_depends_on_the_number_of_samples() {
        // 1.96 × √(100 + 129) is 29.7, and 1.96 × √(100 + 130) is 29.7 too.
        let is_noise = |after: f64, grain: f64| Change::sampled(1000.0, after, Some([grain; 2])).is_noise;
        assert_eq!([is_noise(1290.0, 10.0), is_noise(1300.0, 10.0), is_noise(1290.0, 1.0)], [true, false, false]);
        assert!(!is_noise(1000.0, 10.0) && !Change::sampled(1000.0, 1001.0, None).is_noise);
    }
}
