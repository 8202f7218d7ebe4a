//! Curves: counters, tables and slices, reduced for drawing.

use std::rc::Rc;

use serde::{Deserialize, Serialize};
use tracedrop_base::table::{Unit, Value};
use tracedrop_base::{RunId, SessionRange, SessionTime, SliceRef, TrackId};

use crate::area::Histogram;
use crate::grid::{Arrangement, TableId};
use crate::sql::{DatabaseTable, Place};
use crate::{call, table_request};

/// A table to draw. Everything else here is the same for every source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum CurveSource {
    Counter(TrackId),
    Database(DatabaseTable),
    /// The duration of each slice that has this one's name and track.
    Durations(SliceRef),
    /// The gaps between those slices.
    Bubbles(SliceRef),
    /// The result of a [`crate::sql::RunSql`], filtered and sorted as its grid is.
    Query(TableId, Arrangement),
    /// One of a domain's curves for this run, by its name in [`crate::domain::RunDomain::curves`].
    Domain(RunId, String),
}

/// A source, with the columns that the user chose in place of the usual ones.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    pub source: CurveSource,
    pub x: Option<XColumn>,
    pub series: Option<Vec<usize>>,
}

impl From<CurveSource> for Curve {
    fn from(source: CurveSource) -> Self {
        Self { source, x: None, series: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum XColumn {
    RowNumber,
    Column(usize),
}

/// Reads only the first rows.
#[derive(Serialize, Deserialize)]
pub struct DescribeCurve(pub Curve);
call!(DescribeCurve => CurveInfo);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CurveInfo {
    pub title: String,
    pub description: String,
    pub columns: Vec<CurveColumn>,
    pub x: XColumn,
    pub series: Vec<usize>,
    pub axis: Axis,
    /// The one that suits it best.
    pub mark: Mark,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CurveColumn {
    pub name: String,
    pub is_numeric: bool,
}

/// What a chart's x means.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Axis {
    Linear(Unit),
    Logarithmic(Unit),
    /// Nanoseconds from `origin`, a date and time of day as nanoseconds since 1970. No trace that is open covers it.
    Calendar {
        origin: i64,
    },
    /// Row numbers, shown as [`Plot::labels`].
    Labels,
}

impl Axis {
    /// Session time, which has a place on the timeline.
    pub const TIME: Self = Self::Linear(Unit::Time);
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Mark {
    Line,
    /// A value holds until the next.
    Step,
    Area,
    Stacked,
    Scatter,
    Bars,
    /// Each x starts a bin that the next ends.
    Histogram,
    /// Bins, with the series on top of each other.
    Columns,
}

impl Mark {
    pub fn has_bins(self) -> bool {
        matches!(self, Self::Histogram | Self::Columns)
    }

    pub fn is_stacked(self) -> bool {
        matches!(self, Self::Stacked | Self::Columns)
    }
}

/// A stretch of an axis, with both ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub low: f64,
    pub high: f64,
}

impl Span {
    pub const fn new(low: f64, high: f64) -> Self {
        Self { low, high }
    }

    pub fn length(self) -> f64 {
        self.high - self.low
    }

    pub fn contains(self, value: f64) -> bool {
        self.low <= value && value <= self.high
    }

    /// Of an axis of time.
    pub fn time(self) -> SessionRange {
        SessionRange::new(SessionTime::at_x(self.low), SessionTime::at_x(self.high))
    }
}

impl From<SessionRange> for Span {
    fn from(time: SessionRange) -> Self {
        Self::new(time.start.x(), time.end.x())
    }
}

#[derive(Serialize, Deserialize)]
pub struct GetPlot {
    pub curve: Curve,
    pub span: Option<Span>,
    /// Beyond a few points for each, only their extremes are sent.
    pub buckets: u32,
}
call!(GetPlot => Plot);

/// Of as many of the first rows as can be read in a moment, to show while the rest are read.
#[derive(Serialize, Deserialize)]
pub struct PreviewPlot(pub GetPlot);
call!(PreviewPlot => Preview);

#[derive(Serialize, Deserialize)]
pub struct Preview {
    pub plot: Rc<Plot>,
    /// The moment was enough for all rows.
    pub is_whole: bool,
}

/// What a chart draws. Every series has a value for each x, and NaN is a gap.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plot {
    pub axis: Axis,
    pub x_name: String,
    /// Ascending, with one beyond each end of the span that was asked for.
    pub xs: Vec<f64>,
    /// For each x, if the axis has labels.
    pub labels: Vec<String>,
    pub series: Vec<Series>,
    /// For series whose colour has a meaning: which of the theme's each has, or `None` for grey.
    pub colors: Vec<Option<usize>>,
    /// Of the whole curve.
    pub extent: Span,
    /// The points in the span, before any were left out.
    pub count: u64,
    pub is_reduced: bool,
    /// Rows that cannot be drawn, since their x is missing or of another kind.
    pub unplaced: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Series {
    pub name: String,
    pub unit: Unit,
    /// A level to compare the others with, such as their mean: a dashed line, whatever the mark.
    pub is_reference: bool,
    pub ys: Vec<f64>,
}

impl Plot {
    /// Of points that are few enough to draw as they are. `xs` ascend.
    pub fn new(axis: Axis, x_name: impl Into<String>, xs: Vec<f64>, series: Vec<Series>) -> Self {
        let extent = xs.first().zip(xs.last()).map(|(&low, &high)| Span::new(low, high)).unwrap_or_default();
        let count = xs.len() as u64;
        Self {
            axis,
            x_name: x_name.into(),
            xs,
            labels: Vec::new(),
            colors: Vec::new(),
            series,
            extent,
            count,
            is_reduced: false,
            unplaced: 0,
        }
    }

    /// Of durations, for [`Mark::Histogram`]. `counted` names what has them.
    pub fn histogram(histogram: &Histogram, counted: &str) -> Self {
        let axis = if histogram.is_logarithmic { Axis::Logarithmic } else { Axis::Linear }(Unit::Duration);
        let counts = histogram.counts.iter().map(|&count| count as f64).chain([f64::NAN]);
        let ys = counts.take(histogram.edges.len()).collect();
        let series = Series { name: counted.into(), unit: Unit::Count, is_reference: false, ys };
        Self::new(axis, "Duration", histogram.edges.iter().map(|&edge| edge as f64).collect(), vec![series])
    }
}

/// The rows of a curve's source whose x lies in `span`.
#[derive(Clone, Serialize, Deserialize)]
pub struct CurveRows {
    pub curve: Curve,
    pub span: Option<Span>,
}
table_request!(CurveRows);

/// Where a point or row of a curve is on the timeline.
#[derive(Serialize, Deserialize)]
pub struct LocateOnCurve {
    pub curve: Curve,
    pub at: OnCurve,
}
call!(LocateOnCurve => Place);

#[derive(Clone, Serialize, Deserialize)]
pub enum OnCurve {
    X(f64),
    Row(Vec<Value>),
}
