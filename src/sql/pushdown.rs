//! Rewrites a statement so that our tables work out its aggregates and window functions, and give SQLite the results
//! in hidden columns. [`crate::partial_sums`] and [`crate::window_text`] each know one kind of `SELECT`.
//!
//! These read tokens and do not resolve names as SQLite does, so they decline every form that they do not know.

use std::rc::Rc;

use tracedrop_analysis::tables::Definition;
use tracedrop_base::table::Value;
use tracedrop_database::quote;
use tracedrop_protocol::sql_text::{Token, tokens};
use tracedrop_trace::Trace;

use crate::formula_text::FormulaReader;
use crate::hidden::Hidden;
use crate::lookup::{IdJoin, id_joins};
use crate::partial_sums::{self, is_repeatable};
use crate::select_text::{Select, Source};
use crate::window_text;
use crate::words::{Edit, edited, is_keyword, may_name_an_expression};

/// SQLite tells a table which of its first 63 columns a query uses.
const MOST_COLUMNS: usize = 63;

#[derive(Default)]
pub struct Pushdown {
    pub sql: String,
    /// By the name of a table.
    hidden: Vec<(&'static str, Rc<[Hidden]>)>,
}

/// An attempt to rewrite one `SELECT` for one of its tables.
pub struct Draft<'a> {
    pub select: &'a Select<'a>,
    pub reader: FormulaReader<'a>,
    pub edits: Vec<Edit>,
    /// The table's hidden columns, starting with those of other `SELECT`s.
    columns: Vec<Hidden>,
}

impl Draft<'_> {
    /// The text that reads a hidden column.
    pub fn hidden(&mut self, column: Hidden) -> String {
        let place = self.columns.iter().position(|known| *known == column).unwrap_or_else(|| {
            self.columns.push(column);
            self.columns.len() - 1
        });
        format!("{}.\"${place}\"", quote(&self.reader.source.alias.unquoted()))
    }
}

impl Pushdown {
    /// `None` unless some `SELECT` in the statement could be rewritten.
    pub fn of(tables: &'static [Definition], trace: &Trace, sql: &str) -> Option<Self> {
        let code: Vec<_> = tokens(sql).filter(Token::is_code).collect();
        let is_query = is_keyword(code.first()?, "select with");
        if !is_query || may_name_an_expression(&code) || may_meet_hidden_columns(tables, &code) {
            return None;
        }
        let takes_subqueries = !code.iter().any(|token| is_keyword(token, "with"));
        let (mut this, mut edits, mut first_unknown) = (Self::default(), Vec::new(), usize::MAX);
        // Subqueries go first, since an aggregate in one that is not known to be its own may be that of the outer query.
        for start in (0..code.len()).rev().filter(|&place| is_keyword(&code[place], "select")) {
            let select = Select::new(&code, start);
            let mut sources =
                if first_unknown < start + select.code.len() { Vec::new() } else { select.sources(tables) };
            let mut attempt = |source: &Source, joins: &[IdJoin], rewrite: fn(&mut Draft) -> Option<()>| {
                let reader = FormulaReader { sql, source, joins, takes_subqueries };
                this.attempt(&select, reader, rewrite).map(|more| edits.extend(more))
            };
            sources.sort_by_key(|source| !source.has_times());
            let with_lookups =
                |source| attempt(source, &id_joins(&select, source, &sources, trace)?, partial_sums::rewrite);
            let is_known = sources.iter().find_map(with_lookups).is_some()
                || sources.iter().any(|source| attempt(source, &[], partial_sums::rewrite).is_some())
                || sources.iter().any(|source| attempt(source, &[], window_text::rewrite).is_some())
                || select.calls().all(|place| is_repeatable(&select.code[place..]));
            if !is_known {
                first_unknown = start;
            }
        }
        Some(Self { sql: edited(sql, edits)?, ..this })
    }

    /// Keeps the hidden columns of a rewrite that succeeds, and returns its edits.
    fn attempt(
        &mut self,
        select: &Select,
        reader: FormulaReader,
        rewrite: fn(&mut Draft) -> Option<()>,
    ) -> Option<Vec<Edit>> {
        let (table, earlier) = (reader.source.table, self.hidden_columns(reader.source.table));
        let columns = if earlier.is_empty() { Hidden::ARGUMENTS.to_vec() } else { earlier.to_vec() };
        let mut draft = Draft { select, reader, edits: Vec::new(), columns };
        rewrite(&mut draft).filter(|()| table.columns.len() + draft.columns.len() <= MOST_COLUMNS)?;
        self.hidden.retain(|(name, _)| *name != table.name);
        self.hidden.push((table.name, draft.columns.into()));
        Some(draft.edits)
    }

    pub fn hidden_columns(&self, table: &Definition) -> Rc<[Hidden]> {
        self.hidden.iter().find(|(name, _)| *name == table.name).map(|(_, columns)| columns.clone()).unwrap_or_default()
    }

    /// See [`crate::formula::Formula::run_subqueries`].
    pub fn run_subqueries(&self, run: &dyn Fn(&str) -> Option<Value>) -> Option<()> {
        let columns = self.hidden.iter().flat_map(|(_, columns)| columns.iter());
        columns.filter_map(Hidden::formula).try_for_each(|formula| formula.run_subqueries(run))
    }
}

/// The hidden columns must stay hidden from the user's own text, which could name one or give it an argument.
fn may_meet_hidden_columns(tables: &[Definition], code: &[Token]) -> bool {
    let is_table =
        |name: &str| tables.iter().any(|table| table.parameters.is_empty() && name.eq_ignore_ascii_case(table.name));
    code.iter().any(|token| token.unquoted().starts_with('$'))
        || code.windows(2).any(|pair| pair[1].text == "(" && is_table(&pair[0].unquoted()))
}
