//! Answers SQL queries, and leads from their results to the timeline.

mod locate;
mod track;

use std::rc::Rc;
use std::sync::LazyLock;

use tracedrop_analysis::tables::Definition;
use tracedrop_base::table::{Cell, Rows, Table};
use tracedrop_base::{Failure, SourceId, format};
use tracedrop_model::DatabaseFiles;
use tracedrop_protocol::grid::Fill;
use tracedrop_protocol::sql::{
    AddTrack, DatabaseTable, GetSchema, LocateRow, Query, RunSql, SqlError, SqlResult, TableSchema,
};
use tracedrop_sql::QueryResult;

use self::locate::Locator;
use crate::domains::{self, DOMAINS, TableExplanation};
use crate::grid::MakeTable;
use crate::router::Router;
use crate::{Answer, Context, Engine, findings};

/// For queries that come with no limit of their own. The page cannot interrupt a statement.
const TIME_LIMIT_MS: f64 = 60_000.0;
/// For a reply that holds every row.
const MOST_CELLS: usize = 30_000_000;

pub(crate) fn routes(router: &mut Router) {
    router.add::<Query>();
    router.add::<RunSql>();
    router.add::<Fill<DatabaseTable>>();
    router.add::<GetSchema>();
    router.add::<LocateRow>();
    router.add::<AddTrack>();
}

static TABLES: LazyLock<Vec<Definition>> = LazyLock::new(|| {
    let of_domains = DOMAINS.iter().flat_map(|domain| (domain.tables)());
    tracedrop_sql::with_model_tables([findings::table()].into_iter().chain(of_domains).collect())
});

/// The tables that a query can read without naming a database.
pub fn own_schema() -> Vec<TableSchema> {
    tracedrop_sql::schema_of(&TABLES)
}

async fn start(context: &Context, sql: &str, time_limit_ms: f64) -> Result<tracedrop_sql::Query, SqlError> {
    tracedrop_sql::Query::start(&TABLES, &context.trace, sql, time_limit_ms, &context.pace).await
}

impl Engine {
    pub fn sql_tables() -> &'static [Definition] {
        &TABLES
    }

    /// Starts a query whose rows the caller reads as they come, so that they may be more than memory holds.
    pub async fn query(self: &Rc<Self>, sql: &str, time_limit_ms: f64) -> Result<tracedrop_sql::Query, SqlError> {
        start(&self.context(|_| {}), sql, time_limit_ms).await
    }
}

fn database(context: &Context, id: SourceId) -> Result<&DatabaseFiles, Failure> {
    let source = context.trace.sources.get(id.0 as usize);
    source.and_then(|source| source.database.as_ref()).ok_or_else(|| Failure::new("That database is no longer open."))
}

pub(crate) async fn whole_result(sql: &str, time_limit_ms: f64, context: &Context) -> Result<Table, Failure> {
    let describe = |error: SqlError| error.describe(sql);
    let mut query = start(context, sql, time_limit_ms).await.map_err(describe)?;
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

impl Answer for Query {
    async fn answer(self, context: &Context) -> Result<Table, Failure> {
        whole_result(&self.0, TIME_LIMIT_MS, context).await
    }
}

impl Answer for RunSql {
    async fn answer(self, context: &Context) -> Result<Result<SqlResult, SqlError>, Failure> {
        let host = context.pace.host();
        let started = host.now_ms();
        let run = async {
            let result =
                QueryResult::new(start(context, &self.sql, f64::from(self.time_limit_s) * 1e3).await?, &context.pace)
                    .await?;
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

pub(crate) fn explain_table(context: &Context, table: &DatabaseTable) -> Option<TableExplanation> {
    domains::explain_table(context.trace.sources.get(table.source.0 as usize)?, &table.table)
}

/// Starts to read every row of a user's table, put right if it is a view that its producer is known to get wrong.
/// If `needed` lists its columns, those that have no name there may come as NULL.
pub(crate) async fn start_table(
    context: &Context,
    table: &DatabaseTable,
    needed: Option<&[Option<&str>]>,
) -> Result<tracedrop_sql::Query, Failure> {
    let files = database(context, table.source)?;
    let sql = explain_table(context, table)
        .and_then(|explanation| explanation.repair)
        .or_else(|| tracedrop_sql::select_some(files, &table.table, needed?))
        .unwrap_or_else(|| tracedrop_sql::select_all(files, &table.table));
    start(context, &sql, TIME_LIMIT_MS).await.map_err(|error| unreadable(table, &error))
}

pub(crate) fn unreadable(table: &DatabaseTable, error: &SqlError) -> Failure {
    Failure::new(format!("{} cannot be read: {}", table.table, error.message))
}

impl MakeTable for DatabaseTable {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        QueryResult::new(start_table(context, &self, None).await?, &context.pace)
            .await
            .map_err(|error| unreadable(&self, &error))
    }
}

impl Answer for GetSchema {
    async fn answer(self, context: &Context) -> Result<Vec<TableSchema>, Failure> {
        self.0.map_or(Ok(own_schema()), |id| tracedrop_sql::database_schema(database(context, id)?))
    }
}
