//! Window pushdown: rewrites a `SELECT` from one table so that [`crate::window`] works out its window functions.
//!
//! `SELECT lag(ts) OVER (ORDER BY ts) FROM slice WHERE …` becomes
//! `SELECT slice."$2" FROM slice(1, (SELECT row_list(rowid) FROM slice WHERE …))`. SQLite still decides which rows
//! pass, and the table puts those in order.

use tracedrop_analysis::tables::Kind;
use tracedrop_database::quote;
use tracedrop_protocol::sql_text::Token;

use crate::formula::Formula;
use crate::formula_text::FormulaReader;
use crate::hidden::Hidden;
use crate::partial_sums::SCALAR;
use crate::plan::Term;
use crate::pushdown::Draft;
use crate::select_text::{arguments, subquery_length};
use crate::window::{Window, WindowFunction};
use crate::words::{Edit, is, is_keyword};

pub fn rewrite(draft: &mut Draft) -> Option<()> {
    let (select, source) = (draft.select, draft.reader.source);
    let (code, order, limit) = (select.code, select.clause("order"), select.clause("limit"));
    let rows = source.tokens.start..order.or(limit).unwrap_or(code.len());
    let is_one_table = is_keyword(&code[rows.start - 1], "from")
        && code.get(source.tokens.end..rows.end)?.first().is_none_or(|next| is_keyword(next, "where"));
    // SQLite gives the first rows without looking at the others, which is better for a reader who wants only those.
    let needs_every_row = order.is_some() || limit.is_none() && !select.is_whole_statement;
    if !is_one_table
        || !needs_every_row
        || select.is_compound
        || select.count("group having window filter values with") > 0
    {
        return None;
    }
    let (mut only_window, mut next) = (None, 0);
    for &place in select.own.iter().filter(|place| !rows.contains(place)) {
        if place < next {
            continue;
        } else if let Some((window, function, length)) = window_call(&draft.reader, &code[place..]) {
            (*only_window.get_or_insert_with(|| window.clone()) == window).then_some(())?;
            // Unlike a column, the result of a function has neither an affinity nor a collation.
            let text = format!(" ifnull({}, NULL)", draft.hidden(Hidden::Window(window, function)));
            draft.edits.push(Edit::replacing(&code[place..place + length], text));
            next = place + length;
        } else if select.is_call(place) && !is(&code[place], SCALAR) || subquery_length(&code[place..]).is_some() {
            return None;
        }
    }
    draft.edits.push(Edit::after(source.name, format!("(1, (SELECT row_list(rowid) FROM {} ", source.table.name)));
    draft.edits.push(Edit::after(&code[rows.end - 1], format!(")) AS {} ", quote(&source.alias.unquoted()))));
    // As with its own window functions, SQLite then does not flatten the subquery into a join.
    draft.edits.extend(limit.is_none().then(|| Edit::after(&code[code.len() - 1], " LIMIT -1")));
    only_window.map(drop)
}

/// The call of a window function that `code` starts with, and its number of tokens.
fn window_call(reader: &FormulaReader, code: &[Token]) -> Option<(Window, WindowFunction, usize)> {
    let inside = is(&code[0], "row_number lag lead").then(|| arguments(code))??;
    let function = match inside {
        [] => WindowFunction::RowNumber,
        _ if is(&code[0], "lag") => WindowFunction::Lag(reader.read_all(inside)?),
        _ => WindowFunction::Lead(reader.read_all(inside)?),
    };
    let over = &code[inside.len() + 3..];
    let terms = is_keyword(over.first()?, "over").then(|| arguments(over))??;
    let (partition, order) =
        terms.split_at(terms.iter().position(|token| is_keyword(token, "order")).unwrap_or(terms.len()));
    let window =
        Window { partition: sort_terms(reader, partition, "partition")?, order: sort_terms(reader, order, "order")? };
    // Such a column may hold both 1 and 1.0, which are one partition.
    let is_untyped = |term: &Term| reader.source.table.columns[term.column].kind == Kind::Any;
    (!window.partition.iter().any(is_untyped)).then_some((window, function, inside.len() + terms.len() + 6))
}

/// The columns of a `PARTITION BY` or an `ORDER BY`, or none if `code` is empty.
fn sort_terms(reader: &FormulaReader, code: &[Token], keyword: &str) -> Option<Vec<Term>> {
    let [first, _by, terms @ ..] = code else { return code.is_empty().then(Vec::new) };
    is_keyword(first, keyword).then_some(())?;
    let terms = terms.split(|token| token.text == ",").map(|term| {
        let (last, before) = term.split_last()?;
        let Formula::Column(column) = reader.read_all(if is_keyword(last, "asc desc") { before } else { term })? else {
            return None;
        };
        Some(Term { column, descending: is_keyword(last, "desc") })
    });
    terms.collect()
}
