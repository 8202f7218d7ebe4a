//! How a table is declared.
//!
//! A table's rows come in *parts*, such as one for each run or track, and each column is a function from a part and a
//! row's index in it to a cell. An analysis that already yields a table with a schema needs only [`of_each_run`].

use tracedrop_base::table::{Cell, ColumnInfo, Rows, Unit, Value};
use tracedrop_base::{Failure, RunId, SessionTime, Shift};
use tracedrop_model::{OpenRun, Trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Integer,
    /// Nanoseconds of length.
    Duration,
    Real,
    Text,
    Any,
}

impl Kind {
    /// The declared type, which gives the column its affinity.
    pub fn sql(self) -> &'static str {
        match self {
            Self::Integer | Self::Duration => "INTEGER",
            Self::Real => "REAL",
            Self::Text => "TEXT",
            Self::Any => "BLOB",
        }
    }
}

/// What is known of an integer column's values. A column with an order is searched in place and is never NULL;
/// any other gets an index when a query needs one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Unordered,
    /// Rises through the table, and by one from row to row within a part.
    Id,
    /// Never falls through the table.
    Ascending,
    /// Never falls within a part. A table has at most one such column.
    AscendingInPart,
}

pub struct Column {
    pub name: String,
    pub description: String,
    pub kind: Kind,
    pub order: Order,
}

pub struct Part<Data> {
    pub run: Option<RunId>,
    pub rows: usize,
    pub data: Data,
}

/// A table's parts with their type erased.
pub trait Parts {
    /// Each part's run and number of rows.
    fn shape(&self) -> Vec<(Option<RunId>, usize)>;
    fn cell(&self, part: usize, index: usize, column: usize) -> Cell<'_>;

    /// A value that two rows share only if they have the same cell, and that may be quicker to read.
    fn mark(&self, part: usize, index: usize, column: usize) -> Cell<'_> {
        self.cell(part, index, column)
    }
}

type Load<T> = Box<dyn Fn(&Trace, &[Value]) -> Result<T, Failure> + Send + Sync>;
type Read<Data> = for<'a> fn(&'a Data, usize) -> Cell<'a>;

pub struct Definition {
    pub name: &'static str,
    pub description: &'static str,
    /// The last is `run_id`.
    pub columns: Vec<Column>,
    /// A table with parameters is a table-valued function. Any other is loaded once for each state of the trace.
    pub parameters: &'static [&'static str],
    pub load: Load<Box<dyn Parts>>,
}

pub struct Builder<Data> {
    name: &'static str,
    description: &'static str,
    columns: Vec<Column>,
    /// For each column, how to read its cells and its marks.
    reads: Vec<[Read<Data>; 2]>,
    parts: Load<Vec<Part<Data>>>,
}

/// Starts a table. `parts` gets the arguments of a table-valued function.
pub fn define<Data>(
    name: &'static str,
    description: &'static str,
    parts: impl Fn(&Trace, &[Value]) -> Result<Vec<Part<Data>>, Failure> + Send + Sync + 'static,
) -> Builder<Data> {
    Builder { name, description, columns: Vec::new(), reads: Vec::new(), parts: Box::new(parts) }
}

impl<Data: 'static> Builder<Data> {
    pub fn column(mut self, name: &str, kind: Kind, description: &str, read: Read<Data>) -> Self {
        self.columns.push(Column { name: name.into(), description: description.into(), kind, order: Order::Unordered });
        self.reads.push([read; 2]);
        self
    }

    pub fn ordered(mut self, name: &str, order: Order, description: &str, read: Read<Data>) -> Self {
        self.columns.push(Column { name: name.into(), description: description.into(), kind: Kind::Integer, order });
        self.reads.push([read; 2]);
        self
    }

    /// Gives the last column its [`Parts::mark`].
    pub fn marked(mut self, mark: Read<Data>) -> Self {
        self.reads.last_mut().expect("it follows a column")[1] = mark;
        self
    }

    pub fn finish(self) -> Definition {
        let Self { name, description, columns, reads, parts } = self;
        Definition::new(name, description, columns, move |trace, arguments| {
            Ok(Box::new(ReadByColumn { parts: parts(trace, arguments)?, reads: reads.clone() }))
        })
    }
}

