//! Turns each source of a curve into a table that can be read from the top.

use std::ops::ControlFlow;
use std::rc::Rc;

use tracedrop_analysis::curve::{BlockRows, CounterRows, CurveLayout, CurveStyle};
use tracedrop_base::table::{ColumnInfo, Rows, Table};
use tracedrop_base::{Failure, format};
use tracedrop_grid::read_until;
use tracedrop_protocol::curve::{Curve, CurveSource, Mark};
use tracedrop_protocol::grid::Arrangement;
use tracedrop_protocol::sql::DatabaseTable;
use tracedrop_sql::{Cells, QueryResult};
use tracedrop_trace::{Footprint, Inputs};

use super::SomeRows;
use crate::sql::{explain_table, start_table, unreadable};
use crate::{Context, domains};

pub(super) enum Data {
    Rows(Rc<dyn Rows>),
    /// Read afresh each time, since it may be larger than memory.
    Database(DatabaseTable),
}

pub(super) struct OpenCurve {
    pub data: Data,
    pub layout: CurveLayout,
}

impl Footprint for OpenCurve {
    fn bytes(&self) -> usize {
        match &self.data {
            Data::Rows(rows) => rows.row_count().saturating_mul(rows.columns().len() * size_of::<f64>()),
            Data::Database(_) => 0,
        }
    }
}

pub(super) fn gone() -> Failure {
    Failure::new("What this curve was made from is no longer open.")
}

/// What `curve` is made from.
pub(super) fn inputs(curve: &Curve) -> Inputs {
    match curve.source {
        CurveSource::Counter(_) => Inputs::SHIFTS,
        CurveSource::Durations(_) | CurveSource::Bubbles(_) => Inputs::DRAWN.and(Inputs::SHIFTS),
        CurveSource::Domain(..) => Inputs::SYMBOLS.and(Inputs::SHIFTS).and(Inputs::SETTINGS),
        CurveSource::Database(_) | CurveSource::Query(..) => Inputs::ALL,
    }
}

async fn data_of(source: &CurveSource, context: &Context) -> Result<(Data, CurveStyle), Failure> {
    fn in_memory(made: Option<(impl Rows + 'static, CurveStyle)>) -> Result<(Data, CurveStyle), Failure> {
        made.map(|(rows, style)| (Data::Rows(Rc::new(rows)), style)).ok_or_else(gone)
    }
    let titled = |title: &str| CurveStyle { title: title.into(), ..CurveStyle::default() };
    match source {
        CurveSource::Counter(track) => in_memory(CounterRows::new(&context.trace, *track)),
        CurveSource::Durations(slice) => in_memory(BlockRows::new(&context.trace, *slice, false, &context.pace).await),
        CurveSource::Bubbles(slice) => in_memory(BlockRows::new(&context.trace, *slice, true, &context.pace).await),
        CurveSource::Query(result, arrangement) => {
            let (grids, all) = (&context.engine.grids, context.engine.grids.held::<QueryResult>(*result)?);
            // Arranging reads every row, which a preview of a long result must not wait for.
            if *arrangement == Arrangement::default() {
                return Ok((Data::Rows(all), titled("")));
            }
            in_memory(Some((
                SomeRows { all, kept: grids.row_numbers(*result, arrangement, &context.pace).await? },
                titled(""),
            )))
        }
        CurveSource::Database(table) => {
            let mut style = titled(&table.table);
            if let Some(explanation) = explain_table(context, table) {
                (style.description, style.mark) =
                    (explanation.description, explanation.is_stepped.then_some(Mark::Step));
            }
            Ok((Data::Database(table.clone()), style))
        }
        CurveSource::Domain(run, name) => {
            let run = context.trace.run(*run).ok_or_else(gone)?;
            in_memory(Some(domains::curve(&context.trace, run, name, &context.pace).await?))
        }
    }
}

impl OpenCurve {
    pub async fn of(curve: &Curve, context: &Context) -> Result<Rc<Self>, Failure> {
        let make = async {
            let (data, style) = data_of(&curve.source, context).await?;
            let mut rows = Vec::new();
            let columns = data.scan(context, None, |width, cells| {
                rows.push((0..width).map(|column| cells(column).into_owned()).collect());
                if rows.len() < CurveLayout::SAMPLE_ROWS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            });
            let sample = Table { columns: columns.await?, rows };
            Ok(Self { layout: CurveLayout::new(&context.trace, curve, style, sample), data })
        };
        context.trace.cache.try_get(curve.clone(), inputs(curve), make).await
    }
}

impl Data {
    /// Passes `each` the number of columns and the cells of one row after another, and returns the columns. `needed`
    /// is as for [`start_table`].
    pub async fn scan(
        &self,
        context: &Context,
        needed: Option<&[Option<&str>]>,
        mut each: impl FnMut(usize, Cells) -> ControlFlow<()>,
    ) -> Result<Vec<ColumnInfo>, Failure> {
        let pace = &context.pace;
        match self {
            Self::Rows(rows) => {
                let width = rows.columns().len();
                for row in 0.. {
                    if row >= rows.row_count() {
                        read_until(&**rows, row + 1, pace).await?;
                    }
                    if row >= rows.row_count() || each(width, &|column| rows.cell(row, column)).is_break() {
                        break;
                    }
                    if pace.is_due(width) {
                        pace.pause().await;
                    }
                }
                Ok(rows.columns().to_vec())
            }
            Self::Database(table) => {
                let (mut query, mut count, mut flow) =
                    (start_table(context, table, needed).await?, 0u64, ControlFlow::Continue(()));
                let width = query.columns().len();
                loop {
                    let has_more = query.read_columns(&mut |cells| {
                        count += 1;
                        flow = each(width, cells);
                        // A row of a view may take any time, so the clock is read often.
                        flow.is_continue() && !pace.is_due(256)
                    });
                    if !has_more.map_err(|error| unreadable(table, &error))? || flow.is_break() {
                        return Ok(query.columns().to_vec());
                    }
                    pace.set_activity(format!("Read {} rows", format::count(count)));
                    pace.pause().await;
                    query.renew_deadline();
                }
            }
        }
    }
}
