//! Aggregate pushdown: rewrites a `SELECT` that sums a table up, so that SQLite adds up the figures of
//! [`crate::groups`] and not every row.
//!
//! `SELECT ts / 1000, sum(dur) FROM slice GROUP BY 1` becomes `SELECT +slice."$2", sum(slice."$3") FROM slice(1) GROUP BY 1`.
//! The argument allows the table to give one row for all its rows that agree in whatever else the query reads of them.
//! Filters, joins and grouping cannot tell those rows apart, so the result is the same.

use tracedrop_analysis::tables::{Kind, Order};
use tracedrop_protocol::sql_text::Token;

use crate::formula::{Formula, Operation};
use crate::groups::Measure;
use crate::hidden::Hidden;
use crate::pushdown::Draft;
use crate::select_text::arguments;
use crate::words::{Edit, is, is_keyword, term_starts};

/// Keywords and functions that may come before a bracket, and that work on one row and always give the same for it.
pub const SCALAR: &str = "select distinct where on using by having and or not in between case when then else \
                          abs cast coalesce format glob ifnull iif instr length like lower nullif printf replace round \
                          substr trim upper";
/// These tell equal rows apart, make up rows of a table, or start a subquery that is not looked into.
const OBSTACLES: &str = "over filter window right full values with";
/// These bind more loosely than any operator of a formula.
const BEFORE_FORMULA: &str = "select distinct where on by having and or not between case when then else";

/// Whether it gives the same for one row as for many equal ones. `call` starts at the name before a bracket.
pub fn is_repeatable(call: &[Token]) -> bool {
    is(&call[0], SCALAR) || is(&call[0], "min max") || is_distinct_count(call)
}

fn is_distinct_count(call: &[Token]) -> bool {
    matches!(call, [function, _, first, ..] if is(function, "count") && is_keyword(first, "distinct"))
}

pub fn rewrite(draft: &mut Draft) -> Option<()> {
    let (select, source, joins) = (draft.select, draft.reader.source, draft.reader.joins);
    (select.count(OBSTACLES) == 0).then_some(())?;
    let (terms, mut next, mut aggregates) = (term_starts(select.code), 0, Vec::new());
    for &place in &select.own {
        let code = &select.code[place..];
        if place < next {
            continue;
        } else if let Some(join) = joins.iter().find(|join| join.condition.start == place) {
            let has_partner = draft.hidden(Hidden::Formula(join.has_partner()));
            draft.edits.push(Edit::replacing(&select.code[join.condition.clone()], format!(" {has_partner} ")));
            draft.edits.push(Edit::replacing(&select.code[join.table.clone()], " (SELECT 1) "));
            next = join.condition.end;
        } else if let Some(length) = replace_formula(draft, place, terms.contains(&place)) {
            next = place + length;
        } else if let Some(formula) = draft.reader.looked_up(code) {
            // A join leaves such a column to an index of its own table, which is quicker than trying each row.
            (!formula.plain_column(source.table)?.seldom_repeats()).then_some(())?;
            let column = draft.hidden(Hidden::Formula(formula));
            draft.edits.push(Edit::replacing(&code[..3], format!(" {column} ")));
            next = place + 3;
        } else if select.is_call(place) {
            let replaced = replace_aggregate(draft, code);
            next = place + replaced.map(|(length, _)| length).or(is_repeatable(code).then_some(1))?;
            aggregates
                .extend(replaced.map(|(_, is_first_row)| is_first_row).or(is_distinct_count(code).then_some(false)));
        }
    }
    draft.edits.push(Edit::after(source.name, "(1)"));
    let has_groups = select.count("group") > 0 || is_keyword(select.code.get(1)?, "distinct");
    // SQLite finds a lone `min(ts)` by asking for the first row in that order, which is quicker still.
    (has_groups || !matches!(aggregates[..], [] | [true])).then_some(())
}

/// Replaces the formula that starts at `place`, and returns its number of tokens.
fn replace_formula(draft: &mut Draft, place: usize, starts_term: bool) -> Option<usize> {
    let (before, code) = draft.select.code[place.checked_sub(1)?..].split_first()?;
    let may_start = [",", "("].contains(&before.text) || is_keyword(before, BEFORE_FORMULA);
    let (formula, length) = may_start.then(|| draft.reader.read(code))??;
    let (table, is_own_column) = (draft.reader.source.table, |side: &Formula| matches!(side, Formula::Column(_)));
    let columns = formula.columns(table).len();
    // SQLite hands the table such a term as a constraint, which also narrows its search.
    let is_constraint = starts_term
        && columns == 1
        && matches!(&formula, Formula::Binary(Operation::Compare(_), sides) if sides.iter().any(is_own_column));
    if is_constraint || columns == 0 || formula.plain_column(table).is_some() {
        return None;
    }
    // Unlike a column, an expression has no affinity, unless it is a cast.
    let text = match formula {
        Formula::Whole(_) => format!(" CAST({} AS INTEGER) ", draft.hidden(Hidden::Formula(formula))),
        _ => format!(" +{} ", draft.hidden(Hidden::Formula(formula))),
    };
    draft.edits.push(Edit::replacing(&code[..length], text));
    Some(length)
}

/// Replaces the aggregate that `code` starts with. Returns its number of tokens, and whether it is the least or the
/// greatest value of an ordered column.
fn replace_aggregate(draft: &mut Draft, code: &[Token]) -> Option<(usize, bool)> {
    let (table, inside) = (draft.reader.source.table, arguments(code)?);
    let argument = match inside {
        [] => None,
        [every] if every.text == "*" || every.text == "1" => None,
        _ => Some(draft.reader.read_all(inside)?),
    };
    let column = argument.as_ref().and_then(|formula| formula.plain_column(table));
    let function = code[0].unquoted().to_ascii_lowercase();
    let mut figure = |measure| draft.hidden(Hidden::Figure(measure));
    let text = match (&*function, argument) {
        (_, Some(formula)) if formula.columns(table).is_empty() => return None,
        ("count", argument) => format!(" coalesce(sum({}), 0)", figure(argument.map_or(Measure::Rows, Measure::Count))),
        _ if column.is_some_and(|column| column.kind == Kind::Text) => return None,
        ("min", Some(formula)) => format!(" min({})", figure(Measure::Min(formula))),
        ("max", Some(formula)) => format!(" max({})", figure(Measure::Max(formula))),
        (_, Some(formula)) if formula.is_real(table) => return None,
        ("sum" | "total", Some(formula)) => format!(" {function}({})", figure(Measure::Sum(formula))),
        ("avg", Some(formula)) => {
            format!(" (total({}) / sum({}))", figure(Measure::Sum(formula.clone())), figure(Measure::Count(formula)))
        }
        _ => return None,
    };
    let call = &code[..inside.len() + 3];
    draft.edits.push(Edit::replacing(call, text));
    Some((call.len(), is(&code[0], "min max") && column.is_some_and(|column| column.order != Order::Unordered)))
}
