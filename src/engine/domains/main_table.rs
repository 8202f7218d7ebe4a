//! The table that answers a domain's first question, such as which functions are the hottest.

use tracedrop_base::Failure;
use tracedrop_base::table::{ColumnInfo, Unit};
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
    /// For each column that is shown: its name in the table, its heading and its unit.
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
        Ok(tables)
    }
}
