//! The table that answers a domain's first question, such as which functions are the hottest.

use tracedrop_analysis::area::heaviest_names;
use tracedrop_base::table::{Cell, ColumnInfo, Rows, Table, Unit};
use tracedrop_base::{Failure, RunId};
use tracedrop_protocol::domain::{GetMainTables, MainRows, RankedTable, Relevance};

use super::{DOMAINS, Domain, named};
use crate::grid::MakeTable;
use crate::sql::whole_result;
use crate::{Answer, Context};

/// A view of one of a domain's typed tables.
pub(crate) struct MainTable {
    pub title: &'static str,
    pub table: &'static str,
    /// The column whose largest values come first. `None` keeps the table's own order.
    pub ranked_by: Option<&'static str>,
    /// For each column that is shown: its name in the table or an SQL expression, its heading and its unit.
    pub columns: &'static [(&'static str, &'static str, Unit)],
}

impl MainTable {
    pub(super) fn sql(&self, run: Option<RunId>, most_rows: u32) -> String {
        let columns: String = self.columns.iter().map(|(name, ..)| format!("{name}, ")).collect();
        let rank = self.ranked_by.map(|column| format!("{column} DESC, ")).unwrap_or_default();
        // A row that sums up several runs belongs to none.
        let filter = run.map(|run| format!("WHERE run_id = {} OR run_id IS NULL", run.0)).unwrap_or_default();
        format!("SELECT {columns}run_id FROM {} {filter} ORDER BY {rank}rowid LIMIT {most_rows}", self.table)
    }

    async fn rows(&self, run: Option<RunId>, most_rows: u32, context: &Context) -> Result<Table, Failure> {
        let mut table = whole_result(&self.sql(run, most_rows), f64::INFINITY, context).await?;
        let shown = self.columns.iter().zip(&table.columns).map(|(&(name, heading, unit), column)| ColumnInfo {
            bar: self.ranked_by == Some(name),
            ..ColumnInfo::new(heading, unit, &column.description)
        });
        table.columns = shown.chain([ColumnInfo::hidden("run_id")]).collect();
        Ok(table)
    }
}

impl MakeTable for MainRows {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        const MOST_ROWS: u32 = 100_000;
        let mut table = named(&self.domain)?.main_table.rows(Some(self.run), MOST_ROWS, context).await?;
        if table.rows.iter().any(|row| row.last() == Some(&Cell::Null)) {
            table.columns[0].name += ", in all runs";
        }
        Ok(table)
    }
}

impl Answer for GetMainTables {
    async fn answer(self, context: &Context) -> Result<Vec<RankedTable>, Failure> {
        let mut tables = Vec::new();
        let of_domain = |domain: &'static Domain| {
            std::iter::once(&domain.main_table).chain(domain.report_tables).map(move |table| (domain, table))
        };
        for (domain, main) in DOMAINS.iter().flat_map(of_domain) {
            if context.trace.runs().iter().all(|run| (domain.relevance)(&context.trace, run) == Relevance::Absent) {
                continue;
            }
            let count = whole_result(&format!("SELECT count(*) FROM {}", main.table), f64::INFINITY, context).await?;
            let Some(row_count @ 1..) = count.rows[0][0].integer() else { continue };
            let table = main.rows(None, self.most_rows, context).await?;
            tables.push(RankedTable {
                domain: domain.name.into(),
                title: main.title.into(),
                table,
                row_count: row_count as u64,
            });
        }
        tables.extend(top_slices(self.most_rows, context).await);
        Ok(tables)
    }
}

/// Slices belong to no domain, and are what a plain trace is about. As in the page's statistics, a profiler's own spans
/// and sums are left out.
async fn top_slices(most_rows: u32, context: &Context) -> Option<RankedTable> {
    context.pace.set_activity("Adding up slices");
    let (heaviest, name_count) = heaviest_names(&context.trace, most_rows as usize, &context.pace).await;
    let rows = heaviest.into_iter().map(|sums| {
        let [own, wall] = sums.times.map_or([Cell::Null, Cell::Null], |times| times.map(Cell::from));
        vec![sums.name.into(), own, wall, sums.count.into(), Cell::Null]
    });
    let columns = vec![
        ColumnInfo::new("Name", Unit::Plain, "The name of the slices, in all runs"),
        ColumnInfo { bar: true, ..ColumnInfo::new("Self", Unit::Duration, "Time that no child covers") },
        ColumnInfo::new("Total", Unit::Duration, "The sum of the durations"),
        ColumnInfo::new("Count", Unit::Count, "Slices, with instants and unfinished ones"),
        ColumnInfo::hidden("run_id"),
    ];
    let (table, row_count) = (Table { columns, rows: rows.collect() }, name_count as u64);
    (row_count > 0).then(|| RankedTable { domain: "Timeline".into(), title: "Top slices".into(), table, row_count })
}
