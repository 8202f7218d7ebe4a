//! How a typed table is declared. SQL serves every one, and reports and exports read them through it.
//!
//! A table's rows come in *parts*, such as one for each run or track, and each column is a function from a part and a
//! row's index in it to a cell. Start a table with [`define`] if its rows are read in place, with [`analysed`] if they
//! take work, and with [`of_each_run`] if an analysis already yields them with a schema.

use std::sync::Arc;

use tracedrop_base::table::{Cell, ColumnInfo, Rows, Unit, Value};
use tracedrop_base::{Failure, RunId, SessionTime, Shift};
use tracedrop_model::{Pace, Task};
use tracedrop_trace::{Inputs, OpenRun, Trace};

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
    /// Long work that makes its cells quick to read. It is awaited before a statement that reads this column.
    pub prepare: Option<Prepare>,
}

impl Column {
    /// Whether it holds ids, times or lengths of time: numbers that few rows share.
    pub fn seldom_repeats(&self) -> bool {
        self.kind == Kind::Duration || matches!(self.order, Order::Id | Order::AscendingInPart)
    }
}

pub type Prepare = for<'a> fn(&'a Trace, &'a Pace) -> Task<'a, ()>;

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

    /// Appends the cells of a batch of rows.
    fn cells<'a>(&'a self, part: usize, batch: Batch, column: usize, cells: &mut Vec<Cell<'a>>) {
        cells.extend(batch.indexes().map(|index| self.cell(part, index, column)));
    }

    /// Appends for each row a value that two rows share only if they have the same cell, and that may be quicker to read.
    fn marks<'a>(&'a self, part: usize, batch: Batch, column: usize, marks: &mut Vec<Cell<'a>>) {
        self.cells(part, batch, column, marks);
    }
}

/// Some rows of one part, under a numbering in which that part starts at `first_row`.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub rows: &'a [u32],
    pub first_row: u32,
}

impl Batch<'_> {
    #[inline]
    pub fn indexes(self) -> impl Iterator<Item = usize> {
        self.rows.iter().map(move |row| (row - self.first_row) as usize)
    }
}

/// A column's function. Each is compiled into a loop of its own, so that a batch takes one indirect call.
trait Read<Data>: Send + Sync {
    fn one<'a>(&self, data: &'a Data, index: usize) -> Cell<'a>;
    fn many<'a>(&self, data: &'a Data, batch: Batch, cells: &mut Vec<Cell<'a>>);
}

impl<Data, Function: Fn(&Data, usize) -> Cell<'_> + Send + Sync> Read<Data> for Function {
    fn one<'a>(&self, data: &'a Data, index: usize) -> Cell<'a> {
        self(data, index)
    }

    fn many<'a>(&self, data: &'a Data, batch: Batch, cells: &mut Vec<Cell<'a>>) {
        cells.extend(batch.indexes().map(|index| self(data, index)));
    }
}

/// For each column, how to read its cells and its marks.
type Reads<Data> = Vec<[Arc<dyn Read<Data>>; 2]>;
type Loaded = Result<Box<dyn Parts>, Failure>;
type ReadInPlace = dyn Fn(&Trace, &[Value]) -> Loaded + Send + Sync;
type Analyse = dyn for<'a> Fn(&'a Trace, &'a Pace) -> Task<'a, Loaded> + Send + Sync;

/// How a table gets its parts.
pub enum Load {
    /// At once, even within a SQLite statement. It is given the arguments of a table-valued function.
    InPlace(Box<ReadInPlace>),
    /// By work that pauses and can be cancelled, before the statement that reads it starts.
    Analysed(Box<Analyse>),
}

pub struct Definition {
    pub name: &'static str,
    pub description: &'static str,
    /// The last is `run_id`.
    pub columns: Vec<Column>,
    /// A table with parameters is a table-valued function. Any other is cached, with its indexes.
    pub parameters: &'static [&'static str],
    pub inputs: Inputs,
    pub load: Load,
}

pub struct Builder<Data> {
    name: &'static str,
    description: &'static str,
    columns: Vec<Column>,
    reads: Reads<Data>,
    load: Box<dyn FnOnce(Reads<Data>) -> Load>,
}

/// Starts a table whose rows are read in place. `parts` gets the arguments of a table-valued function.
pub fn define<Data: 'static>(
    name: &'static str,
    description: &'static str,
    parts: impl Fn(&Trace, &[Value]) -> Result<Vec<Part<Data>>, Failure> + Send + Sync + 'static,
) -> Builder<Data> {
    let load = Box::new(|reads: Reads<Data>| {
        Load::InPlace(Box::new(move |trace, arguments| {
            Ok(Box::new(ReadByColumn { parts: parts(trace, arguments)?, reads: reads.clone() }))
        }))
    });
    Builder { name, description, columns: Vec::new(), reads: Vec::new(), load }
}

