//! The points of a curve, and the choice of those to draw.

use std::ops::Range;

use tracedrop_base::Failure;
use tracedrop_base::table::Cell;
use tracedrop_model::sort::{entry, key_and_number, sort_entries};
use tracedrop_model::{Column, Pace, StrId, Strings};
use tracedrop_protocol::curve::{Axis, Plot, Series, Span, XColumn};
use tracedrop_trace::Footprint;

use super::CurveLayout;

/// Under a gigabyte, of the four that the page has.
const MOST_VALUES: usize = 100_000_000;
/// Up to this many points for each bucket, all are sent.
const UNREDUCED_PER_BUCKET: usize = 2;

pub struct Points {
    layout: CurveLayout,
    xs: Column<f64>,
    ys: Vec<Column<f64>>,
    labels: (Strings, Column<StrId>),
    rows: usize,
    /// Whether the rows have come in the order of their x.
    is_sorted: bool,
}

impl Footprint for Points {
    fn bytes(&self) -> usize {
        self.ys.iter().chain([&self.xs]).map(Column::bytes).sum::<usize>() + self.labels.1.bytes()
    }
}

impl Points {
    pub fn new(layout: CurveLayout) -> Self {
        let ys = vec![Column::default(); layout.info.series.len()];
        Self { layout, xs: Column::default(), ys, labels: Default::default(), rows: 0, is_sorted: true }
    }

    /// Adds the table's next row, whose cells are given by column. Call [`Self::sort`] after the last.
    pub fn push<'a>(&mut self, cell: impl Fn(usize) -> Cell<'a>) -> Result<(), Failure> {
        self.rows += 1;
        let Some(x) = self.layout.x(self.rows - 1, &cell) else { return Ok(()) };
        if self.value_count() >= MOST_VALUES {
            return Err(Failure::new(
                "This is too many values to draw. Choose fewer series, or chart a query's result.",
            ));
        }
        self.is_sorted &= self.xs.last().is_none_or(|&last| last <= x);
        self.xs.push(x);
        for (ys, &column) in self.ys.iter_mut().zip(&self.layout.info.series) {
            ys.push(cell(column).real().filter(|y| y.is_finite()).unwrap_or(f64::NAN));
        }
        if let (Axis::Labels, XColumn::Column(column)) = (self.layout.info.axis, self.layout.info.x) {
            let (strings, labels) = &mut self.labels;
            labels.push(strings.intern(&cell(column).text().chars().take(200).collect::<String>()));
        }
        Ok(())
    }

    pub fn row_count(&self) -> usize {
        self.rows
    }

    fn value_count(&self) -> usize {
        self.xs.len() * (self.ys.len() + 1)
    }

    pub async fn sort(&mut self, pace: &Pace) {
        if self.is_sorted {
            return;
        }
        let keys = self.xs.iter().map(|&x| Cell::Real(x).number_key().unwrap_or(0));
        let mut order: Vec<_> = keys.zip(0..).map(|(key, point)| entry(key, point)).collect();
        sort_entries(&mut order, usize::MAX, pace).await;
        for values in self.ys.iter_mut().chain([&mut self.xs]) {
            *values = order.iter().map(|&entry| values[key_and_number(entry).1 as usize]).collect();
            pace.breathe().await;
        }
    }

    pub async fn plot(&self, span: Option<Span>, buckets: u32, pace: &Pace) -> Plot {
        let Self { layout: CurveLayout { info, columns, style, .. }, xs, .. } = self;
        let last = xs.last().copied().unwrap_or_default();
        let end = style.end.filter(|&end| end > last && info.axis == Axis::TIME && !xs.is_empty());
        let extent = Span::new(xs.get(0).copied().unwrap_or_default(), end.unwrap_or(last));
        let span = span.unwrap_or(extent);
        let first = xs.partition_point(|&x| x < span.low);
        let inside = first..xs.partition_point(|&x| x <= span.high).max(first);

        let mut kept = Vec::from_iter(inside.start.checked_sub(1));
        let is_reduced = inside.len() > UNREDUCED_PER_BUCKET * buckets as usize;
        if is_reduced {
            let mut start = inside.start;
            for bucket in 1..=buckets {
                let edge = span.low + span.length() * f64::from(bucket) / f64::from(buckets);
                let end = if bucket == buckets {
                    inside.end
                } else {
                    xs.partition_point(|&x| x < edge).clamp(start, inside.end)
                };
                kept.extend(self.extremes(start..end));
                if pace.is_due((end - start) * self.ys.len()) {
                    pace.pause().await;
                }
                start = end;
            }
        } else {
            kept.extend(inside.clone());
        }
        kept.extend((inside.end < xs.len()).then_some(inside.end));

        let pick = |values: &Column<f64>| kept.iter().map(|&point| values[point]).collect();
        let series = info.series.iter().zip(&self.ys).map(|(&column, ys)| Series {
            name: columns[column].name.clone(),
            unit: columns[column].unit,
            is_reference: style.reference == Some(column),
            ys: pick(ys),
        });
        let (strings, labels) = &self.labels;
        Plot {
            colors: Vec::new(),
            axis: info.axis,
            x_name: if let XColumn::Column(column) = info.x { columns[column].name.clone() } else { "Row".into() },
            xs: pick(xs),
            labels: kept.iter().filter_map(|&point| Some(strings[*labels.get(point)?].into())).collect(),
            series: series.collect(),
            extent,
            count: inside.len() as u64,
            is_reduced,
            unplaced: (self.rows - xs.len()) as u64,
        }
    }

    /// A bucket's first and last points, and for each series its lowest, its highest and a gap. The sum of the series
    /// counts as one more, since a stacked chart draws that.
    #[inline(never)]
    fn extremes(&self, bucket: Range<usize>) -> Vec<usize> {
        let mut kept: Vec<_> = bucket.clone().take(1).chain(bucket.clone().next_back()).collect();
        for ys in &self.ys {
            kept.extend(extremes(bucket.clone().zip(ys.pieces(bucket.clone()).flatten().copied())));
        }
        if self.ys.len() > 1 {
            let sum = |point: usize| self.ys.iter().map(|ys| ys[point]).filter(|y| !y.is_nan()).sum();
            kept.extend(extremes(bucket.map(|point| (point, sum(point)))));
        }
        kept.sort_unstable();
        kept.dedup();
        kept
    }
}

