//! Answers SQL queries, and leads from their results to the timeline.

mod locate;
mod track;

use tracedrop_base::table::{Cell, Rows, Table};
use tracedrop_base::{Failure, SourceId, format};
use tracedrop_model::DatabaseFiles;
use tracedrop_protocol::grid::Fill;
use tracedrop_protocol::sql::{
    AddTrack, DatabaseTable, GetSchema, LocateRow, Query, RemoveTrack, RunSql, SqlError, SqlResult, TableSchema,
};
use tracedrop_sql::QueryResult;

use self::locate::Locator;
use crate::domains::serving::ProfilerDb;
use crate::grid::MakeTable;
use crate::router::Router;
use crate::{Answer, Context};

/// For queries that come with no limit of their own. The page cannot interrupt a statement.
const TIME_LIMIT_S: u32 = 60;
/// For a reply that holds every row.
const MOST_CELLS: usize = 30_000_000;

pub(crate) fn routes(router: &mut Router) {
    router.add::<Query>();
    router.add::<RunSql>();
    router.add::<Fill<DatabaseTable>>();
    router.add::<GetSchema>();
    router.add::<LocateRow>();
    router.add::<AddTrack>();
    router.add::<RemoveTrack>();
}

fn start(context: &Context, sql: &str, time_limit_s: u32) -> Result<tracedrop_sql::Query, SqlError> {
    tracedrop_sql::Query::start(&context.trace, sql, context.pace.host(), f64::from(time_limit_s) * 1e3)
}

fn database(context: &Context, id: SourceId) -> Result<&DatabaseFiles, Failure> {
    let source = context.trace.sources.get(id.0 as usize);
    source.and_then(|source| source.database.as_ref()).ok_or_else(|| Failure::new("That database is no longer open."))
}

impl Answer for Query {
    async fn answer(self, context: &Context) -> Result<Table, Failure> {
        let describe = |error: SqlError| error.describe(&self.0);
        let mut query = start(context, &self.0, TIME_LIMIT_S).map_err(describe)?;
        let mut table = Table { columns: query.columns().to_vec(), rows: Vec::new() };
        let most_rows = MOST_CELLS / (table.columns.len() + 2);
        while table.rows.len() <= most_rows {
            let has_more = query.read(|row| {
                table.rows.push(row.map(Cell::into_owned).collect());
                table.rows.len() <= most_rows && !context.pace.is_due(16)
            });
            if !has_more.map_err(describe)? {
                return Ok(table);
            }
            context.pace.pause().await;
        }
        let most = format::count(most_rows as u64);
        Err(Failure::new(format!("The result has more than {most} rows. Read it in parts, with LIMIT.")))
    }
}

impl Answer for RunSql {
    async fn answer(self, context: &Context) -> Result<Result<SqlResult, SqlError>, Failure> {
        let host = context.pace.host();
        let started = host.now_ms();
        let run = async {
            let result = QueryResult::new(start(context, &self.sql, self.time_limit_s)?, &context.pace).await?;
            let locator = Locator::new(&result);
            Ok(SqlResult {
                table: context.engine.grids.hold(self.slot, result),
                elapsed_ms: host.now_ms() - started,
                locatable: locator.can_locate() && context.trace.range().is_some(),
                has_spans: locator.has_spans(),
            })
        };
        Ok(run.await)
    }
}

pub(crate) fn profiler_db<'a>(context: &'a Context, table: &DatabaseTable) -> Option<ProfilerDb<'a>> {
    ProfilerDb::open(context.trace.sources.get(table.source.0 as usize)?)
}

/// Starts to read every row of a user's table, put right if it is a view that its producer is known to get wrong.
pub(crate) fn start_table(context: &Context, table: &DatabaseTable) -> Result<tracedrop_sql::Query, Failure> {
    let sql = match profiler_db(context, table).and_then(|database| database.correction(&table.table)) {
        Some(correction) => correction.sql,
        None => tracedrop_sql::select_all(database(context, table.source)?, &table.table),
    };
    start(context, &sql, TIME_LIMIT_S).map_err(|error| unreadable(table, &error))
}

pub(crate) fn unreadable(table: &DatabaseTable, error: &SqlError) -> Failure {
    Failure::new(format!("{} cannot be read: {}", table.table, error.message))
}

impl MakeTable for DatabaseTable {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        QueryResult::new(start_table(context, &self)?, &context.pace).await.map_err(|error| unreadable(&self, &error))
    }
}

impl Answer for GetSchema {
    async fn answer(self, context: &Context) -> Result<Vec<TableSchema>, Failure> {
        self.0.map_or(Ok(tracedrop_sql::own_schema()), |id| tracedrop_sql::database_schema(database(context, id)?))
    }
}
