//! SQL's tables as they are exported: those that take no arguments, and `slice` with a column for its arguments.

use std::io;
use std::rc::Rc;

use tracedrop_analysis::tables::Definition;
use tracedrop_base::table::Cell;
use tracedrop_json::strict_into;
use tracedrop_model::{ArgsId, Pace};
use tracedrop_protocol::sql::SqlError;
use tracedrop_sql::{Query, schema_of};
use tracedrop_trace::Trace;

const ROWS_BETWEEN_PAUSES: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum ColumnType {
    Integer,
    Real,
    Text,
    Json,
    /// Its cells may differ in type.
    Any,
}

pub struct ExportedTable {
    pub name: String,
    pub columns: Vec<(String, ColumnType)>,
    definitions: &'static [Definition],
}

impl ExportedTable {
    pub fn all(definitions: &'static [Definition]) -> impl Iterator<Item = Self> {
        schema_of(definitions).into_iter().filter(|table| !table.name.contains('(')).map(move |table| {
            let columns = table.columns.into_iter().map(|column| match &*column.kind {
                "integer" => (column.name, ColumnType::Integer),
                "real" => (column.name, ColumnType::Real),
                "text" => (column.name, ColumnType::Text),
                _ => (column.name, ColumnType::Any),
            });
            let arguments = (table.name == "slice").then(|| ("args".to_owned(), ColumnType::Json));
            Self { columns: columns.chain(arguments).collect(), name: table.name, definitions }
        })
    }

    /// Passes the rows that meet the SQL `condition` to `take`, one at a time.
    pub async fn read(
        &self,
        trace: &Rc<Trace>,
        condition: &str,
        pace: &Pace,
        mut take: impl FnMut(&[Cell]) -> io::Result<()>,
    ) -> io::Result<()> {
        pace.set_activity(format!("Writing the table {}", self.name));
        let failed = |error: SqlError| io::Error::other(format!("in the table {}, {}", self.name, error.message));
        let sql = format!("SELECT * FROM {} WHERE {condition}", self.name);
        let mut query = Query::start(self.definitions, trace, &sql, f64::INFINITY, pace).await.map_err(failed)?;
        let has_arguments = self.columns.last().is_some_and(|(_, kind)| *kind == ColumnType::Json);
        let mut has_more = true;
        while has_more {
            let (mut count, mut taken) = (0, Ok(()));
            let read = query.read(|cells| {
                let mut row = Vec::with_capacity(self.columns.len());
                row.extend(cells);
                if has_arguments {
                    row.push(arguments_of(trace, &row[0]).into());
                }
                (count, taken) = (count + 1, take(&row));
                taken.is_ok() && count < ROWS_BETWEEN_PAUSES
            });
            has_more = read.map_err(failed)?;
            taken?;
            pace.breathe().await;
        }
        Ok(())
    }
}

/// Traces hold JSON that only lenient readers take, such as `NaN`. This is JSON for every reader.
fn arguments_of(trace: &Trace, slice_id: &Cell) -> Option<String> {
    let (track, slice) = trace.slice(trace.slice_by_id(slice_id.integer()?.try_into().ok()?)?)?;
    let args = (slice.args != ArgsId::NONE).then(|| track.run.args.read(slice.args))?;
    let mut json = String::with_capacity(args.value().raw().len());
    strict_into(&mut json, args.value().raw());
    Some(json)
}