fn extremes(points: impl Iterator<Item = (usize, f64)>) -> impl Iterator<Item = usize> {
    let (mut lowest, mut highest, mut gap) = ((None, f64::INFINITY), (None, f64::NEG_INFINITY), None);
    for (point, y) in points {
        if y < lowest.1 {
            lowest = (Some(point), y);
        }
        if y > highest.1 {
            highest = (Some(point), y);
        }
        if y.is_nan() {
            gap = Some(point);
        }
    }
    [lowest.0, highest.0, gap].into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use futures_lite::future::block_on;
    use proptest::prelude::*;
    use tracedrop_base::TrackId;
    use tracedrop_base::table::{ColumnInfo, Table, Value};
    use tracedrop_protocol::curve::{CurveSource, Mark};
    use tracedrop_trace::Trace;

    use super::*;

    fn points(rows: Vec<Vec<Value>>) -> Points {
        let table = Table { columns: vec![ColumnInfo::default(); rows[0].len()], rows: rows.clone() };
        let curve = CurveSource::Counter(TrackId(0)).into();
        let mut points = Points::new(CurveLayout::new(&Trace::default(), &curve, Default::default(), table));
        rows.iter().for_each(|row| points.push(|column| row[column].borrowed()).unwrap());
        block_on(points.sort(&Pace::uninterrupted()));
        points
    }

    #[test]
    fn nulls_spelled_as_text_are_gaps_and_text_and_epochs_are_no_series() {
        let row = |x: Value, y: &'static str| vec![x, "name".into(), y.into(), 1_781_000_000_000_i64.into()];
        let rows = vec![
            row(3_i64.into(), "4.5"),
            row(1_i64.into(), "None"),
            row(2_i64.into(), "<NA>"),
            row("nan".into(), "1"),
        ];
        let plot = block_on(points(rows).plot(None, 100, &Pace::uninterrupted()));
        assert_eq!((plot.xs, plot.series.len(), plot.unplaced), (vec![1.0, 2.0, 3.0], 1, 1));
        assert_eq!(format!("{:?}", plot.series[0].ys), "[NaN, NaN, 4.5]");
    }

    #[test]
    fn labelled_rows_are_bars_unless_one_series_would_hide_another() {
        let mark = |rows, series| {
            let row = std::iter::once("name".into()).chain(vec![1_i64.into(); series]).collect();
            points(vec![row; rows]).layout.info.mark
        };
        assert_eq!([mark(20, 2), mark(500, 1), mark(500, 2)], [Mark::Bars, Mark::Bars, Mark::Line]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn each_bucket_keeps_its_extremes_and_gaps(
            rows in prop::collection::vec((0..400i64, [prop::option::weighted(0.95, -99..99i64), prop::option::of(0..9i64)]), 1..600),
            low in 0..200i64,
        ) {
            let points = points(rows.iter().map(|&(x, [a, b])| vec![x.into(), a.into(), b.into()]).collect());
            let plot = block_on(points.plot(Some(Span::new(low as f64, low as f64 + 159.5)), 4, &Pace::uninterrupted()));
            prop_assert!(plot.xs.is_sorted() && plot.xs.len() <= 4 * 10 + 2);
            prop_assert_eq!(plot.count, rows.iter().filter(|(x, _)| (low..low + 160).contains(x)).count() as u64);
            for (series, bucket) in (0..2).flat_map(|series| (0..4).map(move |bucket| (series, low + bucket * 40))) {
                let within = bucket..bucket + 40;
                let outline = |ys: Vec<Option<i64>>| (ys.iter().flatten().min().copied(), ys.iter().max().copied(), ys.contains(&None));
                let all = rows.iter().filter(|(x, _)| within.contains(x)).map(|(_, ys)| ys[series]);
                let drawn = plot.xs.iter().zip(&plot.series[series].ys).filter(|(x, _)| within.contains(&(**x as i64)));
                prop_assert_eq!(outline(drawn.map(|(_, y)| (!y.is_nan()).then_some(*y as i64)).collect()), outline(all.collect()));
            }
        }
    }
}
