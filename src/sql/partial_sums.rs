//! Aggregate pushdown: rewrites a query's aggregates so that they add up those of [`crate::groups`], and not every row.
//!
//! In `SELECT name, sum(dur) FROM slice GROUP BY name`, the sum becomes `sum(slice."$0")`. A table that is asked for such
//! a hidden column has one row for all its rows that agree in the other columns that the query reads. Filters, joins and
//! grouping cannot tell those rows apart, so the result is the same.
//!
//! This reads tokens and does not resolve names as SQLite does, so it declines every form that it does not know.

use tracedrop_analysis::tables::Definition;
use tracedrop_database::quote;
use tracedrop_protocol::sql_text::{Token, TokenKind, tokens};

use crate::groups::Measure;
use crate::words::{is, is_keyword, is_name};

/// What may come before a bracket, as it gives the same for one row as for many equal ones.
const REPEATABLE: &str = "select distinct where on using by having and or not in between case when then else \
                          min max abs cast coalesce format glob ifnull iif instr length like lower nullif printf \
                          replace round substr trim upper";
/// These tell equal rows apart, or make up rows of the first table.
const OBSTACLES: &str = "over filter window right full rowid oid _rowid_ values";
const AFTER_TABLE: &str = "where group having order limit join left inner cross natural";

pub struct PartialSums {
    pub sql: String,
    /// The first that the query reads.
    pub table: &'static Definition,
    /// Its hidden columns.
    pub measures: Vec<Measure>,
}

fn ends_a_table(rest: &[Token]) -> bool {
    rest.first().is_none_or(|next| next.text == "," || is_keyword(next, AFTER_TABLE))
}

impl PartialSums {
    /// `None` unless `sql` is one `SELECT` whose aggregates are all of plain columns of its first table.
    pub fn of(tables: &'static [Definition], sql: &str) -> Option<Self> {
        let code: Vec<_> = tokens(sql).filter(Token::is_code).collect();
        let count = |words| code.iter().filter(|token| is(token, words)).count();
        // A quoted name such as "count(*)" would no longer name a column of the result.
        let names_a_call = |token: &Token| token.kind == TokenKind::QuotedName && token.text.contains('(');
        // The hidden columns must stay hidden from the user's own text.
        let names_a_hidden_column = |token: &Token| token.unquoted().starts_with('$');
        // Next to a dot, SQLite takes a string for a name.
        let has_string_as_name = code.windows(2).any(|pair| pair[0].text == "." && pair[1].kind == TokenKind::Text);
        let is_plain = !has_string_as_name && [count("select"), count("from"), count(OBSTACLES)] == [1, 1, 0];
        if !is_plain
            || !is(&code[0], "select")
            || code.iter().any(|token| names_a_call(token) || names_a_hidden_column(token))
        {
            return None;
        }
        let [name, after @ ..] = &code[code.iter().position(|token| is(token, "from"))? + 1..] else { return None };
        let table = tables.iter().find(|table| is(name, table.name) && table.parameters.is_empty())?;
        // Any other token may make the name that of a schema, as in `slice.t`, or give the table an alias that we miss.
        let alias = match after {
            rest if ends_a_table(rest) => name,
            [word, alias, rest @ ..] if is(word, "as") && ends_a_table(rest) => alias,
            [alias, rest @ ..] if is_name(alias) && ends_a_table(rest) => alias,
            _ => return None,
        };

        let mut sums = Self { sql: String::new(), table, measures: Vec::new() };
        let mut copied = 0;
        for open in (1..code.len()).filter(|&place| code[place].text == "(" && is_name(&code[place - 1])) {
            let (function, rest) = (&code[open - 1], &code[open + 1..]);
            let close = rest.iter().position(|token| token.text == ")")?;
            match sums.partial(function, &rest[..close], &alias.unquoted()) {
                Some(partial) => {
                    sums.sql += sql.get(copied..function.start)?;
                    sums.sql += &partial;
                    copied = rest[close].range().end;
                }
                None if is(function, REPEATABLE) || is(function, "count") && is(&rest[0], "distinct") => {}
                None => return None,
            }
        }
        sums.sql += &sql[copied..];
        (!sums.measures.is_empty()).then_some(sums)
    }

    /// What stands for the call of `function`.
    fn partial(&mut self, function: &Token, arguments: &[Token], alias: &str) -> Option<String> {
        let named = |name: &Token| self.table.columns.iter().position(|column| is(name, &column.name));
        let column = match arguments {
            [] => None,
            [every] if every.text == "*" || every.text == "1" => None,
            [name] => Some(named(name)?),
            [table, dot, name] if dot.text == "." && table.unquoted().eq_ignore_ascii_case(alias) => Some(named(name)?),
            _ => return None,
        };
        let mut hidden = |measure| {
            let known = self.measures.iter().position(|&known| known == measure);
            let place = known.unwrap_or(self.measures.len());
            self.measures.extend(known.is_none().then_some(measure));
            format!("{}.\"${place}\"", quote(alias))
        };
        Some(match (&*function.unquoted().to_ascii_lowercase(), column) {
            ("count", _) => format!(" coalesce(sum({}), 0)", hidden(column.map_or(Measure::Rows, Measure::Count))),
            (name @ ("sum" | "total"), Some(column)) => format!(" {name}({})", hidden(Measure::Sum(column))),
            ("min", Some(column)) => format!(" min({})", hidden(Measure::Min(column))),
            ("max", Some(column)) => format!(" max({})", hidden(Measure::Max(column))),
            ("avg", Some(column)) => {
                format!(" (total({}) / sum({}))", hidden(Measure::Sum(column)), hidden(Measure::Count(column)))
            }
            _ => return None,
        })
    }
}
