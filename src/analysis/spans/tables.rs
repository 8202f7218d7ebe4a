//! Spans and traces as tables, for SQL and for the page.

use std::rc::Rc;

use tracedrop_base::table::Unit::{self, Count, Duration, Plain, Time};
use tracedrop_base::table::{Cell, ColumnInfo, Rows};
use tracedrop_trace::{Inputs, OpenRun};

use super::{Span, Traces, Tree, trace_id};
use crate::tables::{Definition, of_each_run};

/// A column's name in SQL and on the page, its unit, its definition and its cells.
type Column<Row> = (&'static str, &'static str, Unit, &'static str, for<'a> fn(&'a Traces, &Row) -> Cell<'a>);

const SPAN: &[Column<Span>] = &[
    ("slice_id", "", Count, "Its slice, whose arguments are its attributes: slice.id", slice_id),
    ("trace_id", "", Plain, "The id of its trace, in hexadecimal", |_, span| trace_id(span).into()),
    ("span_id", "", Plain, "Its own id, in hexadecimal", |_, span| format!("{:016x}", span.ids.span).into()),
    ("parent_id", "", Count, "Its parent, in any service and file: slice.id", |traces, span| {
        span.parent.map_or(Cell::Null, |parent| slice_id(traces, &traces.spans[parent as usize]))
    }),
    ("service", "", Plain, "The service that wrote it", |traces, span| traces.service_of(span).into()),
    ("name", "", Plain, "Its name", |traces, span| traces.name_of(span).into()),
    ("ts", "", Time, "Its start", |_, span| span.time.start.into()),
    ("dur", "", Duration, "Its length", |_, span| span.time.duration().into()),
    ("self_dur", "", Duration, "The time that none of its children covers, in any service", |_, span| span.own.into()),
    ("is_error", "", Count, "1 if its status is an error", |_, span| u32::from(span.is_error).into()),
];

const TRACE: &[Column<Tree>] = &[
    ("name", "Root span", Plain, "The name of its root span", |traces, tree| traces.name_of(root(traces, tree)).into()),
    ("service", "Service", Plain, "The service of its root span", |traces, tree| {
        traces.service_of(root(traces, tree)).into()
    }),
    ("dur", "Duration", Duration, "From its first start to its last end", |_, tree| tree.time.duration().into()),
    ("errors", "Errors", Count, "Its spans whose status is an error", |_, tree| tree.errors.into()),
    ("spans", "Spans", Count, "Its spans, in all open files", |_, tree| tree.spans.len().into()),
    ("services", "Services", Count, "The services that it went through", |_, tree| tree.services.into()),
    ("ts", "Start", Time, "Its first start", |_, tree| tree.time.start.into()),
    ("trace_id", "Trace", Plain, "Its id, in hexadecimal", |traces, tree| trace_id(root(traces, tree)).into()),
];

fn slice_id<'a>(traces: &'a Traces, span: &Span) -> Cell<'a> {
    traces.run_of(span).slice_id(span.slice).into()
}

fn root<'a>(traces: &'a Traces, tree: &Tree) -> &'a Span {
    &traces.spans[tree.root as usize]
}

fn sql_columns<Row>(columns: &[Column<Row>]) -> Vec<ColumnInfo> {
    columns.iter().map(|&(name, _, unit, definition, _)| ColumnInfo::new(name, unit, definition)).collect()
}

pub fn tables() -> Vec<Definition> {
    let description = "The spans of OpenTelemetry and Jaeger files";
    let spans = of_each_run("span", description, sql_columns(SPAN), async |trace, run, pace| {
        let traces = Traces::of(trace, pace).await;
        let numbers = in_run(&traces, run, traces.spans.iter());
        Ok(TraceRows {
            traces,
            numbers,
            columns: sql_columns(SPAN),
            cell: |traces, row, column| (SPAN[column].4)(traces, &traces.spans[row]),
        })
    });
    let description = "The distributed traces that those spans make up, each in the run of its root span";
    let traces = of_each_run("span_trace", description, sql_columns(TRACE), async |trace, run, pace| {
        let traces = Traces::of(trace, pace).await;
        let numbers = in_run(&traces, run, traces.trees.iter().map(|tree| root(&traces, tree)));
        Ok(TraceRows { columns: sql_columns(TRACE), ..TraceRows::listed(traces, numbers) })
    });
    [spans, traces].map(|table| table.made_from(Inputs::EVENTS.and(Inputs::SHIFTS))).into()
}

/// The places of those of `spans` that are in `run`.
fn in_run<'a>(traces: &Traces, run: &OpenRun, spans: impl Iterator<Item = &'a Span>) -> Vec<u32> {
    (0..).zip(spans).filter(|(_, span)| traces.run_of(span).id == run.id).map(|(number, _)| number).collect()
}

/// Some of the traces, or some of their spans.
pub struct TraceRows {
    traces: Rc<Traces>,
    numbers: Vec<u32>,
    columns: Vec<ColumnInfo>,
    cell: for<'a> fn(&'a Traces, usize, usize) -> Cell<'a>,
}

impl TraceRows {
    /// The traces with these numbers, under titles for people.
    pub fn listed(traces: Rc<Traces>, numbers: Vec<u32>) -> Self {
        let columns = TRACE.iter().map(|&(name, title, unit, definition, _)| ColumnInfo {
            bar: name == "dur",
            ..ColumnInfo::new(title, unit, definition)
        });
        let columns = columns.collect();
        Self { traces, numbers, columns, cell: |traces, row, column| (TRACE[column].4)(traces, &traces.trees[row]) }
    }
}

impl Rows for TraceRows {
    fn columns(&self) -> &[ColumnInfo] {
        &self.columns
    }

    fn row_count(&self) -> usize {
        self.numbers.len()
    }

    fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        (self.cell)(&self.traces, self.numbers[row] as usize, column)
    }
}