/// Starts a table whose rows an analysis works out.
pub fn analysed<Data: 'static>(
    name: &'static str,
    description: &'static str,
    parts: impl AsyncFn(&Trace, &Pace) -> Result<Vec<Part<Data>>, Failure> + Copy + Send + Sync + 'static,
) -> Builder<Data> {
    let load = Box::new(move |reads: Reads<Data>| {
        Load::Analysed(Box::new(move |trace, pace| {
            let reads = reads.clone();
            Box::pin(async move { Ok(Box::new(ReadByColumn { parts: parts(trace, pace).await?, reads }) as _) })
        }))
    });
    Builder { name, description, columns: Vec::new(), reads: Vec::new(), load }
}

impl<Data: 'static> Builder<Data> {
    pub fn column(
        self,
        name: &str,
        kind: Kind,
        description: &str,
        read: impl Fn(&Data, usize) -> Cell<'_> + Send + Sync + 'static,
    ) -> Self {
        self.add(name, kind, Order::Unordered, description, Arc::new(read))
    }

    pub fn ordered(
        self,
        name: &str,
        order: Order,
        description: &str,
        read: impl Fn(&Data, usize) -> Cell<'_> + Send + Sync + 'static,
    ) -> Self {
        self.add(name, Kind::Integer, order, description, Arc::new(read))
    }

    fn add(mut self, name: &str, kind: Kind, order: Order, description: &str, read: Arc<dyn Read<Data>>) -> Self {
        self.columns.push(Column { name: name.into(), description: description.into(), kind, order, prepare: None });
        self.reads.push([read.clone(), read]);
        self
    }

    /// Gives the last column its [`Parts::marks`].
    pub fn marked(mut self, mark: impl Fn(&Data, usize) -> Cell<'_> + Send + Sync + 'static) -> Self {
        self.reads.last_mut().expect("it follows a column")[1] = Arc::new(mark);
        self
    }

    /// Gives the last column its [`Column::prepare`].
    pub fn prepared_by(mut self, prepare: Prepare) -> Self {
        self.columns.last_mut().expect("it follows a column").prepare = Some(prepare);
        self
    }

    pub fn finish(self) -> Definition {
        Definition::new(self.name, self.description, self.columns, (self.load)(self.reads))
    }
}

impl Definition {
    fn new(name: &'static str, description: &'static str, mut columns: Vec<Column>, load: Load) -> Self {
        let run = "The run that it belongs to: run.id".to_owned();
        columns.push(Column {
            name: "run_id".into(),
            description: run,
            kind: Kind::Integer,
            order: Order::Unordered,
            prepare: None,
        });
        Self { name, description, columns, parameters: &[], inputs: Inputs::ALL, load }
    }

    /// Keeps it cached until one of `inputs` changes. Without this, any change to the trace has it loaded again.
    pub fn made_from(self, inputs: Inputs) -> Self {
        Self { inputs, ..self }
    }

    /// Makes a table that is read in place a table-valued function.
    pub fn taking(self, parameters: &'static [&'static str]) -> Self {
        Self { parameters, ..self }
    }
}

struct ReadByColumn<Data> {
    parts: Vec<Part<Data>>,
    reads: Reads<Data>,
}

pub fn shape<Data>(parts: &[Part<Data>]) -> Vec<(Option<RunId>, usize)> {
    parts.iter().map(|part| (part.run, part.rows)).collect()
}

impl<Data> Parts for ReadByColumn<Data> {
    fn shape(&self) -> Vec<(Option<RunId>, usize)> {
        shape(&self.parts)
    }

    fn cell(&self, part: usize, index: usize, column: usize) -> Cell<'_> {
        self.reads[column][0].one(&self.parts[part].data, index)
    }

    fn cells<'a>(&'a self, part: usize, batch: Batch, column: usize, cells: &mut Vec<Cell<'a>>) {
        self.reads[column][0].many(&self.parts[part].data, batch, cells);
    }

    fn marks<'a>(&'a self, part: usize, batch: Batch, column: usize, marks: &mut Vec<Cell<'a>>) {
        self.reads[column][1].many(&self.parts[part].data, batch, marks);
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
    analyse: impl AsyncFn(&Trace, &OpenRun, &Pace) -> Result<T, Failure> + Copy + Send + Sync + 'static,
) -> Definition {
    let columns = columns.into_iter().map(|ColumnInfo { name, description, unit, .. }| {
        let kind = match unit {
            Unit::Plain => Kind::Any,
            Unit::Count | Unit::Time | Unit::Bytes => Kind::Integer,
            Unit::Duration => Kind::Duration,
            Unit::Share => Kind::Real,
        };
        Column { name, description, kind, order: Order::Unordered, prepare: None }
    });
    let load = Load::Analysed(Box::new(move |trace, pace| {
        Box::pin(async move {
            let mut parts = Vec::new();
            for run in trace.runs() {
                let table = analyse(trace, run, pace).await?;
                parts.push(Part { run: Some(run.id), rows: table.row_count(), data: (table, run.shift()) });
            }
            Ok(Box::new(ShiftedTables(parts)) as _)
        })
    }));
    Definition::new(name, description, columns.collect(), load)
}

/// A sample's weight. Whole numbers stay integers, so that sums of periods are exact.
pub fn weight(weight: f64) -> Value {
    if weight as i64 as f64 == weight { (weight as i64).into() } else { weight.into() }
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