impl Definition {
    fn new(
        name: &'static str,
        description: &'static str,
        mut columns: Vec<Column>,
        load: impl Fn(&Trace, &[Value]) -> Result<Box<dyn Parts>, Failure> + Send + Sync + 'static,
    ) -> Self {
        let run = "The run that it belongs to: run.id".to_owned();
        columns.push(Column { name: "run_id".into(), description: run, kind: Kind::Integer, order: Order::Unordered });
        Self { name, description, columns, parameters: &[], load: Box::new(load) }
    }

    /// Makes it a table-valued function.
    pub fn taking(self, parameters: &'static [&'static str]) -> Self {
        Self { parameters, ..self }
    }
}

struct ReadByColumn<Data> {
    parts: Vec<Part<Data>>,
    reads: Vec<[Read<Data>; 2]>,
}

pub fn shape<Data>(parts: &[Part<Data>]) -> Vec<(Option<RunId>, usize)> {
    parts.iter().map(|part| (part.run, part.rows)).collect()
}

impl<Data> Parts for ReadByColumn<Data> {
    fn shape(&self) -> Vec<(Option<RunId>, usize)> {
        shape(&self.parts)
    }

    fn cell(&self, part: usize, index: usize, column: usize) -> Cell<'_> {
        self.reads[column][0](&self.parts[part].data, index)
    }

    fn mark(&self, part: usize, index: usize, column: usize) -> Cell<'_> {
        self.reads[column][1](&self.parts[part].data, index)
    }
}

/// A part for each run, of `rows` rows.
pub fn each_run(trace: &Trace, rows: impl Fn(&OpenRun) -> usize) -> Vec<Part<OpenRun>> {
    trace.runs().iter().map(|run| Part { run: Some(run.id), rows: rows(run), data: run.clone() }).collect()
}

/// A table that `analyse` yields run by run, with these `columns`. Its session times become the file's own.
pub fn of_each_run<T: Rows + 'static>(
    name: &'static str,
    description: &'static str,
    columns: Vec<ColumnInfo>,
    analyse: fn(&Trace, &OpenRun, &[Value]) -> Result<T, Failure>,
) -> Definition {
    let columns = columns.into_iter().map(|ColumnInfo { name, description, unit, .. }| {
        let kind = match unit {
            Unit::Plain => Kind::Any,
            Unit::Count | Unit::Time | Unit::Bytes => Kind::Integer,
            Unit::Duration => Kind::Duration,
            Unit::Share => Kind::Real,
        };
        Column { name, description, kind, order: Order::Unordered }
    });
    Definition::new(name, description, columns.collect(), move |trace, arguments| {
        let parts = trace.runs().iter().map(|run| {
            let table = analyse(trace, run, arguments)?;
            Ok(Part { run: Some(run.id), rows: table.row_count(), data: (table, run.shift()) })
        });
        Ok(Box::new(ShiftedTables(parts.collect::<Result<_, Failure>>()?)))
    })
}

struct ShiftedTables<T>(Vec<Part<(T, Shift)>>);

impl<T: Rows> Parts for ShiftedTables<T> {
    fn shape(&self) -> Vec<(Option<RunId>, usize)> {
        shape(&self.0)
    }

    fn cell(&self, part: usize, index: usize, column: usize) -> Cell<'_> {
        let (table, shift) = &self.0[part].data;
        match table.cell(index, column) {
            Cell::Integer(time) if table.columns()[column].unit == Unit::Time => {
                Cell::Integer(shift.to_own(SessionTime(time)))
            }
            cell => cell,
        }
    }
}
