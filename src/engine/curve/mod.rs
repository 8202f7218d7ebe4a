//! Curves, their tables, and the way from them to the timeline.

mod source;

use std::ops::ControlFlow;
use std::rc::Rc;

use tracedrop_analysis::curve::{BlockRows, Points};
use tracedrop_base::table::{Cell, ColumnInfo, Rows};
use tracedrop_base::{Failure, SessionRange, SessionTime};
use tracedrop_protocol::curve::{
    Axis, Curve, CurveInfo, CurveRows, CurveSource, DescribeCurve, GetPlot, LocateOnCurve, OnCurve, Plot, Preview,
    PreviewPlot,
};
use tracedrop_protocol::grid::Fill;
use tracedrop_protocol::sql::Place;
use tracedrop_sql::{Cells, QueryResult};
use tracedrop_trace::Footprint;

use self::source::{Data, OpenCurve, gone, inputs};
use crate::grid::MakeTable;
use crate::router::Router;
use crate::sql::{start_table, unreadable};
use crate::{Answer, Context};

/// It is taken from the reading of the whole curve, which goes on meanwhile.
const PREVIEW_MS: f64 = 100.0;
/// A view may take longer than that for its first row.
const PREVIEW_ROWS: usize = 20_000;

pub(crate) fn routes(router: &mut Router) {
    router.add::<DescribeCurve>();
    router.add::<GetPlot>();
    router.add::<PreviewPlot>();
    router.add::<Fill<CurveRows>>();
    router.add::<LocateOnCurve>();
}

impl Answer for DescribeCurve {
    async fn answer(self, context: &Context) -> Result<CurveInfo, Failure> {
        Ok(OpenCurve::of(&self.0, context).await?.layout.info.clone())
    }
}

/// The points of the rows that are read while `may_go_on`.
async fn read_points(curve: &Curve, context: &Context, may_go_on: &dyn Fn(&Points) -> bool) -> Result<Points, Failure> {
    let open = OpenCurve::of(curve, context).await?;
    let (mut points, mut outcome) = (Points::new(open.layout.clone()), Ok(()));
    let needed = open.layout.needed_columns();
    let scan = open.data.scan(context, Some(&needed), |_, cells| {
        outcome = points.push(cells);
        if outcome.is_ok() && may_go_on(&points) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    scan.await?;
    outcome?;
    points.sort(&context.pace).await;
    Ok(points)
}

impl Answer for GetPlot {
    async fn answer(self, context: &Context) -> Result<Plot, Failure> {
        let read = read_points(&self.curve, context, &|_| true);
        let points = context.trace.cache.try_get(self.curve.clone(), inputs(&self.curve), read).await?;
        Ok(points.plot(self.span, self.buckets, &context.pace).await)
    }
}

/// The points that a preview had time to read.
struct FirstPoints {
    points: Points,
    is_whole: bool,
}

impl Footprint for FirstPoints {
    fn bytes(&self) -> usize {
        self.points.bytes()
    }
}

impl Answer for PreviewPlot {
    async fn answer(self, context: &Context) -> Result<Preview, Failure> {
        let (GetPlot { curve, span, buckets }, host) = (self.0, context.pace.host());
        let read = async {
            let (until, is_whole) = (host.now_ms() + PREVIEW_MS, std::cell::Cell::new(true));
            let may_go_on = |points: &Points| {
                is_whole.set(points.row_count() < PREVIEW_ROWS || host.now_ms() < until);
                is_whole.get()
            };
            Ok(FirstPoints { points: read_points(&curve, context, &may_go_on).await?, is_whole: is_whole.get() })
        };
        let FirstPoints { points, is_whole } =
            &*context.trace.cache.try_get::<_, _, Failure>(curve.clone(), inputs(&curve), read).await?;
        Ok(Preview { plot: points.plot(span, buckets, &context.pace).await.into(), is_whole: *is_whole })
    }
}

impl MakeTable for CurveRows {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        let open = OpenCurve::of(&self.curve, context).await?;
        let (layout, span) = (open.layout.clone(), self.span);
        let mut row = 0;
        let mut is_next_kept = move |cells: Cells| {
            row += 1;
            span.is_none_or(|span| layout.x(row - 1, cells).is_some_and(|x| span.contains(x)))
        };
        Ok::<Rc<dyn Rows>, _>(match &open.data {
            Data::Rows(rows) if span.is_none() => rows.clone(),
            Data::Rows(rows) => {
                let (mut kept, mut numbers) = (Vec::new(), 0..u32::MAX);
                let scan = open.data.scan(context, None, |_, cells| {
                    kept.extend(numbers.next().filter(|_| is_next_kept(cells)));
                    ControlFlow::Continue(())
                });
                scan.await?;
                Rc::new(SomeRows { all: rows.clone(), kept })
            }
            Data::Database(table) => {
                let keep = Box::new(move |cells: &[Cell]| is_next_kept(&|column| cells[column].borrowed()));
                let result =
                    QueryResult::under_curve(start_table(context, table, None).await?, keep, &context.pace).await;
                Rc::new(result.map_err(|error| unreadable(table, &error))?)
            }
        })
    }
}

struct SomeRows {
    all: Rc<dyn Rows>,
    kept: Vec<u32>,
}

impl Rows for SomeRows {
    fn columns(&self) -> &[ColumnInfo] {
        self.all.columns()
    }

    fn row_count(&self) -> usize {
        self.kept.len()
    }

    fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        self.all.cell(self.kept[row] as usize, column)
    }
}

impl Answer for LocateOnCurve {
    async fn answer(self, context: &Context) -> Result<Place, Failure> {
        let layout = &OpenCurve::of(&self.curve, context).await?.layout;
        let x = match &self.at {
            OnCurve::X(x) => Some(*x),
            OnCurve::Row(cells) => layout.x(0, |column| cells.get(column).map_or(Cell::Null, Cell::borrowed)),
        };
        let x = x.filter(|_| layout.info.axis == Axis::TIME).ok_or_else(|| Failure::new("This row has no time."))?;
        let (like, gaps) = match self.curve.source {
            CurveSource::Durations(like) => (like, false),
            CurveSource::Bubbles(like) => (like, true),
            _ => return Ok(Place::Time(SessionRange::new(SessionTime::at_x(x), SessionTime::at_x(x)))),
        };
        BlockRows::new(&context.trace, like, gaps, &context.pace)
            .await
            .and_then(|(rows, _)| rows.slice_at(x))
            .map(Place::Slice)
            .ok_or_else(gone)
    }
}
