//! The table that answers a domain's first question, such as which functions are the hottest.

use tracedrop_base::Failure;
use tracedrop_base::table::{Cell, ColumnInfo, Unit};
use tracedrop_protocol::domain::{GetMainTables, RankedTable, Relevance};

use super::DOMAINS;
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
    pub(super) fn sql(&self, most_rows: u32) -> String {
        let columns: String = self.columns.iter().map(|(name, ..)| format!("{name}, ")).collect();
        let rank = self.ranked_by.map(|column| format!("{column} DESC, ")).unwrap_or_default();
        format!("SELECT {columns}run_id FROM {} ORDER BY {rank}rowid LIMIT {most_rows}", self.table)
    }
}

impl Answer for GetMainTables {
    async fn answer(self, context: &Context) -> Result<Vec<RankedTable>, Failure> {
        let mut tables = Vec::new();
        for domain in DOMAINS {
            let main = &domain.main_table;
            if context.trace.runs().iter().all(|run| (domain.relevance)(&context.trace, run) == Relevance::Absent) {
                continue;
            }
            let count = whole_result(&format!("SELECT count(*) FROM {}", main.table), f64::INFINITY, context).await?;
            let Some(row_count @ 1..) = count.rows[0][0].integer() else { continue };
            let mut table = whole_result(&main.sql(self.most_rows), f64::INFINITY, context).await?;
            let shown = main.columns.iter().zip(&table.columns).map(|(&(name, heading, unit), column)| ColumnInfo {
                bar: main.ranked_by == Some(name),
                ..ColumnInfo::new(heading, unit, &column.description)
            });
            table.columns = shown.chain([ColumnInfo::hidden("run_id")]).collect();
            tables.push(RankedTable {
                domain: domain.name.into(),
                title: main.title.into(),
                table,
                row_count: row_count as u64,
            });
        }
        tables.extend(top_slices(self.most_rows, context).await?);
        Ok(tables)
    }
}

/// Slices belong to no domain, and are what a plain trace is about.
async fn top_slices(most_rows: u32, context: &Context) -> Result<Option<RankedTable>, Failure> {
    let by_name = "SELECT name, sum(self_dur), sum(dur), count(*) FROM slice GROUP BY name";
    let ranked = format!("{by_name} ORDER BY 2 DESC, 1 LIMIT {most_rows}");
    let mut table = whole_result(&ranked, f64::INFINITY, context).await?;
    let mut row_count = table.rows.len() as u64;
    if row_count == u64::from(most_rows) {
        let count = whole_result("SELECT count(DISTINCT name) FROM slice", f64::INFINITY, context).await?;
        row_count = count.rows[0][0].integer().unwrap_or(0) as u64;
    }
    table.rows.iter_mut().for_each(|row| row.push(Cell::Null));
    table.columns = vec![
        ColumnInfo::new("Name", Unit::Plain, "The name of the slices, in all runs"),
        ColumnInfo { bar: true, ..ColumnInfo::new("Self", Unit::Duration, "Time that no child covers") },
        ColumnInfo::new("Total", Unit::Duration, "The sum of the durations"),
        ColumnInfo::new("Count", Unit::Count, "Slices, with instants and unfinished ones"),
        ColumnInfo::hidden("run_id"),
    ];
    Ok((row_count > 0).then(|| RankedTable { domain: "Timeline".into(), title: "Top slices".into(), table, row_count }))
}
